"""Pretrained image-text models: the shape that `mspnet` takes from one, and its text encoder."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from veilcam.core.errors import InputError, printable
from veilcam.formats import Encoder, LayerShape, Towers
from veilcam.nn import (
    ACTIVATIONS,
    IMAGENET,
    fetching,
    load_checkpoint_strictly,
    locate_weights,
    pinned,
)
from veilcam.tasks.action.networks._base import FRAMES, BackboneConfig

_STATISTICS = {
    "clip": ((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)),
    "siglip": ((0.5, 0.5, 0.5), (0.5, 0.5, 0.5)),
    "xclip": IMAGENET,
}
_LIGHT_GRID, _LIGHT_TUNED = 6, 2  # patches along a side, and layers that are not frozen
_LABELS_PER_BATCH = 32


def plan_image_text(backbone: str, wanted: BackboneConfig) -> Encoder:
    """Return the settings of `mspnet` on this backbone, from its configuration alone."""
    from transformers import AutoConfig

    name, revision = locate_weights(backbone, wanted.pretrained)
    source = pinned(name, revision)
    with fetching(name):
        config = AutoConfig.from_pretrained(name, **source)
    if (family := config.model_type) not in _STATISTICS:
        raise InputError(f"backbone {name}: is a {family} model. Use CLIP, SigLIP or X-CLIP.")
    vision = config.vision_config
    layers, patch = vision.num_hidden_layers, vision.patch_size
    resolution = wanted.resolution or (_LIGHT_GRID * patch if wanted.light else vision.image_size)
    frozen = (
        max(0, layers - _LIGHT_TUNED) * wanted.light if wanted.frozen is None else wanted.frozen
    )
    if resolution % patch:
        raise InputError(f"resolution is {resolution}. For {name}, give a multiple of {patch}.")
    if frozen > layers:
        raise InputError(f"frozen is {frozen}, and {name} has {layers} layers. Freeze fewer.")
    layer, fusion, prompts = _layers(name, config)
    towers = Towers(
        family=family,
        patch=patch,
        depth=layers,
        frozen=frozen,
        layer=layer,
        fusion=fusion,
        prompts=prompts,
        prompt_layers=getattr(config, "prompt_layers", 2),
    )
    mean, std = _STATISTICS[family]
    return Encoder(
        backbone=name,
        revision=revision,
        pretrained=True,
        resolution=resolution,
        frames=getattr(vision, "num_frames", FRAMES),
        mean=mean,
        std=std,
        towers=towers,
    )


def _layers(name: str, config: Any) -> tuple[LayerShape, LayerShape, LayerShape]:
    """Return the layer shapes of the vision tower, the fusion transformer and the prompts."""
    vision = config.vision_config
    common = {"activation": vision.hidden_act, "eps": vision.layer_norm_eps}
    heads = vision.num_attention_heads
    layer = LayerShape(
        width=vision.hidden_size, heads=heads, hidden=vision.intermediate_size, **common
    )
    width = vision.hidden_size if config.model_type == "siglip" else config.projection_dim
    fusion = prompts = LayerShape(
        width=width, heads=8 if width % 8 == 0 else 1, hidden=4 * width, **common
    )
    if config.model_type == "xclip":
        if vision.mit_num_hidden_layers != 1:
            raise InputError(f"backbone {name}: has several fusion layers. Use a model with one.")
        fusion = fusion.model_copy(
            update={"heads": vision.mit_num_attention_heads, "hidden": vision.mit_intermediate_size}
        )
        prompts = prompts.model_copy(
            update={
                "heads": config.prompt_num_attention_heads,
                "activation": config.prompt_hidden_act,
            }
        )
    if unknown := {layer.activation, prompts.activation} - ACTIVATIONS.keys():
        raise InputError(
            f"backbone {name}: uses {', '.join(unknown)}. Use one with {', '.join(ACTIVATIONS)}."
        )
    return layer, fusion, prompts


@lru_cache(1)
def load_image_text(name: str, revision: str) -> tuple[Any, Any]:
    """Return the published model, on the CPU, and its tokenizer."""
    from transformers import AutoModel, AutoTokenizer

    source = pinned(name, revision)
    with torch.random.fork_rng(devices=[]):
        model = load_checkpoint_strictly(AutoModel, name, revision, "backbone", torch.float32)
    with fetching(name):
        return model.eval(), AutoTokenizer.from_pretrained(name, **source)


def label_vectors(encoder: Encoder, labels: Sequence[str]) -> Tensor:
    """Return t of equation 6, from the frozen text encoder: (labels, width)."""
    return _encoded(encoder.backbone, encoder.revision, tuple(labels)).clone()


@lru_cache(4)
def _encoded(name: str, revision: str, labels: tuple[str, ...]) -> Tensor:
    model, tokenizer = load_image_text(name, revision)
    tokens = tokenizer(
        [re.sub(r"[\s_-]+", " ", printable(label)).strip() for label in labels],
        padding="max_length",  # SigLIP reads its last position, so it needs the length it knows
        truncation=True,
        max_length=model.config.text_config.max_position_embeddings,
        return_tensors="pt",
    )["input_ids"]
    texts: dict[bytes, str] = {}
    for label, row in zip(labels, tokens, strict=True):
        if (other := texts.setdefault(row.numpy().tobytes(), label)) != label:
            raise InputError(
                f"The text encoder reads the labels {other!r} and {label!r} alike. "
                "Reword them in plain English."
            )
    with torch.no_grad():
        batches = tokens.split(_LABELS_PER_BATCH)
        return torch.cat([model.get_text_features(batch).pooler_output for batch in batches])

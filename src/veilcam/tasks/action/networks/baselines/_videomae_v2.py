"""VideoMAE V2 (Wang et al., 2023), read from its published weights without running their code."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel, PositiveFloat, PositiveInt
from safetensors.torch import load_file
from torch import Tensor, nn

from veilcam.core.errors import InputError
from veilcam.formats import Encoder
from veilcam.nn import fetching
from veilcam.tasks.action.networks._base import BackboneConfig
from veilcam.tasks.action.networks._baseline import Library
from veilcam.tasks.action.networks._libraries import locate_backbone, planned_encoder


class _Shape(BaseModel):
    """The keys of `model_config` in a published config.json. The defaults are ViT-B."""

    embed_dim: PositiveInt = 768
    depth: PositiveInt = 12
    num_heads: PositiveInt = 12
    mlp_ratio: PositiveFloat = 4.0
    patch_size: PositiveInt = 16
    tubelet_size: PositiveInt = 2
    img_size: PositiveInt = 224
    num_frames: PositiveInt = 16


@dataclass(frozen=True)
class VideoMAEV2(Library):
    """Without pretrained weights, the `default` backbone is a new ViT-B."""

    default: str

    def describe(self, backbone: str, wanted: BackboneConfig) -> Encoder:
        if backbone == self.default and not wanted.pretrained:
            return planned_encoder(backbone, wanted, False, config=_Shape().model_dump())
        name, revision = locate_backbone(backbone, wanted, self.default)
        try:
            stated = json.loads(_file(name, revision, "config.json").read_bytes())
            shape = _Shape.model_validate(stated["model_config"])
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"backbone {name}: its config.json is not that of a VideoMAE V2. "
                f"Use one laid out as {self.default} is, or the model videomae."
            ) from error
        size = {"resolution": shape.img_size, "frames": shape.num_frames}
        config = shape.model_dump()
        return planned_encoder(name, wanted, True, revision=revision, config=config, **size)

    def body(self, encoder: Encoder, pretrained: bool = False) -> nn.Module:
        model = _VideoTransformer(_Shape.model_validate(encoder.config))
        if pretrained:
            _load(model, encoder.backbone, encoder.revision)
        return model


class _VideoTransformer(nn.Module):
    """Its blocks are BEiT's, and its tensors have their published names."""

    def __init__(self, shape: _Shape) -> None:
        from timm.models.beit import Block

        super().__init__()
        width, norm = shape.embed_dim, partial(nn.LayerNorm, eps=1e-6)
        tubelet = (shape.tubelet_size, shape.patch_size, shape.patch_size)
        self.patch_embed = nn.ModuleDict({"proj": nn.Conv3d(3, width, tubelet, tubelet)})
        settings: dict[str, Any] = {"mlp_ratio": shape.mlp_ratio, "norm_layer": norm}
        block = partial(Block, width, shape.num_heads, qkv_bias=True, **settings)
        self.blocks = nn.Sequential(*(block() for _ in range(shape.depth)))
        self.fc_norm = norm(width)

    def forward(self, clips: Tensor) -> Tensor:
        tokens = self.patch_embed["proj"](clips).flatten(2).mT
        places, features = (torch.arange(count, device=clips.device) for count in tokens.shape[1:])
        angles = places[:, None] / 10_000 ** (features[::2] / len(features))
        positions = torch.stack([angles.sin(), angles.cos()], 2).flatten(1)
        return self.fc_norm(self.blocks(tokens + positions).mean(1))


def _load(model: nn.Module, name: str, revision: str) -> None:
    with fetching(name):
        stored = load_file(_file(name, revision, "model.safetensors"))
    weights = {tensor.removeprefix("model."): value for tensor, value in stored.items()}
    wanted = model.state_dict()
    for part in ("weight", "bias"):  # a checkpoint from self-supervised training does not pool
        weights.setdefault(f"fc_norm.{part}", weights.get(f"norm.{part}", torch.empty(0)))
    unfit = {key for key in wanted if key not in weights or weights[key].shape != wanted[key].shape}
    unfit |= {key for key in weights.keys() - wanted if key.startswith(("blocks.", "pos_embed"))}
    if unfit:
        raise InputError(
            f"backbone {name}: {len(unfit)} of its tensors are missing or do not fit, such as "
            f"{min(unfit)}. Download the whole model again, or name other weights."
        )
    model.load_state_dict({key: weights[key] for key in wanted})


def _file(name: str, revision: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    if Path(name).is_absolute():
        return Path(name, file)
    return Path(hf_hub_download(name, file, revision=revision))

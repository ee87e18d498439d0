"""A Hugging Face vision-language model: frozen, loaded once, and shared by any number of LoRAs."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from veilcam.core.errors import InputError
from veilcam.nn import fast_dtype, fetching, load_checkpoint_strictly, pick_device, pinned

LORA_RANK = 8
SIZE_STEP = 64  # pixels that one image token spans, at most

_LORA_TARGETS = r".*\.(text|language)_model\..*\.(q|k|v|o)_proj"
_FAMILIES = {"idefics3": "SmolVLM", "qwen3_vl": "Qwen3-VL"}
_MIDDLE_DEPTH = 0.4


class VisionFeatures(NamedTuple):
    """What the frozen vision tower makes of some images."""

    tokens: Tensor  # (images, levels, tokens, width); Qwen3-VL feeds several of its layers
    patches: Tensor  # (images, patches, tower's width), from a middle layer, top to bottom


@dataclass(frozen=True, eq=False)
class Backbone:
    model: Any
    processor: Any

    @property
    def width(self) -> int:
        return int(self.model.config.text_config.hidden_size)

    @property
    def tower_width(self) -> int:
        return int(self.model.config.vision_config.hidden_size)

    @property
    def levels(self) -> int:
        return 1 + len(getattr(self.model.config.vision_config, "deepstack_visual_indexes", ()))

    @property
    def stop_tokens(self) -> list[int]:
        stops = self.model.generation_config.eos_token_id or self.processor.tokenizer.eos_token_id
        return [stops] if isinstance(stops, int) else list(stops)

    @property
    def lora_shapes(self) -> dict[str, torch.Size]:
        return {name: layer.weight.shape for name, layer in _lora_layers(self.model).items()}

    @contextmanager
    def adapted(self, lora: Mapping[str, nn.Parameter]) -> Iterator[None]:
        """Outside this block, the language model is as it was published."""
        layers = _lora_layers(self.model)
        idle = {name: layers[name].weight for name in lora}
        try:
            for name, weight in lora.items():
                layers[name].weight = weight
            yield
        finally:
            for name, weight in idle.items():
                layers[name].weight = weight

    def refuse_special_tokens(self, text: str) -> None:
        special = self.processor.tokenizer.added_tokens_decoder.values()
        if found := next((tag for tag in special if tag.special and tag.content in text), None):
            raise InputError(f"{text!r}: {found.content} is the model's own mark. Reword it.")

    @torch.no_grad()
    def see(self, images: Tensor) -> VisionFeatures:
        """Run the vision tower on square sRGB images, (images, 3, size, size)."""
        inputs = self.processor.image_processor(
            images=[[image] for image in images.cpu()], **self._unresized(images.shape[-1])
        ).to(self.model.device)
        grid = {"image_grid_thw": inputs["image_grid_thw"]} if "image_grid_thw" in inputs else {}
        # Idefics3 would drop an image that is all mid-grey, taking it for padding.
        pixels = inputs["pixel_values"].masked_fill(inputs["pixel_values"] == 0, 1e-6)
        found = self.model.get_image_features(pixels, **grid, output_hidden_states=True)
        levels = [found.pooler_output, *getattr(found, "deepstack_features", ())]
        middle = found.hidden_states[round(_MIDDLE_DEPTH * (len(found.hidden_states) - 1))]
        return VisionFeatures(
            torch.stack([torch.stack(list(level)) for level in levels], 1).float(),
            middle.reshape(len(images), -1, self.tower_width).float(),
        )

    def chat(self, question: str, frames: int, answer: str | None = None) -> str:
        """Put a question about `frames` images, and any answer, into the chat template."""
        asked = [*[{"type": "image"}] * frames, {"type": "text", "text": question}]
        turns = [{"role": "user", "content": asked}]
        if answer is not None:
            turns.append({"role": "assistant", "content": [{"type": "text", "text": answer}]})
        return str(self.processor.apply_chat_template(turns, add_generation_prompt=answer is None))

    @lru_cache(1024)  # noqa: B019  # a backbone lives as long as the process
    def prompt(self, question: str, frames: int, size: int) -> Tensor:
        """Return the tokens of a question about `frames` images."""
        if self.model.config.model_type == "idefics3":
            self.processor.image_seq_len = (size // self._token_span) ** 2
        options = self._unresized(size)
        blank = [[torch.zeros(3, size, size)] * frames]
        return self.processor(text=[self.chat(question, frames)], images=blank, **options)[
            "input_ids"
        ][0]

    @lru_cache(1024)  # noqa: B019
    def reply(self, answer: str) -> tuple[int, ...]:
        """Return the tokens of an answer that follow a prompt, up to the one that ends the turn."""
        text = self.chat("?", 1, answer).removeprefix(self.chat("?", 1))
        tokens = self.processor.tokenizer.encode(text, add_special_tokens=False)
        ends = [index for index, token in enumerate(tokens) if token in self.stop_tokens]
        return tuple(tokens[: ends[0] + 1] if ends else [*tokens, self.stop_tokens[0]])

    def word_direction(self, word: str) -> Tensor:
        """Return a word's embedding less the mean embedding, scaled to an RMS of 1."""
        table = self.model.get_input_embeddings().weight
        vector = table[list(self.reply(word)[:-1])].float().mean(0) - table.mean(0)
        return functional.rms_norm(vector, vector.shape)

    def run_language_model(
        self, text: Tensor, tokens: Tensor | None = None, cache: Any = None
    ) -> Any:
        """Run the language model on `text` (rows, length), whose images gave `tokens`.

        `tokens` is (rows, frames, levels, tokens, width). `cache` is the key-value cache of the
        text before, and is extended with this.
        """
        from transformers.models.qwen3_vl.modeling_qwen3_vl import (
            BaseModelOutputWithDeepstackFeatures as Features,
        )

        text = text.to(self.model.device)
        inputs: dict[str, Any] = {"input_ids": text}
        if tokens is not None:
            first, *deeper = tokens.to(self.model.dtype).flatten(0, 1).unbind(1)
            features: Any = Features(last_hidden_state=first)
            features["pooler_output"] = first.unbind()
            if self.model.config.model_type == "qwen3_vl":
                features["deepstack_features"] = [level.unbind() for level in deeper]
                side = (
                    math.isqrt(first.shape[1]) * self.model.config.vision_config.spatial_merge_size
                )
                inputs["image_grid_thw"] = text.new_tensor([[1, side, side]] * len(first))
                inputs["mm_token_type_ids"] = (text == self.model.config.image_token_id).int()
            inputs["mm_encoder_outputs"] = {"image": features}
        return self.model.model(**inputs, cache=cache, use_cache=not torch.is_grad_enabled())

    @property
    def native_size(self) -> int:
        """The side of the images that it was trained on."""
        vision = self.model.config.vision_config
        if self.model.config.model_type == "idefics3":
            return int(vision.image_size)
        return int(math.isqrt(vision.num_position_embeddings) * vision.patch_size)

    @property
    def _token_span(self) -> int:
        return int(self.model.config.vision_config.patch_size * self.model.config.scale_factor)

    def _unresized(self, size: int) -> dict[str, Any]:
        options = {"do_resize": False, "do_rescale": False, "return_tensors": "pt"}
        if self.model.config.model_type == "idefics3":
            return options | {"do_image_splitting": False, "max_image_size": {"longest_edge": size}}
        return options


@lru_cache(1)
def load_backbone(name: str, revision: str) -> Backbone:
    """`name` is a model on the hub, or a folder."""
    import peft
    from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor

    source = pinned(name, revision)
    with fetching(name):
        config = AutoConfig.from_pretrained(name, **source)
        if config.model_type in _FAMILIES:
            processor = AutoProcessor.from_pretrained(name, **source)
    if config.model_type not in _FAMILIES:
        raise InputError(
            f"backbone {name}: is a {config.model_type} model. "
            f"Use one of the {' or '.join(_FAMILIES.values())} family."
        )
    if not processor.chat_template:
        raise InputError(f"backbone {name}: has no chat template. Use an instruction-tuned model.")
    model = load_checkpoint_strictly(
        AutoModelForImageTextToText, name, revision, "backbone", fast_dtype()
    )
    model = model.to(pick_device())
    with torch.random.fork_rng(devices=[]):  # its LoRA is idle, and must draw no random numbers
        lora = peft.LoraConfig(r=LORA_RANK, lora_alpha=2 * LORA_RANK, target_modules=_LORA_TARGETS)
        peft.inject_adapter_in_model(lora, model)
    for layer in _lora_layers(model).values():
        layer.float()
    if config.model_type == "idefics3":
        positions = model.model.vision_model.embeddings.position_embedding
        positions.register_forward_pre_hook(_central_positions)
    return Backbone(model.requires_grad_(False).eval(), processor)


def _lora_layers(model: nn.Module) -> dict[str, Any]:
    return {
        name.replace(".", "/"): layer
        for name, layer in model.named_modules()
        if isinstance(layer, nn.Linear) and ".lora_" in name
    }


def _central_positions(table: nn.Embedding, inputs: tuple[Tensor]) -> tuple[Tensor]:
    """Place a small image in the middle of the trained grid, its patches side by side.

    The library spreads them over the whole grid, which a tower trained at one size reads poorly.
    """
    (positions,) = inputs
    grid, side = math.isqrt(table.num_embeddings), math.isqrt(positions.shape[1])
    if side >= grid:
        return inputs
    axis = torch.arange(side, device=positions.device) + (grid - side) // 2
    return ((grid * axis[:, None] + axis).flatten().expand_as(positions),)

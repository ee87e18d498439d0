"""The weights of transformers' CLIP, SigLIP and X-CLIP, under the names of `mspnet`'s layers."""

import math
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor
from torch.nn import functional

from veilcam.formats import Towers

NamedWeights = Iterator[tuple[str, Tensor]]


def renamed_weights(published: Mapping[str, Tensor], shape: Towers, grid: int) -> dict[str, Tensor]:
    """Return a published state dict under our names, for images of `grid` x `grid` patches."""
    source = _Source(published)
    renamed = dict(_tower(source, shape, grid)) | {
        "log_scale": published["logit_scale"].reshape(())
    }
    return renamed | dict(_video_layers(source, shape)) if shape.family == "xclip" else renamed


class _Source:
    """Published weights. A method yields those under `theirs`, renamed to `ours`."""

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        self.weights = weights

    def module(self, ours: str, theirs: str) -> NamedWeights:
        for name, weight in self.weights.items():
            if name.startswith(f"{theirs}."):
                yield ours + name.removeprefix(theirs), weight

    def attention(
        self, ours: str, norm: str, theirs: str, output: str = "out_proj"
    ) -> NamedWeights:
        yield from self.module(f"{ours}.norm", norm)
        yield from self.module(f"{ours}.attention.out_proj", f"{theirs}.{output}")
        weight = torch.cat([self.weights[f"{theirs}.{part}_proj.weight"] for part in "qkv"])
        no_bias = torch.zeros(weight.shape[1])
        biases = [self.weights.get(f"{theirs}.{part}_proj.bias", no_bias) for part in "qkv"]
        yield f"{ours}.attention.in_proj_weight", weight
        yield f"{ours}.attention.in_proj_bias", torch.cat(biases)

    def feed_forward(self, ours: str, theirs: str, parts: tuple[str, str, str]) -> NamedWeights:
        for index, part in zip((0, 1, 3), parts, strict=True):
            yield from self.module(f"{ours}.{index}", f"{theirs}.{part}")

    def layer(self, attention: str, feed_forward: str, theirs: str) -> NamedWeights:
        yield from self.attention(attention, f"{theirs}.layer_norm1", f"{theirs}.self_attn")
        yield from self.feed_forward(feed_forward, theirs, ("layer_norm2", "mlp.fc1", "mlp.fc2"))


def _tower(source: _Source, shape: Towers, grid: int) -> NamedWeights:
    weights, embeddings = source.weights, "vision_model.embeddings"
    yield from source.module("tower.patches", f"{embeddings}.patch_embedding")
    table, first = weights[f"{embeddings}.position_embedding.weight"], int(not shape.siglip)
    yield "tower.positions", torch.cat([table[:first], _regridded(table[first:], grid)])
    for index in range(shape.depth):
        ours, theirs = f"tower.blocks.{index}", f"vision_model.encoder.layers.{index}"
        yield from source.layer(f"{ours}.self_propagation", f"{ours}.feed_forward", theirs)
        if shape.family == "xclip":
            yield from source.module(f"{ours}.message", f"{theirs}.message_fc")
            yield from source.attention(
                f"{ours}.temporal_fusion", f"{theirs}.message_ln", f"{theirs}.message_attn"
            )
    yield from source.module("tower.last_norm", "vision_model.post_layernorm")
    if shape.siglip:
        head = "vision_model.head"
        yield "tower.head.query", weights[f"{head}.probe"]
        yield from source.module("tower.head.attention", f"{head}.attention")
        yield from source.feed_forward(
            "tower.head.feed_forward", head, ("layernorm", "mlp.fc1", "mlp.fc2")
        )
        return
    yield "tower.class_token", weights[f"{embeddings}.class_embedding"]
    norm = "pre_layrnorm" if shape.family == "clip" else "pre_layernorm"  # CLIP's own spelling
    yield from source.module("tower.first_norm", f"vision_model.{norm}")
    yield from source.module("tower.head", "visual_projection")


def _video_layers(source: _Source, shape: Towers) -> NamedWeights:
    weights = source.weights
    yield "fusion.positions", weights["mit.position_embedding"][0]
    yield from source.layer("fusion.attention", "fusion.feed_forward", "mit.encoder.layers.0")
    yield from source.module("patch_context.0", "prompts_visual_layernorm")
    yield "patch_context.1.weight", weights["prompts_visual_projection"].T
    yield from source.module("prompts.norm", "prompts_generator.layernorm")
    yield "prompts.alpha", weights["prompts_generator.alpha"]
    for index in range(shape.prompt_layers):
        theirs = f"prompts_generator.decoder.{index}"
        yield from source.attention(
            f"prompts.attentions.{index}", f"{theirs}.norm1", f"{theirs}.cross_attn", "proj"
        )
        yield from source.feed_forward(
            f"prompts.feed_forwards.{index}", theirs, ("norm3", "mlp.0", "mlp.3")
        )


def _regridded(positions: Tensor, grid: int) -> Tensor:
    """Return position embeddings for a grid: the middle ones if it is smaller, else interpolated.

    A tower trained at one size does poorly when a small image is spread over its whole grid.
    """
    trained = math.isqrt(len(positions))
    square = positions.reshape(trained, trained, -1)
    if grid <= trained:
        middle = slice((trained - grid) // 2, (trained - grid) // 2 + grid)
        return square[middle, middle].flatten(0, 1)
    planes = functional.interpolate(square.permute(2, 0, 1)[None], (grid, grid), mode="bicubic")
    return planes[0].flatten(1).T

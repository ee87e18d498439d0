"""`causal-small`: convolutions that look only back in time, so a stream is run frame by frame."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from veilcam.tasks.action.networks._base import ActionNetwork

# Where someone is, is on the floor, and moves; and how high they are, which only guides training.
MAPS = ("person", "down", "moving", "height")
RECEPTIVE_FRAMES = 26  # on which one output depends

_TOE = 0.055  # with this added, sRGB is a power law, so its logarithm makes exposure an offset
_LEAST_CONTRAST = 0.01
_CHANGE_GAIN = 4.0
_PLANES, _PATCH = 5, 4
_FINE, _MIDDLE, _COARSE = 32, 64, 96  # channels, at a 4th, an 8th and a 16th of the frame's size
_EMBEDDING = 64


class CausalOutputs(NamedTuple):
    embeddings: Tensor  # (clips, frames, features)
    maps: Tensor  # (clips, frames, MAPS, height / 4, width / 4), as logits
    memory: list[Tensor]  # what the frames that follow need of these


class _Convolution(nn.Module):
    """With batch norm and ReLU, on (clips, channels, height, width, frames).

    Time comes last because processors convolve long rows about twice as fast as short ones.
    """

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.stride, self.padding = stride, kernel // 2
        self.convolution = nn.Conv3d(
            inputs,
            outputs,
            (kernel, kernel, 1),
            (stride, stride, 1),
            (self.padding, self.padding, 0),
            bias=False,
        )
        self.norm = nn.BatchNorm3d(outputs)

    def forward(self, clips: Tensor) -> Tensor:
        if clips.shape[-1] > 1:
            return self.norm(self.convolution(clips)).relu_()
        # One frame of a stream, for which ONNX Runtime's 2-D convolution is far quicker.
        kernel = self.convolution.weight[..., 0]
        frame = functional.conv2d(clips[..., 0], kernel, None, self.stride, self.padding)
        return self.norm(frame[..., None]).relu_()


class _Block(nn.Module):
    """A residual (2+1)-D convolution: over three frames `dilation` apart, and then over space."""

    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        self.reach = 2 * dilation
        self.temporal = nn.Sequential(
            nn.Conv3d(channels, channels, (1, 1, 3), dilation=(1, 1, dilation), bias=False),
            nn.BatchNorm3d(channels),
            nn.ReLU(True),
        )
        self.spatial = _Convolution(channels, channels)

    def forward(self, clips: Tensor, past: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return the new features, and the `past` of the frames that follow."""
        frames = clips.movedim(1, -1)  # as they lie in memory, so that joining them keeps that
        if past is None:  # as if the first frame had always been there
            past = frames[..., :1, :].expand(-1, -1, -1, self.reach, -1)
        frames = torch.cat([past, frames], -2)
        mixed = self.spatial(self.temporal(frames.movedim(-1, 1)))
        return clips + mixed, frames[..., -self.reach :, :]


class CausalNetwork(ActionNetwork):
    """It sees each frame, its change, and its difference from a picture of the empty room.

    An output depends on the last `RECEPTIVE_FRAMES` and on nothing earlier, so it cannot drift.
    """

    def __init__(self, labels: int) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            [
                _Convolution(_PLANES * _PATCH**2, _FINE, kernel=1),
                _Convolution(_FINE, _MIDDLE, stride=2),
                _Convolution(_MIDDLE, _COARSE, stride=2),
            ]
        )
        dilations = {_FINE: (1,), _MIDDLE: (1, 2), _COARSE: (3, 5)}
        self.blocks = nn.ModuleList(
            nn.ModuleList(_Block(channels, dilation) for dilation in each)
            for channels, each in dilations.items()
        )
        self.lateral = nn.Linear(_COARSE, _MIDDLE)
        self.decoder = _Convolution(_MIDDLE, _MIDDLE)
        self.maps = nn.Linear(_MIDDLE, 4 * len(MAPS))
        nn.init.constant_(self.maps.get_parameter("bias"), -3.0)  # most of a room holds nobody
        pooled = 2 * _MIDDLE + _COARSE
        self.fusion = nn.Sequential(nn.Linear(pooled, _EMBEDDING), nn.ReLU())
        self.classes = nn.Linear(_EMBEDDING, labels)

    def run(
        self, frames: Tensor, empty: Tensor, memory: Sequence[Tensor] | None = None
    ) -> CausalOutputs:
        """Analyse consecutive frames.

        Args:
            frames: Grey sRGB, (clips, frames, height, width).
            empty: The room without people, for each frame or once for each clip.
            memory: From the frames before these. Without it, the stream begins here.
        """
        past = iter(memory or [])
        with torch.autocast(frames.device.type, enabled=False):
            levels = _levels(frames)
            previous = torch.cat([next(past, levels[:, :1]), levels[:, :-1]], 1)
            features = _patches(levels, previous, _levels(empty))
        kept, scales = [levels[:, -1:]], []
        for stage, blocks in zip(self.stages, self.blocks, strict=True):
            features = stage(features)
            for block in blocks.children():
                features, remembered = block(features, next(past, None))
                kept.append(remembered)
            scales.append(features.movedim(1, -1))
        _, middle, coarse = scales  # (clips, height, width, frames, channels)
        context = self.lateral(coarse).repeat_interleave(2, 1).repeat_interleave(2, 2)
        decoded = self.decoder((middle + context).movedim(-1, 1)).movedim(1, -1)
        quarters = self.maps(decoded).float()  # each map, for the four quarters of each place
        weights = quarters[..., :4].sigmoid().mean(-1, keepdim=True).to(decoded.dtype)
        person = (decoded * weights).sum((1, 2)) / (weights.sum((1, 2)) + 0.1)
        strongest = [places.flatten(1, 2).max(1).values for places in (decoded, coarse)]
        embeddings = self.fusion(torch.cat([person, *strongest], -1))
        maps = functional.pixel_shuffle(quarters.permute(0, 3, 4, 1, 2).flatten(0, 1), 2)
        return CausalOutputs(embeddings, maps.unflatten(0, frames.shape[:2]), kept)

    def finish(self, stem: Tensor) -> Tensor:
        """A window has no past, so its first frame stands for the empty room."""
        frames = stem.mean(2)
        return self.run(frames, frames[:, :1]).embeddings[:, -1]

    def score(self, embedding: Tensor) -> Tensor:
        return self.classes(embedding)


def _levels(frames: Tensor) -> Tensor:
    logarithms = (frames + _TOE).log()
    return logarithms - logarithms.mean((2, 3), keepdim=True)


def _patches(levels: Tensor, previous: Tensor, empty: Tensor) -> Tensor:
    """Return the input planes in units of the frame's contrast, which thicker film lowers."""
    gain = 1 / (levels.abs().mean((2, 3), keepdim=True) + _LEAST_CONTRAST)
    planes = [levels * (gain / 2)]
    for other in (previous, empty):
        change = (levels - other) * (_CHANGE_GAIN * gain)
        size = (change.abs() + 1).log()
        planes += [size, size * change.sign()]
    clips, frames, height, width = levels.shape
    tiled = clips, frames, height // _PATCH, _PATCH, width // _PATCH, _PATCH
    patches = torch.stack(planes, -1).view(*tiled, _PLANES).permute(0, 2, 4, 1, 3, 5, 6)
    return patches.flatten(4).movedim(-1, 1)

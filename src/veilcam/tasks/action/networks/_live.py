"""`live-small`: convolutions in space and time, small enough to ship and to run on any device."""

from collections.abc import Collection

import torch
from torch import Tensor, nn
from torch.nn import functional

from veilcam.formats import ModelSettings
from veilcam.tasks.action.networks._base import ActionNetwork
from veilcam.tasks.action.networks._motion_crop import MotionCrop, Whole
from veilcam.tasks.action.networks._preprocessing import evened

_CROP = 32
_EMBEDDING = 64
# Outputs, the kernel in time and in space, and the stride in time and in space.
_LAYERS = ((24, 1, 5, 1, 2), (32, 3, 3, 1, 2), (48, 3, 3, 2, 1), (72, 3, 3, 1, 2))


class _Layer(nn.Module):
    """A 3-D convolution, as a 2-D one over stacked neighbours, which ONNX Runtime runs faster."""

    def __init__(
        self, inputs: int, outputs: int, long: int, wide: int, skip: int, stride: int
    ) -> None:
        super().__init__()
        self.long, self.skip = long, skip
        self.convolution = nn.Conv2d(long * inputs, outputs, wide, stride, wide // 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, clips: Tensor) -> Tensor:
        """(clips, frames, height, width, channels), in and out."""
        frames, reach = clips.shape[1], self.long // 2
        if reach:
            padded = functional.pad(clips, (0, 0, 0, 0, 0, 0, reach, reach))
            shifted = [padded[:, first : first + frames : self.skip] for first in range(self.long)]
            clips = torch.cat(shifted, -1)
        features = self.norm(self.convolution(clips.flatten(0, 1).permute(0, 3, 1, 2))).relu_()
        return features.permute(0, 2, 3, 1).unflatten(0, clips.shape[:2])


class LiveNetwork(ActionNetwork):
    """Its crop stands still through a window, so that a drop or an exit crosses it."""

    def __init__(self, settings: ModelSettings, frames: int, size: tuple[int, int]) -> None:
        super().__init__()
        without: Collection[str] = settings.without
        self.residuals = "ifns" not in without
        self.framing = Whole(size) if "crop" in without else MotionCrop(_CROP, follows=False)
        widths = [4, *(layer[0] for layer in _LAYERS)]
        self.layers = nn.Sequential(*(_Layer(widths[at], *one) for at, one in enumerate(_LAYERS)))
        self.fusion = nn.Sequential(nn.Linear(widths[-1] * frames, _EMBEDDING), nn.ReLU())
        self.classes = nn.Linear(_EMBEDDING, len(settings.labels))

    def finish(self, stem: Tensor) -> Tensor:
        with torch.autocast(stem.device.type, enabled=False):
            # A fourth channel shows where the frame ends.
            seen, _ = self.framing(functional.pad(stem, (0, 0, 0, 0, 0, 1), value=1.0))
            pictures, inside = seen.split(3, 2)
            seen = torch.cat([evened(pictures) if self.residuals else pictures, inside], 2)
        features = self.layers(seen.movedim(2, -1).contiguous()).flatten(2, 3)
        return self.fusion(torch.cat([features.amax(2), features.mean(2)], 2).flatten(1))

    def score(self, embedding: Tensor) -> Tensor:
        return self.classes(embedding)

"""`live-small`: convolutions in space and time, small enough to ship and to run on any device."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from veilcam.formats import ModelSettings
from veilcam.tasks.action.networks._base import ActionNetwork
from veilcam.tasks.action.networks._motion_crop import MotionCrop, WholeFrame
from veilcam.tasks.action.networks._preprocessing import normalise_contrast

_CROP = 32
_EMBEDDING = 64
# Outputs, the kernel in time (depth) and in space, and the stride in time (step) and in space.
_LAYERS = ((24, 1, 5, 1, 2), (32, 3, 3, 1, 2), (48, 3, 3, 2, 1), (72, 3, 3, 1, 2))


class _Layer(nn.Module):
    """A 3-D convolution, as a 2-D one over stacked neighbours, which ONNX Runtime runs faster."""

    def __init__(
        self, inputs: int, outputs: int, depth: int, kernel: int, step: int, stride: int
    ) -> None:
        super().__init__()
        self.depth, self.step = depth, step
        self.convolution = nn.Conv2d(
            depth * inputs, outputs, kernel, stride, kernel // 2, bias=False
        )
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, clips: Tensor) -> Tensor:
        """(clips, frames, height, width, channels), in and out."""
        frames, padding = clips.shape[1], self.depth // 2
        if padding:
            padded = functional.pad(clips, (0, 0, 0, 0, 0, 0, padding, padding))
            shifted = [padded[:, first : first + frames : self.step] for first in range(self.depth)]
            clips = torch.cat(shifted, -1)
        features = self.norm(self.convolution(clips.flatten(0, 1).permute(0, 3, 1, 2))).relu_()
        return features.permute(0, 2, 3, 1).unflatten(0, clips.shape[:2])


class LiveNetwork(ActionNetwork):
    """Its crop stands still through a window, so that a fall or an exit moves across the crop."""

    def __init__(self, settings: ModelSettings, frames: int, size: tuple[int, int]) -> None:
        super().__init__()
        without = settings.without
        self.residuals = "ifns" not in without
        self.framing = WholeFrame(size) if "crop" in without else MotionCrop(_CROP, follows=False)
        widths = [4, *(layer[0] for layer in _LAYERS)]
        self.layers = nn.Sequential(*(_Layer(widths[n], *shape) for n, shape in enumerate(_LAYERS)))
        self.fusion = nn.Sequential(nn.Linear(widths[-1] * frames, _EMBEDDING), nn.ReLU())
        self.classes = nn.Linear(_EMBEDDING, len(settings.labels))

    def finish(self, stem: Tensor) -> Tensor:
        with torch.autocast(stem.device.type, enabled=False):
            # A fourth channel shows where the frame ends.
            crops, _ = self.framing(functional.pad(stem, (0, 0, 0, 0, 0, 1), value=1.0))
            images, inside = crops.split(3, 2)
            crops = torch.cat([normalise_contrast(images) if self.residuals else images, inside], 2)
        features = self.layers(crops.movedim(2, -1).contiguous()).flatten(2, 3)
        return self.fusion(torch.cat([features.amax(2), features.mean(2)], 2).flatten(1))

    def score(self, embedding: Tensor) -> Tensor:
        return self.classes(embedding)

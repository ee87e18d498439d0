"""`live-small`: convolutions in space and time, small enough to ship and to run on any device."""

from collections.abc import Collection

import torch
from torch import Tensor, nn

from veilcam.formats import ModelSettings
from veilcam.models._focus import Focus, Whole
from veilcam.models._front import evened
from veilcam.models._network import ActionNetwork

_CROP = 32
_EMBEDDING = 64
# Outputs, the kernel in time and in space, and the stride in time and in space.
_LAYERS = ((24, 1, 5, 1, 2), (32, 3, 3, 1, 2), (48, 3, 3, 2, 1), (72, 3, 3, 1, 2))


class LiveNetwork(ActionNetwork):
    """Its crop stands still through a window, so that a drop or an exit crosses it."""

    def __init__(self, settings: ModelSettings, frames: int, size: tuple[int, int]) -> None:
        super().__init__()
        without: Collection[str] = settings.without
        self.residuals = "ifns" not in without
        self.framing = Whole(size) if "crop" in without else Focus(_CROP, follows=False)
        layers: list[nn.Module] = []
        width = 4
        for outputs, long, wide, skip, stride in _LAYERS:
            kernel, padding = (long, wide, wide), (long // 2, wide // 2, wide // 2)
            layers += [
                nn.Conv3d(width, outputs, kernel, (skip, stride, stride), padding, bias=False),
                nn.BatchNorm3d(outputs),
                nn.ReLU(inplace=True),
            ]
            width = outputs
        self.convolutions = nn.Sequential(*layers)
        self.fusion = nn.Sequential(nn.Linear(width * frames, _EMBEDDING), nn.ReLU())
        self.classes = nn.Linear(_EMBEDDING, len(settings.labels))

    def finish(self, stem: Tensor) -> Tensor:
        # A fourth channel shows where the frame ends.
        with torch.autocast(stem.device.type, enabled=False):
            seen, _ = self.framing(torch.cat([stem, torch.ones_like(stem[:, :, :1])], 2))
            pictures, inside = seen.split(3, 2)
            seen = torch.cat([evened(pictures) if self.residuals else pictures, inside], 2)
        volumes = seen.transpose(1, 2)
        if self.training:  # twice as fast on a CPU
            volumes = volumes.contiguous(memory_format=torch.channels_last_3d)
        features = self.convolutions(volumes).flatten(3)
        return self.fusion(torch.cat([features.amax(3), features.mean(3)], 1).flatten(1))

    def score(self, embedding: Tensor) -> Tensor:
        return self.classes(embedding)

"""`mspnet-small`: MSPNet on a frame encoder light enough to train from scratch on a CPU."""

import torch
from torch import Tensor, nn

from veilcam.models._blocks import InterFrameBlock, convolution
from veilcam.models._focus import Focus
from veilcam.models._mspnet import MSPNet
from veilcam.models._residuals import CFSA

_WIDTH, _HEADS = 96, 4


def mspnet_small(labels: list[str], frames: int) -> MSPNet:
    return MSPNet(_LightEncoder(), _LearnedClasses(len(labels)), frames, _WIDTH, _HEADS)


class _LightEncoder(nn.Module):
    """Convolutions make the patch tokens; their maximum stands in for a class token."""

    def __init__(self) -> None:
        super().__init__()
        self.focus = Focus(32)
        self.cfsa = CFSA()
        self.patches = nn.Sequential(
            *convolution(3, 24, kernel=5, stride=2),
            *convolution(24, 48, kernel=3, stride=2),
            *convolution(48, 48, kernel=3, stride=1),
            *convolution(48, _WIDTH, kernel=3, stride=2),
        )
        self.travel = nn.Linear(3, _WIDTH)
        self.interaction = InterFrameBlock(_WIDTH, _HEADS, expansion=2)
        self.norm = nn.LayerNorm(_WIDTH)

    def forward(self, residuals: Tensor) -> Tensor:
        crops, drift = self.focus(residuals)
        pictures = self.cfsa.mix(crops).flatten(0, 1).contiguous(memory_format=torch.channels_last)
        patches = self.patches(pictures).flatten(2).mT.unflatten(0, crops.shape[:2])
        # The crop follows whoever walks, so their travel has to be told apart from the picture.
        spread = drift.std(1, keepdim=True).expand_as(drift)
        summary = patches.amax(2) + self.travel(torch.stack([drift, drift.abs(), spread], -1))
        tokens = self.interaction(torch.cat([summary[:, :, None], patches], 2))
        return self.norm(tokens[:, :, 0])


class _LearnedClasses(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(0.5 * torch.randn(classes, _WIDTH))

    def forward(self) -> Tensor:
        return self.vectors

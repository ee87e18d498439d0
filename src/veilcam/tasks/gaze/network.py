"""The networks of the lensless gaze system, and GazeSplit (Vimalkanth and Mitra)."""

import math

import torch
from torch import Tensor, nn

from veilcam.formats import ModelSettings
from veilcam.nn import convolution
from veilcam.optics import to_linear, to_srgb
from veilcam.tasks.base.architectures import Architecture
from veilcam.tasks.gaze._autoencoder import Encoder

BOTTLENECK = 8
DEGREES_PER_UNIT = 10.0
GAZE_GRID = (16, 8)  # bins of yaw and of pitch


def _stem(channels: int, width: int) -> nn.Sequential:
    return nn.Sequential(
        *convolution(channels, 16, kernel=5, stride=2),
        *convolution(16, 32, kernel=3, stride=2),
        *convolution(32, 32, kernel=3, stride=1),
        *convolution(32, width, kernel=3, stride=2),
        *convolution(width, width, kernel=3, stride=1),
    )


class Head(nn.Sequential):
    """Features to yaw and pitch in degrees."""

    def __init__(self, width: int) -> None:
        super().__init__(nn.Linear(width, 64), nn.GELU(), nn.Linear(64, 2))

    def forward(self, features: Tensor) -> Tensor:
        return DEGREES_PER_UNIT * super().forward(features)


class Bottleneck(nn.Module):
    """Eight numbers from `body`, trained for gaze without any loss on identity."""

    def __init__(self, body: nn.Module, width: int) -> None:
        super().__init__()
        self.encode = nn.Sequential(body, nn.Linear(width, BOTTLENECK))
        self.head = Head(BOTTLENECK)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.encode(inputs))


class Components(nn.Module):
    """The embedding's leading principal components, and a head to show what they are good for."""

    centre: Tensor
    axes: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("axes", torch.zeros(width, BOTTLENECK))
        self.head = Head(BOTTLENECK)

    def encode(self, embedding: Tensor) -> Tensor:
        return (embedding - self.centre) @ self.axes

    def forward(self, embedding: Tensor) -> Tensor:
        return self.head(self.encode(embedding))


class GazeSplit(nn.Module):
    """A gaze as one of 128 tokens, to release, and a residual from its bin's centre, to keep.

    The bins span `low` to `high`; a gaze beyond them gets the nearest bin.
    """

    low: Tensor
    high: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("low", -torch.ones(2))
        self.register_buffer("high", torch.ones(2))

    def forward(self, gaze: Tensor) -> tuple[Tensor, Tensor]:
        grid = gaze.new_tensor(GAZE_GRID)
        size = (self.high - self.low).clamp_min(1e-3) / grid
        bins = ((gaze - self.low) / size).floor().clamp_min(0).minimum(grid - 1)
        token = (bins[:, 1] * GAZE_GRID[0] + bins[:, 0]).long()
        return token, gaze - (self.low + (bins + 0.5) * size)

    def centres(self) -> Tensor:
        """Return the yaw and pitch in the middle of each bin, (tokens, 2)."""
        pitch, yaw = torch.unravel_index(torch.arange(math.prod(GAZE_GRID)), GAZE_GRID[::-1])
        fractions = (torch.stack([yaw, pitch], 1) + 0.5) / torch.tensor(GAZE_GRID)
        return self.low + fractions.to(self.low) * (self.high - self.low)


class GazeNetwork(nn.Module):
    """Measurement -> embedding -> gaze, with every representation that the paper audits."""

    unmixing: Tensor | None  # the matrix of the optic's linear inverse

    def __init__(
        self, encoder: Encoder, channels: int, *, inverse_size: int = 0, mirrored: bool = False
    ) -> None:
        """`inverse_size` is 0 for no linear inverse. `mirrored` also embeds the mirror image."""
        super().__init__()
        self.channels, self.mirrored = channels, mirrored
        self.register_buffer(
            "unmixing", torch.zeros(inverse_size, inverse_size) if inverse_size else None
        )
        self.encoder = encoder
        self.head = Head(encoder.width)
        width = self.embedding_width = encoder.width * (2 if mirrored else 1)
        self.components = Components(width)
        self.bottleneck = Bottleneck(nn.Sequential(nn.Linear(width, 64), nn.GELU()), 64)
        self.separate = Bottleneck(nn.Sequential(_stem(channels, 64), _Mean()), 64)
        self.split = GazeSplit()

    def prepare(self, measurements: Tensor) -> Tensor:
        """Turn sRGB (images, 3, height, width) into the encoders' input, before `normalise`."""
        if self.channels == 3:
            return measurements
        light = to_linear(measurements).mean(1, keepdim=True)
        if self.unmixing is not None:
            light = (light.flatten(1) @ self.unmixing).view_as(light).clamp_min(0.003)
        return to_srgb(light)

    def embed(self, images: Tensor) -> Tensor:
        views = (images, images.flip(-1)) if self.mirrored else (images,)
        return torch.cat([self.encoder(view)[:, 0] for view in views], 1)

    def gaze(self, embedding: Tensor) -> Tensor:
        angles = self.head(embedding.unflatten(1, (-1, self.encoder.width)))
        # The mirrored view looks the other way.
        return (angles * angles.new_tensor([[1, 1], [-1, 1]])[: angles.shape[1]]).mean(1)


def normalise(images: Tensor) -> Tensor:
    """Give each image a mean of 0 and a standard deviation of 1."""
    std, mean = torch.std_mean(images, (1, 2, 3), keepdim=True)
    return (images - mean) / (std + 1e-3)


class _Mean(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return maps.mean((2, 3))


def _small(settings: ModelSettings, shape: Architecture) -> GazeNetwork:
    size = shape.input_size[0]
    encoder = Encoder(_stem(1, 64), size, patch=8, width=64, heads=4, depth=1, expansion=2)
    return GazeNetwork(encoder, 1, inverse_size=size**2 * settings.unmix, mirrored=settings.mirror)


def _vit_tiny(_: ModelSettings, shape: Architecture) -> GazeNetwork:
    stem, size = nn.Conv2d(3, 192, 16, 16), shape.input_size[0]
    return GazeNetwork(Encoder(stem, size, patch=16, width=192, heads=3, depth=12, expansion=4), 3)


MODELS = {  # the first is the default
    "gaze-small": Architecture(
        _small,
        input_size=(48, 48),
        working_size=(64, 64),
        inverts_optic=True,
        description="A small masked autoencoder for a CPU, whose first layer undoes the optic.",
    ),
    "gaze-vit-tiny": Architecture(
        _vit_tiny,
        input_size=(224, 224),
        working_size=(224, 224),
        description="A ViT-Tiny masked autoencoder, as in Vimalkanth and Mitra, for a GPU.",
    ),
}

"""`mspnet-small`: MSPNet on a frame encoder light enough to train from scratch on a CPU."""

from collections.abc import Collection

import torch
from torch import Tensor, nn

from veilcam.formats import ModelSettings
from veilcam.nn import FusionTransformer, InterFrameBlock, Layer, VideoPrompts, convolution
from veilcam.tasks.action.networks._mspnet import MSPNet
from veilcam.tasks.action.networks._preprocessing import Preprocessing

_WIDTH = 96
_LAYER = Layer(_WIDTH, heads=4, hidden=2 * _WIDTH)
_CROP = 32
_TEMPERATURE = 1 / 12


class SmallMSPNet(MSPNet):
    def __init__(self, settings: ModelSettings, frames: int, size: tuple[int, int]) -> None:
        super().__init__()
        self.encoder = _LightEncoder(settings.without, size)
        self.classes = nn.ParameterDict(
            {"vectors": 0.5 * torch.randn(len(settings.labels), _WIDTH)}
        )
        self.fusion = FusionTransformer(frames, _LAYER)
        self.prompts = VideoPrompts(_LAYER._replace(hidden=_WIDTH))

    def finish(self, stem: Tensor) -> Tensor:
        frames = self.encoder(stem)
        return torch.cat([self.fusion(frames), frames.mean(1)], 1)

    def score(self, embedding: Tensor) -> Tensor:
        return self.similarity(embedding, self.classes["vectors"]) / _TEMPERATURE

    def attention(self, images: Tensor) -> tuple[Tensor, Tensor]:
        inputs, tokens = self.encoder.tokens(images)
        weights = self.encoder.interaction.self_propagation.first_token_weights(
            tokens.flatten(0, 1)
        )
        grid = (-1, inputs.shape[-1] // 8)
        return self.encoder.in_unit_range(inputs), weights.reshape(*inputs.shape[:2], *grid)


class _LightEncoder(Preprocessing):
    """Convolutions make the patch tokens; their maximum stands in for a class token."""

    def __init__(self, without: Collection[str], size: tuple[int, int]) -> None:
        super().__init__(size if "crop" in without else (_CROP, _CROP), without)
        self.patches = nn.Sequential(
            *convolution(3, 24, kernel=5, stride=2),
            *convolution(24, 48, kernel=3, stride=2),
            *convolution(48, 48, kernel=3, stride=1),
            *convolution(48, _WIDTH, kernel=3, stride=2),
        )
        self.travel = nn.Linear(3, _WIDTH)
        self.interaction = InterFrameBlock(_LAYER)
        self.norm = nn.LayerNorm(_WIDTH)

    def tokens(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return the preprocessed images, and their tokens with each frame's summary first."""
        inputs, travel = self.preprocess(images)
        frames = inputs.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        patches = self.patches(frames).flatten(2).mT.unflatten(0, inputs.shape[:2])
        summary = patches.amax(2) + self.travel(travel)
        return inputs, torch.cat([summary[:, :, None], patches], 2)

    def forward(self, images: Tensor) -> Tensor:
        return self.norm(self.interaction.first_tokens(self.tokens(images)[1]))

"""MSPNet (Liu et al., figure 5) around any frame encoder and any source of class vectors."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from veilcam.models._blocks import FusionTransformer, VideoPrompts

_TEMPERATURE = 1 / 12


class MSPNet(nn.Module):
    """Weighted residuals -> embedding -> cosine scores.

    `encoder` maps the weighted residuals (clips, frames, 3, height, width) to one vector per
    frame; it holds CFSA's convolution. `classes()` gives one vector per label, as the text tower
    of an image-text model would.
    """

    def __init__(
        self, encoder: nn.Module, classes: nn.Module, frames: int, width: int, heads: int
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.classes = classes
        self.fusion = FusionTransformer(frames, width, heads, expansion=2)
        self.prompts = VideoPrompts(width, heads, expansion=1)

    def embed(self, residuals: Tensor) -> Tensor:
        """The video vector beside the mean frame vector: all that `score` needs."""
        frames = self.encoder(residuals)
        return torch.cat([self.fusion(frames), frames.mean(1)], 1)

    def score(self, embedding: Tensor) -> Tensor:
        """sim(v, t_v) / tau of equation 7, for every class."""
        video, context = embedding[:, None].chunk(2, -1)
        prompts = self.prompts(self.classes(), context)
        return functional.cosine_similarity(video, prompts, dim=-1) / _TEMPERATURE

    def forward(self, residuals: Tensor) -> Tensor:
        return self.score(self.embed(residuals))

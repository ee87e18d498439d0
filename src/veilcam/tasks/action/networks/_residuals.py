"""IFNS and CFSA: equations 3 and 4 of Liu et al., "Lens Privacy Sealing"."""

import torch
from torch import Tensor, nn


class IFNS(nn.Module):
    """Inter-Frame Noise Suppressor: |F_t - F_p|, |F_t - F_s| and |F_t - mean(F)|.

    Takes grey frames of shape (..., height, width), the mean frame broadcasting against the
    others, and returns (..., 3, height, width).

    >>> frame = torch.ones(1, 1)
    >>> IFNS()(frame, previous=0 * frame, subsequent=3 * frame, mean=4 * frame).flatten()
    tensor([1., 2., 3.])
    """

    def forward(
        self, current: Tensor, previous: Tensor, subsequent: Tensor, mean: Tensor
    ) -> Tensor:
        return torch.stack([current - other for other in (previous, subsequent, mean)], -3).abs_()


class CFSA(nn.Module):
    """Cross-Frame Semantic Aggregator: weigh IFNS's residuals by time, then convolve 3 x 3.

    Concat((s - t) / (s - p) D_p, (t - p) / (s - p) D_s, D_m): the nearer neighbour counts more.
    `before` is t - p and `after` is s - t, in any one unit, with the residuals' leading shape.
    The output has three channels, so any image or video backbone can follow. The convolution
    starts as the identity.

    >>> CFSA.weigh(torch.ones(3, 1, 1), before=torch.tensor(1.0), after=torch.tensor(3.0)).flatten()
    tensor([0.7500, 0.2500, 1.0000])
    """

    def __init__(self) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(3, 3, 3, padding=1, bias=False)
        nn.init.dirac_(self.convolution.weight)

    @staticmethod
    def weigh(residuals: Tensor, before: Tensor, after: Tensor) -> Tensor:
        # A lone frame is its own neighbour: its residuals are zero whatever the weights.
        span = (before + after).clamp_min(1e-9)
        weights = torch.stack([after / span, before / span, torch.ones_like(span)], -1)
        return residuals * weights[..., None, None]

    def mix(self, weighted: Tensor) -> Tensor:
        pictures = weighted.reshape(-1, *weighted.shape[-3:])
        mixed: Tensor = self.convolution(pictures.contiguous(memory_format=torch.channels_last))
        return mixed.reshape(weighted.shape)

    def forward(self, residuals: Tensor, before: Tensor, after: Tensor) -> Tensor:
        return self.mix(self.weigh(residuals, before, after))

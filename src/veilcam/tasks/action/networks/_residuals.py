"""IFNS and CFSA: equations 3 and 4 of Liu et al., "Lens Privacy Sealing"."""

import torch
from torch import Tensor, nn


class IFNS(nn.Module):
    """Inter-Frame Noise Suppressor: |F_t - F_p|, |F_t - F_s| and |F_t - mean(F)|.

    Equation 3 of Liu et al., "Lens Privacy Sealing". Differences between frames cancel the static
    scatter of a film and keep what moves. The module has no weights and takes no settings; see
    `forward` for the arguments of a call.

    >>> frame = torch.ones(1, 1)
    >>> IFNS()(frame, previous=0 * frame, subsequent=3 * frame, mean=4 * frame).flatten()
    tensor([1., 2., 3.])
    """

    def forward(
        self, current: Tensor, previous: Tensor, subsequent: Tensor, mean: Tensor
    ) -> Tensor:
        """Subtract a frame's neighbours, and the mean frame, from it.

        Args:
            current: F_t, grey frames of shape (..., height, width).
            previous: F_p, the frame some time before each, in the same shape.
            subsequent: F_s, the frame some time after each, in the same shape.
            mean: The clip's mean frame, in any shape that broadcasts against `current`.

        Returns:
            The three absolute differences, in that order, as (..., 3, height, width).
        """
        return torch.stack([current - other for other in (previous, subsequent, mean)], -3).abs_()


class CFSA(nn.Module):
    """Cross-Frame Semantic Aggregator: weigh IFNS's residuals by time, then convolve 3 x 3.

    Concat((s - t) / (s - p) D_p, (t - p) / (s - p) D_s, D_m): the nearer neighbour counts more.
    This is equation 4 of Liu et al. The output has three channels, so any image or video backbone
    can follow. The convolution is learned, and starts as the identity. The module takes no
    settings; see `forward` for the arguments of a call.

    >>> mixed = CFSA()(torch.ones(3, 1, 1), before=torch.tensor(1.0), after=torch.tensor(3.0))
    >>> mixed.flatten().tolist()
    [0.75, 0.25, 1.0]
    """

    def __init__(self) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(3, 3, 3, padding=1, bias=False)
        nn.init.dirac_(self.convolution.weight)

    @staticmethod
    def weigh(residuals: Tensor, before: Tensor, after: Tensor) -> Tensor:
        """Do the fixed half of `forward`, the weighting by time, with the same arguments."""
        # A lone frame is its own neighbour: its residuals are zero whatever the weights.
        span = (before + after).clamp_min(1e-9)
        weights = torch.stack([after / span, before / span, torch.ones_like(span)], -1)
        return residuals * weights[..., None, None]

    def mix(self, weighted: Tensor) -> Tensor:
        """Do the learned half of `forward`: convolve `weighted`, the output of `weigh`."""
        images = weighted.reshape(-1, *weighted.shape[-3:])
        mixed: Tensor = self.convolution(images.contiguous(memory_format=torch.channels_last))
        return mixed.reshape(weighted.shape)

    def forward(self, residuals: Tensor, before: Tensor, after: Tensor) -> Tensor:
        """Weigh the residuals by time, and convolve them.

        Args:
            residuals: The output of `IFNS`, of shape (..., 3, height, width).
            before: t - p, the time since each previous frame, of shape (...).
            after: s - t, the time until each subsequent frame, in the same shape and unit.

        Returns:
            Images for a backbone, in the shape of `residuals`.
        """
        return self.mix(self.weigh(residuals, before, after))

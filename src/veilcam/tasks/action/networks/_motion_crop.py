"""Look where the motion is: a crop that follows the residuals, with no detector and no weights."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_HALF_WIDTH = 2.2  # the crop's half-width, in standard deviations of the motion
_MIN_WIDTH = 0.3  # of the frame's width
_INERTIA = 0.1  # keeps the crop in place through frames in which nothing moves

# Jitter while training.
_ZOOM, _SQUEEZE, _TILT_RAD, _SHIFT = 0.2, 0.1, 0.1, 0.16


class MotionCrop(nn.Module):
    """Square crops of residuals (clips, frames, 3, height, width).

    Also returns how far each crop lies sideways from the clip's mean, in crop half-widths.
    Unless it `follows`, one crop holds the whole clip's motion.
    """

    def __init__(self, size: int, *, follows: bool = True) -> None:
        super().__init__()
        self.size, self.follows = size, follows

    def forward(self, residuals: Tensor) -> tuple[Tensor, Tensor]:
        clips, frames, _, height, width = residuals.shape
        centre, radius = _locate(residuals[:, :, 0] + residuals[:, :, 1], self.follows)
        half_size = torch.stack([radius, radius * width / height], -1)[:, None, :, None]
        view = torch.eye(2, 3, device=residuals.device).expand(clips, 2, 3)
        if self.training:
            view = _jitter(clips).to(residuals.device)
        placement = half_size * view[:, None] + functional.pad(centre[..., None], (2, 0))
        # What `affine_grid` gives, in a form that is quick when exported.
        ticks = (2 * torch.arange(self.size, device=residuals.device) + 1) / self.size - 1
        across, down, origin = placement.view(clips * frames, 1, 1, 2, 3).unbind(-1)
        grid = (across * ticks[:, None] + origin) + down * ticks[:, None, None]
        crops = functional.grid_sample(residuals.flatten(0, 1), grid, align_corners=False)
        crops = crops.unflatten(0, (clips, frames))

        drift = (centre[..., 0] - centre[..., 0].mean(1, keepdim=True)) / radius[:, None]
        return crops, drift


class WholeFrame(nn.Module):
    """In place of `MotionCrop`: whole images of one size, with the same jitter."""

    def __init__(self, size: tuple[int, int]) -> None:
        super().__init__()
        self.size = size

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        clips, frames = images.shape[:2]
        planes = images.flatten(1, 2)
        if planes.shape[-2:] != self.size:
            planes = functional.interpolate(planes, self.size, mode="bilinear", antialias=True)
        if self.training:
            view = _jitter(clips).to(images.device)
            grid = functional.affine_grid(view, list(planes.shape), align_corners=False)
            planes = functional.grid_sample(planes, grid, "bilinear", "border", False)
        return planes.unflatten(1, (frames, -1)), images.new_zeros(clips, frames)


def eval_with_jitter(network: nn.Module) -> None:
    """Put the layers that shift, zoom and tilt in training mode, and all others in evaluation."""
    for layer in network.modules():
        layer.training = isinstance(layer, MotionCrop | WholeFrame)


def _locate(motion: Tensor, follows: bool) -> tuple[Tensor, Tensor]:
    """Return each frame's centre (x, y) and each clip's radius, where the frame spans -1..1."""
    height, width = motion.shape[-2:]
    ys, xs = ((2 * torch.arange(n, device=motion.device) + 1) / n - 1 for n in (height, width))
    # Noise and changes of exposure are spread evenly; whatever moves stands out above them.
    energy = (motion - 2 * motion.mean((2, 3), keepdim=True)).clamp_min(0).square()
    # As a lone number, so small a floor would be optimised out of an exported model.
    energy = energy + torch.full((height, width), 1e-12, device=motion.device)
    energy = energy + _INERTIA * energy.mean(1, keepdim=True)
    energy = energy / energy.sum((1, 2, 3), keepdim=True)
    by_column, by_row = energy.sum(2), energy.sum((1, 3))
    x = (by_column * xs).sum(2) / by_column.sum(2)
    if not follows:
        x = (by_column * xs).sum((1, 2))[:, None].expand_as(x)
    # One height for the whole clip, so that jumping and falling stay visible inside the crop.
    y = (by_row * ys).sum(1, keepdim=True)
    across = (by_column * (xs - x[..., None]).square()).sum((1, 2))
    down = (by_row * (ys - y).square()).sum(1) * (height / width) ** 2
    radius = (_HALF_WIDTH * torch.maximum(across, down).sqrt()).clamp(_MIN_WIDTH, 1.0)
    return torch.stack([x, y.expand_as(x)], -1), radius


def _jitter(clips: int) -> Tensor:
    """Return a random affine matrix for each clip, (clips, 2, 3)."""
    zoom, squeeze_x, squeeze_y, tilt, shift_x, shift_y = 2 * torch.rand(6, clips) - 1
    scale_x, scale_y = ((_ZOOM * zoom + _SQUEEZE * side).exp() for side in (squeeze_x, squeeze_y))
    cos, sin = (_TILT_RAD * tilt).cos(), (_TILT_RAD * tilt).sin()
    across = [cos * scale_x, -sin * scale_y, _SHIFT * shift_x]
    down = [sin * scale_x, cos * scale_y, _SHIFT * shift_y]
    return torch.stack(across + down, 1).view(clips, 2, 3)

"""Views of clips, (rows, frames, channels, height, width); an image is a clip of one frame."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilcam.audit.attackers._foreground import describe_figure, geometry
from veilcam.audit.attackers._resnet import resnet_features

PROBE_SIZE = 32
_MOST_FRAMES = 8
_REGIONS_A_SIDE = 4


def image_views(frames: int) -> dict[str, Callable[[Tensor], Tensor]]:
    views: dict[str, Callable[[Tensor], Tensor]] = {
        "small": _probe_vector,
        "statistics": _geometry_and_intensity,
        "colour": _colour,
        "resnet": resnet_features,
        "frames": _small_frames,
        "clips": torch.Tensor.contiguous,
    }
    return views | {"motion": _what_moves} if frames > 1 else views


def region_means(clips: Tensor) -> Tensor:
    """The mean of each channel in each cell of a coarse grid."""
    return torch.stack([region.mean((1, 2, 3)) for region in _regions(clips)], 1)


def region_indices(indices: Tensor) -> list[np.ndarray]:
    """Split one clip of flat indices into the regions that `region_means` averages."""
    return [region.flatten().numpy() for region in _regions(indices)]


def _regions(images: Tensor) -> list[Tensor]:
    return [
        cell
        for channel in images.unbind(-3)
        for band in channel.tensor_split(_REGIONS_A_SIDE, -2)
        for cell in band.tensor_split(_REGIONS_A_SIDE, -1)
    ]


def _shrink(images: Tensor, side: int) -> Tensor:
    size = [min(side, extent) for extent in images.shape[-2:]]
    small = functional.interpolate(images.flatten(0, -4), size, mode="area")
    return small.unflatten(0, images.shape[:-3])


def _small_frames(clips: Tensor) -> Tensor:
    return _shrink(clips[:, :: -(-clips.shape[1] // _MOST_FRAMES)], PROBE_SIZE)


def _probe_vector(clips: Tensor) -> Tensor:
    parts = [_shrink(clips.mean(1), PROBE_SIZE)]
    if clips.shape[1] > 1:
        change = (clips - clips.mean(1, keepdim=True)).abs().mean(1)
        parts.append(_shrink(change, PROBE_SIZE // 2))
    return torch.cat([part.flatten(1) for part in parts], 1)


def _geometry_and_intensity(clips: Tensor) -> Tensor:
    grey = clips.mean((1, 2))
    intensity = [grey.mean((1, 2)), grey.std((1, 2), correction=0)]
    return torch.stack(intensity + geometry(grey.abs()), 1)


def _colour(clips: Tensor) -> Tensor:
    return torch.cat([clips.mean((1, 3, 4)), clips.std((1, 3, 4), correction=0)], 1)


def _what_moves(clips: Tensor) -> Tensor:
    clips = _shrink(clips, 2 * PROBE_SIZE)
    return describe_figure(clips, clips.median(1, keepdim=True).values)

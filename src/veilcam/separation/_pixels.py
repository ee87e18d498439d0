"""Small operations on images and boolean masks."""

from typing import NamedTuple, Self

import cv2
import numpy as np


class Box(NamedTuple):
    """Edges in pixels. `bottom` and `right` lie just outside."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def around(cls, mask: np.ndarray) -> Self:
        left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
        return cls(top, left, top + height, left + width)

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def width(self) -> int:
        return self.right - self.left

    def padded(self, above: float, beside: float, below: float) -> "Box":
        top, left, bottom, right = np.rint(np.add(self, (-above, -beside, below, beside)))
        return Box(int(top), int(left), int(bottom), int(right))

    @property
    def slices(self) -> tuple[slice, slice]:
        top, left, bottom, right = (max(edge, 0) for edge in self)
        return slice(top, bottom), slice(left, right)

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        inside = np.zeros(shape[:2], bool)
        inside[self.slices] = True
        return inside


def distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The largest difference in any colour channel."""
    return largest_channel(np.abs(first - second))


def largest_channel(pixels: np.ndarray) -> np.ndarray:
    # Many times faster than a reduction over so short an axis.
    return np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])


def local_range(image: np.ndarray) -> np.ndarray:
    """The contrast within each pixel's 3 x 3 neighbourhood."""
    spread = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return spread if spread.ndim == 2 else largest_channel(spread)


def _morphed(mask: np.ndarray, operation: int, side: int) -> np.ndarray:
    return cv2.morphologyEx(mask.astype(np.uint8), operation, np.ones((side, side), np.uint8)) > 0


def dilated(mask: np.ndarray, radius: int = 1) -> np.ndarray:
    return _morphed(mask, cv2.MORPH_DILATE, 2 * radius + 1)


def eroded(mask: np.ndarray, radius: int = 1) -> np.ndarray:
    return _morphed(mask, cv2.MORPH_ERODE, 2 * radius + 1)


def opened(mask: np.ndarray, radius: int = 1) -> np.ndarray:
    return _morphed(mask, cv2.MORPH_OPEN, 2 * radius + 1)


def closed(mask: np.ndarray, radius: int = 1) -> np.ndarray:
    return _morphed(mask, cv2.MORPH_CLOSE, 2 * radius + 1)


def components(mask: np.ndarray) -> np.ndarray:
    """Number the connected parts from 1."""
    return cv2.connectedComponents(mask.astype(np.uint8))[1]


def touching(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The connected parts of `mask` that hold a seed."""
    parts = components(mask)
    return mask & (np.bincount(parts[seeds], minlength=parts.max() + 1) > 0)[parts]


def main_parts(mask: np.ndarray, least_pixels: int, least_share: float, gap: int) -> np.ndarray:
    """Drop the specks: groups under `least_pixels`, or under `least_share` of the largest.

    Parts up to twice `gap` apart are one group.
    """
    parts = components(dilated(mask, gap))
    areas = np.bincount(parts[mask], minlength=parts.max() + 1)
    return mask & (areas >= max(least_pixels, least_share * areas.max()))[parts]


def edge_mask(image: np.ndarray, noise: float) -> np.ndarray:
    """Where the contrast stands out from the image's noise and texture."""
    contrast = local_range(image)
    return contrast > max(0.05, 4 * noise, 1.5 * np.median(contrast[::3, ::3]))


def without_fading(mask: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Drop the patches that no edge parts from their surroundings: they are the room's own."""
    patches = components(mask & ~edges)
    rim = (patches > 0) & ~eroded(patches > 0)
    lengths, open_lengths = (
        np.bincount(patches[part], minlength=patches.max() + 1)
        for part in (rim, rim & dilated(~mask & ~edges))
    )
    return mask & ~(open_lengths > 0.3 * lengths)[patches]


def inpainted(image: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """Fill `hole` smoothly from around it. Nothing inside it is read."""
    if not hole.any():
        return image
    known = (~hole).astype(np.float32)
    filled = _push_pull(np.dstack([image * known[..., None], known]))
    return np.where(hole[..., None], filled, image)


def _push_pull(weighted: np.ndarray) -> np.ndarray:
    """Colours times weights, then the weights, to colours. Coarser levels fill the gaps."""
    colours, weight = weighted[..., :3], weighted[..., 3:]
    if max(weight.shape) <= 2:
        return np.zeros_like(colours) + colours.sum((0, 1)) / max(weight.sum(), 1e-9)
    coarse = cv2.resize(_push_pull(cv2.pyrDown(weighted)), weight.shape[1::-1])
    trust = np.minimum(2 * weight, 1)
    return trust * colours / np.maximum(weight, 1e-9) + (1 - trust) * coarse

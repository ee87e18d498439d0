"""A fixed pinhole camera."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from veilcam.synth._geometry import Array, Z, cross, unit


@dataclass(frozen=True, eq=False)
class Camera:
    """Its view is 4:3. A frame of another shape shows more, so a scene fits at every size."""

    position_m: Array
    axes: Array  # rows: right, down, ahead
    vertical_fov_deg: float

    @classmethod
    def aimed(cls, position_m: ArrayLike, target_m: ArrayLike, vertical_fov_deg: float) -> "Camera":
        position = np.asarray(position_m, dtype=float)
        ahead = unit(np.asarray(target_m) - position)
        right = unit(cross(ahead, Z))
        return cls(position, np.stack([right, cross(ahead, right), ahead]), vertical_fov_deg)

    def focal_px(self, width: int, height: int) -> float:
        return min(height, 0.75 * width) / (2 * np.tan(np.radians(self.vertical_fov_deg) / 2))

    def project(self, points_m: Array, width: int, height: int) -> tuple[Array, Array]:
        """(x, y) from the frame's top left corner in pixels, and depth along the view in metres."""
        seen_m = (points_m - self.position_m) @ self.axes.T
        slopes = seen_m[..., :2] / np.maximum(seen_m[..., 2:], 1e-3)
        return slopes * self.focal_px(width, height) + (width / 2, height / 2), seen_m[..., 2]

    def rays(self, width: int, height: int) -> Array:
        """Unit vectors through the centres of the pixels, as float32 (3, height, width)."""
        focal_px, axes = self.focal_px(width, height), self.axes.astype(np.float32)[..., None, None]
        x = ((np.arange(width) + 0.5 - width / 2) / focal_px).astype(np.float32)
        y = ((np.arange(height) + 0.5 - height / 2) / focal_px).astype(np.float32)[:, None]
        return (axes[0] * x + axes[2] + axes[1] * y) / np.sqrt(x * x + 1 + y * y)

    def frames(self, points_m: Array, margin_m: float) -> bool:
        """Whether a ball of radius `margin_m` round every point is inside the view."""
        pixels, depth_m = self.project(points_m, 4, 3)
        margin = margin_m * self.focal_px(4, 3) / np.maximum(depth_m, 1e-3)[..., None]
        return bool((np.abs(pixels - (2, 1.5)) + margin < (2, 1.5)).all())

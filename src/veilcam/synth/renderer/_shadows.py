"""Soft shadows, drawn on a plan of the floor and then seen in perspective."""

from collections.abc import Sequence

import cv2
import numpy as np

from veilcam.synth._geometry import Array
from veilcam.synth.scene._body import Body
from veilcam.synth.scene._rooms import Room

_CELL_M = 0.04
_FRACTION_BITS = 4  # lines move by less than a cell, so shadows glide
_CONTACT_M = 0.3  # nearer than this, a body also keeps ambient light off the floor


class FloorPlan:
    def __init__(self, room: Room) -> None:
        self._light = room.light
        self._shape = (int(room.size_m[1] / _CELL_M) + 2, int(room.size_m[0] / _CELL_M) + 2)

    def under_boxes(self, corners_m: Sequence[Array]) -> Array:
        """Darkness in 0..1 from boxes, each given by its corners (8, 3)."""
        cast, contact = np.zeros((2, *self._shape), np.uint8)
        for box_m in corners_m:
            for plan, outline_m in ((cast, self._cast(box_m)), (contact, box_m[:, :2])):
                hull = cv2.convexHull(_fixed_point(outline_m))
                cv2.fillConvexPoly(plan, hull, (255,), shift=_FRACTION_BITS)
        return self._softened(cast, 0.6 * contact)

    def under_bodies(self, bodies: Sequence[Body]) -> Array:
        cast, contact = np.zeros((2, *self._shape), np.uint8)
        ends_m = np.concatenate([body.ends_m for body in bodies])
        radii_m = np.concatenate([body.radii_m.mean(1) * body.stretch for body in bodies])
        widths = np.maximum(np.rint(2 * radii_m / _CELL_M - 0.5), 1).astype(int).tolist()
        for (start, end), width in zip(
            _fixed_point(self._cast(ends_m)).tolist(), widths, strict=True
        ):
            cv2.line(cast, start, end, (255,), width, shift=_FRACTION_BITS)
        nearness = 1 - (ends_m[..., 2].mean(1) - radii_m).clip(0) / _CONTACT_M
        plumb = _fixed_point(ends_m[..., :2]).tolist()
        for index in np.argsort(nearness)[np.count_nonzero(nearness <= 0) :]:
            (start, end), darkness = plumb[index], 255 * nearness[index]
            cv2.line(contact, start, end, (darkness,), widths[index] + 1, shift=_FRACTION_BITS)
        return self._softened(cast, contact)

    @staticmethod
    def look_up(plan: Array, x_m: Array, y_m: Array) -> Array:
        return cv2.remap(plan, x_m / _CELL_M, y_m / _CELL_M, cv2.INTER_LINEAR)

    def _cast(self, points_m: Array) -> Array:
        towards = self._light.towards
        return points_m[..., :2] - points_m[..., 2:] * towards[:2] / towards[2]

    def _softened(self, cast: Array, contact: Array) -> Array:
        direct, ambient = self._light.direct.mean(), self._light.ambient.mean()
        fraction = float(direct / (direct + ambient))
        darkness = fraction * _blurred(cast, self._light.softness_m)
        return (darkness + 0.85 * (1 - fraction) * _blurred(contact, _CELL_M)) / 255


def _blurred(plan: Array, sigma_m: float) -> Array:
    return cv2.GaussianBlur(plan.astype(np.float32), (0, 0), sigma_m / _CELL_M)


def _fixed_point(points_m: Array) -> Array:
    return np.rint(points_m * (2**_FRACTION_BITS / _CELL_M)).astype(np.int32)

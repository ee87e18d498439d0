"""Images of any number of posed bodies in a room."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from veilcam.media import to_srgb
from veilcam.synth._geometry import Array
from veilcam.synth.motions._timeline import Actor
from veilcam.synth.renderer._backdrop import draw_backdrop
from veilcam.synth.renderer._capsules import SAMPLES, Hits, by_pixel, cast
from veilcam.synth.renderer._shadows import FloorPlan
from veilcam.synth.scene._body import Body, dress, joined
from veilcam.synth.scene._rooms import Room

RGB = np.eye(3, dtype=np.float32)
_POSES_AT_ONCE = 64


class Renderer:
    """Draws the room once, and then only the bodies and their shadows.

    Attributes:
        radiance: The empty room, (height, width, 3) in linear light.
        points_m: (3, height, width), what each pixel shows of it.
        floor: The fraction of each pixel that shows its floor.
    """

    def __init__(self, room: Room, width: int, height: int) -> None:
        self.room, self._plan, self._size = room, FloorPlan(room), (height, width)
        rays = room.camera.rays(width * SAMPLES, height * SAMPLES)
        backdrop = draw_backdrop(room, rays)
        self._rays, self._distance_m = by_pixel(rays), by_pixel(backdrop.distance_m)
        self._floor_radiance = _averaged(backdrop.radiance * backdrop.is_floor[..., None])
        self.radiance = _averaged(backdrop.radiance)
        self.points_m = np.stack([_averaged(axis_m) for axis_m in backdrop.points_m])
        self.floor = _averaged(backdrop.is_floor.astype(np.float32))

    def still(self, bodies: Sequence[Body]) -> Array:
        """Float32 (height, width, 3) sRGB in 0..1."""
        if not bodies:
            return to_srgb(self.radiance)
        shadow = self._plan.look_up(self._plan.under_bodies(bodies), *self.points_m[:2])
        radiance = self.radiance - self._floor_radiance * cv2.merge([shadow] * 3)
        body = _one_instant(joined(bodies))
        self.paint(radiance[None], body, self.cast(body))
        return to_srgb(radiance)

    def silhouette(self, body: Body) -> tuple[Array, Array]:
        """The samples that a body covers, and those of them in which the room does not hide it."""
        masks = np.zeros((2, self._size[0], SAMPLES, self._size[1], SAMPLES), bool)
        for mask, through_room in zip(masks, (True, False), strict=True):
            hits = self.cast(_one_instant(body), through_room=through_room)
            (row, column), (y, x) = (
                divmod(hits.pixels, self._size[1]),
                divmod(hits.samples, SAMPLES),
            )
            mask[row, y, column, x] = True
        outline, seen = masks.reshape(2, self._size[0] * SAMPLES, -1)
        return outline, seen

    def film(self, actors: Sequence[Actor], frames: int, fps: float) -> Iterator[Array]:
        """Stills from time 0, made as they are asked for."""
        for first in range(0, frames, _POSES_AT_ONCE):
            times_s = np.arange(first, min(first + _POSES_AT_ONCE, frames)) / fps
            posed = [dress(actor.figure, actor.motion(times_s)) for actor in actors]
            for index in range(len(times_s)):
                yield self.still([bodies[index] for bodies in posed])

    def cast(self, body: Body, *, through_room: bool = False) -> Hits:
        """Where a moving body is seen, or would be if the room hid nothing."""
        limit_m = self._distance_m + np.inf if through_room else self._distance_m
        return cast(body, self.room.camera, self._rays, limit_m, self._size)

    def paint(self, radiance: Array, body: Body, hits: Hits, response: Array = RGB) -> None:
        """Draws a moving body over frames.

        Args:
            radiance: (frames, height, width, channels), which is changed.
            body: With an axis of instants.
            hits: Where it is seen.
            response: (3, channels), the weights of red, green and blue in each channel.
        """
        light, middles_m = self.room.light, body.ends_m.mean(2)
        colours = body.colours * light.level(middles_m[..., :1], middles_m[..., 1:2])
        direct, ambient = light.shares(hits.normals)
        owners = hits.frames * len(body.stretch) + hits.capsules
        radiance *= 1 - hits.image(np.ones_like(direct))[..., None]
        for channel, weights in enumerate(response.T):
            lit = direct * (colours @ (light.direct * weights)).take(owners)
            lit += ambient * (colours @ (light.ambient * weights)).take(owners)
            radiance[..., channel] += hits.image(lit)


def _one_instant(body: Body) -> Body:
    return replace(body, ends_m=body.ends_m[None], across=body.across[None])


def _averaged(samples: Array) -> Array:
    size = (samples.shape[1] // SAMPLES, samples.shape[0] // SAMPLES)
    return cv2.resize(samples, size, interpolation=cv2.INTER_AREA)

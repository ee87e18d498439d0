"""Images of any number of posed bodies in a room."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from veilcam.media import to_srgb
from veilcam.synth._geometry import Array, unit
from veilcam.synth.motions._timeline import Actor
from veilcam.synth.renderer._backdrop import draw_backdrop
from veilcam.synth.renderer._shadows import FloorPlan
from veilcam.synth.scene._body import Body, dress, joined
from veilcam.synth.scene._rooms import Room

_SAMPLES = 2  # rays per pixel, each way
_POSES_AT_ONCE = 64


class Renderer:
    """Draws the room once, and then only the bodies and their shadows."""

    def __init__(self, room: Room, width: int, height: int) -> None:
        self._room, self._plan = room, FloorPlan(room)
        self._rays = room.camera.rays(width * _SAMPLES, height * _SAMPLES)
        backdrop = draw_backdrop(room, self._rays)
        self._distance_m = backdrop.distance_m
        self._radiance = _averaged(backdrop.radiance)
        self._floor_radiance = _averaged(backdrop.radiance * backdrop.is_floor[..., None])
        self._ground_m = [_averaged(axis_m) for axis_m in backdrop.points_m[:2]]

    def still(self, bodies: Sequence[Body]) -> Array:
        """Float32 (height, width, 3) sRGB in 0..1."""
        if not bodies:
            return to_srgb(self._radiance)
        shadow = self._plan.look_up(self._plan.under_bodies(bodies), *self._ground_m)
        radiance = self._radiance - self._floor_radiance * cv2.merge([shadow] * 3)
        self._paint(radiance, joined(bodies))
        return to_srgb(radiance)

    def silhouette(self, body: Body) -> tuple[Array, Array]:
        """The samples that a body covers, and those of them in which the room does not hide it."""
        nearest_m = np.full_like(self._distance_m, np.inf)
        caster = _Caster(body, self._room.camera.position_m)
        with np.errstate(invalid="ignore", divide="ignore"):
            for index, (x0, y0, x1, y1) in enumerate(self._bounds(body).tolist()):
                window = np.s_[y0:y1, x0:x1]
                hit_m, _ = caster.cast(index, self._rays[:, *window])
                np.fmin(nearest_m[window], hit_m, out=nearest_m[window])
        return np.isfinite(nearest_m), nearest_m < self._distance_m

    def film(self, actors: Sequence[Actor], frames: int, fps: float) -> Iterator[Array]:
        """Stills from time 0, made as they are asked for."""
        for first in range(0, frames, _POSES_AT_ONCE):
            times_s = np.arange(first, min(first + _POSES_AT_ONCE, frames)) / fps
            posed = [dress(actor.figure, actor.motion(times_s)) for actor in actors]
            for index in range(len(times_s)):
                yield self.still([bodies[index] for bodies in posed])

    def _paint(self, radiance: Array, capsules: Body) -> None:
        boxes = self._bounds(capsules)
        seen = np.flatnonzero((boxes[:, :2] < boxes[:, 2:]).all(1))
        if not seen.size:
            return
        left, top = boxes[seen, :2].min(0) // _SAMPLES
        right, bottom = -(-boxes[seen, 2:].max(0) // _SAMPLES)
        region = np.s_[top * _SAMPLES : bottom * _SAMPLES, left * _SAMPLES : right * _SAMPLES]
        rays, distance_m = self._rays[:, *region], self._distance_m[region].copy()
        owner, fraction = np.full(distance_m.shape, -1), np.zeros_like(distance_m)

        caster = _Caster(capsules, self._room.camera.position_m)
        windows = (boxes - np.array([left, top, left, top]) * _SAMPLES).tolist()
        # A miss is NaN, which is never nearer. A ray along a capsule divides by 0, and hits an end.
        with np.errstate(invalid="ignore", divide="ignore"):
            for index in seen.tolist():
                x0, y0, x1, y1 = windows[index]
                window = np.s_[y0:y1, x0:x1]
                hit_m, along = caster.cast(index, rays[:, *window])
                nearer = hit_m < distance_m[window]
                np.copyto(distance_m[window], hit_m, where=nearer)
                np.copyto(fraction[window], along, where=nearer)
                np.copyto(owner[window], index, where=nearer)

        covered = owner >= 0
        owners = owner[covered]
        hits_m = (rays[:, covered] * distance_m[covered]).T
        normals = caster.normals(owners, hits_m, fraction[covered])
        light, middles_m = self._room.light, capsules.ends_m.mean(1)
        colours = capsules.colours * light.level(middles_m[:, :1], middles_m[:, 1:2])
        layer = np.ones((len(owners), 4), np.float32)
        layer[:, :3] = colours.take(owners, axis=0) * light.on(normals)
        samples = np.zeros((*covered.shape, 4), np.float32)
        samples.reshape(-1, 4)[np.flatnonzero(covered)] = layer
        pixels = _averaged(samples)
        patch = radiance[top:bottom, left:right]
        patch[:] = patch * (1 - pixels[..., 3:]) + pixels[..., :3]

    def _bounds(self, capsules: Body) -> Array:
        """Left, top, right and bottom of the samples that each capsule may cover."""
        height, width = self._distance_m.shape
        centres, depth_m = self._room.camera.project(capsules.ends_m, width, height)
        focal = self._room.camera.focal_px(width, height)
        radii_m = capsules.radii_m * capsules.stretch[:, None]
        # Away from the axis, a ball's image is drawn out into an ellipse.
        drawn_out = np.hypot(focal, centres - (width / 2, height / 2))
        reach = drawn_out * (radii_m / np.maximum(depth_m - radii_m, 1e-3))[..., None]
        corners = np.hstack([np.floor((centres - reach).min(1)), np.ceil((centres + reach).max(1))])
        corners[depth_m.max(1) <= 0] = 0
        return np.clip(corners, 0, (width, height, width, height)).astype(int)


class _Caster:
    """Exact hits of rays from the eye on tapered capsules.

    The ball at s in 0..1 along a capsule is met at b(s) - sqrt(D(s)), with b linear and D quadratic
    in s. That is convex, so its least value is at the unconstrained minimum, clipped to 0..1. A
    stretched capsule is round in the metric Q = I + (1 / stretch^2 - 1) across across^T.
    """

    def __init__(self, capsules: Body, eye_m: Array) -> None:
        start_m = capsules.ends_m[:, 0] - eye_m
        axis_m = capsules.ends_m[:, 1] - capsules.ends_m[:, 0]
        radius_m, taper_m = capsules.radii_m[:, 0], np.diff(capsules.radii_m)[:, 0]
        squash, across = capsules.stretch**-2 - 1, capsules.across
        q_start, q_axis = (
            vector + (squash * (vector * across).sum(1))[:, None] * across
            for vector in (start_m, axis_m)
        )
        self._probes = np.stack([q_start, q_axis, across], axis=1).astype(np.float32)
        self._squash = squash.astype(np.float32)
        self._constants = np.column_stack(
            [
                np.maximum((axis_m * q_axis).sum(1) - taper_m**2, 1e-8),
                (start_m * q_axis).sum(1) - radius_m * taper_m,
                (start_m * q_start).sum(1) - radius_m**2,
                squash,
            ]
        ).tolist()

    def cast(self, index: int, rays: Array) -> tuple[Array, Array]:
        """Distances along `rays` (3, h, w), and how far along the capsule each hit is."""
        length2, offset, clearance, squash = self._constants[index]
        b0, b1, sideways = (self._probes[index] @ rays.reshape(3, -1)).reshape(rays.shape)
        if squash:
            shrink = 1 / np.sqrt(1 + squash * sideways * sideways)
            b0, b1 = b0 * shrink, b1 * shrink
        a, b, c = length2 - b1 * b1, b0 * b1 - offset, b0 * b0 - clearance  # D = c + 2bs - as^2
        fraction = (b - b1 * np.sqrt((b * b + a * c) / length2)) / a
        fraction = np.minimum(np.maximum(fraction, 0), 1)
        hit_m = b0 + fraction * b1 - np.sqrt(c + fraction * (b + b - a * fraction))
        return (hit_m * shrink if squash else hit_m), fraction

    def normals(self, owners: Array, hits_m: Array, fraction: Array) -> Array:
        q_start, q_axis, across = self._probes.take(owners, axis=0).swapaxes(0, 1)
        stretched = self._squash[owners] * np.einsum("ij,ij->i", hits_m, across)
        return unit(hits_m + stretched[:, None] * across - q_start - fraction[:, None] * q_axis)


def _averaged(samples: Array) -> Array:
    size = (samples.shape[1] // _SAMPLES, samples.shape[0] // _SAMPLES)
    return cv2.resize(samples, size, interpolation=cv2.INTER_AREA)

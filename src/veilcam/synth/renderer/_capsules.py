"""Rays against capsules, for a whole run of frames at once."""

from dataclasses import dataclass

import numpy as np

from veilcam.synth._geometry import Array
from veilcam.synth.scene._body import Body
from veilcam.synth.scene._camera import Camera

SAMPLES = 2  # rays per pixel, each way
_PIXELS_AT_ONCE = 6000  # so that the working arrays stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Hits:
    """The samples in which a capsule is the nearest thing, one entry each."""

    shape: tuple[int, int, int]  # frames, height, width
    pixels: Array  # flat indices into `shape`
    samples: Array  # which of its pixel's samples
    capsules: Array  # which capsule
    normals: Array  # (hits, 3)

    @property
    def frames(self) -> Array:
        return self.pixels // (self.shape[1] * self.shape[2])

    def image(self, values: Array) -> Array:
        """Each pixel's mean of a value per hit, with 0 for the samples that hit nothing."""
        image = np.zeros(self.shape, np.float32)
        np.add.at(image.reshape(-1), self.pixels, values.astype(np.float32) / SAMPLES**2)
        return image


def by_pixel(samples: Array) -> Array:
    """From (..., rows, columns) of samples to (..., a pixel's samples, pixels)."""
    offsets = np.ndindex(SAMPLES, SAMPLES)
    grouped = np.stack([samples[..., y::SAMPLES, x::SAMPLES] for y, x in offsets], -3)
    return grouped.reshape(*grouped.shape[:-2], -1)


def cast(body: Body, camera: Camera, rays: Array, limit_m: Array, size: tuple[int, int]) -> Hits:
    """What a moving body shows of itself.

    Args:
        body: With an axis of instants.
        camera: Where the rays start.
        rays: (3, samples, pixels), as `by_pixel` orders them.
        limit_m: How far each ray goes before something else stops it.
        size: The height and width of a frame in pixels.
    """
    area = size[0] * size[1]
    frames, count = body.ends_m.shape[:2]
    caster = Caster(body, camera.position_m)
    all_capsules, all_pixels = _candidates(body, camera, size)
    found = []
    for first in range(0, max(len(all_pixels), 1), _PIXELS_AT_ONCE):
        capsules = all_capsules[first : first + _PIXELS_AT_ONCE]
        pixels = all_pixels[first : first + _PIXELS_AT_ONCE]
        hit_m, along = caster.cast(capsules, rays.take(pixels, axis=2))
        hit = np.flatnonzero((hit_m < limit_m.take(pixels, axis=1)) & (hit_m > 0))
        samples = hit // max(len(pixels), 1)
        pairs = hit - samples * len(pixels) + first
        found.append((pairs, samples, hit_m.take(hit), along.take(hit)))
    pairs, samples, hit_m, along = map(np.concatenate, zip(*found, strict=True))

    film_pixels = all_capsules // count * area + all_pixels
    nearest = _nearest(film_pixels.take(pairs) * SAMPLES**2 + samples, hit_m)
    pairs, samples = pairs.take(nearest), samples.take(nearest)
    capsules = all_capsules.take(pairs)
    directions = rays.reshape(3, -1).take(samples * area + all_pixels.take(pairs), axis=1)
    normals = caster.normals(capsules, directions * hit_m.take(nearest), along.take(nearest))
    return Hits((frames, *size), film_pixels.take(pairs), samples, capsules % count, normals.T)


def _nearest(cells: Array, distances_m: Array) -> Array:
    """The index of the least distance in each cell: a depth buffer."""
    # Positive floats sort as their bits do, and the low half breaks ties.
    keys = distances_m.view(np.int32).astype(np.int64) << 32 | np.arange(len(cells))
    least = np.empty(cells.max(initial=0) + 1, np.int64)
    least[cells] = keys
    np.minimum.at(least, cells, keys)
    return np.flatnonzero(least.take(cells) == keys)


def _candidates(body: Body, camera: Camera, size: tuple[int, int]) -> tuple[Array, Array]:
    """Pairs of a capsule and a pixel that it may cover."""
    height, width = size
    centres, depth_m = camera.project(body.ends_m, width, height)
    radii_m = body.radii_m * np.maximum(body.stretch, 1)[:, None]
    # Away from the axis, a ball's image is drawn out into an ellipse.
    drawn_out = np.hypot(camera.focal_px(width, height), centres - (width / 2, height / 2))
    reach = drawn_out * (radii_m / np.maximum(depth_m - radii_m, 1e-3))[..., None]
    inset = 0.5 / SAMPLES  # from a pixel's edge to its first sample
    lows, highs = centres - reach + inset, centres + reach - inset
    low = np.floor(np.minimum(lows[:, :, 0], lows[:, :, 1]))
    high = np.ceil(np.maximum(highs[:, :, 0], highs[:, :, 1]))
    high[np.maximum(depth_m[..., 0], depth_m[..., 1]) <= 0] = 0
    low, high = (edge.clip(0, (width, height)).reshape(-1, 2).astype(int) for edge in (low, high))
    columns, rows = (high - low).clip(0).T
    of_row = np.repeat(np.arange(len(rows)), rows)
    lengths = columns.take(of_row)
    starts = _runs(low[:, 1], rows) * width + low[:, 0].take(of_row)
    return np.repeat(of_row, lengths), _runs(starts, lengths)


def _runs(starts: Array, lengths: Array) -> Array:
    """Ranges of integers, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - np.cumsum(lengths) + lengths, lengths)


class Caster:
    """Exact hits of rays from the eye on tapered capsules, numbered through all instants.

    The ball at s in 0..1 along a capsule is met at b(s) - sqrt(D(s)), with b linear and D quadratic
    in s. That is convex, so its least value is at the unconstrained minimum, clipped to 0..1. A
    stretched capsule is round in the metric Q = I + (1 / stretch^2 - 1) across across^T.
    """

    def __init__(self, body: Body, eye_m: Array) -> None:
        start_m = np.moveaxis(body.ends_m[..., 0, :] - eye_m, -1, 0)
        axis_m = np.moveaxis(body.ends_m[..., 1, :] - body.ends_m[..., 0, :], -1, 0)
        radius_m, taper_m = body.radii_m[:, 0], np.diff(body.radii_m)[:, 0]
        across = np.moveaxis(body.across, -1, 0)
        squash = np.broadcast_to(body.stretch**-2 - 1, across.shape[1:])
        q_start, q_axis = (
            vector + squash * (vector * across).sum(0) * across for vector in (start_m, axis_m)
        )
        self._probes = np.stack([q_start, q_axis, across]).reshape(3, 3, -1).astype(np.float32)
        constants = [
            np.maximum((axis_m * q_axis).sum(0) - taper_m**2, 1e-8),
            (start_m * q_axis).sum(0) - radius_m * taper_m,
            (start_m * q_start).sum(0) - radius_m**2,
            squash,
        ]
        self._constants = np.array(constants, np.float32).reshape(4, -1)

    def cast(self, capsules: Array, rays: Array) -> tuple[Array, Array]:
        """Distances along `rays` (3, samples, n) to n capsules, and how far along each is hit."""
        length2, offset, clearance, squash = self._constants.take(capsules, axis=1)
        b0, b1, sideways = np.einsum("pkn,ksn->psn", self._probes.take(capsules, axis=2), rays)
        shrink = 1 / np.sqrt(1 + squash * sideways * sideways)
        b0, b1 = b0 * shrink, b1 * shrink
        a, b, c = length2 - b1 * b1, b0 * b1 - offset, b0 * b0 - clearance  # D = c + 2bs - as^2
        # A miss is NaN, which is never nearer. A ray along a capsule divides by 0, and hits an end.
        with np.errstate(invalid="ignore", divide="ignore"):
            fraction = ((b - b1 * np.sqrt((b * b + a * c) / length2)) / a).clip(0, 1)
            hit_m = b0 + fraction * b1 - np.sqrt(c + fraction * (b + b - a * fraction))
        return hit_m * shrink, fraction

    def normals(self, capsules: Array, hits_m: Array, fraction: Array) -> Array:
        """(3, n), at points (3, n) that are measured from the eye."""
        q_start, q_axis, across = self._probes.take(capsules, axis=2)
        stretched = self._constants[3].take(capsules) * (hits_m * across).sum(0)
        normals = hits_m + stretched * across - q_start - fraction * q_axis
        return normals / np.sqrt((normals * normals).sum(0) + 1e-24)

"""The shadows of moving bodies on floor, walls and furniture alike, for many frames at once.

Each capsule is taken as a Gaussian cloud. The logarithm of its shadow is then a quadratic in
position, so that one matrix product finds it for every frame, capsule and pixel.
"""

import cv2
import numpy as np

from veilcam.synth._geometry import Array, Z, cross, unit
from veilcam.synth.scene._body import Body
from veilcam.synth.scene._rooms import Light

_COARSENESS = 3  # pixels each way that share a shadow
_THINNEST_M = 0.045  # of the capsules that cast one
_CONTACT_M = 0.09  # how far a body keeps ambient light off what is near it


def unshaded(body: Body, light: Light, points_m: Array) -> Array:
    """(instants, height, width): the fraction of their light that points (3, h, w) keep."""
    height, width = points_m.shape[1:]
    rows, columns = (_spread(length) for length in (height, width))
    coarse_m = points_m[:, rows[:, None], columns]
    radii_m = body.radii_m.mean(1) * np.cbrt(body.stretch)
    thick = radii_m > _THINNEST_M
    ends_m, radii_m = body.ends_m[:, thick], radii_m[thick]
    middles_m, halves_m = ends_m.mean(2), (ends_m[:, :, 1] - ends_m[:, :, 0]) / 2
    flat_m = coarse_m.reshape(3, -1)

    side = unit(cross(light.towards + 1e-6 * np.arange(3), Z))
    plane = np.stack([side, cross(light.towards, side)])
    clouds = _clouds(
        middles_m @ plane.T, halves_m @ plane.T, radii_m, light.softness_m, plane @ flat_m
    )
    towards = light.towards.astype(np.float32)
    clouds *= (middles_m.astype(np.float32) @ towards)[..., None] > towards @ flat_m
    near = _clouds(middles_m, halves_m, radii_m, _CONTACT_M, flat_m)

    direct = float(light.direct.mean() / (light.direct + light.ambient).mean())
    kept = direct * np.exp(-2.5 * clouds.sum(1)) + (1 - direct) * np.exp(-4 * near.sum(1))
    return np.stack(
        [cv2.resize(each.reshape(coarse_m.shape[1:]), (width, height)) for each in kept]
    )


def _spread(length: int) -> Array:
    """The pixels at the middles of equal parts of a row or column."""
    parts = -(-length // _COARSENESS)
    return ((np.arange(parts) + 0.5) * length / parts).astype(int)


def _clouds(middles_m: Array, halves_m: Array, radii_m: Array, blur_m: float, at_m: Array) -> Array:
    """Densities (instants, capsules, points) at points (dimensions, points)."""
    own_m2 = 0.4 * radii_m[:, None] ** 2
    variance_m2 = own_m2 + blur_m**2
    # The covariance is variance I + h h^T / 2, which Sherman and Morrison's formula inverts.
    along = halves_m / np.sqrt(2 * variance_m2 + (halves_m**2).sum(-1, keepdims=True))
    inverse = np.eye(len(at_m)) - along[..., None] * along[..., None, :]
    inverse /= variance_m2[..., None]
    linear = (inverse * middles_m[..., None]).sum(-2)
    constant = np.log(own_m2 / variance_m2) / 2 - (linear * middles_m).sum(-1, keepdims=True) / 2
    terms = np.concatenate(
        [-inverse.reshape(*linear.shape[:2], len(at_m) ** 2) / 2, linear, constant], -1
    )
    powers = np.concatenate([*(at_m * at_m[:, None]), at_m, np.ones_like(at_m[:1])])
    exponents = terms.reshape(-1, len(powers)).astype(np.float32) @ powers.astype(np.float32)
    exponents = exponents.reshape(*terms.shape[:2], at_m.shape[1])
    return np.exp(np.maximum(exponents, -20, out=exponents), out=exponents)  # denormals are slow

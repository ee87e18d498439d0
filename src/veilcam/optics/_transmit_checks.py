"""Checks of what a user's own `transmit` gives. Built-in optics are not checked."""

import torch
from torch import Tensor

from veilcam.core.errors import InputError, warn
from veilcam.optics._element import Element, origin_of, ready_for

_LIT = 0.01  # the mean linear light of a scene that is clearly not black
_LINEARITY_TOLERANCE = 0.01  # relative, and well above the rounding of a GPU's convolutions


def check_transmitted(element: Element, light: Tensor, passed: object) -> None:
    """Catch output that would be recorded as blank frames, and so seem to leak nothing."""
    if not (origin := origin_of(element)):
        return
    subject = f"optic {origin.name!r}: transmit gave"
    if not isinstance(passed, Tensor) or passed.shape != light.shape:
        given = f"shape {tuple(passed.shape)}" if isinstance(passed, Tensor) else type(passed)
        raise InputError(f"{subject} {given}. Return a tensor of shape {tuple(light.shape)}.")
    if not passed.isfinite().all() and light.isfinite().all():
        raise InputError(
            f"{subject} NaN or infinite values. Check its fields, and look for a division by zero."
        )
    if (passed <= 0).all() and light.mean() > _LIT:
        warn(f"{subject} black frames for a lit scene. Check it, since black frames leak nothing.")


def warn_if_nonlinear(element: Element, light: Tensor) -> None:
    """Test superposition on two random scenes of the size of `light`."""
    if not (origin := origin_of(element)):
        return
    scenes = torch.rand(2, 1, 3, *light.shape[2:], generator=torch.Generator().manual_seed(0))
    first, second = scenes.to(light)
    with torch.no_grad():
        transmit = ready_for(light, element).transmit
        expected = transmit(first) / 4 + transmit(second) / 2
        error = transmit(first / 4 + second / 2) - expected
    if error.norm() > _LINEARITY_TOLERANCE * expected.norm():
        warn(
            f"optic {origin.name!r}: transmit is not linear, so attacks that invert the optic may "
            "understate what it leaks. Leave noise, clipping and offsets out of transmit."
        )

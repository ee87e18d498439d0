"""Optics by name: the built-in ones, those that a program registers, and installed plugins."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast, overload

import numpy as np
from torch import Tensor

from veilcam.core.errors import InputError
from veilcam.core.registry import Registry
from veilcam.optics._conditions import CONDITIONS
from veilcam.optics._element import Captured, Clean, Element, LinearOptic
from veilcam.optics._image_sensor import ImageSensor
from veilcam.optics.imaging._blur import Blur
from veilcam.optics.imaging._coded_aperture import CodedAperture
from veilcam.optics.imaging._diffuser import Diffuser
from veilcam.optics.imaging._dypp import Dypp
from veilcam.optics.imaging._filter import Filter
from veilcam.optics.imaging._lowres import LowRes
from veilcam.optics.imaging._phase_mask import Zernike
from veilcam.optics.imaging.film._film import Film
from veilcam.optics.imaging.profile._profile import Profile
from veilcam.optics.imaging.psf._psf import Psf, psf_optic
from veilcam.optics.processing._h264 import H264
from veilcam.optics.processing._motion import Difference, Events
from veilcam.optics.single_pixel._camera import SinglePixel

_CAMERAS = (Clean, Captured, Film, Blur, LowRes, CodedAperture, Diffuser, Dypp, Psf, Profile)
_AFTER_THE_OPTICS = (ImageSensor, Difference, Events, H264)
ELEMENTS: dict[str, type[Element]] = {
    kind.name: kind
    for kind in (*_CAMERAS, Zernike, Filter, SinglePixel, *CONDITIONS, *_AFTER_THE_OPTICS)
}

Registered = type[Element] | LinearOptic | np.ndarray | Tensor
Given = TypeVar("Given", bound=Registered)


def _usable(name: str, optic: Any) -> Registered:
    if isinstance(optic, np.ndarray | Tensor):
        psf_optic(optic).check()
        return optic
    kind = optic if isinstance(optic, type) else type(optic)
    if not issubclass(kind, LinearOptic) or inspect.isabstract(kind):
        raise InputError(
            f"{name!r} is no usable optic. Make it a subclass of veilcam.LinearOptic with a "
            "transmit method, an object of such a class, or a PSF array."
        )
    return cast(Registered, optic)


OPTICS: Registry[Registered] = Registry("optic", lambda: ELEMENTS, _usable)


@overload
def register_optic(name: Given, optic: None = None) -> Given: ...
@overload
def register_optic(name: str, optic: Given) -> Given: ...
@overload
def register_optic(name: str, optic: None = None) -> Callable[[Given], Given]: ...
def register_optic(name: object, optic: object = None) -> Any:
    """Name an optic, so that specs can use it and models that were trained with it can be loaded.

    It also works as a decorator of a class, with or without a name. Registering a name again
    replaces its optic, but a built-in optic cannot be replaced.

    Args:
        name: What specs call the optic. In its place, a class or an object alone is registered
            under its `name`, which by default is that of the class.
        optic: A subclass of `LinearOptic`, an object of one, or a PSF array. An object's fields
            are the defaults of the spec's keys, and an array takes the keys of `psf`.

    Returns:
        The class, object or array that was given; with only a name, a decorator.

    >>> import veilcam
    >>> _ = veilcam.register_optic("diagonal", np.eye(9))
    >>> camera = veilcam.CameraModel("low-light+diagonal:span=0.2")
    """
    if optic is None:
        if isinstance(name, str):
            return partial(register_optic, name)
        name, optic = getattr(name, "name", None), name
    if not isinstance(name, str):
        raise InputError("This optic has no name. Write register_optic('my-optic', optic).")
    OPTICS.register(name, optic)
    return optic

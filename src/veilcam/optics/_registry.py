"""Optics by name: the built-in ones, and those that other packages register."""

import inspect
from importlib.metadata import entry_points

from veilcam.core.errors import InputError
from veilcam.optics._conditions import CONDITIONS
from veilcam.optics._element import Captured, Clean, Element, LinearOptic
from veilcam.optics.imaging._blur import Blur
from veilcam.optics.imaging._coded_aperture import CodedAperture
from veilcam.optics.imaging._diffuser import Diffuser
from veilcam.optics.imaging._dypp import Dypp
from veilcam.optics.imaging._filter import Filter
from veilcam.optics.imaging._lowres import LowRes
from veilcam.optics.imaging._phase_mask import Zernike
from veilcam.optics.imaging.film._film import Film
from veilcam.optics.imaging.profile._profile import Profile
from veilcam.optics.imaging.psf._psf import Psf
from veilcam.optics.single_pixel._camera import SinglePixel

_CAMERAS = (Clean, Captured, Film, Blur, LowRes, CodedAperture, Diffuser, Dypp, Psf, Profile)
ELEMENTS: dict[str, type[Element]] = {
    kind.name: kind for kind in (*_CAMERAS, Zernike, Filter, SinglePixel, *CONDITIONS)
}

_GROUP = "veilcam.optics"


def optic_names() -> list[str]:
    """Imports no plugin, so that a broken one troubles only those who name it."""
    return [*ELEMENTS, *sorted(entry_points(group=_GROUP).names - ELEMENTS.keys())]


def element_type(name: str) -> type[Element]:
    if name in ELEMENTS:
        return ELEMENTS[name]
    points = {point.value: point for point in entry_points(group=_GROUP, name=name)}
    if not points:
        raise InputError(
            f"{name!r} is unknown. Use one of {', '.join(optic_names())}, "
            "or install the package that provides it."
        )
    if len(points) > 1:
        raise InputError(f"{name!r} is both {' and '.join(sorted(points))}. Uninstall one.")
    [(target, point)] = points.items()
    try:
        kind = point.load()
    except Exception as error:
        raise InputError(
            f"the plugin {target} does not load ({type(error).__name__}: {error}). "
            "Repair or reinstall its package."
        ) from error
    usable = inspect.isclass(kind) and issubclass(kind, LinearOptic)
    if not usable or inspect.isabstract(kind) or getattr(kind, "name", None) != name:
        raise InputError(
            f"the plugin {target} is no usable optic. Make it a subclass of veilcam.LinearOptic "
            f'with name = "{name}" and a transmit method.'
        )
    return kind

"""From what a user gives, a spec, an object or a PSF array, to an `Optic`."""

import re
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from torch import Tensor

from veilcam.core.errors import InputError
from veilcam.core.fingerprint import fingerprint, source_digests
from veilcam.formats import Measurement, spec_name, spec_settings, spec_values
from veilcam.optics._chain import chained
from veilcam.optics._element import (
    Element,
    LinearOptic,
    Origin,
    check_follows_from_fields,
    settings_of,
)
from veilcam.optics._optic import Optic
from veilcam.optics._registry import OPTICS
from veilcam.optics._storage import CLASS_KEY, class_stamp, link_spec, read_values, warn_if_edited
from veilcam.optics.imaging.psf._psf import Psf, psf_optic
from veilcam.optics.single_pixel._camera import SinglePixel
from veilcam.optics.single_pixel._readings import check_calibration

OpticLike: TypeAlias = str | LinearOptic | np.ndarray | Tensor | Optic

# The classes of the objects given so far, by name and stamp, so that their models can be loaded.
GIVEN_CLASSES: dict[tuple[str, str], type[Element]] = {}


def resolve_optic(optic: OpticLike, *, seed: int = 0, folder: Path = Path()) -> tuple[Optic, str]:
    """Turn a spec, a `LinearOptic` object or a PSF array into an optic and a readable name.

    Args:
        optic: What the user gave. An `Optic` is returned as it is.
        seed: Fixes the hardware, such as a film's speckle, unless the optic has a seed.
        folder: What the files that a spec names are relative to.

    Returns:
        The optic and its name. A spec is its own name; any other name is only for display.
    """
    if isinstance(optic, str):
        return create_optic(optic, seed=seed, folder=folder), optic
    if isinstance(optic, Optic):
        return optic, optic.spec
    if isinstance(optic, np.ndarray | Tensor):
        optic = psf_optic(optic)
    if not isinstance(optic, LinearOptic):
        given = f"the class {optic.__name__}" if isinstance(optic, type) else type(optic).__name__
        raise InputError(
            f"An optic cannot be made from {given}. Give a spec such as 'film:layers=10', a PSF "
            "as an array, or an object of a subclass of veilcam.LinearOptic, such as MyOptic()."
        )
    taken = optic.name in OPTICS.built_in and not _is_built_in(optic)
    if taken or not re.fullmatch(r"[\w.-]+", optic.name):
        raise InputError(
            f"{type(optic).__name__} cannot be named {optic.name!r}. Leave `name` out, or give it "
            "letters, digits, dots and dashes that name no built-in optic."
        )
    check_follows_from_fields(optic)
    stated = {
        key: value for key, value in settings_of(optic).items() if key in optic.model_fields_set
    }
    paths = {key: value.absolute() for key, value in stated.items() if isinstance(value, Path)}
    element = optic.model_copy(update=paths if "seed" in stated else {"seed": seed, **paths})
    _checked(element, optic.name)
    GIVEN_CLASSES[optic.name, class_stamp(element)] = type(element)
    return Optic((element,)), link_spec(optic, stated).rstrip(":")


def create_optic(spec: str, *, seed: int = 0, folder: Path = Path()) -> Optic:
    """Make an optic from `name:key=value,...`.

    Args:
        spec: One or more elements, joined by `+`.
        seed: Fixes the hardware, such as a film's speckle, unless the spec has a seed.
        folder: What the files that the spec names are relative to.

    >>> create_optic("film:layers=8").elements[0].layers
    8
    """
    elements = [_element(link, seed, spec, folder) for link in _links(spec)]
    return Optic(chained(elements, f"optic {spec!r}"))


def as_recorded(optic: Optic, origin: Measurement | None) -> Optic:
    """Give each PSF that states no scale the one that a measurement was simulated with.

    Args:
        optic: As the user typed it.
        origin: The JSON file beside the measurement, if there is one.
    """
    links = _links(origin.resolved_spec) if origin else []
    scales = (spec_values(link, "sidecar", "") for link in links if spec_name(link) == Psf.name)
    elements = []
    for element in optic.elements:
        stated = next(scales, {}) if isinstance(element, Psf) else {}
        scale = {name: stated[name] for name in ("span", "width") if name in stated}
        takes_scale = scale and element.needs_source_width
        values = dict(element) | scale
        elements.append(spec_settings(Psf, Psf.name, values, "sidecar") if takes_scale else element)
    return Optic(tuple(elements))


def _links(spec: str) -> list[str]:
    if "+" not in spec:
        return [spec]
    # Paths and exponents may hold a plus sign, so it starts a link only before an optic's name,
    # or before `name:key=`, which may be a plugin that is not installed.
    names = "|".join(map(re.escape, OPTICS))
    return re.split(rf"\+(?=\s*(?:(?:{names})\s*(?:[:+]|$)|[\w.-]+:\w+=))", spec)


def _element(link: str, seed: int, spec: str, folder: Path) -> Element:
    name, subject = spec_name(link), f"optic {spec!r}"
    texts = spec_values(link, subject, "film:layers=10,seed=1")
    stored_class = texts.pop(CLASS_KEY, "")
    unregistered = stored_class and name not in OPTICS
    registered: Any = GIVEN_CLASSES.get((name, stored_class)) if unregistered else OPTICS[name]
    if registered is None:
        class_name = stored_class.partition("@")[0]
        raise InputError(
            f"{folder}: its optic {name!r} is unknown, and needs the class {class_name}. Call "
            f"veilcam.register_optic({name!r}, {class_name}) first, or install the package that "
            "provides it."
        )
    if isinstance(registered, np.ndarray | Tensor):
        registered = psf_optic(registered)
    values = read_values(registered, texts, folder, subject, packed=bool(stored_class))
    if isinstance(registered, type):
        element = _validated(registered, name, {"seed": seed, **values}, subject)
    else:
        check_follows_from_fields(registered)
        held = {"seed": seed} | {
            key: getattr(registered, key) for key in registered.model_fields_set
        }
        if values:
            valid = _validated(type(registered), name, held | values, subject)
            held |= {key: getattr(valid, key) for key in values}
        element = registered.model_copy(update=held)
    warn_if_edited(_checked(element, name), stored_class, folder)
    return element


def _validated(kind: type[Element], name: str, values: dict[str, Any], subject: str) -> Element:
    try:
        return spec_settings(kind, name, values, subject)
    except TypeError as error:
        raise InputError(
            f"{subject}: {error}. If {kind.__name__} has an __init__, let it take its fields as "
            "keywords, or move its work into model_post_init."
        ) from error


def _checked(element: Element, name: str) -> Element:
    """Refuse an unusable element, and note which code a user's own optic has now."""
    if isinstance(element, LinearOptic) and not _is_built_in(element):
        element._origin = None
        fields = type(element).model_fields
        others = {key: value for key, value in vars(element).items() if key not in fields}
        code = fingerprint([type(element), element.__pydantic_private__, others])
        element._origin = Origin(name, code, tuple(source_digests(type(element))))
    element.check()
    if isinstance(element, SinglePixel):
        check_calibration(element)
    return element


def _is_built_in(element: Element) -> bool:
    return type(element) in OPTICS.built_in.values()

"""The attacks of levels A and B, made from a spec such as `wiener:k=0.001`."""

from veilcam.attacks.reconstruction._blind import BlindWiener
from veilcam.attacks.reconstruction._known import (
    Average,
    Deglare,
    RichardsonLucy,
    TotalVariation,
    Wiener,
)
from veilcam.attacks.reconstruction._method import Method
from veilcam.attacks.reconstruction._restormer import Restormer
from veilcam.attacks.reconstruction._single_pixel import BucketTotalVariation, Tikhonov
from veilcam.core.errors import InputError
from veilcam.formats import spec_name, spec_settings, spec_values
from veilcam.optics import Optic

METHODS: dict[str, type[Method]] = {
    kind.name: kind
    for kind in (BlindWiener, Restormer, Deglare, Average, Wiener, RichardsonLucy, TotalVariation)
} | {Tikhonov.name: Tikhonov}


def method_class(name: str, optic: Optic) -> type[Method]:
    """Return the class that the method `name` stands for behind `optic`."""
    kind = METHODS[name]
    return BucketTotalVariation if kind is TotalVariation and not optic.imaging else kind


def create_method(spec: str, optic: Optic, *, exact: bool = True) -> Method:
    """Make an attack on `optic` from `name:key=value,...`.

    `exact` says that frames will be as `optic.record` yields them. Real or compressed footage is
    not, and then noise and exposure are judged from the footage.
    """
    name, subject = spec_name(spec), f"method {spec!r}"
    if name not in METHODS:
        raise InputError(f"{subject}: {name!r} is unknown. Use one of {', '.join(METHODS)}.")
    kind = METHODS[name]
    if optic.simulated and not kind.applies_to(optic):
        usable = ", ".join(other for other in METHODS if METHODS[other].applies_to(optic))
        raise InputError(
            f"{subject}: does not apply to the optic {optic.elements[-1].name!r}. "
            f"Use one of {usable}."
        )
    values = spec_values(spec, subject, "wiener:k=0.001")
    method = spec_settings(method_class(name, optic), name, values, subject)
    method.prepare(optic, exact=exact)
    return method

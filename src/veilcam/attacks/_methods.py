"""The attacks of levels A and B, made from a spec such as `wiener:k=0.001`."""

import re

from pydantic import ValidationError

from veilcam._errors import InputError
from veilcam.attacks._method import Method
from veilcam.attacks._methods_blind import BlindWiener
from veilcam.attacks._methods_known import Average, Deglare, RichardsonLucy, TotalVariation, Wiener
from veilcam.attacks._restormer import Restormer
from veilcam.formats import explain
from veilcam.optics import Optic

METHODS: dict[str, type[Method]] = {
    kind.name: kind
    for kind in (BlindWiener, Restormer, Deglare, Average, Wiener, RichardsonLucy, TotalVariation)
}


def create_method(spec: str, optic: Optic, *, exact: bool = True) -> Method:
    """Make an attack on `optic` from `name:key=value,...`.

    `exact` says that frames will be as `optic.record` yields them. Real or compressed footage is
    not, and then noise and exposure are judged from the footage.
    """
    name, _, arguments = (part.strip() for part in spec.partition(":"))
    if name not in METHODS:
        raise InputError(f"method {spec!r}: {name!r} is unknown. Use one of {', '.join(METHODS)}.")
    kind = METHODS[name]
    values: dict[str, str] = {}
    # A path may hold a comma, so one starts a new pair only before a key.
    for pair in filter(str.strip, re.split(r",(?=\s*(?:\w+\s*=|$))", arguments)):
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals or key in values:
            cause = "is given twice" if equals else "is not key=value"
            raise InputError(f"method {spec!r}: {key!r} {cause}. Write it as wiener:k=0.001.")
        values[key] = value
    try:
        method = kind.model_validate(values)
    except ValidationError as error:
        keys = ", ".join(kind.model_fields) or "no keys"
        raise InputError(f"method {spec!r}: {explain(error)}. {name} takes {keys}.") from error
    method.prepare(optic, exact=exact)
    return method

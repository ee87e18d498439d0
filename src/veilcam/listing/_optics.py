"""The optics, and the other links of a spec."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel
from torch import Tensor

from veilcam.listing._fields import parameter_of, plain, summary_of
from veilcam.listing._records import Listing, OpticInfo, Parameter
from veilcam.listing._selection import described, listing_of
from veilcam.optics import (
    OPTICS,
    Condition,
    Element,
    ImageSensor,
    LinearOptic,
    PhotonSensor,
    Step,
    psf_optic,
)

_SHARED_BY: dict[type[BaseModel], str] = {
    Element: "every optic",
    PhotonSensor: "a sensor with shot and read noise",
    LinearOptic: "a sensor with Gaussian noise",
}
_ROLES: dict[type[Element], Literal["optic", "condition", "sensor", "step"]] = {
    Condition: "condition",
    ImageSensor: "sensor",
    Step: "step",
    Element: "optic",
}


def list_optics(name: str = "*") -> Listing[OpticInfo]:
    """List the optics, conditions and steps that a spec can name, yours and plugins included.

    An optic's summary is the first paragraph of its docstring, and a parameter's meaning is its
    field's `description`. A plugin that does not load is listed as `broken`, with the cause.

    Args:
        name: Only the one of this name, or those that match a pattern such as "low*".

    >>> film = list_optics()["film"]
    >>> film.parameters["layers"].default, film.parameters["layers"].bounds
    (10, {'ge': 0, 'le': 30})
    >>> list_optics("low*").names
    ['lowres', 'low-light']
    """
    return listing_of(described(OPTICS, name, _describe, OpticInfo), "optic", name, OPTICS)


def _describe(name: str, registered: Any) -> OpticInfo:
    if isinstance(registered, np.ndarray | Tensor):
        registered = psf_optic(registered)
    is_class = isinstance(registered, type)
    kind = registered if is_class else type(registered)
    parameters = [_parameter(kind, key) for key in kind.model_fields]
    if not is_class:  # an object's fields are the defaults of its keys
        parameters = [
            replace(each, default=plain(getattr(registered, each.name)), required=False)
            for each in parameters
        ]
    parameters.sort(key=lambda parameter: parameter.shared_by is not None)
    return OpticInfo(
        name=name,
        summary=summary_of(kind.__doc__),
        parameters={parameter.name: parameter for parameter in parameters},
        role=next(role for base, role in _ROLES.items() if issubclass(kind, base)),
    )


def _parameter(kind: type[Element], key: str) -> Parameter:
    """A parameter is shared if it differs from a base class's in nothing but its default."""
    parameter = parameter_of(kind, key)
    for base, group in _SHARED_BY.items():
        inherited = issubclass(kind, base) and key in base.model_fields
        if inherited and replace(parameter_of(base, key), default=parameter.default) == parameter:
            return replace(parameter, shared_by=group)
    return parameter

"""What every link of an optic has in common, and the two that change nothing."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from torch import Tensor, nn

from veilcam.core.errors import InputError
from veilcam.core.fingerprint import fingerprint
from veilcam.optics._sensor import Sensor

PACKED_PREFIX = "optic-"  # of an element's files, as copied into a model

PLAIN = None | int | float | str | Path  # the values that a spec shows as they are

Own = TypeVar("Own", bound="LinearOptic")


class FrozenArray:
    """A copy of an array that is hashed only once, for use in the keys of caches."""

    def __init__(self, values: np.ndarray) -> None:
        self.values, self.label = np.array(values, order="C"), str(abbreviated(values))

    def __repr__(self) -> str:
        return self.label

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FrozenArray) and self.label == other.label

    def __hash__(self) -> int:
        return hash(self.label)


class Origin(NamedTuple):
    """Where a user's optic came from. It is noted once, so that worker processes agree on it."""

    name: str  # in specs
    code: str  # the fingerprint of its class, and of attributes that are no fields
    sources: tuple[str, ...]  # the digests of the files that define its class


class Element(BaseModel):
    """One link of an optic. Its fields are the keys of its spec.

    An element that is also a `Sensor` is simulated, and a `Step` acts after the sensor.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: ClassVar[str]
    fixed: ClassVar[bool] = True  # False if it changes between frames: see `transmit_clip`
    imaging: ClassVar[bool] = True  # False if it ends the chain with readings, not an image
    seed: int = Field(
        default=0,
        ge=0,
        description="Fixes any random hardware, such as a film's speckle. A command's own seed "
        "stands in for it unless it is given.",
    )

    @property
    def files(self) -> list[Path]:
        return [value for value in values_of(self).values() if isinstance(value, Path)]

    @property
    def needs_source_width(self) -> bool:
        """Whether it counts in pixels of the input file, whose width it has not been told."""
        return False

    def at_source_width(self, width: int) -> Self:
        """For footage that was `width` pixels wide before it was shrunk."""
        return self.model_copy(update={"width": width}) if self.needs_source_width else self

    def as_stored(self) -> Self:
        """With the keys that a model's folder states for it."""
        return self

    def check(self) -> None:
        """Raise InputError now if a file that it needs is unusable."""

    def transmit(self, light: Tensor) -> Tensor:
        """Noise-free linear light at the sensor, from (frames, 3, height, width) in the scene."""
        return light

    def transmit_clip(self, light: Tensor, clip: int, first: int) -> Tensor:
        """As `transmit`, for the frames from number `first` on of the clip that `clip` seeds."""
        return self.transmit(light)

    def rekeyed(self, key: int) -> Self:
        """Another specimen of the same hardware, for each `key` from 1 on."""
        return self.model_copy(update={"seed": self.seed + key})

    @property
    def sufficient_width(self) -> float:
        """A frame of so many pixels across holds practically all the contrast that it passes."""
        return math.inf

    @property
    def hides_detail(self) -> bool:
        """Whether the eye finds no detail in its output. That says nothing of attackers."""
        return False


class LinearOptic(Sensor, Element):
    """The base class for an optic of your own: add its parameters as fields, and write `transmit`.

    The camera records y = quantise(srgb(g (A x + n))). Here x is the scene in linear light, A is
    `transmit`, n is Gaussian noise and g is the exposure's gain. An object can be passed wherever
    a spec can. Fields may hold numbers, text, paths, arrays or tensors. The optic is called after
    its class, unless the class sets `name`. In a study, the study's sensor stands in for whichever
    of `noise`, `bits` and `auto_exposure` you have not set.

    Compute what follows from the fields in a `cached_property` or `model_post_init`. The optic is
    rebuilt from its fields, so one with other state is refused. A field that holds an
    `nn.Parameter` or `nn.Module` is learned as part of a `CameraModel`. Override the property
    `hides_detail` if the eye finds no detail in the images.

    Cached work is redone when a field, a file that a field names, or the class's code changes,
    including the globals and your own modules that it uses. A file that the code opens by itself is
    not watched, so name it in a `Path` field. A field that is not data, such as a function, cannot
    be stored with a model; register the object that holds it.

    Args:
        seed: Draw any random hardware from this. By default it is that of the study.
        noise: The standard deviation of n, where white is 1.
        bits: The depth to which the coded values are quantised.
        auto_exposure: Whether g brings the mean to 18% grey. If not, g is 1.

    >>> import torch, veilcam
    >>> class Ghost(veilcam.LinearOptic):
    ...     offset: float = 0.1
    ...     "The ghost image's shift, in frame widths."
    ...
    ...     def transmit(self, light):
    ...         return (light + light.roll(round(self.offset * light.shape[-1]), -1)) / 2
    >>> camera = veilcam.CameraModel(Ghost(offset=0.25, noise=0.01))
    >>> camera(torch.rand(3, 24, 32)).shape
    torch.Size([3, 24, 32])
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)

    noise: float = Field(
        default=0.0, ge=0, description="The standard deviation of Gaussian noise, where white is 1."
    )
    bits: int = Field(default=16, ge=1, le=16)
    auto_exposure: bool = False

    _origin: Origin | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.name = vars(cls).get("name", cls.__name__)

    # Arrays can be neither compared nor hashed as pydantic would.
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, LinearOptic) or type(other) is not type(self):
            return False
        return self._origin == other._origin and settings_of(self) == settings_of(other)

    def __hash__(self) -> int:
        return hash(tuple(settings_of(self).values()))

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Copy the optic, and derive again whatever it derived from fields that may change."""
        copy = super().model_copy(update=update, deep=deep)
        for name in vars(self):
            if _is_cached(self, name):
                del vars(copy)[name]
        return _rebuilt(copy) if update and private_state(copy) else copy

    @abstractmethod
    def transmit(self, light: Tensor) -> Tensor:
        """Apply the optic, as a linear map in torch operations.

        Args:
            light: The scene in linear light, (frames, 3, height, width).

        Returns:
            The light at the sensor, of the same shape and on the same device.
        """

    def noise_sigma(self, light: Tensor, width: int) -> float:
        return self.noise


class Clean(Element):
    """The footage as it is: the reference for every other optic."""

    name = "clean"


class Captured(Element):
    """Footage that was already shot through real optics."""

    name = "captured"


def origin_of(element: Element) -> Origin | None:
    """Return None for a built-in optic."""
    return element._origin if isinstance(element, LinearOptic) else None


def values_of(element: Element) -> dict[str, Any]:
    return {name: getattr(element, name) for name in type(element).model_fields}


def settings_of(element: Element) -> dict[str, Any]:
    """Return an element's fields in a form that is safe to compare, hash and print."""
    return {name: abbreviated(value) for name, value in values_of(element).items()}


def abbreviated(value: object) -> object:
    """Return a plain value as it is, and any other as short text that follows its content."""
    if isinstance(value, PLAIN):
        return value
    if isinstance(value, np.ndarray | Tensor):
        return f"array-{'x'.join(map(str, value.shape))}-{fingerprint(value)[:10]}"
    if isinstance(value, FrozenArray):
        return value.label
    return f"{type(value).__name__}-{fingerprint(value)[:10]}"


def is_learnable(value: object) -> bool:
    """Whether a field's value can change in place, as it does in training."""
    return isinstance(value, nn.Parameter | nn.Module) or getattr(value, "requires_grad", False)


def ready_for(light: Tensor, element: Element) -> Element:
    """Return the element with its tensor fields where `light` is. Gradients still reach them.

    An element that can learn is always copied, so that nothing derived from it outlives one call.
    """
    update = {
        name: value.to(light.device) if isinstance(value, Tensor) else value
        for name, value in values_of(element).items()
        if is_learnable(value) or (isinstance(value, Tensor) and value.device != light.device)
    }
    return element.model_copy(update=update) if update else element


def private_state(optic: LinearOptic) -> dict[str, Any]:
    """Return the attributes of an optic that are neither fields nor cached properties."""
    ignored = {"_origin", *type(optic).model_fields}
    return {
        name: value
        for name, value in (vars(optic) | (optic.__pydantic_private__ or {})).items()
        if name not in ignored and not _is_cached(optic, name)
    }


def check_follows_from_fields(optic: LinearOptic) -> None:
    """Refuse an object that its copies, which are built from its fields, would not equal."""
    if not private_state(optic):
        return
    held, fresh = (values_of(each) | private_state(each) for each in (optic, _rebuilt(optic)))
    for name, value in held.items():
        if value is not fresh.get(name) and fingerprint(value) != fingerprint(fresh.get(name)):
            raise InputError(
                f"optic {optic.name!r}: its {name} differs when the optic is built again from its "
                "fields, so another optic would be simulated. Pass it in as a field, or compute "
                "it in a cached_property from the fields and self.seed alone."
            )


def _rebuilt(optic: Own) -> Own:
    """Build an optic through its constructor, which derives its private state afresh."""
    values = {
        name: getattr(optic, name)
        for name, field in type(optic).model_fields.items()
        if name in optic.model_fields_set or field.default_factory
    }
    try:
        rebuilt = type(optic)(**values)
    except (TypeError, ValidationError) as error:
        raise InputError(
            f"optic {optic.name!r} cannot be built again from its fields: {error}. Let its "
            "__init__ take them all as keywords, or move its work into a cached_property."
        ) from error
    rebuilt._origin = optic._origin
    return rebuilt


def _is_cached(optic: LinearOptic, name: str) -> bool:
    return isinstance(getattr(type(optic), name, None), cached_property)

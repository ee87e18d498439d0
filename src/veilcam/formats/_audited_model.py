"""Somebody's model in an audit: which it was, and how images were prepared for it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    ValidationError,
    model_validator,
)

from veilcam.core.errors import InputError
from veilcam.formats._stored import explain

_WHITE_OF_BYTES = 255


def _numbers(given: Any) -> Any:
    """A lone number, or numbers as they are typed: `0.5,0.4,0.3` or `128x64`."""
    if isinstance(given, str):
        return given.lower().replace("x", ",").split(",")
    return [given] if isinstance(given, int | float) else given


_Listed = BeforeValidator(_numbers)
_Side = Annotated[int, Field(ge=1, le=8192)]


class Preprocessing(BaseModel):
    """A pixel in 0..1 reaches the model as (pixel * scale - mean) / std."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    scale: float = 1.0  # the value of white
    # One number, or one for each channel in the order of `channels`.
    mean: Annotated[tuple[float, ...], _Listed] = (0.0,)
    std: Annotated[tuple[PositiveFloat, ...], _Listed] = (1.0,)  # likewise
    channels: Literal["rgb", "bgr", "grey"] = "rgb"
    # The order of the axes: batch, channel, height and width.
    layout: Literal["nchw", "nhwc"] = "nchw"
    # One side, or height and width. Without it, each image keeps its own.
    size: Annotated[tuple[_Side, ...], _Listed, Field(max_length=2)] = ()

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """Return the preprocessing with these `values`, or raise an `InputError`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            known = ", ".join(cls.model_fields)
            raise InputError(
                f"preprocessing: {explain(error)}. The settings are {known}."
            ) from error

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if {len(self.mean), len(self.std)} - {1, 1 if self.channels == "grey" else 3}:
            raise ValueError("mean and std each take one number, or one for each channel")
        if self.scale < 1:
            raise ValueError("scale is the value of white, such as 1 or 255, and not a factor")
        too_large = max(*self.mean, *self.std) > self.scale
        too_small = self.scale >= _WHITE_OF_BYTES and 0 < max(self.mean) < 1
        if too_large or too_small:
            raise ValueError(
                f"mean and std must be in the units of scale, in which white is {self.scale:g}. "
                f"Set scale to {_WHITE_OF_BYTES if too_large else 1}, or convert them"
            )
        return self

    def __str__(self) -> str:
        mean, std = (", ".join(f"{value:g}" for value in each) for each in (self.mean, self.std))
        normalised = (mean, std) != ("0", "1")
        size = self.size and f"resized to {self.size[0]} x {self.size[-1]}"
        return (
            f"{'grey' if self.channels == 'grey' else self.channels.upper()} in 0..{self.scale:g}"
            + f" with mean {mean} and standard deviation {std}" * normalised
            + f", as {self.layout.upper()}, {size or 'at their own size'}"
        )


class AuditedModel(BaseModel):
    """A model that the audit ran itself."""

    kind: Literal["torch", "onnx", "timm", "transformers", "callable"]
    name: str | None = None  # on the hub, or of its file or folder without the path
    revision: str | None = None  # the hub's commit, or a digest of the files
    # Whose preprocessing the inputs got: none, the model's, the user's, or the default.
    inputs: Literal["as given", "own", "stated", "assumed"] = "as given"
    preprocessing: Preprocessing | None = None  # if stated or assumed

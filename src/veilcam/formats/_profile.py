"""What `calibrate` measured of a camera, and how two such profiles differ.

Lengths are in frame widths and frequencies in cycles per frame width, so that a profile holds at
any resolution. Triples are red, green and blue, in linear light.
"""

import base64
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from veilcam.formats._stored import Stored

_Share = Annotated[float, Field(ge=0, le=1)]
_Passed = Annotated[float, Field(gt=0, le=1)]


class _Finite(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Reading(_Finite):
    value: float = Field(ge=0)
    error: float = Field(ge=0)  # the uncertainty, to each side


class PointSpread(_Finite):
    """The core of the PSF at one place. Its middle sample is its centre."""

    x: _Share  # as a fraction of the frame's width
    y: _Share  # as a fraction of the frame's height
    mtf50: Reading  # in cycles per frame width
    pitch: float = Field(gt=0, le=0.05)  # the distance between samples, in frame widths
    side: int = Field(ge=1, le=255)  # the samples along each side
    samples: str = Field(repr=False)  # base64 of little-endian float16 (3, side, side)

    @classmethod
    def of(cls, kernel: np.ndarray, **fields: Any) -> Self:
        packed = base64.b64encode((kernel / kernel.max()).astype("<f2").tobytes())
        return cls(side=kernel.shape[-1], samples=packed.decode(), **fields)

    @property
    def kernel(self) -> np.ndarray:
        """(3, side, side); each colour sums to 1."""
        values = self._decoded()
        return values / values.sum((1, 2), keepdims=True)

    def _decoded(self) -> np.ndarray:
        values = np.frombuffer(base64.b64decode(self.samples, validate=True), "<f2")
        return values.reshape(3, self.side, self.side).astype(float)

    @model_validator(mode="after")
    def _holds_light(self) -> Self:
        values = self._decoded()
        if not (np.isfinite(values).all() and values.min() >= 0 and values.any((1, 2)).all()):
            raise ValueError("the samples are not a point spread function")
        if self.pitch * self.side > 2:
            raise ValueError("the samples span more than two frame widths")
        return self


class CameraProfile(Stored, _Finite):
    width: int = Field(gt=0)  # of the captures, in pixels
    height: int = Field(gt=0)
    mtf50: Reading  # the frequency at which contrast halves, in cycles per frame width
    # Pairs of frequency, in the same unit, and contrast.
    mtf: list[tuple[float, float]] = Field(default_factory=list, repr=False)
    glare: Reading  # the light at the centre of a black disc, over that of its white surround
    glare_rgb: tuple[_Share, _Share, _Share]  # the same for red, green and blue, in linear light
    transmittance: Reading | None = None  # the fraction of light that passes; None if not measured
    # The same for red, green and blue.
    transmittance_rgb: tuple[_Passed, _Passed, _Passed] | None = None
    edge_psf: PointSpread  # the round PSF that explains the edge
    # By place in the frame.
    psfs: dict[str, PointSpread] = Field(default_factory=dict, max_length=5)
    warnings: list[str] = Field(default_factory=list)

    @property
    def colour_shift(self) -> tuple[float, float] | None:
        """The transmittance of red, and of blue, over that of green."""
        if self.transmittance_rgb is None:
            return None
        red, green, blue = self.transmittance_rgb
        return red / green, blue / green


class Change(BaseModel):
    old: float | None  # None if the earlier profile lacks it
    new: float | None  # None if the later profile lacks it
    error: float | None = None  # the error of the difference; None unless both were measured
    drifted: bool = False  # whether it changed by more than the error
    clearer: bool = False  # whether it drifted the way that shows more


class Drift(Stored):
    clearer: bool  # whether any figure has drifted the way that shows more
    changes: dict[str, Change]  # by figure, such as "glare"
    psf_similarity: dict[str, float | None]  # by place: the share of their light that overlaps

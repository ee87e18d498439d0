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
    error: float = Field(ge=0)  # to each side


class PointSpread(_Finite):
    """The core of the PSF at one place. Its middle sample is its centre."""

    x: _Share  # of the frame's width
    y: _Share  # of the frame's height
    mtf50: Reading
    pitch: float = Field(gt=0, le=0.05)
    side: int = Field(ge=1, le=255)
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
    width: int = Field(gt=0)  # pixels, of the captures
    height: int = Field(gt=0)
    mtf50: Reading
    mtf: list[tuple[float, float]] = Field(default_factory=list, repr=False)  # frequency, contrast
    glare: Reading
    glare_rgb: tuple[_Share, _Share, _Share]
    transmittance: Reading | None = None
    transmittance_rgb: tuple[_Passed, _Passed, _Passed] | None = None
    edge_psf: PointSpread  # the round PSF that explains the edge
    psfs: dict[str, PointSpread] = Field(default_factory=dict, max_length=5)  # by place
    warnings: list[str] = Field(default_factory=list)

    @property
    def colour_shift(self) -> tuple[float, float] | None:
        """The transmittance of red, and of blue, over that of green."""
        if self.transmittance_rgb is None:
            return None
        red, green, blue = self.transmittance_rgb
        return red / green, blue / green


class Change(BaseModel):
    old: float | None  # None: not measured
    new: float | None
    error: float | None = None  # of the difference
    drifted: bool = False  # by more than the error
    clearer: bool = False  # drifted the way that shows more


class Drift(Stored):
    clearer: bool
    changes: dict[str, Change]
    psf_similarity: dict[str, float | None]  # by place: the share of their light that overlaps

"""A single-pixel camera: one bucket detector behind a sequence of patterns."""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor

from veilcam.core.errors import InputError
from veilcam.core.keys import file_version
from veilcam.optics._colour import LUMINANCE
from veilcam.optics._element import Element
from veilcam.optics.single_pixel._arrays import read_arrays, split_variable
from veilcam.optics.single_pixel._bases import Flipped, Fourier, haar, hadamard
from veilcam.optics.single_pixel._patterns import Matrix, Patterns, Speckle

_MAX_SPECKLE_BITS = 2**32  # 512 MB
_DRIFT_PERIOD_S = 60.0
_BASIS_DEFAULTS = {"hadamard": {"order": "zig-zag"}, "haar": {"wavelet": "rising"}}


class SinglePixel(Element):
    """One detector behind a sequence of patterns. It gives readings and no image, so it comes last.

    y = (1 + drift(t)) G Phi x + o + n, for the luminance x at `size` x `size`.

    A row of Phi is a pattern minus its complement, with unit energy. G and o are what calibration
    leaves of the gain and the offset; their defaults, the noise and the drift are assumed. The
    first patterns, and their noise, do not depend on how many follow. The bases are:

    - `speckle`: an independent sign for each pixel, drawn from the seed.
    - `hadamard`: products of Walsh functions with u and v sign changes. `zig-zag` orders them by
      u + v, `cake-cutting` by (u + 1)(v + 1), and `sequency` by the sign changes when read row by
      row.
    - `fourier`: the real and the imaginary part of each frequency, from low to high.
    - `haar`: wavelets from coarse to fine. They rise from negative to positive, as in SPIRiT's
      data.
    - `file`: a row or a square image for each pattern. Values that are never negative are mapped to
      -1..1, unless `complementary=0`. One factor scales all rows, and gives the first unit energy.

    Hadamard and Haar stay orthonormal at any size by weighting unequal halves, so their finest
    patterns may have grey levels. A secret sign from `key` leaves each reading's magnitude as it
    was.

    Real readings are `.npy`, `.mat` (up to version 7) or CSV, taken at 30 frames a second. Only
    rows in `.npy` are streamed. `scan.mat:W` names a variable; otherwise it is `readings`, or the
    only one that fits. A file may hold:

    - A row of differences for each frame, in the optic's order. Columns are read with a warning.
    - With `pairs=1`, each pattern's value and then its complement's. This cancels a drifting lamp.
    - Squares of `size` in the transform's own layout, with zeros where nothing was measured:
      Mallat's for Haar, complex `numpy.fft.fft2` for Fourier, and `layout` for Hadamard. SciPy and
      deepinv use `natural`. For deepinv's output, also set `patterns` to `size` squared.

    Two or more `dark` frames give the noise's covariance, which whitens the solvers' fit. Without
    `reference` the units are unknown: `reconstruct` then makes the first well-lit frame's
    highlights white, and a model needs readings in the units of `simulate`.
    """

    name = "single-pixel"
    imaging = False

    patterns: int = Field(
        2000, ge=1, description="The readings in each frame, at most size squared."
    )
    basis: Literal["speckle", "hadamard", "fourier", "haar", "file"] = Field(
        "speckle", description="The family of patterns. Giving a file sets it to file."
    )
    size: int = Field(320, ge=2, le=1024, description="The side of a pattern, in pixels.")
    order: Literal["sequency", "cake-cutting", "zig-zag"] | None = Field(
        None,
        description="The order of Hadamard patterns. With that basis it is zig-zag by default.",
    )
    levels: int | None = Field(
        None, ge=1, description="The levels of Haar wavelets. By default, all of them."
    )
    wavelet: Literal["rising", "falling"] | None = Field(
        None, description="The sign of Haar wavelets. With that basis it is rising by default."
    )
    file: Path | None = Field(None, description="A file of your own patterns, in place of a basis.")
    complementary: bool = Field(
        True, description="Whether each of a file's patterns was shown with its complement."
    )
    key: int = Field(
        0,
        ge=0,
        description="Any number but 0 gives other speckle, or a secret sign on each pattern of a "
        "basis.",
    )

    noise: float = Field(
        0.001, ge=0, description="The standard deviation of each reading's noise, where white is 1."
    )
    gain: float = Field(
        0.001,
        ge=0,
        le=1,
        description="The standard deviation of the gain error that calibration leaves in each "
        "pattern.",
    )
    offset: float = Field(
        0.0005,
        ge=0,
        description="The standard deviation of the offset that calibration leaves in each pattern.",
    )
    drift: float = Field(
        0.002,
        ge=0,
        le=1,
        description="The amplitude of the lamp's swing over 60 s, as a fraction of its brightness.",
    )

    # For the readings of a real camera.
    layout: Literal["sequency", "natural"] | None = Field(
        None,
        description="How real Hadamard coefficients are laid out in a square. By default, the "
        "layout that gives the smoother image.",
    )
    pairs: bool = Field(
        False,
        description="Whether real readings hold two values for each pattern: its own, then its "
        "complement's.",
    )
    dark: Path | None = Field(
        None, description="Real readings without light, which give the offset and the noise."
    )
    dark_after: Path | None = Field(
        None,
        description="Real readings without light from after the recording, which give the "
        "offset's drift.",
    )
    reference: Path | None = Field(
        None, description="Real readings of an even white scene, which give the gain."
    )

    @model_validator(mode="before")
    @classmethod
    def _implied(cls, values: dict[str, Any]) -> dict[str, Any]:
        implied = {"basis": "file"} if values.get("file") else {}
        return implied | _BASIS_DEFAULTS.get(values.get("basis", ""), {}) | values

    def check(self) -> None:
        bits = self.patterns * self.size**2 * (self.basis == "speckle")
        faults = {
            "order is for Hadamard patterns. Add basis=hadamard": (
                self.order and self.basis != "hadamard"
            ),
            "layout is for Hadamard patterns. Add basis=hadamard": (
                self.layout and self.basis != "hadamard"
            ),
            "layout=natural needs a size that is a power of two. Correct size": (
                self.layout == "natural" and self.size.bit_count() > 1
            ),
            "levels and wavelet are for Haar patterns. Add basis=haar": (
                (self.levels or self.wavelet) and self.basis != "haar"
            ),
            "file replaces the basis. Give file=PATH alone": bool(self.file)
            != (self.basis == "file"),
            "complementary=0 is for a file's patterns, shown alone. Leave it out": (
                not self.complementary and (self.pairs or not self.file)
            ),
            "dark_after needs dark. Give both": self.dark_after and not self.dark,
            f"{self.patterns} patterns are more than its {self.size**2} pixels. "
            "Lower patterns or raise size": self.patterns > self.size**2,
            f"{self.patterns} speckle patterns of size {self.size} take over 512 MB. "
            "Lower patterns or size": bits > _MAX_SPECKLE_BITS,
        }
        if fault := next((text for text, found in faults.items() if found), None):
            raise InputError(f"optic {self.name!r}: {fault}.")
        for file in self.files:
            if not file.is_file():
                fix = "Name only the file." if split_variable(file)[1] else "Check the path."
                raise InputError(f"{file}: no such file. {fix}")
        if self.file:
            _ = self.library

    @property
    def library(self) -> Patterns:
        return _library(self, self.file and file_version(self.file))

    @property
    def ordering(self) -> str:
        fixed = {"fourier": "low to high frequency", "haar": "coarse to fine"}
        return self.order or fixed.get(self.basis, "as in the library")

    def rekeyed(self, key: int) -> Self:
        return self.model_copy(update={"key": self.key + key})

    @property
    def hides_detail(self) -> bool:
        return False  # its readings are no image, and one rebuilt from them may be clear

    def transmit(self, light: Tensor) -> Tensor:
        """(frames, patterns)."""
        if light.shape[1] == 3:
            light = (light.new_tensor([LUMINANCE]) @ light.flatten(2)).unflatten(2, light.shape[2:])
        return self.library.measure(light[:, 0])

    def detect(self, ideal: Tensor, times_s: Sequence[float], clip: int, first: int) -> Tensor:
        """Add the detector's errors. Those of a pattern do not depend on how many follow it."""
        gains, offsets = np.random.default_rng(self.seed).standard_normal((self.patterns, 2)).T
        phase = np.random.default_rng(clip).random()
        lamp = 1 + self.drift * np.sin(2 * np.pi * (np.array(times_s) / _DRIFT_PERIOD_S + phase))
        draws = [
            np.random.default_rng([clip, 1, first + index]).standard_normal(self.patterns)
            for index in range(len(ideal))
        ]
        response = torch.from_numpy(lamp[:, None] * (1 + self.gain * gains))
        errors = torch.from_numpy(self.offset * offsets + self.noise * np.stack(draws))
        return (response * ideal.cpu() + errors).to(ideal)


@lru_cache(2)
@torch.inference_mode(False)
def _library(camera: SinglePixel, _version: object) -> Patterns:
    count, size = camera.patterns, camera.size
    plain: Patterns
    if camera.file:
        plain = Matrix(_own_patterns(camera.file, count, size, camera.complementary))
    elif camera.order:
        plain = hadamard(count, size, camera.order)
    elif camera.basis == "haar":
        plain = haar(count, size, camera.levels, 1 if camera.wavelet == "falling" else -1)
    elif camera.basis == "fourier":
        plain = Fourier(count, size)
    else:
        return Speckle(count, size, camera.seed, camera.key)
    return Flipped(plain, camera.seed, camera.key) if camera.key else plain


def _own_patterns(file: Path, count: int, size: int, complementary: bool) -> np.ndarray:
    arrays = read_arrays(file, "patterns")
    fitting = [
        array
        for array in arrays.values()
        if array.shape[1:] in ((size**2,), (size, size)) and len(array) >= count
    ]
    if len(fitting) != 1:
        shapes = ", ".join(str(array.shape) for array in arrays.values())
        raise InputError(
            f"{file}: holds {shapes}, and the optic needs one array of at least {count} rows, each "
            f"of {size} x {size} or {size**2} values. Set patterns and size to match."
        )
    values = np.array(fitting[0][:count].real, np.float32, order="C").reshape(count, size, size)
    if np.iscomplexobj(fitting[0]) or not np.isfinite(values).all() or not values[0].any():
        raise InputError(
            f"{file}: is complex, holds NaN, or starts with an empty pattern. Save real patterns."
        )
    if complementary and fitting[0].min() >= 0:
        values = 2 * values / np.float32(fitting[0].max()) - 1
    # The first pattern sets the scale, so that it does not depend on the count.
    return values / math.sqrt(np.square(values[0]).sum())

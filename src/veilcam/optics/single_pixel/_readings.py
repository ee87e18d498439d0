"""A single-pixel camera's readings in a file, calibrated (equations 12 to 14 of SP-VLM)."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch

from veilcam.core.errors import InputError, warn
from veilcam.formats import Measurement, spec_values
from veilcam.media import DEFAULT_FPS, Frame, pair_differences, sidecar_path
from veilcam.optics.single_pixel._arrays import read_arrays, split_variable
from veilcam.optics.single_pixel._camera import SinglePixel
from veilcam.optics.single_pixel._hadamard_layout import by_sequency

if TYPE_CHECKING:
    from veilcam.optics._optic import Optic

_GAIN_PRECISION = 0.02  # a pattern keeps its own gain if the reference shows it this well
_MAX_CORRELATED = 8192
_PATTERN_KEYS = ("basis", "size", "order", "levels", "wavelet", "complementary", "key")


class Noise(NamedTuple):
    """Covariance = diag(variances) + shared.T @ shared."""

    variances: np.ndarray
    shared: np.ndarray


def read_readings(path: Path, optic: "Optic") -> Iterator[Frame]:
    """Float32 (patterns,) for each frame. What `simulate` wrote is calibrated already."""
    path, camera = Path(path), optic.bucket
    origin = recorded_origin(path)
    if origin:
        camera = camera.model_copy(
            update={"pairs": False} | dict.fromkeys(("layout", "dark", "dark_after", "reference"))
        )
    raw, calibration = _stack(path, camera, "readings"), _Calibration(camera)
    times = origin.times if origin and origin.times and len(origin.times) == len(raw) else None
    return (
        Frame(
            times[index] if times else index / DEFAULT_FPS,
            calibration.apply(_finite(path, row, index), index, len(raw)).astype(np.float32),
        )
        for index, row in enumerate(raw)
    )


def recorded_origin(path: Path) -> Measurement | None:
    """What veilcam noted when it wrote `path`, if it did."""
    sidecar = sidecar_path(path)
    try:
        stored = Measurement.load(sidecar)
    except InputError:
        return None
    return stored if stored.describes(sidecar, path) else None


def same_patterns(origin: Measurement, camera: SinglePixel) -> bool:
    """As far as the spec tells: a file of patterns may have moved."""
    stated = origin.resolved_spec.partition(f"{camera.name}:")[2]
    values = spec_values(f":{stated}", origin.output, "key=value")
    seeded = camera.basis == "speckle" or camera.key
    names = (*_PATTERN_KEYS, "seed") if seeded else _PATTERN_KEYS
    return not stated or all(
        values.get(name, "None") == str(getattr(camera, name)) for name in names
    )


def check_calibration(camera: SinglePixel) -> None:
    """Before a model is trained and stored with files that fit no readings."""
    if camera.dark or camera.reference:
        _Calibration(camera)


def calibration_arrays(camera: SinglePixel) -> dict[str, np.ndarray]:
    """What calibrates an endless stream, which has no dark frames after it."""
    found = _Calibration(camera)
    arrays = {"offset": found.offset, "gain": found.gain}
    return arrays | {"peaks": found.peaks} if camera.pairs else arrays


def dark_noise(optic: "Optic") -> Noise | None:
    """Of calibrated readings, from two or more dark frames; shrunk as far as they are few."""
    from sklearn.covariance import ledoit_wolf_shrinkage  # slow to import

    calibration = _Calibration(optic.bucket)
    if len(calibration.dark) < 2:
        return None
    dark = calibration.effective((calibration.dark - calibration.offset) / calibration.gain)
    count, own = len(dark) - 1, dark.var(0, ddof=1)
    if not own.any():
        return None
    variances = (count * own + 2 * own.mean()) / (count + 2)
    standard = dark / np.sqrt(np.where(own > 0, own, 1))
    alone = 1.0
    if count > 2 and 1 < dark.shape[1] <= _MAX_CORRELATED:
        alone = ledoit_wolf_shrinkage(standard)
    return Noise(alone * variances, standard * np.sqrt((1 - alone) * variances / count))


class _Calibration:
    """y = (raw - offset) / gain, for each bucket value; then the difference of each pair."""

    def __init__(self, camera: SinglePixel) -> None:
        self._pairs, width = camera.pairs, camera.patterns * (1 + camera.pairs)
        self.dark = _whole(camera.dark, camera, "dark") if camera.dark else np.zeros((1, width))
        self.offset = self._later = self.dark.mean(0)
        if camera.dark_after:
            self._later = _whole(camera.dark_after, camera, "dark_after").mean(0)
        self.peaks = np.ones(camera.patterns)
        if camera.pairs:  # a modulator shows each pattern at full contrast
            blocks = camera.library.blocks(torch.device("cpu"))
            self.peaks = np.concatenate([block.abs().amax((1, 2)).numpy() for block in blocks])
            if camera.file:  # but these as they are, faint ones included
                self.peaks[:] = self.peaks.max()
        self.gain = np.ones(width)
        if camera.reference:
            self.gain = self._gains(camera, camera.reference)

    def apply(self, raw: np.ndarray, frame: int, frames: int) -> np.ndarray:
        progress = (frame + np.linspace(0, 1, len(raw))) / frames
        buckets = (raw - self.offset - progress * (self._later - self.offset)) / self.gain
        return pair_differences(buckets) * self.peaks if self._pairs else buckets

    def effective(self, buckets: np.ndarray) -> np.ndarray:
        return (buckets[..., ::2] - buckets[..., 1::2]) * self.peaks if self._pairs else buckets

    def _gains(self, camera: SinglePixel, file: Path) -> np.ndarray:
        frames = _whole(file, camera, "reference")
        seen = frames.mean(0) - self.offset
        white = camera.library.project(torch.ones(1, camera.size, camera.size))[0].double().numpy()
        if camera.pairs:
            white = (camera.size**2 + np.outer(white / self.peaks, [1, -1]).ravel()) / 2
        common = seen @ white / max(white @ white, 1e-6)
        noise = np.sqrt(self.dark.var(0) * (1 / len(frames) + 1 / len(self.dark)))
        if abs(common) * np.linalg.norm(white) <= 3 * noise.mean() or np.abs(white).max() < 1e-3:
            raise InputError(
                f"{file}: shows no light above the dark level. Record an even white scene, "
                "in raw pairs if every pattern sums to zero."
            )
        # A balanced pattern reads nothing from white, and takes the common gain.
        own = (np.abs(white) > 0.5 * np.sqrt(np.mean(white**2))) & (seen * white * common > 0)
        own &= noise < _GAIN_PRECISION * np.abs(seen)
        return np.divide(seen, white, out=np.full_like(seen, common), where=own)


def _whole(path: Path, camera: SinglePixel, usual: str) -> np.ndarray:
    rows = _stack(path, camera, usual)
    return np.stack([_finite(path, row, index) for index, row in enumerate(rows)])


def _finite(path: Path, row: np.ndarray, index: int) -> np.ndarray:
    if not (np.abs(row) < np.finfo(np.float32).max).all():
        raise InputError(f"{path}: frame {index + 1} holds NaN or infinity. Remove that frame.")
    return row.astype(np.float64)


def _stack(path: Path, camera: SinglePixel, usual: str) -> np.ndarray:
    """(frames, bucket values), from the one array in the file that fits the camera."""
    arrays, width = read_arrays(path, usual), camera.patterns * (1 + camera.pairs)
    fitting = {
        name: rows
        for name, array in arrays.items()
        if (rows := _rows(array, camera, path)) is not None
    }
    file = split_variable(path)[0]
    if len(fitting) > 1:
        raise InputError(
            f"{file}: {' and '.join(fitting)} could each be the {usual}. Rename one to {usual}"
            + (f", or write {file.name}:{next(iter(fitting))}." if usual == "readings" else ".")
        )
    if fitting:
        return next(iter(fitting.values()))
    if len(arrays) == 1 and file.suffix.lower() != ".npy":
        [array] = arrays.values()
        if array.ndim == 2 and len(array) == width and array.dtype.kind != "c":
            warn(f"has {width} rows, so each of its columns is read as a frame.", about=file)
            return array.T
    found = ", ".join(
        f"{name} of {' x '.join(map(str, array.shape))}" for name, array in arrays.items()
    )
    raise InputError(
        f"{file}: holds {found}, but the optic has {camera.patterns} patterns and needs "
        f"{width} real values in each frame's row. Set patterns to match, or pairs=1 for raw "
        "pairs. A transform's size x size layout must be zero beyond the optic's patterns; "
        f"patterns={camera.size**2} takes all of it."
    )


def _rows(array: np.ndarray, camera: SinglePixel, path: Path) -> np.ndarray | None:
    width, square = camera.patterns * (1 + camera.pairs), (camera.size, camera.size)
    if camera.layout and array.ndim in (1, 2) and array.shape[-1] == camera.size**2:
        array = array.reshape(-1, *square)
    if array.ndim == 4 and array.shape[1] == 1:  # deepinv's one channel
        array = array[:, 0]
    if array.dtype.kind != "c":
        if array.shape == (width, 1) or (array.ndim in (1, 2) and array.shape[-1] == width):
            return array.reshape(-1, width)
        if camera.pairs and array.ndim in (2, 3) and array.shape[-2:] == (camera.patterns, 2):
            return array.reshape(-1, width)
    if array.ndim in (2, 3) and array.shape[-2:] == square and not camera.pairs:
        coefficients = array.reshape(-1, *square)
        if camera.basis == "hadamard":
            coefficients = by_sequency(coefficients, camera.layout, path)
        return camera.library.from_layout(coefficients)
    return None

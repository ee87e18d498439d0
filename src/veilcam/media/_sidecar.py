"""What the JSON file beside a recording says of its frames' times."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from veilcam.core.errors import InputError, warn
from veilcam.formats import Measurement
from veilcam.media._frame import DEFAULT_FPS, MediaInfo, check_frames
from veilcam.media._paths import sidecar_path


class _GivenRate(BaseModel):
    fps: float = Field(gt=0, allow_inf_nan=False)
    spec: None = None  # a file that has one is veilcam's own, and says which output it describes


def given_rate(path: Path) -> float | None:
    """Return the rate that the user wrote beside a recording that has no timestamps."""
    try:
        return _GivenRate.model_validate_json(sidecar_path(path).read_text("utf-8-sig")).fps
    except (OSError, UnicodeError, ValidationError):
        return None


class Clock:
    """Frame times from the JSON beside `path`, or at an even rate without one."""

    def __init__(self, path: Path, count: int) -> None:
        check_frames(path, count)
        self._count = count
        self._fps = DEFAULT_FPS
        self._times: np.ndarray | None = None
        if rate := given_rate(path):
            self._fps = rate
        elif (sidecar := sidecar_path(path)).is_file():
            self._load(sidecar, path)

    def _load(self, sidecar: Path, path: Path) -> None:
        try:
            stored = Measurement.load(sidecar)
        except InputError:
            # Data sets often keep annotations of their own under this name.
            warn(f'holds no frame times and no "fps"; {self._fps:g} fps is assumed.', about=sidecar)
            return
        if not stored.describes(sidecar, path):
            return
        if 0 < stored.fps < np.inf:
            self._fps = stored.fps
        if stored.times is None:
            return
        times = np.array(stored.times)
        if len(times) == self._count and np.isfinite(times).all() and (np.diff(times) > 0).all():
            # An output of ours keeps the clock of its source, which may start late.
            self._times = times - (min(times[0], 0) if stored.output else times[0])
        else:
            warn(
                f"its times do not fit the {self._count} frames; {self._fps:g} fps is assumed.",
                about=sidecar,
            )

    def time(self, index: int) -> float:
        return index / self._fps if self._times is None else float(self._times[index])

    def info(self, height: int, width: int) -> MediaInfo:
        end = self.time(self._count - 1) + 1 / self._fps
        return MediaInfo(height, width, self._fps, end, self._count, False, self.time(0))

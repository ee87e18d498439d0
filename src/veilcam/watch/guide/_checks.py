"""The monitor's own measures of a picture, as verdicts that say what to do."""

from collections import deque
from collections.abc import Callable
from statistics import fmean, median
from typing import Literal, NamedTuple

from veilcam.media import Frame
from veilcam.watch._camera import Camera
from veilcam.watch.detection._observer import Observation
from veilcam.watch.detection._quality import Quality, QualityMeter

_RECENT_S = 4.0
_MOSTLY = 1 / 3  # of the recent frames: then a fault is named


class Check(NamedTuple):
    name: str
    status: Literal["good", "bad", "unknown"]
    text: str


class Checks:
    """Judges the last few seconds, so a verdict follows what the fitter changes.

    Attributes:
        reference: The sharpness when the film last passed in a lit room, as `--set-up` records it.
    """

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._meter = QualityMeter(
            camera.settings.frozen_s,
            camera.model.noisiest,
            with_sharpness=not camera.model.settings.patterns,
        )
        self._recent: deque[tuple[Observation, Quality]] = deque()
        self._full = False
        self.reference: float | None = None

    def add(self, cleaned: Frame, seen: Observation) -> None:
        self._recent.append((seen, self._meter(cleaned)))
        while len(self._recent) > 2 and seen.time - self._recent[1][0].time >= _RECENT_S:
            self._recent.popleft()
        self._full = seen.time - self._recent[0][0].time >= _RECENT_S
        if self._full and self._film().status != "bad" and self._light().status == "good":
            self.reference = self._sharpness()

    def interrupt(self) -> None:
        self._recent.clear()
        self._full = False

    def verdicts(self) -> list[Check]:
        """Return none until there are enough frames to judge."""
        if not self._full:
            return []
        found = [] if self._camera.model.settings.patterns else [self._film()]
        found += [self._light(), self._frame_rate()]
        return [*found, self._analysis(explained=any(check.status == "bad" for check in found))]

    def _often(self, holds: Callable[[Quality], bool]) -> bool:
        return fmean(holds(quality) for _, quality in self._recent) > _MOSTLY

    def _sharpness(self) -> float | None:
        if self._often(lambda quality: quality.sharpness is None):
            return None
        return median(one.sharpness for _, one in self._recent if one.sharpness is not None)

    def _film(self) -> Check:
        found, limit = self._sharpness(), self._camera.sharpest
        if found is None:
            return Check("Film", "unknown", "It cannot be judged until the picture shows the room.")
        if limit is None:
            text = f"The sharpness is {found:.2f}, where a bare lens gives about 1."
            return Check("Film", "unknown", f"{text} This model sets no limit.")
        figures = f"(sharpness {found:.2f}, at most {limit:.2f})"
        if found > limit:
            text = f"The picture is so sharp that people may be recognisable {figures}."
            return Check("Film", "bad", f"{text} Add layers of film, flat over the whole lens.")
        return Check("Film", "good", f"The picture is blurred enough {figures}.")

    def _light(self) -> Check:
        if self._often(lambda quality: quality.black or quality.dim):
            text = "It is too dark. Switch on the light, and see that nothing covers the lens."
        elif self._often(lambda quality: quality.blank):
            text = "The picture is blank. Uncover the lens, and aim it at the room."
        elif self._often(lambda quality: quality.noisy):
            text = "The picture is too noisy. Add light, or raise the camera's bit rate."
        else:
            return Check("Light", "good", "There is enough light.")
        return Check("Light", "bad", text)

    def _frame_rate(self) -> Check:
        (first, _), (last, quality) = self._recent[0], self._recent[-1]
        rate, needed = (
            (len(self._recent) - 1) / (last.time - first.time),
            self._camera.model.min_fps,
        )
        text = f"{rate:.1f} pictures a second are taken in, and {needed:.1f} are needed."
        if quality.frozen and not (quality.black or quality.blank):
            text = "The same picture comes again and again. Switch the camera off and on."
        elif rate < needed:
            text += " Raise the camera's frame rate, choose its smallest stream, or add light."
        else:
            return Check("Frame rate", "good", text)
        return Check("Frame rate", "bad", text)

    def _analysis(self, *, explained: bool) -> Check:
        """The monitor's own verdict, which also covers causes that have no check here."""
        name = "Watching"
        if explained:
            return Check(name, "bad", "Falls would be missed until that is put right.")
        if faults := self._recent[-1][0].faults:
            return Check(name, "bad", " ".join(faults.values()))
        if not any(seen.usable for seen, _ in self._recent):
            return Check(name, "bad", "The pictures come with gaps. Check the connection.")
        return Check(name, "good", "The monitor can analyse this picture.")

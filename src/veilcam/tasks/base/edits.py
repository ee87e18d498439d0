"""Footage that is changed before the optic, to tell the person from the recording."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from veilcam.audit import ControlName, ImageControl, Surface
from veilcam.core.keys import key
from veilcam.data import CachedClip, Row, decoded
from veilcam.separation import Control, cache_separation, plan_controls
from veilcam.tasks.base.architectures import Sampling

BEHIND_REAL_OPTICS: dict[ControlName, ImageControl] = {
    "person_only": ImageControl(
        note="The person could not be separated before the optic, as the footage was captured "
        "through it. So `scene_only` and `person_only` are not measured."
    ),
    "clear": ImageControl(
        note="There is no clear footage to show that the attackers could have succeeded."
    ),
}


@dataclass(frozen=True)
class SceneEdit:
    """One control's footage. A row that it cannot be made for keeps its own."""

    control: Control
    places: Mapping[Hashable, int]  # of each changed recording, among the control's clips

    def changes(self, row: Row) -> bool:
        return _recording(row) in self.places

    def clip(self, row: Row) -> CachedClip:
        return self.control.clip(self.places[_recording(row)])

    def key_of(self, row: Row) -> str:
        return self.control.key(self.places[_recording(row)])

    @cached_property
    def key(self) -> str:
        """Changes with any of its clips."""
        return key([(place, self.control.key(place)) for place in self.places.values()])


def separation_jobs(rows: Sequence[Row], sampling: Sampling) -> list[Callable[[], None]]:
    """Return a job for each recording, after which `plan_edits` is quick."""
    return [partial(_separate, row, sampling) for row in _named_recordings(rows).values()]


def plan_edits(
    rows: Sequence[Row], sampling: Sampling, *, seed: int, pretrained: bool
) -> dict[ControlName, SceneEdit]:
    """Separate each named person from the background, unless the frame cache holds that.

    Args:
        rows: The data set's. Several may share a recording.
        sampling: Gives the size and rate at which the optic is simulated.
        seed: For the draw of each person's new background.
        pretrained: Whether a network may be downloaded to find people.
    """
    named = _named_recordings(rows)
    recordings = list(named)
    controls = plan_controls(
        [_scene(row, sampling) for row in named.values()],
        [row.label for row in named.values()],
        [row.subject for row in named.values()],
        seed=seed,
        pretrained=pretrained,
    )

    def edit(control: Control) -> SceneEdit:
        return SceneEdit(control, {recordings[place]: int(place) for place in control.rows})

    return {"scene_only": edit(controls.scene_only), "person_only": edit(controls.person_only)}


def edited_controls(
    edits: Mapping[ControlName, SceneEdit],
    rows: Sequence[Row],
    versions: Callable[[SceneEdit], Sequence[Surface]],
) -> dict[ControlName, ImageControl]:
    """Return a surface's control for each edit, or the reason why it has none.

    Args:
        edits: From `plan_edits`.
        rows: The data set's.
        versions: Makes the surface from edited footage, once for each model behind it.
    """
    return {
        name: ImageControl(
            versions(edit) if edit.places else (),
            [number for number, row in enumerate(rows) if edit.changes(row)],
            edit.control.unavailable or edit.control.note,
        )
        for name, edit in edits.items()
    }


def not_separated(reason: str) -> ImageControl:
    """Return the control of a task whose rows cannot be edited, for `reason`."""
    missing = "So `scene_only` and `person_only` are not measured."
    return ImageControl(note=f"The person could not be separated: {reason}. {missing}")


def _separate(row: Row, sampling: Sampling) -> None:
    cache_separation(_scene(row, sampling))


def _scene(row: Row, sampling: Sampling) -> CachedClip:
    return decoded(row, max(sampling.working_size), sampling.max_fps)


def _named_recordings(rows: Sequence[Row]) -> dict[Hashable, Row]:
    return {_recording(row): row for row in rows if row.subject}


def _recording(row: Row) -> Hashable:
    return row.path, row.start, row.end

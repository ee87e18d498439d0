"""A folder of labelled clips in which the cast performs captured takes."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from veilcam.core.errors import warn
from veilcam.core.progress import track
from veilcam.formats import SynthSettings
from veilcam.synth._names import subject, take_name
from veilcam.synth._streams import stream
from veilcam.synth.capture import Take
from veilcam.synth.clips._performing import candidate_rooms, perform
from veilcam.synth.clips._write import COLUMNS, cast_member, film, fixed_room, has_views

_ENOUGH_IN_VIEW = 0.75


class _Clip(NamedTuple):
    path: str
    label: str
    motion: str
    person: int
    take: int


def captured_paths(settings: SynthSettings) -> list[str]:
    return [clip.path for clip in _clips(settings)]


def write_captured(
    folder: Path, settings: SynthSettings, takes: Mapping[str, Take]
) -> Iterator[tuple[str, ...]]:
    yield COLUMNS + ("camera",) * has_views(settings) + ("motion",)
    clips, hidden = list(_clips(settings)), []
    for path, label, motion, person, take in track(clips, "Rendering clips", len(clips)):
        figure = cast_member(settings, person)
        seconds = takes[motion].seconds if settings.whole_takes else settings.seconds
        room_rng = stream(settings.seed, f"room for {label}", person, take)
        rooms, view = candidate_rooms(room_rng), []
        if settings.rooms is not None:
            camera, room = fixed_room(settings, room_rng)
            rooms, view = iter([room] * 4), [str(1 + camera)] * has_views(settings)
        motion_rng = stream(settings.seed, f"motion for {label}", person, take)
        room, actor, in_view = perform(motion_rng, rooms, figure, takes[motion], seconds)
        film(folder / path, settings, room, [actor], max(round(seconds * settings.fps), 2))
        hidden += [path] * (in_view < _ENOUGH_IN_VIEW)
        yield (path, label, subject(person), figure.build, figure.top, *view, motion)
    if hidden:
        warn(
            f"In {len(hidden)} of {len(clips)} clips the take needs more room than there is, so "
            "the figure is often partly hidden. Fewer seconds avoid this.",
            details=f"See {', '.join(hidden[:5])}.",
        )


def _clips(settings: SynthSettings) -> Iterator[_Clip]:
    """Each person has `takes` clips of each label, or more until every file is performed."""
    folders: set[str] = set()
    for label, motions in (settings.motions or {}).items():
        folder = re.sub(r"[^\w-]+", "-", label)[:60].strip("-") or "motion"
        while folder.casefold() in folders:
            folder += "_"
        folders.add(folder.casefold())
        for index in range(max(settings.people * settings.takes, len(motions))):
            take, person = divmod(index, settings.people)
            path = f"{folder}/{take_name(person, take)}.mp4"
            yield _Clip(path, label, motions[index % len(motions)], person, take)

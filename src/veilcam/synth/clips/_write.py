"""A folder of labelled clips."""

from collections.abc import Iterator, Sequence
from itertools import product, starmap
from pathlib import Path

import numpy as np

from veilcam.core.progress import track
from veilcam.formats import SynthSettings
from veilcam.media import Frame, write_frames
from veilcam.synth._names import subject, take_name
from veilcam.synth._streams import stream
from veilcam.synth.clips._staging import stage
from veilcam.synth.motions._timeline import Actor
from veilcam.synth.renderer._render import Renderer
from veilcam.synth.scene._figures import Figure, draw_figure
from veilcam.synth.scene._rooms import Room, draw_room

COLUMNS = ("path", "label", "subject", "attr_build", "attr_top")


def clip_paths(settings: SynthSettings) -> Iterator[str]:
    return starmap(_clip_path, _clips(settings))


def write_clips(folder: Path, settings: SynthSettings) -> Iterator[tuple[str, ...]]:
    yield COLUMNS + ("camera",) * has_views(settings)
    total = settings.people * settings.takes * len(settings.actions)
    for clip in track(_clips(settings), "Rendering clips", total):
        yield _write_clip(folder, settings, *clip)


def _clips(settings: SynthSettings) -> Iterator[tuple[str, int, int]]:
    return product(settings.actions, range(settings.people), range(settings.takes))


def _clip_path(action: str, person: int, take: int) -> str:
    name = take_name(person, take)
    return f"{action}/{name.replace('p', 'e') if action == 'empty' else name}.mp4"


def has_views(settings: SynthSettings) -> bool:
    return (settings.rooms or 0) > 1


def cast_member(settings: SynthSettings, person: int) -> Figure:
    return draw_figure(stream(settings.seed, "figure", person), person)


def fixed_room(settings: SynthSettings, rng: np.random.Generator) -> tuple[int, Room]:
    """One of the rooms that the clips share, after its number."""
    camera = int(rng.integers(settings.rooms or 1))
    return camera, draw_room(stream(settings.seed, "fixed room", camera))


def film(
    path: Path, settings: SynthSettings, room: Room, actors: Sequence[Actor], frames: int
) -> None:
    path.parent.mkdir(exist_ok=True)
    fps = settings.fps
    stills = Renderer(room, settings.width, settings.height).film(actors, frames, fps)
    write_frames(path, (Frame(index / fps, pixels) for index, pixels in enumerate(stills)), fps=fps)


def _write_clip(
    folder: Path, settings: SynthSettings, action: str, person: int, take: int
) -> tuple[str, ...]:
    """Render one clip, and return its row of the table."""
    figure = cast_member(settings, person)
    room_rng = stream(settings.seed, f"room for {action}", person, take)
    camera, room = fixed_room(settings, room_rng) if settings.rooms else (0, draw_room(room_rng))
    motion_rng = stream(settings.seed, f"motion for {action}", person, take)
    actors = stage(motion_rng, room, figure, action, settings.seconds)

    path = _clip_path(action, person, take)
    film(folder / path, settings, room, actors, settings.frames)
    who = (subject(person), figure.build, figure.top) if actors else ("", "", "")
    return (path, action, *who, *[str(1 + camera)] * has_views(settings))

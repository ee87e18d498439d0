"""A folder of labelled clips."""

from collections.abc import Iterator
from itertools import product, starmap
from pathlib import Path

from veilcam.core.progress import track
from veilcam.formats import SynthSettings
from veilcam.media import Frame, write_frames
from veilcam.synth._names import subject, take_name
from veilcam.synth._streams import stream
from veilcam.synth.clips._staging import stage
from veilcam.synth.renderer._render import Renderer
from veilcam.synth.scene._figures import draw_figure
from veilcam.synth.scene._rooms import draw_room

_COLUMNS = ("path", "label", "subject", "attr_build", "attr_top")


def clip_paths(settings: SynthSettings) -> Iterator[str]:
    return starmap(_clip_path, _clips(settings))


def write_clips(folder: Path, settings: SynthSettings) -> Iterator[tuple[str, ...]]:
    yield _COLUMNS + ("camera",) * _has_views(settings)
    total = settings.people * settings.takes * len(settings.actions)
    for clip in track(_clips(settings), "Rendering clips", total):
        yield _write_clip(folder, settings, *clip)


def _clips(settings: SynthSettings) -> Iterator[tuple[str, int, int]]:
    return product(settings.actions, range(settings.people), range(settings.takes))


def _clip_path(action: str, person: int, take: int) -> str:
    name = take_name(person, take)
    return f"{action}/{name.replace('p', 'e') if action == 'empty' else name}.mp4"


def _has_views(settings: SynthSettings) -> bool:
    return (settings.rooms or 0) > 1


def _write_clip(
    folder: Path, settings: SynthSettings, action: str, person: int, take: int
) -> tuple[str, ...]:
    """Render one clip, and return its row of the table."""
    figure = draw_figure(stream(settings.seed, "figure", person), person)
    room_rng = stream(settings.seed, f"room for {action}", person, take)
    camera = None
    if settings.rooms is not None:
        camera = int(room_rng.integers(settings.rooms))
        room_rng = stream(settings.seed, "fixed room", camera)
    room = draw_room(room_rng)
    motion_rng = stream(settings.seed, f"motion for {action}", person, take)
    actors = stage(motion_rng, room, figure, action, settings.seconds)

    path, fps = _clip_path(action, person, take), settings.fps
    (folder / action).mkdir(exist_ok=True)
    renderer = Renderer(room, settings.width, settings.height)
    stills = renderer.film(actors, settings.frames, fps)
    frames = (Frame(index / fps, pixels) for index, pixels in enumerate(stills))
    write_frames(folder / path, frames, fps=fps)
    who = (subject(person), figure.build, figure.top) if actors else ("", "", "")
    view = [str(1 + (camera or 0))] * _has_views(settings)
    return (path, action, *who, *view)

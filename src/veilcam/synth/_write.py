"""A folder of labelled clips."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from veilcam.core.errors import warn
from veilcam.core.progress import track
from veilcam.formats import SynthSettings
from veilcam.media import Frame, write_frames
from veilcam.synth._arguments import scene_settings
from veilcam.synth._figures import draw_figure
from veilcam.synth._folder import write_folder
from veilcam.synth._layout import clip_path, clips, subject
from veilcam.synth._render import Renderer
from veilcam.synth._rooms import draw_room
from veilcam.synth._scenes import ACTIONS, stage
from veilcam.synth._streams import stream

_COLUMNS = ("path", "label", "subject", "attr_build", "attr_top")
_SECONDS_TO_FINISH = {"sit": 2.5, "bend": 2.0, "lie-down": 3.0, "fall": 2.5}


def synth(
    directory: str | Path,
    *,
    people: int = 12,
    takes: int = 1,
    actions: Sequence[str] = ACTIONS,
    seconds: float = 3.0,
    fps: int = 15,
    width: int = 160,
    height: int = 120,
    rooms: int | None = None,
    seed: int = 0,
) -> Path:
    """Render each of `people` doing each action `takes` times, and return the `labels.csv`.

    Each clip has a room and camera of its own, or one of `rooms` fixed ones. A clip depends on
    the seed, its person, action and take, and not on which other clips are asked for.
    """
    numbers = {"people": people, "takes": takes, "fps": fps, "width": width, "height": height}
    numbers |= {"seed": seed} if rooms is None else {"seed": seed, "rooms": rooms}
    settings = scene_settings(actions, seconds, **numbers)
    if cut := [name for name in settings.actions if seconds < _SECONDS_TO_FINISH.get(name, 0)]:
        warn(f"Clips of {seconds:g} s may end before {', '.join(cut)} is over. Use 3 s or more.")
    columns = _COLUMNS + ("camera",) * _has_views(settings)
    return write_folder(Path(directory), settings, columns, _write_clips)


def _has_views(settings: SynthSettings) -> bool:
    return (settings.rooms or 0) > 1


def _write_clips(folder: Path, settings: SynthSettings) -> Iterator[tuple[str, ...]]:
    total = settings.people * settings.takes * len(settings.actions)
    for clip in track(clips(settings), "Rendering clips", total):
        yield _write_clip(folder, settings, *clip)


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

    path, fps = clip_path(action, person, take), settings.fps
    (folder / action).mkdir(exist_ok=True)
    renderer = Renderer(room, settings.width, settings.height)
    stills = renderer.film(actors, settings.frames, fps)
    frames = (Frame(index / fps, pixels) for index, pixels in enumerate(stills))
    write_frames(folder / path, frames, fps=fps)
    who = (subject(person), figure.build, figure.top) if actors else ("", "", "")
    view = [str(1 + (camera or 0))] * _has_views(settings)
    return (path, action, *who, *view)

"""A folder of labelled clips."""

import csv
import zlib
from collections.abc import Iterator, Sequence
from itertools import product
from numbers import Integral, Real
from pathlib import Path

import numpy as np

from veilcam._errors import InputError, warn
from veilcam._files import staged
from veilcam._progress import track
from veilcam.data.synth._figures import draw_figure
from veilcam.data.synth._render import Renderer
from veilcam.data.synth._rooms import draw_room
from veilcam.data.synth._scenes import ACTIONS, stage
from veilcam.formats._synth import SynthSettings
from veilcam.media import Frame, write_frames

_SETTINGS, _TABLE = "synth.json", "labels.csv"
_COLUMNS = ("path", "label", "subject", "attr_build", "attr_top")
_WHOLE_NUMBERS = {
    "people": (1, 10_000),
    "takes": (1, 10_000),
    "fps": (1, 240),
    "width": (16, 1920),
    "height": (16, 1920),
    "rooms": (1, 1_000_000),
    "seed": (0, 2**64 - 1),
}
_MAX_CLIPS, _MAX_SECONDS = 1_000_000, 86_400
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
    settings = _checked(numbers, actions, seconds)
    folder = Path(directory)
    _refuse_foreign(folder)
    if cut := [name for name in settings.actions if seconds < _SECONDS_TO_FINISH.get(name, 0)]:
        warn(f"Clips of {seconds:g} s may end before {', '.join(cut)} is over. Use 3 s or more.")

    with staged(folder.resolve()) as draft:
        draft.mkdir()
        with (draft / _TABLE).open("w", newline="", encoding="utf-8") as file:
            table = csv.writer(file, lineterminator="\n")
            table.writerow(_COLUMNS)
            total = people * takes * len(settings.actions)
            for clip in track(_clips(settings), "Rendering clips", total):
                table.writerow(_write_clip(draft, settings, *clip))
        settings.save(draft / _SETTINGS)
        _refuse_foreign(folder)  # again: files may have been put there during a long run
    return folder / _TABLE


def is_rendered(folder: str | Path) -> bool:
    """Whether `synth` made this folder."""
    return (Path(folder) / _SETTINGS).is_file()


def _clips(settings: SynthSettings) -> Iterator[tuple[str, int, int]]:
    return product(settings.actions, range(settings.people), range(settings.takes))


def _subject(person: int) -> str:
    return f"p{person + 1:02d}"


def _path(action: str, person: int, take: int) -> str:
    owner = f"e{person + 1:02d}" if action == "empty" else _subject(person)
    return f"{action}/{owner}-{take + 1:02d}.mp4"


def _stream(seed: int, purpose: str, *numbers: int) -> np.random.Generator:
    key = (zlib.crc32(purpose.encode()), *numbers)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def _write_clip(
    folder: Path, settings: SynthSettings, action: str, person: int, take: int
) -> tuple[str, ...]:
    """Render one clip, and return its row of the table."""
    figure = draw_figure(_stream(settings.seed, "figure", person), person)
    room_rng = _stream(settings.seed, f"room for {action}", person, take)
    if settings.rooms is not None:
        room_rng = _stream(settings.seed, "fixed room", int(room_rng.integers(settings.rooms)))
    room = draw_room(room_rng)
    motion_rng = _stream(settings.seed, f"motion for {action}", person, take)
    actors = stage(motion_rng, room, figure, action, settings.seconds)

    path, fps = _path(action, person, take), settings.fps
    (folder / action).mkdir(exist_ok=True)
    renderer = Renderer(room, settings.width, settings.height)
    stills = renderer.film(actors, round(settings.seconds * fps), fps)
    frames = (Frame(index / fps, pixels) for index, pixels in enumerate(stills))
    write_frames(folder / path, frames, fps=fps)
    who = (_subject(person), figure.build, figure.top) if actors else ("", "", "")
    return (path, action, *who)


def _checked(numbers: dict[str, int], actions: Sequence[str], seconds: float) -> SynthSettings:
    for name, value in numbers.items():
        least, most = _WHOLE_NUMBERS[name]
        if not isinstance(value, Integral) or not least <= int(value) <= most:
            raise InputError(f"{name} is {value!r}. Give a whole number from {least} to {most}.")
    fps = numbers["fps"]
    if not (isinstance(seconds, Real) and 0 < seconds <= _MAX_SECONDS):
        raise InputError(f"seconds is {seconds!r}. Give a length above 0, up to {_MAX_SECONDS}.")
    if round(seconds * fps) < 2:
        raise InputError(f"seconds is {seconds!r}. Give enough for two frames at {fps} a second.")

    names = [actions] if isinstance(actions, str) else list(dict.fromkeys(actions))
    unknown = [repr(name) for name in names if name not in ACTIONS]
    if unknown or not names:
        cause = f"There is no action {' or '.join(unknown)}" if unknown else "No action is given"
        raise InputError(f"{cause}. Choose from {', '.join(ACTIONS)}.")
    if (clips := int(numbers["people"]) * int(numbers["takes"]) * len(names)) > _MAX_CLIPS:
        raise InputError(f"{clips} clips is over the limit of {_MAX_CLIPS}. Lower people or takes.")
    whole = {name: int(value) for name, value in numbers.items()}
    return SynthSettings.model_validate({**whole, "actions": names, "seconds": float(seconds)})


def _refuse_foreign(folder: Path) -> None:
    """The folder is about to be replaced, so all that it holds must be an earlier run's."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder}: a file of this name exists. Choose a new or empty folder.")
    if Path.cwd().is_relative_to(folder.resolve()):
        raise InputError(f"{folder}: the working folder cannot be replaced. Name one inside it.")
    own: set[str] = set()
    if is_rendered(folder):
        earlier = SynthSettings.load(folder / _SETTINGS)
        own = {_SETTINGS, _TABLE, *earlier.actions, *(_path(*clip) for clip in _clips(earlier))}
    for path in folder.rglob("*"):
        if (name := path.relative_to(folder).as_posix()) not in own:
            raise InputError(
                f"{folder}: holds {name}, which synth did not write. Choose a new or empty folder."
            )

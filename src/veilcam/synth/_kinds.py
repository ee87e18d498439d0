"""The kinds of scene that can be rendered, each as a folder with a label table."""

import csv
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from veilcam.core.errors import warn
from veilcam.formats import SynthSettings
from veilcam.outputs import Output, not_newer_than
from veilcam.synth._arguments import captured_settings, eye_settings, scene_settings, still_settings
from veilcam.synth.capture import load_takes
from veilcam.synth.clips._captured import captured_paths, write_captured
from veilcam.synth.clips._staging import ACTIONS
from veilcam.synth.clips._write import clip_paths, write_clips
from veilcam.synth.eyes._write import eye_paths, write_eyes
from veilcam.synth.stills._write import still_paths, write_stills

_SETTINGS, _TABLE = "synth.json", "labels.csv"
_SCRIPTED_S = 3.0
_SECONDS_TO_FINISH = {"sit": 2.5, "bend": 2.0, "lie-down": 3.0, "fall": 2.5}

# Writes the media into a folder, and yields the table's header and then its rows.
Writer = Callable[[Path, SynthSettings], Iterable[Sequence[str]]]


def synth(
    directory: str | Path,
    *,
    people: int = 12,
    takes: int = 1,
    actions: Sequence[str] | None = None,
    motions: str | Path | None = None,
    seconds: float | None = None,
    fps: int = 15,
    width: int = 160,
    height: int = 120,
    rooms: int | None = None,
    seed: int = 0,
) -> Path:
    """Render labelled clips of mannequins in furnished rooms.

    Room, light and camera are drawn without regard to action or person, and every scripted action
    starts from standing near a seat, so the first frame says next to nothing about the label. The
    camera is 1.2 to 2.8 m high. In a fall, the hips land after 0.6 to 0.9 s; lying down takes over
    2 s. A fight is with a stranger, who is new in each clip. In a long clip, walking, standing,
    waving and fighting go on, and the other actions happen once. `attr_build` and `attr_top` are
    fully crossed over a multiple of four people.

    A BVH skeleton needs joints named `head`, and `hand`, `wrist`, `foot` or `ankle` with a side
    (`left`, `right`, `l` or `r`), in any case and with any prefix. Y or Z may be up. Only the
    bones' directions are copied, at 30 Hz, and the body is put on the floor unless it jumps or
    rests on something. A label's files are dealt out in turn, and it gets more clips if it has more
    files. With `seconds`, a clip shows the stretch of its file with most movement.

    Args:
        directory: A new or empty folder, or an earlier run's, which is replaced.
        people: The number of mannequins, each with its own build, clothes and gait.
        takes: The number of clips of each person doing each action.
        actions: Any of walk, stand, sit, bend, wave, lie-down, fall, fight and empty, or any of
            the labels of `motions`. By default, all.
        motions: A folder of BVH files, or one, for the cast to perform in place of the scripted
            actions. Labels come from a table beside them, their subfolders or their names.
        seconds: The length of a clip. By default it is 3, or with `motions` that of the take.
        fps: Frames a second.
        width: The width of a frame, in pixels.
        height: The height of a frame, in pixels.
        rooms: The number of fixed rooms and cameras. By default, each clip has its own.
        seed: Fixes every clip. A scripted one stays when people, takes or actions are added.

    Returns:
        The path of the folder's `labels.csv`.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     print(synth(folder, people=1, actions=["wave"], fps=2).read_text().split()[1])
    wave/p01-01.mp4,wave,p01,slim,light
    """
    numbers = {"people": people, "takes": takes, "fps": fps, "width": width, "height": height}
    numbers |= {"seed": seed} if rooms is None else {"seed": seed, "rooms": rooms}
    if motions is not None:
        captured = load_takes(motions, cached=False)  # a gait can identify its owner
        settings = captured_settings(captured, actions, seconds, **numbers)
        write = partial(write_captured, takes={take.name: take for take in captured})
        return _write_folder(Path(directory), settings, write, [Path(motions)])
    seconds = _SCRIPTED_S if seconds is None else seconds
    settings = scene_settings(actions, seconds, ACTIONS, **numbers)
    if cut := [name for name in settings.actions if seconds < _SECONDS_TO_FINISH.get(name, 0)]:
        warn(f"Clips of {seconds:g} s may end before {', '.join(cut)} is over. Use 3 s or more.")
    return _write_folder(Path(directory), settings)


def synth_eyes(
    directory: str | Path,
    *,
    people: int = 12,
    takes: int = 6,
    seconds: float = 5.0,
    fps: int = 10,
    width: int = 60,
    height: int = 36,
    seed: int = 0,
) -> Path:
    """Render sequences of close views of eyes, labelled with their gaze.

    The eyeball is a sphere in parallel projection. Gaze is a run of fixations joined by saccades,
    within 20 degrees of yaw and 15 of pitch; positive is to the image's right, and up. Each take
    changes the lamp, lets the camera slip, and offsets the gaze by up to 4 degrees.

    The gaze habits are planted, so leakage here says nothing of how far real people differ. There
    are no blinks, smooth pursuit, lashes, iris texture, glasses, refraction or noise.

    Args:
        directory: A new or empty folder, or an earlier run's, which is replaced.
        people: The number of people, each with their own eye, camera fit and gaze habits.
        takes: The number of sequences of each person.
        seconds: The length of a sequence.
        fps: Images a second.
        width: The width of an image, in pixels.
        height: The height of an image, in pixels.
        seed: Fixes every sequence. A sequence stays the same when people or takes are added.

    Returns:
        The path of the folder's `labels.csv`.
    """
    settings = eye_settings(
        seconds, people=people, takes=takes, fps=fps, width=width, height=height, seed=seed
    )
    return _write_folder(Path(directory), settings)


def synth_stills(
    directory: str | Path,
    *,
    images: int = 2000,
    people: int = 40,
    width: int = 320,
    height: int = 320,
    seed: int = 0,
) -> Path:
    """Render stills of restrooms, changing rooms and showers, with zero to four clothed mannequins.

    Images and people are split 8:1:1, and half of each split shows an abnormal activity.

    No room or figure is in two splits. Scenes, actors and counts of one to four people are equally
    common in both classes. 8% of the rooms are empty and count as normal, so the count alone is
    right 58% of the time. Nobody is drawn or counted inside a shut cubicle.

    Each activity varies a few scripted poses, so the test split has no new kind of pose. Every
    lying or crouching figure is abnormal. Some activities differ only by small props, which are
    lost at low resolution. Another size shows the same scenes, but another number of images or
    people deals them afresh.

    Args:
        directory: A new or empty folder, or an earlier run's, which is replaced.
        images: The number of stills, each in a room of its own.
        people: The number of mannequins that take the main part.
        width: The width of an image, in pixels.
        height: The height of an image, in pixels.
        seed: Fixes every image.

    Returns:
        The path of the folder's `labels.csv`.
    """
    settings = still_settings(images=images, people=people, width=width, height=height, seed=seed)
    return _write_folder(Path(directory), settings)


class SceneKind(NamedTuple):
    render: Callable[..., Path]  # the public function, whose keywords are the kind's options
    write: Writer
    media_paths: Callable[[SynthSettings], Iterable[str]]


# By the name that `veilcam synth --task` takes, and that synth.json stores.
SCENE_KINDS = {
    "action": SceneKind(synth, write_clips, clip_paths),
    "gaze": SceneKind(synth_eyes, write_eyes, eye_paths),
    "describe": SceneKind(synth_stills, write_stills, still_paths),
}


def is_rendered(folder: str | Path) -> bool:
    """Whether `synth`, `synth_eyes` or `synth_stills` made this folder."""
    return (Path(folder) / _SETTINGS).is_file()


def _write_folder(
    folder: Path, settings: SynthSettings, write: Writer | None = None, inputs: Sequence[Path] = ()
) -> Path:
    recognise = partial(_earlier_files, folder)
    output = Output.folder(folder, "synth", inputs=inputs, recognise=recognise)
    with output.writing() as draft:
        with (draft / _TABLE).open("w", newline="", encoding="utf-8") as file:
            rows = (write or SCENE_KINDS[settings.task].write)(draft, settings)
            csv.writer(file, lineterminator="\n").writerows(rows)
        settings.save(draft / _SETTINGS)
    return folder / _TABLE


def _earlier_files(folder: Path) -> list[str]:
    settings = SynthSettings.load(folder / _SETTINGS)
    paths = captured_paths if settings.motions else SCENE_KINDS[settings.task].media_paths
    return not_newer_than(folder / _SETTINGS, [_TABLE, *paths(settings)])

"""A folder of near-eye stills, labelled with their gaze."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from veilcam.core.progress import track
from veilcam.formats import SynthSettings
from veilcam.synth._arguments import eye_settings
from veilcam.synth._eye import draw_eye, draw_fit, draw_light
from veilcam.synth._eye_render import EyeRenderer
from veilcam.synth._folder import write_folder
from veilcam.synth._gaze import draw_habits, scanpath
from veilcam.synth._layout import still_path, subject, take_name, takes_of
from veilcam.synth._streams import stream

_COLUMNS = ("path", "subject", "group", "recording", "time", "yaw", "pitch")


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
    """Render `takes` sequences of one eye of each of `people`, and return the `labels.csv`.

    Each person has their own eye, fit of the camera and gaze habits. A take depends on the seed,
    its person and its number, and not on which other takes are asked for.
    """
    settings = eye_settings(
        seconds, people=people, takes=takes, fps=fps, width=width, height=height, seed=seed
    )
    return write_folder(Path(directory), settings, _COLUMNS, _write_takes)


def _write_takes(folder: Path, settings: SynthSettings) -> Iterator[tuple[str, ...]]:
    for take in track(takes_of(settings), "Rendering eyes", settings.people * settings.takes):
        yield from _write_take(folder, settings, *take)


def _write_take(
    folder: Path, settings: SynthSettings, person: int, take: int
) -> Iterator[tuple[str, ...]]:
    seed, name = settings.seed, take_name(person, take)
    renderer = EyeRenderer(
        draw_eye(stream(seed, "eye", person)),
        draw_fit(stream(seed, "fit", person), stream(seed, "slip", person, take)),
        draw_light(stream(seed, "light", person, take)),
        settings.width,
        settings.height,
    )
    habits = draw_habits(stream(seed, "habits", person))
    times_s = np.arange(settings.frames) / settings.fps
    # Rounded first, so that the table holds the very angles that were drawn.
    gazes = scanpath(stream(seed, "gaze", person, take), habits, times_s).round(3)
    (folder / name).mkdir()
    for index, (time_s, (yaw, pitch)) in enumerate(zip(times_s, gazes, strict=True)):
        path = still_path(person, take, index)
        Image.fromarray(renderer.still(yaw, pitch)).save(folder / path)
        yield (path, subject(person), name, name, f"{time_s:.4f}", f"{yaw:.3f}", f"{pitch:.3f}")

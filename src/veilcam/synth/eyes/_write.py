"""A folder of near-eye stills, labelled with their gaze."""

from collections.abc import Iterator
from itertools import product, starmap
from pathlib import Path

import numpy as np
from PIL import Image

from veilcam.core.progress import track
from veilcam.formats import SynthSettings
from veilcam.synth._names import subject, take_name
from veilcam.synth._streams import stream
from veilcam.synth.eyes._appearance import draw_eye, draw_fit, draw_light
from veilcam.synth.eyes._gaze import draw_habits, scanpath
from veilcam.synth.eyes._render import EyeRenderer

_COLUMNS = ("path", "subject", "group", "recording", "time", "yaw", "pitch")


def eye_paths(settings: SynthSettings) -> Iterator[str]:
    stills = product(range(settings.people), range(settings.takes), range(settings.frames))
    return starmap(_still_path, stills)


def write_eyes(folder: Path, settings: SynthSettings) -> Iterator[tuple[str, ...]]:
    yield _COLUMNS
    takes = product(range(settings.people), range(settings.takes))
    for take in track(takes, "Rendering eyes", settings.people * settings.takes):
        yield from _write_take(folder, settings, *take)


def _still_path(person: int, take: int, index: int) -> str:
    return f"{take_name(person, take)}/{index:06d}.png"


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
        path = _still_path(person, take, index)
        Image.fromarray(renderer.still(yaw, pitch)).save(folder / path)
        yield (path, subject(person), name, name, f"{time_s:.4f}", f"{yaw:.3f}", f"{pitch:.3f}")

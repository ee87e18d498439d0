"""A folder of stills, labelled with the answers to the describe task's four questions."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from veilcam.core.progress import track
from veilcam.formats import SynthSettings
from veilcam.synth._names import subject
from veilcam.synth._streams import stream
from veilcam.synth.renderer._render import Renderer
from veilcam.synth.stills._activities import ABNORMAL
from veilcam.synth.stills._plan import plan_shots
from veilcam.synth.stills._tableau import compose

_COLUMNS = ("path", "label", "abnormal", "people", "scene", "subject", "group", "split")


def still_paths(settings: SynthSettings) -> list[str]:
    return [f"images/{index + 1:06d}.png" for index in range(settings.images or 0)]


def write_stills(folder: Path, settings: SynthSettings) -> Iterator[tuple[str, ...]]:
    yield _COLUMNS
    paths = still_paths(settings)
    (folder / paths[0]).parent.mkdir()
    shots = plan_shots(len(paths), settings.people, settings.seed)
    for index, shot in enumerate(track(shots, "Rendering stills", len(paths))):
        tableau = compose(shot, settings.seed, index)
        renderer = Renderer(tableau.room, settings.width, settings.height)
        pixels = renderer.still(tableau.figures + tableau.scenery)
        if stream(settings.seed, "handedness of room", index).random() < 0.5:
            pixels = pixels[:, ::-1]
        image = Image.fromarray(np.rint(255 * pixels).astype(np.uint8))
        image.save(folder / paths[index], compress_level=3)
        yield (
            paths[index],
            shot.activity.label,
            "yes" if shot.activity in ABNORMAL else "no",
            str(shot.people),
            shot.scene,
            "" if shot.person is None else subject(shot.person),
            Path(paths[index]).stem,
            shot.split,
        )

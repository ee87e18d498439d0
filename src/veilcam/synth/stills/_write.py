"""A folder of stills, labelled with the answers to the describe task's four questions."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from veilcam.core.progress import track
from veilcam.formats import SynthSettings
from veilcam.synth._arguments import still_settings
from veilcam.synth._folder import write_folder
from veilcam.synth._layout import image_name, image_path, subject
from veilcam.synth._render import Renderer
from veilcam.synth._streams import stream
from veilcam.synth.stills._activities import ABNORMAL
from veilcam.synth.stills._plan import plan_shots
from veilcam.synth.stills._tableau import compose

_COLUMNS = ("path", "label", "abnormal", "people", "scene", "subject", "group", "split")


def synth_stills(
    directory: str | Path,
    *,
    images: int = 2000,
    people: int = 40,
    width: int = 320,
    height: int = 320,
    seed: int = 0,
) -> Path:
    """Render stills of restrooms, changing rooms and showers, and return the `labels.csv`.

    Images and cast are split 8:1:1, and half of each split shows an abnormal activity. Every
    image has a room of its own, with zero to four clothed mannequins.
    """
    settings = still_settings(images=images, people=people, width=width, height=height, seed=seed)
    return write_folder(Path(directory), settings, _COLUMNS, _write_images)


def _write_images(folder: Path, settings: SynthSettings) -> Iterator[tuple[str, ...]]:
    images = settings.images or 0
    (folder / image_path(0)).parent.mkdir()
    shots = plan_shots(images, settings.people, settings.seed)
    for index, shot in enumerate(track(shots, "Rendering stills", images)):
        tableau = compose(shot, settings.seed, index)
        renderer = Renderer(tableau.room, settings.width, settings.height)
        pixels = renderer.still(tableau.figures + tableau.scenery)
        if stream(settings.seed, "handedness of room", index).random() < 0.5:
            pixels = pixels[:, ::-1]
        picture = Image.fromarray(np.rint(255 * pixels).astype(np.uint8))
        picture.save(folder / image_path(index), compress_level=3)
        yield (
            image_path(index),
            shot.activity.label,
            "yes" if shot.activity in ABNORMAL else "no",
            str(shot.people),
            shot.scene,
            "" if shot.person is None else subject(shot.person),
            image_name(index),
            shot.split,
        )

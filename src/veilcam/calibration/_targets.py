"""The images to show a camera. Lengths are in frame widths."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from veilcam.core.errors import InputError
from veilcam.optics import to_srgb
from veilcam.outputs import Output

# Shares of the width and height, far enough in for a wide PSF to stay in the frame.
PLACES = {
    "centre": (0.5, 0.5),
    "top-left": (0.15, 0.2),
    "top-right": (0.85, 0.2),
    "bottom-left": (0.15, 0.8),
    "bottom-right": (0.85, 0.8),
}
POINT_DIAMETER = 0.006
DISC_DIAMETER = 0.2

_SLANT = math.radians(5)
_SIDES_PX = range(120, 8193)
_PRINTED_PX, _PRINTED_INCHES = 3000, (10.0, 7.5)  # inside the margins of both A4 and Letter

_INSTRUCTIONS = """\
Calibrating a covered camera

Show each picture full screen in a dark room, so that it just fills the camera's frame. Then
move nothing. Lock focus, white balance and gain. Turn off sharpening and HDR. Set the exposure
so that white is not burnt out.

Save each capture in a new folder, as an image or a few seconds of video, under its target's name.

  edge                needed    sharpness (MTF50)
  disc                needed    veiling glare
  point-centre        optional  the shape of the blur there; also point-top-left,
                                point-top-right, point-bottom-left and point-bottom-right
  white               advised   shading, which would otherwise read as glare
  white-bare          optional  transmittance and colour: white.png without the film, at the
                                exposure of white, or with the exposure in both names
  dark                optional  the black level and hot pixels: dark.png, or cover the lens

Take each point at two or three exposures, about four times apart. The shortest must not burn out.
Add the exposure to the name, or just a number if you do not know it. EXIF exposures are read too.

  point-centre_8ms.jpg   point-centre_32ms.jpg   dark_8ms.jpg   dark_32ms.jpg
  point-centre_1.jpg     point-centre_2.jpg      dark_1.jpg     dark_2.jpg

Then run:

  veilcam calibrate measure CAPTURES --out camera.json

targets.pdf holds the same pictures for printing. Light the paper evenly. Ink reflects a few
percent, which reads as glare, and a printed point is too faint for thick film: use a small LED.
"""


def calibration_targets(directory: str | Path, *, width: int = 1920, height: int = 1080) -> Path:
    """Write PNG targets for a screen, a PDF of them to print, and instructions.

    Args:
        directory: The folder to write.
        width: The screen's width in pixels.
        height: The screen's height in pixels.

    Returns:
        The folder.
    """
    directory = Path(directory)
    if width not in _SIDES_PX or height not in _SIDES_PX or not 1 / 3 <= width / height <= 3:
        raise InputError(
            f"targets of {width} x {height} pixels cannot be drawn. Give sides of "
            f"{_SIDES_PX[0]} to {_SIDES_PX[-1]}, neither over three times the other."
        )
    # Captures have the targets' names, so without a manifest none is taken for a target.
    with Output.folder(directory, "calibrate targets").writing() as draft:
        for name, light in _targets(width, height):
            coded = to_srgb(torch.from_numpy(light)).mul(255).round().byte().numpy()
            Image.fromarray(coded).save(draft / f"{name}.png")
        _write_pdf(draft / "targets.pdf", width, height)
        (draft / "instructions.txt").write_text(_INSTRUCTIONS, encoding="utf-8")
    return directory


def _write_pdf(path: Path, width: int, height: int) -> None:
    scale = _PRINTED_PX / max(width, height)
    first, *others = (
        Image.fromarray(light > 0.5)
        for _, light in _targets(round(width * scale), round(height * scale))
    )
    dpi = max(np.divide(sorted(first.size, reverse=True), _PRINTED_INCHES))
    first.save(path, save_all=True, append_images=others, resolution=dpi, title="veilcam targets")


def _targets(width: int, height: int) -> Iterator[tuple[str, np.ndarray]]:
    """Linear light, in which a pixel on a border holds its covered share."""
    y = np.arange(height, dtype=np.float32)[:, None] + 0.5
    x = np.arange(width, dtype=np.float32) + 0.5

    def spot(place: str, diameter: float) -> np.ndarray:
        across, down = PLACES[place]
        inside = diameter * width / 2 - np.hypot(x - across * width, y - down * height)
        return np.asarray((inside + 0.5).clip(0, 1))

    yield "edge", (x - width / 2 + (y - height / 2) * math.tan(_SLANT) + 0.5).clip(0, 1)
    yield "disc", 1 - spot("centre", DISC_DIAMETER)
    for place in PLACES:
        yield f"point-{place}", spot(place, POINT_DIAMETER)
    yield "white", np.ones((height, width), np.float32)
    yield "dark", np.zeros((height, width), np.float32)

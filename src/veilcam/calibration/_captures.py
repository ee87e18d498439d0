"""Which file shows which target, and at what exposure."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import ExifTags, Image

from veilcam.calibration._targets import PLACES
from veilcam.core.errors import InputError, warn
from veilcam.media import MEDIA_SUFFIXES, visible_entries

PLOTS_SUFFIX = ".plots.png"

_TARGETS = ["edge", "disc", "white-bare", "white", "dark", *(f"point-{at}" for at in PLACES)]
_NAME = re.compile(rf"({'|'.join(_TARGETS)})(?![a-z])-?(.*)")
_EXPOSURE = re.compile(r"(\d+(?:[.,]\d+)?)-?(us|ms|s)(?![a-z])")
_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1.0}


@dataclass(frozen=True)
class Capture:
    path: Path
    tag: str  # what follows the target's name
    exposure_s: float | None


def find_captures(folder: Path) -> dict[str, list[Capture]]:
    """The captures of each target that has any."""
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder. Name the folder that holds the captures.")
    found: dict[str, list[Capture]] = {}
    for path in visible_entries(folder):
        is_media = path.suffix.lower() in MEDIA_SUFFIXES
        if path.name.endswith(PLOTS_SUFFIX) or not (is_media or path.is_dir()):
            continue
        name = re.sub(r"[\s_-]+", "-", (path.stem if is_media else path.name).lower())
        if match := _NAME.fullmatch(name.replace("center", "centre")):
            target, tag = match.groups()
            exposure = _named_exposure(tag) or _exif_exposure(path)
            found.setdefault(target, []).append(Capture(path, tag, exposure))
        elif is_media:
            warn(f"left out, as its name starts with none of {', '.join(_TARGETS)}.", about=path)
    return found


def matching_dark(capture: Capture, darks: list[Capture]) -> Capture | None:
    """The dark frame of the same exposure, else of the same tag, else one with no tag."""
    possible = []
    for dark in darks:
        if not (capture.exposure_s and dark.exposure_s):
            possible.append(dark)
        elif 0.9 < capture.exposure_s / dark.exposure_s < 1.1:
            return dark
    return next((dark for tag in (capture.tag, "") for dark in possible if dark.tag == tag), None)


def _named_exposure(tag: str) -> float | None:
    match = _EXPOSURE.search(tag)
    return float(match[1].replace(",", ".")) * _SECONDS[match[2]] if match else None


def _exif_exposure(path: Path) -> float | None:
    """Seconds at ISO 100. A damaged file is reported when its pixels are read."""
    unreadable = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)
    with suppress(KeyError, TypeError, *unreadable), Image.open(path) as image:
        exif = image.getexif()
        tags = dict(exif) | exif.get_ifd(ExifTags.IFD.Exif)
        gain = float(tags.get(ExifTags.Base.ISOSpeedRatings) or 100) / 100
        exposure = float(tags[ExifTags.Base.ExposureTime]) * gain
        return exposure if exposure > 0 else None
    return None

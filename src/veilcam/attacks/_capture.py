"""Raw captures: telling them from coded footage, and coding them as a camera would."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from veilcam.attacks._method import as_frames, batches
from veilcam.media import Frame, read_image, visible_entries
from veilcam.optics import MID_GREY, Optic, to_srgb
from veilcam.optics._psf import Psf
from veilcam.optics._psf_file import load_psf

_LOSSLESS_IMAGES = (".png", ".tif", ".tiff", ".pgm", ".pnm", ".ppm")
_BRIGHTEST = 0.5  # leaves room for later frames


def is_lossless(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (*_LOSSLESS_IMAGES, ".npy")


def looks_raw(path: Path) -> bool:
    """Cameras store coded pictures in 8 bits, and raw ones in more."""
    if path.is_file() and path.suffix.lower() == ".npy":
        return bool(np.load(path, mmap_mode="r").dtype.name == "uint16")
    files = visible_entries(path) if path.is_dir() else [path]
    image = next((file for file in files if file.suffix.lower() in _LOSSLESS_IMAGES), None)
    stored = cv2.imdecode(np.fromfile(image, np.uint8), cv2.IMREAD_UNCHANGED) if image else None
    return stored is not None and stored.itemsize > 1


def develop(frames: Iterable[Frame], optic: Optic) -> Iterator[Frame]:
    """Subtract the dark level, expose by the first frame, and code as sRGB."""
    dark = gain = None
    for times, raw in batches(frames):
        if dark is None or gain is None:
            # A level above the capture's own comes from a PSF that was stored on another scale.
            dark = min(_dark_level(optic), float(raw[0].median()))
            light = (raw[0] - dark).clamp_min(1e-9)
            gain = min(MID_GREY / float(light.mean()), _BRIGHTEST / float(light.max()))
        yield from as_frames(times, to_srgb((raw - dark) * gain))


def _dark_level(optic: Optic) -> float:
    """That of the PSF file, which the same sensor recorded."""
    sensor = optic.sensor
    if not isinstance(sensor, Psf):
        return 0.0
    if sensor.dark is not None or sensor.file.suffix.lower() == ".npy":
        return sensor.dark or 0.0
    return float(read_image(sensor.file)[0, 0, 0] - load_psf(sensor.file, None)[0, 0, 0])

"""Raw captures: telling them from coded footage, and coding them as a camera would."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from veilcam.attacks.reconstruction._method import as_frames, batches
from veilcam.core.errors import warn
from veilcam.media import Frame, frame_files, read_stored_image
from veilcam.optics import BAYER_WARNING, MID_GREY, Optic, Psf, is_bayer_mosaic, to_srgb

_LOSSLESS_IMAGES = (".png", ".tif", ".tiff", ".pgm", ".pnm", ".ppm")
_BRIGHTEST = 0.5  # leaves room for later frames
_DARK_TOLERANCE, _ONE_COUNT = 1.1, 1 / 65535


def is_lossless(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (*_LOSSLESS_IMAGES, ".npy")


def looks_raw(path: Path) -> bool:
    """Cameras store coded images in 8 bits, and raw ones in more."""
    if path.is_file() and path.suffix.lower() == ".npy":
        return bool(np.load(path, mmap_mode="r").dtype.name == "uint16")
    files = frame_files(path) if path.is_dir() else [path]
    image = next((file for file in files if file.suffix.lower() in _LOSSLESS_IMAGES), None)
    return image is not None and (read_stored_image(image).bits or 32) > 8


def develop(frames: Iterable[Frame], optic: Optic) -> Iterator[Frame]:
    """Subtract the dark level, expose by the first frame, and code as sRGB."""
    dark = gain = None
    for times, raw in batches(frames):
        if dark is None or gain is None:
            dark = _dark_level(optic, float(raw[0].median()))
            light = (raw[0] - dark).clamp_min(1e-9)
            if is_bayer_mosaic(light.permute(1, 2, 0).cpu().numpy()):
                warn(f"The measurement {BAYER_WARNING}")
            gain = min(MID_GREY / float(light.mean()), _BRIGHTEST / float(light.max()))
        yield from as_frames(times, to_srgb((raw - dark) * gain))


def _dark_level(optic: Optic, median: float) -> float:
    """That of the PSF file, which the same sensor recorded. `median` is the capture's."""
    if not isinstance(optic.last_optic, Psf):
        return 0.0
    dark = optic.last_optic.measured.dark
    if dark > _DARK_TOLERANCE * median + _ONE_COUNT:
        warn(
            "The PSF's dark level is above most of the measurement, so the two are on different "
            "scales, and the measurement keeps its own. Store both alike, or subtract it first."
        )
        return 0.0
    return min(max(dark, 0.0), median)

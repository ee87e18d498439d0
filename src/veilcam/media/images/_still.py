"""Still images, upright and with all their bits."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile

from veilcam.core.errors import InputError, warn
from veilcam.media._frame import (
    DEFAULT_FPS,
    MAX_PIXELS,
    MediaInfo,
    PendingFrame,
    check_pixels,
    resize,
    to_rgb,
    to_unit_range,
    upright,
)
from veilcam.media.images._heif import brand, read_heif
from veilcam.media.images._tiff import is_tiff, open_tiff

_FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "WEBP")
# Noise may overshoot 0..1 a little; values this far out are on another scale.
_OTHER_SCALE = 2.0


class StoredImage(NamedTuple):
    pixels: np.ndarray  # float32 (height, width, 3)
    bits: int | None  # of each sample; None for floats, which have no white level


class StillImage:
    def __init__(self, path: Path) -> None:
        self._pixels = read_image(path)
        height, width = self._pixels.shape[:2]
        self.info = MediaInfo(height, width, DEFAULT_FPS, duration=None, frames=1, still=True)

    def frames(self, start: float) -> Iterator[PendingFrame]:
        yield PendingFrame(0.0, partial(resize, self._pixels))


def read_image(path: Path) -> np.ndarray:
    """Return an image as upright float32 RGB in 0..1, with transparent parts black.

    Args:
        path: The image file. Of an animation or a stack, the first frame is read, with a warning.
    """
    return in_unit_range(path, read_stored_image(path).pixels)


def read_stored_image(path: Path) -> StoredImage:
    """Read as `read_image` does, but keep floats as they are stored, even outside 0..1.

    Args:
        path: The image file. Whole numbers in it are divided by their white level.
    """
    with reading_image(path):
        several = False
        if is_tiff(path):
            with open_tiff(path) as pages:
                (pixels, bits), several = pages.read(0), len(pages) > 1
        elif brand(path):
            pixels, bits = read_heif(path)
        else:
            with open_image(path) as image:
                several, bits = is_animated(image), _bits(image)
                deep = _is_deep_colour(image)
                pixels = _deep_colour(path, image) if deep else pillow_pixels(image)
        if not (pixels.size and np.isfinite(pixels).all()):
            raise ValueError("it is empty, or holds NaN or infinity")
    if several:
        warn("holds several pictures; only the first is read.", about=path)
    return StoredImage(opaque_rgb(pixels), bits)


@contextmanager
def reading_image(path: Path) -> Iterator[None]:
    """Turn what the decoders raise into a message."""
    try:
        yield
    except InputError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise InputError(
            f"{path}: over the limit of {MAX_PIXELS:,} pixels a frame. Scale it down first."
        ) from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, cv2.error) as error:
        cause = "unknown format" if isinstance(error, Image.UnidentifiedImageError) else error
        raise InputError(
            f"{path}: not a readable image ({cause}). Copy it again, or save it as PNG."
        ) from error


@contextmanager
def open_image(path: Path) -> Iterator[ImageFile.ImageFile]:
    with warnings.catch_warnings():
        warnings.simplefilter("error", Image.DecompressionBombWarning)
        image = Image.open(path, formats=_FORMATS)
    with image:
        check_pixels(path, image.height, image.width)
        yield image


def is_animated(image: Image.Image) -> bool:
    # A JPEG's further images are previews and depth maps.
    return image.format != "MPO" and getattr(image, "is_animated", False)


def opaque_rgb(pixels: np.ndarray) -> np.ndarray:
    """Transparent parts are black, as they send no light."""
    if pixels.ndim == 3 and pixels.shape[2] == 4:
        pixels = pixels[..., :3] * pixels[..., 3:]
    return np.ascontiguousarray(to_rgb(pixels), np.float32)


def in_unit_range(path: Path, pixels: np.ndarray) -> np.ndarray:
    """Clip floats that overshoot 0..1, and refuse those on another scale."""
    low, high = pixels.min(), pixels.max()
    if not (low > -_OTHER_SCALE and high < _OTHER_SCALE):
        raise InputError(
            f"{path}: has values from {low:g} to {high:g}, so its white level is unknown. "
            "Save finite values in 0..1, or uint8 or uint16."
        )
    if low < 0 or high > 1:
        warn("values outside 0..1 are clipped.", about=path)
        return pixels.clip(0, 1)
    return pixels


def pillow_pixels(image: Image.Image) -> np.ndarray:
    if image.mode == "F":
        pixels = np.array(image)
    elif image.mode.startswith("I"):
        pixels = np.asarray(image).astype(np.float32) / 65535
    else:
        mode = "RGBA" if image.has_transparency_data else "RGB"
        pixels = to_unit_range(np.asarray(image.convert(mode)))
    return upright(pixels, _orientation(image))


def _orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def _bits(image: ImageFile.ImageFile) -> int | None:
    if image.mode == "F":
        return None
    if image.mode.startswith("I") or _is_deep_colour(image):
        return (_netpbm_white(image) or 65535).bit_length()
    return 8


def _is_deep_colour(image: ImageFile.ImageFile) -> bool:
    """Whether the image has more than 8 bits that Pillow would drop."""
    if image.mode not in ("RGB", "RGBA") or image.format not in ("PNG", "PPM"):
        return False
    return ";16" in str(image.tile[0][3]) or _netpbm_white(image) > 255


def _netpbm_white(image: ImageFile.ImageFile) -> int:
    """The white level that a PPM header declares, or 0."""
    decoder, _, _, arguments = image.tile[0]
    return arguments[-1] if decoder.startswith("ppm") and isinstance(arguments, tuple) else 0


def _deep_colour(path: Path, image: ImageFile.ImageFile) -> np.ndarray:
    white = _netpbm_white(image) or 65535
    samples = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None:
        raise ValueError("its pixels are damaged")
    samples = upright(samples, _orientation(image))
    order = cv2.COLOR_BGRA2RGBA if samples.shape[2] == 4 else cv2.COLOR_BGR2RGB
    return cv2.cvtColor(samples, order).astype(np.float32) / white


def is_made_by(path: Path, software: str) -> bool:
    """Whether an image's metadata names `software` as its maker."""
    with suppress(OSError), Image.open(path) as image:
        return image.info.get("Software") == software
    return False

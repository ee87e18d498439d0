"""Still images, upright and with all their bits."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps

from veilcam._errors import InputError, warn
from veilcam.media._frame import (
    DEFAULT_FPS,
    MAX_PIXELS,
    MediaInfo,
    PendingFrame,
    check_pixels,
    resize,
    to_rgb,
    to_unit_range,
)

_FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")


class StillImage:
    def __init__(self, path: Path) -> None:
        self._pixels = read_image(path)
        height, width = self._pixels.shape[:2]
        self.info = MediaInfo(height, width, DEFAULT_FPS, duration=None, frames=1, still=True)

    def frames(self, start: float) -> Iterator[PendingFrame]:
        yield PendingFrame(0.0, partial(resize, self._pixels))


def read_image(path: Path) -> np.ndarray:
    """Float32 RGB in 0..1. Transparent parts are black, as they send no light."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            image = Image.open(path, formats=_FORMATS)
        with image:
            check_pixels(path, image.height, image.width)
            # A JPEG's further pictures are previews and depth maps.
            if image.format != "MPO" and getattr(image, "is_animated", False):
                warn(f"{path}: holds several pictures; only the first is read.")
            pixels = _deep_colour(path, image) if _is_deep_colour(image) else _pixels(image)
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
    if pixels.ndim == 3 and pixels.shape[2] == 4:
        pixels = pixels[..., :3] * pixels[..., 3:]
    return to_rgb(pixels)


def _pixels(image: Image.Image) -> np.ndarray:
    ImageOps.exif_transpose(image, in_place=True)
    if not image.mode.startswith(("I", "F")):
        mode = "RGBA" if image.has_transparency_data else "RGB"
        return to_unit_range(np.asarray(image.convert(mode)))
    white = 1 if image.mode == "F" else 65535
    pixels = np.asarray(image).astype(np.float32) / white
    if not (pixels.min() >= 0 and pixels.max() <= 1):
        raise ValueError(f"its values are not all in 0..{white}")
    return pixels


def _is_deep_colour(image: ImageFile.ImageFile) -> bool:
    """Whether the image has more than 8 bits that Pillow would drop."""
    if image.mode not in ("RGB", "RGBA") or image.format not in ("PNG", "PPM", "TIFF"):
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
    # OpenCV turns a TIFF upright itself.
    if image.format != "TIFF":
        samples = _upright(samples, image.getexif().get(ExifTags.Base.Orientation, 1))
    order = cv2.COLOR_BGRA2RGBA if samples.shape[2] == 4 else cv2.COLOR_BGR2RGB
    return cv2.cvtColor(samples, order).astype(np.float32) / white


def _upright(samples: np.ndarray, exif_orientation: int) -> np.ndarray:
    if exif_orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(0, 1)
    if exif_orientation in (2, 3, 6, 7):
        samples = samples[:, ::-1]
    if exif_orientation in (3, 4, 7, 8):
        samples = samples[::-1]
    return np.ascontiguousarray(samples)

"""TIFF files through tifffile: any layout and depth, and never a thumbnail or a mask."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from veilcam.core.errors import InputError, warn
from veilcam.media._frame import check_pixels, refuse_camera_raw, upright

if TYPE_CHECKING:
    from tifffile import TiffFile

_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ORIENTATION = 274
_CANON_RAW = b"CR\2"
_MOST_SAMPLES = 8


def is_tiff(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in _SIGNATURES


@contextmanager
def open_tiff(path: Path) -> Iterator["TiffPages"]:
    """Damage is raised as ValueError."""
    try:
        import tifffile  # only here, since `watch` may be installed without it
    except ImportError as error:
        raise InputError(
            f"{path}: reading TIFF needs two more packages. Run: pip install tifffile imagecodecs"
        ) from error
    with _damage_as_value_error():
        file = tifffile.TiffFile(path)
    with file:
        with _damage_as_value_error():
            pages = TiffPages(path, file)
        yield pages


@contextmanager
def _damage_as_value_error() -> Iterator[None]:
    try:
        yield
    except ValueError:
        raise
    except Exception as error:  # each of tifffile's codecs has an exception of its own
        raise ValueError(f"damaged TIFF: {error}") from error


class TiffPages:
    """The images at full size, in order."""

    def __init__(self, path: Path, file: "TiffFile") -> None:
        self._file = file
        pages: list[Any] = [page.aspage() for page in file.pages]
        pages += [child.aspage() for page in pages for child in page.pages or ()]
        file.filehandle.seek(8)
        kinds = {getattr(page.photometric, "name", "") for page in pages}
        if kinds & {"CFA", "LINEAR_RAW"} or file.filehandle.read(3) == _CANON_RAW:
            refuse_camera_raw(path)
        pages = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages
        main = max(pages, key=lambda page: page.imagelength * page.imagewidth)
        self._pages = [page for page in pages if page.shape == main.shape]
        check_pixels(path, main.imagelength, main.imagewidth)
        if main.imagedepth > 1 or main.samplesperpixel > _MOST_SAMPLES:
            raise ValueError(f"a TIFF of shape {main.shape} is not a picture")
        if len(self._pages) < len(pages):
            warn("holds pictures of several sizes; only the largest are read.", about=path)
        self._rows_as_pages = False
        if file.is_shaped or file.is_imagej or file.is_ome:
            series = file.series[0]
            if series.size > math.prod(main.shape) * len(pages):
                raise ValueError("its later frames have no pages, as in ImageJ's files over 4 GB")
            channels = series.shape[series.axes.index("C")] if "C" in series.axes else 1
            if channels > 1 and main.samplesperpixel == 1:
                raise ValueError("its pages are channels, whose colours are unknown")
            # tifffile stores (height, width, 3) as a page for each row, unless told that it is RGB.
            sides = [side for side in series.shape if side > 1]
            self._rows_as_pages = len(sides) == 3 and main.shape == (sides[1], 3)

    def __len__(self) -> int:
        return 1 if self._rows_as_pages else len(self._pages)

    def read(self, index: int) -> tuple[np.ndarray, int | None]:
        """Return grey or RGB over its white level, and its bits (None for floats)."""
        page = self._pages[index]
        with _damage_as_value_error():
            ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
            if max(ends) > self._file.filehandle.size:
                raise ValueError("it is cut short")
            if self._rows_as_pages:
                samples = np.stack([row.asarray() for row in self._pages])
            else:
                planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
                samples = np.concatenate(list(planes), axis=2)
            pixels = _colours(page, samples)
            bits = None if samples.dtype.kind == "f" else int(np.max(page.bitspersample))
            return upright(pixels, page.tags.valueof(_ORIENTATION, 1)), bits


def _colours(page: Any, samples: np.ndarray) -> np.ndarray:
    kind = page.photometric.name
    if kind == "PALETTE":
        # Some programs write an 8-bit palette into the 16-bit table.
        white = 65535 if page.colormap.max() > 255 else 255
        return page.colormap.T[samples[..., 0]] / np.float32(white)
    pixels = _over_white(samples, int(np.max(page.bitspersample)))
    # An associated alpha is already multiplied in, and other extra samples are not colours.
    extras = [extra.name for extra in page.extrasamples]
    first_extra = pixels.shape[2] - len(extras)
    alpha = first_extra + extras.index("UNASSALPHA") if "UNASSALPHA" in extras else None
    if kind == "SEPARATED" and first_extra == 4:
        colours = (1 - pixels[..., :3]) * (1 - pixels[..., 3:4])
    elif kind == "RGB" or (kind == "YCBCR" and "JPEG" in page.compression.name):
        colours = pixels[..., :3]
    elif kind in ("MINISBLACK", "MINISWHITE"):
        colours = pixels if pixels.shape[2] == 3 and not alpha else pixels[..., :1]
        colours = 1 - colours if kind == "MINISWHITE" else colours
    elif kind == "YCBCR" and samples.dtype == np.uint8:
        colours = cv2.cvtColor(samples[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB) / np.float32(255)
    else:
        raise ValueError(f"its colours are {kind}, not RGB or grey")
    return colours * pixels[..., alpha, None] if alpha else colours


def _over_white(samples: np.ndarray, bits: int) -> np.ndarray:
    if samples.dtype.kind == "f":
        with np.errstate(over="ignore"):  # the caller refuses what is not finite
            return samples.astype(np.float32)
    if samples.dtype.kind not in "biu":
        raise ValueError(f"its samples are {samples.dtype}")
    # Programs widen 16-bit images to 32 bits without scaling them.
    white = 2 ** min(bits, 16) - 1
    if samples.min() < 0 or samples.max() > white:
        raise ValueError(f"its values are not all in 0..{white}")
    return samples.astype(np.float32) / white

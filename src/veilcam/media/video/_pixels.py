"""A decoded video frame to float RGB, as a player shows it."""

from typing import NamedTuple, Self

import cv2
import numpy as np
from av import VideoFrame, VideoStream
from av.container import InputContainer
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from veilcam.media._frame import resize, to_rgb, to_unit_range, upright
from veilcam.media.video._container import Crop, container_crop

ACCURATE_AREA = (
    Interpolation.AREA
    | Interpolation.ACCURATE_RND
    | Interpolation.FULL_CHR_H_INT
    | Interpolation.FULL_CHR_H_INP
)
BT709, UNSPECIFIED, BT601 = 1, 2, 6  # colour matrices, as ITU-T H.273 numbers them
_LEAST_LEFT = 3  # times the size wanted, so that its rounding to 8 bits still averages out


class View(NamedTuple):
    """What a player does to a frame before showing it, in this order."""

    crop: Crop = Crop()
    pixel_aspect: float = 1.0  # a pixel's width over its height
    orientation: int = 1  # as EXIF numbers it

    @classmethod
    def of(cls, container: InputContainer, stream: VideoStream, first: VideoFrame) -> Self:
        aspect = float(stream.sample_aspect_ratio or 1)
        return cls(container_crop(container, stream), aspect, _orientation(first))

    def visible(self, frame: VideoFrame) -> tuple[range, range]:
        """The rows and columns that are shown. A crop that would leave nothing is ignored."""
        top, bottom, left, right = self.crop
        rows, columns = range(top, frame.height - bottom), range(left, frame.width - right)
        return (rows, columns) if rows and columns else (range(frame.height), range(frame.width))

    def size(self, frame: VideoFrame) -> tuple[int, int]:
        rows, columns = self.visible(frame)
        return self.turned(len(rows), max(1, round(len(columns) * self.pixel_aspect)))

    def turned(self, height: int, width: int) -> tuple[int, int]:
        return (width, height) if self.orientation >= 5 else (height, width)


def _orientation(frame: VideoFrame) -> int:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1
    # The matrix shows the point (x, y) at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    first, flip_x, flip_y = (5, c < 0, b < 0) if abs(b) > abs(a) else (1, a < 0, d < 0)
    return first + ((0, 3), (1, 2))[flip_x][flip_y]


class Converter:
    """Converts the frames of one video, keeping FFmpeg's scaler between them."""

    def __init__(self, view: View) -> None:
        self.view = view
        self._reformatter = VideoReformatter()

    def __call__(self, frame: VideoFrame, height: int, width: int) -> np.ndarray:
        height, width = self.view.turned(height, width)
        rows, columns = self.view.visible(frame)
        shown = np.s_[rows.start : rows.stop, columns.start : columns.stop]
        layout = frame.format
        if layout.is_rgb or layout.has_palette or len(layout.components) < 3:
            pixels = to_rgb(resize(self._from_rgb_or_grey(frame)[shown], height, width))
        elif (len(rows), len(columns)) == (frame.height, frame.width):
            pixels = self._from_yuv(frame, height, width)
        else:
            pixels = resize(self._from_yuv(frame, frame.height, frame.width)[shown], height, width)
        return upright(pixels, self.view.orientation)

    def _from_rgb_or_grey(self, frame: VideoFrame) -> np.ndarray:
        # FFmpeg's scaler passes through YUV, so only a plain repacking keeps these exact.
        layout = frame.format
        deep = layout.components[0].bits > 8
        in_colour = layout.is_rgb or layout.has_palette
        limited = not in_colour and frame.color_range == ColorRange.MPEG
        if in_colour:
            target = "rgb48le" if deep else "rgb24"
        else:
            target = "gray16le" if deep else "gray"
            frame.color_range = ColorRange.JPEG
        pixels = to_unit_range(
            self._reformatter.reformat(frame, format=target, threads=1).to_ndarray()
        )
        if limited:
            frame.color_range = ColorRange.MPEG
            bits = layout.components[0].bits
            codes = pixels * ((2**bits - 1) / 2 ** (bits - 8))
            pixels = ((codes - 16) / 219).clip(0, 1)
        return pixels

    def _from_yuv(self, frame: VideoFrame, height: int, width: int) -> np.ndarray:
        if frame.colorspace == UNSPECIFIED:
            # Players take untagged video above standard definition as BT.709.
            short, long = sorted((frame.height, frame.width))
            frame.colorspace = BT709 if long >= 1280 or short > 576 else BT601
        frame = _halved(frame, height, width)
        # Scaling straight to float keeps the precision that averaging gains.
        scaled = self._reformatter.reformat(
            frame, width, height, "gbrpf32le", interpolation=ACCURATE_AREA, threads=1
        )
        # FFmpeg widens samples by a shift, which leaves white just short of 1.
        bits = frame.format.components[0].bits if frame.color_range == ColorRange.JPEG else 8
        white = (2**bits - 1) * 2 ** (16 - bits) / 65535
        pixels = np.divide(scaled.to_ndarray(), white, dtype=np.float32)
        return pixels.clip(0, 1, out=pixels)


def _halved(frame: VideoFrame, height: int, width: int) -> VideoFrame:
    """Halve ordinary video while it stays well above the size: OpenCV does that far quicker."""
    factor = 1
    while (
        frame.format.name in ("yuv420p", "yuvj420p")
        and frame.height % (4 * factor) == frame.width % (4 * factor) == 0
        and min(frame.height / height, frame.width / width) >= 2 * factor * _LEAST_LEFT
    ):
        factor *= 2
    if factor == 1:
        return frame
    small = VideoFrame(frame.width // factor, frame.height // factor, frame.format.name)
    small.color_range, small.colorspace = frame.color_range, frame.colorspace
    for source, target in zip(frame.planes, small.planes, strict=True):
        samples = _samples(source)
        while len(samples) > target.height:
            samples = cv2.resize(samples, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        _samples(target)[:] = samples
    return small


def _samples(plane: VideoPlane) -> np.ndarray:
    rows = np.frombuffer(memoryview(plane), np.uint8)[: plane.height * plane.line_size]
    return rows.reshape(plane.height, -1)[:, : plane.width]

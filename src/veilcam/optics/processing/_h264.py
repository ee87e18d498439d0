"""The camera's own compression: each frame is encoded by x264 and decoded again at once."""

import math
from fractions import Fraction
from typing import cast

import av
import numpy as np
import torch
from av.video.reformatter import Interpolation, VideoReformatter
from pydantic import Field
from torch import Tensor

from veilcam.core.errors import InputError
from veilcam.optics._sensor import straight_through
from veilcam.optics.processing._step import Step, Stream

_ENCODER = "libx264"
_KEYFRAME_INTERVAL_S = 2.0
# Without these, FFmpeg's colour conversion darkens every frame by a level or two.
_EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


class H264(Step):
    """The camera's own H.264 compression.

    x264 encodes each frame as a live camera does: 8-bit 4:2:0 at a constant rate, with a buffer of
    one second, a key frame every two seconds and no B-frames. A still is the first frame of a
    stream. `linear_physics` and the solvers leave this step out, and gradients pass through it.

    A study shrinks footage first, and multiplies the rate by the square root of the shrunk width
    over `width`. That approximates compressing the whole frame, within a few decibels of PSNR. One
    rate is gentle on small files and harsh on large ones, so give your camera's `width` if the
    footage has another. After `sensor:pixels=16`, the rate is that of frames 16 pixels wide.
    """

    name = "h264"
    kbps: float = Field(
        300.0, ge=1, le=200_000, description="The stream's rate, in kilobits a second."
    )
    width: int | None = Field(
        None,
        ge=1,
        description="The width of the frames that have this rate. By default, that of the input "
        "file.",
    )

    def check(self) -> None:
        if _ENCODER not in av.codecs_available:
            raise InputError(
                f"optic {self.name!r}: this build of PyAV has no {_ENCODER}. Install its wheel "
                "from PyPI."
            )

    @property
    def needs_source_width(self) -> bool:
        return self.width is None

    def kbps_at(self, width: int, sensor_pixels: int | None = None) -> int:
        """Return the rate for frames that were shrunk to `width` before they were simulated.

        Shrinking a decoded frame averages much of the codec's error away. On real footage, a rate
        that falls with the root of the width leaves about as much, and one that falls with the
        area leaves far more, which would be credited as privacy.
        """
        sent = self.width or width
        return max(1, round(self.kbps * math.sqrt(width / min(sent, sensor_pixels or sent))))

    def start(self, fps: float, sensor_pixels: int | None) -> Stream:
        codec: RoundTrip | None = None

        def compressed(frames: Tensor) -> Tensor:
            nonlocal codec
            height, width = frames.shape[-2:]
            codec = codec or RoundTrip(height, width, fps, self.kbps_at(width, sensor_pixels))
            colour = frames.expand(-1, 3, -1, -1)
            levels = (colour.detach().clamp(0, 1) * 255).round().byte().permute(0, 2, 3, 1)
            decoded = np.stack([codec(frame) for frame in levels.cpu().numpy()])
            return straight_through(
                colour, torch.from_numpy(decoded).to(frames).permute(0, 3, 1, 2) / 255
            )

        return compressed


class RoundTrip:
    """An encoder and a decoder for the 8-bit RGB frames of one clip.

    Attributes:
        bytes_sent: The size of the stream so far.
    """

    def __init__(self, height: int, width: int, fps: float, kbps: int) -> None:
        self.bytes_sent, self._frames = 0, 0
        self._encoder = encoder = cast(av.VideoCodecContext, av.CodecContext.create(_ENCODER, "w"))
        encoder.height, encoder.width = height + height % 2, width + width % 2  # for 4:2:0
        encoder.pix_fmt = "yuv420p"
        rate = max(Fraction(fps).limit_denominator(100), Fraction(1, 100))
        encoder.framerate, encoder.time_base = rate, 1 / rate
        encoder.gop_size = max(1, round(_KEYFRAME_INTERVAL_S * rate))
        encoder.bit_rate = 1000 * kbps
        encoder.options = {
            "preset": "veryfast",
            "tune": "zerolatency",
            "maxrate": str(1000 * kbps),
            "bufsize": str(1000 * kbps),
        }
        self._decoder = av.CodecContext.create("h264", "r")
        # Threads would delay frames, and make the rate control differ from run to run.
        encoder.thread_count = self._decoder.thread_count = 1
        self._to_yuv, self._to_rgb = VideoReformatter(), VideoReformatter()

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        height, width = pixels.shape[:2]
        even = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(even), "rgb24")
        frame = self._to_yuv.reformat(frame, format="yuv420p", interpolation=_EXACT)
        frame.pts, self._frames = self._frames, self._frames + 1
        [packet] = self._encoder.encode(frame)
        self.bytes_sent += packet.size
        [decoded] = self._decoder.decode(packet)
        shown = self._to_rgb.reformat(decoded, format="rgb24", interpolation=_EXACT)
        return shown.to_ndarray()[:height, :width]

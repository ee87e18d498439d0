"""Frames to a video file, at a quality that weak signals survive."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from veilcam.core.errors import warn
from veilcam.media._frame import Frame, to_samples
from veilcam.media.video._pixels import ACCURATE_AREA
from veilcam.media.video._stream import CLOCK_FROM_ZERO


class _Encoding(NamedTuple):
    codec: str
    options: dict[str, str]
    ticks_per_second: int | None  # None: one tick a frame


# B-frames would be coded more coarsely than their neighbours, which frame differences show.
_H264 = {"crf": "8", "preset": "veryfast", "bf": "0"}
_VP9 = {"crf": "4", "b": "0", "cpu-used": "4", "row-mt": "1", "auto-alt-ref": "0"}
ENCODINGS = {
    ".mp4": _Encoding("libx264", _H264, 90_000),
    ".mov": _Encoding("libx264", _H264, 90_000),
    ".avi": _Encoding("libx264", _H264, None),
    ".webm": _Encoding("libvpx-vp9", _VP9, 1000),
    ".mkv": _Encoding("ffv1", {}, 1000),
}


def write_video(path: Path, frames: Iterable[Frame], fps: float) -> list[float]:
    encoding = ENCODINGS[path.suffix.lower()]
    lossless = encoding.codec == "ffv1"
    rate = Fraction(fps).limit_denominator(1001) or Fraction(1, 1001)
    time_base = 1 / Fraction(encoding.ticks_per_second or rate)
    frames = iter(frames)
    first = next(frames)
    height, width = first.pixels.shape[:2]
    times: list[float] = []
    origin = 0.0 if encoding.ticks_per_second else first.time
    if origin >= 1 / fps:
        warn(f"AVI cannot start late, so the output's times are {origin:g} s earlier. Use MP4.")
    with av.open(f"file:{path.absolute()}", "w") as container:
        if first.time > origin:
            container.metadata["comment"] = CLOCK_FROM_ZERO
        stream = container.add_stream(encoding.codec, rate, options=dict(encoding.options))
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.height, encoder.width = height, width
        stream.time_base = encoder.time_base = time_base
        # Every player shows 4:2:0, but it cannot hold an odd size.
        yuv = "yuv444p" if height % 2 or width % 2 else "yuv420p"
        encoder.pix_fmt = "gbrp16le" if lossless else yuv
        encoder.color_primaries = ColorPrimaries.BT709
        encoder.color_trc = ColorTrc.IEC61966_2_1
        if not lossless:
            encoder.colorspace = Colorspace.ITU709
            encoder.color_range = ColorRange.MPEG
        reformatter = VideoReformatter()
        last_duration = max(1, round(1 / rate / time_base))
        tick = -1

        def mux(image: av.VideoFrame | None) -> None:
            for packet in stream.encode(image):
                packet.duration = last_duration  # the muxer works out the others from the times
                container.mux(packet)

        for frame in chain([first], frames):
            if lossless:
                samples = to_samples(frame.pixels, np.uint16)
                image = av.VideoFrame.from_ndarray(samples, format="gbrp16le")
            else:
                image = _to_yuv(frame.pixels, yuv, reformatter)
            tick = max(tick + 1, round((frame.time - origin) / time_base))
            image.pts, image.time_base = tick, time_base
            mux(image)
            times.append(float(tick * time_base))
        mux(None)
    return times


def _to_yuv(pixels: np.ndarray, layout: str, reformatter: VideoReformatter) -> av.VideoFrame:
    return reformatter.reformat(
        av.VideoFrame.from_ndarray(to_samples(pixels, np.uint8), format="rgb24"),
        format=layout,
        dst_colorspace=Colorspace.ITU709,
        dst_color_range=ColorRange.MPEG,
        interpolation=ACCURATE_AREA,
        threads=1,
    )

"""A small copy of a clip, which is quick to decode from any frame. Only veilcam reads it."""

from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from veilcam.media._frame import to_samples
from veilcam.media.video._pixels import ACCURATE_AREA

_LAYOUT, _FPS = "yuv444p10le", 25  # the rate only numbers the frames
# This quantiser keeps the root-mean-square error below one 8-bit level.
# Every frame is coded equally finely, or differences between frames would show the key frames.
# One thread gives the same file on every machine.
_H264 = {
    "qp": "18",
    "preset": "veryfast",
    "tune": "fastdecode,psnr",
    "x264-params": "keyint=30:bframes=0:ipratio=1:threads=1",
}


def write_compact(path: Path, frames: Iterable[np.ndarray]) -> None:
    """Store frames of one size, (height, width, 3) in 0..1, as 10-bit H.264 with full chroma."""
    frames, reformatter = iter(frames), VideoReformatter()
    first = next(frames)
    with av.open(f"file:{path.absolute()}", "w", format="mp4") as container:
        stream = container.add_stream("libx264", _FPS, options=dict(_H264))
        assert isinstance(stream, av.VideoStream)
        stream.height, stream.width = first.shape[:2]
        stream.pix_fmt = _LAYOUT
        for number, pixels in enumerate(chain([first], frames)):
            rgb = av.VideoFrame.from_ndarray(to_samples(pixels, np.uint16), format="gbrp16le")
            image = _converted(rgb, _LAYOUT, reformatter)
            image.pts = number
            container.mux(stream.encode(image))
        container.mux(stream.encode())


def read_compact(path: Path, first: int, stop: int) -> np.ndarray:
    """Return the frames numbered from `first` to before `stop`, as 16-bit RGB."""
    reformatter = VideoReformatter()
    with av.open(f"file:{path.absolute()}", format="mp4") as container:
        stream = container.streams.video[0]
        stream.thread_count = 1
        assert stream.time_base
        start = round(first / (_FPS * stream.time_base))
        container.seek(start, stream=stream)
        wanted = (frame for frame in container.decode(stream) if (frame.pts or 0) >= start)
        images = (_converted(frame, "gbrp16le", reformatter) for frame in wanted)
        return np.stack([image.to_ndarray() for image in islice(images, stop - first)])


def _converted(frame: av.VideoFrame, layout: str, reformatter: VideoReformatter) -> av.VideoFrame:
    return reformatter.reformat(frame, format=layout, interpolation=ACCURATE_AREA, threads=1)

from fractions import Fraction

import av
import numpy as np
import pytest


def _encode(path, pictures, *, codec="ffv1", pix_fmt="bgr0", fps=25, times_ms=None, **settings):
    """Encode arrays or PyAV frames with PyAV alone. `prepare` may adjust the stream first."""
    frames = [
        av.VideoFrame.from_ndarray(picture) if isinstance(picture, np.ndarray) else picture
        for picture in pictures
    ]
    time_base = Fraction(1, 1000) if times_ms else 1 / Fraction(fps)
    with av.open(f"file:{path}", "w", options=settings.get("muxer", {})) as container:
        stream = container.add_stream(codec, fps, options=settings.get("options", {}))
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = frames[0].width, frames[0].height, pix_fmt
        encoder.time_base = time_base
        settings.get("prepare", lambda stream: None)(stream)
        for index, frame in enumerate(frames):
            frame.pts, frame.time_base = times_ms[index] if times_ms else index, time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.fixture(scope="session")
def encode():
    return _encode


@pytest.fixture(scope="session")
def counting():
    """Flat pictures whose level is their index."""
    return lambda count: [np.full((32, 48, 3), index, np.uint8) for index in range(count)]


@pytest.fixture
def noise():
    return np.random.default_rng(0).integers(0, 256, (33, 47, 3), np.uint8)

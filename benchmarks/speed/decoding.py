"""A 1080p file to a simulated clip in the cache, beside PyAV only decoding it."""

import os
from collections import deque
from pathlib import Path

import av
import numpy as np
from contest import Contest, psnr, scenes

from veilcam.data import clear_cache, load_dataset
from veilcam.media import Frame, resize, to_grey
from veilcam.optics import create_optic
from veilcam.tasks.action.architectures import MODELS
from veilcam.tasks.base.footage import Footage

_FRAMES, _FPS, _BITS_PER_SECOND = 90, 30, 8_000_000


def decoding() -> Contest:
    folder = Path(os.environ["VEILCAM_CACHE"], "footage")
    file = _write_video(folder / "walk" / "clip.mp4")
    [row] = load_dataset(folder, require=()).rows
    shape = MODELS["mspnet-small"]
    optic = create_optic("film:layers=10")

    def ours():
        clear_cache()
        return Footage(row, optic, shape, 0).input

    def frames():
        with av.open(file) as container:
            yield from container.decode(video=0)

    def agreement() -> tuple[bool, str]:
        clip = ours()
        pixels = (one.to_ndarray(format="rgb24") / np.float32(255) for one in frames())
        small = (Frame(at / _FPS, resize(one, 72, 128)) for at, one in enumerate(pixels))
        expected = [resize(to_grey(one.pixels), *clip.shape) for one in optic.record(small)]
        found = psnr(clip.read(0, _FRAMES).pixels, np.stack(expected))
        return found >= 40, f"{len(clip.times)} frames each; {found:.0f} dB"

    artifacts = "1080p H.264 to a cached clip, a frame"
    return Contest(
        artifacts, ours, lambda: deque(frames(), 0), 1 / 1.2, agreement, _FRAMES, turns=9
    )


def _write_video(file: Path) -> Path:
    """A figure crosses a still scene, under sensor noise, at a surveillance camera's bit rate."""
    file.parent.mkdir(parents=True)
    room, figure = (255 * scenes(2, 1080, 1920)).astype(np.uint8)
    noise = np.random.default_rng(0).integers(0, 6, (1080 + _FRAMES, 1920, 1), np.uint8)
    with av.open(file, "w") as container:
        stream = container.add_stream("libx264", _FPS, {"preset": "veryfast"})
        stream.width, stream.height, stream.bit_rate = 1920, 1080, _BITS_PER_SECOND
        for number in range(_FRAMES):
            pixels = room.clip(0, 250)
            pixels[200:900, 15 * number :][:, :300] = figure[200:900, :300].clip(0, 250)
            pixels += noise[37 * number % _FRAMES :][:1080]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    return file

"""How busy the loader keeps a stand-in for a GPU, which takes a fixed time for each step.

    python benchmarks/loader.py [--workers N] [--clip-ms MS]

It trains on 1080p H.264 clips at MSPNet's size, with everything that the device would do replaced
by a wait. The default wait is 10 ms a clip for 16 workers, and longer in proportion for fewer.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from unittest import mock

import av
import numpy as np
import torch
from torch import nn

import veilcam
from veilcam.optics import to_srgb
from veilcam.solvers import dead_leaves
from veilcam.tasks.action.networks._motion_crop import WholeFrame
from veilcam.tasks.action.streaming import StreamedWindows

CLIPS, FRAMES, FPS, BATCH = 4, 90, 30, 4
WARM_UP_STEPS, STEPS, TARGET = 6, 36, 0.9


def write_clip(file: Path, seed: int) -> None:
    """A block crosses a still scene under sensor noise, at a surveillance camera's bit rate."""
    file.parent.mkdir(parents=True, exist_ok=True)
    room = (250 * to_srgb(dead_leaves(1080, 1920))[0].permute(1, 2, 0).numpy()).astype(np.uint8)
    noise = np.random.default_rng(seed).integers(0, 6, (1080 + FRAMES, 1920, 1), np.uint8)
    with av.open(file, "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast"})
        stream.width, stream.height, stream.bit_rate = 1920, 1080, 8_000_000
        for number in range(FRAMES):
            pixels = room.copy(order="C")
            pixels[200:900, 15 * number :][:, :300] = room[:700, :300]
            pixels += noise[37 * number % FRAMES :][:1080]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())


def busy_share(clips: Path, out: Path, workers: int, step_s: float) -> float:
    starts = []

    def wait(_windows: StreamedWindows, _loaded: object) -> torch.Tensor:
        starts.append(time.perf_counter())
        time.sleep(step_s)
        return torch.zeros(BATCH, 8, 3, 8, 8)

    os.environ["VEILCAM_LOADER_WORKERS"] = str(workers)
    options = {"model": "stand-in", "resolution": 224, "without": ["crop"], "stream": True}
    # Resizing to the model's resolution is the device's work too.
    unresized = mock.patch.object(WholeFrame, "forward", lambda _, x: (x, x.new_zeros(x.shape[:2])))
    with mock.patch.object(StreamedWindows, "inputs", wait), unresized:
        veilcam.train(clips, "film", out=out, batch=BATCH, steps=STEPS, measure=False, **options)
    return step_s / np.diff(starts[WARM_UP_STEPS:]).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workers", type=int, default=max(1, (os.cpu_count() or 1) - 1))
    parser.add_argument("--clip-ms", type=float, help="The stand-in's time for one clip.")
    given = parser.parse_args()
    clip_ms = given.clip_ms or 10 * 16 / given.workers
    veilcam.register_model("stand-in", lambda: nn.Sequential(nn.AdaptiveAvgPool3d(1), nn.Flatten()))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["VEILCAM_CACHE"] = str(folder / "cache")
        for number in range(CLIPS):
            write_clip(folder / "clips" / ("walk", "fall")[number % 2] / f"{number}.mp4", number)
        print(f"The stand-in takes {clip_ms:g} ms a clip.")
        for workers in (0, given.workers):
            out = folder / f"model-{workers}"
            busy = busy_share(folder / "clips", out, workers, BATCH * clip_ms / 1000)
            print(f"{workers} workers: {busy:.0%} busy (target {TARGET:.0%})", flush=True)


if __name__ == "__main__":
    main()

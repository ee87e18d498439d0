"""What `watch` costs, and how often it cries wolf, on rendered footage behind simulated film.

    python benchmarks/watching.py [MINUTES [SEED]]

Renders ordinary activity under changing light, and watches it in a process of its own. Then four
cameras read two minutes of it at 640 x 480 and 15 frames a second, on one core. Linux only.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import av
import numpy as np

from veilcam.media import Frame, read_frames, resize, write_frames
from veilcam.optics import create_optic
from veilcam.synth.episodes import draw_day

FPS, CAMERAS, LONG_S = 7.5, 4, 120


def watched(source):
    """Its events, its processor time, and its resident memory in MB over time."""
    core = str(min(os.sched_getaffinity(0)))
    command = ["taskset", "--cpu-list", core, sys.executable, "-m", "veilcam", "watch", source]
    with tempfile.TemporaryFile("w+") as out:
        process, memory = subprocess.Popen([*command, "--json"], stdout=out), []
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
            memory += [pages * os.sysconf("SC_PAGE_SIZE") / 1e6] * (pages > 0)
            time.sleep(0.2)
        assert ended[1] == 0
        out.seek(0)
        return list(map(json.loads, out)), ended[2].ru_utime + ended[2].ru_stime, memory


def as_a_camera_sends_it(source, target):
    """H.264 at 2 Mbit/s, with noise in every pixel, which is what makes decoding slow."""
    noise = np.random.default_rng(0).normal(0, 3, (7, 480, 640, 3)).astype(np.float32)
    with av.open(target, "w") as container:
        stream = container.add_stream("libx264", 15, {"preset": "superfast", "g": "30"})
        stream.height, stream.width, stream.bit_rate = 480, 640, 2_000_000
        frames = islice(read_frames(source), round(LONG_S * FPS))
        for index, pixels in enumerate(pixels for _, pixels in frames for _ in range(2)):
            samples = (255 * resize(pixels, 480, 640) + noise[index % 7]).clip(0, 255)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(samples.astype(np.uint8))))
        container.mux(stream.encode())


def main(minutes=60, seed=0):
    with tempfile.TemporaryDirectory() as scratch:
        day, large, home = (Path(scratch, name) for name in ("day.mp4", "large.mp4", "home.toml"))
        episode = draw_day(seed, 60 * minutes)
        clear = (Frame(t, resize(pixels, 96, 128)) for t, pixels in episode.frames(FPS, (72, 96)))
        write_frames(day, create_optic("film:layers=10").record(clear), fps=FPS)
        events, _, memory = watched(day)
        starts = [(one["kind"], one["label"]) for one in events if one["type"] == "start"]
        print(f"{minutes} min, {len(episode.looks) - 1} changes of light")
        print("raised:", {label: starts.count((kind, label)) for kind, label in set(starts)})
        print("false alarms:", sum(kind == "alarm" for kind, _ in starts))
        print("health events:", sum(kind == "health" for kind, _ in starts))
        quarters = [round(max(part)) for part in np.array_split(memory, 4)]
        print("most memory in each quarter, MB:", quarters)

        as_a_camera_sends_it(day, large)
        cameras = (
            f'[[camera]]\nname = "{name}"\nsource = "large.mp4"\n' for name in range(CAMERAS)
        )
        home.write_text("".join(cameras))
        _, busy_s, memory = watched(home)
        footage_s = CAMERAS * min(LONG_S, 60 * minutes)
        print(
            f"one core keeps up with {footage_s / busy_s:.0f} streams; {max(memory):.0f} MB in all"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

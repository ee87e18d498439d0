"""How a study's time, memory and cache grow with the number of clips.

    python benchmarks/many_clips.py [CLIPS ...]

Renders clips of one second at 64 x 48, by 50 figures, and studies them through film on one
thread. The training steps are fixed, so that whatever grows is the cost of a clip. Linux only.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import psutil

import veilcam

PEOPLE, ACTIONS, FPS = 50, ["walk", "wave", "bend", "fall"], 8
STUDY = ["--optic", "film", "--steps", "200", "--workers", "1", "--no-pretrained"]


def measure(clips, folder):
    """Processor seconds, then gigabytes of peak memory, of the cache and of peak disk."""
    takes = clips // (PEOPLE * len(ACTIONS))
    scene = {"actions": ACTIONS, "seconds": 1, "fps": FPS, "width": 64, "height": 48}
    with warnings.catch_warnings(action="ignore", category=veilcam.InputWarning):
        table = veilcam.synth(folder / "clips", people=PEOPLE, takes=takes, **scene)
    # Each attribute would add an audit of its own.
    lines = table.read_text().splitlines()
    table.write_text("\n".join(",".join(line.split(",")[:3]) for line in lines))

    free, memory, disk = shutil.disk_usage(folder).free, 0, 0
    study = psutil.Popen(
        [sys.executable, "-m", "veilcam", "study", table, *STUDY, "--out", folder / "out"],
        env=os.environ | {"VEILCAM_CACHE": str(folder / "cache"), "OMP_NUM_THREADS": "1"},
        stdout=subprocess.DEVNULL,
    )
    while study.poll() is None:
        # Pages of mapped files are left out, since the system takes them back at will.
        held = study.memory_info()
        seconds = sum(study.cpu_times()[:2])
        memory = max(memory, held.rss - held.shared)
        disk = max(disk, free - shutil.disk_usage(folder).free)
        time.sleep(0.1)
    if study.returncode:
        sys.exit("The study failed.")
    cache = sum(file.stat().st_size for file in (folder / "cache").rglob("*"))
    return seconds, memory / 1e9, cache / 1e9, disk / 1e9


if __name__ == "__main__":
    first_s = None
    for clips in sorted(map(int, sys.argv[1:])) or (1_000, 10_000):
        with tempfile.TemporaryDirectory() as scratch:
            seconds, memory, cache, disk = measure(clips, Path(scratch))
        first_s = first_s or seconds
        print(
            f"{clips} clips: {seconds:.0f} s ({seconds / first_s:.1f}x), memory {memory:.2f} GB, "
            f"cache {cache:.2f} GB, disk {disk:.1f} GB",
            flush=True,
        )

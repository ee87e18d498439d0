"""How time, memory and disk grow with the number of clips.

    python benchmarks/many_clips.py [--study] [CLIPS ...]

Renders clips of one second at 64 x 48, by 50 figures, and trains on them through film on one
thread, streaming. With --study, it audits them too. The training steps are fixed, so that whatever
grows is the cost of a clip. Linux only.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path

import psutil

import veilcam

PEOPLE, ACTIONS, FPS = 50, ["walk", "wave", "bend", "fall"], 8
COMMON = ["--optic", "film", "--steps", "200", "--stream", "--no-pretrained"]
TRAIN, STUDY = ["train", "--no-measure"], ["study", "--workers", "1"]
SAMPLES_PER_LISTING = 100


def rendered(clips, folder):
    takes = clips // (PEOPLE * len(ACTIONS))
    scene = {"actions": ACTIONS, "seconds": 1, "fps": FPS, "width": 64, "height": 48}
    with warnings.catch_warnings(action="ignore", category=veilcam.InputWarning):
        table = veilcam.synth(folder, people=PEOPLE, takes=takes, **scene)
    # Each attribute would add an audit of its own.
    lines = table.read_text().splitlines()
    table.write_text("\n".join(",".join(line.split(",")[:3]) for line in lines))
    return table


def disk_bytes(files):
    total = 0
    for file in files:
        with suppress(FileNotFoundError):
            total += 512 * file.stat().st_blocks
    return total


def written_bytes(process, folder):
    """What lies in `folder`, and in temporary files that have no name there any more."""
    unnamed = []
    with suppress(OSError):
        links = Path(f"/proc/{process.pid}/fd").iterdir()
        unnamed = [link for link in links if str(link.readlink()).endswith("(deleted)")]
    # Unlike `rglob`, this passes over folders that vanish meanwhile.
    named = [Path(place, name) for place, _, names in os.walk(folder) for name in names]
    return disk_bytes(named + unnamed)


def measure(command, table, folder):
    """Processor seconds, and the peaks of memory and of disk in bytes, the model included."""
    (folder / "temporary").mkdir(parents=True)
    places = {"VEILCAM_CACHE": str(folder / "cache"), "TMPDIR": str(folder / "temporary")}
    run = psutil.Popen(
        [sys.executable, "-m", "veilcam", *command, table, *COMMON, "--out", folder / "out"],
        env=os.environ | places | {"OMP_NUM_THREADS": "1"},
        stdout=subprocess.DEVNULL,
    )
    memory = disk = samples = 0
    while run.poll() is None:
        # Pages of mapped files are left out, since the system takes them back at will.
        held, seconds = run.memory_info(), sum(run.cpu_times()[:2])
        memory, samples = max(memory, held.rss - held.shared), samples + 1
        if samples % SAMPLES_PER_LISTING == 0:
            disk = max(disk, written_bytes(run, folder))
        time.sleep(0.1)
    if run.returncode:
        sys.exit("The command failed.")
    return seconds, memory, max(disk, disk_bytes(folder.rglob("*")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clips", nargs="*", type=int, default=[1_000, 10_000])
    parser.add_argument("--study", action="store_true")
    given, first = parser.parse_args(), None
    for clips in sorted(given.clips):
        with tempfile.TemporaryDirectory() as scratch:
            source, run = Path(scratch, "clips"), Path(scratch, "run")
            table = rendered(clips, source)
            seconds, memory, disk = measure(STUDY if given.study else TRAIN, table, run)
            videos = disk_bytes(source.rglob("*.mp4"))
            allowed = 2 * videos + disk_bytes((run / "out").rglob("*.safetensors"))
        first = first or (seconds, memory)
        print(
            f"{clips} clips: {seconds:.0f} s ({seconds / first[0]:.1f}x), "
            f"memory {memory / 1e9:.2f} GB ({memory / first[1] - 1:+.0%}), "
            f"disk {disk / 1e6:.0f} MB ({disk / allowed:.2f} of twice the videos plus the models)",
            flush=True,
        )

"""The whole command `reconstruct --method wiener`, beside that of the first release.

    python benchmarks/reconstructing.py DIFFUSERCAM

The folder holds DiffuserCam's psf_sample.tif and rawdata_hand_sample.tif. The two versions take
turns on one thread, and the least processor time of each counts.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
from quick import RELEASE, snapshot

TURNS, TARGET = 2, 0.25


def processor_seconds(source: Path, data: Path, out: Path) -> float:
    command = [sys.executable, "-m", "veilcam", "reconstruct", data / "rawdata_hand_sample.tif"]
    command += [out, "--optic", f"psf:file={data / 'psf_sample.tif'}", "--method", "wiener"]
    environment = os.environ | {"PYTHONPATH": str(source), "OMP_NUM_THREADS": "1"}
    before = sum(os.times()[2:4])
    subprocess.run(command, env=environment, capture_output=True, check=True)
    return sum(os.times()[2:4]) - before


def main(data: Path, folder: Path) -> None:
    sources = {version: snapshot(version, folder) for version in ("current", RELEASE)}
    turns = [
        [processor_seconds(sources[one], data, folder / f"{one}.png") for one in sources]
        for _ in range(TURNS)
    ]
    current_s, release_s = map(min, zip(*turns, strict=True))
    alike_db = cv2.PSNR(*(cv2.imread(folder / f"{one}.png") for one in sources))
    print(f"{current_s:.1f} s against {release_s:.1f} s: {current_s / release_s:.2f} of the time")
    print(f"The target is {TARGET}. The two pictures agree to {alike_db:.0f} dB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))

"""The errors of `replay` in docs/results.md: `python -m tests.replay.measure WEIZMANN_FOLDER`."""

import sys
import tempfile
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np

import veilcam
from veilcam.data import load_dataset
from veilcam.media import ENCODINGS, write_frames

from .rig import Rig, judge, screen_light

AGED, THICK = "film:layers=13,age_days=15", "film:layers=18"
BURSTS = {"burst_every_s": 15, "burst_s": (0.1, 0.5)}
RIGS = [
    Rig(201, fps=29.97, delay_s=5.83, drift=0.999, dropped=0.04),
    Rig(202, optic=THICK, fps=14, delay_s=0.44, screen=0.55, room=0.05, shutter=1),
    Rig(203, optic=AGED, fps=59.94, delay_s=2.2, drift=1.03, shutter=0.4, **BURSTS),
    Rig(204, optic=AGED, fps=27, stamps="renumbered", dropped=0.02, **BURSTS),
    Rig(205, fps=21, screen=0.35, room=0.07, stamps="frozen", **BURSTS),
    Rig(206, optic=THICK, fps=12, stamps="renumbered", dropped=0.07, **BURSTS),
]


def measure(data: Path, folder: Path) -> None:
    rows = "".join(
        f"{row.path},{row.label},{row.subject}\n" for row in load_dataset(data).rows[1::3]
    )
    (folder / "labels.csv").write_text(f"path,label,subject\n{rows}", encoding="utf-8")
    manifest = veilcam.join_clips(folder, folder / "show.mp4")
    light = screen_light(folder / "show.mp4")
    shown = {clip.row: clip for clip in manifest.clips}
    print(f"{len(light) / manifest.fps:.0f} s of video for {len(shown)} clips")
    for rig in RIGS:
        frames, seen = rig.record(light, manifest)
        recording, out = folder / "camera.mp4", folder / f"cut-{rig.seed}"
        with patch.dict(ENCODINGS[".mp4"].options, crf="28", bf="3"):
            times = write_frames(recording, frames, fps=rig.fps)
        try:
            clips = veilcam.cut_recording(recording, folder / "show.json", out=out).clips
        except veilcam.InputError as error:
            print(rig.seed, error)
            continue
        spans = (np.searchsorted(times, [one.start - 1e-3, one.end - 1e-3]) for one in clips)
        judged = np.abs(
            [judge(range(*s), shown[one.row], seen) for s, one in zip(spans, clips, strict=True)]
        )
        print(
            f"{rig.seed}: {len(clips)} clips; cuts off by 0, 1, ... frames: "
            f"{np.bincount(judged[:, :2].ravel())}; stray frames: {judged[:, 2].sum()}"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", veilcam.InputWarning)
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(sys.argv[1]), Path(scratch))

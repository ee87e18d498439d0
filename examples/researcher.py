"""How does my optic compare? Here it is a PSF shaped like a ring, on rendered scenes."""

from pathlib import Path

import numpy as np

import veilcam

out = Path("veilcam-examples/researcher")
clips = veilcam.synth(out / "clips", people=6, actions=["walk", "wave", "fall"], rooms=1)

radius = np.hypot(*(np.indices((65, 65)) - 32))
np.save(out / "ring.npy", np.exp(-((radius - 6) ** 2)))

optics = ["film:layers=10", f"psf:file={out / 'ring.npy'}"]
results = veilcam.run_study(clips, optics, out=out, steps=100, folds=2, pretrained=False)
for setting in results.settings:
    identity = setting.leakage["sensor"]["subject"]
    print(f"{setting.optic}: {setting.utility.value:.0%} of actions, {identity.value:.0%} identity")
print(f"Open {out / 'report.html'}")

"""How does my optic compare? Here it spreads each point into a ring, on rendered scenes."""

import math
from pathlib import Path

import torch

import veilcam


class Ring(veilcam.LinearOptic):
    """The mean of copies of the scene, shifted around a circle."""

    radius: float = 0.05  # in frame widths, because a study shrinks the footage
    copies: int = 12

    def transmit(self, light: torch.Tensor) -> torch.Tensor:
        reach = self.radius * light.shape[-1]
        angles = (2 * math.pi * number / self.copies for number in range(self.copies))
        shifts = [(round(reach * math.sin(a)), round(reach * math.cos(a))) for a in angles]
        return torch.stack([light.roll(shift, (-2, -1)) for shift in shifts]).mean(0)


ring = Ring(radius=0.04)

# The same camera is a differentiable torch module, for a training loop of your own.
scene = torch.rand(8, 3, 48, 64, requires_grad=True)
veilcam.CameraModel(ring)(scene).mean().backward()

out = Path("veilcam-examples/researcher")
clips = veilcam.synth(out / "clips", people=6, actions=["walk", "wave", "fall"], rooms=1)
optics = ["film:layers=10", ring]
results = veilcam.run_study(clips, optics, out=out, steps=100, folds=2, pretrained=False)
for setting in results.settings:
    identity = setting.leakage["sensor"]["subject"]
    print(f"{setting.optic}: {setting.utility.value:.0%} of actions, {identity.value:.0%} identity")
print(f"Open {out / 'report.html'}")

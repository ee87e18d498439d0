"""How does my optic compare? Here it spreads each point into a ring, on rendered scenes."""

import numpy as np

import veilcam


class Ring(veilcam.LinearOptic):
    radius: float = 0.04  # in frame widths, because a study shrinks the footage

    def transmit(self, light):
        points = self.radius * light.shape[-1] * np.exp(2j * np.pi * np.arange(12) / 12)
        return sum(light.roll((round(z.imag), round(z.real)), (-2, -1)) for z in points) / 12


out = "veilcam-examples/researcher"
clips = veilcam.synth(f"{out}/clips", people=6, actions=["walk", "wave", "fall"], rooms=1)
results = veilcam.run_study(clips, ["film:layers=10", Ring()], out=out, steps=100, pretrained=False)
results.plot_frontier().savefig(f"{out}/frontier.pdf")
results.to_latex(f"{out}/settings.tex")

"""How well `calibrate` recovers unknown films from imperfect captures.

Each film photographs targets that are off-centre, turned and vignetted, with sensor noise, a black
level, hot pixels, clipped points of unstated exposure, and JPEG. The truth is read from noise-free,
aligned charts by code that shares nothing with `calibrate`.

The default seeds give 12 films on which the method was not developed: 0 to 14 layers, up to 90 days
old, and 640 to 1280 pixels wide. Each is calibrated twice, to count false reports of drift.

    python benchmarks/calibration.py [FIRST_SEED]
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import veilcam
from veilcam.calibration._targets import PLACES
from veilcam.optics import create_optic

LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
# Layers, age in days, and the captures' width.
FILMS = [
    (0, 0, 1280),
    (1, 0, 640),
    (2, 10, 1280),
    (3, 0, 640),
    (4, 60, 640),
    (6, 0, 960),
    (8, 30, 640),
    (10, 0, 1280),
    (10, 30, 640),
    (12, 90, 640),
    (14, 0, 960),
    (14, 30, 640),
]


def transmit(spec, scene):
    light = torch.as_tensor(scene).float().expand(1, 3, -1, -1)
    return create_optic(spec).transmit(light)[0].permute(1, 2, 0).numpy()


def truth(spec, width):
    """MTF50 in cycles per frame width, glare and transmittance."""
    height = width * 9 // 16
    y, x = np.mgrid[:height, :width] + 0.5
    radius = np.hypot(x - width / 2, y - height / 2) / width
    edge, disc, white = (
        transmit(spec, chart) @ LUMINANCE for chart in (x > width / 2, radius > 0.1, x > 0)
    )
    spread = np.diff(edge.mean(0)[width * 4 // 10 : width * 6 // 10])
    mtf = np.abs(np.fft.rfft(spread, 2**16)) / spread.sum()
    glare = disc[radius < 0.01].mean() / disc[radius > 0.16].mean()
    return np.argmax(mtf < 0.5) / 2**16 * width, glare, white.mean()


def photograph(spec, width, folder, random, places=PLACES):
    """Fill `folder` with what a careless user of a cheap camera would capture."""
    height = width * 9 // 16
    y, x = np.mgrid[:height, :width].astype(np.float32) + 0.5
    vignette = 1 - 0.6 * ((x - width / 2) ** 2 + (y - height / 2) ** 2)[..., None] / width**2
    black = 0.002 + 0.3 * (random.random((height, width, 1)) < 1e-4)
    quality = int(random.integers(75, 93))

    def save(name, light, exposure):
        signal = light.clip(min=0) * vignette * exposure
        noise = np.sqrt(signal / 2000 + 0.002**2) * random.standard_normal(light.shape, np.float32)
        seen = (signal + black + noise).clip(0, 1)
        coded = np.where(seen <= 0.0031308, 12.92 * seen, 1.055 * seen ** (1 / 2.4) - 0.055)
        picture = Image.fromarray(np.rint(255 * coded).astype(np.uint8))
        picture.save(folder / f"{name}.jpg", quality=quality)

    def around(across, down):
        shift = random.uniform(-0.04, 0.04, 2)
        return x - (across + shift[0]) * width, y - (down + shift[1]) * height

    def spot(place, diameter):
        return (diameter * width / 2 - np.hypot(*around(*place)) + 0.5).clip(0, 1)

    turn = np.radians(random.uniform(2, 10) * random.choice([-1, 1]) + random.choice([0, 180]))
    across, down = around(0.5, 0.5)
    edge = (across * np.cos(turn) + down * np.sin(turn) + 0.5).clip(0, 1)
    for name, chart in {"edge": edge, "disc": 1 - spot((0.5, 0.5), 0.2)}.items():
        light = transmit(spec, chart)
        save(name, light, random.uniform(0.5, 0.95) / light.max())
    for name, place in places.items():
        light = transmit(spec, spot(place, 0.006))
        for number, peak in enumerate((0.5, 3), 1):
            save(f"point-{name}_{number}", light, peak / light.max())
    save("white", transmit(spec, x > 0), 0.8)
    save("white-bare", np.ones((height, width, 3)), 0.8)
    save("dark", np.zeros((height, width, 3)), 1)


def main(first_seed=100):
    warnings.simplefilter("ignore", veilcam.InputWarning)
    print("MTF50 errors are in percent; the others in points. 'again' simulates the profile.\n")
    print("layers days width | MTF50 error again | glare error again | passed error")
    worst, false_alarms = np.zeros(5), 0
    for seed, (layers, days, width) in enumerate(FILMS, first_seed):
        spec = f"film:layers={layers},age_days={days},seed={seed}"
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            photograph(spec, width, folder, np.random.default_rng(seed))
            found = veilcam.calibrate(folder, out=folder / "camera.json")
            again = truth(f"profile:file={folder / 'camera.json'}", width)
            photograph(spec, width, folder, np.random.default_rng([seed, 1]))
            veilcam.calibrate(folder, out=folder / "repeat.json")
            drift = veilcam.compare_profiles(folder / "camera.json", folder / "repeat.json")
            false_alarms += any(change.drifted for change in drift.changes.values())
        mtf50, glare, passed = truth(spec, width)
        errors = 100 * np.array(
            [
                found.mtf50.value / mtf50 - 1,
                again[0] / mtf50 - 1,
                found.glare.value - glare,
                again[1] - glare,
                found.transmittance.value - passed if found.transmittance else np.nan,
            ]
        )
        worst = np.fmax(worst, np.abs(errors))
        print(
            f"{layers:6} {days:4} {width:5} | {mtf50:5.1f} {errors[0]:+5.1f} {errors[1]:+5.1f} | "
            f"{100 * glare:5.1f} {errors[2]:+5.1f} {errors[3]:+5.1f} | "
            f"{100 * passed:6.1f} {errors[4]:+5.1f}",
            flush=True,
        )
    print(
        "worst             |       {:5.1f} {:5.1f} |       {:5.1f} {:5.1f} |        {:5.1f}".format(
            *worst
        )
    )
    print(
        f"\nA second calibration of the same film showed drift for {false_alarms} of {len(FILMS)}."
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

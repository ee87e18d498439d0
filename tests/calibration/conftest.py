"""A camera whose every figure has a closed form: a Gaussian blur under an even veil."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.special import ndtr

import veilcam


class GaussianCamera:
    def __init__(self, folder, sigma=0.008, veil=0.3, width=320):
        self.folder, self.sigma, self.veil = folder, sigma, veil
        self.mtf50 = np.sqrt(np.log(2) / 2) / np.pi / sigma
        height = width * 3 // 4
        self.y, self.x = (np.mgrid[:height, :width] + 0.5) / width - [[[0.375]], [[0.5]]]
        folder.mkdir()

    def edge(self, degrees=5, shift=0.0):
        turn = np.radians(degrees)
        distance = self.x * np.cos(turn) + self.y * np.sin(turn) - shift
        return 0.6 * (self.veil + (1 - self.veil) * ndtr(distance / self.sigma))

    def disc(self, radius=0.1):
        distance = np.hypot(self.x - 0.04, self.y + 0.03) - radius
        return 0.6 * (self.veil + (1 - self.veil) * ndtr(distance / self.sigma))

    def point(self, x=0.0, y=0.0, widening=1.0):
        return np.exp(-((self.x - x) ** 2 + (self.y - y) ** 2) / 2 / (widening * self.sigma) ** 2)

    def even(self, *colour):
        return np.ones((*self.x.shape, 3)) * colour

    def coded(self, light):
        light = light.clip(0, 1)
        coded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        # Rounding a noise-free picture would cut the tails off its blur.
        dither = np.random.default_rng(0).random(coded.shape)
        return (255 * coded + dither).clip(0, 255).astype(np.uint8)

    def save(self, name, light, **options):
        Image.fromarray(self.coded(light)).save(self.folder / name, **options)

    @property
    def profile(self):
        return self.folder.with_suffix(".json")

    def measure(self):
        return veilcam.calibrate(self.folder, out=self.profile)


@pytest.fixture
def make_camera(tmp_path):
    """Its folder starts with the two captures that are needed."""

    def make(name="captures", **optics):
        camera = GaussianCamera(tmp_path / name, **optics)
        camera.save("edge.png", camera.edge())
        camera.save("disc.png", camera.disc())
        return camera

    return make


@pytest.fixture
def camera(make_camera):
    return make_camera()


@pytest.fixture(scope="session")
def bench():
    """The benchmark's careless photographer, and its own reading of the truth."""
    return runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "calibration.py")


@pytest.fixture(autouse=True)
def no_plots(request, monkeypatch):
    """Drawing takes longer than measuring, so only tests of the command line do it."""
    if "cli" not in request.fixturenames:
        monkeypatch.setattr("veilcam.calibration._measure.save_plots", _blank_plots)


def _blank_plots(_, path):
    Image.new("L", (1, 1)).save(path)

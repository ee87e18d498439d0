"""Hadamard coefficients as other programs store them, and readings that fit no patterns."""

import numpy as np
import pytest
import torch
from scipy.linalg import hadamard

import veilcam
from veilcam import InputWarning
from veilcam.optics import to_linear
from veilcam.solvers import dead_leaves

pytestmark = pytest.mark.filterwarnings("error::veilcam.InputWarning")

SPEC = "single-pixel:basis=hadamard,size=32,patterns=1024"
SYLVESTER = hadamard(32) / 32**0.5
WALSH = SYLVESTER[np.argsort((np.diff(SYLVESTER) != 0).sum(1))]


@pytest.fixture(scope="module")
def scene():
    return dead_leaves(32, 32)[0, 1].numpy()


def rebuilt(readings, spec, folder):
    np.save(folder / "readings.npy", readings)
    veilcam.reconstruct(folder / "readings.npy", folder / "out.npy", spec, "tikhonov:weight=1e-4")
    return to_linear(torch.from_numpy(np.load(folder / "out.npy")))[0, ..., 0].numpy().ravel()


@pytest.mark.parametrize(
    ("rows", "shape", "keys"),
    [
        (WALSH, (32, 32), ""),
        (SYLVESTER, (32, 32), ""),
        (SYLVESTER, (1, 1, 32, 32), ""),
        (SYLVESTER, (1024,), ",layout=natural"),
    ],
)
def test_either_layout_gives_the_scene(rows, shape, keys, scene, tmp_path):
    found = rebuilt((rows @ scene @ rows.T).reshape(shape), SPEC + keys, tmp_path)
    assert np.corrcoef(found, scene.ravel())[0, 1] > 0.99


@pytest.mark.parametrize(
    ("shape", "spec"),
    [
        ((32, 32), f"{SPEC},layout=sequency"),
        ((1024,), SPEC),
        ((1024,), "single-pixel:size=32,patterns=1024"),
    ],
)
def test_noise_is_not_returned_in_silence(shape, spec, scene, tmp_path):
    with pytest.warns(InputWarning, match="probably noise"):
        rebuilt((SYLVESTER @ scene @ SYLVESTER).reshape(shape), spec, tmp_path)

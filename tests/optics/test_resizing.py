"""Simulating small against simulating every pixel and then resizing."""

import json

import numpy as np
import pytest

from veilcam.media import Frame, resize
from veilcam.optics import create_optic, to_srgb
from veilcam.solvers import dead_leaves

SCENE = np.ascontiguousarray(to_srgb(dead_leaves(360, 640))[0].movedim(0, 2).numpy())


def both_ways(spec, size, scene=SCENE):
    optic, frames = create_optic(spec), [Frame(0, scene)]
    [quick], [whole] = optic.record_resized(frames, size), optic.record(frames)
    return quick.pixels, resize(whole.pixels, *size)


@pytest.mark.parametrize("size", [(90, 160), (112, 112), (400, 700)])
@pytest.mark.parametrize("spec", ["film:noise=0", "diffuser:noise=0", "blur:sigma=10", "clean"])
def test_the_picture_is_within_40_decibels(spec, size):
    quick, whole = both_ways(spec, size)
    assert quick.shape == (*size, 3)
    assert np.mean((quick - whole) ** 2) < 1e-4


@pytest.mark.parametrize("size", [(90, 160), (112, 112)])
def test_the_noise_has_the_same_variance(size):
    grey = np.full_like(SCENE, 0.4)
    noisy, calm = (both_ways(f"film:noise={on}", size, grey) for on in (1, 0))
    quick, whole = (np.var(frames - other) for frames, other in zip(noisy, calm, strict=True))
    assert quick == pytest.approx(whole, rel=0.1)


def test_simulate_writes_the_size_and_warns_of_stretching(tmp_path, cli):
    np.save(tmp_path / "clear.npy", SCENE[None])
    arguments = ["simulate", tmp_path / "clear.npy", tmp_path / "out.npy", "--optic", "film"]
    for size, shape, stretched in [("160x90", (90, 160), False), ("64X64", (64, 64), True)]:
        status, _, said = cli(*arguments, "--size", size)
        assert (status, "stretched" in said) == (0, stretched)
        assert np.load(tmp_path / "out.npy").shape == (1, *shape, 3)
    assert json.loads((tmp_path / "out.json").read_text())["spec"] == "film"
    assert [cli(*arguments, "--size", size)[0] for size in ("64", "0x64")] == [2, 2]

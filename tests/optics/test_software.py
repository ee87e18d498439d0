"""Blur and low resolution against SciPy, and on footage that was shrunk before them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from veilcam.data import Row
from veilcam.formats import ModelSettings
from veilcam.media import resize
from veilcam.optics import create_optic, simulate
from veilcam.tasks.action.architectures import MODELS
from veilcam.tasks.action.model import ActionModel
from veilcam.tasks.base.footage import Footage
from veilcam.tasks.base.linear_inverse import linear_inverse_matrix
from veilcam.tasks.gaze.model import measurements


def simulated(frames, spec, folder):
    np.save(folder / "in.npy", frames)
    simulate(folder / "in.npy", folder / "out.npy", spec)
    return np.load(folder / "out.npy")


def linear(coded):
    return np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)


@pytest.mark.parametrize("sigma", [0, 0.6, 3, 10, 80])
def test_blur_is_scipys_in_linear_light(sigma, noise, tmp_path):
    frames = noise(2, 41, 94, 3).numpy()
    expected = ndimage.gaussian_filter(linear(frames), (0, sigma, sigma, 0))
    found = linear(simulated(frames, f"blur:sigma={sigma}", tmp_path))
    np.testing.assert_allclose(found, expected, atol=5e-5)


@pytest.mark.parametrize(("size", "cells"), [((40, 64), (5, 8)), ((43, 61), (5, 8))])
def test_lowres_is_area_means_and_scipys_zoom(size, cells, noise, tmp_path):
    frames = noise(1, *size, 3).numpy()
    fine = linear(frames[0]).repeat(cells[0], 0).repeat(cells[1], 1)
    means = fine.reshape(cells[0], size[0], cells[1], size[1], 3).mean((1, 3))
    zoom = (*np.divide(size, cells), 1)
    expected = ndimage.zoom(means, zoom, order=1, mode="nearest", grid_mode=True)
    found = linear(simulated(frames, "lowres", tmp_path))
    np.testing.assert_allclose(found[0], expected, atol=5e-5)


def test_the_source_width_fills_only_what_is_unset():
    chain = create_optic("blur+lowres:width=50+film")
    assert chain.at_source_width(640) == create_optic("blur:width=640+lowres:width=50+film")
    film = create_optic("film")
    assert film.at_source_width(640) is film


@pytest.fixture
def wide(noise, tmp_path):
    """A row whose file is wider than any that a small model works on."""
    coarse = noise(8, 18, 24, 3).numpy()
    np.save(tmp_path / "wide.npy", [resize(frame, 288, 384) for frame in coarse])
    return Row(line=1, path=tmp_path / "wide.npy", group="a")


@pytest.mark.parametrize("spec", ["blur", "lowres:factor=16"])
def test_a_study_sees_what_simulating_and_then_shrinking_gives(spec, wide, tmp_path):
    optic, full = create_optic(spec), simulated(np.load(wide.path), spec, tmp_path)
    stills = Footage(wide, optic, MODELS["mspnet-small"], 0).sensor_stills()
    assert np.abs(stills[0] - resize(full[0], 96, 128)).mean() < 0.005

    gaze = ModelSettings.model_construct(model="gaze-small", picture_size=(48, 64))
    [shot] = measurements([wide], [optic], gaze, 0)
    assert np.abs(shot - resize(full[0], 64, 64)).mean() < 0.01


def test_predict_counts_in_pixels_of_its_input(wide):
    settings = ModelSettings.model_construct(
        task="action",
        model="mspnet-small",
        labels=["a", "b"],
        window_s=0.2,
        step_s=0.05,
        seed=0,
        mirror=False,
    )
    model = ActionModel.create(settings, create_optic("clean"), 0)
    unset, own, shrunk = (
        model.predict(str(wide.path), create_optic(spec)).scores
        for spec in ("blur", "blur:width=384", "blur:width=128")
    )
    assert unset == own != shrunk


def test_other_optics_do_not_open_the_file_for_its_width(wide, tmp_path):
    optic, gone = create_optic("film"), replace(wide, path=tmp_path / "gone.npy")
    assert Footage(gone, optic, MODELS["mspnet-small"], 0).camera is optic


def test_unmixing_an_optic_that_changes_recovers_the_scenes_outline(record):
    optic, scene = create_optic("dypp"), np.full((12, 12, 3), 0.3, np.float32)
    scene[3:9, 2:6] = 0.7
    measured = linear(record(optic, [scene])[0]).mean(2).ravel()
    linearly_inverted = measured @ linear_inverse_matrix(optic, (12, 12), 12).cpu().numpy()
    errors = [
        1 - np.corrcoef(image, scene[..., 0].ravel())[0, 1]
        for image in (linearly_inverted, measured)
    ]
    assert errors[0] < 0.7 * errors[1]

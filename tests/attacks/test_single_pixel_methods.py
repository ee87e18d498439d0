"""From a single-pixel camera's readings to pictures, as users call it."""

import json

import numpy as np
import pytest
import torch
from scipy.io import loadmat

from veilcam import InputError, InputWarning, reconstruct, simulate
from veilcam.attacks import METHODS, create_method
from veilcam.media import Frame
from veilcam.optics import create_optic, to_linear

SPEC = "single-pixel:size=24,patterns=250"
CLIP = np.full((3, 24, 24, 3), 0.3, np.float32)
for index, picture in enumerate(CLIP):
    picture[5:15, 3 + 4 * index : 10 + 4 * index], picture[18:] = 1, 0.6


def psnr(found):
    return -10 * np.log10(np.mean((found - CLIP) ** 2))


def readings(spec):
    return create_optic(spec).transmit(to_linear(torch.tensor(CLIP)).permute(0, 3, 1, 2)).numpy()


@pytest.mark.parametrize("spec", [SPEC, f"{SPEC},basis=hadamard", f"blur:sigma=1+{SPEC}"])
def test_simulated_readings_are_rebuilt_and_total_variation_does_best(spec, tmp_path, cli):
    np.save(tmp_path / "clip.npy", CLIP)
    simulate(tmp_path / "clip.npy", tmp_path / "y.npy", spec)
    for method in ("tikhonov", "tv"):
        files = tmp_path / "y.npy", tmp_path / f"{method}.npy"
        assert cli("reconstruct", *files, "--optic", spec, "--method", method)[0] == 0
    smooth, sharp = (psnr(np.load(tmp_path / f"{name}.npy")) for name in ("tikhonov", "tv"))
    assert smooth > 16 and sharp > smooth + 3
    assert "weight = " in json.loads((tmp_path / "tv.json").read_text())["description"]


def test_the_weight_is_found_behind_a_dim_optic():
    optic = create_optic(f"film:layers=16+{SPEC},noise=0,offset=0,gain=0,drift=0")
    rebuilt = create_method("tv", optic).rebuild(optic.record(map(Frame, range(3), CLIP)))
    assert psnr(np.stack([frame.pixels for frame in rebuilt])) > 20


def test_other_patterns_get_a_warning_and_another_count_an_error(tmp_path):
    np.save(tmp_path / "clip.npy", CLIP)
    simulate(tmp_path / "clip.npy", tmp_path / "y.npy", SPEC)
    with pytest.warns(InputWarning, match="was recorded with"):
        reconstruct(tmp_path / "y.npy", tmp_path / "x.npy", SPEC, "tikhonov", seed=1)
    assert psnr(np.load(tmp_path / "x.npy")) < 12
    with pytest.raises(InputError, match=r"3 x 250.* 125 patterns"):
        reconstruct(tmp_path / "y.npy", tmp_path / "x.npy", SPEC.replace("250", "125"), "tv")


@pytest.mark.parametrize("units", [1e-6, -5e4])
def test_real_readings_may_have_any_units(units, tmp_path):
    np.savetxt(tmp_path / "y.csv", units * readings(SPEC), delimiter=",")
    reconstruct(tmp_path / "y.csv", tmp_path / "x.npy", SPEC, "tv")
    assert psnr(np.load(tmp_path / "x.npy")) > 25


def test_a_dark_opening_does_not_set_the_exposure(tmp_path):
    np.save(tmp_path / "y.npy", np.vstack([1e-3 * readings(SPEC)[:1], readings(SPEC)]))
    reconstruct(tmp_path / "y.npy", tmp_path / "x.npy", SPEC, "tv")
    assert psnr(np.load(tmp_path / "x.npy")[1:]) > 25


def test_dark_frames_whiten_hum_away(tmp_path):
    random = np.random.default_rng(0)
    hum = random.normal(0, 0.5, (103, 1)) * np.sin(np.arange(250))
    hum += random.normal(0, 0.002, hum.shape)
    np.save(tmp_path / "y.npy", readings(SPEC) + hum[:3])
    np.save(tmp_path / "dark.npy", hum[3:])
    for name, keys in (("plain", ""), ("white", f",dark={tmp_path / 'dark.npy'}")):
        reconstruct(tmp_path / "y.npy", tmp_path / f"{name}.npy", SPEC + keys, "tv")
    assert psnr(np.load(tmp_path / "white.npy")) > psnr(np.load(tmp_path / "plain.npy")) + 6


@pytest.mark.parametrize("spec", ["single-pixel:size=2,patterns=1", f"{SPEC},basis=haar"])
@pytest.mark.parametrize("exact", [True, False])
def test_darkness_gives_finite_pictures(spec, exact):
    optic = create_optic(spec)
    dark = [Frame(0, np.zeros(optic.bucket.patterns, np.float32))]
    [frame] = create_method("tv", optic, exact=exact).rebuild(dark)
    assert np.isfinite(frame.pixels).all()


def test_each_method_says_which_optics_it_applies_to():
    optic = create_optic(SPEC)
    assert {name for name in METHODS if METHODS[name].applies_to(optic)} == {"tikhonov", "tv"}
    for method, spec, fix in (("wiener", SPEC, "tv, tikhonov"), ("tikhonov", "film", "wiener")):
        with pytest.raises(InputError, match=f"does not apply.*{fix}"):
            create_method(method, create_optic(spec))


@pytest.mark.parametrize("method", ["tikhonov", "tv"])
def test_a_real_acquisition_resembles_its_ccd_image(method, real_data, tmp_path):
    file = real_data / "spirit" / "Jaszczak_Haar_4_128x128.mat"
    spec = "single-pixel:basis=haar,size=128,levels=4,patterns=4096"
    reconstruct(f"{file}:W", tmp_path / "x.npy", spec, method)
    found = np.load(tmp_path / "x.npy")[0, :, :, 0]
    assert np.corrcoef(found.ravel(), loadmat(file)["F"].ravel())[0, 1] > 0.9

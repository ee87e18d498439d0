import json
import os
import subprocess
import sys
import warnings

import cv2
import numpy as np
import pytest
from scipy import ndimage, signal

import veilcam
from veilcam import InputError, InputWarning
from veilcam.core.registry import REGISTERED
from veilcam.media import read_frames
from veilcam.media.images._still import read_image

METHOD = "wiener:k=0.01"


@pytest.fixture
def clear(tmp_path):
    frames = np.full((4, 40, 48, 3), 0.45, np.float32)
    for index, frame in enumerate(frames):
        frame[8:30, 6 + 4 * index :][:, :8] = 0.1
        frame[10:20, 32:44] = 0.75
    np.save(tmp_path / "clear.npy", frames)
    return frames


@pytest.fixture
def measured(clear, tmp_path):
    veilcam.simulate(tmp_path / "clear.npy", tmp_path / "film.npy", "film", seed=3)
    return tmp_path / "film.npy"


@pytest.mark.parametrize("name", ["out.npy", "out.mp4", "out"])
def test_the_command_rebuilds_simulated_footage(name, cli, clear, measured, tmp_path):
    output = tmp_path / name
    arguments = "reconstruct", measured, output, "--optic", "film", "--method", "wiener"
    for _ in range(2):
        status, printed, progress = cli(*arguments, "--seed", 3)
        assert (status, printed.strip()) == (0, str(output))
        assert "Reconstructing" in progress and "warning" not in progress
    rebuilt = np.stack([frame.pixels for frame in read_frames(output)])
    assert np.abs(rebuilt - clear).mean() < np.abs(np.load(measured) - clear).mean() / 3
    noted = json.loads((tmp_path / "out.json").read_text())
    assert (noted["format"], noted["coding"]) == (1, "srgb") and "K = " in noted["description"]


@pytest.mark.parametrize(("optic", "seed"), [("film", 0), ("film:layers=8", 3)])
def test_other_hardware_is_pointed_out(optic, seed, measured, tmp_path):
    with pytest.warns(InputWarning, match="recorded with --optic film --seed 3"):
        veilcam.reconstruct(measured, tmp_path / "out.npy", optic, METHOD, seed=seed)


def test_another_spelling_of_the_same_hardware_is_not(measured, tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error", InputWarning)
        veilcam.reconstruct(measured, tmp_path / "out.npy", "film:layers=10,seed=3", METHOD)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("film.npy", "would replace the input"),
        ("film.mp4", "would share film.json"),
        ("other.npy", "would replace this file"),
        ("out.png", "an image holds one frame"),
    ],
)
def test_a_refusal_leaves_every_file_as_it_was(name, message, measured, tmp_path):
    veilcam.simulate(tmp_path / "clear.npy", tmp_path / "other.npy", "blur")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(InputError, match=message):
        veilcam.reconstruct(measured, tmp_path / name, "film", METHOD, seed=3)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_captured_footage_takes_only_blind_methods(cli, measured, tmp_path):
    arguments = "reconstruct", measured, tmp_path / "out.npy", "--optic", "captured", "--method"
    status, _, error = cli(*arguments, "tv")
    assert status == 2 and "blind-wiener" in error
    assert cli(*arguments, "blind-wiener", "--coding", "raw")[0] == 2
    assert cli(*arguments, "blind-wiener")[0] == 0


@pytest.fixture
def lensless(tmp_path):
    """A PSF file with a dark level, a scene, and its measurement in linear light."""
    psf = np.zeros((49, 65))
    psf[8:-8, 8:-8] = np.random.default_rng(0).random((33, 49)) < 0.02
    cv2.imwrite(str(tmp_path / "psf.png"), (psf * 50_000 + 2000).astype(np.uint16))
    scene = np.zeros(psf.shape)
    scene[12:36, 14:26], scene[20:30, 36:52] = 1.0, 0.3
    light = signal.fftconvolve(scene, psf, "same").clip(0)
    return f"psf:file={tmp_path / 'psf.png'}", scene, light / light.max()


@pytest.mark.parametrize(
    ("dtype", "gamma", "dark", "coding"),
    [(np.uint16, 1, 2000, None), (np.uint8, 2.2, 0, None), (np.uint16, 2.2, 0, "srgb")],
)
def test_raw_and_coded_captures_give_the_same_scene(dtype, gamma, dark, coding, lensless, tmp_path):
    optic, scene, light = lensless
    exposure = 0.05 if gamma == 1 else 0.9
    stored = (exposure * light) ** (1 / gamma) * np.iinfo(dtype).max + dark
    cv2.imwrite(str(tmp_path / "capture.png"), stored.round().astype(dtype))
    veilcam.reconstruct(tmp_path / "capture.png", tmp_path / "out.png", optic, "tv", coding=coding)
    rebuilt = read_image(tmp_path / "out.png")[..., 0] ** 2.2
    assert np.abs(rebuilt - scene).mean() < 0.015


def test_a_simulated_16_bit_image_is_read_as_coded(lensless, tmp_path):
    optic, scene, _ = lensless
    cv2.imwrite(str(tmp_path / "scene.png"), (scene * 200).astype(np.uint8))
    veilcam.simulate(tmp_path / "scene.png", tmp_path / "measured.png", optic)
    veilcam.reconstruct(tmp_path / "measured.png", tmp_path / "out.png", optic, "tv")
    rebuilt = read_image(tmp_path / "out.png")
    for level in (1.0, 0.3):
        assert rebuilt[scene == level].mean() == pytest.approx(level * 200 / 255, abs=0.03)


@pytest.mark.filterwarnings("ignore:.*saturated")
def test_the_diffusercam_capture_shows_a_hand(real_data, tmp_path):
    folder = real_data / "diffusercam"
    optic = f"psf:file={folder / 'psf_sample.tif'}"
    veilcam.reconstruct(folder / "rawdata_hand_sample.tif", tmp_path / "hand.png", optic, "wiener")
    picture = read_image(tmp_path / "hand.png")[..., 0]
    _, fingers = ndimage.label(picture[400:800, 1150:1300].mean(1) > 0.4)
    assert fingers == 3
    assert picture[550:650, 800:1000].mean() > 0.7 > 3 * picture[:, :500].mean()


@pytest.mark.slow
def test_missing_default_weights_are_explained_in_a_fresh_process(measured, tmp_path):
    arguments = [measured, tmp_path / "out.npy", "--optic", "film", "--method", "restormer"]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    command = [sys.executable, "-m", "veilcam", "reconstruct", *arguments]
    done = subprocess.run(command, env=offline, capture_output=True, text=True, check=False)
    assert (done.returncode, "restormer:weights=FILE" in done.stderr) == (2, True)


@pytest.mark.parametrize("optic", ["lowres:factor=2", "film:layers=0"])
@pytest.mark.parametrize("method", ["wiener", "richardson-lucy", "tv"])
def test_a_jpeg_behind_a_grey_blur_is_rebuilt(optic, method, clear, tmp_path):
    np.save(tmp_path / "one.npy", clear[:1])
    veilcam.simulate(tmp_path / "one.npy", tmp_path / "shot.jpg", optic)
    veilcam.reconstruct(tmp_path / "shot.jpg", tmp_path / "out.npy", optic, method)
    assert np.corrcoef(np.load(tmp_path / "out.npy").ravel(), clear[0].ravel())[0, 1] > 0.9


@pytest.mark.parametrize("method", ["blind-wiener", "wiener"])
def test_a_black_opening_does_not_spoil_the_clip(method, measured, tmp_path):
    frames = np.load(measured)
    for name, clip in {"plain": frames, "faded": np.concatenate([0 * frames[:2], frames])}.items():
        np.save(tmp_path / f"{name}.npy", clip)
        veilcam.reconstruct(tmp_path / f"{name}.npy", tmp_path / f"{name}-out.npy", "film", method)
    plain, faded = (np.load(tmp_path / f"{name}-out.npy") for name in ("plain", "faded"))
    np.testing.assert_allclose(faded[2:], plain, atol=1e-3)


def test_transparency_does_not_make_a_picture_raw(tmp_path):
    pixels = np.random.default_rng(0).integers(1, 255, (24, 32, 4), np.uint8)
    cv2.imwrite(str(tmp_path / "shot.png"), pixels)
    veilcam.reconstruct(tmp_path / "shot.png", tmp_path / "out.npy", "film", "deglare")
    assert json.loads((tmp_path / "out.json").read_text())["coding"] == "srgb"


@pytest.mark.parametrize("given", ["object", "array"])
def test_an_object_or_an_array_gives_the_same_as_its_spec(given, clear, tmp_path, monkeypatch):
    class Smear(veilcam.LinearOptic):
        name = "smear"

        def transmit(self, light):
            return sum(light.roll(shift, -1) for shift in range(-2, 3)) / 5

    monkeypatch.setitem(REGISTERED["veilcam.optics"], "smear", Smear)
    monkeypatch.chdir(tmp_path)
    np.save("psf.npy", psf := np.pad(np.ones((1, 5)), ((2, 2), (0, 0))))
    optic, spec = (Smear(), "smear") if given == "object" else (psf, "psf:file=psf.npy")
    veilcam.simulate("clear.npy", "smeared.npy", optic)
    with warnings.catch_warnings(action="error", category=InputWarning):
        veilcam.reconstruct("smeared.npy", "direct.npy", optic, "wiener")
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        veilcam.reconstruct("smeared.npy", "named.npy", spec, "wiener")
    smeared, direct, named = (np.load(f"{name}.npy") for name in ("smeared", "direct", "named"))
    np.testing.assert_allclose(direct, named, atol=1e-4)
    assert np.square(direct - clear).mean() < np.square(smeared - clear).mean()
    assert json.loads((tmp_path / "direct.json").read_text())["spec"].startswith(spec[:5])

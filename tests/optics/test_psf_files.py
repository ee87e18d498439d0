"""A PSF's scale, its file's forms and faults, and what an earlier release stored with one."""

import json
import os

import cv2
import numpy as np
import pytest
import tifffile
import torch
from scipy.signal import fftconvolve

import veilcam
from veilcam import InputError, InputWarning
from veilcam.optics import create_optic, to_linear
from veilcam.optics.imaging.psf._file import load_psf

pytestmark = pytest.mark.filterwarnings("error::veilcam.InputWarning")

GAUSSIAN = np.exp(-np.square(np.indices((15, 15)) - 7).sum(0) / (2 * 2.0**2))


def saved(folder, values, suffix=".npy", keys=""):
    file = folder / f"psf{suffix}"
    if suffix == ".npy":
        np.save(file, values)
    else:
        tifffile.imwrite(file, values, photometric="rgb" if values.ndim == 3 else None)
    return f"psf:file={file}{keys}"


def dots(seed=0, shape=(48, 64)):
    random, psf = np.random.default_rng(seed), np.zeros(shape)
    inner = psf[8:-8, 8:-8]
    inner[:] = (random.random(inner.shape) < 0.03) * random.uniform(0.3, 0.9, inner.shape)
    return psf


def sigma(optic, side, point_spread):
    profile = point_spread(optic, side, side)[0, 1].sum(0)
    return np.sqrt(profile @ (np.arange(side) - side // 2) ** 2)


def test_a_kernel_acts_on_the_footages_own_pixels(tmp_path, point_spread):
    optic = create_optic(saved(tmp_path, GAUSSIAN))
    assert sigma(optic, 112, point_spread) == pytest.approx(2, rel=0.02)
    assert sigma(optic.at_source_width(56), 112, point_spread) == pytest.approx(4, rel=0.03)
    stored = create_optic(optic.pack(tmp_path), folder=tmp_path)
    assert sigma(stored, 200, point_spread) == pytest.approx(2, rel=0.02)


def test_an_unclear_scale_is_asked_for(tmp_path, point_spread):
    spec = saved(tmp_path, np.pad(GAUSSIAN, ((17, 16), (25, 24))))
    with pytest.raises(InputError, match=r"64 x 48 .* 128 wide.*span=1.*width=128"):
        point_spread(create_optic(spec), 128, 128)
    assert sigma(create_optic(f"{spec},width=128"), 128, point_spread) == pytest.approx(2, 0.02)
    covering = sigma(create_optic(f"{spec},span=1"), 128, point_spread)
    assert covering == pytest.approx(2 * 128 / 48, rel=0.03)
    with pytest.raises(InputError, match="only one"):
        create_optic(f"{spec},span=1,width=128")


def test_a_released_measurement_is_rebuilt_at_the_scale_that_it_was_made_with(tmp_path, noise):
    spec, measured = saved(tmp_path, GAUSSIAN), tmp_path / "measured.npy"
    np.save(tmp_path / "scene.npy", noise(1, 45, 45, 3).numpy())
    veilcam.simulate(tmp_path / "scene.npy", measured, f"{spec},span=1")
    keys = f"seed=0,bits=16,auto_exposure=False,noise=0.002,file={tmp_path / 'psf.npy'}"
    released = {"format": 1, "output": measured.name, "spec": spec, "seed": 0, "fps": 30}
    (tmp_path / "measured.json").write_text(
        json.dumps(released | {"resolved_spec": f"psf:{keys},span=1.0,key=0"})
    )
    for name, optic in (("typed.npy", spec), ("stated.npy", f"{spec},span=1")):
        veilcam.reconstruct(measured, tmp_path / name, optic, "wiener:k=0.01")
    np.testing.assert_array_equal(np.load(tmp_path / "typed.npy"), np.load(tmp_path / "stated.npy"))


def test_a_released_models_copy_is_read_as_it_was(tmp_path, point_spread):
    """It is not checked again, and `dark` is in the array's units."""
    counts = np.random.default_rng(0).normal(100, 3, (49, 49)).astype(np.uint16)
    np.save(tmp_path / "optic-0-file.npy", counts)
    optic = create_optic("psf:file=optic-0-file.npy,span=1.0,dark=0.001", folder=tmp_path)
    np.testing.assert_allclose(point_spread(optic, 49, 49)[0, 0], counts / counts.sum(), 1e-3)


@pytest.mark.parametrize("dark", ["", ",dark=256", f",dark={256 / 65535}"])
def test_an_arrays_dark_level_survives_in_a_model(dark, tmp_path, point_spread):
    light = (dots() * 3000).round()
    optic = create_optic(saved(tmp_path, (light + 256).astype(np.uint16), keys=dark))
    for camera in (optic, create_optic(optic.pack(tmp_path), folder=tmp_path)):
        np.testing.assert_allclose(
            point_spread(camera, 48, 64)[0, 0], light / light.sum(), atol=1e-6
        )


@pytest.mark.parametrize(
    ("suffix", "store"),
    [
        (".tif", lambda psf: psf),
        (".tif", lambda psf: (3000 * psf).astype(np.float32)),
        (".tif", lambda psf: np.stack([psf] * 3, -1).astype(np.float32)),
        (".tif", lambda psf: psf + np.random.default_rng(0).normal(0, 1e-6, psf.shape)),
        (".npy", lambda psf: np.stack([psf] * 3, -1)[None]),
        (".npy", lambda psf: np.stack([psf] * 3)[None]),
        (".npy", lambda psf: psf[None, None]),
    ],
)
def test_floats_and_batches_of_one_are_read(suffix, store, tmp_path, point_spread):
    found = point_spread(create_optic(saved(tmp_path, store(dots()), suffix)), 48, 64)
    np.testing.assert_allclose(found[0, 2], dots() / dots().sum(), atol=1e-5)


@pytest.mark.parametrize("dtype", [np.uint16, np.int64, np.float32])
def test_a_capture_loses_the_dark_level_of_an_array(dtype, tmp_path):
    scene = np.zeros((49, 65))
    scene[14:30, 20:30], scene[22:30, 38:48] = 0.9, 0.3
    psf = dots(shape=scene.shape)
    light = fftconvolve(scene, psf, "same")
    cv2.imwrite(str(tmp_path / "raw.png"), (3000 * light / light.max() + 256.5).astype(np.uint16))
    spec = saved(tmp_path, (3000 * psf + 256).astype(dtype))
    veilcam.reconstruct(tmp_path / "raw.png", tmp_path / "out.npy", spec, "wiener:k=0.0001")
    rebuilt = to_linear(torch.from_numpy(np.load(tmp_path / "out.npy")))[0, ..., 0]
    assert np.corrcoef(rebuilt.ravel(), scene.ravel())[0, 1] > 0.98


@pytest.mark.parametrize(("suffix", "bits"), [(".tif", 12), (".npy", 12), (".tif", 10)])
def test_saturation_below_sixteen_bits_is_reported(suffix, bits, tmp_path):
    counts = (2**bits * 2 * dots()).clip(max=2**bits - 1).astype(np.uint16)
    with pytest.warns(InputWarning, match=f"saturated at {2**bits - 1}.*{bits}-bit"):
        create_optic(saved(tmp_path, counts, suffix))


@pytest.mark.parametrize(("level", "spread"), [(4096, 50), (64, 10), (0, 5)])
def test_a_dark_frame_is_refused(level, spread, tmp_path):
    for seed in range(5):
        frame = np.random.default_rng(seed).normal(level, spread, (48, 64)).clip(min=0)
        with pytest.raises(InputError, match="dark frame"):
            create_optic(saved(tmp_path, frame.round().astype(np.uint16), ".tif"))


def test_masks_speckle_and_noisy_captures_pass_in_silence(tmp_path):
    for seed in range(10):
        random = np.random.default_rng(seed)
        draws = random.random((64, 64))
        capture = 500 * dots(seed) + random.normal(256, 5, (48, 64))
        for psf in (draws, draws < 0.5, np.log(draws) ** 2, capture, np.ones((21, 21))):
            create_optic(saved(tmp_path, psf))


def test_a_bayer_mosaic_is_named(tmp_path):
    light = np.kron(dots(), np.ones((2, 2)))
    gains = np.tile([[0.5, 1], [1, 0.6]], (48, 64))
    with pytest.warns(InputWarning, match="PSF looks like a raw Bayer mosaic"):
        create_optic(saved(tmp_path, (3000 * light * gains).astype(np.uint16), ".tif"))
    cv2.imwrite(str(tmp_path / "raw.png"), (3000 * gains).astype(np.uint16))
    with pytest.warns(InputWarning, match="measurement looks like a raw Bayer mosaic"):
        spec = saved(tmp_path, light)
        veilcam.reconstruct(tmp_path / "raw.png", tmp_path / "out.npy", spec, "deglare")


def test_a_file_replaced_under_the_same_date_is_read_again(tmp_path, point_spread):
    for seed in range(2):
        spec = saved(tmp_path, dots(seed))
        os.utime(tmp_path / "psf.npy", (0, 0))
        found = point_spread(create_optic(spec), 48, 64)[0, 0]
        np.testing.assert_allclose(found, dots(seed) / dots(seed).sum(), atol=1e-6)


def test_a_large_box_kernel_is_no_dark_frame(tmp_path):
    np.save(tmp_path / "box.npy", np.full((51, 51), 0.25))
    np.testing.assert_array_equal(load_psf(tmp_path / "box.npy", None).light, 0.25)

import warnings

import cv2
import numpy as np
import pytest
import torch
from scipy.signal import convolve2d

from veilcam import InputError, InputWarning
from veilcam.media import Frame
from veilcam.optics import create_optic


def stored(values, folder, options=""):
    np.save(folder / "psf.npy", values)
    return create_optic(f"psf:file={folder / 'psf.npy'}{options}")


def response(optic, height, width):
    scene = torch.zeros(1, 3, height, width)
    scene[..., height // 2, width // 2] = 1
    return optic.transmit(scene)[0].numpy()


@pytest.mark.parametrize("shape", [(9, 13), (10, 14), (9, 14, 3)])
def test_it_pads_convolves_and_crops_as_scipy_does(shape, tmp_path):
    random = np.random.default_rng(0)
    psf, scene = random.random(shape), random.random((3, *shape[:2]), np.float32)
    found = stored(psf, tmp_path).transmit(torch.from_numpy(scene)[None])[0]
    planes = np.broadcast_to(np.atleast_3d(psf), (*shape[:2], 3)).transpose(2, 0, 1)
    top, left = shape[0] // 2, shape[1] // 2
    expected = [
        convolve2d(plane, spread * 3 / planes.sum())[top : top + shape[0], left : left + shape[1]]
        for plane, spread in zip(scene, planes, strict=True)
    ]
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("size", [(120, 120), (121, 121), (120, 200), (20, 20)])
def test_a_psf_of_any_size_spans_the_frame_and_stays_centred(size, tmp_path):
    y, x = np.indices(size)
    sigma = min(size) / 12
    psf = np.exp(-((y - size[0] // 2) ** 2 + (x - size[1] // 2) ** 2) / 2 / sigma**2)
    spread = response(stored(psf, tmp_path, ",span=1"), 60, 60)[1]
    assert spread.sum() == pytest.approx(1, abs=1e-3)
    for profile in (spread.sum(0), spread.sum(1)):
        assert profile @ np.arange(60) == pytest.approx(30, abs=0.01)
        assert np.sqrt(profile @ (np.arange(60) - 30) ** 2) == pytest.approx(5, rel=0.03)


def test_a_dark_level_is_removed_and_sixteen_bits_are_kept(tmp_path):
    psf = np.zeros((32, 32), np.uint16)
    psf[16, 16:19] = 30000, 100, 1
    cv2.imwrite(str(tmp_path / "psf.png"), psf + 900)
    spread = response(create_optic(f"psf:file={tmp_path / 'psf.png'}"), 32, 32)[0]
    np.testing.assert_allclose(spread, psf / psf.sum(), atol=1e-6)


def test_saturation_is_reported_with_its_share(tmp_path):
    psf = np.zeros((20, 20), np.uint8)
    psf[9:11, 8:12] = 255
    cv2.imwrite(str(tmp_path / "psf.png"), psf)
    with pytest.warns(InputWarning, match="2% of the PSF's pixels are saturated"):
        optic = create_optic(f"psf:file={tmp_path / 'psf.png'}")
    with warnings.catch_warnings(action="error"):
        create_optic(optic.pack(tmp_path), folder=tmp_path)


def test_noise_has_the_stated_size_in_linear_light(tmp_path):
    psf = np.pad([[1.0]], 32)
    [shot] = stored(psf, tmp_path).record([Frame(0, np.full((65, 65, 3), 0.5, np.float32))])
    assert (((shot.pixels + 0.055) / 1.055) ** 2.4).std() == pytest.approx(0.002, rel=0.03)


def test_another_key_keeps_the_light_and_changes_the_pattern(tmp_path):
    optic = stored(np.random.default_rng(0).random((33, 33)), tmp_path, ",span=1")
    own, other = (response(camera, 33, 33) for camera in (optic, optic.rekeyed(1)))
    np.testing.assert_allclose(np.sort(own, None), np.sort(other, None), atol=1e-7)
    assert abs(np.corrcoef(own.ravel(), other.ravel())[0, 1]) < 0.2
    assert optic.hides_detail
    assert not stored(np.pad([[1.0]], 32), tmp_path, ",span=1").hides_detail


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.zeros((4, 4)), "no light"),
        (np.full((4, 4), np.nan), "finite"),
        (np.ones((4, 8, 8)), "height"),
    ],
)
def test_an_unusable_psf_is_refused_at_once(values, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        stored(values, tmp_path)


@pytest.mark.filterwarnings("ignore::veilcam.InputWarning")
def test_the_diffusercam_psf_is_at_least_as_wide_as_its_central_square(real_data):
    file = real_data / "diffusercam" / "psf_sample.tif"
    square = cv2.imread(str(file), cv2.IMREAD_UNCHANGED)[:, 200:1400] - 34.0
    binned = square.reshape(60, 20, 60, 20).sum((1, 3))
    spread = response(create_optic(f"psf:file={file}"), 60, 60)[1]

    def radius(psf):
        y, x = np.indices(psf.shape) - 30
        return np.sqrt(np.average(x**2 + y**2, weights=psf.clip(min=0)))

    assert radius(spread) == pytest.approx(radius(binned), rel=0.03)

import socket
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import constants
from scipy.ndimage import gaussian_filter
from torchvision.models import AlexNet_Weights, alexnet

from veilcam.attacks import _quality, image_quality, load_lpips
from veilcam.attacks._lpips import _load
from veilcam.core.errors import InputWarning


def pair(count=5, height=36, width=41):
    rng = np.random.default_rng(0)
    clear = rng.random((count, height, width, 3), np.float32)
    noise = rng.normal(size=clear.shape) * np.linspace(0.02, 0.3, count)[:, None, None, None]
    return (clear + noise).clip(0, 1).astype(np.float32), clear


def test_it_agrees_with_scipy_on_memmaps_in_uneven_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(_quality, "_BATCH_PIXELS", 2 * 36 * 41)
    pictures, clear = pair()
    np.save(tmp_path / "pictures.npy", pictures)
    found = image_quality(np.load(tmp_path / "pictures.npy", mmap_mode="r"), clear, None)

    def mean(values):
        return gaussian_filter(values, (0, 1.5, 1.5, 0), mode="mirror", truncate=3.5)

    x, y = pictures.astype(float), clear.astype(float)
    product, squares = mean(x) * mean(y), mean(x) ** 2 + mean(y) ** 2
    brightness = (2 * product + 0.01**2) / (squares + 0.01**2)
    structure = (2 * (mean(x * y) - product) + 0.03**2) / (mean(x * x + y * y) - squares + 0.03**2)
    errors = ((x - y) ** 2).mean((1, 2, 3))
    assert found.ssim == pytest.approx((brightness * structure).mean(), abs=1e-4)
    assert found.psnr == pytest.approx(-10 * np.log10(errors).mean())
    assert found.mse == pytest.approx(255**2 * errors.mean())
    assert found.lpips is None


@pytest.mark.parametrize("size", [(1, 1), (2, 30), (5, 6), (16, 16)])
def test_flat_pictures_of_any_size_meet_the_closed_forms(size):
    found = image_quality(np.full((2, *size, 3), 0.3), np.full((2, *size, 3), 0.2), None)
    assert found.ssim == pytest.approx((2 * 0.06 + 1e-4) / (0.09 + 0.04 + 1e-4), abs=1e-3)
    assert (found.psnr, found.mse) == pytest.approx((20, 25.5**2), rel=1e-5)


def test_psnr_is_none_only_if_every_picture_is_the_same():
    clear = np.zeros((2, 8, 8, 3), np.float32)
    same = image_quality(clear, clear, None)
    assert (same.ssim, same.psnr, same.mse) == (pytest.approx(1), None, 0)
    pictures = clear.copy()
    pictures[1] = 0.1
    assert image_quality(pictures, clear, None).psnr == pytest.approx(20)


def test_a_solver_that_diverged_still_gets_figures():
    pictures = np.broadcast_to(np.float32([np.nan, np.inf, -3]), (1, 8, 8, 3))
    assert image_quality(pictures, 0 * pair(1, 8, 8)[1], None).mse == pytest.approx(255**2 / 3)


def test_stacks_must_be_alike():
    pictures, clear = pair()
    with pytest.raises(ValueError, match="alike"):
        image_quality(pictures, clear[:1], None)


@pytest.fixture
def weights(tmp_path, monkeypatch):
    """Where AlexNet's file belongs in an empty cache. Downloads fail, and note their timeout."""

    def download(*_, **__):
        timeouts.append(socket.getdefaulttimeout())
        raise TimeoutError

    timeouts = []
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(torch.hub, "download_url_to_file", download)
    path = tmp_path / "hub" / "checkpoints" / Path(AlexNet_Weights.DEFAULT.url).name
    path.parent.mkdir(parents=True)
    _load.cache_clear()
    yield path, timeouts
    _load.cache_clear()


@pytest.mark.parametrize("offline", [True, False])
def test_without_weights_there_is_no_lpips(weights, monkeypatch, capsys, offline):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", offline)
    for _ in range(2):  # each study is told
        with pytest.warns(InputWarning, match="LPIPS is not measured"):
            assert load_lpips() is None
    assert weights[1] == ([] if offline else [5])
    assert socket.getdefaulttimeout() is None
    assert capsys.readouterr().out == ""


def test_damaged_weights_are_named(weights):
    weights[0].write_bytes(b"half a download")
    with pytest.warns(InputWarning, match="alexnet.*Delete it"):
        assert load_lpips() is None


def test_lpips_runs_on_the_cached_weights(weights, monkeypatch):
    from torchmetrics.functional.image import learned_perceptual_image_patch_similarity as direct

    with torch.device("meta"):
        shapes = {name: value.shape for name, value in alexnet().state_dict().items()}
    rng = torch.Generator().manual_seed(0)
    planted = {
        name: 0.05 * torch.randn(shape, generator=rng)
        if name.startswith("features")
        else torch.zeros(1).expand(shape)
        for name, shape in shapes.items()
    }
    torch.save(planted, weights[0])
    monkeypatch.setattr(_quality, "_BATCH_PIXELS", 2 * 36 * 41)
    pictures, clear = pair()
    state = torch.get_rng_state()
    lpips = load_lpips()
    assert torch.equal(state, torch.get_rng_state())
    expected = direct(*(torch.tensor(x).movedim(3, 1) for x in (pictures, clear)), normalize=True)
    assert image_quality(pictures, clear, lpips).lpips == pytest.approx(expected.item(), 1e-2)
    assert image_quality(clear, clear, lpips).lpips == 0
    assert image_quality(*pair(1, 4, 50), lpips).lpips > 0
    assert weights[1] == []

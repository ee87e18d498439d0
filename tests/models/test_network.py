import numpy as np
import pytest
import torch
from scipy.signal import correlate2d
from torchvision.models.video import r3d_18

from veilcam import CFSA, IFNS
from veilcam._device import seeded
from veilcam.formats import ModelSettings
from veilcam.models import MODELS
from veilcam.models._blocks import InterFrameBlock
from veilcam.models._focus import Focus


@pytest.fixture(autouse=True)
def repeatable():
    with seeded(0):
        yield


def test_ifns_and_cfsa_are_equations_3_and_4():
    video = torch.rand(12, 9, 7)
    p, t, s = 2, 3, 7
    cfsa = CFSA()
    torch.nn.init.normal_(cfsa.convolution.weight)
    residuals = IFNS()(video[t], video[p], video[s], video.mean(0))
    found = cfsa(residuals, torch.tensor(t - p), torch.tensor(s - t)).detach()

    f = video.numpy()
    stacked = [
        (s - t) / (s - p) * abs(f[t] - f[p]),
        (t - p) / (s - p) * abs(f[t] - f[s]),
        abs(f[t] - f.sum(0) / 12),
    ]
    expected = [
        sum(
            correlate2d(plane, kernel, "same")
            for plane, kernel in zip(stacked, kernels, strict=True)
        )
        for kernels in cfsa.convolution.weight.detach().numpy()
    ]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_ifns_removes_whatever_does_not_move():
    frames, haze = torch.rand(4, 8, 8), torch.rand(8, 8)
    torch.testing.assert_close(IFNS()(*(frames + haze)), IFNS()(*frames))


def test_they_can_precede_another_backbone():
    current, previous, subsequent = torch.rand(3, 2, 4, 32, 32)
    cfsa, gaps = CFSA(), torch.ones(2, 4)
    mixed = cfsa(IFNS()(current, previous, subsequent, current.mean(1, keepdim=True)), gaps, gaps)
    r3d_18(num_classes=5)(mixed.transpose(1, 2)).square().sum().backward()
    assert cfsa.convolution.weight.grad.abs().min() > 0


def test_messages_cross_frames_but_not_clips():
    block, tokens = InterFrameBlock(16, 2, 2), torch.randn(2, 3, 5, 16)
    changed = tokens.clone()
    changed[0, 0, 0] = torch.randn(16)
    moved = (block(changed) - block(tokens)).abs().amax(-1)
    assert moved[0].min() > 0
    assert moved[1].max() == 0


def test_focus_follows_a_moving_blob_whatever_its_contrast():
    y, x = torch.meshgrid(torch.arange(48.0), torch.arange(64.0), indexing="ij")
    blobs = torch.stack([torch.exp(-((x - at) ** 2 + (y - 20) ** 2) / 18) for at in (16, 32, 48)])
    residuals = blobs[None, :, None].expand(1, 3, 3, 48, 64)
    crops, drift = Focus(33).eval()(residuals)
    peaks = np.array(np.unravel_index(crops[0, :, 0].flatten(1).argmax(1).numpy(), (33, 33)))
    assert np.abs(peaks - 16).max() <= 3
    assert drift[0, 0] < drift[0, 1] < drift[0, 2]
    torch.testing.assert_close(Focus(33).eval()(residuals / 4)[0], crops, atol=0.02, rtol=0.02)


@pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name].task == "action"])
def test_every_model_scores_clips_independently_and_trains_every_weight(name):
    shape = MODELS[name]
    network = shape.build(ModelSettings.model_construct(labels=["a", "b", "c"]), shape)
    residuals = torch.rand(3, shape.frames, 3, *shape.input_size) ** 8
    residuals[2] = 0
    torch.nn.functional.cross_entropy(network(residuals), torch.arange(3)).backward()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())
    network.eval()
    scores = network(residuals)
    assert scores.shape == (3, 3)
    torch.testing.assert_close(network(residuals[1:2]), scores[1:2], atol=1e-4, rtol=1e-4)

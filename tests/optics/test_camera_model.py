"""The camera as a torch module. test_every_optic.py checks its frames and gradients."""

import copy
import pickle

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader

from veilcam import CameraModel, InputError, LinearOptic


class Tinted(LinearOptic):
    gains: torch.Tensor

    def transmit(self, light):
        return light * self.gains


@pytest.mark.parametrize("leading", [(), (2,), (2, 1), (2, 1, 3)])
def test_leading_dimensions_are_kept(leading, noise):
    frames = noise(*leading, 3, 9, 12).double()
    recorded = CameraModel("film")(frames)
    assert (recorded.shape, recorded.dtype) == (frames.shape, frames.dtype)
    assert CameraModel("single-pixel:size=8,patterns=5")(frames).shape == (*leading, 5)


def test_exposure_settles_within_a_clip_and_not_across_clips():
    camera = CameraModel(Tinted(gains=torch.ones(1), auto_exposure=True), fps=2)
    clips = torch.tensor([[0.3, 0.6], [0.6, 0.6]]).view(2, 2, 1, 1, 1).expand(-1, -1, 3, 4, 4)
    dim, bright = (((value + 0.055) / 1.055) ** 2.4 for value in (0.3, 0.6))
    lagging = 0.18 * bright / (bright + (dim - bright) * np.exp(-0.5))
    expected = 1.055 * np.array([[0.18, lagging], [0.18, 0.18]]) ** (1 / 2.4) - 0.055
    np.testing.assert_allclose(camera(clips).mean((2, 3, 4)), expected, atol=1e-4)


def test_noise_is_new_for_each_call_and_clip_and_follows_a_seed(noise):
    camera, clips = CameraModel("blur:noise=0.05"), noise(1, 3, 9, 12).expand(2, -1, -1, -1, -1)
    torch.manual_seed(0)
    first, second = camera(clips), camera(clips)
    assert not torch.equal(first, second) and not torch.equal(*first)
    torch.manual_seed(0)
    assert torch.equal(camera(clips), first)
    assert torch.equal(camera(clips, seed=4), pickle.loads(pickle.dumps(camera))(clips, seed=4))


def test_it_runs_in_a_data_loaders_worker(noise):
    image = noise(3, 9, 12)
    camera = CameraModel(np.eye(3))
    first, second = DataLoader([image] * 2, None, num_workers=1, collate_fn=camera)
    assert not torch.equal(first, second)
    torch.testing.assert_close(first, camera(image), atol=0.1, rtol=0)


def test_an_optics_parameter_is_learned(noise):
    scene, true = 0.2 + 0.6 * noise(3, 6, 6), torch.tensor([0.3, 0.6, 0.9]).view(3, 1, 1)
    target = CameraModel(Tinted(gains=true))(scene)
    optic = Tinted(gains=nn.Parameter(torch.ones(3, 1, 1)), noise=0.001, bits=8)
    camera = copy.deepcopy(CameraModel(optic))
    [gains] = camera.parameters()
    optimiser = torch.optim.SGD([gains], lr=5)
    for step in range(60):
        optimiser.zero_grad()
        (camera(scene, seed=step) - target).square().mean().backward()
        optimiser.step()
    torch.testing.assert_close(gains.detach(), true, atol=0.02, rtol=0)
    with torch.inference_mode():
        assert not camera(scene).requires_grad


@pytest.mark.parametrize("level", [0.0, 1.0])
@pytest.mark.parametrize("optic", ["film:read_noise=0", Tinted(gains=torch.tensor(2.0))])
def test_black_and_white_frames_have_gradients(optic, level):
    frames = torch.full((3, 9, 12), level, requires_grad=True)
    with torch.autocast("cpu"):
        CameraModel(optic)(frames, seed=0).sum().backward()
    assert frames.grad.isfinite().all() and frames.grad.any()


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (np.zeros((3, 4, 4)), "torch tensor"),
        (torch.zeros(4, 4, 3), "3, height, width"),
        (torch.zeros(3, 4, 4, dtype=torch.uint8), "255"),
        (torch.full((3, 4, 4), 200.0), "255"),
    ],
)
def test_frames_of_another_kind_are_refused(frames, cause):
    with pytest.raises(InputError, match=cause):
        CameraModel("film")(frames)

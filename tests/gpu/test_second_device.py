"""Optics, solvers and networks give the CPU's results on another device."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from veilcam import CameraModel, solvers
from veilcam.attacks.reconstruction._spatiotemporal import solve_windows
from veilcam.data import Row
from veilcam.formats import ModelSettings
from veilcam.nn import seeded
from veilcam.optics import create_optic
from veilcam.optics._registry import ELEMENTS
from veilcam.tasks.action.examples import RecordedWindows
from veilcam.tasks.action.model import ActionModel
from veilcam.tasks.action.options import ActionOptions
from veilcam.tasks.action.plan import plan_action
from veilcam.tasks.action.streaming import StreamedWindows
from veilcam.tasks.base.footage import Footage

SIZE = (24, 32)
# The diffuser takes a second to make, and runs the code of the coded aperture, as these others do.
SPECS = [name for name in ELEMENTS if name not in ("diffuser", "psf", "zernike", "single-pixel")]
SPECS += ["film+sensor:pixels=8,grey=1", "film+single-pixel:size=16,patterns=90"]
SPECS += [f"single-pixel:size=16,patterns=90,basis={b}" for b in ("hadamard", "fourier", "haar")]


def assert_near(found, truth, device, tolerance=0.02):
    assert found.device.type == device.type
    assert (found.cpu() - truth).norm() <= tolerance * truth.norm()


def test_a_tensor_on_the_wrong_device_is_refused(device):
    there = torch.ones(2, 2, device=device)
    with pytest.raises(RuntimeError, match="device"):
        there @ torch.ones(2, 2)
    with pytest.raises((RuntimeError, TypeError)):
        there.numpy()


@pytest.mark.parametrize("spec", SPECS)
def test_a_camera_records_the_same_frames_and_gradients(spec, device, request):
    if spec == "profile":
        spec = f"profile:file={request.getfixturevalue('profile_file')}"
    frames = torch.rand(2, 3, *SIZE, generator=torch.Generator().manual_seed(0))

    def recorded_and_gradient(place):
        given = frames.to(place, copy=True).requires_grad_()
        recorded = CameraModel(spec)(given, seed=1)
        return recorded.detach(), torch.autograd.grad(recorded.square().sum(), given)[0]

    pairs = zip(recorded_and_gradient(device), recorded_and_gradient("cpu"), strict=True)
    for found, truth in pairs:
        assert_near(found, truth, device, 0.05)
    assert_near(
        CameraModel(spec)(frames.to(device), seed=1), CameraModel(spec)(frames, seed=1), device
    )


@pytest.mark.parametrize("spec", ["film:layers=4", "coded-aperture"])
def test_solvers_rebuild_the_same_scene(spec, device):
    optic = create_optic(spec)

    def rebuilt(place):
        response = solvers.measure_response(optic.transmit, SIZE, place)
        light = optic.transmit(solvers.dead_leaves(*SIZE).to(place))
        measured = response.deglare(light)
        yield solvers.wiener(measured, response.blur, 1e-3)
        yield solvers.richardson_lucy(measured, response.blur, 3)
        yield solvers.total_variation(measured, response.blur, 1e-4, 3)
        yield solvers.blind_wiener(light, *solvers.estimate_mtf(light), 0.03)

    for found, truth in zip(rebuilt(device), rebuilt(torch.device("cpu")), strict=True):
        assert_near(found, truth, device)


@pytest.mark.parametrize("model", ["mspnet-small", "live-small", "causal-small"])
def test_a_network_gives_the_same_embedding(model, device):
    plan = plan_action(ActionOptions(model=model), rows=2)
    settings = ModelSettings.model_construct(model=model, labels=["a", "b"], **plan.settings)
    with seeded(0):
        network = plan.shape.build(settings, plan.shape)
        images = torch.rand(2, plan.shape.frames, 3, *plan.shape.input_size) ** 8
    moved = deepcopy(network).to(device)
    with torch.no_grad():
        assert_near(moved.eval().embed(images.to(device)), network.eval().embed(images), device)
    moved.train()(images.to(device)).sum().backward()
    gradients = [weight.grad for weight in moved.parameters() if weight.grad is not None]
    assert gradients and all(gradient.isfinite().all() for gradient in gradients)


@pytest.mark.parametrize("stream", [False, True])
def test_training_windows_give_the_same_input(stream, device, tmp_path, monkeypatch):
    np.save(tmp_path / "clip.npy", np.random.default_rng(0).random((20, *SIZE, 3), np.float32))
    plan, optic = plan_action(ActionOptions(), rows=1), create_optic("film:layers=2,noise=0")
    timing = {"window_s": 0.5, "step_s": 0.1, "mirror": True}
    settings = ModelSettings.model_construct(model=plan.model, **timing, **plan.settings)
    model = ActionModel.without_network(settings, optic)
    footage = Footage(Row(line=1, path=tmp_path / "clip.npy", group="a"), optic, plan.shape, 0)
    if stream:
        windows = StreamedWindows(model, [footage.streamed], [footage.camera])
    else:
        windows = RecordedWindows(model, [footage.input])
    loaded = windows.load(np.zeros(2, int), windows.draw(2, np.random.default_rng(0)))

    def inputs(place):
        monkeypatch.setattr(ActionModel, "device", place)
        return windows.inputs(loaded)

    assert_near(inputs(device), inputs(torch.device("cpu")), device, 0.05)


def test_noise_that_is_drawn_on_the_gpu_is_as_strong_and_repeats(cuda):
    grey = torch.full((4, 3, 64, 64), 0.5)
    camera = CameraModel("sensor:electrons=2,auto_exposure=0", gpu_noise=True)
    there = camera(grey.to(cuda), seed=1)
    assert torch.equal(there, camera(grey.to(cuda), seed=1))
    assert there.std().item() == pytest.approx(camera(grey, seed=1).std().item(), rel=0.05)


def test_the_prior_in_time_gives_the_same_images(device):
    def solved(readings):
        def solve(given, weight):
            return given.unflatten(1, (2, 2)) / (1 + weight)

        return solve_windows(solve, readings, range(len(readings)), 0.1, 10)

    readings = torch.rand(11, 4, generator=torch.Generator().manual_seed(0))
    assert_near(solved(readings.to(device)), solved(readings), device)

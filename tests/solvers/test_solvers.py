import numpy as np
import pytest
import torch
from scipy import ndimage, optimize, signal

from veilcam import solvers
from veilcam.solvers import Convolution

SIZE = (9, 12)


def random_kernel(channels=1, shape=(5, 3)):
    kernel = np.random.default_rng(0).random((channels, *shape)) ** 3
    return kernel / kernel.sum((1, 2), keepdims=True)


def matrix(operator, size=SIZE):
    return np.stack([operator(unit.reshape(size)).ravel() for unit in np.eye(np.prod(size))], 1)


def differences(size=SIZE):
    """Down and across, as (2, pixels, pixels); zero at the far borders."""
    return np.stack(
        [
            matrix(lambda x, axis=axis: np.diff(x, axis=axis, append=x.take([-1], axis)), size)
            for axis in (0, 1)
        ]
    )


def model(kernel, size=SIZE, dark_outside=True):
    return Convolution(torch.from_numpy(kernel), size, dark_outside=dark_outside)


@pytest.mark.parametrize("shape", [(5, 3), (17, 23)])
def test_convolution_with_a_dark_surround_matches_scipy(shape):
    kernel, scene = random_kernel(1, shape), np.random.default_rng(1).random(SIZE)
    found = model(kernel)(torch.from_numpy(scene)[None, None])[0, 0]
    np.testing.assert_allclose(found, signal.convolve2d(scene, kernel[0], "same"), atol=1e-10)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("dark_outside", [True, False])
def test_wiener_solves_its_normal_equations(channels, dark_outside):
    kernels = random_kernel(channels)
    if not dark_outside:
        kernels = (kernels + kernels[:, ::-1] + kernels[..., ::-1] + kernels[:, ::-1, ::-1]) / 4
    mode = "constant" if dark_outside else "reflect"
    blurs = [matrix(lambda x, psf=psf: ndimage.convolve(x, psf, mode=mode)) for psf in kernels]
    forward = sum(
        np.kron(np.diag(unit), blur) for unit, blur in zip(np.eye(channels), blurs, strict=True)
    )
    colours = np.eye(channels) + 9 * (np.eye(channels) - 1 / channels)
    prior = np.kron(colours, sum(step.T @ step for step in differences()))
    measured = np.random.default_rng(2).random((2, channels, *SIZE))
    expected = np.linalg.solve(
        forward.T @ forward + 0.01 * prior, forward.T @ measured.reshape(2, -1).T
    )

    blur = model(kernels, dark_outside=dark_outside)
    found = solvers.wiener(torch.from_numpy(measured), blur, 0.01, steps=200)
    np.testing.assert_allclose(found.flatten(1).T, expected, atol=1e-5)


def test_richardson_lucy_follows_the_textbook_and_momentum_gets_further():
    kernel = random_kernel()
    forward = matrix(lambda x: signal.convolve2d(x, kernel[0], "same"))
    scene = 0.1 + np.random.default_rng(3).random(forward.shape[1])
    measured = forward @ scene
    expected = np.ones_like(scene)
    for _ in range(20):
        expected *= forward.T @ (measured / (forward @ expected)) / forward.sum(0)

    arguments = torch.from_numpy(measured).view(1, 1, *SIZE), model(kernel), 20
    plain = solvers.richardson_lucy(*arguments, momentum=False).numpy().ravel()
    faster = solvers.richardson_lucy(*arguments).numpy().ravel()
    np.testing.assert_allclose(plain, expected, rtol=1e-6)
    assert np.linalg.norm(faster - scene) < 0.8 * np.linalg.norm(plain - scene)


def test_total_variation_finds_the_minimum_that_scipy_finds():
    kernel, slopes, weight = random_kernel(), differences(), 0.003
    forward = matrix(lambda x: signal.convolve2d(x, kernel[0], "same"))
    scene = np.zeros(SIZE)
    scene[2:7, :8] = 0.6
    measured = forward @ scene.ravel() + np.random.default_rng(4).normal(0, 0.02, scene.size)

    def cost(x):
        misfit, edges = forward @ x - measured, slopes @ x
        length = np.sqrt((edges**2).sum(0) + 1e-9)
        descent = np.einsum("dij,di->j", slopes, edges / length)
        return misfit @ misfit / 2 + weight * length.sum(), forward.T @ misfit + weight * descent

    expected = optimize.minimize(
        cost, scene.ravel(), jac=True, bounds=[(0, None)] * scene.size, tol=1e-13
    ).x
    found = solvers.total_variation(
        torch.from_numpy(measured).view(1, 1, *SIZE), model(kernel), weight, 1000
    )
    np.testing.assert_allclose(found.ravel(), expected, atol=2e-3)


def test_total_variation_allows_for_a_lamp_outside_the_frame():
    kernel = random_kernel(1, (9, 9))
    world = np.full((40, 40), 0.1)
    world[15:25, 15:25] = 0.4
    world[10:30, :3] = 1.0
    measured = torch.from_numpy(signal.convolve2d(world, kernel[0], "valid"))[None, None]
    blur = model(kernel, (32, 32), dark_outside=False)
    found = solvers.total_variation(measured, blur, 1e-4, 400)
    mirrored = solvers.wiener(measured, blur, 1e-3)
    assert np.abs(found[0, 0].numpy() - world[4:-4, 4:-4]).max() < 0.03
    assert np.abs(mirrored[0, 0].numpy() - world[4:-4, 4:-4]).max() > 0.2


def test_total_variation_corrects_an_approximate_kernel():
    size = (32, 32)
    scene = solvers.dead_leaves(*size)[:, :1].double()
    kernel = random_kernel(1, (5, 5))
    rough, true = model(kernel, size), model(0.7 * kernel + 0.3 / 25, size)
    plain, corrected = (
        (solvers.total_variation(true(scene), rough, 1e-5, 40, exact) - scene).norm()
        for exact in (None, true)
    )
    assert corrected < 0.5 * plain


def through_scipy(function):
    return lambda light: torch.from_numpy(
        np.array([[function(c) for c in f] for f in light.numpy()])
    ).float()


def test_probing_finds_a_kernel_larger_than_the_frame():
    kernel = random_kernel(1, (15, 21))[0]
    optic = through_scipy(lambda x: 0.5 * signal.convolve2d(x, kernel, "same"))
    response = solvers.measure_response(optic, SIZE, torch.device("cpu"))
    assert response.blur.dark_outside and response.glare is None
    np.testing.assert_allclose(response.blur.kernel[1], kernel, atol=1e-6)
    np.testing.assert_allclose(response.gain, 0.5, rtol=1e-5)


def test_probing_tells_glare_from_the_core():
    def core(x):
        return ndimage.gaussian_filter(x, 1.5)

    optic = through_scipy(
        lambda x: 0.3 * core(x) + 0.6 * x.mean() + 0.1 * ndimage.gaussian_filter(x, 20)
    )
    response = solvers.measure_response(optic, (48, 64), torch.device("cpu"))
    scene = torch.zeros(1, 3, 48, 64)
    scene[..., 5:30, 10:25] = 1
    assert not response.blur.dark_outside and max(response.blur.kernel.shape) < 24
    np.testing.assert_allclose(
        response.deglare(optic(scene)), through_scipy(core)(scene), atol=0.02
    )


@pytest.mark.parametrize(("sigma", "size"), [(0.7, (60, 900)), (8, (20, 300))])
def test_a_large_frame_shrinks_only_if_the_optic_hides_its_fine_detail(sigma, size):
    optic = through_scipy(lambda x: ndimage.gaussian_filter(x, sigma))
    assert solvers.resolved_size(optic, (60, 900), torch.device("cpu")) == size


@pytest.mark.parametrize("sigma", [1.5, 3.0])
def test_blind_estimates_recover_planted_blur_and_noise(sigma):
    random = np.random.default_rng(5)
    frequency = np.hypot(np.fft.fftfreq(256)[:, None], np.fft.rfftfreq(256)).clip(1 / 256)
    scenes = np.fft.irfft2(np.fft.rfft2(random.normal(size=(8, 1, 256, 256))) / frequency**1.2)
    blurred = ndimage.gaussian_filter(0.1 * scenes / scenes.std(), (0, 0, sigma, sigma))
    measured = torch.from_numpy(blurred + random.normal(0, 0.001, blurred.shape)).float()
    mtf, _ = solvers.estimate_mtf(measured)
    expected = np.exp(-2 * (np.pi * sigma * np.linspace(0, 0.5, len(mtf))) ** 2)
    np.testing.assert_allclose(mtf, expected, atol=0.15)
    assert solvers.estimate_noise(measured) == pytest.approx(0.001, rel=0.1)


def test_a_planted_veil_is_found_in_each_colour():
    scene = torch.linspace(0.02, 0.38, 1000).view(1, 1, 25, 40)
    shares = torch.tensor([0.0, 0.4, 0.7]).view(3, 1, 1)
    found = solvers.estimate_veil((1 - shares) * scene + shares * scene.mean())
    np.testing.assert_allclose(found, shares, atol=0.02)

"""The single-pixel solvers against dense algebra."""

import numpy as np
import pytest
import torch
from scipy import linalg, optimize

from veilcam.media import Frame, resize
from veilcam.optics import Noise, create_optic, sensing_matrix, to_srgb
from veilcam.solvers import BucketSolver, dead_leaves, linear_estimator

CPU = torch.device("cpu")
STEPS = np.diff(np.eye(10), axis=0)
GRADIENT = np.vstack([np.kron(STEPS, np.eye(10)), np.kron(np.eye(10), STEPS)])
BASES = ["speckle", "hadamard", "fourier", "haar,key=1"]


def problem(basis):
    optic = create_optic(f"single-pixel:size=10,patterns=40,basis={basis}")
    rows = sensing_matrix(optic, 10, 10, CPU).flatten(1).double().numpy()
    scenes = np.full((2, 10, 10), 0.1)
    scenes[0, 2:7, 3:6], scenes[1, 5:] = 0.8, 0.5
    noise = np.random.default_rng(0).normal(0, 0.02, (2, 40))
    return optic, rows, scenes.reshape(2, -1) @ rows.T + noise


@pytest.mark.parametrize("basis", BASES)
def test_tikhonov_solves_the_whitened_normal_equations(basis):
    (optic, rows, readings), random = problem(basis), np.random.default_rng(1)
    noise = Noise(random.uniform(0.1, 2, 40), random.normal(0, 1, (3, 40)))
    covariance = np.diag(noise.variances) + noise.shared.T @ noise.shared
    whiten = linalg.inv(linalg.sqrtm(covariance / covariance.diagonal().mean()))
    white, pull = whiten @ rows, 0.3 * 4 * np.sin(np.pi / 20) ** 2
    system = white.T @ white + 0.3 * GRADIENT.T @ GRADIENT + pull / 100
    expected = linalg.solve(system, white.T @ whiten @ readings.T + pull * 0.18).T
    found = BucketSolver(optic, noise, CPU).tikhonov(torch.tensor(readings).float(), 0.3)
    np.testing.assert_allclose(found.flatten(1), expected, atol=5e-4)


@pytest.mark.parametrize("basis", BASES[:2])
def test_total_variation_reaches_the_minimum_that_scipy_finds(basis):
    (optic, rows, readings), random = problem(basis), np.random.default_rng(1)
    noise = Noise(random.uniform(0.1, 2, 40), random.normal(0, 0.5, (3, 40)))
    covariance = np.diag(noise.variances) + noise.shared.T @ noise.shared
    precision = linalg.inv(covariance / covariance.diagonal().mean())
    # With a fast transform, the two differences that start at a pixel make one length.
    measured = np.eye(180) if basis == "speckle" else (GRADIENT.T == -1).astype(float)

    def cost(scene, target):
        left, edges = rows @ scene - target, GRADIENT @ scene
        lengths = np.sqrt(measured @ edges**2 + 1e-10)
        slope = rows.T @ precision @ left + 0.01 * GRADIENT.T @ (edges * (measured.T @ lengths**-1))
        return left @ precision @ left / 2 + 0.01 * lengths.sum(), slope

    solver = BucketSolver(optic, noise, CPU)
    found = solver.total_variation(torch.tensor(readings).float(), 0.01, 150).flatten(1).numpy()
    for scene, target in zip(found, readings, strict=True):
        best = optimize.minimize(cost, np.zeros(100), (target,), "L-BFGS-B", jac=True)
        assert cost(scene, target)[0] == pytest.approx(best.fun, rel=2e-3)


def estimate(spec, picture):
    optic = create_optic(spec)
    [frame] = optic.record([Frame(0, picture)])
    return linear_estimator(optic, (12, 16))(frame.pixels[None])[0]


@pytest.mark.parametrize(
    "spec", ["single-pixel:", "single-pixel:basis=hadamard,", "film+single-pixel:"]
)
def test_the_linear_estimate_improves_with_patterns(spec):
    light = dead_leaves(48, 64)[0].mean(0).numpy()
    picture = to_srgb(torch.from_numpy(light))[..., None].repeat(1, 1, 3).numpy()
    truth = to_srgb(torch.from_numpy(resize(light, 12, 16))).numpy()
    errors = [
        np.sqrt(np.mean((estimate(f"{spec}size=40,patterns={count}", picture) - truth) ** 2))
        for count in (20, 150, 600)
    ]
    assert errors[0] > errors[1] > errors[2] and errors[2] < 0.6 * truth.std()


def test_the_numbers_that_stored_models_depend_on_stay():
    optic = create_optic("single-pixel:size=20,patterns=30")
    readings = optic.transmit(torch.linspace(0.1, 0.8, 6).view(1, 1, 2, 3)).numpy()
    stored = [0.41448, 0.57659, 0.68131, 0.72508, 0.80733, 0.87297]
    np.testing.assert_allclose(linear_estimator(optic, (2, 3))(readings).ravel(), stored, atol=1e-4)

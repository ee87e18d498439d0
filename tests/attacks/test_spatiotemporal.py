"""Tikhonov's method with a prior in space and time."""

import numpy as np
import pytest
import torch

from veilcam.attacks import create_method
from veilcam.attacks.reconstruction._spatiotemporal import WINDOW, solve_windows
from veilcam.media import Frame
from veilcam.optics import create_optic


@pytest.mark.parametrize("frames", [1, 3, 8])
def test_it_solves_the_kronecker_system_of_equations_11_and_21(frames):
    random, weight, coupling = np.random.default_rng(frames), 0.3, 5.0
    patterns, readings = random.normal(size=(5, 9)), random.normal(size=(frames, 5))
    roughness = np.eye(9) + np.diff(np.eye(9), axis=0).T @ np.diff(np.eye(9), axis=0)
    grey = np.full(9, 0.18)

    def least_squares(operator, penalty, values, centre):
        system = operator.T @ operator + penalty
        return centre + np.linalg.solve(system, operator.T @ (values - operator @ centre))

    def alone(values, weight):
        solved = [least_squares(patterns, weight * roughness, row, grey) for row in values.numpy()]
        return torch.tensor(np.array(solved)).view(-1, 3, 3)

    change = np.diff(np.eye(frames), axis=0)
    in_time = np.eye(frames) + coupling * change.T @ change
    scale = weight * np.trace(np.linalg.inv(in_time)) / frames
    operator, penalty = np.kron(np.eye(frames), patterns), scale * np.kron(in_time, roughness)
    expected = least_squares(operator, penalty, readings.ravel(), np.tile(grey, frames))
    found = solve_windows(alone, torch.tensor(readings), range(frames), weight, coupling)
    np.testing.assert_allclose(found.ravel(), expected, atol=1e-9)


def rebuilt(method, clip, times, keys="patterns=250,noise=0.2"):
    optic = create_optic(f"single-pixel:size=24,{keys}")
    readings = [frame.pixels for frame in optic.record(map(Frame, range(len(clip)), clip))]
    frames = create_method(method, optic).rebuild(map(Frame, times, readings))
    return np.stack([frame.pixels for frame in frames])


def test_it_averages_noise_away_and_keeps_what_moves():
    # One window only, so that a plain mean of the frames would lose the motion.
    clip = np.full((WINDOW, 24, 24, 3), 0.3, np.float32)
    clip[:, 16:, ::2] = clip[:, 16:, :8] = 0.8
    for number, image in enumerate(clip):
        image[4:12, number : 6 + number] = 1

    def solved(temporal, noise):
        # A complete basis leaves noise as the only cause of error. Every frame has the same
        # patterns, so no prior in time could restore detail that too few of them miss.
        keys = f"basis=hadamard,patterns={24 * 24},noise={noise}"
        return rebuilt(f"tikhonov:temporal={temporal}", clip, range(WINDOW), keys)

    def error_where_still(frames):
        return np.mean((frames - clip)[:, 14:] ** 2)

    alone, together = solved(0, 0.05), solved(10, 0.05)
    assert error_where_still(solved(0, 0)) < 0.01 * error_where_still(alone)
    assert error_where_still(together) < error_where_still(alone) / 3
    moved = (together[-1] - together[0])[4:12]
    assert moved[:, :6].mean() == pytest.approx(-0.7, abs=0.1)
    assert moved[:, WINDOW - 1 : WINDOW + 5].mean() == pytest.approx(0.7, abs=0.1)


def test_stills_and_clips_are_never_mixed_with_others():
    images = np.random.default_rng(0).random((5, 1, 1, 1), np.float32) * np.ones((24, 24, 3), "f")
    alone = rebuilt("tikhonov", images, [0] * 5)
    np.testing.assert_allclose(rebuilt("tikhonov:temporal=10", images, [0] * 5), alone, atol=1e-4)
    mixed = rebuilt("tikhonov:temporal=10", images, [0, 0, 1, 2, 0])
    changed = np.abs(mixed - alone).max((1, 2, 3)) > 1e-3
    assert changed.tolist() == [False, True, True, True, False]

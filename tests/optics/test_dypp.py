"""DyPP's lens against Zernike's polynomials, Airy's pattern and wave optics."""

import numpy as np
import torch
from scipy import fft, special

from veilcam.optics import _optic, create_optic, slopes


def wavefront(coefficients, y, x):
    from deepinv.physics.generator import Zernike

    y, x = torch.as_tensor(y), torch.as_tensor(x)
    return sum(
        weight * Zernike.cartesian_evaluate(*Zernike.index_conversion(j, convention="noll"), x, y)
        for j, weight in enumerate(coefficients.tolist(), 1)
        if weight
    ).numpy()


def test_slopes_are_those_of_deepinvs_350_noll_terms():
    coefficients = np.random.default_rng(0).normal(size=350)
    radius = np.sqrt((np.arange(6) + 0.5) / 6)[:, None]
    angle = (np.arange(12) + 0.5) * np.pi / 6
    y, x, step = radius * np.sin(angle), radius * np.cos(angle), 1e-4
    expected = [
        (wavefront(coefficients, y + dy, x + dx) - wavefront(coefficients, y - dy, x - dx))
        / (2 * step)
        for dy, dx in ((step, 0), (0, step))
    ]
    np.testing.assert_allclose(slopes(coefficients, 6), expected, atol=0.05)


def test_a_perfect_lens_gives_airys_pattern(point_spread):
    spread = point_spread(create_optic("dypp:amplitude_um=0,f_number=128"), 65, 501)[0]
    radius_um = np.arange(1, 20) * 7500 / 501
    for found, wavelength in zip(spread, (0.64, 0.55, 0.46), strict=True):
        v = np.pi * radius_um / (wavelength * 128)
        airy = (2 * special.j1(v) / v) ** 2
        np.testing.assert_allclose(found[32, 251:270] / found[32, 250], airy, atol=1e-3)


def test_rays_agree_with_wave_optics_where_a_pupil_grid_can_hold_it(point_spread, monkeypatch):
    coefficients = np.zeros(350)
    coefficients[1:15] = np.random.default_rng(0).normal(0, 1, 14)
    optic = create_optic("dypp:f_number=14,seed=99")
    monkeypatch.setattr(type(optic.elements[0]), "_coefficients_um", lambda *_: coefficients)
    found = point_spread(optic, 45, 45)[0, 1]

    # The far field's samples are wavelength x f-number apart, times the pupil's share of the grid.
    side = 45 * 23
    share = 7500 / side / (0.55 * 14)
    y, x = (np.indices((side, side)) - side // 2) / (side * share / 2)
    inside = np.hypot(y, x) <= 1
    pupil = np.zeros((side, side), complex)
    pupil[inside] = np.exp(2j * np.pi / 0.55 * wavefront(coefficients, y[inside], x[inside]))
    waves = np.abs(fft.fftshift(fft.fft2(pupil))) ** 2
    expected = waves.reshape(45, 23, 45, 23).sum((1, 3)) / waves.sum()
    assert np.abs(found - expected).sum() < 0.1


def test_each_frame_and_clip_has_its_own_lens_whatever_the_batch(noise, record, monkeypatch):
    optic = create_optic("dypp:noise=0,auto_exposure=0,bits=16")
    still = noise(1, 24, 32, 3).expand(5, -1, -1, -1)
    shots = record(optic, still, clip="a")
    assert len(np.unique(shots, axis=0)) == 5
    for other in (record(optic, still, clip="b"), record(optic, still, clip="a", seed=1)):
        assert np.abs(shots - other).mean((1, 2, 3)).min() > 1e-3
    monkeypatch.setattr(_optic, "_BATCH_PIXELS", dict.fromkeys(("cpu", "cuda"), 2 * 24 * 32))
    np.testing.assert_allclose(record(optic, still, clip="a"), shots, atol=2e-5)


def test_the_linear_part_draws_by_position(point_spread):
    two, three = (point_spread(create_optic("dypp"), 24, 32, frames) for frames in (2, 3))
    np.testing.assert_allclose(two, three[:2], atol=1e-7)
    assert np.abs(two[0] - two[1]).sum() / 3 > 0.1

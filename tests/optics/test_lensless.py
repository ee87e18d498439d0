"""The coded aperture and the diffuser, against closed forms."""

import numpy as np
import pytest

from veilcam.optics import create_optic
from veilcam.optics.imaging._diffuser import point_source_pattern

PITCH, TO_SENSOR, TO_SOURCE = 6.5, 8900, 20000
MAGNIFICATION = 1 + TO_SENSOR / TO_SOURCE


def test_the_mask_is_binary_half_open_and_the_frames_size(point_spread):
    spread = point_spread(create_optic("coded-aperture"), 96, 128)[0, 0] * 96 * 128
    np.testing.assert_allclose(spread, spread > 0.5, atol=1e-4)
    assert spread.mean() == pytest.approx(0.5, abs=0.015)
    assert abs(np.corrcoef(spread[:, 1:].ravel(), spread[:, :-1].ravel())[0, 1]) < 0.03


@pytest.mark.parametrize("name", ["coded-aperture", "diffuser", "dypp"])
def test_a_seed_is_the_same_hardware_at_any_resolution(name, point_spread):
    fine = point_spread(create_optic(name), 135, 189)[0, 1].reshape(45, 3, 63, 3).sum((1, 3))
    coarse, other = (point_spread(create_optic(name, seed=seed), 45, 63)[0, 1] for seed in (0, 1))
    assert np.abs(fine - coarse).sum() < 0.5 * np.abs(fine - other).sum()


@pytest.mark.parametrize("wavelength", [0.63, 0.46])
def test_a_soft_pinhole_lit_by_a_point_spreads_as_a_gaussian_beam(wavelength):
    squared, waist = np.add.outer(*[(np.arange(-60, 61) * PITCH) ** 2] * 2), 25
    found = point_source_pattern(np.exp(-squared / waist**2), wavelength)

    # The beam's complex radius, which takes the source's curvature as it is.
    at_plate = 1 / (1 / TO_SOURCE - 1j * wavelength / (np.pi * waist**2))
    radius = np.sqrt(-wavelength / (np.pi * (1 / (at_plate + TO_SENSOR)).imag)) / MAGNIFICATION
    expected = (waist / radius) ** 2 * np.exp(-2 * squared / radius**2)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_phase_grating_vanishes_at_its_talbot_distance():
    period = np.sqrt(0.53 * TO_SENSOR / MAGNIFICATION)  # half a Talbot length from the sensor
    grating = np.tile(np.exp(1j * np.sin(2 * np.pi * np.arange(300) * PITCH / period)), (300, 1))
    own, other = (point_source_pattern(grating, um)[150, 100:200] for um in (0.53, 0.63))
    assert own.std() < 0.03
    assert other.std() > 0.3


def test_the_diffusers_colours_share_one_surface(point_spread):
    red, _, blue = point_spread(create_optic("diffuser"), 212, 288)[0, :, 5:-5, 5:-5]
    assert 0.8 < np.corrcoef(red.ravel(), blue.ravel())[0, 1] < 0.9999
    assert red.std() / red.mean() > 0.1

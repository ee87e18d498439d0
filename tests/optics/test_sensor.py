import numpy as np
import pytest

from veilcam.media import Frame
from veilcam.optics import create_optic


def record(spec, levels, width=96, fps=10, **options):
    frames = [
        Frame(index / fps, np.full((32, width, 3), level, np.float32))
        for index, level in enumerate(levels)
    ]
    return np.stack([frame.pixels for frame in create_optic(spec).record(frames, **options)])


def linear(coded):
    return np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)


@pytest.mark.parametrize(("width", "level"), [(1920, 0.3), (1920, 0.7), (480, 0.7)])
def test_noise_follows_the_photon_transfer_curve(width, level):
    spec = "film:layers=0,auto_exposure=0,bits=16,electrons=1000,read_noise=5"
    light = linear(record(spec, [level], width))
    expected = (linear(np.float64(level)) * 1000 + 25) / 1000**2 * (width / 1920) ** 2
    assert light.var() == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("fps", [5, 30])
def test_exposure_settles_on_mid_grey_in_the_same_time_at_any_frame_rate(fps):
    light = linear(record("film:bits=16", [0.8] + [0.3] * 6 * fps, fps=fps))
    luminance = light.mean((1, 2)) @ [0.2126, 0.7152, 0.0722]
    bright, dim = linear(np.array([0.8, 0.3]))
    assert luminance[0] == pytest.approx(0.18, rel=0.01)
    assert luminance[fps] == pytest.approx(0.18 * dim / (dim + (bright - dim) / np.e), rel=0.01)
    assert luminance[-1] == pytest.approx(0.18, rel=0.03)


def test_output_is_quantised():
    steps = record("film:bits=4,electrons=1", [0.5]) * 15
    assert len(np.unique(steps)) > 1
    np.testing.assert_allclose(steps, steps.round(), atol=1e-5)


def test_noise_differs_between_frames_clips_and_seeds_but_repeats():
    first = record("film", [0.5, 0.5], clip="a")
    assert not np.array_equal(first[0], first[1])
    assert not np.array_equal(first, record("film", [0.5, 0.5], clip="b"))
    assert not np.array_equal(first, record("film", [0.5, 0.5], clip="a", seed=1))
    np.testing.assert_array_equal(first, record("film", [0.5, 0.5], clip="a"))


def test_darkness_stays_dark():
    assert record("film", [0.0]).mean() < 0.05

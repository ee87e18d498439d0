"""The simulated conditions of Table IX, and the alignment that answers them."""

import numpy as np
import pytest
import torch
from scipy import ndimage

from veilcam.media import Frame, aligned
from veilcam.optics import _optic, create_optic

NAMES = ["low-light", "backlight", "moving-background", "shake", "objects"]


def room(seed=0, shape=(48, 64)):
    texture = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return (0.5 + 0.1 * texture / texture.std()).astype(np.float32)


def through(spec, frames=20, clip="", fps=10):
    scene = [Frame(number / fps, np.dstack([room()] * 3)) for number in range(frames)]
    return np.stack([frame.pixels for frame in create_optic(spec).record(scene, clip=clip)])


@pytest.mark.parametrize("name", NAMES)
def test_a_condition_goes_by_time_whatever_the_batches_and_frame_rate(name, monkeypatch):
    spec = f"{name}:noise=false,auto_exposure=false"
    whole = through(spec)
    monkeypatch.setattr(_optic, "_BATCH_PIXELS", dict.fromkeys(("cpu", "cuda"), 10_000))
    np.testing.assert_allclose(through(spec, 10, fps=5), whole[::2], atol=1.01 / 255)
    moves = np.ptp(whole, axis=0).max() > 0.05
    assert moves == (name not in ("low-light", "backlight"))
    assert np.array_equal(through(spec, clip="another"), whole) == (name == "low-light")


def test_low_light_is_as_bright_and_noisier_by_the_root_of_the_light_lost():
    optic = "film:layers=0,bits=16,read_noise=0"
    day, dusk = through(optic), through(f"low-light:lux=25+{optic}")
    assert dusk.mean() == pytest.approx(day.mean(), rel=0.01)
    assert dusk.std(0).mean() / day.std(0).mean() == pytest.approx(4, rel=0.05)


def test_a_condition_without_a_camera_changes_nothing_else():
    np.testing.assert_allclose(through("shake:size=0+captured"), through("captured"), atol=1e-4)


def test_backlight_leaves_the_room_dark():
    assert through("backlight+film:layers=0")[:, 30:].mean() < 0.7 * through("film:layers=0").mean()


def test_shake_moves_the_view_by_its_size():
    light = torch.zeros(400, 3, 61, 81)
    light[..., 28:33, 38:43] = 1
    moved = create_optic("shake:size=0.03").elements[0].stage(light, np.arange(400) / 3.3, 0)
    centres = np.array([ndimage.center_of_mass(frame[0].numpy()) for frame in moved])
    assert np.sqrt(np.mean((centres - (30, 40)) ** 2, 0)) == pytest.approx(
        [0.03 * 81] * 2, rel=0.15
    )


def test_conditions_reach_a_single_pixels_stills():
    stills = [("", Frame(0, np.dstack([room()] * 3)))]
    plain, dim = (
        create_optic(f"{before}single-pixel:size=8,patterns=8,basis=hadamard").record_stills(stills)
        for before in ("", "low-light:lux=100+")
    )
    assert dim[0].pixels[0] / plain[0].pixels[0] == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_alignment_undoes_planted_shake_and_exposure_but_keeps_who_moves(seed):
    random, wide = np.random.default_rng(seed), room(seed, (68, 84))

    def frame(number, shaken):
        scene = wide.copy()
        scene[28:42, 20 + 2 * number : 26 + 2 * number] = 0.1
        if shaken and number:
            scene = ndimage.rotate(scene, random.normal(0, 0.7), reshape=False, mode="nearest")
            scene = ndimage.shift(scene, random.normal(0, 1, 2), mode="nearest")
            scene = scene * random.uniform(0.85, 1.15) + random.normal(0, 0.02)
        return Frame(number / 10, scene[10:-10, 10:-10].astype(np.float32))

    truth, shaken = ([frame(number, shakes) for number in range(20)] for shakes in (False, True))

    def error(frames):
        return np.abs(
            np.array([shot.pixels for shot in frames]) - [shot.pixels for shot in truth]
        ).mean()

    assert error(aligned(shaken)) < 0.1 * error(shaken)
    assert error(aligned(truth)) < 1e-3


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (24, 32, 3)])
@pytest.mark.parametrize("level", [0, 0.5])
def test_alignment_leaves_a_bare_wall_alone(shape, level):
    frames = [Frame(number / 10, np.full(shape, level, np.float32)) for number in range(4)]
    np.testing.assert_allclose([shot.pixels for shot in aligned(frames)], level, atol=1e-4)


def test_alignment_forgets_a_camera_that_was_turned_for_good():
    views = [room(0)] * 5 + [room(1)] * 150
    *_, before, last = aligned(Frame(number / 10, view) for number, view in enumerate(views))
    assert np.abs(last.pixels - before.pixels).mean() < 1e-3
    assert last.pixels.std() > 0.03

"""One clip, against the known room and the known figure."""

import cv2
import numpy as np
import pytest

from veilcam.media import Frame
from veilcam.separation import Obstacle, Separation, separate
from veilcam.separation._cutout import cut_out
from veilcam.separation._motion import sampled
from veilcam.separation._pixels import inpainted

GREY = {"wall": (0.6,) * 3, "top": (0.42,) * 3, "trousers": (0.42,) * 3, "texture": 0}


@pytest.mark.parametrize("action", ["walk", "wave", "fall"])
@pytest.mark.parametrize(
    ("changes", "compressed"),
    [
        ({"texture": 0, "noise": 0, "width": 48, "frames": 10}, False),
        ({"texture": 0.12, "noise": 0.02, "width": 96, "frames": 40}, True),
        ({"noise": 0.04, "width": 128, "frames": 16}, False),
        (GREY, True),
    ],
)
def test_the_whole_figure_is_found_and_little_else(take, tmp_path, action, changes, compressed):
    filmed = take(action, **changes)
    frames = filmed.film(tmp_path if compressed else None)
    separation = separate(frames)
    assert separation.summary.obstacle is None
    opacity = np.stack([filmed.figure(number)[..., 3] for number in range(len(frames))])
    masks = np.stack([cut_out(pixels, separation)[1] > 0.5 for _, pixels in frames])
    assert masks[opacity > 0.9].mean() > 0.85
    assert (opacity[masks] > 0.1).mean() > 0.85
    if action != "walk":
        assert separation.summary.hole.mask(masks.shape[1:])[opacity.mean(0) > 0.5].all()


def test_a_soft_shadow_stays_behind(take):
    filmed, frames = take(width=96), []
    for number, (time, pixels) in enumerate(filmed.film()):
        opacity = filmed.figure(number)[..., 3]
        shadow = cv2.GaussianBlur(np.roll(opacity, 12, axis=1), (0, 0), 2.5) * (1 - opacity)
        frames.append(Frame(time, pixels * (1 - 0.3 * shadow[..., None])))
    mask = cut_out(frames[3].pixels, separate(frames))[1] > 0.5
    assert (filmed.figure(3)[mask, 3] > 0.1).mean() > 0.95


@pytest.mark.parametrize("noise", [0, 0.01, 0.05])
@pytest.mark.parametrize("compressed", [False, True])
def test_noise_and_flicker_are_no_figure(take, tmp_path, noise, compressed):
    frames = take("nothing", noise=noise, texture=0.2).film(tmp_path if compressed else None)
    assert separate(frames).summary.obstacle is Obstacle.NO_MOTION


def test_a_change_of_exposure_is_no_figure(take):
    frames = [Frame(time, pixels * (1 - 0.3 * time)) for time, pixels in take("nothing").film()]
    assert separate(frames).summary.obstacle is Obstacle.NO_MOTION


@pytest.mark.parametrize("pixels_a_frame", [0.3, 3])
def test_a_moving_camera_is_named(take, pixels_a_frame):
    frames = [
        Frame(time, np.roll(pixels, round(number * pixels_a_frame), axis=1))
        for number, (time, pixels) in enumerate(take(width=96, texture=0.1).film())
    ]
    assert separate(frames).summary.obstacle is Obstacle.MOVING_CAMERA


def test_a_figure_that_fills_the_frame_is_named():
    patches = np.random.default_rng(0).random((12, 4, 4, 3), np.float32)
    frames = [Frame(number, cv2.resize(image, (48, 48))) for number, image in enumerate(patches)]
    assert separate(frames).summary.obstacle is Obstacle.FILLS_FRAME


def test_a_single_image_is_named(take):
    assert separate(take().film()[:1]).summary.obstacle is Obstacle.SINGLE_IMAGE


def test_a_long_clip_is_sampled_evenly_in_bounded_memory():
    kept = sampled(Frame(number, np.full((1, 1, 3), number)) for number in range(5000))[:, 0, 0, 0]
    assert 16 <= len(kept) <= 32
    assert len(set(np.diff(kept))) == 1
    assert kept[-1] > 4700


def test_nothing_inside_a_hole_is_read():
    first, second = np.random.default_rng(0).random((2, 30, 40, 3), np.float32)
    hole = np.zeros((30, 40), bool)
    hole[5:, 10:30] = True
    second[~hole] = first[~hole]
    assert np.array_equal(inpainted(first, hole), inpainted(second, hole))


def test_a_separation_survives_the_cache(take):
    separation = separate(take("wave").film())
    stored = Separation.from_vector(separation.to_vector())
    assert stored.summary.hole == separation.summary.hole
    assert stored.summary.track.extent == separation.summary.track.extent
    assert stored.summary.figure_colour == pytest.approx(separation.summary.figure_colour)
    assert np.array_equal(stored.background, separation.background)

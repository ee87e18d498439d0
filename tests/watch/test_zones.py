"""Masks and resting places, on planted scenes."""

from datetime import datetime

import cv2
import numpy as np
import pytest
from pydantic import ValidationError

import veilcam
from veilcam.formats import LiveSettings
from veilcam.formats.watch import CameraSettings, Zone
from veilcam.media import Clip, to_srgb
from veilcam.watch import STARTER
from veilcam.watch.detection._mask import Mask
from veilcam.watch.detection._motion import MotionFinder

SCREEN = Zone(0.35, 0.05, 0.6, 0.26)


def with_screen(pictures, seed=0):
    """A picture that pans and flickers, with a cut about every second."""
    random, (height, width) = np.random.default_rng(seed), pictures[0].shape[:2]
    left, top, right, bottom = np.rint(np.multiply(SCREEN, [width, height] * 2)).astype(int)
    for index, picture in enumerate(pictures):
        if index % 8 == 0:
            shot = cv2.resize(random.random((3, 4, 3), np.float32), (right - left, bottom - top))
        picture = picture.copy()
        picture[top:bottom, left:right] = np.roll(shot, index, 1) * random.uniform(0.5, 1)
        yield picture


def hazy(light):
    """Blur, and glare that is 70% of the light."""
    return to_srgb(
        0.3 * cv2.GaussianBlur(light, (0, 0), 1.5) + 0.7 * cv2.GaussianBlur(light, (0, 0), 14)
    )


def scene(frames, walker_from=None):
    room = cv2.resize(np.random.default_rng(1).uniform(0.1, 0.5, (6, 8, 3)), (64, 48))
    pictures = np.array([room] * frames, np.float32)
    for step, picture in enumerate(pictures[walker_from or frames :]):
        picture[30:44, 10 + 2 * step : 16 + 2 * step] = 0.02
    return pictures


def test_a_mask_takes_out_the_glare_and_leaves_the_person():
    pictures, mask = scene(70, walker_from=55), Mask([SCREEN])
    without = np.diff([hazy(picture) for picture in pictures], axis=0)[:, 24:]
    lit = [hazy(picture) for picture in with_screen(pictures)]
    masked = np.diff([mask(picture) for picture in lit], axis=0)
    assert masked[30:50, 15:].std() < 0.15 * np.diff(lit, axis=0)[30:50, 15:].std()
    person = masked[56:, 24:].ravel() @ without[56:].ravel() / np.square(without[56:]).sum()
    assert person == pytest.approx(1, abs=0.2)


def test_a_mask_hides_neither_darkness_nor_a_covered_lens_nor_a_frozen_picture():
    lit = [hazy(picture) for picture in with_screen(scene(30))]
    for level in (0.01, 0.4):
        mask = Mask([SCREEN])
        last = [mask(picture) for picture in lit][-1]
        assert np.array_equal(mask(lit[-1].copy()), last)
        np.testing.assert_allclose(mask(np.full_like(last, level)), level, atol=1e-3)


def test_motion_is_found_apart_from_a_screen_and_its_glare():
    lit = np.array([hazy(picture) for picture in with_screen(scene(70, walker_from=55))])
    find, times = MotionFinder([SCREEN]), np.arange(16) / 7.5
    found = {end: find(Clip(times, lit[end - 16 : end])) for end in range(16, 70)}
    outside = {
        end: [region for region in regions if not SCREEN.contains(region.x, region.y)]
        for end, regions in found.items()
    }
    assert not any(outside[end] for end in range(25, 55))
    walker = [region for end in range(60, 70) for region in outside[end]]
    assert len(walker) >= 8
    assert [region.y for region in walker] == pytest.approx([37 / 48] * len(walker), abs=0.12)


def test_behind_film_a_masked_screen_hides_neither_a_fall_nor_stillness(fall, filmed, video):
    clip = video(filmed(with_screen([fall[0]] * 45 + fall + [fall[-1]] * 75)))
    events = list(veilcam.run_watch(clip, mask=[SCREEN], no_movement_minutes=0.08))
    assert [event.label for event in events] == ["presence", "fall", "no-movement"]
    assert events[0].time > 6  # when the person, and not only the screen, begins to move
    assert [event.time for event in events[1:]] == pytest.approx([8.8, 16.5], abs=1.2)


@pytest.mark.parametrize(
    ("zones", "covered"),
    [
        ({"ignore": ["0,0,1,1"]}, "100%"),
        ({"mask": ["0.01,0.01,0.99,0.99"]}, "96%"),
        ({"ignore": ["0,0,0.6,1"], "mask": ["0.4,0,0.95,1"]}, "95%"),
    ],
)
def test_zones_that_leave_nothing_to_watch_are_refused(zones, covered):
    with pytest.raises(ValidationError, match=f"cover {covered} of the picture"):
        CameraSettings(source="-", **zones)


def test_overlapping_zones_count_once():
    assert len(CameraSettings(source="-", ignore=["0,0,0.8,1", "0.1,0,0.8,1"]).ignore) == 2


def test_dark_hours_may_span_midnight():
    camera = CameraSettings(source="-", dark_hours=["22:00-7:00", "13:00-14:00"])
    dark = [hour for hour in range(24) if camera.expects_darkness(datetime(2030, 1, 9, hour))]
    assert dark == [*range(7), 13, 22, 23]
    for wrong in ("night", "25:00-07:00", "07:00-07:00"):
        with pytest.raises(ValidationError, match="such as 22:00-07:00"):
            CameraSettings(source="-", dark_hours=wrong)


def test_a_captured_model_without_a_figure_notices_that_the_film_is_off(
    fall, covered_fall, video, tmp_path
):
    released = {"optic": "captured", "sharpest": None}
    LiveSettings.load(STARTER / "watch.json").model_copy(update=released).save(
        tmp_path / "watch.json"
    )
    (tmp_path / "model.onnx").write_bytes((STARTER / "model.onnx").read_bytes())
    bare, covered = (
        [event.label for event in veilcam.run_watch(clip, model=tmp_path)]
        for clip in (video(fall), covered_fall)
    )
    assert (bare, covered) == (["film-removed"], ["presence", "fall"])

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from veilcam.media import Clip, sample, windows

MIDDLES = np.full(8, 0.5)


def clock(times):
    """A clip whose only pixel shows the time."""
    times = np.asarray(times, float)
    return Clip(times, times.astype(np.float32).reshape(-1, 1, 1))


@pytest.mark.parametrize("fps", [15, 25, 30, 120])
def test_frames_and_their_neighbours_are_chosen_by_time(fps):
    picked = sample(clock(np.arange(4 * fps + 1) / fps), MIDDLES, 0.2)
    np.testing.assert_allclose(picked.current.ravel(), np.arange(0.25, 4, 0.5), atol=0.51 / fps)
    np.testing.assert_allclose((picked.current - picked.previous).ravel(), 0.2, atol=1e-5)
    np.testing.assert_allclose((picked.subsequent - picked.current).ravel(), 0.2, atol=1e-5)
    np.testing.assert_allclose([picked.before, picked.after], 0.2, atol=1e-5)


def test_the_mean_frame_is_over_time_and_not_over_frames():
    uneven = np.concatenate([np.arange(0, 1, 0.01), np.arange(1, 2.01, 0.1)])
    assert sample(clock(uneven), MIDDLES, 0.1).mean.item() == pytest.approx(1, abs=0.03)


def test_a_slow_stream_still_has_distinct_neighbours():
    picked = sample(clock(range(17)), MIDDLES, 0.1)
    assert set(picked.before) == set(picked.after) == {1}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(0.01, 0.4), max_size=80))
def test_windows_leave_no_gap_reach_the_end_and_none_is_too_long(gaps):
    clip = clock(np.cumsum([5.0, *gaps]))
    cut = list(windows(zip(*clip, strict=True), window_s=2, hop_s=0.5))
    # The first window ends on a frame and starts on one, and each may be a gap late.
    assert cut[0].times[0] <= 5 + 2 * max(gaps, default=0)
    covered = set(np.concatenate([window.times for window in cut]))
    assert covered == set(clip.times[clip.times >= cut[0].times[0]])
    assert max(np.ptp(window.times) for window in cut) <= 2.002
    assert all(sample(window, MIDDLES, 0.1).current.shape == (8, 1, 1) for window in cut)


def test_frames_further_apart_than_a_window_still_meet():
    cut = windows(zip(*clock([0, 3, 6]), strict=True), window_s=1, hop_s=0.25)
    assert [window.times.tolist() for window in cut] == [[0, 3], [3, 6]]

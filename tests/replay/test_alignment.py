"""Cuts against planted truth, through simulated film."""

import numpy as np
import pytest

from veilcam.media import Frame
from veilcam.replay import _edges
from veilcam.replay._spans import Spans

from .rig import Rig, judge

RIGS = {
    "slower camera, fast player": Rig(1, fps=24, delay_s=3.71, drift=1.02, dropped=0.05),
    "faster camera": Rig(2, fps=50, delay_s=0.17, drift=0.99),
    "10 fps": Rig(3, fps=10),
    "small screen in a lit room": Rig(4, fps=20, screen=0.3, room=0.15),
    "20 layers": Rig(5, optic="film:layers=20", fps=15, screen=1, room=0),
    "honest bursts": Rig(6, fps=25, burst_every_s=6),
    "renumbered bursts": Rig(7, fps=25, burst_every_s=8, stamps="renumbered"),
    "frozen bursts": Rig(8, fps=25, burst_every_s=8, stamps="frozen"),
    "renumbered drops": Rig(9, dropped=0.1, stamps="renumbered"),
}


def cut(show, rig):
    """The numbers of the clips that were cut, each checked, and the finder."""
    _, manifest, light = show
    frames, seen = rig.record(light, manifest)
    spans = Spans(frames, manifest)
    for number, span in spans.frames.items():
        start_error, end_error, strays = judge(span, manifest.clips[number], seen)
        assert max(abs(start_error), abs(end_error)) <= 1
        assert strays == 0
    return sorted(spans.frames), spans


def starts(show):
    return [clip.first_frame / show[1].fps for clip in show[1].clips]


@pytest.mark.parametrize("rig", RIGS.values(), ids=RIGS)
def test_cuts_land_within_one_frame(show, rig):
    assert cut(show, rig)[0] == [0, 1, 2, 3]


def test_a_late_start_and_an_early_end_lose_only_their_own_clips(show):
    first, *_, last = starts(show)
    found, spans = cut(show, Rig(fps=15, delay_s=-first - 0.3, until_s=last + 0.5))
    assert found == [1, 2]
    assert "before" in spans.why_not(0)
    assert "after" in spans.why_not(3)


@pytest.mark.parametrize("stamps", ["honest", "renumbered", "frozen"])
def test_a_burst_across_the_cut_itself(show, stamps):
    lost = tuple((start - 0.2, start + 0.15) for start in starts(show)[::2])
    assert cut(show, Rig(fps=20, lost=lost, stamps=stamps))[0] == [0, 1, 2, 3]


def test_a_lost_guard_leaves_its_clip_out_and_keeps_the_one_before(show):
    start = starts(show)[1]
    found, _ = cut(show, Rig(fps=20, lost=((start - 0.8, start + 0.1),), stamps="renumbered"))
    assert found == [0, 2, 3]


def test_halves_of_two_clips_are_not_taken_for_one(show):
    lost = ((starts(show)[1] + 0.5, starts(show)[2] + 0.5),)
    assert cut(show, Rig(fps=20, lost=lost, stamps="renumbered"))[0] == [0, 3]


def test_a_paused_clip_is_left_out(show):
    _, manifest, light = show
    repeats = np.ones(len(light), int)
    repeats[manifest.clips[1].first_frame + 9] = 45
    spans = Spans(Rig(fps=15).record(light.repeat(repeats, 0), manifest)[0], manifest)
    assert sorted(spans.frames) == [0, 2, 3]
    assert "too long" in spans.why_not(1)


def test_a_wrong_clock_blocks_and_other_keys(show, monkeypatch):
    _, manifest, light = show
    frames, _ = Rig(fps=20).record(light, manifest)
    expected = Spans(frames, manifest).frames
    hurried = [Frame(time * 20 / 30, pixels) for time, pixels in frames]
    assert sorted(Spans(hurried, manifest).frames) == [0, 1, 2, 3]
    for key in "abcde":
        assert not Spans(frames, manifest.model_copy(update={"key": key})).numbers_read
    monkeypatch.setattr(_edges, "_BLOCK_FRAMES", 101)
    assert Spans(frames, manifest).frames == expected

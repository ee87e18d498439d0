"""From planted scores to events."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from veilcam import InputError
from veilcam.formats import LiveSettings, Policy, Rule, Signal
from veilcam.watch import CameraSettings, EventDetector, Trigger
from veilcam.watch.detection._observer import Observation

LABELS = ["still", "moving", "leaving", "fall"]
MODEL = LiveSettings(
    model="live-small",
    optic="film",
    seed=0,
    labels=LABELS,
    working_side=128,
    input_size=(48, 64),
    frames=8,
    max_fps=4,
    window_s=2,
    step_s=0.25,
    hop_s=0.25,
    colour=False,
    align=False,
    steady=True,
    leaving="leaving",
    version="0",
    events={
        "fall": Signal(labels=["fall"], ends="on movement", rule=Rule(alarm=True)),
        "presence": Signal(labels=LABELS[1:], ends="on leaving", rule=Rule(cooldown_s=0)),
    },
)
BED, FLOOR = (0.2, 0.5), (0.7, 0.8)


def changes(rule, scores):
    trigger = Trigger(rule)
    found = ((index / 4, trigger.update(index / 4, score)) for index, score in enumerate(scores))
    return [(time, change) for time, change in found if change]


class Room:
    def __init__(self, still_open=(), model=MODEL, **camera):
        self.detector = EventDetector(model, CameraSettings(source="-", **camera), still_open)
        self.time, self.events = 0.0, []

    def live(self, label, seconds, place=FLOOR):
        shares, before = np.eye(4)[LABELS.index(label)], len(self.events)
        for _ in range(round(4 * seconds)):
            self.time += 0.25
            seen = Observation(self.time, {}, shares, None if label == "still" else place)
            self.events += self.detector.see(seen)
        return [f"{event.label} {event.type}" for event in self.events[before:]]


def test_a_score_has_to_last():
    assert changes(Rule(min_s=0.5), [0, 1, 1, 0, 1, 1, 0]) == []
    assert changes(Rule(min_s=0.5), [0, 1, 1, 1]) == [(0.75, "start")]


def test_a_score_that_wavers_about_the_threshold_is_one_event():
    rule = Rule(threshold=0.5, release=0.6, min_s=0, cooldown_s=0)
    scores = [0.55] + [0.31] * 8 + [0.55] + [0.29] * 5
    assert changes(rule, scores) == [(0, "start"), (3.5, "end")]


@settings(deadline=None, derandomize=True, max_examples=100)
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(1, 9))), st.floats(0, 2), st.floats(0, 9))
def test_starts_and_ends_take_turns_and_keep_the_cooldown(spells, min_s, cooldown_s):
    scores = [score for score, count in spells for _ in range(count)]
    found = changes(Rule(min_s=min_s, cooldown_s=cooldown_s), scores)
    assert [change for _, change in found] == (["start", "end"] * len(found))[: len(found)]
    assert all(later - earlier >= cooldown_s for (earlier, _), (later, _) in pairwise(found[::2]))
    for time, _ in found[::2]:
        assert max(scores[: round(4 * time) + 1]) >= 0.5


def test_a_fall_lasts_until_it_is_cleared_and_a_second_one_is_told():
    room = Room()
    assert room.live("fall", 1) == ["fall start", "presence start"]
    assert room.live("still", 600) == room.live("moving", 60) == []
    assert room.live("fall", 1) == ["fall start"]
    assert [event.type for event in room.detector.clear(room.time)] == ["end"]
    assert room.live("fall", 1) == room.live("still", 2) == []
    assert room.live("fall", 1) == ["fall start"]


def test_without_the_latch_only_movement_ends_a_fall():
    room = Room(events={"fall": {"latch": False}})
    room.live("fall", 1)
    assert room.live("still", 600) == room.live("moving", 5) == []
    assert room.live("moving", 6) == ["fall end"]


def test_a_fall_within_the_cooldown_of_one_that_ended_is_told_late():
    room = Room(events={"fall": {"latch": False}})
    room.live("fall", 1)
    assert room.live("moving", 12) == ["fall end"]
    assert room.live("fall", 1) == []
    assert room.live("still", 600) == ["fall start"]


@pytest.mark.parametrize(
    ("story", "gone"),
    [
        ("moving:5 still:600", False),
        ("moving:5 leaving:1 still:3", True),
        ("moving:5 leaving:1 moving:5 still:60", False),
        ("moving:5 fall:1 leaving:1 still:60", False),
        ("moving:5 leaving:1 fall:1 still:60", False),
    ],
)
def test_presence_ends_only_with_an_exit(story, gone):
    room = Room()
    parts = (part.split(":") for part in story.split())
    told = [event for label, seconds in parts for event in room.live(label, int(seconds))]
    assert told[0] == "presence start"
    assert ("presence end" in told) == gone


def test_the_timer_runs_only_while_someone_is_there():
    room = Room(no_movement_minutes=2)
    assert room.live("still", 300) == []
    room.live("moving", 5)
    assert room.live("still", 119) == room.live("moving", 1) == room.live("still", 119) == []
    assert room.live("still", 300) == ["no-movement start"]
    list(room.detector.clear(room.time))
    assert room.live("still", 300) == []
    room.live("moving", 5)
    room.live("leaving", 1)
    assert room.live("still", 300) == ["presence end"]


def test_noise_that_the_model_takes_for_life_is_neither_presence_nor_movement():
    room = Room(no_movement_minutes=1)
    assert room.live("moving", 100, None) == []
    assert room.live("moving", 2) == ["presence start"]
    assert room.live("moving", 65, None) == ["no-movement start"]


def test_a_bed_raises_neither_a_fall_nor_the_timer_but_falling_out_of_it_does():
    room = Room(ignore=[(0, 0.3, 0.4, 0.7)], no_movement_minutes=1)
    assert room.live("fall", 1, BED) == ["presence start"]
    assert room.live("still", 300) == []
    assert room.live("fall", 1, FLOOR) == ["fall start"]


def test_a_restart_or_a_lost_stream_ends_nothing():
    room = Room(no_movement_minutes=1)
    room.live("fall", 1)
    lost = [*room.detector.lose(1, "unplugged"), *room.detector.lose(2, "still unplugged")]
    assert [event.label for event in lost] == ["stream-lost"]
    again = Room(room.events + lost, no_movement_minutes=1)
    assert again.live("still", 61) == ["stream-lost end", "no-movement start"]
    assert [event.label for event in again.detector.clear(61)] == ["fall", "no-movement"]


def test_a_rule_for_an_unknown_event_is_refused():
    with pytest.raises(InputError, match=r"no event fal\. Use fall, presence"):
        Room(events={"fal": {"threshold": 0.9}})


def test_a_policy_publishes_nothing_from_an_ignored_zone():
    merged = dict(zip(LABELS, LABELS, strict=True))
    truthful = Policy.model_construct(
        labels=LABELS, merged=merged, epsilon=99, releases=1, visit_s=1
    )
    model = MODEL.model_copy(update={"policy": truthful})
    room = Room(model=model, policy=True, ignore=[(0, 0, 0.4, 1)])
    assert room.live("moving", 2) == ["moving start"]
    assert room.live("leaving", 5, BED) == ["moving end"]

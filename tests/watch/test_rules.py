"""From planted scores to events."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from veilcam import InputError
from veilcam.formats import LiveSettings, Policy, Rule, Signal
from veilcam.watch import CameraSettings, EventDetector, Trigger
from veilcam.watch.detection._motion import Region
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
BED, FLOOR, DOOR, SCREEN = (0.2, 0.5), (0.7, 0.8), (0.02, 0.8), (0.7, 0.15)
AROUND_BED, AROUND_SCREEN = (0.1, 0.3, 0.4, 0.65), (0.55, 0, 0.85, 0.45)


def changes(rule, scores):
    trigger = Trigger(rule)
    found = ((index / 4, trigger.update(index / 4, score)) for index, score in enumerate(scores))
    return [(time, change) for time, change in found if change]


class Room:
    def __init__(self, still_open=(), model=MODEL, **camera):
        self.detector = EventDetector(model, CameraSettings(source="-", **camera), still_open)
        self.time, self.events = 0.0, []
        self.also = []  # regions that move all the while

    def live(self, label, seconds, place=FLOOR, to=None):
        moves = label != "still" and place is not None
        label = "moving" if label == "still" and self.also else label
        probabilities, told = np.eye(4)[LABELS.index(label)], []
        for step in np.linspace(0, 1, round(4 * seconds)):
            moved = list(self.also)
            if moves:
                moved.append(Region(*np.add(place, step * np.subtract(to or place, place))))
            told += self.see({}, probabilities, tuple(moved))
        return told

    def blind(self, fault, seconds):
        seen = (self.see({fault: "Why."}, fresh=True) for _ in range(4 * seconds))
        return [event for events in seen for event in events]

    def visit(self, to):
        told = self.live("moving", 3, DOOR, to) + self.live("moving", 3, to, DOOR)
        return told + self.live("leaving", 1, DOOR)

    def see(self, *observed, **named):
        self.time += 0.25
        events = list(self.detector.see(Observation(self.time, *observed, **named)))
        self.events += events
        return [f"{event.label} {event.type}" for event in events]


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
    assert room.blind("stream-lost", 1) == ["stream-lost start"]
    again = Room(room.events, no_movement_minutes=1)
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


@pytest.mark.parametrize("strength", [0.2, 20])
def test_a_screen_in_a_resting_place_hides_neither_a_fall_nor_stillness(strength):
    room = Room(ignore=[AROUND_SCREEN], no_movement_minutes=1)
    room.also = [Region(*SCREEN, strength)]
    assert room.live("still", 90) + room.live("fall", 2, None) == ["presence start"]
    room.live("moving", 3, DOOR, (0.7, 0.6))
    assert room.live("fall", 1, (0.7, 0.6)) == ["fall start"]
    assert room.live("still", 58) == []
    assert room.live("still", 6) == ["no-movement start"]


def test_a_screen_in_a_resting_place_is_pointed_out_once(monkeypatch):
    warnings = []
    monkeypatch.setattr("veilcam.watch._log.log.warning", warnings.append)
    room = Room(ignore=[AROUND_SCREEN])
    room.live("moving", 290, SCREEN)
    assert warnings == []
    room.live("moving", 30, SCREEN)
    assert ["make the zone a mask" in warning for warning in warnings] == [True]


def test_whoever_walks_to_bed_rests_until_they_fall_out_of_it():
    room = Room(ignore=[AROUND_BED, AROUND_SCREEN], no_movement_minutes=1)
    room.also = [Region(*SCREEN, 5)]
    room.live("moving", 4, FLOOR, BED)
    assert room.live("fall", 1, BED) + room.live("still", 90) == []
    assert room.live("moving", 9, BED) + room.live("still", 90) == []
    assert room.live("fall", 2, BED, (0.3, 0.9)) == ["fall start"]
    assert room.live("still", 65) == ["no-movement start"]


def test_a_sleeper_who_turns_over_does_not_stand_for_someone_on_the_floor():
    room = Room(ignore=[AROUND_BED], no_movement_minutes=2)
    room.live("moving", 3)
    assert room.live("still", 60) + room.live("moving", 3, BED) == []
    assert room.live("still", 62) == ["no-movement start"]


@pytest.mark.parametrize(("moving_s", "told"), [(0, True), (3, False), (100, True)])
def test_after_a_restart_only_brief_movement_in_a_bed_puts_someone_there(moving_s, told):
    room = Room()
    room.live("moving", 3)
    again = Room(room.events, ignore=[AROUND_BED], no_movement_minutes=2)
    events = again.live("moving", moving_s, BED) + again.live("still", 125)
    assert events == ["no-movement start"] * told


@pytest.mark.parametrize("to", [(0.3, 0.8), FLOOR])
@pytest.mark.parametrize("restart", [False, True])
def test_a_visitor_who_leaves_does_not_disarm_the_timer(to, restart):
    room = Room(no_movement_minutes=1)
    room.live("moving", 3, DOOR, FLOOR)
    room.live("still", 30)
    room = Room(room.events, no_movement_minutes=1) if restart else room
    assert room.visit(to) + room.live("still", 58) == []
    assert room.live("still", 6) == ["no-movement start"]


@pytest.mark.parametrize("both_leave", [False, True])
def test_of_two_people_each_has_to_leave(both_leave):
    room = Room(no_movement_minutes=1)
    room.also = [Region(*FLOOR)]
    room.live("moving", 3, (0.3, 0.8))
    room.live("moving", 2, (0.3, 0.8), DOOR)
    room.also = []
    room.live("leaving", 1, DOOR)
    if both_leave:
        room.live("moving", 4, FLOOR, DOOR)
        room.live("leaving", 1, DOOR)
    assert room.live("still", 65) == ["presence end" if both_leave else "no-movement start"]


def test_single_visits_leave_an_empty_room():
    room = Room(no_movement_minutes=1)
    for to in (BED, FLOOR, SCREEN):
        assert room.visit(to) + room.live("still", 65) == ["presence start", "presence end"]


def test_clearing_the_timer_corrects_a_miscount():
    room = Room(no_movement_minutes=1)
    room.live("moving", 3)
    room.live("still", 5)
    assert room.visit(BED) + room.live("still", 65) == ["no-movement start"]
    list(room.detector.clear(room.time))
    assert room.visit(BED) + room.live("still", 65) == ["presence end"]


@pytest.mark.parametrize("fault", ["dark", "stream-lost"])
@pytest.mark.parametrize("ends", ["on movement", "with its score"])
def test_an_unlatched_alarm_outlasts_a_gap_until_someone_is_seen_moving(fault, ends):
    signal = Signal(labels=["fall"], ends=ends, rule=Rule(alarm=True, latch=False))
    room = Room(model=MODEL.model_copy(update={"events": MODEL.events | {"fall": signal}}))
    assert not room.detector.occupied
    room.live("fall", 1)
    assert room.blind(fault, 60) + room.live("still", 60) == [f"{fault} start", f"{fault} end"]
    assert room.detector.occupied
    assert room.live("moving", 9) == []
    assert room.live("moving", 2) == ["fall end"]


def test_the_timer_runs_in_the_dark_only_for_someone_who_lay_still_before():
    lying, switching = Room(no_movement_minutes=1), Room(no_movement_minutes=1)
    lying.live("moving", 3), switching.live("moving", 3)
    lying.live("still", 30)
    assert lying.blind("dark", 28) == ["dark start"]
    assert lying.blind("dark", 6) == ["no-movement start"]
    assert switching.blind("dark", 300) == ["dark start"]
    assert switching.detector.occupied
    assert switching.live("still", 55) == ["dark end"]
    assert switching.live("still", 10) == ["no-movement start"]


def test_only_the_latest_start_can_be_cleared_and_an_undo_opens_it_again():
    room = Room(events={"fall": {"cooldown_s": 0}})
    room.live("fall", 1), room.live("still", 3), room.live("fall", 1)
    first, second = (event for event in room.events if event.label == "fall")
    assert list(room.detector.clear(5, event_id=first.id)) == []
    [end] = room.detector.clear(5, event_id=second.id)
    assert (end.type, end.label, end.refers_to) == ("end", "fall", second.id)
    room.detector.adopt(second.model_copy(update={"id": "undone"}))
    room.detector.adopt(end)
    assert [event.refers_to for event in room.detector.clear(6)] == ["undone"]

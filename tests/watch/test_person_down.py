"""From planted beliefs to `person-down`, what follows a fall, and the record of cleared alarms."""

import json
import threading
from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from veilcam import InputError
from veilcam.formats import LiveSettings, Policy, Rule, Signal
from veilcam.formats.watch.reading import read_settings
from veilcam.watch import CameraSettings, EventDetector, Trigger, cleared_alarms
from veilcam.watch._run import _notices
from veilcam.watch._words import headline
from veilcam.watch.detection._motion import Region
from veilcam.watch.detection._observer import Observation
from veilcam.watch.outputs._outbox import Outbox
from veilcam.watch.outputs._site import Site
from veilcam.watch.state._folder import State

LABELS = ["still", "moving", "leaving", "fall", "fight"]
MODEL = LiveSettings(
    model="live-small",
    optic="film",
    seed=0,
    labels=LABELS,
    working_side=128,
    input_size=(48, 64),
    frames=1,
    max_fps=5,
    window_s=2.2,
    step_s=0.2,
    hop_s=0.2,
    colour=False,
    align=False,
    steady=True,
    streaming=True,
    leaving="leaving",
    version="0",
    checksums={"model.onnx": "ab" * 32},
    down=Rule(min_s=30),
    events={
        "fall": Signal(labels=["fall"], ends="on movement", rule=Rule(min_s=0.1, alarm=True)),
        "fight": Signal(labels=["fight"], rule=Rule(alarm=True, enabled=False)),
        "presence": Signal(labels=LABELS[1:], ends="on leaving", rule=Rule(cooldown_s=0)),
    },
)
FLOOR, BED, DOOR, CORNER = (0.7, 0.8), (0.2, 0.4), (0.02, 0.8), (0.3, 0.9)
AROUND_BED = (0.1, 0.3, 0.4, 0.6)
START, END = "person-down start", "person-down end"


class Room:
    """Each method returns what was raised meanwhile, apart from presence and health."""

    def __init__(self, still_open=(), model=MODEL, fps=5, site=None, **camera):
        self.settings = CameraSettings(source="-", **camera)
        self.detector, self.lock = (
            EventDetector(model, self.settings, still_open),
            threading.RLock(),
        )
        self.time, self.events, self.fps, self.site = 0.0, [], fps, site

    def live(self, label, seconds, place=FLOOR, to=None, *, belief=0, at=FLOOR, score=1, **more):
        probabilities = score * np.eye(5)[LABELS.index(label)] + (1 - score) * np.eye(5)[1]
        down, told = (Region(*at, belief),) * bool(belief), []
        for step in np.linspace(0, 1, round(self.fps * seconds)):
            moved = (Region(*np.add(place, step * np.subtract(to or place, place))),)
            moved *= label != "still"
            told += self._see({}, probabilities, moved, down=down, **{"usable": True} | more)
        return told

    def lie(self, seconds, belief=0.9, **more):
        return self.live("still", seconds, belief=belief, **more)

    def walk(self, seconds):
        return self.live("moving", seconds, FLOOR, CORNER)

    def blind(self, seconds, fault="dark"):
        steps = range(round(self.fps * seconds))
        return [one for _ in steps for one in self._see({fault: "Why."}, fresh=fault == "dark")]

    def clear(self, **changes):
        end = self.detector.open.draft("end", "person-down", self.time, "alarm", "Cleared.")
        self.detector.adopt(end.model_copy(update=changes))

    def last(self, label="person-down"):
        return [event for event in self.events if event.label == label][-1]

    def _see(self, *observed, **named):
        self.time += 1 / self.fps
        events = list(self.detector.see(Observation(self.time, *observed, **named)))
        self.events += map(self.site.publish, events) if self.site else events
        shown = [one for one in events if one.kind != "health" and one.label != "presence"]
        return [f"{event.label} {event.type}" for event in shown]


@pytest.mark.parametrize("fps", [2, 5, 30])
def test_it_needs_no_fall_and_no_presence_and_getting_up_ends_it(fps):
    room = Room(fps=fps)
    assert room.lie(29) == [] and room.detector.occupied
    assert room.lie(2) == [START]
    assert (room.last().kind, room.last().score) == ("alarm", 0.9)
    assert room.last().detail == "They have been on the floor for 30 s."
    assert room.lie(100) == [] and room.detector.scores["person-down"] == 0.9
    assert room.walk(3) + room.lie(3, 0) == [END]
    assert headline(room.last()) == "The person is no longer on the floor"


@pytest.mark.parametrize("fault", ["dark", "stream-lost"])
def test_it_comes_when_the_camera_goes_blind_but_not_for_a_flicker(fault):
    room, flicker = Room(), Room()
    assert room.lie(5) + room.blind(24, fault) == []
    assert room.blind(2, fault) == [START] and "lost sight" in room.last().detail
    assert flicker.lie(0.6) + flicker.blind(60, fault) == []


def test_crawling_out_of_view_is_not_getting_up():
    room = Room()
    assert room.lie(31) == [START]
    for x in np.linspace(FLOOR[0], DOOR[0], 8):
        assert room.live("moving", 1, (x, 0.8), belief=0.9, at=(x, 0.8)) == []
    assert room.live("leaving", 2, DOOR) + room.lie(600, 0) == []
    assert room.live("moving", 11, DOOR, CORNER) == [END]


def test_not_seeing_them_does_not_end_it():
    room = Room()
    room.lie(31)
    assert room.lie(60, 0) + room.blind(60) + room.lie(60, 0, usable=False) == []
    assert room.live("moving", 20, DOOR, BED) == []  # someone else, and far away
    assert room.walk(2) == [END]


def test_after_a_restart_only_clearing_ends_it():
    """The model then takes them for furniture, and sees them at most while they move."""
    room = Room()
    room.live("fall", 1), room.lie(31)
    again = Room(room.events)
    assert again.lie(100, 0) + again.walk(30) == []  # a visitor
    assert again.live("moving", 2, belief=0.9) + again.lie(30, 0) == []  # a struggle
    again.clear()
    again.walk(6)
    assert START in again.lie(31) and END in again.walk(6)


def test_as_an_activity_it_cannot_be_cleared_and_so_ends_even_after_a_restart():
    events = {"person-down": {"alarm": False, "latch": True}}
    room = Room(events=events)
    room.lie(31)
    assert Room(room.events, events=events).walk(11) == [END]


@pytest.mark.parametrize("fault", ["dark", "stream-lost"])
def test_after_a_gap_in_which_the_model_lost_them_stillness_is_no_all_clear(fault):
    room = Room()
    room.lie(31), room.live("moving", 2, belief=0.9), room.blind(20, fault)
    assert room.lie(0.2, 0, fresh=True) + room.lie(600, 0) + room.walk(8) == []
    assert room.walk(3) == [END]


@settings(deadline=None, derandomize=True, max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["dip", "dark", "stream-lost", "dim", "visitor", "crawl"]),
            st.floats(0.2, 3),
            st.floats(4, 8),
            st.floats(0.5, 1),
        ),
        min_size=1,
    ),
    st.sampled_from([2, 5]),
)
def test_nobody_who_is_down_for_long_enough_goes_untold_or_is_called_up(troubles, fps):
    room = Room(fps=fps)
    room.lie(2)
    for trouble, seconds, calm_s, belief in (troubles * 10)[:10]:
        if trouble in ("dark", "stream-lost"):
            room.blind(seconds**3, trouble)
        elif trouble == "dim":
            room.lie(seconds**3, 0, usable=False)
        elif trouble == "dip":
            room.lie(seconds, 0.1)
        else:
            room.live("moving", seconds, belief=belief * (trouble == "crawl"), at=CORNER)
        room.lie(calm_s, belief)
    [start] = [event for event in room.events if event.label == "person-down"]
    assert start.type == "start" and 30 <= start.time <= 36


def test_short_spells_on_the_floor_and_stray_beliefs_raise_nothing():
    room = Room()
    for _ in range(3):
        assert room.lie(25) + room.walk(3) + room.lie(3, 0) == []
    assert room.blind(40) == []
    for _ in range(40):
        assert room.lie(0.6) + room.lie(1.4, 0) == []
    assert room.lie(60, 0.45) == []


def test_a_resting_place_does_not_start_it_but_the_floor_beside_it_does():
    room = Room(ignore=[AROUND_BED])
    assert room.lie(60, at=BED) == [] and room.detector.scores["person-down"] == 0
    assert room.lie(31) == [START]
    assert room.live("moving", 3, FLOOR, BED, belief=0.9, at=BED) + room.lie(3, at=BED) == [END]


def test_a_clock_that_jumps_back_does_not_put_it_off():
    room = Room()
    room.lie(20)
    room.time -= 1000
    assert room.lie(9) == [] and room.lie(2) == [START]


def test_after_clearing_it_returns_in_a_quarter_of_an_hour_if_they_still_lie_there():
    room = Room(fps=1)
    room.lie(32), room.clear()
    assert room.lie(895) == [] and room.detector.occupied
    assert room.lie(10) == [START] and "still on the floor, 15 min" in room.last().detail
    room.clear()
    assert room.lie(10) + room.walk(6) + room.lie(32) == [START]
    room.blind(10), room.clear()
    assert room.blind(1000) == []


def test_a_false_alarm_silences_only_its_own_place_until_something_happens_there():
    room = Room(fps=1)
    room.lie(32), room.clear(false_alarm=True)
    assert room.lie(1000) == []
    assert room.live("moving", 2, belief=0.9) + room.lie(935) == [START]
    room.clear(false_alarm=True)
    assert room.lie(32, at=CORNER) == [START]
    room.clear(false_alarm=True)
    assert room.live("fall", 2, CORNER) + room.lie(35, at=CORNER) == ["fall start", START]


def test_whoever_is_down_keeps_presence_open():
    room = Room()
    room.live("moving", 3, DOOR, belief=0.9), room.live("leaving", 1, DOOR, belief=0.9)
    room.lie(60)
    assert [event.type for event in room.events if event.label == "presence"] == ["start"]


def test_its_rule_can_be_changed_and_a_policy_does_not_hold_it_back():
    room = Room(events={"person-down": {"threshold": 0.95, "min_s": 5, "latch": True}})
    assert room.lie(40) == [] and room.lie(6, 0.96) == [START] and room.walk(20) == []
    off = Room(events={"person-down": {"enabled": False}})
    assert off.lie(40) == [] and "person-down" not in off.detector.kinds | off.detector.scores
    merged = dict(zip(LABELS, LABELS, strict=True))
    policy = Policy.model_construct(labels=LABELS, merged=merged, epsilon=99, releases=1, visit_s=1)
    room = Room(model=MODEL.model_copy(update={"policy": policy}), policy=True)
    assert START in room.lie(31) and not {"fight", "up-again"} & room.detector.kinds.keys()


def test_a_model_that_cannot_tell_says_so():
    model = MODEL.model_copy(update={"down": None})
    with pytest.raises(InputError, match="no event person-down"):
        Room(model=model, events={"person-down": {"threshold": 0.7}})
    for events, count in (({}, 1), ({"person-down": {"enabled": False}}, 0)):
        room = Room(model=model, events=events)
        room.model, room.sharpest = SimpleNamespace(settings=model), 1
        notices = _notices(SimpleNamespace(scores=False), [room])
        assert sum("raises no person-down" in notice for notice in notices) == count


def test_staying_down_confirms_a_fall_and_getting_up_does_not_drop_it():
    room = Room()
    assert room.live("fall", 1) + room.lie(31) == ["fall start", START]
    assert room.last().detail.endswith("after a fall.")
    assert room.walk(6) == [END, "up-again start"]
    again = Room([room.last("fall"), room.last("up-again")])
    assert again.lie(5, 0) == [] and "fall" in again.detector.open
    assert again.live("fall", 1) == ["fall start", "up-again end"]
    list(room.detector.clear(room.time))
    assert room.walk(1) == ["up-again end"]


def test_while_a_latched_alarm_is_open_nobody_is_said_to_be_up():
    room = Room(events={"person-down": {"latch": True}})
    assert room.live("fall", 1) + room.lie(31) == ["fall start", START]
    assert room.walk(20) == []


def test_only_walking_shows_that_someone_never_seen_on_the_floor_is_up():
    room = Room()
    room.live("fall", 1)
    assert room.lie(20, 0) + room.live("moving", 20) == []
    assert room.walk(3) == ["up-again start"]
    assert room.lie(2) == ["up-again end"]


def test_crawling_does_not_end_an_unlatched_fall():
    room = Room(events={"fall": {"latch": False}})
    room.live("fall", 1)
    assert room.live("moving", 20, FLOOR, CORNER, belief=0.9) == []


@pytest.mark.parametrize(
    ("rule", "on"),
    [
        (None, False),
        ({"enabled": True}, True),
        ({"threshold": 0.6}, True),
        ({"threshold": 0.6, "enabled": False}, False),
    ],
)
def test_an_event_that_is_off_comes_on_when_it_is_named(rule, on):
    room = Room(events={"fight": rule} if rule else {})
    assert room.live("fight", 2) == ["fight start"] * on
    assert ("fight" in room.detector.kinds) == ("fight" in room.detector.scores) == on


def test_what_was_open_when_its_event_was_switched_off_is_ended_or_can_be_cleared():
    room = Room(events={"fight": {"enabled": True}})
    room.live("fight", 2)
    again = Room(room.events, events={"presence": {"enabled": False}}, no_movement_minutes=0.5)
    assert again.walk(15) + again.lie(35, 0) == ["no-movement start"]
    assert again.last("presence").type == "end"
    assert [end.label for end in again.detector.clear(50)] == ["fight", "no-movement"]


@pytest.mark.parametrize(("streaming", "written"), [(False, 1), (True, 2)])
def test_only_a_streaming_model_needs_a_newer_reader(tmp_path, streaming, written):
    MODEL.model_copy(update={"streaming": streaming}).save(tmp_path / "watch.json")
    assert json.loads((tmp_path / "watch.json").read_text())["format"] == written
    assert LiveSettings.load(tmp_path / "watch.json").down == MODEL.down


@settings(deadline=None, derandomize=True, max_examples=60)
@given(st.lists(st.floats(0.01, 0.99), min_size=8, max_size=30), st.floats(0, 1))
def test_a_peak_is_the_highest_threshold_that_starts_the_alarm(scores, min_s):
    def run(threshold):
        trigger = Trigger(Rule(threshold=threshold, min_s=min_s, alarm=True))
        for index, score in enumerate(scores):
            trigger.update(index / 5, score)
        return trigger

    peak = run(0.01).peak
    assert run(peak).open and not run(peak + 1e-6).open


@pytest.fixture
def monitor(tmp_path):
    (tmp_path / "home.toml").write_text('state = "state"\n[camera]\nsource = "-"\n')

    @contextmanager
    def start():
        state = State(read_settings(tmp_path / "home.toml", {}))
        with state.held(), closing(Outbox(state.outbox, {})) as outbox:
            room = Room(outbox.open_events())
            cameras, cleared = {"camera": room}, state.cleared(outbox)
            room.site = Site("home", {}, outbox, cameras=cameras, cleared=cleared)
            yield room

    return start


def test_a_false_alarm_is_kept_with_its_peak_across_a_restart_and_can_be_undone(monitor, tmp_path):
    with pytest.raises(InputError, match="no monitor's state"):
        cleared_alarms(tmp_path / "state")
    with monitor() as room:
        for seconds, score in ((1, 0.6), (0.2, 0.99), (1, 0.8), (2, 0.1)):
            room.live("fall", seconds, score=score)
        room.site.note_peaks()
        fall = room.last("fall")
    with monitor() as room:
        end = room.site.clear(fall.id, "here", false_alarm=True).event
        [kept] = cleared_alarms(tmp_path / "home.toml")
        assert (kept.label, kept.camera, kept.at) == ("fall", "camera", fall.at)
        assert (kept.model, kept.false_alarm) == ("ab" * 32, True)
        assert kept.peak == pytest.approx(0.8, abs=2e-4)
        reopened = room.site.undo(end.id).event
        assert cleared_alarms(tmp_path / "state") == []
        room.site.clear(reopened.id, "here")
        room.site.prune_cleared()
        [plain] = cleared_alarms(tmp_path / "state")
        assert (plain.peak, plain.false_alarm) == (kept.peak, False)
        room.site.outbox.prune(-1)
        room.site.prune_cleared()
    assert json.loads((tmp_path / "state" / "cleared.json").read_text()) == {
        "format": 1,
        "alarms": [],
    }


def test_clearing_person_down_clears_its_fall_and_undo_opens_both(monitor, tmp_path):
    with monitor() as room:
        room.live("fall", 1), room.lie(5, 0.6), room.lie(31, 0.755), room.lie(5, 0.95)
        end = room.site.clear(room.last().id, "here").event
        assert not room.detector.open.of_kind("alarm")
        peaks = {kept.label: kept.peak for kept in cleared_alarms(tmp_path / "state")}
        assert peaks == {"person-down": 0.76, "fall": 1}
        reopened = room.site.undo(end.id).event
        assert room.detector.open.of_kind("alarm") == ["fall", "person-down"]
        room.site.clear(reopened.id, "here", false_alarm=True)
        assert room.detector.open.of_kind("alarm") == ["fall"]

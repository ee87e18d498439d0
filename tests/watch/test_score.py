"""`score`: what labels mean, what counts as caught or false, and the settings file."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import poisson

import veilcam
from veilcam.core.errors import InputError
from veilcam.data import Dataset, Row
from veilcam.deploy import event_starts, with_rules
from veilcam.deploy._event_scores import EventScorer, WatchedFile
from veilcam.deploy._labels import meanings
from veilcam.deploy._starts import Starts
from veilcam.formats import LiveSettings, Rule
from veilcam.watch import STARTER, CameraSettings, LiveModel

ALARMS = ("fall", "fight", "person-down")


def table(folder, *rows):
    lines = ["path,label,start,end", *(",".join(map(str, row)) for row in rows)]
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder


def meant(label, given=None, events=ALARMS, alarms=None):
    dataset = Dataset(Path("labels.csv"), "clips", (Row(1, None, "one", label),))
    return meanings(dataset, events, given, alarms).get(label)


@pytest.mark.parametrize(
    ("event", "labels"),
    [
        ("fall", "Fall,falls,fall_forward,FallDown,falling,Fall 02,backward-fall,fell_on_floor"),
        ("fight", "Fights,fighting"),
        ("person-down", "person_down,lying on the floor,OnFloor,lie_ground"),
        (None, "no_fall,nonfall,notfall,Non-Falls,NotFalling,no fall detected,fall-free,NoFight"),
        (None, "adl,lie,lying on the bed,mop floor,sit down"),
    ],
)
def test_plain_variants_of_a_label_mean_the_event_and_denials_do_not(event, labels):
    assert {label: meant(label) for label in labels.split(",")} == dict.fromkeys(
        labels.split(","), event
    )


@pytest.mark.parametrize("label", ["near-fall", "fall asleep", "fallen", "fall_no", "fall?"])
def test_a_doubtful_label_is_refused_until_the_user_says_what_it_means(label):
    with pytest.raises(InputError, match=r"--label 'fall=.+ --label 'none="):
        meant(label)
    assert (meant(label, {"fall": label}), meant(label, {"none": label})) == ("fall", None)


def test_only_alarms_have_variants_and_a_class_keeps_its_own_name():
    events = ("fall", "near-fall", "run")
    found = [meant(label, events=events, alarms=["fall"]) for label in ("Near-Fall", "brunch")]
    assert found == ["near-fall", None]


def scored_down(rows, starts_s):
    rows = [Row(1, None, label, label, start=start, end=end) for label, start, end in rows]
    events = {"fall": "fall", "floor": "person-down"}
    file = WatchedFile(rows, {None: Starts(3600, {"person-down": starts_s})})
    return EventScorer("person-down", Rule(min_s=30), events, 5).score([file])


def test_person_down_soon_after_a_fall_is_neither_due_nor_false():
    found = scored_down([("fall", 100, 102), ("sofa", 900, 1000)], [50, 133, 950, 2000])
    assert (found.events, found.other_rows) == (0, 1)
    assert (found.chosen.false_alarms, found.chosen.rows_alarmed) == (3, 1)
    assert found.hours == pytest.approx((3600 - (2 + 5 + 30 + 60)) / 3600)


def test_person_down_is_due_only_where_someone_lies_longer_than_the_rule_waits():
    rows = [("floor", 100, 160), ("floor", 500, 520), ("floor", 900, 960), ("floor", 3590, None)]
    found = scored_down(rows, [131, 522])
    assert (found.events, found.chosen.caught, found.chosen.false_alarms) == (2, 1, 0)
    assert found.chosen.delay_s == 31


def test_scoring_counts_caught_missed_and_false(cli, fall, filmed, video, tmp_path):
    stretch = filmed([fall[0]] * 20 + fall + [fall[-1]] * (270 - len(fall)))
    clip = video((stretch + [0 * fall[0]] * 10) * 2)  # 40 s, twice, with the light off in between
    events = veilcam.run_watch(clip)
    alarms = [event.time for event in events if (event.label, event.type) == ("fall", "start")]
    assert len(alarms) == 2 and 4 < alarms[0] < 10 and 44 < alarms[1] < 50
    rows = [("Sturz", 4, 8), ("Sturz", 20, 22), ("sit", 40, 50), ("sit", 60, 70)]
    data = table(tmp_path, *((clip, *row) for row in rows))
    status, out, err = cli("score", data, "--label", "fall=Sturz", "--json")
    assert status == 0, err
    found = json.loads(out)["events"]["fall"]
    window_s = LiveSettings.load(STARTER / "watch.json").window_s
    chosen, hours = found["chosen"], (80 - 4 - 2 - 2 * window_s) / 3600
    assert (found["events"], found["other_rows"]) == (2, 2)
    assert (chosen["caught"], chosen["false_alarms"], chosen["rows_alarmed"]) == (1, 1, 1)
    assert chosen["delay_s"] == pytest.approx(alarms[0] - 4)
    assert chosen["false_alarms_per_hour"] == pytest.approx(1 / hours, rel=0.01)
    low, high = np.multiply(found["false_alarms_per_hour"]["interval"], found["hours"])
    assert (poisson.sf(0, low), poisson.cdf(1, high)) == pytest.approx((0.025, 0.025))
    assert "has no label 'Fall'" in cli("score", data, "--label", "fall=Fall")[2]


def test_a_dark_recording_is_scored_with_a_warning(fall, filmed, video, tmp_path):
    clip = video(filmed(fall) + [0 * fall[0]] * 60)
    with pytest.warns(UserWarning, match="1 of 1 recordings raise the health event dark"):
        scores = veilcam.score_model(table(tmp_path, (clip, "falls", "", "")))
    assert (scores.events["fall"].chosen.caught, scores.unwatched_rows) == (1, 0)


def test_clear_footage_is_refused_unless_the_film_is_simulated(cli, fall, video, tmp_path):
    data = table(tmp_path, (video(fall), "fall", "", ""))
    status, out, err = cli("score", data)
    assert (status, out) == (2, "") and "--simulate film:layers=10" in err
    (tmp_path / "home.toml").write_text('simulate = "film:layers=10"\n[[camera]]\nsource = "0"')
    assert veilcam.score_model(data, settings=tmp_path / "home.toml").events["fall"].chosen.caught


@pytest.fixture
def home(tmp_path):
    (file := tmp_path / "home.toml").write_text("""
        events.fall.threshold = 0.61
        [[camera]]
        name = "hall"
        source = "rtsp://gran:secret@camera.invalid/"
        model = "own"
        [[camera]]
        name = "bedroom"
        source = "0"
        ignore = [[0, 0.11, 1, 1]]
        """)
    return file


def test_a_zone_shows_its_cost_in_missed_falls(cli, covered_fall, home, tmp_path):
    data = table(tmp_path, (covered_fall, "fall", "", ""))
    scores = veilcam.score_model(data, settings=home, camera="bedroom")
    zoned, unzoned = scores.events["fall"].chosen, scores.without_zones["fall"].chosen
    assert (zoned.threshold, zoned.caught, unzoned.threshold, unzoned.caught) == (0.61, 0, 0.61, 1)
    out = cli("score", data, "--settings", home, "--camera", "bedroom")[1]
    assert "fall 0 of 1 1 of 1 0 0" in " ".join(out.split())


def test_the_cameras_own_model_is_scored_even_where_its_event_is_off(covered_fall, home, tmp_path):
    live = LiveSettings.load(STARTER / "watch.json")
    live.events["fight"].rule = Rule(threshold=0.77, alarm=True, enabled=False)
    live.save(shutil.copytree(STARTER, tmp_path / "own") / "watch.json")
    data = table(tmp_path, (covered_fall, "fall", "", ""), (covered_fall, "argue", 0, 1))
    scores = veilcam.score_model(data, settings=home, camera="hall")
    assert "fight" not in scores.events and scores.without_zones is None
    with pytest.warns(UserWarning, match="fight is scored as if it were on"):
        scores = veilcam.score_model(data, settings=home, camera="hall", labels={"fight": "argue"})
    assert scores.events["fight"].chosen.threshold == 0.77


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--settings", "home.toml"], "has several cameras. Give --camera one of hall, bedroom"),
        (["--settings", "home.toml", "--camera", "attic"], "has no camera 'attic'"),
        (["--settings", "labels.csv"], "is no settings file"),
        (["--camera", "hall"], "Add --settings"),
    ],
)
def test_the_camera_must_be_plain(cli, home, monkeypatch, options, said):
    monkeypatch.chdir(home.parent)
    status, _, err = cli("score", ".", *options)
    assert status == 2 and said in err


def test_variants_watched_together_raise_what_watch_raises_for_each(covered_fall):
    changes = [{}, {"events": {"fall": {"min_s": 0.4}}}, {"mask": [[0, 0.11, 1, 1]]}]
    variants = [CameraSettings(source=str(covered_fall), **one) for one in changes]
    together = [starts.times_s for starts in event_starts(LiveModel(STARTER), variants)]
    for found, options in zip(together, changes, strict=True):
        events = veilcam.run_watch(covered_fall, **options)
        alone = [(event.label, event.time) for event in events if event.type == "start"]
        assert sorted(alone) == sorted((name, t) for name in found for t in found[name])
    assert together[0] != together[1] and together[0] != together[2]
    kept = with_rules(variants[1], ["fall"], threshold=0.2).events["fall"]
    assert kept.model_dump(exclude_unset=True) == {"min_s": 0.4, "threshold": 0.2}

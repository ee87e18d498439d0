"""Identity is planted in the room, the clothes, the gait or nowhere. The controls say which."""

from itertools import product

import numpy as np
import pytest

import veilcam
from veilcam.audit import _evidence, _image_controls, _plan, attacker_suite
from veilcam.media import sidecar_path

pytestmark = [
    pytest.mark.filterwarnings("ignore::veilcam.InputWarning"),
    pytest.mark.usefixtures("without_figures", "brief_inversion"),
]

PEOPLE, TAKES, FRAMES, FPS = 4, 8, 24, 12
HEIGHT, WIDTH = 36, 48
OPTIC = "film:layers=1"
OPTIONS = {"pretrained": False, "workers": 1}
CLOTHES = np.array([(0.9, 0.1, 0.1), (0.1, 0.9, 0.1), (0.1, 0.1, 0.9), (0.9, 0.9, 0.1)])
GAITS = [(0.7, 2.0), (0.7, 6.0), (2.2, 2.0), (2.2, 6.0)]  # strides a second, and their reach


@pytest.fixture(autouse=True)
def quick_attackers(monkeypatch):
    few = {name: attacker_suite(False)[name] for name in ("nearest", "motion", "lookup")}
    monkeypatch.setattr(_plan, "attacker_suite", lambda _: few)
    monkeypatch.setattr(_evidence, "MEASURES", {})  # the risks take most of so small a study
    return few


def walk(random, room, colour, gait):
    """A figure crosses a tiled room. With no `colour`, nobody does."""
    tiles = 0.35 + 0.3 * np.random.default_rng(room).random((3, 4, 3))
    frames = np.tile(np.kron(tiles, np.ones((12, 12, 1))), (FRAMES, 1, 1, 1))
    rate, reach = gait
    start, top, phase = random.uniform(8, 11), random.integers(4, 9), random.uniform(0, 2 * np.pi)
    for number, frame in enumerate(frames if colour is not None else ()):
        x = round(start + 1.2 * number)
        frame[top : top + 12, x - 3 : x + 3] = colour
        swing = reach * np.sin(phase + 2 * np.pi * rate * number / FPS)
        for side, down in product((-1, 1), range(11)):
            leg = round(x + side * swing * down / 10)
            frame[top + 12 + down, leg - 2 : leg + 1] = 0.05
    return (frames + random.normal(0, 0.005, frames.shape)).clip(0, 1).astype(np.float32)


def planted(folder, *cues, nobody=False):
    """Whatever is no cue is drawn anew for each clip."""
    random, lines = np.random.default_rng(0), ["path,subject,label"]
    for number, (person, take) in enumerate(product(range(PEOPLE), range(TAKES))):
        room = person if "room" in cues else PEOPLE + number
        clothes, gait = (
            person if cue in cues else (person + take) % PEOPLE for cue in ("clothes", "gait")
        )
        frames = walk(random, room, None if nobody else CLOTHES[clothes], GAITS[gait])
        np.save(folder / f"{number}.npy", frames)
        sidecar_path(folder / f"{number}.npy").write_text(f'{{"fps": {FPS}}}')
        lines.append(f"{number}.npy,p{person},{'ab'[take % 2]}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder / "labels.csv"


def study(table, optics=OPTIC, **options):
    options = {"task": "identity", **OPTIONS, **options}
    return veilcam.run_study(table, optics, out=table.parent / "out", **options)


def identity(results, setting=0, surface="sensor"):
    return results.settings[setting].leakage[surface]["subject"]


def warns_of_the_recording(results):
    return any("scene_only" in warning for warning in results.warnings)


def test_identity_in_the_room_shows_in_scene_only_alone(tmp_path):
    results = study(planted(tmp_path, "room"))
    leak = identity(results)
    assert min(leak.value, leak.scene_only.value, leak.clear.value) > 0.9
    assert leak.person_only.interval[0] < leak.baseline
    assert leak.verdict == "leaks"
    assert warns_of_the_recording(results)


@pytest.mark.parametrize("cue", ["clothes", "gait"])
def test_identity_in_the_person_shows_in_person_only(tmp_path, cue, quick_attackers):
    quick_attackers[cue] = attacker_suite(False)[cue]
    results = study(planted(tmp_path, cue))
    leak = identity(results)
    assert leak.person_only.interval[0] > leak.limit
    assert leak.scene_only.interval[0] < leak.baseline
    assert not warns_of_the_recording(results)
    rows = leak.person_only.row_scores
    recalls = np.bincount(rows.classes, rows.scores) / np.bincount(rows.classes)
    assert recalls.mean() == pytest.approx(leak.person_only.value)


def test_an_optic_gets_no_credit_where_clear_footage_shows_nobody(tmp_path):
    leak = identity(study(planted(tmp_path), max_advantage=0.5))
    assert leak.interval[1] < leak.limit, "it would not pass anyway, so this tests nothing"
    assert leak.clear_fails
    assert leak.verdict == "inconclusive"
    assert any("no optic too" in note for note in leak.notes)


def test_an_optic_gets_no_credit_for_hiding_people_whom_only_their_rooms_give_away(tmp_path):
    results = study(planted(tmp_path, "room"), "events")
    leak = identity(results)
    assert leak.clear.value > 0.9 > 0.5 > leak.clear_person_only.value
    assert leak.clear_fails
    assert leak.verdict != "within-limit"
    assert results.answer.recommended is None


def test_clips_with_nobody_in_them_get_the_warning(tmp_path):
    results = study(planted(tmp_path, "room", nobody=True))
    leak = identity(results)
    assert leak.scene_only.value > 0.9
    assert leak.person_only is None
    assert any(note.startswith("The person could not be separated") for note in leak.notes)
    assert warns_of_the_recording(results)


def test_optics_share_the_clear_attack_and_a_rerun_attacks_nothing(tmp_path, monkeypatch):
    attacks, attack = [], _image_controls.attack
    monkeypatch.setattr(
        _image_controls, "attack", lambda *x, **named: attacks.append(x) or attack(*x, **named)
    )
    table, optics = planted(tmp_path, "clothes"), ["clean", "single-pixel:patterns=16"]
    results = study(table, optics)
    clean, readings = identity(results), identity(results, 1)
    assert len(attacks) == 2 * len(optics)  # `clear` is the attack on `clean`
    assert clean.clear.value == readings.clear.value == clean.value
    assert readings.scene_only
    assert readings.person_only
    assert study(table, optics) == results
    assert len(attacks) == 2 * len(optics)


def test_captured_footage_has_no_controls_and_says_why(tmp_path):
    leak = identity(study(planted(tmp_path, "room"), "captured"))
    assert (leak.scene_only, leak.person_only, leak.clear) == (None, None, None)
    assert any("captured" in note for note in leak.notes)


def test_train_controls_both_image_surfaces_and_warns(tmp_path):
    table, options = planted(tmp_path, "room"), {"steps": 2, "folds": 2, "pretrained": False}
    with pytest.warns(veilcam.InputWarning, match="scene_only"):
        leakage = veilcam.train(table, OPTIC, out=tmp_path / "model", **options).leakage
    controlled = [
        surface
        for surface, leaks in leakage.items()
        if (leak := leaks["subject"]).scene_only and leak.person_only and leak.clear
    ]
    assert controlled == ["sensor", "residual"]

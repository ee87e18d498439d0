"""Identification in galleries: the protocol, its figures, and its place in a study."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import top_k_accuracy_score

import veilcam
from veilcam.attacks import Attempt, Face, draw, metric, nearest, outcome, overruling
from veilcam.audit import Limit, _plan, attacker_suite
from veilcam.audit._evidence import SurfaceAttack
from veilcam.data import Row, _dataset, load_dataset
from veilcam.data.tables import _table
from veilcam.formats import Results
from veilcam.media import Frame, probe
from veilcam.optics import create_optic
from veilcam.report import print_study
from veilcam.study import _comparison, answer
from veilcam.study._study_file import read_study_file
from veilcam.study.reconstruction import _galleries
from veilcam.study.reconstruction._plan import first_reconstruction
from veilcam.tasks.base.artifacts import ArtifactCache
from veilcam.tasks.base.footage import Footage
from veilcam.tasks.identity.experiment import IdentitySensing
from veilcam.tasks.identity.options import IdentityOptions

pytestmark = pytest.mark.usefixtures("brief_inversion")

PEOPLE = 12
CAMERA = "single-pixel:patterns=128,size=16"
OPTIONS = {"task": "identity", "pretrained": False, "galleries": [10, 6]}


def rows_of(people, each=3, group=lambda person, take: f"{person}-{take}"):
    return [
        Row(0, None, subject=f"p{person}", group=group(person, take))
        for person in range(people)
        for take in range(each)
    ]


def attempt(trials, score):
    outcomes = [outcome(score(trial), trial, 0) for trial in trials]
    return Attempt("sensor", "planted", "", True, False, None, outcomes)


def guessing(random, advantage=0.0):
    def score(trial):
        scores = random.standard_normal((len(trial.probes), len(trial.enrolled)))
        return scores + advantage * np.eye(len(trial.enrolled))[trial.truth]

    return score


class ColourBound:
    """Embeds pixels, and finds a face only in a picture that has colour."""

    name, threshold, files = "fake", 0.5, ()

    def locate(self, picture):
        return Face((0, 0, 16, 16), np.zeros((5, 2))) if picture.std(2).max() > 0.01 else None

    def embed(self, picture, face):
        grey = cv2.resize(picture.mean(2), (4, 4), interpolation=cv2.INTER_AREA).ravel()
        return (grey - grey.mean()) / np.linalg.norm(grey - grey.mean())


@pytest.fixture(scope="module", autouse=True)
def quick():
    attackers = {"nearest": attacker_suite(False)["nearest"]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_plan, "attacker_suite", lambda _: attackers)
        patch.setattr(_comparison, "load_recogniser", lambda _: ColourBound())
        yield


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    folder, random, lines = tmp_path_factory.mktemp("faces"), np.random.default_rng(0), []
    for person in range(PEOPLE):
        look = np.kron(random.uniform(40, 200, (4, 4, 1)), np.ones((4, 4, 3))) + np.array(
            [0, 9, 30]
        )
        for take in range(3):
            picture = look + random.normal(0, 3, look.shape)
            cv2.imwrite(str(folder / f"{person}-{take}.png"), picture.astype(np.uint8))
            lines.append(f"{person}-{take}.png,p{person}")
    (folder / "labels.csv").write_text("\n".join(["path,subject", *lines]))
    return folder


@pytest.fixture(scope="module")
def studied(faces, tmp_path_factory):
    out = tmp_path_factory.mktemp("studied")
    return out, veilcam.run_study(faces, [CAMERA, "clean"], out=out, faces="fake", **OPTIONS)


def first_guesses(setting):
    return {(one.pictures, one.attacker): one.across_sizes[1].mean for one in setting.galleries}


@pytest.mark.parametrize(
    "group",
    [
        lambda person, take: f"{person}-{take}",
        lambda person, take: f"{person}-{take // 2}",
        lambda person, take: f"{person // 3}-{take}",
        lambda _, take: f"day {take}",
    ],
)
def test_no_group_is_on_both_sides_and_nothing_is_learned_from_the_gallery(group):
    rows = rows_of(30, 4, group)
    drawn = draw(rows, 1)
    assert len(drawn.enrolled) == 30
    trial = drawn.trial(20)
    people, groups = np.array([(row.subject, row.group) for row in rows]).T
    assert len(set(people[trial.enrolled])) == len(set(trial.truth)) == 20
    assert (people[trial.enrolled][trial.truth] == people[trial.probes]).all()
    assert not set(groups[trial.probes]) & {*groups[trial.enrolled], *groups[trial.outside]}
    assert not set(people[trial.outside]) & set(people[trial.enrolled])
    assert list(drawn.trial(5).enrolled) == list(trial.enrolled[:5])
    assert list(draw(rows, 2).enrolled) != list(drawn.enrolled)


def test_people_in_one_group_are_not_usable():
    rows = rows_of(9, 3, lambda person, take: f"{person}-{take * (person < 4)}")
    assert len(draw(rows, 0).enrolled) == 4


def test_figures_are_those_of_scikit_learn_and_of_the_papers_last_row():
    drawn = draw(rows_of(60, 2), 0)
    trials = [drawn.trial(size) for size in (20, 40, 60)]
    scores = {len(one.enrolled): guessing(np.random.default_rng(0), 1.5)(one) for one in trials}
    found = attempt(trials, lambda trial: scores[len(trial.enrolled)]).summary(trials, Limit())
    for trial, gallery in zip(trials, found.galleries, strict=True):
        for k in range(1, 6):
            share = top_k_accuracy_score(trial.truth, scores[gallery.people], k=k)
            exact = binomtest(round(share * gallery.people), gallery.people).proportion_ci()
            assert gallery.top_k[k].value == pytest.approx(share)
            assert gallery.top_k[k].interval == pytest.approx(tuple(exact))
    firsts = [gallery.top_k[1].value for gallery in found.galleries]
    assert found.across_sizes[1].std == pytest.approx(np.std(firsts, ddof=1))


@pytest.mark.parametrize("attacker", [nearest, metric])
def test_identical_pictures_give_chance_exactly(attacker):
    trials = [draw(rows_of(12), 0).trial(size) for size in (4, 12)]
    found = attempt(trials, lambda trial: attacker(np.full((36, 9), 0.3), trial))
    for gallery in found.summary(trials, Limit()).galleries:
        wanted = {k: k / gallery.people for k in range(1, min(6, gallery.people))}
        assert {k: one.value for k, one in gallery.top_k.items()} == pytest.approx(wanted)


def test_the_metric_learns_what_to_ignore_from_other_people():
    random, trial = np.random.default_rng(0), draw(rows_of(100, 4), 0).trial(30)
    lighting = 10 * random.standard_normal((400, 5)) @ random.standard_normal((5, 40))
    vectors = random.standard_normal((100, 40)).repeat(4, 0) + lighting
    plain, learned = (one(vectors, trial).argmax(1) == trial.truth for one in (nearest, metric))
    assert plain.mean() < 0.2 < 0.9 < learned.mean()
    # No probe has a say in how another is scored.
    before = metric(vectors, trial)[0]
    vectors[trial.probes[1:]] = 0
    assert metric(vectors, trial)[0] == pytest.approx(before)


def test_only_a_gallery_over_the_limit_overrules_the_audit(studied):
    random, trials = np.random.default_rng(0), [draw(rows_of(40), 0).trial(40)]
    audited = studied[1].settings[0].leakage["sensor"]["subject"]
    mild = audited.model_copy(update={"verdict": "within-limit"})
    blind, fair, sharp = (attempt(trials, guessing(random, gain)) for gain in (0, 1.1, 5))
    assert overruling(mild, [blind], trials, Limit()) is None
    assert overruling(mild, [blind, fair], trials, Limit()).verdict == "inconclusive"
    worst = overruling(mild, [blind, replace(sharp, attacker="sharp"), fair], trials, Limit())
    assert (worst.verdict, worst.attacker, worst.baseline) == ("leaks", "gallery sharp", 1 / 40)
    assert worst.shuffled.passed
    assert overruling(worst, [sharp], trials, Limit()) is None


def test_an_undetected_face_stops_only_the_attacker_that_does_not_adapt(studied):
    behind, clean = map(first_guesses, studied[1].settings)
    assert (behind["clear", "stock"], behind.pop(("tikhonov", "stock"))) == (1, 0)
    assert min(behind.values()) > 0.9
    assert {("sensor", "nearest"), ("tikhonov", "re-enrolled")} < set(behind)
    assert {pictures for pictures, _ in clean} == {"sensor"}


def test_galleries_are_stored_and_shown(studied, capsys):
    out, results = studied
    assert Results.load(out / "results.json") == results
    learned = json.loads((out / "results.json").read_text())["settings"][0]["galleries"][1]
    sizes = [(one["people"], one["probes"], one["learned_on"]) for one in learned["galleries"]]
    assert sizes == [(6, 12, 6), (10, 20, 2)]
    print_study(results)
    for shown in (capsys.readouterr().out, (out / "report.html").read_text()):
        assert all(words in shown for words in ("10 people", "top-5", "a face is found in 0%"))


def test_the_report_in_a_browser(studied, check_report):
    check_report(studied[0])


def test_the_answer_names_a_gallery_that_does_better_than_the_audit(studied):
    setting = studied[1].settings[0].model_copy(deep=True)
    assert "gallery" not in answer([setting], 0.65).reason
    setting.leakage["sensor"]["subject"].value = 0.5
    assert "gallery of 10 people, the best attacker reaches 100%" in answer([setting], 0.65).reason


def test_captured_footage_has_no_attacker_enrolled_on_clear_pictures(faces, tmp_path):
    results = veilcam.run_study(faces, "captured", out=tmp_path, faces="fake", **OPTIONS)
    attackers = {attacker for _, attacker in first_guesses(results.settings[0])}
    assert attackers == {"nearest", "metric", "re-enrolled", "face-metric"}


def test_a_repeated_study_resumes(studied, faces, monkeypatch):
    monkeypatch.setattr(_galleries, "outcome", None)
    again = veilcam.run_study(faces, [CAMERA, "clean"], out=studied[0], faces="fake", **OPTIONS)
    assert again == studied[1]


def test_the_answer_follows_a_gallery_that_the_audit_missed(faces, tmp_path, monkeypatch):
    def blind(enrolled):
        return lambda values: np.tile(np.arange(enrolled.class_count), (len(values), 1))

    rung = replace(attacker_suite(False)["nearest"], enrol=blind)
    monkeypatch.setattr(_plan, "attacker_suite", lambda _: {"nearest": rung})
    monkeypatch.setattr(_plan, "Audit", partial(_plan.Audit, measures_risks=False))
    with pytest.warns(veilcam.InputWarning, match="that of a gallery"):
        results = veilcam.run_study(faces, "blur:sigma=1", out=tmp_path, **OPTIONS)
    assert {attacker for _, attacker in first_guesses(results.settings[0])} == {"nearest", "metric"}
    assert (results.answer.recommended, results.answer.must_not_leave) == (None, ["sensor"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--task", "identity", "--gallery", 4, "--gallery", 13], "more than the 12"),
        (["--task", "identity", "--gallery", 1], "greater than or equal to 2"),
        (["--gallery", 4], "--task identity"),
    ],
)
def test_bad_galleries_are_refused_before_any_work(faces, tmp_path, cli, flags, message):
    status, _, error = cli("study", faces, "--optic", CAMERA, "--out", tmp_path / "out", *flags)
    assert status == 2 and message in " ".join(error.split())
    assert not (tmp_path / "out").exists()


def test_the_shipped_study_file_reads():
    _, optics, options = read_study_file(Path(__file__).parents[2] / "studies/galleries.toml", {})
    assert (len(optics), options.galleries) == (4, (100, 200, 300, 400))


@pytest.mark.parametrize("spec", [CAMERA, f"dypp+{CAMERA}", f"{CAMERA},basis=hadamard"])
@pytest.mark.parametrize("sides", [(12, 12), (12, 24)])
def test_stills_recorded_together_read_as_they_do_alone(spec, sides):
    optic, random = create_optic(spec), np.random.default_rng(0)
    stills = [
        (f"{place}.png", Frame(0.0, random.random((side, 20, 3), np.float32)))
        for place, side in enumerate(sides)
    ]
    for (clip, frame), found in zip(stills, optic.record_stills(stills, seed=3), strict=True):
        [alone] = optic.record([frame], seed=3, clip=clip)
        assert found.pixels == pytest.approx(alone.pixels, abs=1e-5)


def test_a_study_rebuilds_stills_together_as_it_would_alone(faces, tmp_path):
    options = IdentityOptions(task="identity", seed=5)
    sensing = IdentitySensing(
        load_dataset(faces, require=["subject"]),
        "",
        create_optic(CAMERA),
        options,
        ArtifactCache(tmp_path),
    )
    [attack] = first_reconstruction(sensing)
    together = sensing.sensor_through(attack.optic)
    for row in (0, 1, 35):
        [alone] = Footage(sensing.rows[row], attack.optic, sensing.shape, 5).record()
        assert together[row] == pytest.approx(alone.pixels, abs=1e-3)


def test_optics_share_the_work_on_clear_pictures(faces, tmp_path, monkeypatch):
    attacked, probed, attack = [], [], SurfaceAttack._attack

    def counted(self, target):
        attacked.append(self.surface.name)
        return attack(self, target)

    monkeypatch.setattr(SurfaceAttack, "_attack", counted)
    for module in (_dataset, _table):
        monkeypatch.setattr(module, "probe", lambda path: probed.append(path) or probe(path))
    options = {"task": "identity", "pretrained": False, "faces": "fake"}
    veilcam.run_study(faces, [CAMERA, f"{CAMERA},key=1"], out=tmp_path, **options)
    assert sorted(attacked) == ["clear", "sensor", "sensor"]
    assert len(probed) == 3 * PEOPLE


def test_too_many_patterns_to_rebuild_are_known_before_any_work(faces, tmp_path):
    many = "single-pixel:patterns=9000,size=96"
    with pytest.raises(veilcam.InputError, match="solvers' limit"):
        veilcam.run_study(faces, many, out=tmp_path / "out", attacks=["tv"], **OPTIONS)
    assert not (tmp_path / "out").exists()

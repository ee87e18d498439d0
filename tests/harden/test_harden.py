"""`veilcam harden` from end to end, and its models in `predict`, `tap` and `watch`."""

import json
import re
import shutil

import numpy as np
import pytest
import torch

import veilcam
from veilcam.data import load_dataset
from veilcam.formats import Estimate, Goal, Results
from veilcam.harden._choice import hardened_answer, ranked
from veilcam.models import load_model
from veilcam.optics import resolve_optic
from veilcam.tasks import TASKS

pytestmark = pytest.mark.usefixtures("few_attackers")

QUICK = {"steps": 8, "folds": 2, "pretrained": False, "workers": 1}
CODE = "code:width=5,levels=3"
ACCURACY, DEGREES = TASKS["action"].metric, TASKS["gaze"].metric


@pytest.fixture(scope="module")
def clips(tmp_path_factory, without_attributes):
    folder = tmp_path_factory.mktemp("harden") / "clips"
    scene = {"seconds": 1.5, "fps": 6, "width": 32, "height": 24}
    return without_attributes(veilcam.synth(folder, people=4, actions=["walk", "wave"], **scene))


@pytest.fixture(scope="module")
def out(clips):
    folder = clips.parent.parent / "out"
    veilcam.harden_camera(clips, "film", out=folder, encoders=CODE, visit_s=0.25, **QUICK)
    return folder


@pytest.fixture
def results(out):
    return Results.load(out / "results.json")


def test_it_writes_a_study_with_the_encoder_first(out, results):
    first, plain, designed = json.loads((out / "results.json").read_text())["settings"]
    assert (first["optic"], first["release"], plain["release"]) == ("film", CODE, None)
    chain = ["sensor", "residual", "embedding", "released", "scores", "label", "published"]
    assert list(first["leakage"]) == chain
    assert first["leakage"]["released"]["subject"]["unseen"]
    assert "bag" in first["leakage"]["released"]["subject"]["ladder"]
    for surface in ("sensor", "embedding"):
        ladders = (found["leakage"][surface]["subject"]["ladder"] for found in (first, plain))
        assert next(ladders) == next(ladders)
    for found in (first, plain, designed):
        assert all(found["leakage"][name]["subject"]["clear"] for name in ("sensor", "residual"))
    assert results.answer.about == f"film + {CODE}"
    assert designed["optic"] == "zernike:file=optics/mask/mask.json"
    page = (out / "report.html").read_text()
    assert all(words in page for words in ("(designed)", "output policy", "release encoder"))
    assert "5,levels=3" in re.sub("<.*?>", "", page.split('class="closest"')[1].split("</p>")[0])


def test_the_report_in_a_browser(out, check_report):
    check_report(out)


def test_each_fold_designs_its_own_optic_and_the_last_is_exported(out, results):
    designed = results.settings[-1]
    masks = {file.read_text() for file in out.glob("work/*/mask.json")}
    assert len(masks) == 3
    assert (out / "optics/mask/mask.json").read_text() in masks
    assert designed.leakage["sensor"]["subject"].unseen
    [packed] = load_model(out / designed.model).optic.files
    assert packed.read_text() == (out / "optics/mask/mask.json").read_text()


def test_the_task_model_works_from_what_is_released_alone(out, results, clips, tmp_path):
    model, tapped = out / results.settings[0].model, {}
    for surface in ("released", "scores", "published"):
        veilcam.tap(model, clips, surface, out=tmp_path / f"{surface}.npy", simulate=True)
        tapped[surface] = np.load(tmp_path / f"{surface}.npy")
    assert tapped["released"].shape == (8, 5)
    assert set(tapped["released"].flat) <= {0, 1, 2}
    assert set(tapped["published"]) <= {0, 1}
    head = load_model(model).network.release.cpu()
    scores = head.decode(torch.from_numpy(tapped["released"]).float()).softmax(1).detach()
    np.testing.assert_allclose(scores, tapped["scores"], atol=1e-5)
    [found] = veilcam.predict(model, load_dataset(clips).rows[0].path, simulate=True)
    assert found.score == pytest.approx(tapped["scores"][0].max(), abs=1e-4)


def test_predict_and_watch_give_out_only_what_the_policy_publishes(out, results, clips, cli):
    model, clip = out / results.settings[0].model, load_dataset(clips).rows[0].path
    status, printed, _ = cli("predict", model, clip, "--simulate", "--policy", "--json")
    assert (status, json.loads(printed)["score"]) == (0, None)
    assert veilcam.output_policy(model).publish("walk", 0) in ("walk", "wave")

    events = list(veilcam.run_watch(clip, model=model, simulate="film", policy=True, sharpest=9))
    assert [(event.type, event.score) for event in events[:2]] == [("start", 1), ("end", 0)]
    assert {event.label for event in events} <= {"walk", "wave"}
    for arguments, cause in (
        (["predict", out / results.settings[1].model, clip, "--policy"], "no output policy"),
        (["watch", clip, "--policy"], "no output policy"),
        (["watch", clip, "--model", model, "--policy", "--scores"], "leave one out"),
    ):
        status, _, said = cli(*arguments)
        assert (status, cause in said) == (2, True)


def test_the_least_leaky_encoder_within_the_cost_comes_first(results):
    template, plain = results.settings[:2]
    plain.utility.value = 0.95

    def setting(name, accuracy, identity, unseen):
        found = template.model_copy(update={"release": name}, deep=True)
        leak = found.leakage["released"]["subject"]
        found.utility.value, leak.value, leak.unseen.value = accuracy, identity, unseen
        return found

    settings = [
        setting("too dear", 0.8, 0.25, 0.25),
        setting("hides only those it knows", 0.95, 0.26, 0.5),
        setting("just affordable", 0.9, 0.3, 0.3),
    ]
    assert ranked(settings, plain, 0.05, ACCURACY) == settings[::-1]
    # Read as errors in degrees, none costs anything, so the least leaky comes first.
    assert ranked(settings, plain, 0.05, DEGREES) == [settings[0], settings[2], settings[1]]
    refused = hardened_answer(settings, plain, 0.05, Goal(metric=ACCURACY, threshold=0.01))
    assert refused.recommended is None
    assert "more than was allowed" in refused.reason


@pytest.mark.parametrize(("accuracy", "recommended"), [(0.9, True), (0.55, False)])
def test_if_only_the_policy_may_leave_it_has_to_be_useful_itself(accuracy, recommended, results):
    best, plain = results.settings[:2]
    for utility in (best.utility, plain.utility):
        utility.value, utility.interval = 0.95, (0.9, 1)
    for surface, leaks in best.leakage.items():
        leak = leaks["subject"]
        leak.value, leak.unseen, leak.risks = leak.baseline, None, {}
        leak.interval, leak.clear, leak.clear_person_only = (0, 1), None, None
        leak.verdict = "within-limit" if surface == "published" else "inconclusive"
    best.policy.utility = Estimate(value=accuracy, interval=(accuracy - 0.05, accuracy + 0.05))
    best.policy.identity.value = 0.25
    found = hardened_answer([best], plain, 0.05, Goal(metric=ACCURACY, threshold=0.65))
    assert (bool(found.recommended), "use --policy" in found.reason) == (recommended,) * 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--encoder", "hash"], "Use code, erasure, bdq"),
        (["--encoder", "code:levels=1"], "levels"),
        (["--design", "lens"], "'mask'"),
        (["--keep", "swim"], "no label 'swim'"),
        (["--max-cost", "5"], "share of clips"),
        (["--task", "describe"], "action or gaze"),
        (["--task", "gaze", "--encoder", "bdq"], "not for gaze"),
        (["--task", "gaze", "--keep", "walk"], "gaze has none"),
        (["--task", "gaze", "--design", "mask"], "for the task gaze"),
        (["--optic", "captured", "--design", "mask"], "clear footage"),
    ],
)
def test_bad_settings_are_refused_before_any_work(arguments, cause, clips, tmp_path, cli):
    status, _, said = cli("harden", clips, "--optic", "film", "--out", tmp_path / "out", *arguments)
    assert (status, cause in said) == (2, True)
    assert not (tmp_path / "out").exists()


def test_it_needs_people_and_replaces_nothing_of_the_users(clips, tmp_path):
    (tmp_path / "out/optics/mask").mkdir(parents=True)
    (tmp_path / "out/optics/mask/notes.txt").write_text("mine")
    with pytest.raises(veilcam.InputError, match=r"such as notes\.txt"):
        veilcam.harden_camera(clips, "film", out=tmp_path / "out", **QUICK)
    with pytest.raises(veilcam.InputError, match="attacks does not apply"):
        veilcam.harden_camera(clips, "film", out=tmp_path / "out", attacks=True)
    shutil.copytree(clips.parent, tmp_path / "clips")
    table = tmp_path / "clips/labels.csv"
    table.write_text(re.sub(r"(?m),[^,\n]*$", "", table.read_text()))
    with pytest.raises(veilcam.InputError, match="`subject` column"):
        veilcam.harden_camera(table, "film", out=tmp_path / "new")


@pytest.mark.slow
def test_a_psf_array_is_hardened_and_stored_with_the_model(clips, tmp_path):
    psf = np.random.default_rng(0).random((5, 5))
    options = QUICK | {"steps": 2, "encoders": "erasure", "design": "none"}
    results = veilcam.harden_camera(clips, psf, out=tmp_path, **options)
    light = torch.zeros(1, 3, 48, 64)
    light[..., 24, 32] = 1
    stored, given = load_model(tmp_path / results.settings[0].model).optic, resolve_optic(psf)[0]
    torch.testing.assert_close(stored.transmit(light), given.transmit(light))


@pytest.mark.slow
def test_baselines_and_other_designs_run_on_workers_and_live(clips, tmp_path):
    options = QUICK | {"workers": 2, "design": ["patterns", "film"], "beside": "clean"}
    results = veilcam.harden_camera(
        clips, "film", out=tmp_path, encoders=["bdq", "erasure"], keep="walk", **options
    )
    assert results.settings[0].policy.labels == ["walk", "other"]
    assert [setting.designed for setting in results.settings] == [False] * 4 + [True] * 2
    for setting in results.settings[:2]:
        model = tmp_path / setting.model
        veilcam.export_model(model, out=tmp_path / f"live-{setting.release}")
        veilcam.tap(model, clips, "released", out=tmp_path / "released.npy", simulate=True)
        shape = {"bdq": (8, 8, 48, 64), "erasure": (8, 192)}[setting.release]
        assert np.load(tmp_path / "released.npy").shape == shape


@pytest.mark.slow
def test_gaze_is_released_as_eight_numbers_and_published_as_a_coarse_token(tmp_path):
    table = veilcam.synth_eyes(tmp_path / "eyes", people=4, takes=2, seconds=1)
    out = tmp_path / "out"
    results = veilcam.harden_camera(table, "clean", task="gaze", out=out, encoders="code", **QUICK)
    first = results.settings[0]
    veilcam.tap(out / first.model, table, "released", out=tmp_path / "released.npy")
    assert np.load(tmp_path / "released.npy").shape[1:] == (8,)
    rows = load_dataset(table, require=()).rows
    [found] = veilcam.predict(out / first.model, rows[0].path, policy=True)
    assert (found.yaw, found.pitch) == first.policy.gazes[found.label]

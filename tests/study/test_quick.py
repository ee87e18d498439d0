"""A quick study finds a leak, passes nothing, says so everywhere, and shortens the full one."""

import json
import shutil
from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import pytest

import veilcam
from veilcam.audit import _evidence, _plan, attacker_suite
from veilcam.report import PRELIMINARY, print_plan, print_study
from veilcam.study.reconstruction import _images
from veilcam.tasks.action import experiment as _action

pytestmark = [
    pytest.mark.filterwarnings("ignore::veilcam.InputWarning"),
    pytest.mark.usefixtures("without_figures", "few_attackers"),
]

OPTIONS = {"pretrained": False, "workers": 1}
OPTIC, BLIND = "film:layers=2", "lowres:factor=1000,noise=1"


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """A clip's brightness tells who it is."""
    folder, random = tmp_path_factory.mktemp("clips"), np.random.default_rng(0)
    lines = ["path,subject,label"]
    for number, (person, _, label) in enumerate(product(range(4), range(2), "ab")):
        clip = 0.1 * random.random((4, 12, 16, 3), np.float32) + 0.2 * person
        np.save(folder / f"{number}.npy", clip)
        lines.append(f"{number}.npy,p{person},{label}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder


def study(clips, out, **options):
    """Return the results, and how many models were trained and inversions tried."""
    counts, invert = Counter(), _evidence.MEASURES["inversion"]

    def counted_inversion(context):
        counts[context.surface.name] += 1
        return invert(context)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_action, "fit_action", lambda *_, **__: counts.update(["trained"]))
        patch.setitem(_evidence.MEASURES, "inversion", counted_inversion)
        return veilcam.run_study(clips, OPTIC, out=out, **OPTIONS, **options), counts


@pytest.fixture(scope="module")
def quick(clips, tmp_path_factory):
    out = tmp_path_factory.mktemp("quick")
    return out, *study(clips, out, quick=True)


@pytest.fixture(scope="module")
def full(clips, tmp_path_factory):
    out = tmp_path_factory.mktemp("full")
    return out, *study(clips, out)


def test_it_trains_less_and_still_finds_the_leak(quick, full):
    (_, short, few), (_, whole, many) = quick, full
    assert (short.method.folds, few["trained"]) == (2, 2)
    assert (whole.method.folds, many["trained"]) == (3, 4)
    assert short.method.steps < whole.method.steps / 2
    assert short.settings[0].leakage["sensor"]["subject"].verdict == "leaks"


def test_every_output_says_that_it_is_preliminary(quick, full, capsys):
    for (out, results, _), is_quick in ((quick, True), (full, False)):
        [setting] = results.settings
        for file in (out / "results.json", out / setting.model / "model.json"):
            assert json.loads(file.read_text())["preliminary"] is is_quick
        loaded = veilcam.load_results(out)
        for frame in (loaded.to_frame(), loaded.risks_frame()):
            assert set(frame.preliminary) == {is_quick}
        tables = list((out / "tables").glob("*.csv"))
        assert {"preliminary" in pd.read_csv(file) for file in tables} == {is_quick}
        print_study(loaded)
        texts = [capsys.readouterr().out, repr(loaded), loaded.answer.reason]
        texts += [file.read_text() for file in (out / "report.html", *out.glob("tables/*.tex"))]
        assert {"Preliminary" in text for text in texts} == {is_quick}


def test_compare_does_not_take_it_for_a_repeat_of_the_full_study(quick, full, tmp_path):
    compared = veilcam.compare_results([quick[0], full[0]], out=tmp_path)
    assert [(s.preliminary, "preliminary" in s.name) for s in compared.studies] == [
        (True, True),
        (False, False),
    ]
    assert list(compared.to_frame().preliminary) == [True, False]
    assert "One is a quick study" in compared.model_dump_json()


def test_a_full_study_reuses_its_work_and_is_the_same_as_a_fresh_one(clips, quick, full, tmp_path):
    out = shutil.copytree(quick[0], tmp_path / "out")
    results, counts = study(clips, out)
    assert full[2] - counts == {"sensor": 1, "residual": 1}
    assert results.model_dump() == full[1].model_dump()


def test_given_folds_and_steps_are_kept_and_their_models_are_shared(clips, full, tmp_path):
    out, method = shutil.copytree(full[0], tmp_path / "out"), full[1].method
    results, counts = study(clips, out, quick=True, folds=method.folds, steps=method.steps)
    assert (results.method.folds, results.method.steps, counts["trained"]) == (3, method.steps, 0)


def test_a_dry_run_says_that_nothing_can_pass(clips, tmp_path, capsys):
    plan = veilcam.run_study(clips, OPTIC, out=tmp_path, quick=True, dry_run=True, **OPTIONS)
    assert len(plan.split.folds) == 2
    assert [target.pass_rate for target in plan.targets] == [0]
    assert not [job for job in plan.jobs if "all rows" in job.title or "person" in job.title]
    print_plan(plan)
    assert PRELIMINARY in " ".join(capsys.readouterr().out.split())


def test_it_needs_no_lpips_and_leaves_the_full_studys_attacks_to_do(clips, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(_images, "load_lpips", lambda: asked.append("AlexNet"))
    options = {"task": "identity", "attacks": ["deglare"], "workers": 1, "out": tmp_path}

    def attack_seconds(quick):
        plan = veilcam.run_study(clips, OPTIC, quick=quick, dry_run=True, **options)
        return sum(job.seconds for job in plan.jobs if "deglare" in job.title)

    veilcam.run_study(clips, OPTIC, quick=True, **options)
    assert not asked
    assert attack_seconds(quick=True) == 0 < attack_seconds(quick=False)
    veilcam.run_study(clips, OPTIC, **options)
    assert asked


def test_it_passes_nothing_where_the_full_study_does(tmp_path, monkeypatch):
    # A pass needs attackers that find the positive control's signal, which lies in a few values.
    able = {name: attacker_suite(False)[name] for name in ("nearest", "centroid", "columns")}
    monkeypatch.setattr(_plan, "attacker_suite", lambda _: able)
    random, lines = np.random.default_rng(0), ["path,subject,attr_parity"]
    for person in range(4):
        own = random.normal(size=(12, 12, 3))
        for take in range(30):
            image = 0.5 + 0.1 * (own - own.mean((0, 1))) + 0.01 * random.normal(size=own.shape)
            np.save(tmp_path / f"{person}-{take}.npy", image[None].clip(0, 1).astype(np.float32))
            lines.append(f"{person}-{take}.npy,p{person},{take % 2}")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    options = {"task": "identity", "max_advantage": 0.5, "out": tmp_path / "out", **OPTIONS}

    passed = veilcam.run_study(tmp_path, BLIND, **options)
    assert passed.settings[0].leakage["sensor"]["subject"].verdict == "within-limit"
    assert passed.answer.recommended == BLIND

    # Into the same folder, where the full study's work lies ready.
    results = veilcam.run_study(tmp_path, BLIND, quick=True, attacks=["deglare"], **options)
    leak = results.settings[0].leakage["sensor"]["subject"]
    assert leak.interval[1] < leak.limit
    assert any(risk.interval[1] < risk.limit for risk in leak.risks.values() if risk.verdict)
    assert (results.answer.recommended, results.answer.may_leave) == (None, [])
    for file in (tmp_path / "out" / "results.json", *tmp_path.glob("out/tables/*")):
        assert "within-limit" not in file.read_text()


@pytest.mark.parametrize("command", [veilcam.train, veilcam.harden_camera])
def test_other_commands_refuse_it(clips, tmp_path, command):
    with pytest.raises(veilcam.InputError, match="quick"):
        command(clips, OPTIC, out=tmp_path, quick=True)

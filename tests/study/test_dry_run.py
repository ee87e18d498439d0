"""A dry run's plan, against the study that follows it and against closed forms."""

import math
import shutil
from collections import Counter
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.stats import beta, binom

import veilcam
from veilcam import InputError
from veilcam.audit import Audit, _plan, attacker_suite, linkability_reach, target_reach
from veilcam.core.rehearsal import without_backbones
from veilcam.data import Row, _eviction, cache_size
from veilcam.nn import load_checkpoint_strictly
from veilcam.report import print_plan
from veilcam.study.planning import _timing
from veilcam.tasks.base import costs

pytestmark = [
    pytest.mark.filterwarnings("ignore::veilcam.InputWarning"),
    pytest.mark.usefixtures("without_figures", "brief_inversion"),
]

OPTIONS = {"steps": 2, "folds": 2, "pretrained": False, "workers": 1, "releases": 1}
OPTIC = "blur"


@pytest.fixture(scope="module", autouse=True)
def quick():
    few = {name: attacker_suite(False)[name] for name in ("centroid", "lookup")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_plan, "attacker_suite", lambda _: few)
        patch.setattr(_timing, "attack_slowness", lambda: 1.0)
        yield


@pytest.fixture(scope="module")
def studied(scenes, tmp_path_factory, quick):
    """The plan of a study, what that left on disk, and the study itself."""
    folder = tmp_path_factory.mktemp("planned")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VEILCAM_CACHE", str(folder / "cache"))
        plan = veilcam.run_study(scenes, OPTIC, out=folder / "out", dry_run=True, **OPTIONS)
        left = [path for path in folder.rglob("*") if path.is_file() or path.name == "out"]
        results = veilcam.run_study(scenes, OPTIC, out=folder / "out", **OPTIONS)
        return folder, plan, [path.suffix for path in left], results, cache_size()


@pytest.fixture
def stills(tmp_path):
    """Six people, each in two red and two blue images. One alone wears a hat."""
    random, lines = np.random.default_rng(0), ["path,label,subject,group,attr_hat"]
    for person, label, take in product("abcdef", ("red", "blue"), "12"):
        name = f"{person}-{label}-{take}"
        Image.fromarray(random.integers(256, size=(24, 32, 3), dtype=np.uint8)).save(
            tmp_path / f"{name}.png"
        )
        lines.append(f"{name}.png,{label},{person},{name},{person == 'a'}")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    return tmp_path


def with_free_space(monkeypatch, size):
    usage = shutil.disk_usage(".")._replace(free=size)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)


def test_it_leaves_no_output_and_no_frames(studied):
    assert not {"", ".frames", ".safetensors"} & set(studied[2])


def test_the_plan_is_that_of_the_study(studied):
    _, plan, _, results, cached = studied
    leak = results.settings[0].leakage["sensor"]["subject"]
    identity = plan.targets[0]
    assert (identity.units, identity.limit, identity.protocol) == (
        leak.units,
        leak.limit,
        leak.protocol,
    )
    assert [target.name for target in plan.targets] == list(results.settings[0].leakage["sensor"])
    assert [(fold.test_units, fold.test_rows) for fold in plan.split.folds] == [(3, 9)] * 2
    assert sum(job.title.startswith("train") for job in plan.jobs) == 3
    assert not any(job.done for job in plan.jobs) and not plan.not_estimated[:-1]
    assert plan.disk[0].needed == pytest.approx(cached, rel=0.3)
    assert repr(plan).startswith(f"<StudyPlan: action, 18 rows behind {OPTIC}; {len(plan.jobs)} of")


def test_utility_has_the_limits_of_clopper_and_pearson(studied):
    utility = studied[1].utility
    assert utility.best_lower_end == pytest.approx(0.025 ** (1 / 6))
    assert not utility.can_be_shown
    assert utility.units_needed == math.ceil(math.log(0.025) / math.log(utility.goal.threshold))


def test_an_extended_study_has_only_its_new_jobs_left(studied, scenes, monkeypatch):
    folder = studied[0]
    monkeypatch.setenv("VEILCAM_CACHE", str(folder / "cache"))
    more = OPTIONS | {"encoder_seeds": 2}
    plan = veilcam.run_study(scenes, [OPTIC, "lowres"], out=folder / "out", dry_run=True, **more)
    left = [job.title for job in plan.jobs if job.optic == OPTIC and not job.done]
    assert left == [
        "train and attack fold 1 of 2, seed 1",
        "train and attack fold 2 of 2, seed 1",
        "measure and report",
    ]
    assert not any(job.done for job in plan.jobs if job.optic == "lowres")
    assert not any(job.seconds for job in plan.jobs if job.done)


@pytest.mark.parametrize("command", ["study", "train"])
def test_a_real_run_refuses_a_disk_that_is_too_small(command, scenes, tmp_path, monkeypatch, cli):
    monkeypatch.setenv("VEILCAM_CACHE", str(tmp_path / "cache"))
    with_free_space(monkeypatch, 1_000_000)
    flags = ["--optic", OPTIC, "--no-pretrained", "--out", tmp_path / "out"]
    status, _, said = cli(command, scenes, *flags)
    assert status == 2 and "VEILCAM_CACHE" in said and "1 MB free" in said
    assert not (tmp_path / "out").exists() and not list(tmp_path.rglob("*.frames"))


def test_cached_frames_need_no_more_room(studied, scenes, tmp_path, monkeypatch):
    monkeypatch.setenv("VEILCAM_CACHE", str(studied[0] / "cache"))
    with_free_space(monkeypatch, 1_000_000)
    veilcam.train(scenes, OPTIC, out=tmp_path / "model", measure=False, steps=2)
    assert (tmp_path / "model" / "model.json").exists()


def test_a_limit_on_the_cache_lets_a_study_fit_a_small_disk(scenes, tmp_path, monkeypatch):
    monkeypatch.setenv("VEILCAM_CACHE", str(tmp_path / "cache"))
    with_free_space(monkeypatch, 5_000_000)
    train = partial(veilcam.train, scenes, OPTIC, out=tmp_path / "model", measure=False, steps=2)
    with pytest.raises(InputError, match="lower VEILCAM_CACHE_GB"):
        train()
    monkeypatch.setenv("VEILCAM_CACHE_GB", "0.003")
    monkeypatch.setattr(_eviction, "_IN_USE_S", -1)
    train()
    assert cache_size() < 5_000_000
    plan = veilcam.run_study(scenes, OPTIC, out=tmp_path / "out", dry_run=True, **OPTIONS)
    assert plan.disk[0].needed == 3_000_000


def test_the_default_limit_grows_to_hold_what_training_reads(scenes, tmp_path, monkeypatch):
    monkeypatch.setenv("VEILCAM_CACHE", str(tmp_path / "cache"))
    for module in (_eviction, costs):
        monkeypatch.setattr(module, "SMALLEST_DEFAULT_LIMIT", 1000)
    monkeypatch.setattr(_eviction, "_IN_USE_S", -1)
    veilcam.train(scenes, OPTIC, out=tmp_path / "model", measure=False, steps=2)
    kept = Counter(file.parent.name for file in tmp_path.rglob("*.frames"))
    # Among only 18 clips, the one that is being decoded can push a few recordings out.
    assert kept["recordings"] >= 15 and kept["scenes"] <= 2


def test_all_bad_input_is_refused(stills, cli):
    flags = ["--task", "identity", "--no-pretrained", "--dry-run", "--optic"]
    (stills / "file").write_text("mine")
    assert cli("study", stills, *flags, "clean", "--out", stills / "file" / "out")[0] == 2
    assert cli("study", stills, *flags, "clean", "--out", stills / "out", "--workers", 0)[0] == 2
    assert cli("study", stills, *flags, "flim", "--out", stills / "out")[0] == 2
    (stills / "a-red-1.png").unlink()
    (stills / "f-blue-2.png").write_text("no image")
    status, _, said = cli("study", stills, *flags, "clean", "--out", stills / "out")
    assert status == 2 and "a-red-1.png" in said and "f-blue-2.png" in said


def test_the_command_prints_a_plan_with_attacks_and_galleries(stills, cli, monkeypatch):
    with_free_space(monkeypatch, 1000)
    flags = ["--task", "identity", "--no-pretrained", "--optic", OPTIC, "--out", stills / "out"]
    flags += ["--attack", "wiener", "--attack", "paired", "--gallery", 5, "--workers", 2]
    status, printed, _ = cli("study", stills, *flags, "--dry-run")
    printed = " ".join(printed.split())
    assert status == 0 and not (stills / "out").exists()
    for said in (
        "reconstruct and attack: wiener",
        "reconstruct and attack: paired",
        "search the galleries",
        "with 2 workers",
        "That disk is too small",
        "Identity: 6 people, tested on 24 groups",
        "So expect no `within-limit`",
        "These attributes cannot be measured: attr_hat",
    ):
        assert said in printed


def test_a_study_file_is_planned_and_nothing_is_written(stills, cli):
    file = stills / "study.toml"
    file.write_text('data = "."\noptics = ["blur"]\ntask = "identity"\npretrained = false')
    before = set(stills.rglob("*"))
    status, printed, _ = cli("study", file, "--out", stills / "out", "--dry-run")
    assert status == 0 and "24 rows, 6 people" in printed
    file.write_text(file.read_text() + "\nsede = 1")
    status, _, said = cli("study", file, "--out", stills / "out", "--dry-run")
    assert status == 2 and "study.toml" in said and "sede" in said
    assert set(stills.rglob("*")) == before


def test_a_plugin_task_needs_no_code_for_it(stills, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "tasks" / "plugin")
    options = OPTIONS | {"task": "colour", "out": stills / "out", "dry_run": True}
    short, long = (veilcam.run_study(stills, "clean", **options | {"steps": n}) for n in (1, 10**7))
    assert {"attack sensor", "attack colour"} < {job.title for job in short.jobs}
    assert long.seconds > 3 * short.seconds


def test_the_commonest_label_must_be_beaten_too(stills, monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "tasks" / "plugin")
    table = stills / "labels.csv"
    table.write_text(table.read_text().replace("blue-2.png,blue", "blue-2.png,red"))
    options = OPTIONS | {"task": "colour", "out": stills / "out", "min_accuracy": 0.5}
    plan = veilcam.run_study(stills, "clean", dry_run=True, **options)
    assert plan.utility.best_lower_end > 0.5 and not plan.utility.can_be_shown
    assert plan.utility.units_needed == pytest.approx(math.log(0.025) / math.log(0.75), rel=0.1)
    print_plan(plan)
    assert "shown to beat the 75%" in " ".join(capsys.readouterr().out.split())


def test_the_clear_control_behind_a_single_pixel_is_counted_as_images(stills, monkeypatch):
    monkeypatch.setattr(_plan, "attacker_suite", lambda _: {"cnn": attacker_suite(False)["cnn"]})
    monkeypatch.setattr(_timing, "view_seconds", lambda *_: 0.0)
    options = {"task": "identity", "pretrained": False, "out": stills / "out", "dry_run": True}
    plan = veilcam.run_study(stills, ["single-pixel:patterns=20"], **options)
    [clear] = [job for job in plan.jobs if job.title == "attack sensor: clear"]
    assert clear.seconds > 0  # no convolutional network reads the readings themselves


def test_gaze_is_planned_without_a_claim_on_utility(tmp_path, capsys):
    veilcam.synth_eyes(tmp_path / "eyes", people=3, takes=2, seconds=2, fps=2)
    options = OPTIONS | {"task": "gaze", "out": tmp_path / "out", "dry_run": True}
    plan = veilcam.run_study(tmp_path / "eyes", "clean", **options)
    assert plan.utility is None and not plan.not_estimated[:-1] and plan.disk[0].needed
    print_plan(plan)
    assert "will count 3 people" in capsys.readouterr().out


def test_no_backbone_is_downloaded():
    with without_backbones(), pytest.raises(InputError, match="hf download nobody/nothing"):
        load_checkpoint_strictly(None, "nobody/nothing", "0" * 40, "backbone", None)


def audit_of(people, groups, **options):
    rows = [
        Row(line=n, path=None, group=str(n), subject=str(n % people), camera=str(n // people % 2))
        for n in range(people * groups)
    ]
    return Audit(rows, {}, **options)


@pytest.mark.parametrize(("people", "groups"), [(4, 4), (5, 24), (10, 16), (10, 60)])
def test_guessing_passes_as_often_as_the_binomial_says(people, groups):
    """One camera is tested, so its rows are independent and the interval is Clopper-Pearson's."""
    audit = audit_of(people, groups, protocol="cross-view")
    reach, count = target_reach(audit, audit.targets[0]), people * groups // 2
    assert reach.releases == min(25, groups // 2)
    hits = np.arange(count)
    passes = beta.ppf(0.975, hits + 1, count - hits) < reach.limit
    assert reach.pass_rate == pytest.approx(binom.pmf(hits, count, 1 / people) @ passes, abs=0.2)


def test_the_people_that_it_asks_for_do_settle_it():
    few = audit_of(6, 4)
    identity, linking = target_reach(few, few.targets[0]), linkability_reach(few)
    assert identity.pass_rate < 0.2 and linking.pass_rate < 0.2
    enough = audit_of(identity.people_needed, 4)
    assert target_reach(enough, enough.targets[0]).pass_rate > 0.4
    assert linkability_reach(audit_of(linking.people_needed, 4)).pass_rate > 0.4

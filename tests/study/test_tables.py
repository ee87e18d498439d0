"""The paper's tables and protocols, at the smallest size that runs them."""

import csv
import json
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sklearn.naive_bayes import GaussianNB

import veilcam
from veilcam import InputError
from veilcam.attacks.reconstruction import _paired
from veilcam.attacks.reconstruction._restormer import build_restormer
from veilcam.audit import _attack, _plan, attack
from veilcam.audit._targets import find_targets
from veilcam.core.registry import REGISTERED
from veilcam.data import Row
from veilcam.formats import DataSummary, Figure, Table, TableRow
from veilcam.papers import _attack as _table_attack
from veilcam.papers import _models
from veilcam.papers import _reported as _paper
from veilcam.papers._configuration import Configuration
from veilcam.papers._draft import TableDraft, fractions
from veilcam.report import EXPORTS
from veilcam.study._study_file import read_study_file
from veilcam.tasks.action import attacker as _video_attacker
from veilcam.tasks.action import plan as _action_plan
from veilcam.tasks.action.architectures import MODELS
from veilcam.tasks.action.experiment import ActionExperiment
from veilcam.tasks.action.options import ActionOptions
from veilcam.tasks.base import detector as _detector
from veilcam.tasks.base.splits import breakdown

pytestmark = [
    pytest.mark.filterwarnings("ignore::veilcam.InputWarning"),
    pytest.mark.usefixtures("without_figures", "brief_inversion"),
]

QUICK = {"steps": 2, "folds": 2, "batch": 4, "pretrained": False, "workers": 1}
MINE = {"models": "mine", "resolution": 16}


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    folder = tmp_path_factory.mktemp("views") / "scenes"
    sizes = {"seconds": 1.2, "fps": 5, "width": 48, "height": 36}
    veilcam.synth(folder, people=4, takes=2, actions=["walk", "wave"], rooms=2, **sizes)
    return folder


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@pytest.fixture(scope="module", autouse=True)
def few_attackers_and_model():
    def build():
        layers = [torch.nn.Conv3d(3, 8, 4, 4), torch.nn.ReLU(), torch.nn.AdaptiveAvgPool3d(1)]
        return torch.nn.Sequential(*layers, torch.nn.Flatten())

    ladder = _plan.attacker_suite(False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            _plan,
            "attacker_suite",
            lambda _: {name: ladder[name] for name in ("nearest", "lookup")},
        )
        veilcam.register_model("mine", build)
        yield
    del REGISTERED[MODELS.group]["mine"]


class Stopped(Exception):
    """Ends a run once the test has seen what it looks for."""


def names(table):
    return [row.name for row in table.rows]


def measured(table, column):
    return [row.figures[column] for row in table.rows]


def test_the_ablation_tables_share_their_first_model(views, out, cli, capsys):
    ten = veilcam.run_table("X", views, out=out, **QUICK)
    assert names(ten) == [
        "mspnet-small",
        "without CFSA",
        "without the crop",
        "without IFNS and CFSA",
    ]
    assert [figure.paper for figure in measured(ten, "action")] == [0.679, 0.5096, None, 0.3838]
    assert capsys.readouterr().err.count("training fold") == 4 * 2

    flags = ["--steps", 2, "--folds", 2, "--batch", 4, "--no-pretrained", "--workers", 1]
    status, printed, progress = cli("table", "11", views, "--out", out, *flags)
    assert (status, progress.count("training fold")) == (0, 3 * 2)
    assert printed == (out / "table-xi.md").read_text()
    assert Table.load(out / "table-xi.json").rows[0] == ten.rows[0]
    trained = [json.loads(file.read_text())["without"] for file in out.glob("work/*/model.json")]
    assert {" ".join(parts) for parts in trained} == {
        *("", "cfsa", "crop", "ifns cfsa crop", "previous", "next", "mean")
    }


@pytest.mark.parametrize(
    ("number", "options", "rows"),
    [
        ("viii", {}, ["film:layers=10", *_paper.OTHER_FILM]),
        ("ix", {"test_on": "shake"}, ["as recorded", "shake"]),
        ("xii", {"models": "mine", "resolution": 16}, ["1", "2", "4", "8", "16"]),
        ("vi", {"models": "mine", "resolution": 16}, ["mine"]),
        ("v", {"models": "mine", "resolution": 16}, ["clean", "blur:sigma=1", "film:layers=10"]),
    ],
)
def test_each_table_fills_every_cell(views, out, number, options, rows, monkeypatch):
    monkeypatch.setattr(_paper, "OPTICS", {"clean": (), "blur:sigma=1": ()})
    table = veilcam.run_table(number, views, out=out, **QUICK, **options)
    assert names(table)[: len(rows)] == rows
    for row in table.rows:
        assert all(
            figure.interval[0] <= figure.value <= figure.interval[1]
            for figure in row.figures.values()
        )
    controls = " ".join(note for note in table.notes if note.startswith("Control"))
    assert "one still frame" in controls
    assert ("shuffled labels" in controls) == ("identity" in table.columns)


@pytest.fixture(scope="module")
def coloured(tmp_path_factory):
    """Noise, whose colour tells the label in any one frame. Nothing tells the people apart."""
    folder, random = tmp_path_factory.mktemp("coloured"), np.random.default_rng(0)
    lines = ["path,label,subject"]
    for number in range(48):
        clip = random.uniform(0.3, 0.4, (4, 16, 16, 3)).astype(np.float32)
        clip[..., number % 2] += 0.3
        np.save(folder / f"{number}.npy", clip)
        lines.append(f"{number}.npy,{'ab'[number % 2]},p{number // 12}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder


def test_table_six_gives_the_loss_behind_the_optic(coloured, tmp_path, monkeypatch):
    def hits(experiment, models, split, optic, rows):
        return rows % 4 < (3 if experiment.spec == "clean" else 1)

    monkeypatch.setattr(ActionExperiment, "hits", hits)
    table = veilcam.run_table(6, coloured, out=tmp_path, **QUICK, **MINE)
    clean, covered, change = table.rows[0].figures.values()
    assert [clean.value, covered.value, change.value] == pytest.approx([0.75, 0.25, -0.5])
    assert change.interval[0] < -0.5 < change.interval[1]


def test_the_still_frame_control_fails_only_where_a_frame_gives_the_label(coloured, tmp_path):
    blind = np.zeros((4, 16, 16, 3), np.float32) + 0.5
    same = shutil.copytree(coloured, tmp_path / "same")
    for file in same.glob("*.npy"):
        np.save(file, blind)
    for data, accuracy in ((coloured, "100.0%"), (same, "50.0%")):
        options = {"optic": "clean", "test_on": "shake"} | QUICK | MINE
        table = veilcam.run_table(8, data, out=tmp_path / "out", **options)
        assert any(f"one still frame gives {accuracy}" in note for note in table.notes)
        warned = "gives the label away" in (tmp_path / "out/table-viii.md").read_text()
        assert warned == (data is coloured)


@pytest.mark.parametrize("cheats", [False, True])
def test_the_shuffled_control_fails_if_attackers_see_the_test_labels(
    cheats, coloured, tmp_path, monkeypatch
):
    def seeing_the_answers(views, problem, *arguments, **keywords):
        outcome = attack(views, problem, *arguments, **keywords)
        return outcome._replace(ranks=outcome.ranks * (not cheats))

    monkeypatch.setattr(_table_attack, "attack", seeing_the_answers)
    table = veilcam.run_table(8, coloured, out=tmp_path, test_on="shake", **QUICK, **MINE)
    assert any("from shuffled labels" in line for line in table.warnings) == cheats
    assert any("the attackers get 100.0% of identity" in note for note in table.notes) == cheats


@pytest.mark.slow  # test_workers.py has the same for a study
def test_workers_give_the_table_that_one_process_gives(coloured, tmp_path):
    options = {"optic": np.ones((3, 3)), "test_on": "shake", "attackers": GaussianNB()}
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # as in a worker
    try:
        alone, shared = (
            veilcam.run_table(8, coloured, out=tmp_path / f"{workers}", **options | settings)
            for workers in (1, 2)
            for settings in [QUICK | MINE | {"workers": workers}]
        )
    finally:
        torch.set_num_threads(threads)
    assert shared == alone
    assert shared.options["attackers"] == ["GaussianNB"]


def test_a_table_trains_the_backbone_that_it_is_given(coloured, tmp_path):
    options = {"models": "tsn", "backbone": "resnet10t", "resolution": 32, "test_on": "shake"}
    table = veilcam.run_table(8, coloured, out=tmp_path, **QUICK, **options)
    assert any("tsn (resnet10t" in note for note in table.notes)


def test_table_three_reports_how_often_the_detector_finds_anyone(views, out, monkeypatch):
    def find(pixels, *_):  # film takes the contrast that it looks for
        return (
            np.array([0.5, 0.5, 0.5, 0.5]) if np.abs(np.diff(pixels, axis=1)).max() > 0.03 else None
        )

    monkeypatch.setattr(_detector, "find_person", find)
    monkeypatch.setattr(_action_plan, "load_detector", lambda *_: None)
    options = {
        "models": "mine",
        "resolution": 16,
        "detector": str(views),
        "optic": "film:layers=30",
    }
    table = veilcam.run_table(3, views, out=out, **QUICK, **options)
    assert all(figure.interval for figure in table.rows[0].figures.values())
    rates = re.findall(r"person in ([\d.]+)%.*? frames (\w+)", " ".join(table.notes))
    assert rates == [("0.0", "through"), ("100.0", "in")]
    assert table.options["detector"] == "scenes"


def test_the_papers_figure_for_film_stands_under_no_other_optic(views, out):
    options = {"optic": "lowres:factor=2", "test_on": "film:layers=8"}
    table = veilcam.run_table("viii", views, out=out, **options, **QUICK)
    assert [figure.paper for figure in measured(table, "action")] == [None, 0.6925]


def test_table_seven_is_a_studys_attacks(views, out):
    options = {"models": "mine", "resolution": 16, "attacks": "deglare"}
    table = veilcam.run_table(7, views, out=out, releases=1, **QUICK, **options)
    assert names(table) == ["clear", "sensor", "B: deglare"]
    clear, sensor, rebuilt = measured(table, "SSIM")
    assert (clear.value > rebuilt.value > sensor.value, sensor.paper) == (True, 0.459)
    assert sum(note.startswith("Control") for note in table.notes) == 2
    assert (out / "table-vii/report.html").exists()


def test_table_five_gives_rivals_ifns_and_reads_identity_from_their_sensor(views, out, monkeypatch):
    def hits(experiment, models, split, optic, rows):
        return np.full(len(rows), "ifns" not in experiment.plan.without)

    def identity(config, optic=None, *, on_sensor=False):
        return float(on_sensor or "ifns" in config.experiment.plan.without)

    monkeypatch.setattr(_paper, "OPTICS", {"blur:sigma=1": (1, 2)})
    monkeypatch.setattr(ActionExperiment, "hits", hits)
    monkeypatch.setattr(Configuration, "identity", identity)
    table = veilcam.run_table(5, views, out=out, **QUICK, **MINE)
    assert [figure.value for figure in measured(table, "action")] == [1, 0, 1]
    assert [figure.value for figure in measured(table, "identity")] == [1, 1, 0]
    assert [figure.paper for figure in measured(table, "action")] == [0.01, 0.3838, 0.679]


@pytest.mark.parametrize(
    ("table", "figures", "rows"),
    [("III", _paper.COMPARISON, 13), ("IV", _paper.LEAKAGE, 14), ("VI", _paper.DROP, 4)],
)
def test_at_full_size_every_row_of_the_paper_is_a_model_or_has_a_reason(table, figures, rows):
    plan = SimpleNamespace(models=[], options=ActionOptions(recipe="authors"))
    models = [model.partition(":") for model in _models._models(plan, figures)]
    found = {
        _paper.of_model(figures, name, own or MODELS[name].backbone) for name, _, own in models
    }
    assert found == set(figures.values())
    draft = TableDraft("", "", fractions("a", "b", "c"))
    _models._add_missing_models(draft, plan, table)
    for fill in draft.pending:
        fill()
    assert len(models) + len(draft.rows) == rows and len(draft.notes) == len(draft.rows)
    assert all(cell.value is None and cell.paper for cell in draft.rows[0].figures.values())


@pytest.mark.parametrize(
    ("recipe", "attack", "millions"),
    [("authors", "paired", 26.1), ("authors", "paired:size=small", 0.6), ("light", "paired", 0.6)],
)
def test_table_seven_at_full_size_trains_the_published_restormer(
    recipe, attack, millions, coloured, tmp_path, monkeypatch
):
    def build(*layout):
        with torch.device("meta"):
            weights = build_restormer(*layout).parameters()
        raise Stopped(round(sum(weight.numel() for weight in weights) / 1e6, 1))

    monkeypatch.setattr(_paired, "build_restormer", build)
    options = QUICK | MINE | {"recipe": recipe, "attacks": attack, "releases": 1}
    with pytest.raises(Stopped, match=f"^{millions}$"):
        veilcam.run_table(7, coloured, out=tmp_path, optic="blur:sigma=1", **options)


def test_table_four_sets_each_model_against_the_ladder(views, out):
    options = {"models": "mine", "resolution": 16, "protocol": "cross-view"}
    table = veilcam.run_table(4, views, out=out, **QUICK, **options)
    assert list(table.columns)[:2] == ["action", "identity"]
    assert (names(table)[0], names(table)[-1], len(table.rows)) == ("mine", "guessing", 4)
    assert any(note.startswith("identity: the first camera is tested") for note in table.notes)
    assert not any("camera 1" in note for note in table.notes)


def test_a_video_model_finds_a_planted_identity_across_cameras(tmp_path, monkeypatch):
    monkeypatch.setattr(_attack, "MAX_ENROLLED_VALUES", 1)  # which must not hold it back
    enrol, sizes = _video_attacker._enrol, []
    monkeypatch.setattr(
        _video_attacker,
        "_enrol",
        lambda plan, rows: sizes.append(len(rows.values)) or enrol(plan, rows),
    )
    random, lines = np.random.default_rng(0), ["path,subject,camera"]
    for number in range(18):
        person, camera = number % 3, 1 + number // 6
        clip = random.uniform(0.4, 0.5, (4, 16, 16, 3)).astype(np.float32)
        clip[..., person] += 0.05
        np.save(tmp_path / f"{number}.npy", clip)
        lines.append(f"{number}.npy,p{person},{camera}")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    options = {"attackers": "mine", "attacker_steps": 80, "protocol": "cross-view"}
    results = veilcam.run_study(
        tmp_path, "clean", out=tmp_path / "out", task="identity", pretrained=False, **options
    )
    leak = results.settings[0].leakage["sensor"]["subject"]
    assert (leak.ladder["mine"], leak.units, max(sizes)) == (1, 6, 12)
    assert "80 steps" in results.method.attackers["mine"]


def test_cross_view_tests_the_first_camera_alone():
    cameras = ["10", "2", "3"]
    rows = [Row(n, None, f"{n}", subject=f"p{n % 2}", camera=cameras[n % 3]) for n in range(12)]
    [target] = find_targets(rows, 0, "cross-view")
    assert target.problem.tested.tolist() == [row.camera == "2" for row in rows]


def test_a_study_reports_classes_cameras_other_optics_and_attention(views, tmp_path):
    options = {"test_on": ["shake", "film:layers=8"], "augment": "objects", "align": True}
    results = veilcam.run_study(
        views, "film", out=tmp_path, show_clear=True, releases=1, **QUICK, **options
    )
    utility, page = results.settings[0].utility, (tmp_path / "report.html").read_text()
    assert list(utility.elsewhere) == ["shake", "film:layers=8"]
    shares = np.diag(utility.confusion) / np.sum(utility.confusion, 1)
    assert [figure.value for figure in utility.by_class.values()] == pytest.approx(shares)
    assert "frames aligned; also trained through objects" in page
    assert all(text in page for text in ("Camera 2", "attention, frame 4", "when tested on shake"))


def test_without_ifns_there_is_no_residual_surface(views, tmp_path):
    results = veilcam.run_study(views, "clean", out=tmp_path, without="ifns", releases=1, **QUICK)
    assert list(results.settings[0].leakage) == ["sensor", "embedding", "scores", "label"]
    assert "attention, frame" not in (tmp_path / "report.html").read_text()  # it would be clear
    [found] = veilcam.predict(tmp_path / "models/clean", next(views.glob("walk/*")))
    assert sum(found.scores.values()) == pytest.approx(1)


def test_a_study_file_finds_the_files_of_other_optics_beside_it(tmp_path):
    np.save(tmp_path / "lens.npy", np.ones((3, 3)))
    (tmp_path / "s.toml").write_text(
        'optics = ["film"]\ntest_on = "film+psf:file=lens.npy,span=0.1"'
    )
    options = read_study_file(tmp_path / "s.toml", {})[2]
    assert options.test_on == (f"film+psf:file={tmp_path / 'lens.npy'},span=0.1",)


def test_accuracy_by_camera_and_class():
    rows = [Row(0, None, "", label=a, camera=b) for a, b in ("a1", "a1", "a2", "b1", ("b", None))]
    found = breakdown(np.array([1, 0, 1, 0, 1]), np.arange(5), rows)
    assert found["by_camera_and_class"] == {"1": {"a": 0.5, "b": 0}, "2": {"a": 1}}
    assert found["by_camera"]["1"].value == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("number", "options", "cause"),
    [
        ("13", {}, "III, IV"),
        ("x", {"models": ["tsn", "tsm"]}, "only one"),
        ("xii", {"step_s": 1}, "no use for step_s"),
        ("x", {"clear": "anything"}, "no use for clear"),
        ("viii", {"optic": "captured"}, "clear footage"),
        ("vi", {"optic": "captured"}, "--clear"),
        ("ix", {"test_on": "shaek"}, "unknown"),
        ("xi", {"without": "ifns"}, "parts of IFNS"),
        ("vi", {"attackers": "tsm"}, "no use for attackers"),
        ("ix", {"optic": "captured", "test_on": "film"}, "on top of"),
        ("vi", {"attackers": GaussianNB()}, "no use for attackers"),
        ("x", {"attacks": True, "min_accuracy": 0.5}, "no use for attacks, min_accuracy"),
        ("x", {"without": "cfas"}, "'cfsa'"),
    ],
)
def test_a_table_that_cannot_be_measured_is_refused(views, tmp_path, number, options, cause):
    with pytest.raises(InputError, match=cause):
        veilcam.run_table(number, views, out=tmp_path, **QUICK, **options)
    assert not list(tmp_path.glob("table-*"))


def test_a_table_replaces_no_file_of_the_users(views, tmp_path):
    (tmp_path / "table-x.tex").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        veilcam.run_table("x", views, out=tmp_path)
    assert (tmp_path / "table-x.tex").read_text() == "mine"


def test_exports_keep_names_as_text_and_figures_whole():
    figures = {
        "a_b": Figure(value=0.12345, interval=(0.05, 0.3), paper=0.679),
        "change": Figure(value=-0.1, interval=(-0.2, 0.04)),
    }
    table = Table.model_construct(
        number="VI",
        title="100% & more",
        corner="model",
        columns={"a_b": "share", "change": "change"},
        rows=[TableRow(name="=x|y\n\\input{z}", figures=figures)],
        notes=[],
        warnings=[],
        data=DataSummary(name="d", rows=1, groups=1, people=1, labels=1, rendered=True),
    )
    lines = list(csv.reader(EXPORTS[".csv"](table).splitlines(keepends=True)))
    assert lines[1] == [" =x|y\n\\input{z}", "a_b", "0.12345", "0.05", "0.3", "0.679"]
    markdown, latex = EXPORTS[".md"](table), EXPORTS[".tex"](table)
    assert "| =x\\|y \\\\input{z} | 12.3 (5–30) | 67.90 | −10.0 (−20 to +4) |" in markdown  # noqa: RUF001
    assert "d (rendered)" in markdown
    assert r"\textbackslash{}input\{z\} & 12.3 (5--30) & 67.90 & $-$10.0" in latex
    assert r"100\% \& more" in latex
    assert r"\begin{tabular}{lrrr}" in latex

"""A report takes its metric from the results, or else from the task."""

from pathlib import Path

import pytest

from veilcam.formats import Goal, Metric, Results
from veilcam.report import print_study, write_study_report

STORED = Path(__file__).parents[1] / "stored" / "results"


@pytest.fixture
def shown(tmp_path, capsys):
    def shown(results):
        results.save(tmp_path / "results.json")
        loaded = Results.load(tmp_path / "results.json")
        print_study(loaded)
        write_study_report(loaded, {}, tmp_path / "report.html")
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        return " ".join(capsys.readouterr().out.split()), page

    return shown


@pytest.mark.parametrize(("name", "task"), [("study", "uninstalled"), ("harden", None)])
def test_released_results_render_with_their_own_threshold(shown, name, task):
    results = Results.load(STORED / f"{name}.json")
    results.task, results.method.min_accuracy = task or results.task, 0.42
    for text in shown(results):
        assert "accuracy interval starts at 42% or more" in text


def test_the_metric_of_an_uninstalled_task_comes_from_the_results(shown, make_study):
    results = make_study(["clean"])
    results.task = "depth"
    metric = Metric(key="log-error", name="log error", less_is_better=True, unit=" dB", decimals=1)
    results.method.goal = Goal(metric=metric, threshold=-5)
    utility = results.settings[0].utility
    utility.value, utility.interval, utility.baseline = -8, (-10, -6), 10
    out, page = shown(results)
    assert "clean -8.0 dB (-10.0 to -6.0 dB) 10.0 dB" in out
    assert "log error interval ends at -5.0 dB or less" in out
    assert "Down and left is better" in page
    assert 'class="range" style="left:4.5%;width:18.2%"' in page  # on a scale from -11 to 11

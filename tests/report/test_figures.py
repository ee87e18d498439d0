import io
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from veilcam.core.errors import InputError
from veilcam.formats import AuditResults, Estimate, Results
from veilcam.report import frontier_figure, write_exports
from veilcam.report.plots._marks import line_style
from veilcam.report.plots._results import charts_of
from veilcam.study._output import audit_output

STORED = Path(__file__).parents[1] / "stored" / "results"
HOSTILE = ["_first", r"$\frac{a$ & <b>", "50% ε"]


def svg_texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def legend_of(figure):
    return [text.get_text() for legend in figure.legends for text in legend.get_texts()]


def points(axes):
    """Return each point's place, marker and the kind of its fill."""
    return [
        (
            tuple(line.get_xydata()[0]),
            line.get_marker(),
            "none" if line.get_markerfacecolor() == "white" else line.get_fillstyle(),
        )
        for line in axes.lines
        if line.get_markerfacecoloralt() == "white"
    ]


def has_line(axes, xs):
    return any(np.array_equal(line.get_xdata()[: len(xs)], xs) for line in axes.lines)


def test_the_frontier_shows_each_setting_with_its_intervals(make_study):
    results = make_study()
    figure = frontier_figure(results, ["label", "sensor"])
    assert [axes.get_title() for axes in figure.axes] == ["label", "sensor"]
    assert legend_of(figure)[:2] == ["clean", "film:layers=10"]
    markers = [handle.get_marker() for handle in figure.legends[0].legend_handles]
    sensor = figure.axes[1]
    assert (sensor.get_xlabel(), sensor.get_ylabel()) == ("identity leakage", "accuracy")
    for setting, marker, point in zip(results.settings, markers, points(sensor), strict=True):
        leak = setting.leakage["sensor"]["subject"]
        assert point == ((leak.value, setting.utility.value), marker, "none")
        assert has_line(sensor, leak.interval)
        assert any(
            tuple(line.get_ydata()[-2:]) == setting.utility.interval for line in sensor.lines
        )


def test_a_fill_follows_the_standing_and_not_the_place(make_study):
    results = make_study(["a", "b", "c"], attributes=["attr_age"])
    results.settings[1].leakage["label"]["attr_age"].verdict = "inconclusive"
    results.settings[2].leakage["label"]["attr_age"].verdict = "leaks"
    (axes,) = frontier_figure(results, "label").axes
    limit = results.settings[0].leakage["label"]["subject"].limit
    assert all(x < limit for (x, _), _, _ in points(axes))
    assert [fill for *_, fill in points(axes)] == ["full", "left", "none"]
    assert not axes.patches


def test_a_sweep_is_joined_in_order_on_the_person_alone(make_study):
    results = make_study([f"film:layers={layers}" for layers in (10, 2, 4)])
    for setting, value in zip(results.settings, (0.2, 0.8, 0.5), strict=True):
        setting.leakage["sensor"]["subject"].person_only = Estimate(value=value, interval=(0, 1))
    (axes,) = frontier_figure(results, "sensor").axes
    assert axes.get_xlabel() == "identity, person alone"
    assert has_line(axes, [0.8, 0.5, 0.2])


def test_names_stay_text_when_saved_later_under_other_settings(make_study):
    figure, svg, pdf = frontier_figure(make_study(HOSTILE), "sensor"), io.BytesIO(), io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "path", "pdf.fonttype": 3, "text.usetex": True}):
        figure.savefig(svg, format="svg")
        figure.savefig(pdf, format="pdf")
    assert set(HOSTILE) <= set(svg_texts(svg.getvalue()))
    assert b"/CIDFontType2" in pdf.getvalue()
    assert b"/Type3" not in pdf.getvalue()
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_results_with_one_axis_give_it_by_setting(make_study, identity):
    (axes,) = frontier_figure(identity).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == [
        setting.name for setting in identity.settings
    ]
    leaks = [setting.leakage["sensor"]["subject"] for setting in identity.settings]
    assert [x for (x, _), _, _ in points(axes)] == [leak.value for leak in leaks]

    unaudited = make_study(identity=False)
    (axes,) = frontier_figure(unaudited).axes
    assert axes.get_xlabel() == "accuracy"
    assert has_line(axes, unaudited.settings[1].utility.interval)


def test_nothing_to_plot_is_explained(make_study, identity):
    with pytest.raises(InputError, match=r"'sensr'\. Choose from: sensor, residual"):
        frontier_figure(make_study(), "sensr")
    for setting in identity.settings:
        setting.leakage = {}
    with pytest.raises(InputError, match="`subject` column"):
        frontier_figure(identity)


@pytest.mark.parametrize("count", [1, 6, 30])
def test_legends_stay_on_the_figure_and_clear_of_the_axes(make_study, count):
    names = [f"psf:file={'W' * (60 if n < 2 else 3)}{n}.png" for n in range(count)]
    figure = frontier_figure(make_study(names), "sensor")
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [
        part.get_tightbbox(renderer) for part in [*figure.axes, *figure.legends, *figure.texts]
    ]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.get_points())
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    shown = [label.replace("\n", "") for label in legend_of(figure)]
    assert all(label.endswith(name) for label, name in zip(shown, names, strict=False))


def test_thirty_curves_differ_without_colour():
    assert (
        len({(style["marker"], style["linestyle"]) for style in map(line_style, range(30))}) == 30
    )


def test_risk_curves_are_given_by_surface_and_by_setting(make_study, risky):
    results, risks = make_study(), risky.risks("features")
    risks["repeated"].figures = {"4 releases": Estimate(value=0.012, interval=(0.007, 0.017))}
    for setting in results.settings:
        for surface in ("sensor", "label"):
            setting.leakage[surface]["subject"].risks = risks
    charts = {chart.name: chart for section, chart in charts_of(results) if section == "risks"}
    assert charts["repeated"].title.endswith("under film:layers=10")
    assert legend_of(charts["repeated"].figure)[:2] == ["sensor", "label"]
    assert legend_of(charts["det-by-setting"].figure)[1].startswith("film:layers=10: AUC 53%")
    lines = charts["repeated"].figure.axes[0].lines
    assert list(map(tuple, lines[0].get_xydata())) == risks["repeated"].curves["mean"]
    assert [[4, 0.007], [4, 0.017]] in [line.get_xydata().tolist() for line in lines]


def test_only_the_analysis_of_releases_draws_the_limit(gaze):
    repeated, linking = (chart.figure for part, chart in charts_of(gaze) if part == "analyses")
    assert legend_of(repeated) == ["histogram", "mean", "vote", "guessing, 11%", "limit, 24%"]
    assert legend_of(linking) == ["cosine", "guessing"]


@pytest.mark.parametrize(("name", "kind"), [("harden", Results), ("audit", AuditResults)])
def test_released_results_are_exported_and_every_file_is_linked(name, kind, tmp_path):
    exports = write_exports(kind.load(STORED / f"{name}.json"), tmp_path)
    links = [link for part in exports.values() for found in part for link in found.links.values()]
    assert sorted(tmp_path / link for link in links) == sorted(tmp_path.glob("*/*"))
    assert {Path(link).suffix for link in links} == {".csv", ".tex", ".pdf", ".svg"}
    assert all(svg_texts(path.read_bytes()) for path in tmp_path.glob("figures/*.svg"))


def test_the_same_results_give_the_same_bytes(make_study, tmp_path, monkeypatch):
    results, written = make_study(["blur"], labels=HOSTILE, identity=False), []
    for seconds in ("0", "1000000000"):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", seconds)  # the clock of Matplotlib and fontTools
        write_exports(results, tmp_path / seconds)
        written.append({path.name: path.read_bytes() for path in (tmp_path / seconds).glob("*/*")})
    assert written[0] == written[1]
    assert set(HOSTILE) <= set(svg_texts(written[0]["confusion-1.svg"]))


def test_a_rerun_loses_no_file_of_the_users(audit_results, tmp_path):
    def run():
        with audit_output(tmp_path).writing() as draft:
            write_exports(audit_results, draft)

    run()
    mine, edited = tmp_path / "figures" / "mine.pdf", tmp_path / "tables" / "surfaces.tex"
    mine.write_text("mine")
    run()
    edited.write_text("edited")
    with pytest.raises(InputError, match="was changed"):
        run()
    assert (mine.read_text(), edited.read_text()) == ("mine", "edited")

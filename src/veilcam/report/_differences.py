"""Words for the differences between settings."""

from veilcam.formats import Difference, Estimate, Metric, Results
from veilcam.report._wording import signed


def differences_key(results: Results) -> str:
    """Return what the differences are of, and how to read them."""
    differences = results.differences
    said = [
        "Each setting minus another, on the same people. A difference is measurable if its "
        "interval leaves out 0. The intervals against one setting hold together at 95%."
    ]
    if any(found.identity_figure == "person_only" for found in differences):
        said.append("Identity is that of the person alone at the sensor (person_only).")
    elif any(found.identity for found in differences):
        said.append(
            "Identity is that at the sensor from every cue, the recording's included, because "
            "not every setting has person_only."
        )
    if not all(found.paired for found in differences):
        said.append("Where two were tested on different rows, their intervals are combined.")
    return " ".join(said)


def change(found: Estimate, metric: Metric | None = None) -> str:
    """Return a difference with its interval, in points unless the metric has another unit.

    >>> change(Estimate(value=0.05, interval=(0.01, 0.09)))
    '+5.0 points (+1.0 to +9.0)'
    """
    figures = (found.value, *found.interval)
    if metric is None or metric.unit == "%":
        unit, (value, low, high) = " points", map(signed, figures)
    else:
        texts = (f"{figure:+z.{metric.decimals}f}" for figure in figures)
        unit, (value, low, high) = metric.unit, (t.replace("-", "\N{MINUS SIGN}") for t in texts)
    return f"{value}{unit} ({low} to {high})"


def utility_reading(found: Estimate, metric: Metric) -> str:
    if found.interval[0] <= 0 <= found.interval[1]:
        return "no measurable difference"
    return "measurably better" if metric.gain(found.value) > 0 else "measurably worse"


def identity_reading(difference: Difference) -> str:
    found = difference.identity
    if found is None:
        return ""
    if not found.interval[0] <= 0 <= found.interval[1]:
        return "measurably less" if found.value < 0 else "measurably more"
    needed = difference.people_to_settle
    return "no measurable difference" + (f"; about {needed:,} people would tell" if needed else "")

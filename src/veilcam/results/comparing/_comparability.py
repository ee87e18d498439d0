"""Why two studies' figures cannot be subtracted, and what else than the optic sets them apart."""

from veilcam.formats import ComparedFigure, Results, Setting
from veilcam.results.comparing._repeats import Repeats, options_of, sensor_identity


def obstacle_between(own: Repeats, other: Repeats) -> str | None:
    """Return why no figure of two studies can be compared, if that is so."""
    first, second = own.first, other.first
    if first.task != second.task:
        return f"their tasks differ ({first.task} and {second.task})"
    if own.predictions and other.predictions:
        digests = [set(study.predictions[0].clips.digest) for study in (own, other)]
        if digests[0].isdisjoint(digests[1]):
            return "they are of other data, with no recording in common"
    elif _differ_in_data(first, second):
        return "they are of other data, and only predictions could show which rows they share"
    return None


def obstacle_to_figure(own: Setting, other: Setting, figure: ComparedFigure) -> str | None:
    """Return why one figure, which both settings have, does not mean the same in both."""
    if figure == "utility":
        first, second = own.utility, other.utility
        assert first and second
        if (first.metric, first.question) != (second.metric, second.question):
            names = (" ".join(filter(None, (u.question, u.metric))) for u in (first, second))
            return f"their metrics differ ({' and '.join(names)})"
        return "their sets of labels differ" if set(first.labels) != set(second.labels) else None
    people = [leak.classes for leak in map(sensor_identity, (own, other)) if leak]
    if people[0] != people[1]:
        return f"it is among {people[0]} and {people[1]} people, so the level of chance differs"
    return None


def caveats_between(own: Results, other: Results) -> list[str]:
    """Return what a difference between two studies may be due to, besides their optics."""
    caveats = []
    first, second = own.method, other.method
    if first.version != second.version:
        caveats.append(
            f"They are from versions {first.version} and {second.version} of veilcam, which may "
            "simulate, train and attack differently."
        )
    elif (first.releases is None) != (second.releases is None):  # both are called version 0.1.0
        caveats.append("One is from the first release, which simulated and attacked differently.")
    if own.preliminary != other.preliminary:
        caveats.append("One is a quick study, which trains less and attacks less than the other.")
    sensors = [
        method.sensor and method.sensor.model_dump(exclude={"exceptions", "description"})
        for method in (first, second)
    ]
    if sensors[0] != sensors[1]:
        fault = "Their sensors differ" if all(sensors) else "One does not record its sensor"
        caveats.append(f"{fault}, so a difference may not be due to the optic.")
    options, others = options_of(own), options_of(other)
    if differing := [name for name in options if options[name] != others.get(name, options[name])]:
        caveats.append(f"They also differ in these options: {', '.join(differing)}.")
    return caveats


def caveats_on_identity(own: Setting, other: Setting) -> list[str]:
    """Return why a lower figure of identity may not mean that an optic hides more."""
    caveats = []
    if unshared := sorted(_attackers(own) ^ _attackers(other)):
        caveats.append(
            "Identity is not comparable like for like, since the attackers differ. Only one side "
            f"faced {', '.join(unshared)}."
        )
    if any(leak and leak.clear_fails for leak in map(sensor_identity, (own, other))):
        caveats.append(
            "The attackers also fail with no optic, so less identity earns an optic no credit."
        )
    return caveats


def _differ_in_data(own: Results, other: Results) -> bool:
    if own.run and other.run:
        return own.run.data_digest != other.run.data_digest
    return own.data.model_dump(exclude={"name"}) != other.data.model_dump(exclude={"name"})


def _attackers(setting: Setting) -> set[str]:
    leak = sensor_identity(setting)
    rebuilding = {attack.name for attack in setting.attacks if attack.level}
    return {*(leak.ladder if leak else ()), *rebuilding}

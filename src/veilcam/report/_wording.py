"""Words and number formats that the page and the terminal share."""

from collections.abc import Mapping, Sequence

from veilcam.formats import (
    DataOverview,
    FaceMatch,
    Leak,
    Leakage,
    Quality,
    Reconstruction,
    Results,
    Risk,
    SafeInterval,
    Setting,
    Standing,
    Utility,
    Verdict,
)
from veilcam.tasks import ACCURACY

IDENTITY = "subject"
FLOOR = "An attack shows a floor on leakage, not a ceiling: a stronger attacker may learn more."
NOT_MEASURED = "not measured"
NO_RECOMMENDATION = "No setting is recommended"
PRELIMINARY = "Preliminary: a quick study can find a leak, but cannot show that anything is safe."
PRELIMINARY_HEADING = "Preliminary answer: no setting is recommended"
PRELIMINARY_ADVICE = (
    "It does not tell the person from the recording, so a leak may come from the room, light or "
    "framing. For the full answer, run the same command without --quick."
)
QUALITY_COLUMNS = ("SSIM", "PSNR", "MSE", "LPIPS")
QUALITY_KEY = (
    "The sensor's pictures against the clear ones. Lower SSIM and PSNR, and higher MSE (white is "
    "255) and LPIPS, mean a worse picture, which is not the same as less leakage."
)
ATTACKS_KEY = (
    "Identity is measured by attackers retrained on the rebuilt pictures, and counts toward the "
    "sensor's figure."
)
LEVELS = {
    "A": "the attacker does not know the optic",
    "B": "the attacker knows the optic",
    "C": "the attacker trains on pairs of clear and sensor pictures",
}
VERDICTS: dict[Verdict, str] = {
    "leaks": "leaks",
    "inconclusive": "inconclusive",
    "within-limit": "within limit",
}
RELEASE_HEADINGS: dict[Verdict, str] = {
    "within-limit": "May leave the device",
    "leaks": "Must not leave the device",
    "inconclusive": "Undecided, so keep on the device",
}
_RENDERED_ATTRIBUTES = {"attr_top": "light or dark clothing", "attr_build": "slim or broad build"}


def percent(fraction: float) -> str:
    """Return a fraction in per cent. Among many people the limit is small, so two digits are kept.

    Args:
        fraction: In 0..1.

    >>> [percent(fraction) for fraction in (0.61, 0.025, 0.0025, 0.07, 0.997)]
    ['61%', '2.5%', '0.25%', '7%', '99.7%']
    """
    if 0 < fraction < 0.1:
        return f"{100 * fraction:.2g}%" if fraction >= 1e-5 else "<0.001%"
    return ACCURACY.number(fraction)


def limit_of(found: Leak | Risk) -> str:
    """Return the limit in per cent. That of two classes, or of an AUC, ends in a half: 57.5%."""
    return f"{found.limit:.1%}" if round(100 * found.limit, 6) % 1 == 0.5 else percent(found.limit)


def span(interval: tuple[float, float]) -> str:
    low, high = map(percent, interval)
    joint = " to " if interval[0] < 0 else "\N{EN DASH}"  # a dash would read as another minus
    return f"{low.removesuffix('%')}{joint}{high}"


def signed(difference: float) -> str:
    """Return a difference of two fractions in percentage points, with its sign."""
    return f"{100 * difference:+z.1f}".replace("-", "\N{MINUS SIGN}")


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def listed(values: Sequence[float]) -> str:
    return ", ".join(f"{value:g}" for value in values)


def target_name(target: str) -> str:
    return "identity" if target == IDENTITY else target.removeprefix("attr_")


def target_meaning(target: str, rendered: bool = False) -> str:
    """Return what a target is, for a reader who has not seen the label table.

    Args:
        target: "subject", or the name of an attribute's column.
        rendered: Whether `veilcam synth` made the data, and so chose the columns.

    >>> target_meaning("attr_top", rendered=True), target_meaning("attr_top")
    ('light or dark clothing', 'the column attr_top of your table')
    """
    if target == IDENTITY:
        return "identity"
    known = _RENDERED_ATTRIBUTES if rendered else {}
    return known.get(target, f"the column {target} of your table")


def attributes_key(results: Results) -> str:
    """Return a sentence that explains the attributes' short names; empty if there are none."""
    targets = dict.fromkeys(
        target
        for setting in results.settings
        for target in (*(found[1] for found in findings_of(setting.leakage)), *setting.not_measured)
    )
    meanings = [
        f'"{target_name(target)}" is {target_meaning(target, results.data.rendered)}'
        for target in targets
        if target != IDENTITY
    ]
    return f"Of the attributes, {'; '.join(meanings)}." if meanings else ""


def findings_of(leakage: Leakage) -> list[tuple[str, str, Leak]]:
    """Return each finding with its surface and target."""
    return [(surface, *finding) for surface, leaks in leakage.items() for finding in leaks.items()]


def bounds(leak: Leak) -> str:
    return f"baseline {percent(leak.baseline)}, limit {limit_of(leak)}"


def remarks(leak: Leak) -> list[str]:
    people = leak.people_to_settle if leak.unit != "people" else None
    from_people = f", from {people:,} people," if people else ""
    settle = f"About {leak.units_to_settle} {leak.unit} in all{from_people} would settle it."
    return [settle, *leak.notes] if leak.units_to_settle else leak.notes


def attacks_in_order(setting: Setting) -> list[Reconstruction]:
    """As in Table VII of Liu et al.: clear frames, the sensor's, then the attacks by level."""
    return sorted(setting.attacks, key=lambda attack: (attack.level or "", attack.name != "clear"))


def cosine(similarity: float) -> str:
    return f"{similarity:z.3f}"


def quality_figures(quality: Quality | None) -> dict[str, str]:
    if quality is None:
        return dict.fromkeys(QUALITY_COLUMNS, NOT_MEASURED)
    figures = (
        f"{quality.ssim:z.3f}",
        "identical" if quality.psnr is None else f"{quality.psnr:z.1f} dB",
        f"{quality.mse:.1f}",
        NOT_MEASURED if quality.lpips is None else f"{quality.lpips:z.3f}",
    )
    return dict(zip(QUALITY_COLUMNS, figures, strict=True))


def faces_key(faces: FaceMatch) -> str:
    return (
        f"Face similarity is the cosine by {faces.recogniser} between a picture and its clear "
        "original; chance is the same against other people's. A face counts as verified from "
        f"{cosine(faces.threshold)}, which says little where similarity is at chance."
    )


def held_out_remark(row: Reconstruction) -> str:
    """Level C counts only people that its network never saw, so guessing does better."""
    if row.level != "C" or row.identity is None:
        return ""
    people, guessing = row.identity.classes, percent(row.identity.baseline)
    return f"among the {people} people that the network never saw (guessing: {guessing})"


def route(
    surface: str, leak: Leak, leakage: Leakage, attacks: Sequence[Reconstruction] = ()
) -> str:
    """The attacker and what it read, which need not be one of the surfaces.

    Each fold chooses its own attacker, so the figure may be that of no single one.
    """
    read = leakage.get(leak.via, {}).values()
    ladders = [leak.ladder] if leak.via == surface else [found.ladder for found in read]
    scores = [ladder[leak.attacker] for ladder in ladders if leak.attacker in ladder]
    mixed = scores and percent(leak.value) not in map(percent, scores)
    attacker = f"mostly {leak.attacker}" if mixed else leak.attacker
    if leak.via == surface:
        return attacker
    if leak.via in leakage:
        return f"{attacker} via {leak.via}"
    if any(attack.name == leak.via for attack in attacks):
        return f"{attacker} via the {leak.via} reconstruction"
    return f"{attacker} via {leak.via}, a derived view"


def ranked_attackers(leak: Leak) -> list[tuple[str, float]]:
    """Return each attacker with its score on the surface alone, the strongest first."""
    return sorted(leak.ladder.items(), key=lambda entry: -entry[1])


def attacker_remark(leak: Leak, surface: str) -> str:
    """Return why the named attacker has another score in the list; empty if it has the same."""
    alone, figure = leak.ladder.get(leak.attacker), percent(leak.value)
    if leak.via != surface or alone is None:
        return f"The cell's {figure} is from {leak.via}. This list is of {surface} alone."
    if percent(alone) == figure:
        return ""
    return (
        f"The cell's {figure} is from the attacker that each fold chose, most often "
        f"{leak.attacker}. Used in every fold, {leak.attacker} gets {percent(alone)}."
    )


def safe_values(interval: SafeInterval) -> str:
    return f"{interval.parameter} = {listed(interval.safe)}" if interval.safe else "there is none"


def unsettled_values(interval: SafeInterval) -> str:
    if not interval.unsettled:
        return ""
    values = f"{interval.parameter} = {listed(interval.unsettled)}"
    return f"No leak was found at {values}, but not all is settled."


def critical_rates(interval: SafeInterval, has_goal: bool) -> str:
    """Equation 28 of the SP-VLM paper in words; empty unless patterns were swept."""
    if not interval.critical_rates:
        return ""
    useful, within = (interval.critical_rates[name] for name in ("behaviour", "identity"))
    said = [f"no leak found up to {100 * within:.2g}%" if within else "never shown free of leaks"]
    if has_goal:
        said.insert(0, f"useful from {100 * useful:.2g}%" if useful else "never useful")
    return f"Sampling rates tested: {', '.join(said)}."


def release_lists(standings: Mapping[str, Standing]) -> list[tuple[Verdict, str, list[str]]]:
    """Return the surfaces under their headings. What may leave is said even if it is nothing."""
    lists = [
        (advice, heading, [name for name, found in standings.items() if found.advice == advice])
        for advice, heading in RELEASE_HEADINGS.items()
    ]
    return [entry for entry in lists if entry[2] or entry[0] == "within-limit"]


def realism_caveat(results: Results) -> str:
    """What in the study was not real; empty if everything was."""
    unreal = []
    if any(setting.simulated for setting in results.settings):
        unreal.append("the optics are simulated")
    if results.data.rendered:
        unreal.append("the scenes are rendered")
    if not unreal:
        return ""
    footage = "footage of real people" if results.data.rendered else "footage"
    return f"{' and '.join(unreal).capitalize()}. Confirm the figures on {footage} from the camera."


def further_figures(utility: Utility) -> list[str]:
    """A sentence for each other optic that the models were tested behind, and on the detector."""
    figures = {
        f"Accuracy when tested on {spec}": score for spec, score in utility.elsewhere.items()
    }
    if utility.detected:
        figures["Frames in which the detector found a person"] = utility.detected
    return [
        f"{name}: {percent(figure.value)} ({span(figure.interval)})."
        for name, figure in figures.items()
    ]


def data_headline(overview: DataOverview) -> str:
    counts = [
        counted(overview.rows, "row"),
        counted(overview.groups, "group"),
        counted(overview.people, "person", "people") if overview.people else "people not named",
    ]
    if overview.classes:
        counts.append(counted(len(overview.classes), "class", "classes"))
    if overview.cameras:
        counts.append(counted(len(overview.cameras), "camera"))
    return ", ".join(counts)

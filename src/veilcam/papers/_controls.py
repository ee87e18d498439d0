"""What a table says of its controls: a note on each, and a warning when one fails."""

from collections.abc import Iterable, Iterator

from veilcam.audit import IDENTITY
from veilcam.core.errors import warn
from veilcam.formats import Control, Metric, Utility


def still_frame_notes(controls: Iterable[tuple[str, Utility]], metric: Metric) -> Iterator[str]:
    """Take each optic's name, with its accuracy from one still frame."""
    for optic, utility in controls:
        if utility.still_gives_label_away:
            warn(metric.giveaway.format(optic=optic, utility=utility))
        yield (
            f"Control: with {optic}, one still frame gives {utility.static_control:.1%} of the "
            f"actions, and the commonest label {utility.baseline:.1%}."
        )


def shuffled_label_notes(controls: Iterable[tuple[str, str, Control]]) -> Iterator[str]:
    """Take each attack's optic and target, with its accuracy on shuffled labels."""
    values: dict[str, list[float]] = {}
    for optic, target, control in controls:
        name = "identity" if target == IDENTITY else target
        values.setdefault(name, []).append(control.value)
        if not control.passed:
            warn(
                f"With {optic}, an attacker gets {control.value:.0%} of {name} from shuffled "
                "labels, which does not match guessing, so its figures cannot be trusted. Try "
                "another seed; if it fails again, the folds favour some classes."
            )
    for name, found in values.items():
        span = " to ".join(dict.fromkeys(f"{value:.1%}" for value in (min(found), max(found))))
        yield f"Control: with shuffled labels, the attackers get {span} of {name}."

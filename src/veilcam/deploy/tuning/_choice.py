"""Which change of a model, if any, is better than leaving it alone."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from veilcam.formats import TuningFigures

MOST_LOST = 0.05  # of the rendered events that were caught, by all runs of `tune` together
LEAST_CAUGHT = 5  # events, own or rendered, on which a higher threshold has to be checked
LEAST_HOURS = 0.5  # of ordinary life, on which a lower one has to be


class Reference(NamedTuple):
    """One event in the rendered episodes."""

    events: int
    caught: int
    false_alarms: int


@dataclass(frozen=True)
class Trial:
    """One event in the user's room, with one network and one threshold.

    `missed` and `false_alarms` name, for each error, the part of the footage in which it lies.
    """

    threshold: float
    caught: frozenset[Hashable] = frozenset()  # the true alarms
    missed: tuple[Hashable, ...] = ()
    false_alarms: tuple[Hashable, ...] = ()
    marked: int = 0  # past alarms that were marked as false, and that it may still raise
    cleared: int = 0  # the same for those that were plainly cleared, and so may have been true
    events: int = 0  # labelled
    hours: float = 0.0  # without the event
    reference: Reference | None = None

    @property
    def wrongly_raised(self) -> int:
        return len(self.false_alarms) + self.marked

    @property
    def errors(self) -> int:
        return len(self.missed) + self.wrongly_raised

    def errors_in(self, parts: Collection[Hashable]) -> int:
        return sum(part in parts for part in self.missed + self.false_alarms)

    def figures(self, held_out: Collection[Hashable] | None) -> TuningFigures:
        return TuningFigures(
            threshold=self.threshold,
            caught=self.events - len(self.missed),
            false_alarms=len(self.false_alarms),
            held_out_errors=None if held_out is None else self.errors_in(held_out),
            marked=self.marked,
            reference_caught=self.reference.caught if self.reference else None,
            reference_false_alarms=self.reference.false_alarms if self.reference else None,
        )


def objection_in_room(before: Trial, trial: Trial) -> str | None:
    """Return how `trial` is worse in the user's room, as words that follow "it would"."""
    if lost := len(before.caught - trial.caught):
        return f"lose {lost} of the true alarms in your footage"
    if len(trial.false_alarms) > len(before.false_alarms) or trial.marked > before.marked:
        return "raise more false alarms in your room"
    if silenced := max(0, before.cleared - trial.cleared):
        return f"have silenced {silenced} of the alarms that were cleared and not marked as false"
    if trial.threshold < before.threshold and before.hours < LEAST_HOURS:
        return f"need {60 * LEAST_HOURS:.0f} minutes of ordinary life to be checked on"
    return None


def objection(before: Trial, trial: Trial, lost_earlier: int = 0) -> str | None:
    """Also judge it on the rendered episodes, of which earlier runs have lost `lost_earlier`."""
    if found := objection_in_room(before, trial):
        return found
    old, new = (each.reference or Reference(0, 0, 0) for each in (before, trial))
    if old.caught - new.caught > max(0, MOST_LOST * old.caught - lost_earlier):
        return f"lose {old.caught - new.caught} of the {old.caught} rendered events that it catches"
    if new.false_alarms > old.false_alarms:
        return "raise more false alarms in the rendered episodes"
    if trial.threshold > before.threshold and len(before.caught) + old.caught < LEAST_CAUGHT:
        return f"need {LEAST_CAUGHT} labelled events that are caught, to be checked on"
    return None


def best_threshold(
    before: Trial, trials: Sequence[Trial], lost_earlier: int = 0
) -> tuple[Trial, str | None]:
    """Return the trial with the fewest errors and the least change, and what holds it back."""
    allowed = [trial for trial in trials if not objection(before, trial, lost_earlier)]
    best = min([before, *allowed], key=lambda trial: _rank(before, trial))
    for trial in sorted(trials, key=lambda trial: abs(trial.threshold - best.threshold)):
        reason = objection(before, trial, lost_earlier)
        if reason and trial.wrongly_raised < best.wrongly_raised:
            return best, f"{trial.threshold:g} would raise fewer false alarms, but {reason}"
        if reason and len(trial.missed) < len(best.missed):
            return best, f"{trial.threshold:g} would catch more, but {reason}"
    return best, "no threshold that was tried removes its other errors" if best.errors else None


def with_new_weights(
    before: Mapping[str, Trial],
    rival: Mapping[str, Trial],
    trials: Mapping[str, Sequence[Trial]],
    held_out: Collection[Hashable],
    lost_earlier: Mapping[str, int],
) -> dict[str, Trial] | str:
    """Return the trials of new weights that beat new thresholds alone, or why there are none.

    Args:
        before: By event, the model as it is.
        rival: The old weights at their best thresholds.
        trials: The new weights at each threshold.
        held_out: The parts of the footage that the new weights were not trained on.
        lost_earlier: How many rendered events earlier runs have lost.
    """
    chosen = {}
    for name, old in before.items():
        ranked = sorted(
            trials[name], key=lambda trial: (trial.errors_in(held_out), *_rank(old, trial))
        )
        allowed = [trial for trial in ranked if not objection(old, trial, lost_earlier[name])]
        if not allowed:
            nearest = min(ranked, key=lambda trial: abs(trial.threshold - old.threshold))
            return f"for {name}, they would {objection(old, nearest, lost_earlier[name])}"
        chosen[name] = allowed[0]
    new, old_errors = (
        sum(trial.errors_in(held_out) for trial in each.values()) for each in (chosen, rival)
    )
    if new >= old_errors:
        return f"on held-out footage they make {new} errors, where the old ones make {old_errors}"
    if sum(chosen[name].errors - rival[name].errors for name in chosen) > 0:
        return "they make more errors in all than new thresholds do"
    return chosen


def _rank(before: Trial, trial: Trial) -> tuple[int, float]:
    return trial.errors, abs(trial.threshold - before.threshold)

"""Put up the candidates (no change, new thresholds, new weights), and have the best chosen."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from veilcam.deploy._export import write_live
from veilcam.deploy.tuning._choice import Trial, best_threshold, objection_in_room, with_new_weights
from veilcam.deploy.tuning._features import FeatureCollector
from veilcam.deploy.tuning._last_layers import fine_tune, trained_parts
from veilcam.deploy.tuning._reference import reference_outcomes
from veilcam.deploy.tuning._room import Room
from veilcam.deploy.tuning._trials import Part, RoomScorer, all_parts, warn_of_faults, watch_room
from veilcam.formats import LiveSettings, TunedEvent, Tuning
from veilcam.synth.episodes import STATES
from veilcam.tasks.action.model import ActionModel
from veilcam.tasks.action.networks import CausalNetwork
from veilcam.watch import LiveModel

# Weights could learn that nobody falls in this room, which only falls in this room would show.
_LEAST_HELD_OUT_FALLS = 3
_TOO_FEW_FALLS = (
    f"New weights are not tried: that takes {2 * _LEAST_HELD_OUT_FALLS} separate falls in your "
    "room, labelled and caught, to check that they still see one there."
)


class _Candidate(NamedTuple):
    model: LiveModel
    trials: dict[str, list[Trial]]  # by event; the first is at the threshold in use


def search(room: Room, folder: Path, scratch: Path, *, steps: int, episodes: int) -> Tuning:
    """Return the best change of the model in `folder`. New weights are left in `scratch`."""
    scorers = {name: RoomScorer(room, name) for name in room.rules}
    trainable = room.model.settings.streaming and (folder / "model.json").exists()
    loaded = collector = None
    if trainable and "fall" in scorers and "fall" in room.events.values() and not room.hours:
        loaded = ActionModel.load(folder)
        assert isinstance(loaded.network, CausalNetwork)
        collector = FeatureCollector(folder, loaded.network, scorers)
    tap = collector.tap if collector else None
    watched = watch_room(room, collector or room.model, "Watching", tap)
    warn_of_faults(watched)
    candidates = [_Candidate(room.model, {name: scorers[name].trials(watched) for name in scorers})]
    before = {name: trials[0] for name, trials in candidates[0].trials.items()}
    notes, held_out = [], None
    if not any(trial.errors for trial in before.values()):
        notes.append("It makes no error here, so there is nothing to adapt.")
    elif not trainable:
        notes.append("Only the thresholds of this model can change.")
    elif room.hours:
        notes.append("New weights are not tried, since a camera's hours cannot be watched again.")
    elif not (loaded and collector):
        notes.append(_TOO_FEW_FALLS)
    else:
        held_out = all_parts(room, watched) - trained_parts(collector.moments, before.values())
        if note := _why_not_train(before, held_out, collector):
            notes, held_out = [note], None
        else:
            assert isinstance(loaded.network, CausalNetwork)
            taught = {
                key: each for key, each in collector.moments.items() if key.part not in held_out
            }
            alarms = [name for name in scorers if name in STATES]
            fine_tune(loaded.network, taught, alarms, steps=steps, episodes=episodes)
            loaded.write(scratch)
            write_live(loaded, room.model.settings, scratch)
            model = LiveModel(scratch)
            again = watch_room(room, model, "Watching with new weights")
            trials = {name: scorers[name].trials(again, same_weights=False) for name in scorers}
            candidates.append(_Candidate(model, trials))
    hours = sum(starts[0].seconds for starts in watched) / 3600
    return _decide(room.model.settings, _with_reference(room, candidates), held_out, hours, notes)


def _why_not_train(
    before: Mapping[str, Trial], held_out: set[Part], collector: FeatureCollector
) -> str | None:
    falls = [subject.part for subject in collector.moments if subject.event == "fall"]
    caught = sum(part in held_out for part in falls) - sum(
        part in held_out for part in before["fall"].missed
    )
    if caught < _LEAST_HELD_OUT_FALLS or held_out.issuperset(falls):
        return _TOO_FEW_FALLS
    learnable = [trial for name, trial in before.items() if name in STATES]
    errors = sum(len(trial.missed + trial.false_alarms) for trial in learnable)
    if not 0 < sum(trial.errors_in(held_out) for trial in learnable) < errors:
        return "New weights are not tried: that takes errors to learn from, and others to check on."
    return None


def _with_reference(room: Room, candidates: list[_Candidate]) -> list[_Candidate]:
    """Add the outcomes on rendered episodes to the trials that the room has not ruled out."""
    before = {name: trials[0] for name, trials in candidates[0].trials.items()}
    tried = [
        {
            name: [
                trial.threshold
                for trial in trials
                if trial is trials[0]
                or not (
                    objection_in_room(before[name], trial)
                    or (candidate is candidates[0] and trial.errors >= before[name].errors)
                )
            ]
            for name, trials in candidate.trials.items()
        }
        for candidate in candidates
    ]
    at_stake = candidates[1:] or any(values[1:] for values in tried[0].values())
    # Of any other model, rendered film says nothing.
    if not at_stake or room.model.settings.labels != list(STATES):
        return candidates
    models = [candidate.model for candidate in candidates]
    outcomes = reference_outcomes(room.camera, list(zip(models, tried, strict=True)))
    for candidate, found in zip(candidates, outcomes, strict=True):
        for name, trials in candidate.trials.items():
            trials[:] = [
                replace(trial, reference=found.get((name, trial.threshold))) for trial in trials
            ]
    return candidates


def _decide(
    live: LiveSettings,
    candidates: list[_Candidate],
    held_out: set[Part] | None,
    hours: float,
    notes: list[str],
) -> Tuning:
    before = {name: trials[0] for name, trials in candidates[0].trials.items()}
    lost, after, reasons, new_weights = _lost_earlier(live), {}, [], False
    for name, trials in candidates[0].trials.items():
        after[name], reason = best_threshold(before[name], trials[1:], lost[name])
        reasons += [f"For {name}, {reason}."] if reason else []
    if held_out is not None:
        found = with_new_weights(before, after, candidates[1].trials, held_out, lost)
        if isinstance(found, str):
            reasons.append(f"New weights were trained and are not used: {found}.")
        else:
            after, reasons, new_weights = found, [], True
    events = {
        name: TunedEvent(
            events=trial.events,
            reference_events=trial.reference.events if trial.reference else 0,
            before=trial.figures(held_out),
            after=after[name].figures(held_out),
        )
        for name, trial in before.items()
    }
    return Tuning(
        changed="weights" if new_weights else "nothing" if after == before else "thresholds",
        hours=round(hours, 4),
        events=events,
        notes=reasons + notes,
    )


def _lost_earlier(live: LiveSettings) -> Counter[str]:
    """Or else each run could lose another few."""
    lost = Counter[str]()
    for tuning in live.tuned:
        for name, event in tuning.events.items():
            lost[name] += (event.before.reference_caught or 0) - (event.after.reference_caught or 0)
    return lost

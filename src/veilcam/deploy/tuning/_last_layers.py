"""Fine-tune the causal network's last two layers, and hold them to what they knew.

The convolutions stay as they are, and so do the maps from which `person-down` comes.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilcam.core.progress import track
from veilcam.deploy.starter._episodes import rendered_episodes
from veilcam.deploy.starter._examples import example
from veilcam.deploy.tuning._choice import Trial
from veilcam.deploy.tuning._features import Moments, Subject, logits_of, pooled_features
from veilcam.deploy.tuning._trials import Part
from veilcam.nn import seeded
from veilcam.synth.episodes import STATES
from veilcam.tasks.action.networks import CausalNetwork

_REHEARSAL_SEED = 1
_LEARNING_RATE = 3e-4
_OWN_BATCH, _REHEARSAL_BATCH = 64, 256
_REHEARSAL_WEIGHT = 10.0
_DROPOUT = 0.2  # of the features of the user's moments, which are few
_FLOOR = 0.1  # of the chance that a rendered frame is drawn, which rises with its alarm's score


def trained_parts(subjects: Collection[Subject], trials: Collection[Trial]) -> set[Part]:
    """Return every other part, so that misses, false alarms and events lie on both sides."""
    missed = {part for trial in trials for part in trial.missed}
    alarmed = {part for trial in trials for part in trial.false_alarms}
    events = {subject.part for subject in subjects if subject.event}
    parts = dict.fromkeys(subject.part for subject in subjects)
    ranked = sorted(parts, key=lambda part: (part in events, part in missed, part in alarmed))
    return set(ranked[-2::-2])


def fine_tune(
    network: CausalNetwork,
    moments: Mapping[Subject, Moments],
    alarms: Sequence[str],
    *,
    steps: int,
    episodes: int,
) -> None:
    """Train in place. On rendered episodes, it is distilled from its own earlier answers.

    Args:
        network: In evaluation mode, in which it stays.
        moments: What it is to learn.
        alarms: The states that ordinary life must not show.
        steps: The number of batches.
        episodes: How many rendered episodes are rehearsed.
    """
    rehearsed = _rehearsal(network, episodes)
    own = torch.cat([each.features for each in moments.values()])
    right = [
        np.isin(STATES, [subject.event] if subject.event else alarms, invert=not subject.event)
        for subject, each in moments.items()
        for _ in each.scores
    ]
    acceptable = torch.from_numpy(np.stack(right)).to(own.device)
    is_alarm = torch.from_numpy(np.isin(STATES, alarms)).to(own.device)
    with torch.no_grad():
        # Among the acceptable states it keeps its opinion, on which `presence` depends.
        targets = logits_of(network, own).masked_fill(~acceptable, -torch.inf).softmax(1)
        known = logits_of(network, rehearsed).softmax(1)
    is_event = (acceptable & is_alarm).any(1)
    own_chances = 1 / torch.where(is_event, is_event.sum(), (~is_event).sum())
    rehearsal_chances = _FLOOR + known[:, is_alarm].sum(1)
    weights = [*network.fusion.parameters(), *network.classes.parameters()]
    optimiser = torch.optim.Adam(weights, _LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    with seeded(_REHEARSAL_SEED):
        for _ in range(steps):
            new = torch.multinomial(own_chances, _OWN_BATCH, replacement=True)
            old = torch.multinomial(rehearsal_chances, _REHEARSAL_BATCH, replacement=True)
            learning = functional.cross_entropy(
                logits_of(network, functional.dropout(own[new], _DROPOUT)), targets[new]
            )
            keeping = functional.cross_entropy(logits_of(network, rehearsed[old]), known[old])
            optimiser.zero_grad()
            torch.autograd.backward(learning + _REHEARSAL_WEIGHT * keeping)
            optimiser.step()
            schedule.step()
    optimiser.zero_grad()


def _rehearsal(network: CausalNetwork, count: int) -> Tensor:
    episodes = rendered_episodes(_REHEARSAL_SEED, range(count), (), "Rendering episodes")
    random = np.random.default_rng(_REHEARSAL_SEED)
    examples = (example(random, each, episodes) for each in track(episodes, "Rehearsing", count))
    return torch.cat([pooled_features(network, *each[:2], None)[0] for each in examples])

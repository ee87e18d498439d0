"""What the causal network makes of the hardest moments of some footage. No frame is kept."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from veilcam.data import Row
from veilcam.deploy.tuning._trials import Part, RoomScorer
from veilcam.media import Frame
from veilcam.synth.episodes import STATES
from veilcam.tasks.action.networks import CausalNetwork
from veilcam.watch import LiveModel

_BATCH_FRAMES = 50
_EVENT_FRAMES, _ORDINARY_FRAMES = 3, 10  # kept of one event, and of one part of ordinary life
_ORDINARY_PARTS = 200


class Moments(NamedTuple):
    scores: Tensor  # the probability of the event, or for ordinary life, of any alarm
    features: Tensor  # (frames, 2, features): as seen, and mirrored


class Subject(NamedTuple):
    """What some moments show."""

    part: Part
    event: str | None = None  # None for ordinary life
    row: object = None  # tells events of one part apart


@torch.no_grad()
def pooled_features(
    network: CausalNetwork, frames: np.ndarray, empty: np.ndarray, memory: list[Tensor] | None
) -> tuple[Tensor, list[Tensor]]:
    """Return the input of the network's last two layers for each frame, and its next memory."""
    pictures = (
        torch.from_numpy(part).to(network.classes.weight.device) for part in (frames, empty)
    )
    views, rooms = (torch.stack([part, part.flip(-1)]) for part in pictures)
    pooled: list[Tensor] = []
    with network.fusion.register_forward_pre_hook(lambda _, inputs: pooled.extend(inputs)):
        memory = network.run(views, rooms, memory).memory
    return pooled[0].reshape(2, len(frames), -1).transpose(0, 1), memory


def logits_of(network: CausalNetwork, features: Tensor) -> Tensor:
    return network.score(network.fusion(features).mean(1))


class FeatureCollector(LiveModel):
    """A streaming model that also shows torch what `watch` gives it, empty room included.

    Attributes:
        moments: Those in which each labelled event is likeliest, since nobody marked its
            instant, and those of ordinary life that come nearest to an alarm.
    """

    def __init__(
        self, folder: Path, network: CausalNetwork, scorers: Mapping[str, RoomScorer]
    ) -> None:
        super().__init__(folder)
        self._network = network.eval()
        self._scorers = {name: scorer for name, scorer in scorers.items() if name in STATES}
        self.moments: dict[Subject, Moments] = {}
        self._waiting: list[tuple[float, np.ndarray, np.ndarray]] = []
        self._memory: list[Tensor] | None = None
        self._rows: Sequence[Row] = ()
        self._time_s = 0.0

    def tap(self, rows: Sequence[Row], frames: Iterable[Frame]) -> Iterator[Frame]:
        """Pass on one recording's frames, so that each step has a time and a label."""
        self._rows = rows
        for frame in frames:
            self._time_s = frame.time
            yield frame
        self._flush()

    def step(
        self, frame: np.ndarray, empty: np.ndarray, memory: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if memory is None or len(self._waiting) == _BATCH_FRAMES:
            self._flush()
        if memory is None:
            self._memory = None
        self._waiting.append((self._time_s, frame, empty))
        return super().step(frame, empty, memory)

    @torch.no_grad()
    def _flush(self) -> None:
        if not self._waiting:
            return
        times_s, frames, empty = map(np.stack, zip(*self._waiting, strict=True))
        self._waiting, rows = [], self._rows
        features, self._memory = pooled_features(self._network, frames, empty, self._memory)
        probabilities = logits_of(self._network, features).softmax(1)
        scores = {name: probabilities[:, STATES.index(name)] for name in self._scorers}
        ordinary = np.ones(len(times_s), bool)
        for name, scorer in self._scorers.items():
            for begin_s, end_s in scorer.spans(rows):
                inside = (begin_s <= times_s) & (times_s <= end_s)
                ordinary &= ~inside
                subject = Subject(Part.at(rows, begin_s), name, (rows[0].path, begin_s))
                self._keep(subject, Moments(scores[name], features), inside)
        alarming = Moments(torch.stack(list(scores.values())).sum(0), features)
        parts = [Part.at(rows, time_s) for time_s in times_s]
        for part in dict.fromkeys(parts):
            self._keep(Subject(part), alarming, ordinary & [each == part for each in parts])
        kept = [subject for subject in self.moments if not subject.event]
        kept.sort(key=lambda subject: -float(self.moments[subject].scores[0]))
        for subject in kept[_ORDINARY_PARTS:]:
            del self.moments[subject]

    def _keep(self, subject: Subject, moments: Moments, where: np.ndarray) -> None:
        if not where.any():
            return
        found = [Moments(*(field[torch.from_numpy(where)] for field in moments))]
        found += [self.moments[subject]] if subject in self.moments else []
        scores, features = (torch.cat(field) for field in zip(*found, strict=True))
        best = scores.argsort(descending=True)[
            : _EVENT_FRAMES if subject.event else _ORDINARY_FRAMES
        ]
        self.moments[subject] = Moments(scores[best], features[best])

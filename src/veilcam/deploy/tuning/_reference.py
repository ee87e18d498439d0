"""Rendered falls, fights and look-alikes, on which a change must do no harm.

A room's own footage holds few falls or none, so by itself it would favour a silent model. These
episodes are always the same, and nothing is trained on them.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice

import numpy as np
import torch

from veilcam.core.progress import track
from veilcam.deploy._starts import event_starts, with_rules
from veilcam.deploy.starter._camera_faults import recorded, through_film
from veilcam.deploy.starter._episodes import SIZE
from veilcam.deploy.tuning._choice import Reference
from veilcam.deploy.tuning._trials import variants
from veilcam.formats.watch import CameraSettings
from veilcam.media import Frame
from veilcam.optics import to_linear
from veilcam.synth.episodes import STATES, draw_episode
from veilcam.watch import PERSON_DOWN, LiveModel

EPISODES = 100  # with a fall, as many with no alarm, and half as many with a fight if that is on
_SEED = 2**20
_SALIENCE = 0.7  # of people against their room, which limits the noise that is drawn
_DOWN_S = 2.0  # an episode is too short for the usual wait

Tried = Mapping[str, Sequence[float]]  # thresholds, by event
Outcomes = dict[tuple[str, float], Reference]  # by event and threshold


def reference_outcomes(
    camera: CameraSettings, candidates: Sequence[tuple[LiveModel, Tried]]
) -> list[Outcomes]:
    """Watch each episode with each model, under the camera's rules but not its zones."""
    first, events = candidates[0]
    # Nothing is opened, and pictures this small are sharper, pixel for pixel, than a camera's.
    plain = CameraSettings(source="webcam", events=camera.events, sharpest=1e6)
    plain = with_rules(plain, {PERSON_DOWN} & events.keys(), min_s=_DOWN_S)
    wanted = Counter({"fall": EPISODES, "none": EPISODES})
    wanted["fight"] = EPISODES // 2 * ("fight" in events)
    episodes = islice(_episodes(first.settings.max_fps, wanted), wanted.total())
    outcomes: list[Outcomes] = [{} for _ in candidates]
    for frames, holds in track(episodes, "Checking on rendered episodes", wanted.total()):
        for (model, tried), found in zip(candidates, outcomes, strict=True):
            starts = event_starts(model, variants(plain, tried), frames)
            for name, values in tried.items():
                due, free = holds.get(name) is True, holds.get(name) is False
                for threshold, each in zip(values, starts, strict=False):
                    raised, old = name in each.times_s, found.get((name, threshold), (0, 0, 0))
                    found[name, threshold] = Reference(
                        old[0] + due, old[1] + (due and raised), old[2] + (free and raised)
                    )
    return outcomes


def _episodes(
    fps: float, wanted: Mapping[str, int]
) -> Iterator[tuple[list[Frame], dict[str, bool | None]]]:
    """Yield frames, and whether each event is in them, with None where that is unclear."""
    left = dict(wanted)
    for number in count():
        episode = draw_episode(_SEED, number)
        times_s = np.arange(math.floor(episode.seconds * fps)) / fps
        truth = episode.truth(times_s)
        holds = {name: _holds(truth.acceptable, name) for name in ("fall", "fight")}
        kind = next((name for name in holds if holds[name] is not False), "none")
        if not left[kind] or holds.get(kind, True) is None:
            continue
        left[kind] -= 1
        lying = (truth.down[times_s >= episode.seconds - _DOWN_S - 1] == 1).all(0).any()
        holds[PERSON_DOWN] = True if lying else None if truth.down.any() else False
        # Through all kinds of film and faults, so that many scores lie near the threshold.
        random = np.random.default_rng([_SEED, number])
        light = to_linear(torch.from_numpy(episode.footage(times_s, SIZE).grey)).numpy()
        grey = recorded(random, through_film(random, light, *map(np.arange, SIZE)), _SALIENCE)
        yield list(map(Frame, times_s.tolist(), grey[..., None].repeat(3, -1))), holds


def _holds(acceptable: np.ndarray, state: str) -> bool | None:
    may = acceptable[:, STATES.index(state)]
    return bool((may & (acceptable.sum(1) == 1)).any()) or (None if may.any() else False)

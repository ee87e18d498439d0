"""A rendered episode to a training example: other clothes and walls, framing, film and camera."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch

from veilcam.deploy.starter._camera_faults import (
    Random,
    gaussian_weights,
    log_uniform,
    recorded,
    smooth_field,
    through_film,
    with_lost_frames,
)
from veilcam.deploy.starter._episodes import FRAMES, FULL_COVER, MAP_SIZE, MOVING_FRAMES, SIZE
from veilcam.optics import to_linear
from veilcam.synth.episodes import STATES
from veilcam.tasks.action.networks import MAPS

_LINEAR = to_linear(torch.arange(256) / 255).numpy()
_PERSON = (np.arange(256) % (FULL_COVER + 1) / FULL_COVER).astype(np.float32)
_TOP = np.minimum(_PERSON, np.arange(256) // (FULL_COVER + 1) / FULL_COVER).astype(np.float32)
_LEAST_KEPT = 0.85  # of the people, by a crop
_HELD, _SETTLED_FRAMES = 0.22, 12
_STILL, _FALL = STATES.index("still"), STATES.index("fall")


class Example(NamedTuple):
    frames: np.ndarray  # (frames, height, width), grey sRGB
    empty: np.ndarray  # (1, height, width): the room as `watch` might have learned it
    maps: np.ndarray  # (frames, MAPS, cells down, cells across)
    acceptable: np.ndarray  # (frames, STATES)
    down: np.ndarray  # (frames,); NaN where it is not known


def example(random: Random, episode: np.ndarray, others: Sequence[np.ndarray]) -> Example:
    """Return a new look at `episode`. One of `others` may lend a stranger to the empty room."""
    if random.random() < _HELD and not episode["acceptable"][:, _FALL].any():
        episode = _held(episode, int(random.integers(FRAMES // 4, FRAMES - 6)))
    light = _restyled(random, episode)
    salience = _salience(light, episode)
    light[0] = _learned_room(random, light, episode, others[int(random.integers(len(others)))])
    maps = episode["maps"] * np.float32(1 / 255)
    spans = _crop(random, maps[:, 0])
    rows, columns = map(_centres, spans, SIZE)
    down, across = (
        gaussian_weights(_centres(span, cells), cells, 0.35)
        for span, cells in zip(spans, MAP_SIZE, strict=True)
    )
    frames = recorded(random, through_film(random, light, rows, columns), salience)
    return Example(
        with_lost_frames(random, frames[1:]),
        frames[:1],
        down @ maps @ across.T,
        episode["acceptable"],
        episode["down"],
    )


def _held(episode: np.ndarray, last: int) -> np.ndarray:
    """Return a copy in which everyone keeps the pose of frame `last`, as in a long crouch."""
    held = np.array([episode], episode.dtype)[0]
    held["grey"][last + 1 :] = held["grey"][last + 1]
    for field in ("cover", "maps", "acceptable", "down"):
        held[field][last:] = held[field][last]
    held["maps"][last + MOVING_FRAMES :, MAPS.index("moving")] = 0
    held["acceptable"][last:, _STILL] = True
    held["acceptable"][last + _SETTLED_FRAMES :] = np.arange(len(STATES)) == _STILL
    return held


def _restyled(random: Random, episode: np.ndarray) -> np.ndarray:
    """Return linear light, with other clothes and a room as cluttered as real ones are."""
    light = (_LINEAR ** np.float32(random.uniform(0.6, 1.1))).take(episode["grey"])
    room = _clutter(random)
    gains = np.exp(random.normal(-0.3, 0.5) + random.normal(0, 0.45, 2))
    clothes = (gains[0] * _TOP + gains[1] * (_PERSON - _TOP)).astype(np.float32)
    light[0] *= room
    light[1:] *= (1 - _PERSON).take(episode["cover"]) * room + clothes.take(episode["cover"])
    light *= np.exp(random.uniform(0, 0.35) * smooth_field(random, SIZE, 4))
    brightest = np.float32(log_uniform(random, 2.5, 12) * light.mean())
    return np.asarray(np.minimum(light, brightest, out=light))


def _salience(light: np.ndarray, episode: np.ndarray) -> float:
    """How much people differ from the room behind them, over the room's own contrast."""
    people = _PERSON.take(episode["cover"][::4])
    if not people.any():
        return 1.0
    difference = (np.abs(light[1::4] - light[0]) * people).sum() / people.sum()
    return float(difference / (light[0].std() + 1e-6))


def _clutter(random: Random) -> np.ndarray:
    """A gain for each pixel, from overlapping shapes of every size: the dead-leaves model."""
    height, width = SIZE
    shapes, contrast = np.zeros(SIZE, np.float32), random.uniform(0.05, 0.6)
    for side in np.sort(2 + 26 * random.random(random.integers(0, 45)) ** 3)[::-1]:
        centre = random.uniform(0, width), random.uniform(0, height)
        angle = random.uniform(0, 180) if random.random() < 0.4 else random.normal(0, 4)
        box = centre, tuple(side * np.exp(random.normal(0, 0.5, 2))), angle
        corners = np.rint(cv2.boxPoints(box)).astype(np.int32)
        cv2.fillConvexPoly(shapes, corners, (random.normal(0, contrast),))
    return np.asarray(np.exp(shapes + random.uniform(0, 0.15) * smooth_field(random, SIZE, 20)))


def _learned_room(
    random: Random, light: np.ndarray, episode: np.ndarray, other: np.ndarray
) -> np.ndarray:
    """`watch` may have begun with someone in view, or learned the room in other light."""
    room = light[0]
    # Someone who is in that picture and never moves cannot be told from the furniture.
    if episode["stirs"] and random.random() < 0.55:
        ghost = min(1.0, random.uniform(0.3, 2.5))
        room = ghost * light[1] + (1 - ghost) * room
    if random.random() < 0.2:
        stranger = random.uniform(0.4, 1) * _PERSON.take(random.choice(other["cover"]))
        room = room + stranger * (log_uniform(random, 0.1, 2.5) * room.mean() - room)
    if random.random() < 0.3:
        drift = smooth_field(random, SIZE, int(random.integers(3, 9)))
        room = room * np.exp(log_uniform(random, 0.02, 0.25) * drift)
    return np.asarray(room)


def _crop(random: Random, people: np.ndarray) -> list[tuple[float, float]]:
    """Return the edges of a view as fractions, perhaps mirrored. A low one is a wide camera's."""
    spans = []
    for axis, least in ((2, 0.74), (1, 0.9)):
        length = random.uniform(least, 1)
        start = random.uniform(0, 1 - length)
        profile = np.concatenate([[0], people.sum((0, axis)).cumsum()])
        before, until = np.interp([start, start + length], np.linspace(0, 1, len(profile)), profile)
        kept = until - before >= _LEAST_KEPT * profile[-1]
        spans.append((start, start + length) if kept else (0.0, 1.0))
    return [spans[0], spans[1][::-1] if random.random() < 0.5 else spans[1]]


def _centres(span: tuple[float, float], pixels: int) -> np.ndarray:
    """Where the pixels of the view lie among those of the whole frame."""
    return pixels * (span[0] + (span[1] - span[0]) * (np.arange(pixels) + 0.5) / pixels) - 0.5

"""What each row of a data set gets in the controls, drawn without regard to its person."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from veilcam.separation._pixels import Box
from veilcam.separation._separation import Summary

_LARGEST_SHARED_HOLE = 0.5  # of the frame's area
_WIDEST_TRACK = 1.5  # frames
_SIZE_JITTER = 0.05
_SLOPE_DOUBT = 0.3  # the standard deviation of the prior
# Codecs bleed a little of the old background's colour into a figure. This much light drowns it.
_GAIN_JITTER, _OFFSET_JITTER = 0.02, 0.01
_BLEED = 0.2  # of the backgrounds' spread in chroma, added to the offset's


class Placement(NamedTuple):
    """How a row's figure goes on another background."""

    background: int  # the row whose background it is
    scale: float
    shift: tuple[float, ...]  # down and right, after scaling
    gain: tuple[float, ...]  # of each colour channel
    offset: tuple[float, ...]
    noise: float  # added to the figure, whose own noise would tell how it was exposed


def draw_placements(
    summaries: dict[int, Summary],
    labels: Sequence[str | None],
    people: Sequence[str | None],
    rng: np.random.Generator,
) -> dict[int, Placement]:
    """Give each row the background and light of one row, and the place and size of another.

    Draws are independent and with replacement. Any rule that balances them exactly, or avoids a
    person's own rooms, lets an attacker infer from the enrolled rows whose a test row is not.
    """
    slope = light_slope(summaries, people)
    unfilled = [row for row, summary in summaries.items() if not summary.hole.height]
    backgrounds = unfilled if len(unfilled) >= 0.2 * len(summaries) else list(summaries)
    walls = np.array([summary.background_colour for summary in summaries.values()])
    jitter = _OFFSET_JITTER + _BLEED * (walls - walls.mean(1, keepdims=True)).std(0).mean()
    placements = {}
    for rows in _alike(summaries, labels, people):
        for row in rows.members:
            own, background = summaries[row], backgrounds[rng.integers(len(backgrounds))]
            target, framing = summaries[background], summaries[rng.choice(rows.peers)]
            light = _log(target.background_colour) - _log(own.background_colour)
            placements[row] = Placement(
                background,
                *_framed(own, framing, target.shape, rng),
                gain=tuple(np.exp(slope * light + rng.normal(0, _GAIN_JITTER, 3)).tolist()),
                offset=tuple(rng.normal(0, jitter, 3).tolist()),
                noise=rng.uniform(0, 1.5) * target.noise,
            )
    return placements


def light_slope(summaries: dict[int, Summary], people: Sequence[str | None]) -> float:
    """How far figures' log colour follows their backgrounds': 1 for light, 0 for paint.

    Only what differs between people identifies anybody, so the fit between them decides where it
    is precise. Different clothes often make it vague, and then the fit within people does.
    """
    groups = _grouped(summaries, [people[row] or row for row in summaries])
    colours = [
        _log([[summaries[row].figure_colour, summaries[row].background_colour] for row in rows])
        for rows in groups
    ]
    means = np.array([group.mean(0) for group in colours])
    within = np.concatenate([group - group.mean(0) for group in colours])
    slope = _slope(within, len(within) - len(means), prior=0)
    return _slope(means - means.mean(0), len(means) - 1, prior=slope)


def _slope(centred: np.ndarray, freedom: int, prior: float) -> float:
    """Of figures on backgrounds, pooled over channels, and nearer `prior` the noisier it is."""
    figures, backgrounds = centred.swapaxes(0, 1)
    spread, product = np.mean(backgrounds**2), np.mean(figures * backgrounds)
    if freedom < 1 or spread < 1e-5:
        return prior
    residual = np.mean((figures - product / spread * backgrounds) ** 2)
    penalty = residual / freedom / _SLOPE_DOUBT**2
    return float(np.clip((product + penalty * prior) / (spread + penalty), 0, 1))


def _log(colour: ArrayLike) -> np.ndarray:
    return np.log(np.maximum(colour, 0.02))


def _grouped(rows: Iterable[int], names: Iterable[Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for row, name in zip(rows, names, strict=True):
        groups[name].append(row)
    return list(groups.values())


class _Alike(NamedTuple):
    members: list[int]
    peers: np.ndarray  # the rows that members may be made to look like


def _alike(
    summaries: dict[int, Summary], labels: Sequence[str | None], people: Sequence[str | None]
) -> list[_Alike]:
    """Rows by label. Their peers share the label, unless it would narrow down the person."""
    everybody, all_rows = {people[row] for row in summaries}, np.array(list(summaries))
    groups = _grouped(summaries, [labels[row] for row in summaries])
    common = all(len({people[row] for row in rows}) > len(everybody) / 2 for rows in groups)
    return [_Alike(rows, np.array(rows) if common else all_rows) for rows in groups]


def _framed(
    own: Summary, framing: Summary, shape: tuple[int, int], rng: np.random.Generator
) -> tuple[float, tuple[float, ...]]:
    """The scale and shift that give a track another's size and place, and keep it in view."""
    frame, extent = np.array(shape), np.reshape(own.track.extent, (2, 2))
    size = extent[1] - extent[0]
    height = framing.track.height / framing.shape[0] * shape[0] * rng.lognormal(0, _SIZE_JITTER)
    scale = min(height / own.track.height, *(frame * (1, _WIDEST_TRACK) / size))
    centre = np.reshape(framing.track.extent, (2, 2)).mean(0) / framing.shape * frame
    room = np.abs(frame - scale * size) / 2
    # The fraction of a pixel makes the blur of resampling the same for everybody.
    centre = centre.clip(frame / 2 - room, frame / 2 + room) + rng.uniform(-0.5, 0.5, 2)
    return float(scale), tuple((centre - scale * extent.mean(0)).tolist())


def shared_holes(summaries: dict[int, Summary], labels: Sequence[str | None]) -> dict[int, Box]:
    """What to fill in for `scene_only`, such that its outline says nothing of the figure.

    Rows of one label all lose the same box, if that leaves half of the view. Otherwise each loses
    a box of the same size, around its own figure.
    """
    holes: dict[int, Box] = {}
    for rows in _grouped(summaries, [labels[row] for row in summaries]):
        needed = [_fractions(summaries[row].hole, summaries[row]) for row in rows]
        boxes = np.array([box for box in needed if (box[1] > box[0]).all()]).reshape(-1, 2, 2)
        if not len(boxes):
            holes |= dict.fromkeys(rows, Box(0, 0, 0, 0))
            continue
        union = np.array([boxes[:, 0].min(0), boxes[:, 1].max(0)]).clip(0, 1)
        size = np.quantile(boxes[:, 1] - boxes[:, 0], 0.9, axis=0)
        for row, box in zip(rows, needed, strict=True):
            summary = summaries[row]
            if np.prod(union[1] - union[0]) <= _LARGEST_SHARED_HOLE:
                edges = union
            else:
                half = np.maximum(size, box[1] - box[0]) / 2
                around = box if summary.hole.height else _fractions(summary.track.extent, summary)
                edges = around.mean(0) + np.array([-half, half])
            hole = Box(*np.rint(edges * summary.shape).astype(int).ravel().tolist())
            holes[row] = hole if hole.mask(summary.shape).mean() < 0.9 else summary.hole
    return holes


def _fractions(box: Box, summary: Summary) -> np.ndarray:
    return np.reshape(box, (2, 2)) / summary.shape

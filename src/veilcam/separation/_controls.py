"""The two controls of a data set: which rows they can be measured on, and their footage."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from veilcam.core.keys import key
from veilcam.data import CachedClip, Tier, cached
from veilcam.media import Frame
from veilcam.separation._compose import empty_frames, pasted_frames
from veilcam.separation._draws import Placement, draw_placements, shared_holes
from veilcam.separation._photographs import located_detector, separate_photograph
from veilcam.separation._pixels import Box
from veilcam.separation._separate import separate
from veilcam.separation._separation import Obstacle, Separation, Summary

_LEAST_SEPARATED = 0.5  # of the rows
_LEAST_MOTIONLESS = 0.9  # of the rows, for a data set to count as showing nobody
_SMALLEST_PHOTOGRAPH = 64  # pixels; smaller ones are crops of faces or eyes
_MOST_PHOTOGRAPHS = 300  # the detector takes a third of a second for each
_TRIAL_PHOTOGRAPHS = 6
_DIM_BELOW, _EXPOSED = 0.3, 0.7  # of a frame's brightest values


class _Source(NamedTuple):
    """A clip, and the cached result of separating it."""

    clip: CachedClip
    stored: CachedClip
    gain: float = 1.0  # by which `clip` is brighter than the recording

    def separation(self) -> Separation:
        [(_, vector)] = self.stored
        return Separation.from_vector(vector)

    def summary(self) -> Summary:
        return self.separation().summary


class _Emptied(NamedTuple):
    source: _Source
    hole: Box
    seed: tuple[int, int]

    def key(self) -> str:
        return key("scene_only", self.source.stored.file.stem, self.hole, self.seed)

    def frames(self, times: np.ndarray | None = None) -> Iterator[Frame]:
        times = self.source.clip.times if times is None else times
        rng = np.random.default_rng(self.seed)
        return empty_frames(times, self.source.separation(), self.hole, rng)


class _Pasted(NamedTuple):
    source: _Source
    placement: Placement
    background: _Emptied

    def key(self) -> str:
        return key(
            "person_only", self.source.stored.file.stem, self.placement, self.background.key()
        )

    def frames(self) -> Iterator[Frame]:
        clip = self.source.clip
        backgrounds = self.background.frames(clip.times)
        rng = np.random.default_rng([*self.background.seed, 1])
        return pasted_frames(clip, self.source.separation(), self.placement, backgrounds, rng)


@dataclass(frozen=True)
class Control:
    """One control's footage.

    Attributes:
        unavailable: Why it cannot be measured, as a sentence. None if it can.
        note: What a reader of its figure should know, as a sentence.
    """

    _recipes: dict[int, _Emptied | _Pasted | CachedClip] = field(default_factory=dict)
    unavailable: str | None = None
    note: str | None = None

    @property
    def rows(self) -> list[int]:
        """The places of the clips on which it can be measured."""
        return sorted(self._recipes)

    def key(self, row: int) -> str:
        """Changes with all that `clip(row)` depends on."""
        recipe = self._recipes[row]
        return recipe.file.stem if isinstance(recipe, CachedClip) else recipe.key()

    def clip(self, row: int) -> CachedClip:
        """The clear frames that take the place of the clip at `row`, one of `rows`."""
        recipe = self._recipes[row]
        if isinstance(recipe, CachedClip):
            return recipe
        gain = (recipe if isinstance(recipe, _Emptied) else recipe.background).source.gain
        return cached(recipe.key(), lambda: _scaled(recipe.frames(), 1 / gain), tier=Tier.SCENES)


class Controls(NamedTuple):
    scene_only: Control
    person_only: Control


def plan_controls(
    clips: Sequence[CachedClip],
    labels: Sequence[str | None],
    people: Sequence[str | None],
    *,
    seed: int,
    pretrained: bool = False,
) -> Controls:
    """Separate every clip, and plan both controls. Their frames are made when asked for.

    The controls are measured on the rows that can be separated, if those are at least half.

    Args:
        clips: The clear footage of all audited rows.
        labels: Each clip's class. A figure takes the place and size of another in its class.
        people: Who is in each clip.
        seed: Of the draws and of the noise.
        pretrained: Whether a detector may be loaded, to find the people in photographs.
    """
    sources = list(map(_separated, clips))
    if pretrained:
        sources = _with_detector(sources)
    found = [source.summary() for source in sources]
    summaries = {row: summary for row, summary in enumerate(found) if summary.obstacle is None}
    obstacles = Counter(summary.obstacle for summary in found if summary.obstacle)
    causes = "; ".join(f"in {count}, {cause.value}" for cause, count in obstacles.most_common())
    failure = (
        f"The person could not be separated in {obstacles.total()} of {len(clips)} rows: {causes}."
    )

    if not summaries or len(summaries) < _LEAST_SEPARATED * len(clips):
        unavailable = Control(unavailable=failure)
        if not clips or obstacles[Obstacle.NO_MOTION] < _LEAST_MOTIONLESS * len(clips):
            return Controls(unavailable, unavailable)
        still = [row for row, summary in enumerate(found) if summary.obstacle is Obstacle.NO_MOTION]
        said = (
            "Nothing moves, so the footage counts as its own scene, with anybody who keeps still."
        )
        return Controls(Control({row: clips[row] for row in still}, note=said), unavailable)

    note = f"{failure} They are left out." if obstacles else None
    holes = shared_holes(summaries, labels)
    placements = draw_placements(summaries, labels, people, np.random.default_rng(seed))

    def pasted(row: int) -> _Pasted:
        other = placements[row].background
        hole = holes[other] if summaries[other].hole.height else summaries[other].hole
        background = _Emptied(sources[other], hole, (seed, row))
        return _Pasted(sources[row], placements[row], background)

    return Controls(
        Control({row: _Emptied(sources[row], holes[row], (seed, row)) for row in holes}, note=note),
        Control({row: pasted(row) for row in placements}, note=note),
    )


def cache_separation(clip: CachedClip) -> None:
    """Separate one clip into the frame cache. Workers may do so ahead of `plan_controls`.

    Args:
        clip: Clear footage.
    """
    _separated(clip)


def _separated(recording: CachedClip) -> _Source:
    """A dim clip is brightened first, since the thresholds on change suit an exposed one."""
    middle = len(recording.times) // 2
    white = float(np.quantile(recording.read(middle, middle + 1).pixels, 0.999))
    gain, clip = 1.0, recording
    if 0 < white < _DIM_BELOW:
        gain = _EXPOSED / white
        name = key("brightened", clip.file.stem)
        clip = cached(name, lambda: _scaled(recording, gain), tier=Tier.SCENES)
    name = key("separation", clip.file.stem)
    return _Source(clip, cached(name, lambda: [Frame(0, separate(clip).to_vector())]), gain)


def _scaled(frames: Iterable[Frame], gain: float) -> Iterator[Frame]:
    return (Frame(time, pixels * np.float32(gain)) for time, pixels in frames)


def _with_detector(sources: list[_Source]) -> list[_Source]:
    """Separate the photographs too, if that works on at least half of a few."""
    rows = [
        row
        for row, (clip, _, _) in enumerate(sources)
        if len(clip.times) == 1 and min(clip.shape[:2]) >= _SMALLEST_PHOTOGRAPH
    ]
    if not 0 < len(rows) <= _MOST_PHOTOGRAPHS or (detector := located_detector()) is None:
        return sources

    def detected(row: int) -> _Source:
        clip = sources[row].clip

        def make() -> list[Frame]:
            return [
                Frame(0, separate_photograph(pixels, detector).to_vector()) for _, pixels in clip
            ]

        return sources[row]._replace(
            stored=cached(key("separation", clip.file.stem, detector), make)
        )

    trial = rows[:: -(-len(rows) // _TRIAL_PHOTOGRAPHS)]
    helps = np.mean([detected(row).summary().obstacle is None for row in trial]) >= _LEAST_SEPARATED
    chosen = set(rows if helps else trial)
    return [detected(row) if row in chosen else source for row, source in enumerate(sources)]

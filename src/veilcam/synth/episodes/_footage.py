"""A scene as the camera records it: clear frames, and which of their pixels show whom."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from veilcam.synth._geometry import Array
from veilcam.synth._streams import stream
from veilcam.synth.episodes._clothes import draw_outfit
from veilcam.synth.episodes._clutter import recoloured
from veilcam.synth.episodes._exposure import Exposure
from veilcam.synth.episodes._lighting import Look
from veilcam.synth.episodes._story import Story
from veilcam.synth.episodes.distractors._draw import draw_surroundings
from veilcam.synth.episodes.distractors._setting import Setting
from veilcam.synth.renderer._render import RGB
from veilcam.synth.scene._body import Body
from veilcam.synth.scene._rooms import Room

_GREY = np.array([[0.299], [0.587], [0.114]], np.float32)
_PIXELS_AT_ONCE = 2**17


@dataclass(frozen=True, eq=False)
class Footage:
    """Clear frames and their masks, all float32 in 0..1.

    Attributes:
        grey: (frames, height, width), sRGB.
        people: (frames, people, height, width), the fraction of each pixel that shows each person.
        tops: (frames, height, width), the fraction that shows anybody's upper clothes.
        empty: (height, width), the view at some earlier time, with nobody in it, in the first
            frame's light.
    """

    grey: Array
    people: Array
    tops: Array
    empty: Array


class Scene:
    """People in a room, with the clothes, colours and distractors that `seed` gives them.

    Its methods take increasing times on the stories' clock, the joints (frames, people, joints, 3)
    at those times, and the height and width of a frame.
    """

    def __init__(
        self,
        room: Room,
        looks: Sequence[Look],
        stories: Sequence[Story],
        begin_s: float,
        seconds: float,
        seed: int,
    ) -> None:
        rng = stream(seed, "appearance")
        room = recoloured(rng, room)
        setting = Setting(stream(seed, "distractors"), room, stories, begin_s, begin_s + seconds)
        self._now, self._earlier = draw_surroundings(setting)
        self._earlier_s = begin_s - rng.uniform(10, 2000)
        self._exposure = Exposure(rng, self._now, looks, begin_s)
        self._outfits = [draw_outfit(rng, story.figure) for story in stories]

    def frames(self, times_s: Array, joints_m: Array, size: tuple[int, int]) -> Iterator[Array]:
        """Clear sRGB frames, made as they are asked for."""
        for batch in _batches(len(times_s), size):
            bodies = [body for body, _ in self._dressed(joints_m[batch])]
            yield from self._exposure.record(self._now, bodies, times_s[batch], size, RGB)[0]

    def footage(self, times_s: Array, joints_m: Array, size: tuple[int, int]) -> Footage:
        """The same frames in grey, with their masks."""
        grey, tops = np.zeros((2, len(times_s), *size), np.float32)
        people = np.zeros((len(times_s), len(self._outfits), *size), np.float32)
        for batch in _batches(len(times_s), size):
            dressed = self._dressed(joints_m[batch])
            bodies = [body for body, _ in dressed]
            pixels, hits = self._exposure.record(self._now, bodies, times_s[batch], size, _GREY)
            grey[batch], first = pixels[..., 0], 0
            for who, (_, is_top) in enumerate(dressed):
                own = hits.capsules - first
                theirs = (own >= 0) & (own < len(is_top))
                people[batch, who] = hits.image(theirs)
                tops[batch] += hits.image(theirs & is_top.take(own, mode="clip"))
                first += len(is_top)
        empty, _ = self._exposure.record(
            self._earlier, [], times_s[:1], size, _GREY, as_at_s=np.array([self._earlier_s])
        )
        return Footage(grey, people, tops, empty[0, ..., 0])

    def _dressed(self, joints_m: Array) -> list[tuple[Body, Array]]:
        return [outfit.worn(joints_m[:, who]) for who, outfit in enumerate(self._outfits)]


def _batches(frames: int, size: tuple[int, int]) -> list[slice]:
    step = max(1, _PIXELS_AT_ONCE // (size[0] * size[1]))
    return [slice(first, first + step) for first in range(0, frames, step)]

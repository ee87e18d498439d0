"""A scene as the camera records it: clear frames, and which of their pixels show whom."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from veilcam.media import to_srgb
from veilcam.synth._geometry import Array
from veilcam.synth._streams import stream
from veilcam.synth.episodes._lighting import Look
from veilcam.synth.episodes._story import Story
from veilcam.synth.motions._timeline import wander
from veilcam.synth.renderer._capsules import Hits
from veilcam.synth.renderer._render import RGB, Renderer
from veilcam.synth.renderer._soft_shadows import unshaded
from veilcam.synth.scene._body import joined, moving_body
from veilcam.synth.scene._rooms import Light, Room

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
    def __init__(
        self,
        room: Room,
        looks: Sequence[Look],
        stories: Sequence[Story],
        begin_s: float,
        seconds: float,
        seed: int,
    ) -> None:
        self._room, self._looks, self._stories = room, looks, stories
        rng = stream(seed, "flicker")
        self._flicker = wander(rng, 2, (0.05, rng.uniform(0.2, 2)))
        self._patches = 0.12 * max(0, rng.uniform(-2, 1)) * rng.normal(size=(3, 4, 2))
        self._renderer = lru_cache(2)(self._new_renderer)

    def frames(self, times_s: Array, joints_m: Array, size: tuple[int, int]) -> Iterator[Array]:
        for batch in self._batches(times_s, size):
            pixels = self._film(times_s[batch], joints_m[batch], size, RGB)[0]
            yield from pixels

    def footage(self, times_s: Array, joints_m: Array, size: tuple[int, int]) -> Footage:
        grey, tops = np.zeros((2, len(times_s), *size), np.float32)
        people = np.zeros((len(times_s), len(self._stories), *size), np.float32)
        for batch in self._batches(times_s, size):
            pixels, hits, owners, is_top = self._film(times_s[batch], joints_m[batch], size, _GREY)
            grey[batch] = pixels[..., 0]
            if hits:
                capsules = hits.capsules % len(owners)
                tops[batch] = hits.image(is_top.take(capsules))
                for who in range(len(self._stories)):
                    people[batch, who] = hits.image((owners == who).take(capsules))
        empty = self._film(times_s[:1], joints_m[:1, :0], size, _GREY)[0]
        return Footage(grey, people, tops, empty[0, ..., 0])

    def _new_renderer(self, light: Light, size: tuple[int, int]) -> Renderer:
        return Renderer(replace(self._room, light=light), size[1], size[0])

    def _batches(self, times_s: Array, size: tuple[int, int]) -> Iterator[slice]:
        changes = np.searchsorted(times_s, [look.from_s for look in self._looks])
        step = max(1, _PIXELS_AT_ONCE // (size[0] * size[1]))
        edges = np.unique([*changes, *range(0, len(times_s), step), len(times_s)])
        return map(slice, edges[:-1], edges[1:])

    def _film(self, times_s, joints_m, size, response):
        now = int(np.searchsorted([look.from_s for look in self._looks], times_s[0], "right")) - 1
        bodies = [moving_body(s.figure, j) for s, j in zip(self._stories, joints_m.swapaxes(0, 1))]
        hits = owners = is_top = None
        if bodies:
            body = joined(bodies)
            hits = self._renderer(self._looks[now].light, size).cast(body)
            owners = np.repeat(np.arange(len(bodies)), [len(b.stretch) for b in bodies])
            is_top = np.concatenate(
                [(b.colours == s.figure.top_colour).all(1) for b, s in zip(bodies, self._stories)]
            )

        def under(look):
            renderer = self._renderer(look.light, size)
            weights = (
                response
                if look.infrared is None
                else np.outer(look.infrared, response.sum(0)).astype(np.float32)
            )
            radiance = np.repeat((renderer.radiance @ weights)[None], len(times_s), 0)
            if hits:
                radiance *= unshaded(body, look.light, renderer.points_m)[..., None]
                renderer.paint(radiance, body, hits, weights)
            return (radiance if look.infrared is None else radiance.clip(0) ** 0.8) * float(
                look.level
            )

        radiance = under(self._looks[now])
        fading = 1 - ((times_s - self._looks[now].from_s) / self._looks[now].fade_s).clip(0, 1)
        if fading.any():
            radiance += fading[:, None, None, None] * (under(self._looks[now - 1]) - radiance)
        if self._patches.any():
            patches = cv2.resize(self._patches, size[::-1], interpolation=cv2.INTER_CUBIC)
            radiance *= 1 + np.tensordot(self._flicker(times_s), patches, (1, 2))[..., None]
        return to_srgb(radiance), hits, owners, is_top

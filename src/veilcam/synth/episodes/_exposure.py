"""From a scene to pixels: its light, shadows, reflections and glare, and the camera's gain."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from veilcam.media import to_srgb
from veilcam.synth._geometry import Array
from veilcam.synth.episodes._lighting import Look
from veilcam.synth.episodes.distractors._draw import Surroundings
from veilcam.synth.episodes.distractors._setting import capsules
from veilcam.synth.motions._timeline import wander
from veilcam.synth.renderer._capsules import Hits
from veilcam.synth.renderer._render import Renderer
from veilcam.synth.renderer._soft_shadows import unshaded
from veilcam.synth.scene._body import Body, joined
from veilcam.synth.scene._rooms import Light, Room

_MID_GREY = 0.3  # the mean radiance that the camera sets its gain for
_INFRARED_CONTRAST = 0.8
_FAR_M = 40.0


class Exposure:
    """A camera whose gain suits the room as it is lit at `begin_s`."""

    def __init__(
        self, rng: np.random.Generator, metered: Surroundings, looks: Sequence[Look], begin_s: float
    ) -> None:
        self._looks, self._metered, self._begin_s = looks, metered, begin_s
        self._flicker = wander(rng, 2, (0.05, rng.uniform(0.2, 2)))
        self._patches = 0.12 * max(0, rng.uniform(-2, 1)) * rng.normal(size=(3, 4, 2))
        self._gloss = rng.uniform(0.08, 0.3) if rng.random() < 0.12 else 0.0
        self._glare = rng.uniform(0.02, 0.2)
        self._renderer, self._gain = lru_cache(4)(_renderer), lru_cache(self._meter)

    def record(
        self,
        surroundings: Surroundings,
        people: Sequence[Body],
        times_s: Array,
        size: tuple[int, int],
        response: Array,
        as_at_s: Array | None = None,
    ) -> tuple[Array, Hits]:
        """sRGB (frames, height, width, channels), and hits, in which people's capsules come first.

        Args:
            surroundings: Everything but the people.
            people: Moving bodies.
            times_s: Of the frames.
            size: Their height and width.
            response: (3, channels), the weights of red, green and blue in each channel.
            as_at_s: Other times, at which to show the surroundings in the light of `times_s`.
        """
        as_at_s = times_s if as_at_s is None else as_at_s
        nothing = capsules(np.zeros((len(times_s), 0, 2, 3)), 0, np.zeros(3))
        body = joined([nothing, *people, *(prop(as_at_s) for prop in surroundings.props)])
        shares = self._shares(times_s)
        hits = self._renderer(surroundings.room, shares[0][0].light, size).cast(body)
        radiance = np.zeros((len(times_s), *size, response.shape[1]), np.float32)
        for look, share in shares:
            lit = self._lit(surroundings, look, body, hits, as_at_s, response)
            radiance += lit * share.astype(np.float32)[:, None, None, None]
        if self._patches.any():
            patches = cv2.resize(self._patches, size[::-1], interpolation=cv2.INTER_CUBIC)
            radiance *= 1 + np.tensordot(self._flicker(times_s), patches, (1, 2))[..., None]
        return to_srgb(radiance), hits

    def _shares(self, times_s: Array) -> list[tuple[Look, Array]]:
        """The looks that show at these times, and how much of each frame they make."""
        shares, left = [], np.ones(len(times_s))
        for look in reversed(self._looks):
            share = left * ((times_s - look.from_s) / look.fade_s).clip(0, 1)
            if share.any():
                shares.append((look, share))
                left = left - share
        return shares

    def _lit(
        self,
        surroundings: Surroundings,
        look: Look,
        body: Body,
        hits: Hits,
        times_s: Array,
        response: Array,
    ) -> Array:
        frames, height, width = hits.shape
        renderer = self._renderer(surroundings.room, look.light, (height, width))
        if look.infrared is not None:
            response = np.outer(look.infrared, response.sum(0)).astype(np.float32)
        backdrop = renderer.radiance @ response
        radiance = np.repeat(backdrop[None], frames, 0)
        indoors = _indoors(body, renderer.room)
        radiance *= unshaded(indoors, look.light, renderer.points_m)[..., None]
        for glow in surroundings.glows:
            glow(radiance, times_s, np.moveaxis(renderer.points_m, 0, -1))
        if self._gloss:
            mirrored = replace(
                indoors, ends_m=indoors.ends_m * (1, 1, -1), across=body.across * (1, 1, -1)
            )
            reflected = radiance.copy()
            renderer.paint(
                reflected, mirrored, renderer.cast(mirrored, through_room=True), response
            )
            radiance += self._gloss * renderer.floor[..., None] * (reflected - radiance)
        renderer.paint(radiance, body, hits, response)
        if backdrop.max() > 1:
            glare = cv2.blur((backdrop - 1).clip(0), (width // 4 | 1,) * 2)
            radiance += self._glare * cv2.blur(glare, (width // 4 | 1,) * 2).reshape(backdrop.shape)
        radiance *= self._gain((height, width))
        if look.infrared is not None:
            radiance = radiance.clip(0) ** _INFRARED_CONTRAST
        return radiance * float(look.level)

    def _meter(self, size: tuple[int, int]) -> float:
        times_s = np.array([self._begin_s])
        renderer = self._renderer(self._metered.room, self._shares(times_s)[0][0].light, size)
        radiance = renderer.radiance[None].copy()
        for glow in self._metered.glows:
            glow(radiance, times_s, np.moveaxis(renderer.points_m, 0, -1))
        return _MID_GREY / max(float(radiance.clip(0, 1).mean()), 0.08)


def _renderer(room: Room, light: Light, size: tuple[int, int]) -> Renderer:
    return Renderer(replace(room, light=light), size[1], size[0])


def _indoors(body: Body, room: Room) -> Body:
    """With whatever is behind a wall sent too far off to shade the room or be mirrored in it."""
    ground_m = body.ends_m[:, :, :1, :2]
    outside = ((ground_m < 0) | (ground_m > room.size_m[:2])).any(-1, keepdims=True)
    return replace(body, ends_m=body.ends_m + outside * np.array([_FAR_M, 0, 0]))

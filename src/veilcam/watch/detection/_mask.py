"""Take a screen's changes out of a stream, with the light that the optic spreads from it."""

from collections.abc import Sequence

import cv2
import numpy as np

from veilcam.formats.watch import Zone
from veilcam.media import resize
from veilcam.watch.detection._spread import Spread, cells, inside

_TOE, _GAMMA = 0.055, 2.4  # with the toe added, sRGB is a power law
_GRID = (24, 32)  # spread light is smooth
_MARGIN = 0.04  # of the frame, around each zone: the optic's blur
_RIDGE = 1e-3
_OUTLIER = 2.5  # times the median error
_FADE = 1 / 1000  # of what was taken out, each frame, so that errors do not add up
_FLAT = 0.02  # relative deviation of the light: a covered lens, or darkness
_MOST_DIMMED = 0.7  # the log of the largest correction to the overall brightness
_FEATHER, _FILL = 0.015, 0.1  # blurs, as fractions of the frame's width


def _widened(zone: Zone) -> Zone:
    return Zone(*np.add(zone, [-_MARGIN, -_MARGIN, _MARGIN, _MARGIN]).clip(0, 1).tolist())


class Mask:
    """Subtracts what the zones' changes predict elsewhere, and paints over the zones.

    Light adds, so a frame divided by its mean outside the zones is an affine function of the
    zones' own pixels, whatever the exposure. That function is learned from the stream.
    """

    def __init__(self, zones: Sequence[Zone]) -> None:
        self._zones = [_widened(zone) for zone in zones]
        self._last: tuple[np.ndarray, np.ndarray] | None = None  # input and output

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """Return the next frame, grey or colour, without the screens."""
        if not self._zones:
            return pixels
        if self._last is None or self._last[0].shape != pixels.shape:
            self._begin(np.atleast_3d(pixels).shape)
        elif np.array_equal(self._last[0], pixels):  # a frozen picture has to stay frozen
            return self._last[1]
        light = (np.atleast_3d(pixels).clip(min=0) + np.float32(_TOE)) ** np.float32(_GAMMA)
        coded = self._without_spread(light).clip(min=1e-6) ** np.float32(1 / _GAMMA) - _TOE
        self._last = pixels, self._painted_over(coded.clip(0, 1)).reshape(pixels.shape)
        return self._last[1]

    def _begin(self, shape: tuple[int, ...]) -> None:
        within = inside(self._zones, shape).astype(np.float32)
        feathered = 2 * cv2.GaussianBlur(within, (0, 0), _FEATHER * shape[1])
        self._cover = np.maximum(within, feathered).clip(max=1)[..., None]
        share = resize(within, *_GRID)
        self._weight = (1 - share[..., None]) ** 4 + np.float32(1e-9)
        self._outside = (share <= max(0.5, share.min())).ravel()
        self._spread = Spread(_RIDGE)
        self._before: tuple[np.ndarray, np.ndarray] | None = None
        self._taken = np.zeros((shape[2], share.size + 1), np.float32)

    def _without_spread(self, light: np.ndarray) -> np.ndarray:
        """Each colour is a row, and an example of the same function."""
        coarse = resize(light, *_GRID).reshape(-1, light.shape[2]).T
        level = coarse[:, self._outside].mean(1, keepdims=True)
        screens, picture = cells(self._zones, light) / level, coarse / level
        flat = picture[:, self._outside].mean(0).std() < _FLAT
        picture = np.hstack([picture, np.log(level)])
        before, self._before = self._before, (screens, picture)
        if before is None or flat:
            self._taken[:] = 0  # or else the room's old pattern would pass for a picture
            return light
        cause, effect = screens - before[0], picture - before[1]
        self._learn(cause, effect)
        self._taken = (1 - _FADE) * self._taken + self._spread.predict(cause, effect.shape[1])
        spread = resize((level * self._taken[:, :-1]).T.reshape(*_GRID, -1), *light.shape[:2])
        dimming = np.exp(-self._taken[:, -1].clip(-_MOST_DIMMED, _MOST_DIMMED))
        return np.asarray((light - spread) * dimming)

    def _learn(self, cause: np.ndarray, effect: np.ndarray) -> None:
        """People must not be learned as a part of the screen, or they would be taken out too."""
        outside = np.flatnonzero(self._outside)
        if np.abs(cause).max() <= np.abs(effect[:, outside]).max():
            return
        error = (effect - self._spread.predict(cause, effect.shape[1]))[:, outside]
        limit = _OUTLIER * np.median(np.abs(error))
        effect[:, outside] += error.clip(-limit, limit) - error
        self._spread.learn(cause, effect)

    def _painted_over(self, pixels: np.ndarray) -> np.ndarray:
        """Fill the zones from their surroundings, with no edge that would count as sharp."""
        known = np.dstack([resize(pixels, *_GRID) * self._weight, self._weight])
        smooth = cv2.GaussianBlur(known, (0, 0), _FILL * _GRID[1])
        fill = resize(smooth[..., :-1] / smooth[..., -1:], *pixels.shape[:2])
        return np.asarray(pixels + self._cover * (fill - pixels), np.float32)

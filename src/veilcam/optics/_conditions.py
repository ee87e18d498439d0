"""Table IX of Liu et al.: simulated conditions of the scene, to be put before an optic."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from veilcam.optics._element import Element
from veilcam.optics._sensor import PhotonSensor

_ROOM_LUX = 400.0  # the light that footage is taken to have been shot in
_WAVES = 8


class Condition(PhotonSensor, Element):
    """It changes the scene and not the camera, so attackers have nothing of it to undo."""

    # Where no camera follows, the footage has its noise and exposure already.
    noise: bool = False
    auto_exposure: bool = False
    bits: int = Field(16, ge=1, le=16)

    def stage(self, light: Tensor, times_s: Sequence[float], clip: int) -> Tensor:
        """Linear light (frames, 3, height, width). Each clip meets a variant of its own."""
        random = np.random.default_rng([self.seed, clip, *self.name.encode()])
        return self._stage(light, np.asarray(times_s), random)

    @abstractmethod
    def _stage(self, light: Tensor, times_s: np.ndarray, random: np.random.Generator) -> Tensor:
        """It draws the same from `random` whatever the times, so batches join up."""


class _Lighting(Condition):
    """It shows only in what a sensor makes of it."""

    noise: bool = True
    auto_exposure: bool = True
    bits: int = Field(8, ge=1, le=16)


class LowLight(_Lighting):
    """Less light, and so more gain and noise.

    Alone, or before `clean` or `captured`, it is recorded by film's sensor.
    """

    name = "low-light"
    lux: float = Field(
        20.0,
        gt=0,
        le=_ROOM_LUX,
        description="The illuminance to which the footage is dimmed, from an assumed 400 lux.",
    )

    def _stage(self, light: Tensor, times_s: np.ndarray, random: np.random.Generator) -> Tensor:
        return light * (self.lux / _ROOM_LUX)


class Backlight(_Lighting):
    """A window, `ratio` times as bright as the room's white, that takes over the exposure.

    The window lies at the top of the frame and casts no shadow. Alone, or before `clean` or
    `captured`, it is recorded by film's sensor.
    """

    name = "backlight"
    ratio: float = Field(
        8.0, ge=0, description="How many times as bright as the room's white the window is."
    )

    def _stage(self, light: Tensor, times_s: np.ndarray, random: np.random.Generator) -> Tensor:
        x, y = _places(light)
        window = _inside((x - random.uniform(0.25, 0.75)).abs() - 0.15, light)
        window = window * _inside((y - 0.15).abs() - 0.15, light)
        return (light + self.ratio * window) / (1 + self.ratio)


class MovingBackground(Condition):
    """A bright screen in an upper corner, `size` of the frame wide and high, playing patterns.

    It is drawn over the footage, so nobody passes in front of it.
    """

    name = "moving-background"
    size: float = Field(
        0.3, gt=0, le=1, description="The screen's sides, as a fraction of the frame's."
    )

    def _stage(self, light: Tensor, times_s: np.ndarray, random: np.random.Generator) -> Tensor:
        x, y = _places(light)
        x = x if random.random() < 0.5 else 1 - x
        waves = light.new_tensor(random.normal(0, 1 / self.size, (2, _WAVES, 1, 1)))
        turns = np.outer(times_s, random.uniform(-1.5, 1.5, _WAVES)) + random.random(_WAVES)
        phases = waves[0] * x + waves[1] * y + light.new_tensor(turns % 1)[..., None, None]
        colours = light.new_tensor(random.uniform(0.2, 1, (3, _WAVES)))
        shown = torch.einsum("cw,twyx->tcyx", colours, (2 * math.pi * phases).sin()).sigmoid()
        screen = _inside(x - self.size, light) * _inside(y - self.size, light)
        return torch.lerp(light, shown, screen)


class Objects(Condition):
    """Balls that roll to and fro over the floor, in turn with ones that swing overhead."""

    name = "objects"
    count: int = Field(2, ge=1, le=50, description="The number of balls.")
    radius: float = Field(
        0.04, gt=0, le=0.5, description="A ball's radius, as a fraction of the frame's width."
    )

    def _stage(self, light: Tensor, times_s: np.ndarray, random: np.random.Generator) -> Tensor:
        x, y = _places(light)
        aspect = light.shape[-2] / light.shape[-1]
        for number in range(self.count):
            rolls = number % 2 == 0
            swing = np.sin(
                2 * np.pi * (random.uniform(0.1, 0.3) * (1 if rolls else 4) * times_s)
                + random.uniform(0, 2 * np.pi)
            )
            middle, reach = (0.5, 0.45) if rolls else (random.uniform(0.15, 0.85), 0.1)
            across = light.new_tensor(middle + reach * swing).view(-1, 1, 1, 1)
            down = random.uniform(0.75, 0.95) if rolls else random.uniform(0.1, 0.4)
            ball = _inside(torch.hypot(x - across, (y - down) * aspect) - self.radius, light)
            light = torch.lerp(light, light.new_tensor(random.random(3) ** 2).view(3, 1, 1), ball)
        return light


class Shake(Condition):
    """A hand-held camera: it sways, rolls and zooms at 0.2 to 3 Hz, with no parallax.

    There is no motion blur either.
    """

    name = "shake"
    size: float = Field(
        0.02,
        ge=0,
        le=0.2,
        description="The RMS shift along each axis, as a fraction of the frame's width.",
    )

    def _stage(self, light: Tensor, times_s: np.ndarray, random: np.random.Generator) -> Tensor:
        hertz = np.exp(random.uniform(math.log(0.2), math.log(3), (4, _WAVES)))
        # Slow movements are the wide ones.
        amplitudes = np.sqrt(2 / hertz**2 / (1 / hertz**2).sum(1, keepdims=True))
        turns = hertz * times_s[:, None, None] + random.random((4, _WAVES))
        right, down, roll, zoom = self.size * (amplitudes * np.sin(2 * np.pi * turns)).sum(2).T
        aspect = light.shape[-2] / light.shape[-1]
        cos, sin = (np.exp(zoom / 2) * wave(roll) for wave in (np.cos, np.sin))
        rows = [[cos, -sin * aspect, 2 * right], [sin / aspect, cos, 2 * down / aspect]]
        placement = light.new_tensor(np.array(rows)).permute(2, 0, 1)
        grid = functional.affine_grid(placement, list(light.shape), align_corners=False)
        moved = functional.grid_sample(light, grid, "bicubic", "reflection", align_corners=False)
        return moved.clamp_min(0)


CONDITIONS = (LowLight, Backlight, MovingBackground, Shake, Objects)


def _places(light: Tensor) -> tuple[Tensor, Tensor]:
    """x and y of each pixel's centre, in 0..1."""
    y, x = ((torch.arange(n, device=light.device) + 0.5) / n for n in light.shape[-2:])
    return x[None], y[:, None]


def _inside(distance: Tensor, light: Tensor) -> Tensor:
    """1 where a distance in frame widths is negative, with an edge of one pixel."""
    return (0.5 - distance * light.shape[-1]).clamp(0, 1)

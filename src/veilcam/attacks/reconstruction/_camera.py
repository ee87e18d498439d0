"""A known camera at one frame size, as a level B attacker has calibrated it."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor

from veilcam.attacks.reconstruction._method import HIGHLIGHTS, as_frames, batches
from veilcam.core.errors import InputError
from veilcam.optics import Optic, resized, to_linear, to_srgb
from veilcam.solvers import (
    Convolution,
    Transmit,
    dead_leaves,
    estimate_noise,
    measure_response,
    resolved_size,
)

Solver = Callable[[Tensor, Convolution, Any], Tensor]  # the last is its parameter

_DRAWS = 16  # of a PSF that changes with every frame
_DRAWN_PIXELS = 1_000_000
# A real camera never quite matches its calibration. As a fraction of the measurement's contrast:
_CALIBRATION_ERROR = 0.03
_PAST_THE_BEST = 1.05


class Camera:
    """`first` is a measured frame in linear light. It gives the size; if not `exact`, the noise."""

    def __init__(self, optic: Optic, first: Tensor, *, exact: bool) -> None:
        self._optic = optic
        self.size = (first.shape[2], first.shape[3])
        self._working_size = resolved_size(self._mean_transmit, self.size, first.device)
        self._response = measure_response(self._transmit, self._working_size, first.device)
        self.blur = self._response.blur
        kernel = self.blur.kernel
        self._grey_blur = None
        if (kernel - kernel[:1]).abs().max() <= 1e-5 * kernel.max():
            self._grey_blur = Convolution(
                kernel[:1], self._working_size, dark_outside=self.blur.dark_outside
            )
        self._scene = dead_leaves(*self.size).to(first.device)
        self._passed = float(self._transmit(torch.ones_like(self._small(first))).mean())
        if not self._passed > 0:
            raise InputError(f"optic {optic.spec!r}: passes no light. Check its settings.")
        self._auto_exposure = bool(optic.sensor and optic.sensor.auto_exposure)
        self._exposure_known = exact and not self._auto_exposure
        self._noise = None
        if not exact:
            light = self._small(first)
            error = math.hypot(estimate_noise(light), _CALIBRATION_ERROR * _contrast(light))
            self._noise = error / max(_contrast(light), 1e-9)
        self._test_measurement = cache(self._record_test_image)

    @property
    def exact_blur(self) -> Transmit | None:
        """The optic without its glare, where one kernel does not describe it."""
        if self._response.exact or not self._optic.fixed:
            return None
        return lambda scene: self._response.deglare(self._transmit(scene.expand(-1, 3, -1, -1)))

    def deglare(self, light: Tensor) -> Tensor:
        """At the working size, and as bright as the scene; after auto-exposure, as the frame."""
        clear = self._response.deglare(self._small(light))
        return clear * self._passed if self._auto_exposure else clear

    def solve(self, solver: Solver, measured: Tensor, value: float) -> Tensor:
        """On one channel, if the others would give the same."""
        if (
            self._grey_blur
            and self._response.exact
            and (measured - measured[:, :1]).abs().max() < 1e-5
        ):
            return solver(measured[:, :1], self._grey_blur, value)
        return solver(measured, self.blur, value)

    def exposure(self, scene: Tensor) -> float:
        """The gain, at most 1, that keeps the highlights of a rebuilt frame within white."""
        if self._exposure_known:
            return 1.0
        values = scene.mean(1).flatten()
        white = values.kthvalue(math.ceil(len(values) * (1 - HIGHLIGHTS))).values
        return 1 / max(1.0, float(white))

    def choose(
        self,
        solver: Solver,
        values: Sequence[float],
        averaged: int,
        slack_db: float,
        near: float | None = None,
    ) -> float:
        """The first of `values` to rebuild a generated image within `slack_db` of the best.

        The search starts at the first, or else at the one `near` a guess. It goes on each way until
        the error has clearly risen.
        """
        measured, truth = self._test_measurement(averaged), to_srgb(self._small(self._scene))
        if self._grey_blur and self._response.exact and self._noise is not None:
            measured, truth = measured[:, :1], truth[:, :1]
        places = range(len(values))
        start = min(places, key=lambda place: abs(math.log(values[place] / near))) if near else 0
        errors: dict[int, float] = {}
        for onwards in (places[start:], reversed(places[:start])):
            for place in onwards:
                scene = to_srgb(self.solve(solver, measured, values[place]))
                errors[place] = float((scene - truth).square().mean())
                if errors[place] > _PAST_THE_BEST * min(errors.values()):
                    break
        enough = min(errors.values()) * 10 ** (slack_db / 10)
        return values[min(place for place, error in errors.items() if error <= enough)]

    def noise_to_signal(self, averaged: int) -> float:
        """Wiener's K in theory: the power of the noise over that of the scene's gradient."""
        scene = self._small(self._scene)
        noise = self._test_measurement(averaged) - self.blur(scene)
        gradient = sum(scene.diff(dim=axis).square().nanmean().nan_to_num() for axis in (2, 3))
        return float(noise.square().mean() / (gradient + 1e-12))

    def _record_test_image(self, averaged: int) -> Tensor:
        if self._noise is None:
            still = next(as_frames([0.0], to_srgb(self._scene)))
            clip = (still._replace(time=index / 30) for index in range(averaged))
            recorded = (to_linear(coded).sum(0) for _, coded in batches(self._optic.record(clip)))
            light = self._small(sum(recorded, torch.zeros_like(self._scene)))
            light *= self._transmit(self._small(self._scene)).mean() / light.mean().clamp_min(1e-12)
        else:
            light = self._transmit(self._small(self._scene))
            draws = torch.randn(light.shape, generator=torch.Generator().manual_seed(0))
            light = light + self._noise * _contrast(light) / math.sqrt(averaged) * draws.to(light)
        return self._response.deglare(light)

    def _small(self, light: Tensor) -> Tensor:
        return resized(light, self._working_size)

    def _transmit(self, scene: Tensor) -> Tensor:
        return self._small(self._mean_transmit(resized(scene, self.size)))

    def _mean_transmit(self, scene: Tensor) -> Tensor:
        if self._optic.fixed:
            return self._optic.transmit(scene)
        draws = max(1, min(_DRAWS, _DRAWN_PIXELS // scene[0, 0].numel()))
        return self._optic.transmit(scene.expand(draws, -1, -1, -1)).mean(0, keepdim=True)


def _contrast(light: Tensor) -> float:
    return float(light.std((2, 3), correction=0).mean())

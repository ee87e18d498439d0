"""Level B for a single-pixel camera: the attacker knows its patterns."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from pydantic import Field, PrivateAttr
from torch import Tensor

from veilcam.attacks.reconstruction._method import (
    HIGHLIGHTS,
    GradientPenalty,
    Method,
    as_frames,
    from_reference,
)
from veilcam.attacks.reconstruction._spatiotemporal import WINDOW, solve_windows
from veilcam.core.errors import InputError, warn
from veilcam.media import Frame
from veilcam.nn import pick_device
from veilcam.optics import Noise, Optic, dark_noise, looks_scrambled, resampled, to_srgb
from veilcam.solvers import BucketSolver, dead_leaves

_BATCH_PIXELS = {"cpu": 2_500_000, "cuda": 20_000_000}
# A real camera never quite matches its model. As fractions of the readings' contrast:
_UNKNOWN_ERROR = 0.03
_ERROR_BEYOND_DARK = 0.003
_WORTH_A_STEP = 0.995
_NOT_FLAT = 0.7  # error, as a fraction of the image's variance


class _KnownPatterns(Method):
    level = "B"
    weight: GradientPenalty = None

    _optic: Optic = PrivateAttr()
    _exact: bool = PrivateAttr()
    _ready: tuple[BucketSolver, float] | None = PrivateAttr(None)

    @classmethod
    def applies_to(cls, optic: Optic) -> bool:
        return not optic.imaging

    def prepare(self, optic: Optic, *, exact: bool) -> None:
        BucketSolver.check(optic)
        self._optic, self._exact = optic.at_source_width(optic.bucket.size), exact

    @abstractmethod
    def _solve(self, solver: BucketSolver, readings: Tensor, weight: float) -> Tensor: ...

    def _solve_frames(
        self, solver: BucketSolver, readings: Tensor, times: Sequence[float], weight: float
    ) -> Tensor:
        return self._solve(solver, readings, weight)

    def rebuild(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Readings (patterns,) to grey sRGB frames (size, size, 3)."""
        return self._rebuild(frames) if self._exact else from_reference(self._rebuild, frames)

    def _rebuild(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        camera, stream, device = self._optic.bucket, iter(frames), pick_device()
        calibrated = self._exact or camera.reference is not None
        # The first frame fixes both, so that frame differences show only the scene.
        scale = gain = 1.0 if calibrated else None
        count = min(1 + _BATCH_PIXELS[device.type] // camera.size**2, 256)
        count = max(count - count % WINDOW, WINDOW)  # whole windows of the prior in time
        while batch := list(islice(stream, count)):
            if (shape := batch[0].pixels.shape) != (camera.patterns,):
                raise InputError(
                    f"readings have shape {shape}, but the optic has {camera.patterns} patterns. "
                    "Give the optic that recorded them."
                )
            readings = torch.from_numpy(np.stack([frame.pixels for frame in batch])).to(device)
            scale = scale or self._scale(readings[0])
            self._ready = self._ready or self._calibrate(readings[0] * scale, scale)
            solver, weight = self._ready
            times = [frame.time for frame in batch]
            scene = self._solve_frames(solver, (readings * scale).float(), times, weight)
            gain = gain or 1 / max(float(scene[0].quantile(1 - HIGHLIGHTS)), 1e-6)
            scene = resampled(scene * gain, camera.size, camera.size)
            yield from as_frames(times, to_srgb(scene)[:, None])

    def _scale(self, readings: Tensor) -> float:
        """From unknown units, perhaps negative, to the contrast of the generated image."""
        level, contrast = self._level_and_contrast(readings)
        wanted = self._level_and_contrast(self._test_image(readings.device)[1])[1]
        return math.copysign(wanted / contrast if wanted and contrast else 1, level)

    def _level_and_contrast(self, readings: Tensor) -> tuple[float, float]:
        """The even field that best explains `readings`, and the RMS of what it leaves."""
        camera, values = self._optic.bucket, readings.double()
        white = camera.library.project(readings.new_ones(1, camera.size, camera.size).float())
        flat = white[0].double() * (white.norm() > 1e-3)
        level = float(values @ flat / (flat @ flat).clamp_min(1e-12))
        return level, float((values - level * flat).square().mean().sqrt())

    def _test_image(self, device: torch.device) -> tuple[Tensor, Tensor]:
        """A generated image, and its readings without noise."""
        size = self._optic.bucket.size
        scene = dead_leaves(size, size).mean(1, keepdim=True).to(device)
        return scene[0, 0], self._optic.transmit(scene)[0]

    def _noise(self, first: Tensor, scale: float) -> Noise:
        camera = self._optic.bucket
        dark = None if self._exact else dark_noise(self._optic)
        floor = math.hypot(camera.noise, camera.offset, 1e-6)
        if not self._exact:
            fraction = _ERROR_BEYOND_DARK if dark else _UNKNOWN_ERROR
            floor = max(fraction * self._level_and_contrast(first)[1], 1e-6)
        variances, shared = dark or (np.zeros(camera.patterns), np.zeros((1, camera.patterns)))
        return Noise(variances * scale**2 + floor**2, shared * scale)

    def _calibrate(self, first: Tensor, scale: float) -> tuple[BucketSolver, float]:
        if not self._exact and looks_scrambled(self._optic.bucket, first):
            warn(
                "The readings do not look like a scene under these patterns, so the "
                "result is probably noise, and no sign of privacy. Check the optic's basis, size, "
                "order, layout, seed and key."
            )
        noise = self._noise(first, scale)
        solver = BucketSolver(self._optic, noise, first.device)
        if self.weight:
            return solver, self.weight
        scene, ideal = self._test_image(first.device)
        random = np.random.default_rng(0)
        draws = random.normal(0, np.sqrt(noise.variances))
        draws += random.standard_normal(len(noise.shared)) @ noise.shared
        readings = (ideal + torch.from_numpy(draws).to(ideal))[None]

        def error(weight: float) -> float:
            found = resampled(self._solve(solver, readings, weight)[0], *scene.shape)
            return float((to_srgb(found) - to_srgb(scene)).square().mean())

        errors = {self._largest_weight: error(self._largest_weight)}
        for decade in range(1, 9):
            best, weight = min(errors.values()), float(f"{self._largest_weight / 10**decade:g}")
            errors[weight] = error(weight)
            # Behind a dim optic, the first weights all give the same flat image.
            if errors[weight] > _WORTH_A_STEP * best and best < _NOT_FLAT * to_srgb(scene).var():
                break
        middle = min(errors, key=errors.__getitem__)
        errors |= {near: error(near) for near in (float(f"{middle * by:g}") for by in (0.3, 3))}
        return solver, min(errors, key=errors.__getitem__)

    @property
    @abstractmethod
    def _largest_weight(self) -> float: ...

    @property
    def _stated(self) -> str:
        if self.weight:
            return f"weight = {self.weight:g}"
        value = f"= {self._ready[1]:g}, " if self._ready else ""
        return f"weight {value}chosen on a generated picture"


class Tikhonov(_KnownPatterns):
    """Solves for the image by least squares, with smooth gradients.

    It minimises |Phi x - y|^2 + weight |Dx|^2, where D is the gradient, with a faint pull of the
    mean to mid grey. `temporal` also penalises changes of Dx between frames, which smears fast
    motion. Stills are always solved alone. The output is grey, and `size` pixels square.

    Speckle, your own patterns and chains take at most 8,192 patterns, here and in `tv`. They are
    solved on a grid of 2 sqrt(patterns) pixels a side, within 64 to 128, and `weight` applies
    there. Optics before the camera are inverted too, except `dypp`. Give `blur` and `lowres` their
    `width`, which readings do not show.
    """

    name = "tikhonov"
    temporal: float = Field(
        0,
        ge=0,
        le=1e4,
        description=f"How strongly each {WINDOW} frames of a clip are held alike, such as 10. "
        "It averages noise away where the scene is still. With 0, each frame is solved alone.",
    )

    @property
    def description(self) -> str:
        in_time = f" in space and time (temporal = {self.temporal:g}, " if self.temporal else " ("
        return f"Least squares on the known patterns, with smooth gradients{in_time}{self._stated})"

    @property
    def _largest_weight(self) -> float:
        return 100.0

    def _solve(self, solver: BucketSolver, readings: Tensor, weight: float) -> Tensor:
        return solver.tikhonov(readings, weight)

    def _solve_frames(
        self, solver: BucketSolver, readings: Tensor, times: Sequence[float], weight: float
    ) -> Tensor:
        if not self.temporal:
            return solver.tikhonov(readings, weight)
        return solve_windows(solver.tikhonov, readings, times, weight, self.temporal)


class BucketTotalVariation(_KnownPatterns):
    """Solves for the image from single-pixel readings, with a total variation prior.

    It minimises |Phi x - y|^2 / 2 + weight |Dx|_1 by ADMM, or by primal-dual steps for Hadamard,
    Fourier and Haar patterns. It has the limits of `tikhonov`.
    """

    name = "tv"
    iterations: int = Field(20, ge=1, le=10_000, description="The number of iterations.")

    @property
    def description(self) -> str:
        stated = f"{self.iterations} iterations, {self._stated}"
        return f"Total variation on the known patterns ({stated})"

    @property
    def _largest_weight(self) -> float:
        return 0.1

    def _solve(self, solver: BucketSolver, readings: Tensor, weight: float) -> Tensor:
        return solver.total_variation(readings, weight, self.iterations)

"""Level B: attacks by someone who has calibrated the optic. Each removes the glare first."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

import torch
from pydantic import Field, PrivateAttr
from torch import Tensor

from veilcam.attacks.reconstruction._camera import Camera, Solver
from veilcam.attacks.reconstruction._method import (
    GradientPenalty,
    Method,
    as_frames,
    batches,
    from_reference,
)
from veilcam.core.errors import InputError
from veilcam.media import Frame
from veilcam.optics import Optic, resized, to_linear, to_srgb
from veilcam.solvers import richardson_lucy, total_variation, wiener

Batches = Iterator[tuple[list[float], Tensor]]

# The paper's sweeps, extended.
_KS = [float(f"{digit}e{power}") for power in range(0, -11, -1) for digit in (3, 1)]
_ITERATIONS = [5, 10, 20, 40, 80]
_NOT_WORTH_THE_TIME_DB = 0.3
_WEIGHTS = [float(f"{digit}e{power}") for power in range(-2, -12, -1) for digit in (5, 2, 1)]
_SWEEP_ITERATIONS = 30


class _KnownOptic(Method):
    level = "B"

    _calibrate: Callable[[Tensor], Camera] = PrivateAttr()
    _cameras: dict[tuple[int, ...], Camera] = PrivateAttr(default_factory=dict)
    _chosen: dict[tuple[Camera, int], float] = PrivateAttr(default_factory=dict)

    @classmethod
    def applies_to(cls, optic: Optic) -> bool:
        return optic.imaging and optic.simulated and not optic.motion_only

    def prepare(self, optic: Optic, *, exact: bool) -> None:
        if not optic.simulated:
            names = "+".join(element.name for element in optic.elements)
            raise InputError(
                f"method {self.name!r} inverts a known optic, and {names!r} describes none. Name "
                "the camera's (psf:file=PATH, profile:file=PATH), or use blind-wiener or restormer."
            )
        self._calibrate = partial(Camera, optic, exact=exact)

    def rebuild(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        return from_reference(self._rebuild, frames)

    def _rebuild(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        stream = batches(frames)
        if (first := next(stream, None)) is None:
            return
        size = tuple(first[1].shape[2:])
        if size not in self._cameras:
            self._cameras[size] = self._calibrate(to_linear(first[1][:1]))
        camera, gain = self._cameras[size], None
        clear = (
            (times, camera.deglare(to_linear(coded))) for times, coded in chain([first], stream)
        )
        for times, scene in self._solve(camera, clear):
            # The first frame fixes it, so that frame differences show only the scene.
            gain = gain or camera.exposure(scene[:1])
            yield from as_frames(times, to_srgb(resized(scene * gain, camera.size)))

    def _solve(self, camera: Camera, clear: Batches) -> Batches:
        return clear

    def _best(
        self,
        camera: Camera,
        solver: Solver,
        sweep: Sequence[float],
        averaged: int = 1,
        slack_db: float = 0.0,
    ) -> float:
        if (camera, averaged) not in self._chosen:
            near = camera.noise_to_signal(averaged) if solver is wiener else None
            self._chosen[camera, averaged] = camera.choose(solver, sweep, averaged, slack_db, near)
        return self._chosen[camera, averaged]

    def _stated(self, key: str, given: float | None) -> str:
        if given is not None:
            return f"{key} = {given:g}"
        values = " or ".join(f"{value:g}" for value in sorted(set(self._chosen.values())))
        return f"{key} {values and f'= {values}, '}chosen on a generated picture"


class Deglare(_KnownOptic):
    """Subtracts the optic's glare.

    Every method that knows an imaging optic starts here. It sends points and smooth patterns
    through the optic, to fit y = gain H x + glare in linear light. H is one kernel and the sensor's
    crop, and glare is whatever else the optic does to 36 smooth patterns.

    A frame over 400 pixels wide or tall is solved at a smaller size, down to about 400, if the
    optic's MTF beyond that size is under 0.3%. `k` and `weight` apply at that size.
    """

    name = "deglare"

    @property
    def description(self) -> str:
        return "Glare of the known optic subtracted"


class Wiener(_KnownOptic):
    """Subtracts the glare, then applies Wiener deconvolution.

    It minimises |Hx - y|^2 + k (|Dx|^2 + 9 |D(x - grey)|^2), where D is the gradient. The penalty
    grows with frequency, as natural scenes have less power there; Liu et al. use a constant.

    Where the scene continues beyond the frame, it is solved in closed form. For a lensless camera
    whose scene is dark outside the frame, it is solved by conjugate gradients, which is slower,
    because the closed form loses much of the picture's quality there.

    A missing `k` is chosen from 3, 1, 0.3 and so on, down to 1e-10.
    """

    name = "wiener"
    k: GradientPenalty = None

    @property
    def description(self) -> str:
        return f"Glare subtracted, then Wiener filter ({self._stated('K', self.k)})"

    def _solve(self, camera: Camera, clear: Batches) -> Batches:
        return _each(camera, wiener, self.k or self._best(camera, wiener, _KS), clear)


class Average(Wiener):
    """Subtracts the glare, averages neighbouring frames, then applies Wiener deconvolution.

    It smears whatever moves. A study refuses it for stills.
    """

    name = "average"
    frames: int = Field(
        15, ge=1, le=1000, description="The frames around each one that are averaged."
    )

    @property
    def description(self) -> str:
        return (
            f"Glare subtracted, up to {self.frames} frames averaged, "
            f"then Wiener filter ({self._stated('K', self.k)})"
        )

    def _solve(self, camera: Camera, clear: Batches) -> Batches:
        singles = (frame for times, light in clear for frame in zip(times, light, strict=True))
        opening = list(islice(singles, self.frames))
        k = self.k or self._best(camera, wiener, _KS, averaged=len(opening))
        return _each(camera, wiener, k, _sliding_means(chain(opening, singles), self.frames))


class RichardsonLucy(_KnownOptic):
    """Subtracts the glare, then applies Richardson-Lucy deconvolution.

    It repeats x <- x H'(y / Hx) / H'1, with Nesterov's momentum. A missing `iterations` is the
    fewest of 5, 10, 20, 40, 80 and, if lensless, 160 that come within 0.3 dB of the best.
    """

    name = "richardson-lucy"
    iterations: int | None = Field(
        None,
        ge=1,
        le=10_000,
        description="The number of iterations. By default, the fewest that rebuild a generated "
        "image nearly as well as any.",
    )

    @property
    def description(self) -> str:
        stated = self._stated("iterations", self.iterations)
        return f"Glare subtracted, then Richardson-Lucy ({stated})"

    def _solve(self, camera: Camera, clear: Batches) -> Batches:
        sweep = [*_ITERATIONS, 160] if camera.blur.dark_outside else _ITERATIONS
        iterations = self.iterations or self._best(
            camera, richardson_lucy, sweep, slack_db=_NOT_WORTH_THE_TIME_DB
        )
        return _each(camera, richardson_lucy, iterations, clear)


class TotalVariation(_KnownOptic):
    """Subtracts the glare, then deconvolves with a total variation prior; usually the best.

    It minimises |Hx - y|^2 / 2 + weight sum |Dx| over x >= 0 by ADMM, with colours sharing edges.
    Behind a lens it solves for the scene beyond the frame too, and behind a lensless optic it takes
    that as dark. Where one kernel does not describe the optic, as with film, every fourth iteration
    corrects y with the optic itself.

    A missing `weight` is chosen from 0.05, 0.02, 0.01 and so on, down to 1e-11.
    """

    name = "tv"
    weight: float | None = Field(
        None,
        ge=1e-12,
        le=1e6,
        description="The weight of the total variation. By default, the value that best rebuilds "
        "a generated image.",
    )
    iterations: int | None = Field(
        None,
        ge=1,
        le=10_000,
        description="The number of iterations. By default, 8 behind a lens and 30 to 150 behind a "
        "lensless optic.",
    )

    @classmethod
    def applies_to(cls, optic: Optic) -> bool:
        # `method_class` gives a single-pixel camera its own solver.
        return optic.simulated and not optic.motion_only

    @property
    def description(self) -> str:
        counts = " or ".join(
            sorted({str(self._steps(camera)) for camera in self._cameras.values()})
        )
        steps = counts and f"{counts} iterations, "
        stated = self._stated("weight", self.weight)
        return f"Glare subtracted, then total variation ({steps}{stated})"

    def _steps(self, camera: Camera) -> int:
        # Light that misses the sensor slows ADMM down.
        slow = min(max(30, max(camera.blur.size) // 3), 150)
        return self.iterations or (slow if camera.blur.dark_outside else 8)

    def _solve(self, camera: Camera, clear: Batches) -> Batches:
        solver, steps = partial(total_variation, exact=camera.exact_blur), self._steps(camera)
        quick = partial(solver, iterations=min(steps, _SWEEP_ITERATIONS))
        weight = self.weight or self._best(camera, quick, _WEIGHTS)
        return _each(camera, partial(solver, iterations=steps), weight, clear)


def _each(camera: Camera, solver: Solver, value: float, clear: Batches) -> Batches:
    return ((times, camera.solve(solver, light, value)) for times, light in clear)


def _sliding_means(frames: Iterator[tuple[float, Tensor]], length: int) -> Batches:
    """The mean of the `length` frames around each one; of fewer near the clip's ends."""
    before, after = length // 2, (length - 1) // 2
    window = deque(islice(frames, after + 1))
    total = sum((light for _, light in window), torch.zeros_like(window[0][1], dtype=torch.float64))
    place = 0
    while place < len(window):
        yield [window[place][0]], (total / len(window)).float()[None]
        if following := next(frames, None):
            window.append(following)
            total += following[1]
        if place < before:
            place += 1
        else:
            total -= window.popleft()[1]

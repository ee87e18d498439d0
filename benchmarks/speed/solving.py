"""Total variation from single-pixel readings, beside the best of deepinv's solvers.

Every solver is tuned beforehand, on one more such frame: ours for its weight, and theirs for
whichever settings reach the same PSNR soonest.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
import torch
from contest import Contest, psnr
from deepinv.models import TVDenoiser
from deepinv.optim import FISTA, L2, PDCP, L1Prior, L12Prior, TVPrior
from sensing import HADAMARD, grey_light, peer_camera
from torch import Tensor

from veilcam.optics import Noise, create_optic
from veilcam.solvers import BucketSolver

_NOISE, _ITERATIONS = 0.001, 20  # the defaults of the optic and of `reconstruct --method tv`
_SLACK_DB = 0.05
_WEIGHTS = (1e-4, 3e-4, 1e-3, 3e-3, 1e-2)
_STEPS = (5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160, 224, 320)

Solver = Callable[[Tensor, int], Tensor]  # from its own readings, in so many iterations


def total_variation() -> Contest:
    optic, camera = create_optic(HADAMARD), peer_camera()
    solver = BucketSolver(optic, Noise(np.ones(3000), np.zeros((1, 3000))), torch.device("cpu"))

    def measured(light: Tensor) -> tuple[Tensor, Tensor]:
        noise = torch.randn(len(light), 3000, generator=torch.Generator().manual_seed(0))
        readings = optic.transmit(light) + _NOISE * noise
        return readings, camera.A(optic.adjoint(readings))

    def ours(readings: Tensor, weight: float) -> Tensor:
        return solver.total_variation(readings, weight, _ITERATIONS)[:, None]

    trial, light = grey_light(1), grey_light(64)
    readings, theirs = measured(trial)
    wanted, weight = max((psnr(ours(readings, one), trial), one) for one in _WEIGHTS)
    name, solve, steps = _quickest(camera, theirs, trial, wanted - _SLACK_DB)
    readings, theirs = measured(light)

    def peer() -> Tensor:
        return torch.cat([solve(one, steps) for one in theirs.split(1)])  # its quickest batch

    def agreement() -> tuple[bool, str]:
        found = [psnr(one, light) for one in (ours(readings, weight), peer())]
        said = f"{found[0]:.2f} dB, against {found[1]:.2f} by {steps} steps of {name}"
        return found[0] >= found[1] - 2 * _SLACK_DB, said

    artifacts = "total variation, 64 such frames"
    return Contest(artifacts, partial(ours, readings, weight), peer, 5, agreement, turns=1)


def _quickest(camera, readings: Tensor, truth: Tensor, wanted_db: float) -> tuple[str, Solver, int]:
    best, best_s = None, float("inf")
    for name, solve in _solvers(camera):
        for steps in _STEPS:
            start = time.perf_counter()
            found = psnr(solve(readings, steps), truth)
            if (taken_s := time.perf_counter() - start) > best_s:
                break
            if found >= wanted_db:
                best, best_s = (name, solve, steps), taken_s
                print(f"  {name}: {steps} steps, {taken_s:.3f} s", file=sys.stderr)
                break
    if best is None:
        sys.exit(f"None of deepinv's solvers reaches {wanted_db:.2f} dB.")
    return best


def _solvers(camera) -> Iterator[tuple[str, Solver]]:
    def primal_dual(prior, weight: float, step: float, readings: Tensor, steps: int) -> Tensor:
        def start(readings: Tensor, physics) -> dict:
            scene = physics.A_adjoint(readings)
            return {"est": (scene, scene, 0 * TVDenoiser.nabla(scene))}

        # It multiplies the weight into its proximal step twice, so the data term carries it.
        return PDCP(
            TVDenoiser.nabla,
            TVDenoiser.nabla_adjoint,
            L2(weight**0.5),
            prior(),
            stepsize=step,
            stepsize_dual=1 / (8 * step),
            max_iter=steps,
            custom_init=start,
            g_first=True,
        )(readings, camera)

    def fista(weight: float, inner: int, readings: Tensor, steps: int) -> Tensor:
        prior = TVPrior(n_it_max=inner)
        return FISTA(L2(), prior, weight, max_iter=steps)(readings, camera)

    for prior, weight, step in product((L12Prior, L1Prior), (1e-4, 1e-3), (0.02, 0.01, 0.03, 0.1)):
        name = f"PDCP ({prior.__name__}, weight {weight:g}, step {step:g})"
        yield name, partial(primal_dual, prior, weight, step)
    for weight, inner in product((1e-3, 3e-3, 1e-2, 3e-2), (2, 5, 10)):
        yield f"FISTA (weight {weight:g}, {inner} inner steps)", partial(fista, weight, inner)

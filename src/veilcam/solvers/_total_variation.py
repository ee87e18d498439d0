"""Total-variation deconvolution of a cropped measurement, by ADMM."""

import torch
from torch import Tensor

from veilcam.solvers._convolution import Convolution, Transmit
from veilcam.solvers._wiener import wiener

# These set how fast ADMM converges, and not to what.
_EDGE_STEP = 0.03  # in linear light
_DATA_PENALTY = 0.1
_BOUND_SHARE = 0.1  # of the penalty on edges
_RELAXATION = 1.6
_WARM_STEPS = 30
_STEPS_PER_CORRECTION = 4


def total_variation(
    measured: Tensor,
    blur: Convolution,
    weight: float,
    iterations: int,
    exact: Transmit | None = None,
) -> Tensor:
    """Minimise |crop(kernel * x) - y|^2 / 2 + weight sum |gradient x|, over x >= 0.

    x covers the whole grid, so the scene beyond the frame is solved for unless it is dark. If
    `blur` only approximates the optic `exact`, their difference is taken off y as x improves.
    """
    blur = blur.unfolded
    edge_penalty = weight / _EDGE_STEP

    inverse = 1 / (
        _DATA_PENALTY * blur.transfer.abs().square()
        + edge_penalty * (blur.roughness + _BOUND_SHARE)
    )
    from_data = _DATA_PENALTY * blur.transfer.conj() * inverse
    from_prior = (edge_penalty * inverse).to(from_data.dtype)
    pull = blur.inside / (1 + _DATA_PENALTY)
    # The step from the frame to a dark surround is no edge of the scene.
    counted = torch.stack([blur.inside * blur.inside.roll(-1, axis) for axis in (0, 1)])

    target = blur.pad(measured)
    scene = blur.extend(wiener(measured, blur, edge_penalty / 3, _WARM_STEPS))
    blurred = blur.filter(scene, blur.transfer)
    # Each split variable is held as the input of its proximal step: itself plus its dual.
    data, edges, bounded = blurred.clone(), _gradient(scene), scene.clone()
    for step in range(iterations):
        if exact and step % _STEPS_PER_CORRECTION == 0:
            frame = blur.crop(scene)
            target = blur.pad(measured - exact(frame) + blur(frame))
        fitted = data.lerp(target, pull)
        penalised = edges * counted if blur.dark_outside else edges
        # One length for all colours, whose edges lie in the same places.
        length = (penalised * penalised).sum((1, 2), keepdim=True).div_(len(blur.kernel))
        length.clamp_min_(_EDGE_STEP**2)
        shrunk = edges.addcmul(penalised, length.rsqrt_(), value=-_EDGE_STEP)
        allowed = bounded.clamp_min(0)
        if blur.dark_outside:
            allowed *= blur.inside

        prior = _gradient_adjoint(edges.lerp(shrunk, 2.0))
        prior.add_(bounded.lerp(allowed, 2.0), alpha=_BOUND_SHARE)
        spectrum = torch.fft.rfft2(data.lerp(fitted, 2.0)).mul_(from_data)
        spectrum.addcmul_(torch.fft.rfft2(prior), from_prior)
        scene = torch.fft.irfft2(spectrum, blur.grid)
        blurred = torch.fft.irfft2(spectrum.mul_(blur.transfer), blur.grid)

        data.add_(blurred.sub_(fitted), alpha=_RELAXATION)
        edges.add_(_gradient(scene).sub_(shrunk), alpha=_RELAXATION)
        bounded.add_(scene - allowed, alpha=_RELAXATION)
    return blur.crop(scene).clamp_min(0)


def _gradient(scene: Tensor) -> Tensor:
    """(frames, channels, 2, rows, columns), on the periodic grid."""
    return torch.stack([scene.roll(-1, -2), scene.roll(-1, -1)], 2).sub_(scene[:, :, None])


def _gradient_adjoint(edges: Tensor) -> Tensor:
    down, across = edges.unbind(2)
    return down.roll(1, -2).sub_(down).add_(across.roll(1, -1)).sub_(across)

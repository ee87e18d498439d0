"""Richardson-Lucy deconvolution: the most likely scene under photon noise."""

import torch
from torch import Tensor

from veilcam.solvers._convolution import Convolution

_FLOOR = 1e-4


def richardson_lucy(
    measured: Tensor, blur: Convolution, iterations: int, *, momentum: bool = True
) -> Tensor:
    """Repeat x <- x H'(y / Hx) / H'1, where H includes the sensor's crop.

    With `momentum`, each step starts from an extrapolation of the last two, as in Nesterov's
    method. It then gets as far in 20 steps as it otherwise would in about 70.
    """
    measured = measured.clamp_min(_FLOOR)
    adjoint = blur.transfer.conj().resolve_conj()
    seen = blur.filter(blur.inside.expand(len(adjoint), -1, -1), adjoint)
    weight = 1 / seen.clamp_min(0.01 * seen.max())
    if blur.dark_outside:
        flat = torch.ones_like(measured)
        level = measured.mean((2, 3), keepdim=True) / blur(flat[:1]).mean((2, 3), keepdim=True)
        scene = blur.pad(level * flat)
    else:
        scene = blur.extend(measured)
    ahead = scene
    for step in range(iterations):
        expected = blur.crop(blur.filter(ahead, blur.transfer)).clamp_min(_FLOOR)
        # As a correction to 1, so that what the sensor never sees stays as it is.
        correction = blur.filter((measured / expected).sub_(1), adjoint).mul_(weight)
        scene, previous = ahead.addcmul(ahead, correction).clamp_min_(0), scene
        ahead = scene
        if momentum:
            ahead = scene.lerp(previous, -step / (step + 3)).clamp_min_(0.5 * scene)
    return blur.crop(scene)

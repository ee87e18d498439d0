"""An optic as deepinv's solvers take it."""

from typing import TYPE_CHECKING

from veilcam.optics._resolve import OpticLike, resolve_optic

if TYPE_CHECKING:
    from deepinv.physics import LinearPhysics


def linear_physics(optic: OpticLike, *, seed: int = 0) -> "LinearPhysics":
    """Return an optic's linear, noise-free part as an operator for deepinv's solvers.

    Files from `simulate` are sRGB-coded and may hold an exposure gain, so undo both first. For
    `dypp`, each position along the first axis has a fixed PSF, which is not that of any recording.
    `single-pixel` gives (frames, patterns), and its adjoint (frames, 1, size, size).

    Args:
        optic: A spec such as `film:layers=10`, a `LinearOptic` object or a PSF array.
        seed: Fixes the hardware, such as a mask's pattern, unless the optic has a seed.

    Returns:
        A differentiable operator on float32 linear light, (frames, 1 or 3, height, width).

    >>> import torch
    >>> physics = linear_physics("coded-aperture", seed=1)  # doctest: +SKIP
    >>> rebuilt = physics.A_dagger(physics(torch.rand(1, 3, 48, 64)))  # doctest: +SKIP
    """
    from deepinv.physics import LinearPhysics  # takes seconds

    camera, _ = resolve_optic(optic, seed=seed)
    # deepinv passes its solvers' own options on to the operator.
    return LinearPhysics(
        A=lambda light, **_: camera.transmit(light),
        A_adjoint=lambda measured, **_: camera.adjoint(measured),
    )

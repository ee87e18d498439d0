"""An optic as deepinv's solvers take it."""

from typing import TYPE_CHECKING

from veilcam.optics._optic import Optic, create_optic

if TYPE_CHECKING:
    from deepinv.physics import LinearPhysics


def linear_physics(optic: str | Optic, *, seed: int = 0) -> "LinearPhysics":
    """The optic's noise-free part, on float32 linear light (frames, 1 or 3, height, width).

    `seed` is the hardware's, unless the spec has one.
    """
    from deepinv.physics import LinearPhysics  # takes seconds

    camera = create_optic(optic, seed=seed) if isinstance(optic, str) else optic
    # deepinv passes its solvers' own options on to the operator.
    return LinearPhysics(
        A=lambda light, **_: camera.transmit(light),
        A_adjoint=lambda measured, **_: camera.adjoint(measured),
    )

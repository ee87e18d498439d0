"""Flesh and clothes on a skeleton: tapered capsules, some stretched sideways."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from veilcam.synth._geometry import Array, unit
from veilcam.synth.scene._figures import Figure
from veilcam.synth.scene._skeleton import HEEL_RADIUS_M, RIGHT, TOE_RADIUS_M, Joint

SEAT, THIGHS, SHINS = 0, [6, 13], [7, 14]  # among the capsules of a figure


@dataclass(frozen=True, eq=False)
class Body:
    """One posed figure. Each capsule is a ball swept from one end to the other.

    In a moving body, `ends_m` and `across` have an axis of instants in front.
    """

    ends_m: Array  # (capsules, 2, 3)
    radii_m: Array  # (capsules, 2)
    across: Array  # (capsules, 3), the unit vector along which a capsule is stretched
    stretch: Array  # (capsules,), 1 for a round one
    colours: Array  # (capsules, 3)


def joined(bodies: Sequence[Body]) -> Body:
    return Body(
        np.concatenate([body.ends_m for body in bodies], -3),
        np.concatenate([body.radii_m for body in bodies]),
        np.concatenate([body.across for body in bodies], -2),
        np.concatenate([body.stretch for body in bodies]),
        np.concatenate([body.colours for body in bodies]),
    )


def dress(figure: Figure, joints_m: Array) -> list[Body]:
    """A body for each pose in (instants, joints, 3)."""
    body = moving_body(figure, joints_m)
    poses = zip(body.ends_m, body.across, strict=True)
    return [replace(body, ends_m=ends_m, across=across) for ends_m, across in poses]


def moving_body(figure: Figure, joints_m: Array) -> Body:
    """One body that goes through the poses (instants, joints, 3)."""
    pelvis, waist, chest, head, chin = joints_m[:, : Joint.HIP].swapaxes(0, 1)
    hips = unit(joints_m[:, Joint.HIP] - joints_m[:, Joint.HIP + RIGHT])
    shoulders = unit(joints_m[:, Joint.SHOULDER] - joints_m[:, Joint.SHOULDER + RIGHT])
    top, trousers, skin = figure.top_colour, figure.trouser_colour, figure.skin_colour
    trunk, limb = figure.girth, figure.girth**0.6
    ends, radii, acrosses, stretches, colours = [], [], [], [], []

    def add(
        start: Array,
        end: Array,
        radii_m: tuple[float, float],
        colour: Array,
        across: Array = hips,
        stretch: float = 1.0,
    ) -> None:
        ends.append((start, end))
        radii.append(radii_m)
        acrosses.append(across)
        stretches.append(stretch)
        colours.append(colour)

    def between(start: Array, end: Array, fraction: float) -> Array:
        return start + fraction * (end - start)

    ribs = between(waist, chest, 0.8)
    add(pelvis, waist, (0.108 * trunk, 0.09 * trunk), trousers, hips, 1.48 / trunk**0.3)
    belt = between(pelvis, waist, 0.7)
    add(belt, between(waist, chest, 0.2), (0.106 * trunk, 0.1 * trunk), top, hips, 1.4)
    add(waist, ribs, (0.098 * trunk, 0.11 * trunk**0.8), top, shoulders, 1.46)
    add(chest, between(head, chin, 0.5), (0.052 * limb, 0.046 * limb), skin)
    add(head, chin, (0.085, 0.06), skin)
    add(between(head, chin, -0.15), between(head, chin, -0.2), (0.087, 0.085), figure.hair_colour)
    for offset in (0, RIGHT):
        side_m = joints_m[:, Joint.HIP + offset : Joint.HIP + offset + RIGHT].swapaxes(0, 1)
        hip, knee, ankle, heel, toe, shoulder, elbow, wrist, fingers = side_m
        add(hip, knee, (0.085 * limb, 0.06 * limb), trousers)
        add(knee, ankle, (0.06 * limb, 0.04 * limb), trousers)
        add(heel, toe, (HEEL_RADIUS_M, TOE_RADIUS_M), figure.shoe_colour)
        add(between(chest, head, 0.08), shoulder, (0.062 * limb, 0.052 * limb), top)
        add(shoulder, elbow, (0.052 * limb, 0.043 * limb), top)
        add(elbow, wrist, (0.04 * limb, 0.029 * limb), top if figure.long_sleeves else skin)
        add(between(wrist, fingers, 0.35), fingers, (0.034, 0.026), skin)

    return Body(
        np.array(ends).transpose(2, 0, 1, 3),
        np.array(radii) * figure.scale,
        np.stack(acrosses, axis=1),
        np.array(stretches),
        np.array(colours),
    )

"""One figure's part in a still: where it is, its pose and what it holds."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from veilcam.synth._geometry import Array, Place, rotation
from veilcam.synth.scene._body import Body, dress, joined
from veilcam.synth.scene._figures import Figure
from veilcam.synth.scene._skeleton import STANDING_PELVIS_M, solve
from veilcam.synth.stills._props import Prop

Pose = dict[str, ArrayLike]  # the skeleton's controls that differ from standing

_LIMB: Pose = {"toes": (0, 0), "loose": 0, "hand": (0.04, 0.05, -0.54), "elbow": 10}
_LIMB |= {"reach": (0, 0, 0), "grip": 0}
_STANDING: Pose = {
    "pelvis": (0, 0, STANDING_PELVIS_M),
    "tilt": (0, 0, 0, 0),
    "spine": (2, 0, 0),
    "head": (0, 0, 0),
    "foot_l": (0, 0.11, 0),
    "foot_r": (0, -0.11, 0),
} | {f"{name}_{side}": value for name, value in _LIMB.items() for side in "lr"}
# How far each control strays either way, so that no two poses are alike.
_PLAY: Pose = {"tilt": (4, 2, 2, 3), "spine": (5, 4, 7), "head": (8, 5, 14), "toes": (12, 0)}
_PLAY |= {"foot": (0.05, 0.025, 0), "hand": 0.03, "elbow": 10}


@dataclass(frozen=True)
class Role:
    place: Place
    pose: Pose
    props: tuple[Prop, ...] = ()


@dataclass(frozen=True)
class Act:
    """The first role is the main actor's."""

    roles: list[Role]
    scenery: list[Body] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Posed:
    joints_m: Array
    body: Body
    with_props: Body


def perform(rng: Generator, figure: Figure, role: Role) -> Posed:
    """A variation of the role, with either hand leading."""
    controls = {}
    for name, value in (_STANDING | role.pose).items():
        row = np.array(value, dtype=float).reshape(1, -1)
        play = np.asarray(_PLAY.get(name.partition("_")[0], 0))
        controls[name] = row + play * rng.uniform(-1, 1, row.shape)
    joints_m = solve(figure, controls)
    (body,) = dress(figure, joints_m)
    with_props = joined([body, *(prop(rng, joints_m[0]) for prop in role.props)])
    axes = rotation("z", [role.place.heading_deg]) * (1, rng.choice((-1, 1)), 1)
    origin_m = np.array([role.place.x_m, role.place.y_m, 0])

    def placed(local: Body) -> Body:
        return replace(local, ends_m=local.ends_m @ axes.T + origin_m, across=local.across @ axes.T)

    return Posed(joints_m[0] @ axes.T + origin_m, placed(body), placed(with_props))


def both_hands(hand_m: ArrayLike, elbow_deg: float = 10) -> Pose:
    return {"hand_l": hand_m, "hand_r": hand_m, "elbow_l": elbow_deg, "elbow_r": elbow_deg}


def stride(ahead_m: float, half_width_m: float = 0.12) -> Pose:
    return {"foot_l": (ahead_m, half_width_m, 0), "foot_r": (-ahead_m, -half_width_m, 0)}

"""Actors and bystanders put in a room so that the camera sees every one."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from veilcam.synth._geometry import Array, Place, Z
from veilcam.synth.renderer._render import Renderer
from veilcam.synth.scene._body import Body
from veilcam.synth.scene._figures import Figure
from veilcam.synth.scene._skeleton import RIGHT, Joint
from veilcam.synth.stills._activities import Activity
from veilcam.synth.stills._normal import stand_by
from veilcam.synth.stills._props import water
from veilcam.synth.stills._roles import Posed, perform
from veilcam.synth.stills._washrooms import Washroom, in_frame

_PROBE_PX = 48  # visibility is judged at one size, so an image is staged alike at every size
_LEAST_SEEN, _MOST_OVERLAP = 0.8, 0.06  # fractions of a figure's silhouette
_TRIES, _TRIES_PER_BYSTANDER = 150, 8
_APART_M = 0.6
_HANDS = [joint + side for joint in (Joint.WRIST, Joint.FINGERS) for side in (0, RIGHT)]
_COLUMN_M = np.linspace(0.1, 1.7, 7)[:, None] * Z


def stage(
    rng: Generator, washroom: Washroom, activity: Activity, figures: Sequence[Figure]
) -> tuple[list[Posed], list[Body]] | None:
    """The figures, actors first, and the scenery; or None if they do not fit this room."""
    probe = Renderer(washroom.room, _PROBE_PX, _PROBE_PX)
    running = [water(rng, under) for under in washroom.stations.get("running", [])]
    for _ in range(_TRIES):
        act, group = activity.draw(rng, washroom), _Group(washroom, probe)
        parts = zip(figures, act.roles, strict=False)
        if not all(group.admit(perform(rng, figure, role)) for figure, role in parts):
            continue
        group.keep_in_view(act.scenery)
        if all(group.admit_bystander(rng, figure) for figure in figures[activity.actors :]):
            return group.members, act.scenery + running
    return None


class _Group:
    """Figures that are in frame, clear of the fixtures, and hidden by nothing."""

    def __init__(self, washroom: Washroom, probe: Renderer) -> None:
        self._washroom, self._probe = washroom, probe
        self.members: list[Posed] = []
        self._outlines: list[Array] = []

    def admit(self, posed: Posed) -> bool:
        room = self._washroom.room
        if not in_frame(room.camera, posed.with_props.ends_m, 0.015).all():
            return False
        if room.obstructs(np.delete(posed.joints_m, _HANDS, axis=0), 0.02).any():
            return False
        outline, seen = self._probe.silhouette(posed.with_props)
        if seen.sum() < _LEAST_SEEN * outline.sum():
            return False
        for other in self._outlines:
            if (outline & other).sum() > _MOST_OVERLAP * min(outline.sum(), other.sum()):
                return False
        self.members.append(posed)
        self._outlines.append(outline)
        return True

    def keep_in_view(self, scenery: Sequence[Body]) -> None:
        self._outlines += [self._probe.silhouette(body)[1] for body in scenery]

    def admit_bystander(self, rng: Generator, figure: Figure) -> bool:
        for x_m, y_m, _ in rng.permutation(self._free_spots())[:_TRIES_PER_BYSTANDER]:
            role = stand_by(rng, self._washroom, Place(x_m, y_m, rng.uniform(0, 360)))
            if self.admit(perform(rng, figure, role)):
                return True
        return False

    def _free_spots(self) -> Array:
        """Away from everyone, on the floor and in the image."""
        spots_m = self._washroom.spots_m
        taken_m = [member.joints_m[: Joint.HEEL] for member in self.members]
        gaps_m = np.linalg.norm((spots_m[:, None] - np.concatenate(taken_m))[..., :2], axis=-1)
        covered = np.logical_or.reduce(self._outlines)
        pixels, _ = self._washroom.room.camera.project(spots_m[:, None] + _COLUMN_M, *covered.shape)
        columns, rows = pixels.astype(int).T
        return np.asarray(spots_m[(gaps_m.min(1) > _APART_M) & ~covered[rows, columns].any(0)])

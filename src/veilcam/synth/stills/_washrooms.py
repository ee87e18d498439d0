"""A small tiled room under a camera. Nothing here knows the activity or the people."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.random import Generator

from veilcam.synth._colours import draw_colour, draw_wood
from veilcam.synth._geometry import Array, Place, X, Z, unit
from veilcam.synth.scene._camera import Camera
from veilcam.synth.scene._figures import REFERENCE_HEIGHT_M
from veilcam.synth.scene._rooms import Finish, Light, Room, draw_light
from veilcam.synth.stills import _fixtures as fixtures
from veilcam.synth.stills._fixtures import Fixture

RESTROOM, CHANGING_ROOM, SHOWER = SCENES = ("public restroom", "changing room", "public shower")

_FIGURE_FRACTION = (0.38, 0.65)  # of the frame's height, standing
_USER_M = np.array(list(product((0.0, 0.55), (-0.28, 0.28), (0, 1.95))))  # before a fixture
_OVER_PARTITION_M = (0.05, 0, 2.3)  # as high as a hand reaches
_STANDING_M = np.array([(0, 0, 0.05), (0, 0, 0.4), (0, 0, 0.9), (0, 0, 1.4), (0, 0, 1.85)])
_GRID_M, _LEAST_SPOTS = 0.1, 130
# Someone who merely stood this near to one of these would seem to be doing a labelled activity.
_RESERVED_M = {"entrance": 0.8, "sink": 0.55, "mirror": 0.65, "running": 0.55, "toilet": 0.5}


class SquareCamera(Camera):
    """Its view is square. A frame of another shape shows more."""

    def focal_px(self, width: int, height: int) -> float:
        return float(min(width, height) / (2 * np.tan(np.radians(self.vertical_fov_deg) / 2)))


@dataclass(frozen=True, eq=False)
class Washroom:
    scene: str
    room: Room
    stations: dict[str, list[Place]]  # by use: on a fixture's front, facing away from it
    spots_m: Array  # (spots, 3): open floor on which a standing figure is well framed


def draw_washroom(rng: Generator, scene: str) -> Washroom:
    """Fixtures line the far wall and the left one. The camera is high up, opposite their corner."""
    while True:
        size_m = rng.uniform((3.0, 3.6, 2.8), (3.5, 4.1, 3.0))
        placed = _line_walls(rng, size_m, *_draw_fixtures(rng, scene))
        stations = defaultdict(list)
        for place, fixture in placed:
            for use, ahead_m in fixture.uses.items():
                stations[use].append(place.moved(ahead_m))
        if scene == SHOWER:
            # One runs whatever the label, so that water alone says nothing.
            stations["running"] = [stations["shower"][rng.integers(len(stations["shower"]))]]
        users_m = np.concatenate([at.to_world(_USER_M) for use in stations.values() for at in use])
        tops_m = [at.to_world(_OVER_PARTITION_M) for at in stations.get("partition", [])]
        camera = _install_camera(rng, size_m, np.vstack([users_m, *tops_m]))
        pieces = [(place, fixture.piece) for place, fixture in placed]
        room = Room(
            size_m, *_draw_finishes(rng, scene), pieces, _draw_lamps(rng, size_m), camera, []
        )
        feet_m = np.array([at.to_world((0.35, 0, 0)) for use in stations.values() for at in use])
        if not _is_well_sized(camera, feet_m).all():
            continue
        if len(spots_m := _spots(room, stations)) >= _LEAST_SPOTS:
            return Washroom(scene, room, dict(stations), spots_m)


def in_frame(camera: Camera, points_m: Array, margin: float) -> Array:
    """For each point, whether it is at least this fraction of the frame from its edges."""
    fractions, _ = camera.project(points_m, 1, 1)
    return np.asarray((np.abs(fractions - 0.5) < 0.5 - margin).all(-1))


def _draw_fixtures(rng: Generator, scene: str) -> tuple[list[Fixture], list[Fixture]]:
    """Those of the far wall and of the left wall, each from their corner outward."""
    panel, top_m = fixtures.draw_panel(rng), rng.uniform(1.7, 1.8)
    shut = fixtures.cubicle(rng, panel, top_m, is_open=False)
    if scene == RESTROOM:
        stalls = [shut, fixtures.cubicle(rng, panel, top_m, is_open=True)]
        sink, dryer, door = fixtures.sink(rng), fixtures.dryer(rng), fixtures.entrance(rng)
        if rng.random() < 0.75:  # about half of those that can be framed
            return [*stalls, door], [dryer, sink]
        return [*stalls, sink, dryer], [door]
    if scene == CHANGING_ROOM:
        makers = (fixtures.lockers, fixtures.rack, fixtures.long_mirror)
        first, second, third = (makers[index](rng) for index in rng.permutation(3))
        return [fixtures.booth(rng), first, second], [third]
    bays = [fixtures.shower(rng, None), fixtures.shower(rng, panel)]
    return [shut, *bays] if rng.random() < 0.6 else [*bays, shut], []


def _line_walls(
    rng: Generator, size_m: Array, far: list[Fixture], left: list[Fixture]
) -> list[tuple[Place, Fixture]]:
    placed = []
    x_m, y_m = 0.0, size_m[1] - far[0].piece.depth_m - rng.uniform(0, 0.08)
    for fixture in far:
        placed.append((Place(x_m + fixture.piece.half_width_m, size_m[1], -90), fixture))
        x_m += 2 * fixture.piece.half_width_m + rng.uniform(0, 0.04)
    for fixture in left:
        placed.append((Place(0, y_m - fixture.piece.half_width_m, 0), fixture))
        y_m -= 2 * fixture.piece.half_width_m + 0.05
    return placed


def _install_camera(rng: Generator, size_m: Array, wanted_m: Array) -> Camera:
    """Aimed and zoomed so that it just takes in these points."""
    position_m = rng.uniform((0.6 * size_m[0], 0.1, 2.4), (size_m[0] - 0.1, 0.3, 2.75))
    camera = SquareCamera.aimed(position_m, wanted_m.mean(0), 90)
    for _ in range(2):
        slopes = 2 * camera.project(wanted_m, 1, 1)[0] - 1
        low, high = slopes.min(0), slopes.max(0)
        half = (high - low).max() / 2
        # Any height to spare goes to the floor, not to the wall above the heads.
        middle = np.array([(low[0] + high[0]) / 2, low[1] + 0.93 * half, 1])
        camera = SquareCamera.aimed(position_m, position_m + middle @ camera.axes, 90)
    fov_deg = np.degrees(2 * np.arctan(half * rng.uniform(1.0, 1.1)))
    return SquareCamera(camera.position_m, camera.axes, fov_deg)


def _is_well_sized(camera: Camera, feet_m: Array) -> Array:
    fractions, _ = camera.project(np.stack([feet_m, feet_m + REFERENCE_HEIGHT_M * Z]), 1, 1)
    heights = fractions[0, :, 1] - fractions[1, :, 1]
    return (heights > _FIGURE_FRACTION[0]) & (heights < _FIGURE_FRACTION[1])


def _spots(room: Room, stations: dict[str, list[Place]]) -> Array:
    x_m, y_m = np.meshgrid(*(np.arange(0.3, side_m, _GRID_M) for side_m in room.size_m[:2]))
    feet_m = np.column_stack([x_m.ravel(), y_m.ravel(), np.zeros(x_m.size)])
    for use, radius_m in _RESERVED_M.items():
        for front in stations.get(use, []):
            feet_m = feet_m[np.linalg.norm(feet_m - front.to_world(0.2 * X), axis=1) > radius_m]
    framed = in_frame(room.camera, feet_m[:, None] + _STANDING_M, 0.05).all(1)
    feet_m = feet_m[framed & _is_well_sized(room.camera, feet_m)]
    return np.asarray(feet_m[~room.obstructs(feet_m[:, None] + _STANDING_M[1:4], 0.25).any(1)])


def _draw_lamps(rng: Generator, size_m: Array) -> Light:
    """Brighter than a home's, and on the ceiling before the fixtures."""
    light, gain = draw_light(rng, size_m), rng.uniform(1.0, 1.35)
    gain /= (light.direct + light.ambient).mean()
    towards = unit(rng.uniform((-0.3, -1.0, 1.5), (1.0, -0.1, 2.6)))
    return replace(light, towards=towards, direct=gain * light.direct, ambient=gain * light.ambient)


def _draw_finishes(rng: Generator, scene: str) -> tuple[Finish, Finish]:
    """The floor's and the walls'."""
    floor = draw_colour(rng, value=(0.55, 0.85), saturation=(0, 0.2))
    walls = draw_colour(rng, value=(0.7, 0.95), saturation=(0, 0.2))
    tile_m, contrast = rng.uniform(0.2, 0.35), rng.uniform(0.1, 0.25)
    if scene != CHANGING_ROOM:
        pattern = "tiles" if scene == SHOWER else str(rng.choice(("tiles", "dado")))
        return Finish(floor, "tiles", 1.4 * tile_m, contrast), Finish(
            walls, pattern, tile_m, contrast
        )
    if rng.random() < 0.5:
        boards = (floor + draw_wood(rng)) / 2
        return Finish(boards, "planks", tile_m / 2, contrast), Finish(walls, "plain", 1, contrast)
    return Finish(floor, "plain", 1, contrast), Finish(walls, "plain", 1, contrast)

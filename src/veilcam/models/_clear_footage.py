"""Telling clear footage from footage that has passed a model's optic."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice, pairwise
from statistics import median

import numpy as np

from veilcam.data import Row, read_stills
from veilcam.formats import spec_name
from veilcam.media import SHARPNESS_SIDE, Frame, read_frames, sharpness
from veilcam.optics import Optic, recorded_origin, to_srgb
from veilcam.solvers import dead_leaves
from veilcam.tasks.base.footage import source_width

_MARGIN_TIMES, _MARGIN_PLUS = 1.6, 0.1  # real scenes differ from the generated one
_LEAST_MARGIN = 1.4
_CLEAR = 0.55  # sharpness that clear footage seldom falls below
_SHARP_SCENE = 1.0  # of usual clear footage
_FRAMES_TESTED, _EVERY = 90, 6
_ROWS_TESTED = 15
_SMALLEST_SIDE = 16


def sharpness_limit(optic: Optic, captured: float | None = None) -> float | None:
    """Return the `sharpness` above which a live camera is taken to have lost its optic.

    It is None for an optic that leaves images too sharp to be told from clear ones.

    Args:
        optic: A model's optic.
        captured: The sharpness of its training footage, if that was shot through a real optic.
    """
    if captured is not None:
        # Footage that was itself nearly clear gets a limit that such footage stays under.
        limit = min(_MARGIN_TIMES * captured + _MARGIN_PLUS, _CLEAR)
        return round(max(limit, _LEAST_MARGIN * captured), 3)
    if optic.motion_only or not (optic.imaging and optic.simulated):
        return None
    expected = _expected_sharpness(optic.at_source_width(640), optic.key, (96, 128), False)
    if _LEAST_MARGIN * expected > _CLEAR:
        return None
    return round(min(_MARGIN_TIMES * expected + _MARGIN_PLUS, _CLEAR), 3)


def looks_clear(rows: Sequence[Row], optic: Optic) -> bool:
    """Whether most of some rows, spread over `rows`, are too sharp to have passed `optic`."""
    if optic.motion_only or not (optic.imaging and optic.simulated):
        return False
    tested = [row for row in rows[:: 1 + len(rows) // _ROWS_TESTED] if row.path]
    return 2 * sum(_too_sharp(row, optic) for row in tested) > len(tested)


def _too_sharp(row: Row, optic: Optic) -> bool:
    assert row.path is not None
    origin = recorded_origin(row.path)
    if origin and optic.last_optic.name in map(spec_name, origin.spec.split("+")):
        return False
    if row.sample is None:
        frames = read_frames(row.path, start=row.start, end=row.end, longest_side=SHARPNESS_SIDE)
        images = [frame.pixels for frame in islice(frames, _FRAMES_TESTED)]
    else:
        images = list(read_stills([row], SHARPNESS_SIDE))
    if not images or min(size := images[0].shape[:2]) < _SMALLEST_SIDE:
        return False
    # A small image is sharper, pixel for pixel, so the optic is tried at the footage's own size.
    camera = optic.at_source_width(source_width(row))
    expected = _expected_sharpness(camera, optic.key, size, len(images) == 1)
    limit = _MARGIN_TIMES * expected + _MARGIN_PLUS
    return limit < _SHARP_SCENE and _sharpness(images) > limit


@lru_cache(16)
def _expected_sharpness(optic: Optic, _key: str, size: tuple[int, int], still: bool) -> float:
    scene = to_srgb(dead_leaves(*size))[0].permute(1, 2, 0).numpy()
    frames = [Frame(0, scene), Frame(0.1, scene)][: 1 if still else 2]
    return _sharpness([frame.pixels for frame in optic.record(frames)])


def _sharpness(images: Sequence[np.ndarray]) -> float:
    if len(images) > 1:
        return median(sharpness(*pair) for pair in islice(pairwise(images), 0, None, _EVERY))
    # Noise must not count as detail, so a still's even and odd rows stand for two frames.
    own = images[0]
    between = (own[:-2] + own[2:]) / 2
    odd = (np.arange(len(between)) % 2 == 1)[:, None, None]
    return sharpness(np.where(odd, own[1:-1], between), np.where(odd, between, own[1:-1]))

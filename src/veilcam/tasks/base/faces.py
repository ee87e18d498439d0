"""Faces in a study: whether its recordings show any, and that the simulation keeps them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from veilcam.attacks import METHODS, FacePlan, Method, plan_faces
from veilcam.audit import Surface
from veilcam.core.errors import InputError
from veilcam.data import Row
from veilcam.formats import AuditOptions
from veilcam.media import Frame, probe, read_frames, resize
from veilcam.optics import Optic
from veilcam.solvers import BucketSolver

_SMALLEST_RECOGNISED_PX = 30

_SHRUNK = (
    "The data shows faces that are large enough to recognise, but they are simulated at only "
    "{:.0f} pixels. Audit this optic with --task identity and without --size, which keeps them."
)

_without_faces: set[str] = set()  # so that a study searches them once, not once for each optic


def faces_in(rows: Sequence[Row], data_key: str, options: AuditOptions) -> FacePlan:
    """Return what the audit of these recordings is to do about faces."""
    if data_key in _without_faces or any(row.sample for row in rows):  # samples are eye crops
        return FacePlan()
    plan = plan_faces(partial(_middle_frame, rows), len(rows), options)
    if plan == FacePlan():
        _without_faces.add(data_key)
    return plan


def doubting_shrunk_faces(plan: FacePlan, size: tuple[int, int]) -> FacePlan:
    """Add a doubt if simulating at `size` loses faces that the camera itself may show."""
    side_px = plan.face_share * max(size)
    if not plan.embedder or side_px >= _SMALLEST_RECOGNISED_PX:
        return plan
    return replace(plan, doubts=[*plan.doubts, _SHRUNK.format(side_px)])


def with_sharp_undo(surface: Surface, optic: Optic, size: tuple[int, int]) -> Surface:
    """Behind a single pixel, have faces rebuilt with all the detail that the readings hold."""
    if optic.imaging or not surface.faces:
        return surface
    try:
        BucketSolver.check(optic)
    except InputError:  # too many patterns, so the surface's own inverse must do
        return surface
    return replace(surface, faces=replace(surface.faces, undo=partial(_rebuilt, optic, size)))


def _rebuilt(optic: Optic, size: tuple[int, int], readings: np.ndarray) -> np.ndarray:
    frames = _tikhonov(optic, optic.key).rebuild(Frame(0.0, row) for row in readings)
    return np.stack([resize(frame.pixels, *size) for frame in frames])


@lru_cache(1)
def _tikhonov(optic: Optic, _content: str) -> Method:
    method = METHODS["tikhonov"]()
    method.prepare(optic, exact=True)
    return method


def _middle_frame(rows: Sequence[Row], number: int) -> np.ndarray:
    row = rows[number]
    assert row.path is not None
    start, duration = row.start or 0.0, probe(row.path).duration or 0.0
    middle = (start + min(row.end or duration, duration)) / 2
    with suppress(InputError, StopIteration):  # one frame has no middle, and a header may be wrong
        return next(read_frames(row.path, start=max(middle, start), end=row.end)).pixels
    return next(read_frames(row.path, start=start, end=row.end)).pixels

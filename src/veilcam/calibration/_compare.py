"""How a camera has drifted between two calibrations."""

import math
from pathlib import Path

import numpy as np
from scipy import ndimage

from veilcam.calibration._fusion import LUMINANCE
from veilcam.calibration._targets import PLACES
from veilcam.core.errors import InputError, warn
from veilcam.formats import CameraProfile, Change, Drift, ModelSettings, PointSpread, Reading
from veilcam.optics import create_optic

_COLOUR_ERROR = 0.02


def compare_profiles(old: str | Path, new: str | Path) -> Drift:
    """Compare two profiles of a camera, and warn if it has become clearer.

    A change counts if it exceeds the two errors combined. Each error is at least 5% of MTF50 (15%
    at a point), 1 point of glare and 3% of transmittance. PSF similarity is the fraction of two
    cores' light that overlaps. Noise lowers it too, so it raises no warning.

    Args:
        old: The earlier profile, or the folder of a model that was trained with it.
        new: The later profile, or such a model.

    Returns:
        The change in each measured figure, and whether it exceeds the error of measurement.
    """
    before, after = _load(Path(old)), _load(Path(new))
    was, now = _readings(before), _readings(after)
    changes = {name: _change(was[name][0], *now[name]) for name in was}
    similarity = {
        place: _overlap(before.psfs[place], after.psfs[place])
        if place in before.psfs and place in after.psfs
        else None
        for place in PLACES
    }
    if lost := [
        name for name, change in changes.items() if change.new is None and change.old is not None
    ]:
        warn(f"lacks {', '.join(lost)}, so a change there would go unseen.", about=new)
    if clearer := [name for name, change in changes.items() if change.clearer]:
        warn(
            f"the film is clearer than before ({', '.join(clearer)}), so an audit of "
            "the earlier one may understate the leakage. Renew the film, or run the study again.",
            about=new,
            details=f"The earlier one is {old}.",
        )
    return Drift(clearer=bool(clearer), changes=changes, psf_similarity=similarity)


def _load(path: Path) -> CameraProfile:
    if not path.is_dir():
        return CameraProfile.load(path)
    settings = ModelSettings.load(path / "model.json")
    elements = create_optic(settings.resolved_optic, folder=path).elements
    files = [dict(element)["file"] for element in elements if element.name == "profile"]
    if len(files) != 1:
        raise InputError(
            f"{path}: its optic, {settings.optic}, does not hold exactly one profile. "
            "Name the profile of the camera that was audited."
        )
    return CameraProfile.load(files[0])


def _readings(profile: CameraProfile) -> dict[str, tuple[Reading | None, int]]:
    """Each with the sign of a change that shows more of the scene."""
    shift = profile.colour_shift or (None, None)
    red, blue = (Reading(value=ratio, error=_COLOUR_ERROR) if ratio else None for ratio in shift)
    return {
        "mtf50": (profile.mtf50, 1),
        "glare": (profile.glare, -1),
        "transmittance": (profile.transmittance, 1),
        "red_over_green": (red, 0),
        "blue_over_green": (blue, 0),
    } | {
        f"mtf50_{place}": (profile.psfs[place].mtf50 if place in profile.psfs else None, 1)
        for place in PLACES
    }


def _change(old: Reading | None, new: Reading | None, clearer_sign: int) -> Change:
    if old is None or new is None:
        return Change(old=old.value if old else None, new=new.value if new else None)
    step, error = new.value - old.value, math.hypot(old.error, new.error)
    return Change(
        old=old.value,
        new=new.value,
        error=error,
        drifted=abs(step) > error,
        clearer=step * clearer_sign > error,
    )


def _overlap(*psfs: PointSpread) -> float:
    reach = max(psf.pitch * psf.side / 2 for psf in psfs)
    places = np.mgrid[-reach:reach:257j, -reach:reach:257j]
    old, new = (
        ndimage.map_coordinates(
            np.tensordot(LUMINANCE, psf.kernel, 1),
            places / psf.pitch + psf.side // 2,
            order=1,
            mode="grid-constant",
        )
        for psf in psfs
    )
    return float(np.minimum(old / old.sum(), new / new.sum()).sum())

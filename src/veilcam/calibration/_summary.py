"""Profiles and their drift, as lines of text."""

from veilcam.calibration._targets import PLACES
from veilcam.formats import CameraProfile, Drift, Reading

_ABSENT = "not measured"
_PAPER_WIDTH_PX = 1920


def profile_lines(profile: CameraProfile) -> list[str]:
    sharpness, shift = profile.mtf50.value, profile.colour_shift
    rows = {
        "MTF50": f"{sharpness:.1f} ± {profile.mtf50.error:.1f} cycles per frame width "
        f"({sharpness / _PAPER_WIDTH_PX:.4f} per pixel at {_PAPER_WIDTH_PX} wide)",
        "glare": _percent(profile.glare),
        "transmittance": _percent(profile.transmittance),
        "colour shift": "red {:.2f}, blue {:.2f} of green".format(*shift) if shift else _ABSENT,
    }
    for place in PLACES:
        psf = profile.psfs.get(place)
        rows[f"PSF {place}"] = f"MTF50 {psf.mtf50.value:.1f}" if psf else _ABSENT
    return [f"{name:<18}{text}" for name, text in rows.items()]


def drift_lines(drift: Drift) -> list[str]:
    lines = [f"{'':<28}{'old':>14}{'new':>14}"]
    for name, change in drift.changes.items():
        style = ".1f" if "mtf50" in name else ".1%"
        old, new = (
            _ABSENT if value is None else format(value, style) for value in (change.old, change.new)
        )
        verdict = "clearer" if change.clearer else "drifted" if change.drifted else "within error"
        lines.append(f"{name:<28}{old:>14}{new:>14}  {'' if change.error is None else verdict}")
    for place, share in drift.psf_similarity.items():
        text = _ABSENT if share is None else f"{share:.0%}"
        lines.append(f"{f'PSF similarity {place}':<28}{text:>28}")
    return [line.rstrip() for line in lines]


def _percent(reading: Reading | None) -> str:
    return f"{reading.value:.1%} ± {reading.error:.1%}" if reading else _ABSENT

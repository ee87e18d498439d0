"""Words for the controls that tell the person from the recording, and for the rank figures."""

from collections.abc import Mapping, Sequence

from veilcam.formats import AuditResults, Estimate, Leak, Leakage, Results
from veilcam.report._wording import IDENTITY, percent

CONTROL_NAMES = {
    "person_only": "person alone",
    "scene_only": "nobody in view",
    "clear": "no optic",
    "clear_person_only": "person alone, no optic",
}
_CONTROLS_IN_WORDS = {
    "person_only": "on the person alone, with a background, light and framing that say nothing of "
    "them",
    "scene_only": "with nobody in view",
    "clear": "with no optic",
}
RANKS_KEY = (
    "Leakage counts the attacker's first guess (rank-1), and rank-5 any of its first five. Mean "
    "average precision (mAP) is the mean of 1 / the rank of the right person."
)
_NOT_SEPARATED = "The person could not be separated"
_NO_CREDIT = (
    "The optic gets no credit here: even without one, no attacker clearly knows the person from "
    "this surface."
)
_MOST_QUOTED = 3


def control_figures(leak: Leak) -> dict[str, Estimate]:
    """Return the controls that were measured, by their plain names."""
    return {words: found for name, words in CONTROL_NAMES.items() if (found := getattr(leak, name))}


def controls_key(leaks: Sequence[Leak]) -> str:
    """Return the explanation of those controls that any of `leaks` has; empty if none has any."""
    run = {
        name: f"{words} ({name})"
        for name, words in _CONTROLS_IN_WORDS.items()
        if any(getattr(leak, name) for leak in leaks)
    }
    if not run:
        return ""
    *first, last = run.values()
    listed = "; ".join([*first, f"and {last}"]) if first else last
    compared = ", and optics are compared on the person alone" * ("person_only" in run)
    return f"The same attack is run {listed}. The verdict counts every cue{compared}."


def rank_figures(leak: Leak) -> dict[str, Estimate]:
    if leak.mean_average_precision is None:
        return {}
    figures = {"rank-5": leak.top_k.get(5), "mAP": leak.mean_average_precision}
    return {name: found for name, found in figures.items() if found}


def control_remarks(leak: Leak) -> list[str]:
    """Return why a control is missing, and that the optic has earned no credit if it has not."""
    missing = [note for note in leak.notes if note.startswith(_NOT_SEPARATED)]
    return missing + [_NO_CREDIT] * leak.clear_fails


def recording_warnings(leakages: Mapping[str, Leakage]) -> list[str]:
    """Return one warning if people are identified with nobody in the frame, or else none.

    Args:
        leakages: The findings of each setting, by its name. An audit's name is empty.
    """
    worst = []
    for name, leakage in leakages.items():
        found = [
            (leak.scene_only.value, f"{surface} with {name}" if name else surface, leak)
            for surface, leaks in leakage.items()
            if (leak := leaks.get(IDENTITY)) and leak.scene_only and leak.recording_explains
        ]
        worst += found[:1]  # the surface nearest the sensor
    if not worst:
        return []
    worst.sort(key=lambda entry: -entry[0])
    figures = [
        f"{percent(scene)} from the {where}, against {percent(leak.value)} with the person there"
        for scene, where, leak in worst[:_MOST_QUOTED]
    ]
    if more := len(worst[_MOST_QUOTED:]):
        figures.append(f"likewise with {more} more")
    leak = worst[0][2]
    advice = (
        "Read person_only for that, or record everybody in the same conditions."
        if leak.person_only
        else "The person could not be separated, so somebody who keeps still may be in view."
    )
    return [
        "The recording itself identifies people. With nobody in the frame, the background, light "
        f"or framing still tells who it is (scene_only: {'; '.join(figures)}; guessing: "
        f"{percent(leak.baseline)}). So identity leakage here does not show how well the person is "
        f"hidden. {advice}"
    ]


def leading_warnings(results: Results | AuditResults) -> list[str]:
    """Return the warnings that come before the answer, since they change what it means."""
    return recording_warnings(_leakages(results))


def short_recording_warning(results: Results | AuditResults) -> str:
    """Return the leading warning in a few plain words; empty if there is none."""
    explained = [
        (leak.scene_only.value, leak.baseline)
        for leakage in _leakages(results).values()
        for leaks in leakage.values()
        if (leak := leaks.get(IDENTITY)) and leak.scene_only and leak.recording_explains
    ]
    if not explained:
        return ""
    named, guessing = map(percent, max(explained))
    return (
        f"The room, light or framing tells who it is even with nobody in view ({named} of the "
        f"time; guessing: {guessing}). So a leak below may be the recording's, not the person's."
    )


def _leakages(results: Results | AuditResults) -> dict[str, Leakage]:
    if isinstance(results, AuditResults):
        return {"": results.leakage}
    return {setting.name: setting.leakage for setting in results.settings}


def other_warnings(results: Results | AuditResults) -> list[str]:
    leading = leading_warnings(results)
    return [warning for warning in results.warnings if warning not in leading]

"""Arguments of a rendering run, checked before any work."""

from collections.abc import Sequence
from numbers import Integral, Real

from veilcam.core.errors import InputError
from veilcam.formats import SynthSettings
from veilcam.synth.capture import Take

_WHOLE_NUMBERS = {
    "people": (1, 10_000),
    "takes": (1, 10_000),
    "fps": (1, 240),
    "width": (16, 1920),
    "height": (16, 1920),
    "rooms": (1, 1_000_000),
    "seed": (0, 2**64 - 1),
}
_MAX_FILES, _MAX_SECONDS = 1_000_000, 86_400
# Each split needs a person, a normal image and an abnormal one.
_FOR_THREE_SPLITS = {"people": (3, 10_000), "images": (6, _MAX_FILES)}


def scene_settings(
    actions: Sequence[str] | None, seconds: float, known: Sequence[str], **numbers: int
) -> SynthSettings:
    settings = _checked(seconds, numbers, task="action")
    actions = known if actions is None else actions
    names = [actions] if isinstance(actions, str) else list(dict.fromkeys(actions))
    unknown = [repr(name) for name in names if name not in known]
    if unknown or not names:
        cause = f"There is no action {' or '.join(unknown)}" if unknown else "No action is given"
        raise InputError(f"{cause}. Choose from {', '.join(known)}.")
    settings.actions = names
    _check_count(settings, len(names), "clips", "people or takes")
    return settings


def captured_settings(
    captured: Sequence[Take], actions: Sequence[str] | None, seconds: float | None, **numbers: int
) -> SynthSettings:
    names: dict[str, list[str]] = {}
    for take in captured:
        names.setdefault(take.label, []).append(take.name)
    longest_s = max(2.0, *(take.seconds for take in captured))  # two frames at any rate
    settings = scene_settings(
        actions, longest_s if seconds is None else seconds, sorted(names), **numbers
    )
    settings.motions = {label: names[label] for label in settings.actions}
    settings.whole_takes = seconds is None
    return settings


def eye_settings(seconds: float, **numbers: int) -> SynthSettings:
    settings = _checked(seconds, numbers, task="gaze")
    _check_count(settings, settings.frames, "stills", "people, takes, seconds or fps")
    return settings


def still_settings(**numbers: int) -> SynthSettings:
    whole = _whole(numbers, _WHOLE_NUMBERS | _FOR_THREE_SPLITS)
    one_frame = {"task": "describe", "actions": [], "takes": 1, "seconds": 1.0, "fps": 1}
    return SynthSettings.model_validate(whole | one_frame)


def _whole(numbers: dict[str, int], limits: dict[str, tuple[int, int]]) -> dict[str, int]:
    for name, value in numbers.items():
        least, most = limits[name]
        if not isinstance(value, Integral) or not least <= int(value) <= most:
            raise InputError(f"{name} is {value!r}. Give a whole number from {least} to {most}.")
    return {name: int(value) for name, value in numbers.items()}


def _checked(seconds: float, numbers: dict[str, int], task: str) -> SynthSettings:
    whole = _whole(numbers, _WHOLE_NUMBERS)
    fps = numbers["fps"]
    if not (isinstance(seconds, Real) and 0 < seconds <= _MAX_SECONDS):
        raise InputError(f"seconds is {seconds!r}. Give a length above 0, up to {_MAX_SECONDS}.")
    if round(seconds * fps) < 2:
        raise InputError(f"seconds is {seconds!r}. Give enough for two frames at {fps} a second.")
    rest = {"task": task, "actions": [], "seconds": float(seconds)}
    return SynthSettings.model_validate(whole | rest)


def _check_count(settings: SynthSettings, per_take: int, files: str, to_lower: str) -> None:
    if (count := settings.people * settings.takes * per_take) > _MAX_FILES:
        raise InputError(f"{count} {files} is over the limit of {_MAX_FILES}. Lower {to_lower}.")

"""A model's rules, as one camera's settings change them."""

from collections.abc import Mapping, Sequence

from veilcam.core.errors import InputError
from veilcam.formats import Kind, LiveSettings, Rule
from veilcam.formats.watch import CameraSettings
from veilcam.watch._labels import FALL, NO_MOVEMENT, PERSON_DOWN, UP_AGAIN
from veilcam.watch.detection._health import FAULTS


def event_rules(model: LiveSettings, camera: CameraSettings) -> dict[str, Rule]:
    """Return the rule of each of the model's events, by label, including those that are off.

    Args:
        model: The exported model's settings.
        camera: Its `events` change the rules. To name an event there switches it on, unless
            `enabled` is false.
    """
    rules = {label: signal.rule for label, signal in model.events.items()}
    if model.down:  # getting up ends it, unless the user asks for a latch
        rules[PERSON_DOWN] = model.down.model_copy(update={"alarm": True, "latch": False})
    unknown = camera.events.keys() - rules.keys()
    if unknown := {name for name in unknown if name != PERSON_DOWN or camera.events[name].enabled}:
        raise InputError(
            f"{camera.name}: its model has no event {', '.join(sorted(unknown))}. "
            f"Use {', '.join(rules)}."
        )
    for label in camera.events.keys() & rules.keys():
        changes = camera.events[label].model_dump(exclude_unset=True)
        rules[label] = rules[label].model_copy(update={"enabled": True} | changes)
    return rules


def event_kinds(
    rules: Mapping[str, Rule], camera: CameraSettings, published: Sequence[str] | None
) -> dict[str, Kind]:
    """Return every label that a camera can raise. A policy has `published` labels."""
    on = {label: rule for label, rule in rules.items() if rule.enabled}
    kinds: dict[str, Kind] = {
        label: "alarm" if rule.alarm else "activity" for label, rule in on.items()
    }
    if published is not None:
        activities = [label for label in published if label in on or label not in rules]
        alarms = {label: kind for label, kind in kinds.items() if kind == "alarm"}
        kinds = {**dict.fromkeys(activities, "activity"), **alarms}
    elif PERSON_DOWN in kinds and kinds.get(FALL) == "alarm":
        kinds[UP_AGAIN] = "activity"
    if camera.no_movement_minutes:
        kinds[NO_MOVEMENT] = "alarm"
    return kinds | dict.fromkeys(FAULTS, "health")

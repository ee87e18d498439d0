"""Warnings that follow from a study's figures."""

from collections.abc import Sequence

from veilcam.formats import Goal, Setting
from veilcam.study.conclusions._figures import no_leak_found
from veilcam.study.conclusions._sentences import filled


def control_warnings(settings: Sequence[Setting], goal: Goal) -> list[str]:
    """Warnings that the task can be done without looking at what it is about."""
    return [
        filled(goal.metric.giveaway, setting.optic, setting.utility, goal)
        for setting in settings
        if setting.utility and setting.utility.still_gives_label_away
    ]


def readable_image_warnings(settings: Sequence[Setting]) -> list[str]:
    """No verdict says what a person can see in an image.

    Not even inversion does: where inputs look alike, a readable image may not pick its source.
    """
    passed = [setting.optic for setting in settings if "reconstruction" in no_leak_found(setting)]
    if not passed:
        return []
    return [
        f"With {', '.join(passed)}, no leak was found in the reconstruction, yet it is an image of "
        "the room, and anyone with the sensor's stream can make it. A person or a face recogniser "
        "may see more in it than these attackers did. Look at it with --show-clear."
    ]

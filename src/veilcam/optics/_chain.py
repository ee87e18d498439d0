"""The order of a spec's links: optics, a sensor, and then the steps that follow it."""

from collections.abc import Sequence
from itertools import pairwise

from veilcam.core.errors import InputError
from veilcam.optics._element import Element, LinearOptic
from veilcam.optics._image_sensor import ImageSensor, stated_sensor_keys
from veilcam.optics._sensor import Sensor
from veilcam.optics.processing._step import Step


def chained(elements: Sequence[Element], subject: str) -> tuple[Element, ...]:
    """Refuse an order that no camera has, and give `sensor` the keys of the optic before it."""
    links = list(elements[:1])
    for before, element in pairwise(elements):
        if not before.imaging:
            fix = f"Leave {element.name} out." if _stage(element) else "Put it last."
            raise InputError(f"{subject}: single-pixel gives no picture to pass on. {fix}")
        if _stage(before) and _stage(element) <= _stage(before):
            raise InputError(
                f"{subject}: {element.name} cannot follow {before.name}. Write the optics first, "
                "and then at most one each of: sensor; difference or events; h264."
            )
        inherits = isinstance(element, ImageSensor) and isinstance(before, Sensor)
        links.append(_inheriting(element, before, subject) if inherits else element)
    return tuple(links)


def _stage(element: Element) -> int:
    if isinstance(element, Step):
        return 2 if element.motion_only else 3
    return int(isinstance(element, ImageSensor))


def _inheriting(sensor: Element, before: Element, subject: str) -> Element:
    assert isinstance(before, Sensor)
    stated = stated_sensor_keys(before)
    keys = {name: stated[name] for name in stated.keys() - sensor.model_fields_set}
    if isinstance(before, LinearOptic) and "noise" in keys:
        if keys["noise"]:
            raise InputError(
                f"{subject}: sensor has shot and read noise, in place of the noise of "
                f"{before.name}. Leave that key out, and set electrons and read_noise."
            )
        keys["noise"] = False
    return sensor.model_copy(update=keys)

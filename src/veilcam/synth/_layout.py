"""The names in a rendered folder. They follow from its settings alone."""

from collections.abc import Iterator
from itertools import product

from veilcam.formats import SynthSettings


def subject(person: int) -> str:
    return f"p{person + 1:02d}"


def take_name(person: int, take: int) -> str:
    return f"{subject(person)}-{take + 1:02d}"


def clip_path(action: str, person: int, take: int) -> str:
    name = take_name(person, take)
    return f"{action}/{name.replace('p', 'e') if action == 'empty' else name}.mp4"


def still_path(person: int, take: int, index: int) -> str:
    return f"{take_name(person, take)}/{index:06d}.png"


def image_name(index: int) -> str:
    return f"{index + 1:06d}"


def image_path(index: int) -> str:
    return f"images/{image_name(index)}.png"


def clips(settings: SynthSettings) -> Iterator[tuple[str, int, int]]:
    return product(settings.actions, range(settings.people), range(settings.takes))


def takes_of(settings: SynthSettings) -> Iterator[tuple[int, int]]:
    return product(range(settings.people), range(settings.takes))


def media_paths(settings: SynthSettings) -> Iterator[str]:
    if settings.task == "action":
        return (clip_path(*clip) for clip in clips(settings))
    if settings.task == "describe":
        return map(image_path, range(settings.images or 0))
    frames = range(settings.frames)
    return (still_path(*take, index) for take in takes_of(settings) for index in frames)

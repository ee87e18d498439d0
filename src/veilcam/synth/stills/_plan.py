"""What each image shows, dealt out so that only the activity tells normal from abnormal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

from numpy.random import Generator

from veilcam.synth._streams import stream
from veilcam.synth.stills._activities import ABNORMAL, NOBODY, NORMAL, Activity
from veilcam.synth.stills._washrooms import SCENES

_HELD_OUT_FRACTION, _EMPTY_FRACTION, _MOST_PEOPLE = 0.1, 0.08, 4


@dataclass(frozen=True, slots=True)
class Shot:
    split: str
    scene: str
    activity: Activity
    people: int
    person: int | None  # the main actor's index in the cast


def plan_shots(images: int, people: int, seed: int) -> Iterator[Shot]:
    held_images = 2 * max(1, round(images * _HELD_OUT_FRACTION / 2))  # even, to halve exactly
    held_people = max(1, round(people * _HELD_OUT_FRACTION))
    first_val, first_test = people - 2 * held_people, people - held_people
    for split, count, cast in (
        ("train", images - 2 * held_images, range(first_val)),
        ("val", held_images, range(first_val, first_test)),
        ("test", held_images, range(first_test, people)),
    ):
        yield from _plan_split(stream(seed, f"plan for {split}"), split, count, cast)


def _plan_split(rng: Generator, split: str, images: int, cast: range) -> list[Shot]:
    abnormal, empty = images // 2, round(images * _EMPTY_FRACTION)
    normal = images - abnormal - empty
    # Both classes step through scenes and counts from the same start. As 3 and 4 share no
    # factor, every 12 steps hold each pair once.
    start = int(rng.integers(len(SCENES) * _MOST_PEOPLE))
    cells = [
        (SCENES[step % len(SCENES)], 1 + step % _MOST_PEOPLE)
        for step in range(start, start + images - abnormal)
    ]
    shots = [Shot(split, scene, NOBODY, 0, None) for scene, _ in cells[normal:]]
    for activities, count in ((NORMAL, normal), (ABNORMAL, abnormal)):
        actors = rng.permutation([person for person, _ in zip(cycle(cast), range(count))])
        for dealt, person in zip(_deal(rng, activities, cells[:count]), actors, strict=True):
            shots.append(Shot(split, *dealt, int(person)))
    return [shots[index] for index in rng.permutation(len(shots))]


def _deal(
    rng: Generator, activities: Sequence[Activity], cells: list[tuple[str, int]]
) -> Iterator[tuple[str, Activity, int]]:
    """The scene's rarest activity so far. Lone figures go first, so that pairs can catch up."""
    used: Counter[tuple[str, str]] = Counter()
    for scene, people in sorted(cells, key=lambda cell: cell[1] > 1):
        fitting = [
            option for option in activities if scene in option.scenes and option.actors <= people
        ]
        rarity = [used[scene, option.label] + rng.random() for option in fitting]
        activity = fitting[rarity.index(min(rarity))]
        used[scene, activity.label] += 1
        yield scene, activity, people

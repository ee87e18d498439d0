"""The two sides, split by room and by person. Designs are chosen on the development side alone.

    python benchmarks/starter/sides.py DATA

prints the captured takes that belong to neither side, on which a starter may be trained.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from veilcam.data import load_dataset
from veilcam.synth.capture import load_takes

INTERACTIONS, MOCAP, PEOPLE = "ut-interaction", "cmu-mocap", "weizmann"
# The capture of these is damaged.
_DAMAGED = {"111_06", "111_07", "111_08", "111_21", "140_03", "140_04"}


class Side(NamedTuple):
    rooms: tuple[str, ...]  # data sets of falls and daily life
    sequences: int  # UT-Interaction's odd ones (1) or even ones (0)
    # CMU's subject numbers. It publishes no performers' ids, so numbers that may be one person or
    # one sitting, to judge by their titles, are kept together.
    subjects: tuple[int, ...]
    seed: int  # of its first rendered room


SIDES = {
    "development": Side(("urfall", "up-fall"), 1, (49, 55, 56, 64, 91, 104, 136, 143), 1_000_000),
    "test": Side(
        ("le2i", PEOPLE), 0, (5, 7, 8, 18, 19, 20, 21, 22, 23, 69, 79, 80, 115, 133), 2_000_000
    ),
}


def clips(data, folder, side):
    """Return the side's rows of one data set. Those of one person, if known, are one group."""
    rows = load_dataset(data / folder).rows
    if folder == INTERACTIONS:
        rows = [row for row in rows if int(row.group.removeprefix("seq")) % 2 == side.sequences]
    return [replace(row, group=f"{folder}/{row.subject or row.group}") for row in rows]


def daily_takes(data, side):
    """Return the side's takes, less falls, blows, and stairs, for which no prop is drawn."""
    return [
        take
        for take in load_takes(data / MOCAP)
        if _subject(take.name) in side.subjects
        and not (take.falls or take.label == "strike" or take.leaves_floor)
    ]


def training_files(data):
    held_out = {subject for side in SIDES.values() for subject in side.subjects}
    return [
        file
        for file in sorted((data / MOCAP).glob("*.bvh"))
        if _subject(file.name) not in held_out and file.stem not in _DAMAGED
    ]


def _subject(name):
    return int(name.partition("_")[0])


if __name__ == "__main__":
    print(*training_files(Path(sys.argv[1])), sep="\n")

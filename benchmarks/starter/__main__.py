"""Measure a starter model behind simulated film, and print the tables of its card.

    python benchmarks/starter MODEL DATA --side development --conditions good dim --parts falls

DATA holds urfall, up-fall, le2i, weizmann, ut-interaction and cmu-mocap. Choose designs and
thresholds on the development side, and run the test side once, at the end (see sides.py).

Parts:
  falls    falls caught, and daily clips with any alarm that is on by default
  down     `person-down`, with each clip's last frame held for 40 s under fresh sensor noise
  fights   UT-Interaction's kicks, punches and pushes, and false fights in every other clip
  takes    false alarms on captured daily motion, each take rendered in a room of its own
  days     false alarms in rendered ordinary life, ten minutes in each room
  leakage  the audit of the scores on Weizmann, which belongs to the test side
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import parts
from conditions import CONDITIONS
from figures import Figure, markdown
from sides import INTERACTIONS, PEOPLE, SIDES
from watcher import THRESHOLDS, Watcher

import veilcam
from veilcam.formats import LIVE_SETTINGS
from veilcam.watch import PERSON_DOWN, LiveModel

PARTS = {
    "falls": ("Falls", parts.falls),
    "down": ("Person down, by model-labelled endings", parts.down),
    "fights": ("Fights", parts.fights),
    "takes": ("Captured daily motion, rendered", parts.ordinary),
    "days": ("Ordinary life, rendered", parts.ordinary),
}
NOTE = """Intervals are 95%. They count UP-Fall's two views of a take as one, and likewise each \
person of Weizmann and each sequence of UT-Interaction. They do not allow for other rooms. UR Fall \
and UT-Interaction were recorded at 30 frames a second, Le2i and Weizmann at 25, and UP-Fall at \
18, so a faster camera repeats frames. The model takes at most {:g} a second from any camera."""


def arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path, help="A folder with watch.json.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--side", choices=SIDES, required=True)
    parser.add_argument(
        "--conditions",
        nargs="+",
        choices=CONDITIONS,
        help="By default all for falls and down, and good light for the other parts.",
    )
    parser.add_argument("--parts", nargs="+", choices=[*PARTS, "leakage"], help="By default all.")
    parser.add_argument("--hours", type=float, default=3, help="Of ordinary life (3).")
    parser.add_argument("--cache", type=Path, help="Keeps the filmed footage for the next run.")
    parser.add_argument("--clips", type=Path, help="Gets what each clip raised, as JSON lines.")
    parser.add_argument("--store", action="store_true", help="Write the figures to watch.json.")
    given = parser.parse_args()
    if "leakage" in (given.parts or ()) and given.side != "test":
        parser.error("Weizmann belongs to the test side, so leakage needs --side test.")
    given.parts = given.parts or [*PARTS, *["leakage"] * (given.side == "test")]
    return given


def watched(watcher, given):
    """Return the recordings of each part, by condition."""
    wanted, found = set(given.parts), {}
    if "down" in wanted and PERSON_DOWN not in watcher.alarms:
        print("This model has no person-down, so that part is left out.", file=sys.stderr)
        wanted.remove("down")
    every, few = (
        [CONDITIONS[name] for name in given.conditions or usual] for usual in (CONDITIONS, ["good"])
    )
    if wanted & {"falls", "down", "fights"}:
        conditions = every if wanted & {"falls", "down"} else few
        rooms = watcher.videos(SIDES[given.side].rooms, conditions, hold="down" in wanted)
        found |= {part: rooms for part in ("falls", "down") if part in wanted}
        if "fights" in wanted:
            pairs = watcher.videos([INTERACTIONS], few, hold=False)
            found["fights"] = {one: pairs[one] + rooms[one] for one in few}
    if "takes" in wanted:
        found["takes"] = watcher.takes(few)
    if "days" in wanted:
        found["days"] = watcher.days(few, given.hours)
    return found


def tables(part, by_condition, watcher, side):
    """Return the rows by condition, and for the first condition by data set and by threshold."""
    row = PARTS[part][1]
    rows = {one.title: row(clips, None, watcher) for one, clips in by_condition.items()}
    first, clips = next(iter(by_condition.items()))
    for folder in side.rooms if part in ("falls", "down") else ():
        own = [clip for clip in clips if clip.name.startswith(f"{folder}/")]
        rows[f"{first.title}, {folder} alone"] = row(own, None, watcher)
    return rows, {f"{one:g}": row(clips, one, watcher) for one in THRESHOLDS if one}, first


def write_clips(file, found):
    with file.open("w") as out:
        for part, by_condition in found.items():
            for condition, clips in by_condition.items():
                for clip in clips:
                    raised = ((part == "down" and clip.held) or clip.starts)[None].times_s
                    about = {"part": part, "condition": condition.title, "clip": clip.name}
                    print(json.dumps(about | {"ends": clip.ends, "raised": raised}), file=out)


def leakage(model, data, scratch):
    features = scratch / "scores.npy"
    veilcam.tap(model, data, surface="scores", out=features, simulate=True)
    return veilcam.audit_features(features, data / "labels.csv").leakage


def main(given, scratch):
    model, side, cache = LiveModel(given.model), SIDES[given.side], given.cache or scratch
    cache.mkdir(parents=True, exist_ok=True)
    watcher, settings = Watcher(model, given.data, side, cache), model.settings
    own = ", ".join(f"{name} {rule.threshold:g}" for name, rule in watcher.alarms.items())
    print(f"# The {given.side} side, behind simulated film\n\nThresholds: {own}.")
    found = watched(watcher, given)
    if given.clips:
        write_clips(given.clips, found)
    for part, by_condition in found.items():
        rows, others, first = tables(part, by_condition, watcher, side)
        print(f"\n## {PARTS[part][0]}\n\n{markdown('Condition', rows)}")
        print(f"\n{markdown(f'Threshold ({first.title})', others)}")
        for title, cells in rows.items():
            kept = {name: tuple(cell) for name, cell in cells.items() if isinstance(cell, Figure)}
            settings.figures[f"{given.side}; {part}; {title}"] = kept
    print(f"\n{NOTE.format(settings.max_fps)}")
    if "leakage" in given.parts:
        settings.leakage = leakage(given.model, given.data / PEOPLE, scratch)
        settings.leakage_data = "Weizmann behind simulated film"
        named = settings.leakage["scores"]["subject"]
        print(f"\nPeople named from the scores: {named.value:.0%}, {named.verdict}")
    if given.store:
        settings.save(given.model / LIVE_SETTINGS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(arguments(), Path(folder))

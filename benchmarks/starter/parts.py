"""From what was raised in some recordings to one row of a table, at one threshold."""

from collections import Counter

from figures import rate, share
from sides import INTERACTIONS

from veilcam.deploy._event_scores import EventScorer, WatchedFile
from veilcam.watch import FAULTS, PERSON_DOWN

EVENTS = {"fall": "fall", "kick": "fight", "punch": "fight", "push": "fight"}  # by label


def falls(clips, threshold, watcher):
    fell = [clip for clip in clips if _holds(clip, "fall")]
    daily = [clip for clip in clips if not _holds(clip, "fall")]
    score = _score("fall", clips, threshold, watcher)
    # Only Le2i says when its falls begin. The others' delay counts from the start of the clip.
    delay = "Delay" if all(clip.rows[0].start for clip in fell) else "Delay from clip's start"
    return {
        "Falls caught": _caught("fall", fell, threshold, watcher),
        "Daily clips alarmed": _alarmed(daily, threshold, _on(watcher)),
        delay: "" if score.chosen.delay_s is None else f"{score.chosen.delay_s:.1f} s",
        "False falls an hour": rate(score.chosen.false_alarms, score.hours),
        "Clips with a health event": _health(clip.starts[threshold] for clip in clips),
    }


def down(clips, threshold, watcher):
    held = [clip._replace(starts=clip.held) for clip in clips if clip.held]
    fell, lay, off = (
        [clip for clip in held if (clip.ends, _holds(clip, "fall")) == wanted]
        for wanted in (("floor", True), ("floor", False), ("off", False))
    )
    return {
        "On the floor, raised": _alarmed(fell + lay, threshold, [PERSON_DOWN]),
        "Of those, with no fall": _alarmed(lay, threshold, [PERSON_DOWN]),
        "Off the floor, raised": _alarmed(off, threshold, [PERSON_DOWN]),
        "Held clips with a health event": _health(clip.starts[threshold] for clip in held),
    }


def fights(clips, threshold, watcher):
    pairs = [clip for clip in clips if clip.name.startswith(INTERACTIONS)]
    fought = [clip for clip in pairs if _holds(clip, "fight")]
    calm = [clip for clip in pairs if not _holds(clip, "fight")]
    alone = [clip for clip in clips if not clip.name.startswith(INTERACTIONS)]
    return {
        "Fights caught": _caught("fight", fought, threshold, watcher),
        "Fight in a hug, handshake or point": _alarmed(calm, threshold, ["fight"]),
        "Fight in a fall or daily clip": _alarmed(alone, threshold, ["fight"]),
        "Fall in a two-person clip": _alarmed(pairs, threshold, ["fall"]),
    }


def ordinary(clips, threshold, watcher):
    """No alarm is right in these, and those that are on by default make up the rate."""
    starts = [clip.starts[threshold] for clip in clips]
    hours = sum(one.seconds for one in starts) / 3600
    counts = {
        name: sum(len(one.times_s.get(name, ())) for one in starts) for name in watcher.alarms
    }
    on = _on(watcher)
    return {
        "False alarms an hour": rate(sum(counts[name] for name in on), hours),
        **{name + " (off)" * (name not in on): count for name, count in counts.items()},
        "With a health event": _health(starts),
    }


def _on(watcher):
    return [name for name, rule in watcher.alarms.items() if rule.enabled]


def _holds(clip, event):
    return EVENTS.get(clip.rows[0].label) == event


def _score(event, clips, threshold, watcher):
    scorer = EventScorer(event, watcher.alarms[event], EVENTS, watcher.model.settings.window_s)
    return scorer.score([WatchedFile(clip.rows, {None: clip.starts[threshold]}) for clip in clips])


def _caught(event, clips, threshold, watcher):
    return share(
        (_score(event, [clip], threshold, watcher).chosen.caught, clip.rows[0].group)
        for clip in clips
    )


def _alarmed(clips, threshold, events):
    return share(
        (any(map(clip.starts[threshold].times_s.get, events)), clip.rows[0].group) for clip in clips
    )


def _health(starts):
    counts = Counter(fault for one in starts for fault in FAULTS if one.times_s.get(fault))
    return ", ".join(f"{fault} {count}" for fault, count in counts.most_common()) or "none"

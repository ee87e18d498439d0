"""Actions on the spot: standing, waving and bending."""

import numpy as np

from veilcam.synth._geometry import Array, smoothstep
from veilcam.synth.motions._cue import Cue
from veilcam.synth.motions._timeline import Actor, wander
from veilcam.synth.scene._skeleton import STANDING_PELVIS_M, Controls


def stand(rng: np.random.Generator, cue: Cue) -> list[Actor]:
    drift = wander(rng, 2, (0.08, 0.25))

    def idle(times_s: Array, controls: Controls) -> None:
        weight, glance = (drift(times_s) * smoothstep(times_s[:, None])).T
        controls["pelvis"][:, 1] += 0.035 * weight
        controls["tilt"][:, 2] += 3 * weight
        controls["spine"][:, 1] -= 3.5 * weight
        controls["spine"][:, 2] += 6 * glance
        controls["head"][:, 2] += 25 * glance

    return [cue.timeline(rng).actor(rng, idle)]


def wave(rng: np.random.Generator, cue: Cue) -> list[Actor]:
    timeline = cue.timeline(rng)
    begin_s = rng.uniform(0.1, 0.6)
    raised_s = begin_s + rng.uniform(0.45, 0.7)
    sides = "lr" if rng.random() < 0.2 else "l"
    height_m, sweep_m, rate_hz = rng.uniform((0.2, 0.11, 1.3), (0.44, 0.19, 2.1))
    timeline.hold(begin_s)
    for side in sides:
        halfway, raised = (0.33, 0.16, -0.14), (0.13, 0.24, height_m)
        timeline.key_limb(side, (begin_s + raised_s) / 2, hand=halfway)
        timeline.key_limb(side, raised_s, hand=raised, elbow=25)
    timeline.key(raised_s, spine=(cue.figure.gait.stoop_deg / 2, 4 * (sides == "l"), 0))

    def sweep(times_s: Array, controls: Controls) -> None:
        since_s = times_s - raised_s + 0.15
        outward = np.sin(2 * np.pi * rate_hz * since_s) * smoothstep(since_s / 0.25)
        controls["spine"][:, 1] += outward
        for side in sides:
            controls[f"hand_{side}"][:, 1] += sweep_m * outward
            controls[f"hand_{side}"][:, 2] -= 0.04 * outward**2 + 0.03 * outward

    return [timeline.actor(rng, sweep)]


def bend(rng: np.random.Generator, cue: Cue) -> list[Actor]:
    """Reach for something low, anywhere between a stoop and a crouch, and straighten up."""
    timeline = cue.timeline(rng)
    down_s, pause_s, up_s = rng.uniform((0.85, 0.2, 0.85), (1.2, 0.6, 1.15))
    begin_s = cue.onset_s(rng, down_s + pause_s + up_s)
    crouch, depth = rng.uniform(0, 1), rng.uniform(0.8, 1)
    timeline.hold(begin_s)
    timeline.key(begin_s, reach=(0.12, 0.22, 0.86))
    timeline.key(begin_s + down_s / 2, grip=1, reach=(0.3, 0.2, 0.66))
    timeline.key(
        begin_s + down_s,
        pelvis=(-0.15 - 0.08 * crouch, 0, 0.88 - 0.3 * crouch),
        tilt=(0, depth * (68 - 18 * crouch), 0, 0),
        spine=(depth * 42, 0, -10),
        head=(-15, 0, 0),
        reach_l=(rng.uniform(0.32, 0.45), 0.1, 0.18),
        reach_r=(0.32, -0.12, 0.2) if rng.random() < 0.5 else (0.08 + 0.1 * crouch, -0.17, 0.55),
    )
    rise_s = begin_s + down_s + pause_s
    timeline.hold(rise_s)
    timeline.key(rise_s + up_s / 2, grip=1, reach=(0.3, 0.2, 0.68))
    timeline.key(
        rise_s + up_s,
        pelvis=(0, 0, STANDING_PELVIS_M),
        tilt=(0, 0, 0, 0),
        spine=(cue.figure.gait.stoop_deg, 0, 0),
        head=(5, 0, 0),
        reach=(0.12, 0.22, 0.88),
        grip=0,
    )
    return [timeline.actor(rng)]

"""Walking: from standing, round a closed track for as long as asked."""

from dataclasses import dataclass

import numpy as np

from veilcam.synth._geometry import Array, Place, rotation, smoothstep
from veilcam.synth.motions._cue import Cue
from veilcam.synth.motions._timeline import Actor, Timeline
from veilcam.synth.scene._figures import Figure
from veilcam.synth.scene._skeleton import SIDES, Controls

_SWING_STEPS = 0.78  # of the two steps in a stride; the rest, 61%, is stance
_STEP_IN_CURVES = 0.78  # its length against that of a step straight ahead
_ENDLESS_M = 1000.0

# Steps since a foot landed -> its pitch: heel strike, flat, heel rise, toe-off, swing, heel strike.
_ROLL_STEPS = (0, 0.2, 0.62, 0.85, 1.0, 1.22, 1.36, 1.7, 1.9, 2)
_ROLL_DEG = (-17, 0, 0, 9, 20, 50, 52, 8, -14, -17)


@dataclass(frozen=True)
class _Track:
    """Two straights joined by half circles to the left, entered `entry_m` along the first."""

    straight_m: float
    radius_m: float
    entry_m: float
    bearing_deg: float  # of the first straight; the walker turns into it while setting off

    def at(self, walked_m: Array) -> tuple[Array, Array]:
        """Positions (instants, 3) and headings in degrees."""
        per_radian_m = self.radius_m / _STEP_IN_CURVES
        laps, along_m = np.divmod(walked_m + self.entry_m, self.straight_m + np.pi * per_radian_m)
        turn = np.maximum(along_m - self.straight_m, 0) / per_radian_m
        x_m = np.minimum(along_m, self.straight_m) + self.radius_m * np.sin(turn)
        y_m = self.radius_m * (1 - np.cos(turn))
        returning = laps % 2 == 1
        x_m = np.where(returning, self.straight_m - x_m, x_m) - self.entry_m
        y_m = np.where(returning, 2 * self.radius_m - y_m, y_m)
        position_m = np.stack([x_m, y_m, 0 * x_m], -1) @ rotation("z", [self.bearing_deg]).T
        setting_off_deg = self.bearing_deg * smoothstep(walked_m / 0.55)
        return position_m, setting_off_deg + 180 * laps + np.degrees(turn)


def walk(rng: np.random.Generator, cue: Cue) -> list[Actor]:
    timeline = cue.timeline(rng)
    straight_m = rng.uniform(0.1, 2.6)
    entry_m = straight_m * rng.uniform(0, 0.4)
    track = _Track(straight_m, rng.uniform(0.34, 0.8), entry_m, rng.uniform(-90, 90))
    return [_along(rng, timeline, track)]


def walk_straight(rng: np.random.Generator, figure: Figure, start: Place, turn_deg: float) -> Actor:
    timeline = Timeline(figure, start, start, mirror=False)
    return _along(rng, timeline, _Track(_ENDLESS_M, 1, 0, turn_deg))


def _along(rng: np.random.Generator, timeline: Timeline, track: _Track) -> Actor:
    gait = timeline.figure.gait
    step_m, step_s = gait.step_m * rng.uniform(0.95, 1.05), gait.step_s * rng.uniform(0.95, 1.05)
    onset_s, vigour = rng.uniform(0.05, 0.35), step_m / 0.66

    def footprint(number: Array, sign: int) -> Array:
        """(x, y, yaw) of the footprint made at the end of step `number`."""
        position_m, heading_deg = track.at(step_m * np.maximum(number - 0.25, 0))
        aside_m = sign * gait.half_stance_m * np.interp(number, (0.25, 1), (1, 0.8))
        position_m += rotation("z", heading_deg[:, None])[..., 1] * aside_m[:, None]
        return np.column_stack([position_m[:, :2], heading_deg + sign * gait.toe_out_deg])

    def stride(times_s: Array, controls: Controls) -> None:
        steps = np.maximum(times_s - onset_s, 0) / step_s  # the left foot lands at odd numbers
        going = smoothstep(steps / 1.2)
        walked_m = step_m * np.where(steps < 1.4, steps**2 / 2.8, steps - 0.7)
        position_m, heading_deg = track.at(walked_m)
        left_ahead = -np.cos(np.pi * steps) * going
        on_left = -np.sin(np.pi * (steps - 0.1)) * going
        leftward = rotation("z", heading_deg[:, None])[..., 1]

        controls["pelvis"] += position_m + leftward * (gait.sway_m * on_left)[:, None]
        controls["pelvis"][:, 2] -= going * (0.004 + 0.036 * (vigour * np.cos(np.pi * steps)) ** 2)
        controls["tilt"] += np.column_stack(
            [heading_deg - 6 * left_ahead, 3 * going, 2.5 * on_left, 0 * steps]
        )
        controls["spine"] += np.column_stack([0 * steps, -3.5 * on_left, 11 * left_ahead])
        controls["head"][:, 2] -= 5 * left_ahead

        for parity, (side, sign) in enumerate(SIDES):
            strides, since = np.divmod(steps + 1 - parity, 2)
            landed = 2 * strides - 1 + parity
            swing = np.clip((since - 2) / _SWING_STEPS + 1, 0, 1)
            # The foot follows the track, as a chord would take it through the other leg.
            printed = np.maximum(landed, 0.25)
            printed += smoothstep(swing) * (landed + 2 - printed)
            x_m, y_m, yaw_deg = footprint(printed, sign).T
            pitch_deg = np.interp(since, _ROLL_STEPS, _ROLL_DEG) * vigour * going
            controls[f"foot_{side}"] = np.column_stack([x_m, y_m, 0.05 * np.sin(np.pi * swing)])
            controls[f"toes_{side}"] = np.column_stack([yaw_deg, pitch_deg])

            forward_m = -sign * gait.arm_swing_m * left_ahead
            # The hand follows an arc, and the elbow bends more in front than behind.
            rise_m = forward_m**2 + 0.25 * np.maximum(forward_m, 0) + 0.005 * going
            controls[f"hand_{side}"] += np.column_stack([forward_m, 0 * steps, rise_m])

    return timeline.actor(rng, stride)

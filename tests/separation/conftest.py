"""Crude clips in which everything is known: a figure of blocks in front of a wall."""

from dataclasses import dataclass
from uuid import uuid4

import cv2
import numpy as np
import pytest

from veilcam.data import cached
from veilcam.media import Frame, read_frames, write_frames


@dataclass(frozen=True)
class Take:
    action: str = "walk"  # or wave, fall, nothing
    wall: tuple = (0.55, 0.5, 0.45)
    top: tuple = (0.7, 0.2, 0.2)
    trousers: tuple = (0.15, 0.2, 0.3)
    light: tuple = (1, 1, 1)
    place: float = 0.5
    stride: float = 2  # cycles in a clip
    texture: float = 0.05
    noise: float = 0.01
    width: int = 64
    frames: int = 12
    seed: int = 0

    def room(self):
        grain = np.random.default_rng(1).normal(0, self.texture, (12, 16, 3))
        return cv2.resize(grain, (self.width, self.width * 3 // 4)) + self.wall

    def figure(self, number):
        """Colours and opacity, drawn four times too large and shrunk."""
        side, progress = 4 * self.width, number / (self.frames - 1)
        canvas = np.zeros((side * 3 // 4, side, 4), np.float32)
        swing = np.sin(2 * np.pi * self.stride * progress)
        x = self.place + 0.4 * (progress - 0.5) * (self.action == "walk")
        angle = np.pi / 2 * min(1, max(0, 5 * progress - 0.5)) * (self.action == "fall")
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])

        def part(corners, colour):
            points = np.rint((np.array(corners) @ turn + (x, 0.62)) * side).astype(np.int32)
            cv2.fillConvexPoly(canvas, points, (*colour, 1))

        def limb(start, end, half, colour):
            along = np.subtract(end, start)
            across = half * np.array([-along[1], along[0]]) / np.hypot(*along)
            part([start + across, end + across, end - across, start - across], colour)

        if self.action != "nothing":
            step = 0.08 * swing * (self.action == "walk")
            limb((-0.03, -0.2), (-0.03 + step, 0), 0.03, self.trousers)
            limb((0.03, -0.2), (0.03 - step, 0), 0.03, self.trousers)
            limb((0, -0.38), (0, -0.2), 0.06, self.top)
            limb((0, -0.45), (0, -0.38), 0.035, (0.85, 0.65, 0.5))
        if self.action == "wave":
            hand = (0.05 + 0.16 * np.cos(0.9 * swing), -0.35 + 0.16 * np.sin(0.9 * swing))
            limb((0.05, -0.35), hand, 0.02, self.top)
        return cv2.resize(canvas, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)

    def film(self, folder=None):
        """The frames, after a pass through an MP4 file if a folder is given."""
        rng, room, frames = np.random.default_rng(self.seed), self.room(), []
        for number in range(self.frames):
            layer = self.figure(number)
            pixels = (layer[..., :3] + (1 - layer[..., 3:]) * room) * self.light
            pixels += rng.normal(0, self.noise, pixels.shape)
            frames.append(Frame(number / 10, pixels.clip(0, 1).astype(np.float32)))
        if folder is None:
            return frames
        write_frames(folder / "take.mp4", frames, fps=10)
        return list(read_frames(folder / "take.mp4"))

    def clip(self, folder=None):
        return cached(uuid4().hex, lambda: self.film(folder))


@pytest.fixture(scope="session")
def take():
    return Take

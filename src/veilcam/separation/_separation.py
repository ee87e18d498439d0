"""What is found in one clip, and its form in the frame cache."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple, Self

import numpy as np

from veilcam.separation._pixels import Box


class Obstacle(Enum):
    """Why a clip's person cannot be separated."""

    NO_MOTION = "nothing moves"
    MOVING_CAMERA = "the camera moves"
    FILLS_FRAME = "the figure fills the frame"
    NOBODY_FOUND = "the detector finds no figure"
    SINGLE_IMAGE = "a single image shows no motion to find a figure by"


class Track(NamedTuple):
    """Where the figure goes during a clip, in pixels."""

    extent: Box = Box(0, 0, 0, 0)
    height: float = 0.0  # of the figure, when upright


class Summary(NamedTuple):
    """The few numbers of a clip from which a data set's controls are planned."""

    obstacle: Obstacle | None
    shape: tuple[int, int]
    noise: float = 0.0  # standard deviation
    track: Track = Track()
    hole: Box = Box(0, 0, 0, 0)  # holds all of a figure that stayed in place; otherwise empty
    figure_colour: tuple[float, ...] = (0.0, 0.0, 0.0)
    background_colour: tuple[float, ...] = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Separation:
    """One clip, taken apart.

    Attributes:
        summary: Says, in `obstacle`, if it could not be.
        background: The view without the figure, guessed where no frame uncovers it: (H, W, 3).
        threshold: The change at each pixel that is more than noise and flicker: (H, W).
    """

    summary: Summary
    background: np.ndarray
    threshold: np.ndarray

    @classmethod
    def impossible(cls, obstacle: Obstacle, view: np.ndarray) -> Self:
        blank = np.zeros(view.shape[:2], np.float32)
        return cls(Summary(obstacle, (len(view), view.shape[1])), view, blank)

    def to_vector(self) -> np.ndarray:
        obstacle, shape, noise, track, hole, figure, background = self.summary
        number = -1 if obstacle is None else list(Obstacle).index(obstacle)
        head = [number, *shape, noise, *track.extent, track.height, *hole, *figure, *background]
        planes = np.dstack([self.background, self.threshold])
        return np.concatenate([head, planes.ravel()], dtype=np.float32)

    @classmethod
    def from_vector(cls, vector: np.ndarray) -> Self:
        head, whole = vector[:19].tolist(), vector[:19].astype(int).tolist()
        summary = Summary(
            obstacle=None if whole[0] < 0 else list(Obstacle)[whole[0]],
            shape=(whole[1], whole[2]),
            noise=head[3],
            track=Track(Box(*whole[4:8]), head[8]),
            hole=Box(*whole[9:13]),
            figure_colour=tuple(head[13:16]),
            background_colour=tuple(head[16:19]),
        )
        planes = vector[19:].reshape(*summary.shape, 4)
        return cls(summary, planes[..., :3].copy(), planes[..., 3].copy())

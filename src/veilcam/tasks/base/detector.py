"""The first stage of the "Double" pipeline: find a person, and crop to them."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from veilcam.media import Frame
from veilcam.nn import find_person

_EVERY_S = 0.5
_MARGIN = 1.2


def follow_person(
    frames: Iterable[Frame], detector: tuple[str, str], found: list[bool]
) -> Iterator[Frame]:
    """Square crops that glide between detections. `found` gets the outcome of each attempt.

    Where nobody is found, the crop stays as it was; at first, that is the whole frame.
    """
    waiting: list[Frame] = []
    last: tuple[float, np.ndarray | None] = (-np.inf, None)
    for frame in frames:
        waiting.append(frame)
        if frame.time - last[0] >= _EVERY_S:
            box = find_person(frame.pixels, *detector)
            found.append(box is not None)
            now = (frame.time, last[1] if box is None else box)
            yield from _cropped(waiting, last, now)
            waiting, last = [], now
    if waiting:
        box = find_person(waiting[-1].pixels, *detector)
        found.append(box is not None)
        yield from _cropped(waiting, last, (waiting[-1].time, last[1] if box is None else box))


def _cropped(
    frames: list[Frame],
    before: tuple[float, np.ndarray | None],
    after: tuple[float, np.ndarray | None],
) -> Iterator[Frame]:
    for time, pixels in frames:
        if (box := after[1]) is None:
            yield Frame(time, pixels)
            continue
        if before[1] is not None:
            box = before[1] + (box - before[1]) * (time - before[0]) / (after[0] - before[0])
        x, y, width, height = box * (pixels.shape[1::-1] * 2)
        side = max(2, round(_MARGIN * max(width, height)))
        yield Frame(time, cv2.getRectSubPix(pixels, (side, side), (x - 0.5, y - 0.5)))

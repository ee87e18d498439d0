"""The first stage of the "Double" pipeline: find a person, and crop to them."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
import torch
from torch.nn import functional

from veilcam.core.errors import InputError
from veilcam.media import Frame
from veilcam.nn import IMAGENET, fetching, load_checkpoint_strictly, pick_device, pinned

_EVERY_S = 0.5
_CONFIDENCE = 0.5
_SHORTER_SIDE = 256  # pixels that the detector is given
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


@torch.inference_mode()
def find_person(pixels: np.ndarray, name: str, revision: str) -> np.ndarray | None:
    """The centre, width and height around everyone found, as fractions of the frame."""
    model, person = load_detector(name, revision)
    image = torch.from_numpy(((pixels - IMAGENET[0]) / IMAGENET[1]).astype(np.float32))
    size = [round(side * _SHORTER_SIDE / min(pixels.shape[:2])) for side in pixels.shape[:2]]
    image = image.permute(2, 0, 1)[None].to(model.device)
    output = model(functional.interpolate(image, size, mode="bilinear", antialias=True))
    boxes = output.pred_boxes[0, output.logits[0].softmax(1)[:, person] >= _CONFIDENCE].cpu()
    if not len(boxes):
        return None
    low, high = (boxes[:, :2] - boxes[:, 2:] / 2).amin(0), (boxes[:, :2] + boxes[:, 2:] / 2).amax(0)
    return torch.cat([(low + high) / 2, high - low]).double().numpy()


@lru_cache(1)
def load_detector(name: str, revision: str) -> tuple[Any, int]:
    """A DETR, and the number of its class for a person."""
    from transformers import AutoConfig, DetrForObjectDetection

    source = pinned(name, revision, "detector")
    with fetching(name, "detector"):
        config = AutoConfig.from_pretrained(name, **source)
    numbers = {label: number for number, label in (config.id2label or {}).items()}
    if config.model_type != "detr" or "person" not in numbers:
        raise InputError(f"detector {name}: is no DETR with a class `person`. Name one that is.")
    with torch.random.fork_rng(devices=[]):
        model = load_checkpoint_strictly(
            DetrForObjectDetection, name, revision, "detector", torch.float32
        )
    return model.to(pick_device()).eval(), int(numbers["person"])

"""Finding people in an image, with a pretrained DETR."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from veilcam.core.errors import InputError
from veilcam.nn._device import pick_device
from veilcam.nn._hub import IMAGENET, fetching, load_checkpoint_strictly, pinned

_CONFIDENCE = 0.5
_SHORTER_SIDE = 256  # pixels that the detector is given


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

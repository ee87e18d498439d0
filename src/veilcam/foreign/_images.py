"""Images to batches, with few of them in memory at a time."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, islice
from typing import Any

import numpy as np

from veilcam.audit import BATCH_ROWS, as_clips
from veilcam.core.errors import InputError
from veilcam.foreign._model import Prepare
from veilcam.formats import Preprocessing
from veilcam.media import resize, to_grey

_BATCH_VALUES = 4_000_000  # 26 colour images of 224 x 224


def preparer(form: Preprocessing, dtype: np.dtype) -> Prepare:
    """Return the function that applies `form` to an image, and gives values of `dtype`."""

    def prepare(image: np.ndarray) -> np.ndarray:
        if form.size:
            image = resize(image, form.size[0], form.size[-1])
        if form.channels != "rgb":
            image = to_grey(image)[..., None] if form.channels == "grey" else image[..., ::-1]
        values = (image * form.scale - np.array(form.mean)) / np.array(form.std)
        values = values.transpose(2, 0, 1) if form.layout == "nchw" else values
        return (values if dtype.kind == "f" else np.rint(values))[None].astype(dtype, order="C")

    return prepare


def batched(prepared: Iterable[Any]) -> Iterator[Any]:
    """Join neighbouring batches of one that have the same shape."""
    for _, alike in groupby(prepared, _shapes):
        for first in alike:
            values = sum(int(np.prod(shape)) for shape in _shapes(first))
            more = min(BATCH_ROWS - 1, _BATCH_VALUES // values - 1)
            rows = [first, *islice(alike, max(more, 0))]  # noqa: B031
            if isinstance(first, Mapping):
                yield {name: np.concatenate([row[name] for row in rows]) for name in first}
            else:
                yield np.concatenate(rows)


def _shapes(batch: Any) -> list[tuple[int, ...]]:
    return [values.shape for values in (batch.values() if isinstance(batch, Mapping) else [batch])]


def holds_stills(array: np.ndarray) -> bool:
    """Whether each row is one grey or colour image, with its channels first or last."""
    clips = as_clips(array[:1]) if array.ndim in (3, 4) and len(array) else None
    return clips is not None and clips.shape[1] == 1 and clips.shape[-1] in (1, 3)


def stills_of(array: np.ndarray) -> Iterator[np.ndarray]:
    """Yield each row of an array that `holds_stills` as (height, width, 3) in 0..1."""
    for row in array:
        clips = as_clips(row[None])
        assert clips is not None
        image = clips[0, 0].astype(np.float32) / (255 if array.dtype == np.uint8 else 1)
        if not (image.min() >= 0 and image.max() <= 1):
            raise InputError(
                "inputs: these images are to be preprocessed, but are not in 0..1. "
                "Give them as uint8, or as floats in 0..1."
            )
        yield image.repeat(3 // image.shape[2], 2)

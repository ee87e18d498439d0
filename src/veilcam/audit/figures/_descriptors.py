"""Describe the figure of every row once, for all the attackers that look at the person."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import chain

import numpy as np
import torch

from veilcam.audit._gaps import finite
from veilcam.audit.attackers._resnet import resnet_features
from veilcam.audit.figures._appearance import appearance
from veilcam.audit.figures._gait import gait
from veilcam.audit.figures._locating import silhouettes
from veilcam.core.memmap import chunks, to_memmap

Undo = Callable[[np.ndarray], np.ndarray]

_MOST_FRAMES = 48
_SMALLEST_SIDE = 4


def figure_views(
    clips: Callable[[], Iterable[np.ndarray]],
    undo: Undo | None,
    centred: Callable[[np.ndarray], Iterable[np.ndarray]] | None,
    *,
    moving: bool,
) -> dict[str, Callable[[], Iterable[np.ndarray]]]:
    """Return, by name, what yields each view's rows. The first one used describes all the clips.

    Args:
        clips: Yields each row as (frames, height, width, 1 or 3), or what `undo` turns into that.
        undo: The optic's inverse, if it is known.
        centred: Subtracts the mean of each row's task label, if labels are known.
        moving: Whether the clips have more than one frame.
    """
    with_crops = moving or undo is not None  # otherwise the crop is the frame, which has its view
    records = cache(
        lambda: to_memmap(_record(_prepared(clip, undo), moving, with_crops) for clip in clips())
    )

    def field(name: str) -> Iterator[np.ndarray]:
        return chunks(records()[name])

    def gait_within_label() -> Iterator[np.ndarray]:
        # The action swamps the person. The plain values stay, as people may differ in what they do.
        plain = records()["gait"]
        if centred is None:
            return chunks(plain)
        pairs = zip(plain, chain.from_iterable(centred(plain)), strict=True)
        return (np.concatenate(pair)[None] for pair in pairs)

    views: dict[str, Callable[[], Iterable[np.ndarray]]] = {"clothes": partial(field, "clothes")}
    if with_crops:
        views["crop-resnet"] = lambda: map(_crop_features, field("crops"))
    if moving:
        views |= {"silhouette": partial(field, "silhouette"), "gait": gait_within_label}
    return views


def _crop_features(crops: np.ndarray) -> np.ndarray:
    return resnet_features(torch.from_numpy(crops).movedim(4, 2).float()).numpy()


def _prepared(clip: np.ndarray, undo: Undo | None) -> np.ndarray:
    first = max(0, len(clip) - _MOST_FRAMES) // 2
    clip = clip[first : first + _MOST_FRAMES]
    with np.errstate(over="ignore"):
        frames = np.asarray(clip, np.float32) / (255 if clip.dtype == np.uint8 else 1)
    frames = np.asarray(undo(frames), np.float32) if undo else frames
    if not 0 <= frames.min() <= frames.max() <= 1:
        frames = finite(frames)
        frames = (frames - frames.min()) / max(float(np.ptp(frames)), 1e-30)
    for axis in (1, 2):
        if frames.shape[axis] < _SMALLEST_SIDE:
            frames = frames.repeat(_SMALLEST_SIDE, axis)
    return np.ascontiguousarray(frames[..., :3] if frames.shape[3] > 1 else frames.repeat(3, 3))


def _record(clip: np.ndarray, moving: bool, with_crops: bool) -> np.ndarray:
    masks = silhouettes(clip) if moving else np.zeros((len(clip), 1, 1), np.float32)
    clothes, crops = appearance(clip, masks)
    fields = {"clothes": clothes.astype(np.float32)}
    if with_crops:
        fields["crops"] = (255 * crops[: None if moving else 1].clip(0, 1)).round().astype(np.uint8)
    if moving:
        fields["silhouette"], fields["gait"] = (part.astype(np.float32) for part in gait(masks))
    kind = [(name, values.dtype, values.shape) for name, values in fields.items()]
    return np.array([tuple(fields.values())], kind)

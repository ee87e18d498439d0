"""Describe the figure of every row once, for all the attackers that look at the person."""

from collections.abc import Callable, Iterable

import numpy as np

from veilcam.audit._gaps import finite
from veilcam.audit.figures._appearance import appearance
from veilcam.audit.figures._gait import gait
from veilcam.audit.figures._locating import silhouettes
from veilcam.core.memmap import to_memmap

Undo = Callable[[np.ndarray], np.ndarray]

_MOST_FRAMES = 48
_SMALLEST_SIDE = 4


def describe_figures(clips: Iterable[np.ndarray], undo: Undo | None, moving: bool) -> np.ndarray:
    """Return a record for each clip: `clothes`, `crops` and, if `moving`, `silhouette` and `gait`.

    Args:
        clips: Each is (frames, height, width, 1 or 3), or whatever `undo` turns into that.
        undo: The optic's inverse, if it is known.
        moving: Whether they have more than one frame.
    """
    return to_memmap(_record(_prepared(clip, undo), moving) for clip in clips)


def _prepared(clip: np.ndarray, undo: Undo | None) -> np.ndarray:
    first = max(0, len(clip) - _MOST_FRAMES) // 2
    clip = clip[first : first + _MOST_FRAMES]
    frames = np.asarray(clip, np.float32) / (255 if clip.dtype == np.uint8 else 1)
    frames = np.asarray(undo(frames), np.float32) if undo else frames
    if not 0 <= frames.min() <= frames.max() <= 1:
        frames = finite(frames)
        frames = (frames - frames.min()) / max(float(np.ptp(frames)), 1e-30)
    for axis in (1, 2):
        if frames.shape[axis] < _SMALLEST_SIDE:
            frames = frames.repeat(_SMALLEST_SIDE, axis)
    return np.ascontiguousarray(frames[..., :3] if frames.shape[3] > 1 else frames.repeat(3, 3))


def _record(clip: np.ndarray, moving: bool) -> np.ndarray:
    masks = silhouettes(clip) if moving else np.zeros((len(clip), 1, 1), np.float32)
    clothes, crops = appearance(clip, masks)
    fields = {
        "clothes": clothes.astype(np.float32),
        "crops": (255 * crops[: None if moving else 1].clip(0, 1)).round().astype(np.uint8),
    }
    if moving:
        fields["silhouette"], fields["gait"] = (part.astype(np.float32) for part in gait(masks))
    kind = [(name, values.dtype, values.shape) for name, values in fields.items()]
    return np.array([tuple(fields.values())], kind)

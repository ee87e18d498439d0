"""Images for the report, which shows nothing of the user's frames unless asked."""

from collections.abc import Iterable

import numpy as np
from matplotlib import colormaps

from veilcam.formats import Preview
from veilcam.media import Frame, resize

OF_SCENE = "The built-in scene, not your data."
OF_DATA = "From your data."
CAPTURED = Preview(
    None,
    "Not shown: the footage was captured through a real optic, so there is none to simulate on "
    "the built-in scene. --show-clear shows your own frames.",
)
FITTED = Preview(
    None,
    "Not shown: anything that was fitted to your frames may reveal them. --show-clear includes it.",
)


def preview(values: np.ndarray, caption: str, *, brighten: bool = False) -> Preview:
    """From frames (frames, height, width, 3) in 0..1, or a single pixel's readings."""
    if values.ndim < 4:
        readings = values.reshape(-1, values.shape[-1])[0]
        return Preview(readings, f"{caption} The {len(readings)} readings of one frame.")
    white = max(float(np.quantile(values, 0.998)), 1e-6) if brighten else 1
    return Preview(np.rint(255 * (values / white).clip(0, 1)).astype(np.uint8), caption)


def row_preview(values: np.ndarray) -> Preview:
    """Show one row of a surface: as images if it has their shape, or else as a list of values."""
    if values.ndim in (3, 4) and values.shape[-1] == 3:
        return preview(np.array(values, ndmin=4), OF_DATA)
    if values.ndim == 0 or values.dtype.kind == "U":
        return Preview(None, " ".join(map(str, values.ravel())))
    return Preview(values.ravel(), f"{values.size} numbers.")


def stacked(frames: Iterable[Frame]) -> np.ndarray:
    return np.stack([frame.pixels for frame in frames])


def heat_maps(seen: np.ndarray, attention: np.ndarray) -> np.ndarray:
    """Attention (frames, h, w) in colour, over images (frames, height, width, 3) in grey."""
    scaled = attention / attention.max((1, 2), keepdims=True).clip(min=1e-9)
    heat = np.stack([resize(heat_map, *seen.shape[1:3]) for heat_map in scaled])
    grey = seen.mean(-1, keepdims=True).clip(0, 1)
    return np.asarray((grey + colormaps["inferno"](heat)[..., :3]) / 2)

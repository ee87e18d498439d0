"""Pictures for the report, which shows no clear frame unless asked."""

import numpy as np
from matplotlib import colormaps

from veilcam.media import resize
from veilcam.report import Preview

WITHHELD = Preview(None, "Not shown: this would be a clear picture. `--show-clear` includes it.")


def pictures(frames: np.ndarray, caption: str, *, brighten: bool = False) -> Preview:
    white = max(float(np.quantile(frames, 0.998)), 1e-6) if brighten else 1
    return Preview(np.rint(255 * (frames / white).clip(0, 1)).astype(np.uint8), caption)


def heat_maps(seen: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Attention (frames, h, w) in colour, over pictures (frames, height, width, 3) in grey."""
    heat = np.stack([resize(one / max(one.max(), 1e-9), *seen.shape[1:3]) for one in shares])
    grey = seen.mean(-1, keepdims=True).clip(0, 1)
    return np.asarray((grey + colormaps["inferno"](heat)[..., :3]) / 2)

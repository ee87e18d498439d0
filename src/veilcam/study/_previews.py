"""Pictures for the report, which shows no clear frame unless asked."""

import numpy as np

from veilcam.report import Preview

WITHHELD = Preview(None, "Not shown: this would be a clear picture. `--show-clear` includes it.")


def pictures(frames: np.ndarray, caption: str, *, brighten: bool = False) -> Preview:
    white = max(float(np.quantile(frames, 0.998)), 1e-6) if brighten else 1
    return Preview(np.rint(255 * (frames / white).clip(0, 1)).astype(np.uint8), caption)

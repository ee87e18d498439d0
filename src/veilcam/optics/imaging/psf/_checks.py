"""Signs that a capture is not what it is taken for: a dark frame, saturation, a Bayer mosaic."""

import math

import numpy as np

BAYER_WARNING = (
    "looks like a raw Bayer mosaic, and is read as grey, which mixes its colours into a "
    "chequered pattern. Demosaic it first, keeping its values linear."
)

_SENSOR_BITS = (10, 12, 14)
_FULL_SCALE = 0.995  # 10- and 12-bit values shifted into 16 bits stop just short of 1
_FEWEST_PIXELS = 256  # for statistics that tell noise from a pattern
_SMALLEST_FRAME = 2048  # pixels; a smaller, even patch is a box kernel


def is_dark_frame(values: np.ndarray) -> bool:
    """Whether (height, width, 3) holds only a dark level and its noise."""
    grey = values.mean(2, dtype=np.float64)
    if grey.size < _FEWEST_PIXELS or min(grey.shape) < 2:
        return False
    lowest, median, one_sigma_up, peak = np.percentile(grey, [0.1, 50, 84, 100])
    if grey.min() == peak and grey.size % 2:  # no sensor is odd-sided and free of noise
        return False
    if grey.size >= _SMALLEST_FRAME and lowest > 0.75 * peak:
        return True
    # The peak of n Gaussian draws is near sqrt(2 ln n) sigma. A mask's is lower, a spot's higher.
    sigma, likely = one_sigma_up - median, math.sqrt(2 * math.log(grey.size))
    if not 2 * sigma < peak - median < (likely + 1.5) * sigma:
        return False
    centred = grey - grey.mean()
    return bool((centred[1:] * centred[:-1]).mean() < 0.3 * centred.var())


def saturation_warning(values: np.ndarray) -> str | None:
    """For shares of full scale. A 16-bit file often holds fewer bits, in its low end."""
    peak = float(values.max())
    bits = next((bits for bits in _SENSOR_BITS if abs(peak * 65535 - (2**bits - 1)) < 0.5), None)
    if bits is None and not _FULL_SCALE <= peak <= 1:
        return None
    clipped = (values >= (peak if bits else _FULL_SCALE)).any(2)
    if clipped.sum() < 2:
        return None
    level = f" at {2**bits - 1}, the full scale of {bits}-bit data" if bits else ""
    return (
        f"{100 * clipped.mean():.2g}% of the PSF's pixels are saturated{level}, which flattens "
        "its peaks. Capture it again with a shorter exposure if you can."
    )


def is_bayer_mosaic(light: np.ndarray) -> bool:
    """Whether a grey (height, width, 3), less its dark level, is chequered as by colour filters."""
    if not np.array_equal(light[..., 0], light[..., 1]):
        return False
    rows, columns = (side // 2 for side in light.shape[:2])
    cells = light[: 2 * rows, : 2 * columns, 0].reshape(rows, 2, columns, 2).astype(np.float64)
    totals = cells.sum((0, 2))
    # The two greens lie on a diagonal, and outweigh red and blue in cell after cell.
    contrast = cells[:, 0, :, 0] + cells[:, 1, :, 1] - cells[:, 0, :, 1] - cells[:, 1, :, 0]
    by_chance = 3.5 * np.sqrt(np.square(contrast).sum())
    all_lit = totals.min() > 0.1 * totals.max()
    return bool(all_lit and abs(contrast.sum()) > max(by_chance, 0.05 * totals.sum()))

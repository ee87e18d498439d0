"""The raw values of a single-pixel camera that shows each pattern and then its complement."""

import numpy as np

_LAMP_RANGE = 2.0


def pair_differences(buckets: np.ndarray) -> np.ndarray:
    # A pattern and its complement pass all the light, so their sum follows the lamp.
    totals = buckets[::2] + buckets[1::2]
    lamp = totals / (totals.mean() or 1)
    if 1 / _LAMP_RANGE < lamp.min() <= lamp.max() < _LAMP_RANGE:
        buckets = buckets / lamp.repeat(2)
    return buckets[::2] - buckets[1::2]

"""The figure's shape and how it changes, from silhouettes (frames, height, width) alone."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from veilcam.audit.figures._locating import centre_and_spread, cropped

_ENERGY_IMAGE = (16, 12)
_BOX_SPREADS = 4.5  # the box's height, in standard deviations of the figure's
_IN_VIEW = 0.2  # of the figure's usual area
_FREQUENCIES = np.geomspace(0.03, 0.5, 16)  # cycles a frame
_TREND_FRAMES = 5.0


def gait(masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the gait energy image with its spread, and measurements of body and stride."""
    area = masks.sum((1, 2))
    seen = np.flatnonzero(area >= _IN_VIEW * np.quantile(area, 0.75))
    # A gap takes the next frame that shows the figure, so that time stays even.
    masks = masks[seen[np.searchsorted(seen, np.arange(seen[0], seen[-1] + 1))]]
    masks = masks if len(masks) > 1 else masks.repeat(2, 0)
    x, _ = centre_and_spread(masks.sum(1))
    if x[-1] < x[0]:  # everybody goes to the right
        masks = np.ascontiguousarray(masks[..., ::-1])
    x, width = centre_and_spread(masks.sum(1))
    y, height = centre_and_spread(masks.sum(2))
    size = float(np.median(height))

    down, across = _ENERGY_IMAGE
    sides = np.full((len(masks), 2), _BOX_SPREADS * size) * (across / down, 1)
    aligned = cropped(masks, np.column_stack([x, y, sides]), down, across)
    (head_x, arms), (foot_x, legs) = (
        centre_and_spread(half.sum(1)) for half in np.split(aligned, 2, axis=1)
    )
    area = np.sqrt(masks.sum((1, 2)))
    lengths = [np.gradient(x), np.gradient(y), width, height, area]
    series = np.stack([*lengths, arms, legs, head_x - foot_x]) / size
    series[len(lengths) :] *= _BOX_SPREADS * size / down
    swings = series - gaussian_filter1d(series, _TREND_FRAMES, axis=1)

    pixels = aligned.reshape(len(aligned), -1).T
    whole = _power(pixels - pixels.mean(1, keepdims=True)).sum(0)
    power = np.vstack([_power(swings), whole])
    spectra = power / (power.sum(1, keepdims=True) + 1e-12)
    sharpened = spectra**2 / (np.sum(spectra**2, 1, keepdims=True) + 1e-12)
    in_frame = [size, np.median(width), np.median(area), np.abs(np.gradient(x)).mean(), y.mean()]
    measurements = [
        np.array(in_frame) / masks.shape[1],
        *np.quantile(series, (0.15, 0.5, 0.85), axis=1),
        np.log(swings.std(1) + 1e-3),
        sharpened @ np.log(_FREQUENCIES),  # the cadence
        np.sqrt(spectra[:-1].mean(0)),
        np.sqrt(spectra[-1]),
    ]
    return np.stack([aligned.mean(0), aligned.std(0)]).ravel(), np.concatenate(measurements)


def _power(series: np.ndarray) -> np.ndarray:
    """The spectrum of each row, at the same frequencies for a clip of any length."""
    steps = series.shape[1]
    waves = np.exp(-2j * np.pi * np.outer(np.arange(steps), _FREQUENCIES))
    return np.asarray(np.abs(series @ (np.hanning(steps + 2)[1:-1, None] * waves)) ** 2)

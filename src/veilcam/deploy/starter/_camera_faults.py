"""What a cheap camera behind film does to a clip, drawn afresh each time that it is trained on.

The film here is wider in range than the `film` optic, since real film will match no simulation,
and is quick enough to run at every step. Clips are (frames, height, width).
"""

from functools import cache

import cv2
import numpy as np
from scipy.fft import dct

from veilcam.media import to_srgb

Random = np.random.Generator

_BLUR = (0.007, 0.021)  # the core's standard deviation, in frame widths
_DIRECT = (0.11, 0.6)  # the fraction of the light that is not scattered over the whole frame
_NOISE = (0.0004, 0.014)  # of full scale, at the model's size
_NOISE_BANK = 1 << 21


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def smooth_field(random: Random, size: tuple[int, ...], knots: int) -> np.ndarray:
    """Return values of about unit variance that vary over `knots` places across the frame."""
    values = random.standard_normal((max(2, 3 * knots // 4), knots), np.float32)
    return cv2.resize(values, (size[1], size[0]), interpolation=cv2.INTER_CUBIC)


def gaussian_weights(centres: np.ndarray, pixels: int, sigma: float) -> np.ndarray:
    """Return the matrix that samples a line of `pixels` at `centres`, through a Gaussian blur."""
    weights = np.exp(-0.5 * ((centres[:, None] - np.arange(pixels)) / sigma) ** 2)
    weights[weights < 1e-6] = 0  # subnormal numbers slow a product down
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)


def through_film(
    random: Random, light: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Blur and veil linear `light`, and sample it at these `rows` and `columns`."""
    height, width = light.shape[1:]
    sigma = width * random.uniform(*_BLUR)
    down = gaussian_weights(rows, height, sigma * random.uniform(0.85, 1.15))
    core = down @ light @ gaussian_weights(columns, width, sigma).T
    reach = width * random.uniform(0.08, 0.35)
    glow = gaussian_weights(rows, height, reach) @ light @ gaussian_weights(columns, width, reach).T
    direct, glowing = log_uniform(random, *_DIRECT), random.uniform(0.1, 0.35)
    veil = (1 - direct) * (1 - glowing) * light.mean((1, 2), keepdims=True)
    return np.asarray(direct * core + (1 - direct) * glowing * glow + veil)


def recorded(random: Random, light: np.ndarray, salience: float) -> np.ndarray:
    """Return sRGB values: exposed, often dim and noisy, and at times compressed or overlaid.

    No fault is drawn that would hide people whose contrast is `salience` times the picture's.
    """
    frames = _exposed(random, light)
    dimness = log_uniform(random, 0.2, 1) if random.random() < 0.33 else 1
    frames *= np.float32(dimness)
    signal = min(1.3, salience) * float(frames[-1].std()) + _NOISE[0]
    noisiest = min(_NOISE[1], 0.75 * signal)
    noise = noisiest * (
        log_uniform(random, 0.2, 1) if dimness < 1 else log_uniform(random, 0.02, 0.5)
    )
    frames += np.float32(noise) * _noise(random, frames.shape)
    if random.random() < 0.25:
        frames = _compressed(random, frames, log_uniform(random, 0.1, 1.2) * signal)
    if random.random() < 0.12:
        _overlay(random, frames)
    return np.asarray(frames.clip(0, 1))


def with_lost_frames(random: Random, frames: np.ndarray) -> np.ndarray:
    """Replace some frames by the last one, or by the blend that `watch` fills a gap with."""
    if random.random() < 0.25:
        blended, lost = random.random() < 0.6, random.random(len(frames)) < random.uniform(0, 0.3)
        for number in np.flatnonzero(lost[1:-1]) + 1:
            frames[number] = (frames[number - 1] + frames[number + (1 if blended else -1)]) / 2
    return frames


def _exposed(random: Random, light: np.ndarray) -> np.ndarray:
    metered = light.mean((1, 2)) + 1e-4
    follow = random.choice((0.0, 0.2, 0.2, 0.6))  # how quickly the exposure follows the light
    for number in range(2, len(metered)):
        metered[number] = (1 - follow) * metered[number - 1] + follow * metered[number]
    gains = log_uniform(random, 0.09, 0.35) / metered
    return to_srgb(light * gains[:, None, None])


@cache
def _noise_bank() -> np.ndarray:
    """Drawing every value anew would take longer than all the other faults together."""
    return np.random.default_rng(0).standard_normal(_NOISE_BANK, np.float32)


def _noise(random: Random, shape: tuple[int, ...]) -> np.ndarray:
    count, (height, width) = int(np.prod(shape)), shape[1:]
    noise = _noise_bank()[random.integers(_NOISE_BANK - count) :][:count].reshape(shape)
    if random.random() < 0.25:  # blotches, as a camera's own noise reduction leaves
        sigma = random.uniform(0.5, 1.5)
        down, across = (gaussian_weights(np.arange(n), n, sigma) for n in (height, width))
        noise = np.float32(1.5) * (down @ noise @ across.T)
    if random.random() < 0.1:  # bands, from a rolling shutter under mains light
        phases = random.uniform(0, 7) * np.arange(shape[0])[:, None]
        bands = np.sin(random.uniform(0.1, 0.6) * np.arange(height) + phases)
        noise = noise + (random.uniform(0, 1) * bands[..., None]).astype(np.float32)
    return noise


def _compressed(random: Random, frames: np.ndarray, step: float) -> np.ndarray:
    """Quantise each block's change, so that small changes wait, and key frames pulse."""
    block = dct(np.eye(random.choice((2, 4, 4, 8))), norm="ortho", axis=0)
    down, across = (
        np.kron(np.eye(n // len(block)), block).astype(np.float32) for n in frames.shape[1:]
    )
    coefficients = down @ frames @ across.T / np.float32(step)
    every, first = random.integers(5, 40), random.integers(40)
    held = np.zeros_like(coefficients[0])
    for number, wanted in enumerate(coefficients):
        if (number - first) % every == 0:
            held = np.float32(random.random()) + 0 * held
        change = wanted - held
        coefficients[number] = held = held + np.trunc(change + np.float32(0.35) * np.sign(change))
    return np.asarray(down.T @ coefficients @ across * np.float32(step))


def _overlay(random: Random, frames: np.ndarray) -> None:
    """A clock or caption that ticks, or the flat patch that `watch` paints over one or a screen."""
    height, width = frames.shape[1:]
    tall, wide = random.integers(2, 6), random.integers(8, 30)
    top, left = random.choice((1, height - tall - 1)), random.choice((1, width - wide - 1))
    if random.random() < 0.4:
        tall, wide = random.integers(6, 16, 2)
        top, left = random.integers(height // 2), random.integers(width - wide)
    patch = frames[:, top : top + tall, left : left + wide]
    patch[:] = frames.mean((1, 2), keepdims=True) + random.normal(0, frames[-1].std())
    if tall < 6 and random.random() < 0.5:
        digits = random.random((len(frames) // 5 + 1, tall, 3), np.float32).repeat(5, 0)
        patch[..., -3:] += random.uniform(0.01, 0.2) * digits[: len(frames)]

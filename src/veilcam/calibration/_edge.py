"""Sharpness from a slanted edge. Lengths are in frame widths, frequencies in cycles per width."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import optimize, special, stats

from veilcam.calibration._fusion import Shot
from veilcam.core.errors import InputError, warn
from veilcam.formats import Reading
from veilcam.media import resize

_REACH = 0.1  # the edge is normalised between the levels this far to each side
_LENGTH = (0.15, 0.85)  # the part of it that is read
_COARSE_WIDTH_PX = 128
_LEAST_ERROR = 0.05  # a share of MTF50: what placing the target anew may change
_FOLDS = 4


@dataclass(frozen=True)
class Edge:
    width_px: int
    mtf50: Reading
    frequencies: np.ndarray
    mtf: np.ndarray
    sigmas: np.ndarray  # with `weights`: the round Gaussians whose sum blurs an edge like this
    weights: np.ndarray

    def round_transfer(self, frequency: np.ndarray) -> np.ndarray:
        gaussians = np.exp(-2 * (math.pi * frequency[..., None] * self.sigmas) ** 2)
        return np.asarray(gaussians @ self.weights)


def measure_edge(shot: Shot) -> Edge:
    pixel = 1 / shot.light.shape[1]
    level, polarity, line = _find(shot)
    light = shot.luminance.T if level else shot.luminance
    y, x = (np.indices(light.shape, np.float32) + 0.5) * pixel
    length = len(light) * pixel
    read = (y > _LENGTH[0] * length) & (y < _LENGTH[1] * length)

    near = read & (np.abs(x - line(y)) < _REACH)
    curve, sigma = _refine(y[near], x[near], light[near], line, pixel)
    distance = polarity * (x - curve(y)) / math.hypot(1, line.coef[1])
    near = read & (np.abs(distance) < 1.15 * _REACH)
    white = near & (distance > 0)
    shot.warn_if_clipped(white.T if level else white, "MTF50 may read too high")

    distance, values = distance[near], light[near]
    frequencies = np.append(0, np.geomspace(1, 0.5 / pixel, 240))
    spread = _edge_spread(distance, values, sigma, pixel)
    mtf = _mtf(*spread, frequencies, pixel)
    mtf50 = half_contrast(frequencies, mtf)
    if mtf50 * pixel > 0.45:
        warn(
            "is as sharp as its pixels can show. Capture at a larger size.", about=shot.capture.path
        )
    elif mtf50 * pixel > 0.1 and abs(line.coef[1]) * length < 3 * pixel:
        warn("the edge is not slanted, so MTF50 is rough. Turn it by 5°.", about=shot.capture.path)

    fold = (y[near] / length * 8 * _FOLDS).astype(int) % _FOLDS
    parts = (
        _edge_spread(distance[fold == number], values[fold == number], sigma, pixel)
        for number in np.unique(fold)
    )
    repeats = [half_contrast(frequencies, _mtf(*part, frequencies, pixel)) for part in parts]
    error = math.hypot(_LEAST_ERROR * mtf50, 2 * stats.sem(repeats))
    reading = Reading(value=mtf50, error=error)
    return Edge(shot.light.shape[1], reading, frequencies, mtf, *_gaussians(*spread, pixel))


def half_contrast(frequencies: np.ndarray, mtf: np.ndarray) -> float:
    """Where the curve first falls to a half; the last frequency if it never does."""
    return float(np.interp(-0.5, -np.minimum.accumulate(mtf), frequencies))


def _find(shot: Shot) -> tuple[bool, int, np.polynomial.Polynomial]:
    """Whether the edge is level, on which side it is white, and roughly where it runs."""
    height, width = shot.light.shape[:2]
    small = resize(shot.luminance, round(height * _COARSE_WIDTH_PX / width), _COARSE_WIDTH_PX)
    small = cv2.GaussianBlur(small, (0, 0), 1.5)
    candidates = []
    for level, image in ((False, small), (True, small.T)):
        rows, columns = (np.arange(size // 5, size - size // 5) for size in image.shape)
        slopes = np.gradient(image, axis=1)[np.ix_(rows, columns)]
        for polarity in (1, -1):
            steepest = (polarity * slopes).argmax(1)
            slope, start, *_ = stats.theilslopes(steepest, rows, method="joint")
            # Shading is steepest at the border of the search, and an edge inside it.
            inside = (steepest > 0) & (steepest < len(columns) - 1)
            on_line = inside & (np.abs(steepest - start - slope * rows) < 2.5)
            strength = np.median((polarity * slopes).max(1))
            if on_line.mean() > 0.7 and strength > 1e-3 * abs(small.mean()):
                offset = (columns[0] + start + 0.5 - slope / 2) / _COARSE_WIDTH_PX
                candidates.append((strength, level, polarity, offset, slope))
    if not candidates:
        raise InputError(
            f"{shot.capture.path}: no straight edge crosses the middle of the frame. "
            "Take edge.png again, filling the frame."
        )
    _, level, polarity, *line = max(candidates)
    return level, polarity, np.polynomial.Polynomial(line)


def _refine(
    y: np.ndarray, x: np.ndarray, light: np.ndarray, line: np.polynomial.Polynomial, pixel: float
) -> tuple[np.polynomial.Polynomial, float]:
    """The edge as a parabola, since lenses bend it, and about how wide its blur is."""
    some = np.random.default_rng(0).permutation(len(y))[:20_000]
    y, x, light = (part[some].astype(float) for part in (y, x, light / np.abs(light).mean()))
    along, across = y - y.mean(), x - line(y)

    def misfit(values: np.ndarray) -> np.ndarray:
        shift, turn, bend, sigma, middle, step, ramp, tilt, dome = values
        distance = across - shift - turn * along - bend * along**2
        model = middle + step * special.erf(distance / sigma / math.sqrt(2)) + ramp * distance
        return np.asarray(model * (1 + tilt * along + dome * along**2) - light)

    start = [0, 0, 0, max(0.01, pixel), 1, np.mean(light * np.sign(across)), 0, 0, 0]
    limits = np.array([0.05, 0.2, 0.5, _REACH, *[np.inf] * 5])
    lower = np.where(np.arange(9) == 3, pixel / 4, -limits)
    found = optimize.least_squares(
        misfit, start, bounds=(lower, limits), x_scale="jac", ftol=1e-5, max_nfev=40
    ).x
    from_middle = np.polynomial.Polynomial([-y.mean(), 1])
    return line + found[0] + found[1] * from_middle + found[2] * from_middle**2, found[3]


def _edge_spread(
    distance: np.ndarray, light: np.ndarray, sigma: float, pixel: float
) -> tuple[np.ndarray, np.ndarray]:
    """Mean distance and light, in bins that widen away from the edge to average more noise."""
    finest, fine_within = max(pixel / 4, sigma / 8), 3 * sigma
    bins = np.floor(np.arcsinh(distance / fine_within) * fine_within / finest).astype(int)
    bins -= bins.min()
    counts = np.bincount(bins)
    filled = counts > 0
    places, levels = (
        np.bincount(bins, part)[filled] / counts[filled] for part in (distance, light)
    )
    within = np.concatenate([[-_REACH], places[np.abs(places) < _REACH], [_REACH]])
    return within, np.interp(within, places, levels)


def _mtf(
    places: np.ndarray, levels: np.ndarray, frequencies: np.ndarray, pixel: float
) -> np.ndarray:
    """Of the optics alone: the pixels' own width, and that of the finest bins, is divided out."""
    cycles = frequencies[:, None]
    middles, gaps = (places[1:] + places[:-1]) / 2, np.diff(places)
    spectrum = (np.exp(-2j * math.pi * cycles * middles) * np.sinc(cycles * gaps)) @ np.diff(levels)
    sampling = np.sinc(frequencies * pixel) * np.sinc(frequencies * pixel / 4) ** 3
    return np.asarray(np.abs(spectrum) / np.abs(spectrum[0]) / sampling)


def _gaussians(
    places: np.ndarray, levels: np.ndarray, pixel: float
) -> tuple[np.ndarray, np.ndarray]:
    sigmas = np.geomspace(pixel / 4, 0.4 * _REACH, 32)
    steps = special.ndtr(places[:, None] / np.hypot(sigmas, pixel / math.sqrt(12)))
    terms = np.column_stack([steps, places / _REACH])  # the last is the halo's ramp
    # NNLS's default number of steps can run out on terms this alike.
    weights = optimize.nnls(terms - terms.mean(0), levels - levels.mean(), maxiter=10_000)[0][:-1]
    weights[-1] += 1e-9
    return sigmas[weights > 0], weights[weights > 0] / weights.sum()

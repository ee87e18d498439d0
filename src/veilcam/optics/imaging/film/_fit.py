"""Film's point spread function, fitted to section V-E1 of Liu et al., "Lens Privacy Sealing".

The core is a cloud of Gaussian grains, so its transfer function has a closed form that holds at
any resolution. Lengths are in frame widths, frequencies in cycles per frame width.
"""

import math
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import brentq

from veilcam.optics._sensor import REFERENCE_WIDTH_PX
from veilcam.optics.imaging._halo import halo

Floats = NDArray[np.floating]

# The paper's measurements: a bare lens, then ten layers.
_MEASURED_LAYERS = 10
_BARE_MTF50, _COVERED_MTF50 = 0.0729 * REFERENCE_WIDTH_PX, 0.0069 * REFERENCE_WIDTH_PX
_GLARE = (0.0991, 0.7104)
_AGEING_LOSS, _AGEING_DAYS = 0.266, 30.0

# Where the paper is silent, the project's assumptions.
_LAYER_TRANSMITTANCE = 0.92
_WAVELENGTHS_NM = np.array([610.0, 550.0, 465.0])
SCATTERING = (550.0 / _WAVELENGTHS_NM) ** 0.7  # blue scatters most
_GRAINS = 160
_GRAIN_SIZE = 0.22  # of the core's width
_TAIL_FREEDOM = 4.0  # grains follow Student's t: a Moffat profile
_CORE_RADIUS = 6.0  # core widths
_CORNER_WIDENING = (1.05, 1.25)

_EDGE_REACH = 0.1  # an edge is normalised between the levels this far to each side


@dataclass(frozen=True)
class Core:
    """The core at one place in the field, in green light. Columns are x and y."""

    offsets: Floats  # (grains, 2)
    weights: Floats  # (grains,), summing to 1
    grain_sigma: Floats  # (2,)


def halo_share(layers: int) -> Floats:
    """Per colour. Each layer moves the same share of the remaining light into the halo."""
    at_centre, in_surround, _ = _halo_response()
    bare, covered = (1 - glare / (1 - at_centre + glare * in_surround) for glare in _GLARE)
    return 1 - bare * (covered / bare) ** (SCATTERING * layers / _MEASURED_LAYERS)


def transmittance(layers: int, age_days: float) -> Floats:
    """Per colour. Ageing darkens and yellows the film, quickly at first."""
    aged = _age(age_days) / _age(_AGEING_DAYS) * layers / _MEASURED_LAYERS
    return _LAYER_TRANSMITTANCE**layers * (1 - _AGEING_LOSS) ** (aged * SCATTERING)


@cache
def lens_sigma() -> float:
    """The Gaussian blur of the bare lens."""

    def excess(sigma: float) -> float:
        return _edge_mtf(gaussian_mtf(sigma, _BARE_MTF50), _BARE_MTF50, 0) - 0.5

    return float(brentq(excess, 0, 1 / _BARE_MTF50))


@lru_cache(maxsize=32)
def cores(layers: int, age_days: float, seed: int) -> tuple[Core, ...]:
    """The core at the centre of the field and at its four corners, in reading order."""
    if layers == 0:
        return (Core(np.zeros((1, 2)), np.ones(1), np.zeros(2)),)
    random = np.random.default_rng([seed, layers])
    widenings = [1.0, *random.uniform(*_CORNER_WIDENING, 4)]
    # Each layer adds the same blur variance.
    growth = math.sqrt(layers / _MEASURED_LAYERS)
    return tuple(_fit(*_speckle(random, age_days), growth * widening) for widening in widenings)


def gaussian_mtf(sigma: float, frequency: float | Floats) -> Floats:
    return np.asarray(np.exp(-2 * (math.pi * sigma * frequency) ** 2))


def _age(days: float) -> float:
    return -math.expm1(-days / _AGEING_DAYS)


def _speckle(random: np.random.Generator, age_days: float) -> tuple[Floats, Floats]:
    """Grain positions in core widths, and their intensities."""
    outside = 1 - (np.arange(_GRAINS) + random.random(_GRAINS)) / _GRAINS
    radius = np.sqrt(_TAIL_FREEDOM * (outside ** (-2 / _TAIL_FREEDOM) - 1)).clip(max=_CORE_RADIUS)
    angle = random.uniform(0, 2 * math.pi, _GRAINS)
    positions = radius[:, None] * np.stack([np.cos(angle), np.sin(angle)], 1)
    # Speckle intensity is the squared size of a complex Gaussian field, which drifts with age.
    new, old = random.normal(size=(2, _GRAINS, 2))
    turn = _age(age_days) * math.pi / 2
    weights = ((math.cos(turn) * new + math.sin(turn) * old) ** 2).sum(1)
    weights /= weights.sum()
    return positions - weights @ positions, weights


def _fit(positions: Floats, weights: Floats, growth: float) -> Core:
    """Stretch a speckle pattern along each axis to the measured MTF50, and then by `growth`."""
    frequency = _COVERED_MTF50

    def excess(width: float, along: Floats) -> float:
        grains = weights @ np.exp(-2j * math.pi * frequency * width * along)
        blur = gaussian_mtf(math.hypot(lens_sigma(), _GRAIN_SIZE * width), frequency)
        return _edge_mtf(grains * blur, frequency, _MEASURED_LAYERS) - 0.5

    fitted = [brentq(excess, 0, 1 / frequency, args=(along,)) for along in positions.T]
    widths = growth * np.array(fitted)
    return Core(positions * widths, weights, _GRAIN_SIZE * widths)


def _edge_mtf(core_transfer: Floats, frequency: float, layers: int) -> float:
    """What an edge shows: the core, on top of the ramp that the halo leaves around it."""
    share = halo_share(layers)[1]
    ramp = share * _halo_response()[2]
    spectrum = (1 - share) * core_transfer + ramp * np.sinc(2 * _EDGE_REACH * frequency)
    return float(abs(spectrum) / (1 - share + ramp))


@cache
def _halo_response() -> tuple[float, float, float]:
    """The halo of the glare target's disc at its centre and outside it, and its rise on an edge."""
    height, width = 180, 320
    y = (torch.arange(height)[:, None] + 0.5 - height / 2) / width
    x = (torch.arange(width) + 0.5 - width / 2) / width
    disc = torch.hypot(x, y) < 0.1
    of_disc = halo(disc.float())
    of_edge = halo((x > 0).float().expand(height, width))[0].numpy()
    rise = np.diff(np.interp([-_EDGE_REACH, _EDGE_REACH], x.numpy(), of_edge))[0]
    return float(of_disc[height // 2, width // 2]), float(of_disc[~disc].mean()), float(rise)

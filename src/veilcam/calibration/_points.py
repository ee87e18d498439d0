"""The PSF's core from a point of light. Lengths are in frame widths."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage, special

from veilcam.calibration._edge import Edge, half_contrast
from veilcam.calibration._fusion import LUMINANCE, Shot
from veilcam.calibration._targets import POINT_DIAMETER
from veilcam.core.errors import InputError, warn
from veilcam.formats import PointSpread, Reading

_MAX_HALF_SIDE = 32  # samples
_MAX_RADIUS = 0.1  # light scattered further counts as glare
_RIM = 0.85  # of the radius; beyond it lies background
_LEAST_ERROR = 0.15  # a share of MTF50: a point has little light, and speckle moves with it
_CLIPPED_TO_WARN, _CLIPPED_TO_DROP = 0.01, 0.2  # shares of the point's light


@dataclass(frozen=True)
class Grid:
    """Square samples of whole pixels, just wide enough for a blur of this MTF50."""

    mtf50: float
    width_px: int

    @property
    def radius(self) -> float:
        return min(_MAX_RADIUS, max(1.6 / self.mtf50 + POINT_DIAMETER, 8 / self.width_px))

    @property
    def binning(self) -> int:
        return math.ceil(self.radius * self.width_px / _MAX_HALF_SIDE)

    @property
    def pitch(self) -> float:
        return self.binning / self.width_px

    @property
    def offsets(self) -> np.ndarray:
        half = round(self.radius / self.pitch)
        return np.arange(-half, half + 1) * self.pitch

    @property
    def radii(self) -> np.ndarray:
        return np.asarray(np.hypot(self.offsets[:, None], self.offsets) / self.radius)

    @property
    def axis_frequencies(self) -> np.ndarray:
        return np.fft.fftfreq(len(self.offsets), self.pitch)

    @property
    def frequencies(self) -> np.ndarray:
        return np.asarray(np.hypot(self.axis_frequencies[:, None], self.axis_frequencies))


@dataclass(frozen=True)
class Spot:
    """A point as captured: the PSF blurred by the source's own size, with noise."""

    x: float
    y: float
    grid: Grid
    spectrum: np.ndarray  # (3, side, side), centred, and 1 at zero frequency
    noise_power: np.ndarray  # (3,), at each frequency


def find_spot(shot: Shot, mtf50: float) -> Spot | None:
    """None if it is too badly clipped to use."""
    height, width = shot.clipped.shape
    grid = Grid(mtf50, width)
    window = 2 * round(0.25 * width / mtf50) + 3
    smooth = cv2.blur(cv2.blur(shot.luminance, (window, window)), (window, window))
    row, column = (int(at) for at in np.unravel_index(smooth.argmax(), smooth.shape))
    rim = np.abs(grid.radii - (1 + _RIM) / 2) < (1 - _RIM) / 2

    around = _binned(smooth, row, column, grid)[rim]
    background = np.median(smooth[::4, ::4])
    peak = smooth.max() - background
    patch = np.array([_binned(shot.light[..., colour], row, column, grid) for colour in range(3)])
    noise = patch[:, rim].std(1)
    patch = (patch - patch[:, rim].mean(1)[:, None, None]) * (grid.radii < 1)
    luminance, flux = np.tensordot(LUMINANCE, patch, 1), patch.sum((1, 2))
    stands_alone = around.max() - background < peak / 2
    if not (stands_alone and luminance.sum() > 5 * (LUMINANCE @ noise) * len(luminance)):
        raise InputError(
            f"{shot.capture.path}: no single point of light stands out. Take it again in a dark "
            "room with a longer exposure, or remove the file."
        )

    clipped = _binned(shot.clipped.astype(np.float32), row, column, grid)
    if (share := (luminance * clipped).sum() / luminance.sum()) > _CLIPPED_TO_WARN:
        effect = "is not measured" if share > _CLIPPED_TO_DROP else "reads too wide"
        warn(
            f"{min(share, 1):.0%} of the point's light is in clipped pixels, "
            f"so its PSF {effect}. Add a shorter exposure.",
            about=shot.capture.path,
        )
        if share > _CLIPPED_TO_DROP:
            return None

    # A coloured LED leaves some channels nearly empty.
    weak = flux < 0.2 * luminance.sum()
    patch[weak], noise[weak], flux[weak] = luminance, LUMINANCE @ noise, luminance.sum()
    spectrum = np.fft.fft2(np.fft.ifftshift(patch, (1, 2))) / flux[:, None, None]
    noise_power = (noise / flux) ** 2 * (grid.radii < 1).sum()
    centred = spectrum * _centring(luminance, grid)
    return Spot((column + 0.5) / width, (row + 0.5) / height, grid, centred, noise_power)


def source_diameter(centre: Spot, edge: Edge) -> float:
    """The size of source that explains how much wider the central point is than the edge."""
    grid = centre.grid
    seen = np.abs(np.tensordot(LUMINANCE, centre.spectrum, 1))
    optics = edge.round_transfer(grid.frequencies)
    return min(
        np.linspace(0, 2 * POINT_DIAMETER, 41).tolist(),
        key=lambda diameter: ((seen - optics * np.abs(_source(diameter, grid))) ** 2).sum(),
    )


def point_spread(spot: Spot, diameter: float, edge: Edge) -> PointSpread:
    """The edge's round PSF, plus what the spot shows beyond it above noise: a Wiener estimate."""
    grid = spot.grid
    source, expected = _source(diameter, grid), edge.round_transfer(grid.frequencies)
    rings = np.rint(grid.frequencies / grid.axis_frequencies[1]).astype(int)
    details = []
    for spectrum, noise in zip(spot.spectrum, spot.noise_power, strict=True):
        surprise = spectrum - source * expected
        power = ndimage.mean(np.abs(surprise) ** 2, rings, np.arange(rings.max() + 1))[rings]
        gain = _above_noise(power, noise) * source / (source**2 + 0.02)
        # Again by place: noise in the faint tails would be clipped at zero, and so add light.
        detail, variance = _image(gain * surprise), noise * (gain**2).mean() / gain.size
        details.append(detail * _above_noise(ndimage.gaussian_filter(detail**2, 3), 2 * variance))
    kernel = _trimmed(_image(expected) + np.array(details), grid)
    mtf50 = _mtf50(np.tensordot(LUMINANCE, kernel, 1), grid)
    reading = Reading(value=mtf50, error=_LEAST_ERROR * mtf50)
    return PointSpread.of(kernel, x=spot.x, y=spot.y, mtf50=reading, pitch=grid.pitch)


def round_spread(edge: Edge) -> PointSpread:
    grid = Grid(edge.mtf50.value, edge.width_px)
    kernel = _trimmed(np.array([_image(edge.round_transfer(grid.frequencies))] * 3), grid)
    return PointSpread.of(kernel, x=0.5, y=0.5, mtf50=edge.mtf50, pitch=grid.pitch)


def _binned(image: np.ndarray, row: int, column: int, grid: Grid) -> np.ndarray:
    """The grid's samples around one pixel. Beyond the frame lies the patch's usual level."""
    side = len(grid.offsets)
    span = side * grid.binning
    top, left = row - span // 2, column - span // 2
    inside = image[max(top, 0) : top + span, max(left, 0) : left + span]
    patch = np.full((span, span), np.median(inside), float)
    patch[max(-top, 0) :, max(-left, 0) :][: inside.shape[0], : inside.shape[1]] = inside
    return np.asarray(patch.reshape(side, grid.binning, side, grid.binning).mean((1, 3)))


def _centring(luminance: np.ndarray, grid: Grid) -> np.ndarray:
    """The phase that moves the centroid to the middle. A window keeps far noise out of it."""
    weights = luminance.clip(min=0) * np.exp(-2 * grid.radii**2)
    y, x = (weights.sum(axis) @ grid.offsets / weights.sum() for axis in (1, 0))
    frequencies = grid.axis_frequencies
    return np.asarray(np.exp(2j * math.pi * (frequencies[:, None] * y + frequencies * x)))


def _source(diameter: float, grid: Grid) -> np.ndarray:
    """The transfer function of a round source, seen through square samples."""
    phase = math.pi * diameter * grid.frequencies + 1e-9
    box = np.sinc(grid.axis_frequencies * grid.pitch)
    return np.asarray(2 * special.j1(phase) / phase * np.outer(box, box))


def _above_noise(power: np.ndarray, noise_power: float) -> np.ndarray:
    return np.asarray((1 - 1.5 * noise_power / (power + 1e-20)).clip(min=0))


def _image(transfer: np.ndarray) -> np.ndarray:
    return np.fft.fftshift(np.fft.ifft2(transfer).real)


def _trimmed(kernel: np.ndarray, grid: Grid) -> np.ndarray:
    return np.asarray(kernel.clip(min=0) * np.interp(grid.radii, (_RIM, 1), (1, 0)))


def _mtf50(kernel: np.ndarray, grid: Grid) -> float:
    """Averaged over the two axes."""
    frequencies = np.fft.rfftfreq(1024, grid.pitch)
    mtf = sum(np.abs(np.fft.rfft(kernel.sum(axis), 1024)) for axis in (0, 1)) / 2 / kernel.sum()
    return half_contrast(frequencies, mtf)

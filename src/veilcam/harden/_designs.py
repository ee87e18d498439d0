"""The optics that can be designed: how each is simulated while it learns, and how it is written."""

import math
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from veilcam.formats import PhaseMask
from veilcam.optics import (
    F_NUMBER,
    LUMINANCE,
    MID_GREY,
    Optic,
    create_optic,
    ray_spread,
    resampled,
    slopes,
    wavefront,
    with_sensor,
)

# What can be turned or printed: acrylic in the pupil of an 8 mm lens.
_PUPIL_RADIUS_UM, _INDEX = 8000 / F_NUMBER / 2, 1.5
MOST_SAG_UM, MOST_SLOPE = 300.0, math.tan(math.radians(15))
_TERMS, _UNUSED_TERMS = 36, 3  # piston and tilt blur nothing
_RINGS, _UM_PER_UNIT = 20, 2.0
_HEIGHT_MAP_PX = 1024

_PATTERNS, _CELLS = 64, 32
_DMD = (1024, 768)
# A cell gathers the light of a hundred pixels of the default camera, on the same detector.
_DETECTOR = {"noise": 1e-4, "offset": 5e-5}

_LAYERS = (4, 10, 20)
_FILTERS = ("", "red=0,blue=0", "green=0,blue=0", "red=0,green=0")
FILMS = [
    f"filter:{colours}+" * bool(colours) + f"film:layers={layers}"
    for layers in _LAYERS
    for colours in _FILTERS
]


class Design(nn.Module, ABC):
    """Linear light (frames, 3, height, width) -> noisy images that hold all that is recorded."""

    CHANNELS: ClassVar[int] = 3
    sensor: str | None = None  # the study's option

    @abstractmethod
    def spec(self, folder: str) -> str:
        """Return the spec, with its files in `folder`, which is empty or ends with a slash."""

    def write(self, folder: Path) -> dict[str, str]:
        """Write the files that `spec` names, and return a description of each."""
        return {}

    def write_for_fabrication(self, folder: Path) -> dict[str, str]:
        """Write the files that a workshop needs, and return a description of each."""
        return {}


class Mask(Design):
    ray_slopes: Tensor
    shapes: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.weights = nn.Parameter(0.3 * torch.randn(_TERMS - _UNUSED_TERMS))
        units = np.eye(_TERMS)[_UNUSED_TERMS:]
        rays = np.stack([np.stack(slopes(unit, _RINGS)).reshape(2, -1) for unit in units], -1)
        shapes = np.stack([wavefront(unit, *_pupil(48)[:2]) for unit in units], -1)
        self.register_buffer("ray_slopes", torch.from_numpy(rays), False)
        self.register_buffer("shapes", torch.from_numpy(shapes).float(), False)

    def terms_um(self) -> Tensor:
        """Scaled down, if need be, to what can be made."""
        terms = _UM_PER_UNIT * self.weights
        heights = self.shapes @ terms / (_INDEX - 1)
        steepest = (self.ray_slopes @ terms).norm(dim=0).max() / _PUPIL_RADIUS_UM / (_INDEX - 1)
        excess = torch.maximum((heights.max() - heights.min()) / MOST_SAG_UM, steepest / MOST_SLOPE)
        return terms / excess.clamp_min(1)

    def forward(self, light: Tensor) -> Tensor:
        psf = ray_spread(self.ray_slopes @ self.terms_um(), light.shape[-1])
        kernels = psf.flip(0, 1).expand(3, 1, -1, -1)
        camera = with_sensor(create_optic("sensor"), self.sensor)
        return _recorded(functional.conv2d(light, kernels, padding="same", groups=3), camera)

    def spec(self, folder: str) -> str:
        return f"zernike:file={folder}mask.json"

    def write(self, folder: Path) -> dict[str, str]:
        PhaseMask(terms_um=self._final_terms_um().tolist()).save(folder / "mask.json")
        return {"mask.json": "the wavefront's Zernike terms in micrometres, in Noll's order"}

    def write_for_fabrication(self, folder: Path) -> dict[str, str]:
        heights_um = np.zeros((_HEIGHT_MAP_PX, _HEIGHT_MAP_PX), np.float32)
        ys, xs, inside = _pupil(_HEIGHT_MAP_PX)
        parts = zip(np.array_split(ys, 16), np.array_split(xs, 16), strict=True)
        wave_um = np.concatenate([wavefront(self._final_terms_um(), *part) for part in parts])
        heights_um[inside] = (wave_um - wave_um.min()) / (_INDEX - 1)
        Image.fromarray(heights_um).save(folder / "heights.tif")
        pitch_um = 2 * _PUPIL_RADIUS_UM / _HEIGHT_MAP_PX
        return {
            "heights.tif": f"the mask's thickness in micrometres, for an index of {_INDEX}, "
            f"with a pixel every {pitch_um:g} micrometres"
        }

    def _final_terms_um(self) -> np.ndarray:
        """The limits are checked again on dense rays, which reach the steep rim."""
        terms = np.pad(self.terms_um().detach().cpu().numpy(), (_UNUSED_TERMS, 0)).astype(float)
        steepest = np.hypot(*slopes(terms, 1024)).max() / _PUPIL_RADIUS_UM / (_INDEX - 1)
        sag_um = np.ptp(wavefront(terms, *_pupil(256)[:2])) / (_INDEX - 1)
        return np.asarray(terms / max(1, steepest / MOST_SLOPE / 0.98, sag_um / MOST_SAG_UM / 0.95))


class Patterns(Design):
    """Each mirror is on or off. It starts from the coarsest cosines, so that it sees at once."""

    CHANNELS = 1

    def __init__(self) -> None:
        super().__init__()
        side = math.isqrt(_PATTERNS)
        waves = (torch.arange(side).outer(torch.arange(_CELLS) + 0.5) * math.pi / _CELLS).cos()
        start = torch.einsum("ay,bx->abyx", waves, waves).flatten(0, 1)
        self.weights = nn.Parameter(0.5 * start + 0.05 * torch.randn_like(start))

    def forward(self, light: Tensor) -> Tensor:
        soft = self.weights.tanh()
        rows = (soft + (2 * (soft > 0) - 1 - soft).detach()).flatten(1) / _CELLS
        readings = resampled(_luminance(light), _CELLS, _CELLS).flatten(1) @ rows.T
        readings = readings + _DETECTOR["noise"] * torch.randn(readings.shape).to(light.device)
        # The least-norm image, so that patterns cannot hide anything merely by resembling others.
        gram = rows @ rows.T + 1e-4 * torch.eye(_PATTERNS, device=light.device)
        return (readings @ torch.linalg.solve(gram, rows)).view(-1, 1, _CELLS, _CELLS)

    def spec(self, folder: str) -> str:
        detector = ",".join(f"{name}={value:g}" for name, value in _DETECTOR.items())
        return (
            f"single-pixel:file={folder}patterns.npy,patterns={_PATTERNS},size={_CELLS},{detector}"
        )

    def write(self, folder: Path) -> dict[str, str]:
        np.save(folder / "patterns.npy", 2 * self._on().astype(np.int8) - 1)
        return {"patterns.npy": "the patterns, with 1 for a mirror that is on and -1 for off"}

    def write_for_fabrication(self, folder: Path) -> dict[str, str]:
        (folder / "dmd").mkdir()
        frames = (frame for on in self._on() for frame in (on, ~on))
        for number, frame in enumerate(frames):
            image = Image.fromarray(frame).resize(_DMD, Image.Resampling.NEAREST)
            image.save(folder / "dmd" / f"{number:03}.png")
        size = " x ".join(map(str, _DMD))
        return {"dmd": f"one-bit frames for {size} mirrors: each pattern, then its complement"}

    def _on(self) -> np.ndarray:
        return (self.weights > 0).cpu().numpy()


class Film(Design):
    """One of `FILMS`. It has nothing to learn, so each is tried in turn."""

    choice: Tensor

    def __init__(self, choice: int = 0) -> None:
        super().__init__()
        self.register_buffer("choice", torch.tensor(choice))

    def forward(self, light: Tensor) -> Tensor:
        camera = with_sensor(create_optic(self.spec("")), self.sensor)
        return _recorded(camera.transmit(light), camera)

    def spec(self, folder: str) -> str:
        return FILMS[int(self.choice)]


DESIGNS: dict[str, type[Mask | Patterns | Film]] = {
    "mask": Mask,
    "patterns": Patterns,
    "film": Film,
}


def _recorded(light: Tensor, camera: Optic) -> Tensor:
    """Noise, exposure and coding as the camera's sensor has them, but with a gradient."""
    assert camera.sensor
    sigma = camera.sensor.noise_sigma(light.detach().clamp_min(0), light.shape[-1])
    noisy = light + sigma * torch.randn(light.shape).to(light.device)
    exposed = noisy * MID_GREY / _luminance(light).mean((1, 2)).clamp_min(1e-3).view(-1, 1, 1, 1)
    rounding = (torch.rand(light.shape).to(light.device) - 0.5) / (2**camera.sensor.bits - 1)
    return exposed.clamp(1e-4, 1) ** (1 / 2.2) + rounding


def _luminance(light: Tensor) -> Tensor:
    return torch.tensordot(light, light.new_tensor(LUMINANCE), ([1], [0]))


def _pupil(side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points of a square grid that lie in the unit disc, and which those are."""
    ys, xs = (2 * np.indices((side, side)) + 1) / side - 1
    inside = np.hypot(ys, xs) <= 1
    return ys[inside], xs[inside], inside

"""Optics and sensors, beside deepinv's. Both sides take and give sRGB frames."""

import math
from collections.abc import Callable

import numpy as np
import torch
from contest import Contest, psnr, scenes
from deepinv.physics import BlurFFT, PoissonGaussianNoise, SinglePixelCamera
from scipy.fft import next_fast_len
from torch import Tensor
from torch.nn import functional

from veilcam.media import Frame, resize
from veilcam.optics import create_optic, to_linear, to_srgb
from veilcam.optics._sensor import REFERENCE_WIDTH_PX
from veilcam.optics.imaging._halo import halo
from veilcam.optics.imaging.film import _film
from veilcam.optics.imaging.film import _fit as _film_fit

HADAMARD = "single-pixel:basis=hadamard,size=256,patterns=3000"
_LEAST_DB, _VARIANCE_SHARE = 40, 0.1

Simulation = Callable[[bool], np.ndarray]  # with noise, or without


def film() -> Contest:
    """BlurFFT has one kernel, so it gets the centre's. A halo as wide as the frame would double
    its padding, so it borrows veilcam's cheap one.
    """
    frames, size, spec = (
        scenes(4, 1080, 1920, texture=0.05),
        (224, 224),
        "film:layers=10,auto_exposure=0",
    )
    kernel = _film_core(1920)
    reach = kernel.shape[-1] // 2
    padded = [next_fast_len(side + 2 * reach, real=True) for side in (1080, 1920)]
    margins = [reach, padded[1] - 1920 - reach, reach, padded[0] - 1080 - reach]
    blur, noise = BlurFFT((3, *padded), kernel), _noise(1920)
    share, passed = (
        torch.tensor(one).float().view(3, 1, 1)
        for one in (_film_fit.halo_share(10), _film_fit.transmittance(10, 0))
    )

    def ours(noisy: bool) -> np.ndarray:
        optic = create_optic(f"{spec},noise={int(noisy)}")
        return np.stack([one.pixels for one in optic.record_resized(_stream(frames), size)])

    def peer(noisy: bool) -> np.ndarray:
        def simulated(light: Tensor) -> Tensor:
            core = blur.A(functional.pad(light, margins, "reflect"))
            core = core[..., reach : reach + 1080, reach : reach + 1920]
            light = core.lerp_(halo(light), share).mul_(passed)
            return noise(light) if noisy else light

        return np.stack([resize(_coded(simulated(_light(one))), *size) for one in frames])

    return _contest("film, 1080p to 224 x 224", ours, peer, 20, len(frames))


def lensless() -> Contest:
    frames = scenes(32, 224, 224)
    kernel = torch.from_numpy(create_optic("diffuser").elements[0]._kernel(224, 224)).float()
    # No more padding than keeps the far edge from wrapping round.
    padded = [next_fast_len(224 + side // 2, real=True) for side in kernel.shape[1:]]
    blur, noise = BlurFFT((3, *padded), kernel[None]), _noise(224)

    def ours(noisy: bool) -> np.ndarray:
        optic = create_optic(f"diffuser:noise={int(noisy)}")
        return np.stack([one.pixels for one in optic.record(_stream(frames))])

    def peer(noisy: bool) -> np.ndarray:
        def simulated(light: Tensor) -> Tensor:
            light = blur.A(functional.pad(light, [0, padded[1] - 224, 0, padded[0] - 224]))
            return noise(light[..., :224, :224]) if noisy else light[..., :224, :224]

        return np.stack([_coded(simulated(_light(one))) for one in frames])

    return _contest("lensless, 224 x 224", ours, peer, 5, len(frames))


def hadamard() -> Contest:
    light = grey_light(64)
    optic, camera = create_optic(HADAMARD), peer_camera()

    def peer() -> Tensor:
        return torch.cat([camera.A(one) for one in light.split(4)])  # its quickest batch

    def agreement() -> tuple[bool, str]:
        # Each lists its readings in another order, so they are compared as pictures.
        found = psnr(optic.adjoint(optic.transmit(light)), camera.A_adjoint(peer()))
        return found >= 2 * _LEAST_DB, f"{found:.0f} dB"

    artifacts = "Hadamard, 256 x 256, 3,000 patterns"
    return Contest(artifacts, lambda: optic.transmit(light), peer, 8, agreement, len(light))


def grey_light(count: int) -> Tensor:
    return to_linear(torch.from_numpy(scenes(count, 256, 256)).mean(3))[:, None]


def peer_camera() -> SinglePixelCamera:
    """With the very patterns of ours: the two break the ties of their last diagonal differently."""
    camera = SinglePixelCamera(3000, (1, 256, 256), ordering="zig_zag")
    ours = create_optic(HADAMARD).adjoint(torch.ones(1, 3000))
    camera.mask.copy_(camera.V_adjoint(ours).abs().round())
    return camera


def _contest(
    artifacts: str, ours: Simulation, peer: Simulation, target: float, items: int
) -> Contest:
    def agreement() -> tuple[bool, str]:
        clean = [side(False) for side in (ours, peer)]
        variances = [
            (side(True) - one).var() for side, one in zip((ours, peer), clean, strict=True)
        ]
        found, excess = psnr(*clean), variances[0] / variances[1] - 1
        same = found >= _LEAST_DB and abs(excess) <= _VARIANCE_SHARE
        return same, f"{found:.0f} dB; noise variance {excess:+.1%}"

    return Contest(artifacts, lambda: ours(True), lambda: peer(True), target, agreement, items)


def _film_core(width: int) -> Tensor:
    """(1, 3, side, side), cut where less than 1% of the light lies outside."""
    centre, frequencies = _film_fit.cores(10, 0.0, 0)[0], np.fft.fftfreq(width, 1 / width)
    transfers = [
        _film._transfer(centre, one, frequencies, frequencies) for one in _film_fit.SCATTERING
    ]
    whole = np.fft.fftshift(np.fft.ifft2(transfers).real, (1, 2))
    for reach in range(16, width // 2, 8):
        within = slice(width // 2 - reach, width // 2 + reach + 1)
        if (kernel := whole[:, within, within]).sum((1, 2)).min() > 0.99:
            break
    return torch.from_numpy(kernel / kernel.sum((1, 2), keepdims=True)).float()[None]


def _noise(width: int) -> PoissonGaussianNoise:
    sensor, binned = create_optic("film").sensor, (REFERENCE_WIDTH_PX / width) ** 2
    read_noise = sensor.read_noise / sensor.electrons / math.sqrt(binned)
    return PoissonGaussianNoise(1 / (sensor.electrons * binned), read_noise, clip_positive=True)


def _stream(frames: np.ndarray) -> list[Frame]:
    return [Frame(number / 30, pixels) for number, pixels in enumerate(frames)]


def _light(pixels: np.ndarray) -> Tensor:
    return to_linear(torch.from_numpy(pixels).permute(2, 0, 1)[None].contiguous())


def _coded(light: Tensor) -> np.ndarray:
    return to_srgb(light)[0].permute(1, 2, 0).contiguous().numpy()

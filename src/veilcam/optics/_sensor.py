"""The image sensor behind an optic: auto-exposure, shot and read noise, quantisation."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor

from veilcam.optics._colour import LUMINANCE, MID_GREY, to_srgb
from veilcam.optics._resizing import Resizing

# Blur and noise are stated for a frame of this width, and scaled to the frame at hand.
REFERENCE_WIDTH_PX = 1920

_MAX_GAIN = 64.0
_EXPOSURE_SETTLING_S = 1.0


class Sensor(BaseModel):
    """Settings of a sensor; every optic that ends in one takes these keys in its spec."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    bits: int = Field(8, ge=1, le=16)
    auto_exposure: bool = True

    @abstractmethod
    def noise_sigma(self, light: Tensor, width: int) -> Tensor | float:
        """The standard deviation at each value of linear light, in a frame `width` pixels wide."""


class PhotonSensor(Sensor):
    """Shot and read noise, as Gaussian noise of their variance."""

    electrons: float = Field(2000.0, gt=0)  # per reference pixel, from unobstructed white
    read_noise: float = Field(3.0, ge=0)  # electrons, RMS
    noise: bool = True

    def noise_sigma(self, light: Tensor, width: int) -> Tensor | float:
        if not self.noise:
            return 0.0
        # A narrower frame is the same sensor with its pixels binned.
        binned = (REFERENCE_WIDTH_PX / width) ** 2
        variance = (light * self.electrons).add_(self.read_noise**2)
        return variance.div_(binned * self.electrons**2).sqrt_()


class RawSensor(PhotonSensor):
    """A lensless picture has little contrast, so it is kept deep and at a fixed exposure."""

    bits: int = Field(16, ge=1, le=16)
    auto_exposure: bool = False


class Recording:
    """A sensor while it records one clip: it holds the exposure and the noise stream."""

    def __init__(self, sensor: Sensor, noise_seed: int, resizing: Resizing | None = None) -> None:
        self._sensor, self._resizing = sensor, resizing
        # Drawn on the CPU, so that a seed gives the same noise on every device.
        self._random = torch.Generator().manual_seed(noise_seed)
        self._metered = 0.0
        self._time_s = -math.inf

    def expose(self, light: Tensor, times_s: Sequence[float]) -> Tensor:
        """Turn linear light (frames, 3, height, width) into quantised sRGB values in 0..1."""
        resizing = self._resizing
        light = (resizing.finished(light) if resizing else light).clamp_min(0)
        gains = self._gains(light, times_s) if self._sensor.auto_exposure else None
        draws = torch.empty(light.shape)
        for frame in draws:
            frame.normal_(generator=self._random)
        sigma = self._sensor.noise_sigma(light, resizing.source[1] if resizing else light.shape[-1])
        light.add_(
            draws.to(light.device).mul_(sigma), alpha=resizing.noise_share if resizing else 1
        )
        coded = to_srgb(light if gains is None else light.mul_(gains))
        # A mean of many rounded pixels is not rounded itself.
        levels = 2**self._sensor.bits - 1
        return coded if resizing else coded.mul_(levels).round_().div_(levels)

    def _gains(self, light: Tensor, times_s: Sequence[float]) -> Tensor:
        luminances = light.mean((2, 3)) @ light.new_tensor(LUMINANCE)
        gains = []
        for luminance, time_s in zip(luminances.tolist(), times_s, strict=True):
            follow = -math.expm1((self._time_s - time_s) / _EXPOSURE_SETTLING_S)
            self._metered += follow * (luminance - self._metered)
            self._time_s = time_s
            gains.append(MID_GREY / max(self._metered, MID_GREY / _MAX_GAIN))
        return light.new_tensor(gains).view(-1, 1, 1, 1)

"""The image sensor behind an optic: auto-exposure, shot and read noise, quantisation."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor

from veilcam.optics._colour import LUMINANCE, MID_GREY, to_srgb
from veilcam.optics._resizing import Resizing

# Blur and noise are stated for a frame of this width, and scaled to the frame at hand.
REFERENCE_WIDTH_PX = 1920

_LEAST_VARIANCE = 1e-12  # in electrons squared; the square root has no gradient at 0
_MAX_GAIN = 64.0
_EXPOSURE_SETTLING_S = 1.0


class Sensor(BaseModel):
    """Settings of a sensor; every optic that ends in one takes these keys in its spec."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    bits: int = Field(
        8, ge=1, le=16, description="The depth to which the coded values are quantised."
    )
    auto_exposure: bool = Field(
        True, description="Whether a gain brings the frame's mean to 18% grey."
    )

    @abstractmethod
    def noise_sigma(self, light: Tensor, width: int) -> Tensor | float:
        """The standard deviation at each value of linear light, in a frame `width` pixels wide."""


class PhotonSensor(Sensor):
    """Shot and read noise, as Gaussian noise of their variance."""

    electrons: float = Field(
        2000.0,
        gt=0,
        description="The electrons that one pixel of a 1920-wide frame collects from unobstructed "
        "white. Fewer give more shot noise.",
    )
    read_noise: float = Field(3.0, ge=0, description="The read noise in electrons (RMS).")
    noise: bool = Field(True, description="Whether shot and read noise are added.")

    def noise_sigma(self, light: Tensor, width: int) -> Tensor | float:
        if not self.noise:
            return 0.0
        # A narrower frame is the same sensor with its pixels binned.
        binned = (REFERENCE_WIDTH_PX / width) ** 2
        variance = (light * self.electrons).add_(max(self.read_noise**2, _LEAST_VARIANCE))
        return variance.div_(binned * self.electrons**2).sqrt_()


class RawSensor(PhotonSensor):
    """A lensless image has little contrast, so it is kept deep and at a fixed exposure."""

    bits: int = Field(16, ge=1, le=16)
    auto_exposure: bool = False


class Recording:
    """What a camera carries from frame to frame of one clip, such as its exposure.

    Attributes:
        streams: The running steps that follow the sensor, from `Optic.start_steps`.
    """

    def __init__(
        self,
        seed: int,
        resizing: Resizing | None = None,
        streams: Sequence[Callable[[Tensor], Tensor]] = (),
        noise_device: torch.device | str = "cpu",
    ) -> None:
        self.seed, self.frames_done, self.resizing = seed, 0, resizing
        self.streams = streams
        self._random = torch.Generator(noise_device).manual_seed(seed)
        self._metered: Any = 0.0  # a tensor while gradients are wanted
        self._time_s = -math.inf

    def expose(self, sensor: Sensor, light: Tensor, times_s: Sequence[float]) -> Tensor:
        """Turn linear light (frames, 1 or 3, height, width) into quantised sRGB values in 0..1."""
        resizing = self.resizing
        light = resizing.finished(light) if resizing else light
        light = straight_through(light, light.clamp_min(0))
        gains = self._gains(light, times_s) if sensor.auto_exposure else None
        draws = torch.empty(light.shape, device=self._random.device)
        for frame in draws:
            frame.normal_(generator=self._random)
        sigma = sensor.noise_sigma(light, resizing.source[1] if resizing else light.shape[-1])
        noise = draws.to(light.device).mul_(sigma)
        light.add_(noise, alpha=resizing.noise_share if resizing else 1)
        light = light if gains is None else light.mul_(gains)
        if light.requires_grad:  # `to_srgb` clips as well, but has no gradient at 0 and 1
            light = straight_through(light, light.clamp(1e-12, 1 - 1e-6))
        coded = to_srgb(light)
        if resizing:  # a mean of many rounded pixels is not rounded itself
            return coded
        levels = 2**sensor.bits - 1
        return straight_through(coded, (coded * levels).round_().div_(levels))

    def _gains(self, light: Tensor, times_s: Sequence[float]) -> Tensor:
        means = light.mean((2, 3)).expand(-1, 3)
        luminances = (means @ light.new_tensor(LUMINANCE)).cpu().double()
        history = []
        each = luminances if light.requires_grad else luminances.tolist()  # floats are quicker
        for luminance, time_s in zip(each, times_s, strict=True):
            follow = -math.expm1((self._time_s - time_s) / _EXPOSURE_SETTLING_S)
            self._metered = self._metered + follow * (luminance - self._metered)
            self._time_s = time_s
            history.append(self._metered)
        metered = torch.stack(history) if light.requires_grad else luminances.new_tensor(history)
        return (MID_GREY / metered.clamp_min(MID_GREY / _MAX_GAIN)).to(light).view(-1, 1, 1, 1)


def straight_through(before: Tensor, after: Tensor) -> Tensor:
    """Return the values of `after` with the gradient of `before`."""
    return after.detach() + (before - before.detach()) if before.requires_grad else after

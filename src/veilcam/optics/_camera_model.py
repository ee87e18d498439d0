"""The whole camera as a torch module. Every simulated frame in veilcam passes through here."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from veilcam.core.errors import InputError
from veilcam.optics._colour import to_linear
from veilcam.optics._conditions import Condition
from veilcam.optics._element import ready_for, values_of
from veilcam.optics._image_sensor import enlarged
from veilcam.optics._optic import Optic, outside_inference_mode
from veilcam.optics._resolve import OpticLike, resolve_optic
from veilcam.optics._sensor import Recording
from veilcam.optics._transmit_checks import check_transmitted
from veilcam.optics.single_pixel._patterns import resampled

_SEEDS, _SEED_STRIDE = 2**32, 0x9E3779B9  # the stride keeps the clips of nearby seeds apart
_BRIGHTEST = 8.0  # a network's output may overshoot 1, but not by this much


class CameraModel(nn.Module):
    """A camera's optic and sensor, with exposure, noise and quantisation, as a torch module.

    It is differentiable: noise is reparameterised, and gradients pass straight through clipping,
    rounding and compression. Any `nn.Parameter` among an optic's fields is a parameter of the
    module.

    Args:
        optic: A spec such as `film:layers=10`, a `LinearOptic` object or a PSF array.
        seed: Fixes the hardware, such as a film's speckle, unless the optic has a seed. The noise
            is new in each call, and follows `torch.manual_seed`.
        fps: The frame rate of clips, which sets how fast exposure settles and conditions move,
            and how many bits a codec has for each frame.
        gpu_noise: Draw the sensor's noise on the GPU that holds the frames. This is faster, but a
            seed then gives other noise than on the CPU.

    >>> camera = CameraModel("film:layers=10")
    >>> clips = torch.rand(2, 4, 3, 24, 32, requires_grad=True)  # two clips of four frames
    >>> camera(clips).square().mean().backward()
    >>> clips.grad.shape
    torch.Size([2, 4, 3, 24, 32])
    """

    def __init__(
        self, optic: OpticLike, *, seed: int = 0, fps: float = 30.0, gpu_noise: bool = False
    ) -> None:
        super().__init__()
        if not fps > 0:
            raise InputError(f"fps is {fps}. Give a frame rate above 0.")
        if isinstance(optic, Tensor) and optic.requires_grad:
            raise InputError(
                "A PSF array is copied, so it cannot be learned. Make it a field of a subclass of "
                "veilcam.LinearOptic whose transmit convolves with it, or pass psf.detach()."
            )
        self._optic, self.name = resolve_optic(optic, seed=seed)
        self.fps, self.gpu_noise = fps, gpu_noise
        self._learned: list[tuple[int, str]] = []  # each element's place, and the field's name
        for place, element in enumerate(self._optic.elements):
            for name, value in values_of(element).items():
                if isinstance(value, nn.Parameter | nn.Module):
                    setattr(self, f"{name}_{place}", value)
                    self._learned.append((place, name))

    @property
    def optic(self) -> Optic:
        """The optic with the module's present parameters, which torch may have replaced."""
        if not self._learned:
            return self._optic
        elements = list(self._optic.elements)
        for place, name in self._learned:
            update = {name: getattr(self, f"{name}_{place}")}
            elements[place] = elements[place].model_copy(update=update)
        return Optic(tuple(elements))

    def extra_repr(self) -> str:
        return self.name

    def forward(self, frames: Tensor, *, seed: int | None = None) -> Tensor:
        """Record an image, a clip, or any batch of clips.

        Args:
            frames: sRGB values in 0..1, (..., 3, height, width). The axis before the channels, if
                there is one, is time, so pass a batch of unrelated images as `images[:, None]`.
            seed: Fixes this call's noise. By default it is drawn from torch's global generator.

        Returns:
            sRGB values of the same shape, type and device; for a single-pixel camera, readings
            of shape (..., patterns).
        """
        _check(frames)
        if not self._optic.simulated:
            return frames
        clips = frames.float().reshape(-1, *frames[None].shape[-4:]).unbind()
        first = int(torch.randint(_SEEDS, (), device="cpu")) if seed is None else seed
        recordings = [
            Recording(
                (first + number * _SEED_STRIDE) % _SEEDS,
                streams=self._optic.start_steps(self.fps, len(clip)),
                noise_device=clip.device if self.gpu_noise and clip.is_cuda else "cpu",
            )
            for number, clip in enumerate(clips)
        ]
        times_s = [number / self.fps for number in range(len(clips[0]))]
        with torch.autocast(frames.device.type, enabled=False), outside_inference_mode():
            recorded = torch.cat(self.capture(clips, [times_s] * len(clips), recordings))
        return recorded.reshape(frames.shape[:-3] + recorded.shape[1:]).to(frames.dtype)

    def capture(
        self,
        clips: Sequence[Tensor],
        times_s: Sequence[Sequence[float]],
        recordings: Sequence[Recording],
    ) -> list[Tensor]:
        """Record the next frames of some clips, so that a long video can be streamed.

        Args:
            clips: For each clip, float32 sRGB values (frames, 3, height, width).
            times_s: For each clip, the time of each of those frames.
            recordings: For each clip, the camera's state, which this call advances.
        """
        if self._optic.imaging:
            recorded = list(map(self._images, clips, times_s, recordings))
        else:
            lights = list(map(self._light, clips, times_s, recordings))
            recorded = [
                self.optic.bucket.detect(ideal, times, recording.seed, recording.frames_done)
                for ideal, times, recording in zip(
                    self._ideal_readings(lights), times_s, recordings, strict=True
                )
            ]
        for clip, recording in zip(clips, recordings, strict=True):
            recording.frames_done += len(clip)
        return recorded

    def _images(self, clip: Tensor, times_s: Sequence[float], recording: Recording) -> Tensor:
        coded = clip
        if sensor := self.optic.sensor:
            coded = recording.expose(sensor, self._light(clip, times_s, recording), times_s)
        for stream in recording.streams:
            coded = stream(coded)
        return enlarged(coded, coded if recording.resizing else clip)

    def _light(self, clip: Tensor, times_s: Sequence[float], recording: Recording) -> Tensor:
        """Return the linear light that reaches the sensor, or a single pixel's patterns."""
        light = to_linear(clip.contiguous())
        for element in self.optic.elements:
            if isinstance(element, Condition):
                light = element.stage(light, times_s, recording.seed)
            if element.imaging:
                ready = ready_for(light, element)
                passed = ready.transmit_clip(light, recording.seed, recording.frames_done)
                check_transmitted(element, light, passed)
                light = passed.float()
        return light

    def _ideal_readings(self, lights: list[Tensor]) -> Sequence[Tensor]:
        """Measure all clips together, since a pass over the patterns is the slow part."""
        bucket = self.optic.bucket
        if len({light.shape[1:] for light in lights}) > 1:
            lights = [resampled(light, bucket.size, bucket.size) for light in lights]
        joined = torch.cat(lights) if len(lights) > 1 else lights[0]
        return bucket.transmit(joined).split_with_sizes([len(light) for light in lights])


def _check(frames: object) -> None:
    if not isinstance(frames, Tensor):
        raise InputError(f"frames are a {type(frames).__name__}. Give a torch tensor.")
    if frames.ndim < 3 or frames.shape[-3] != 3 or not frames.numel():
        raise InputError(f"frames have shape {tuple(frames.shape)}. Give (..., 3, height, width).")
    if not frames.is_floating_point() or frames.detach().max() > _BRIGHTEST:
        raise InputError("frames are not floats in 0..1. Divide 8-bit values by 255.")

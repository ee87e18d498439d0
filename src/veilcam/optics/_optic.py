"""An optic: a chain of elements that light passes in order."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from veilcam.core.errors import InputError
from veilcam.core.keys import file_digest, key
from veilcam.media import Frame, resize
from veilcam.nn import pick_device
from veilcam.optics._colour import LUMINANCE
from veilcam.optics._conditions import Condition
from veilcam.optics._element import Captured, Element, origin_of, ready_for, settings_of
from veilcam.optics._image_sensor import ImageSensor
from veilcam.optics._resizing import Resizing, Size
from veilcam.optics._sensor import Recording, Sensor
from veilcam.optics._storage import link_spec, packed_spec
from veilcam.optics._transmit_checks import warn_if_nonlinear
from veilcam.optics.processing._step import Step, Stream
from veilcam.optics.single_pixel._camera import SinglePixel

_BATCH_PIXELS = {"cpu": 70_000, "cuda": 2_000_000}
_BUCKET_BATCH_PIXELS = 2_000_000  # each batch is a pass over all the patterns
_BUCKET_BATCH_FRAMES = 64
_BITS_THAT_AVERAGE_OUT = 8
_FRAMES_FOR_THE_RATE, _FPS_OF_A_STILL = 6, 30.0


@dataclass(frozen=True)
class Optic:
    """Light passes the elements in order; the last sensor records it, and any steps follow."""

    elements: tuple[Element, ...]
    _probed: set[int] = field(default_factory=set, init=False, repr=False, compare=False)

    @property
    def spec(self) -> str:
        """The spec with every key written out, so that it outlives a change of defaults."""
        return "+".join(link_spec(element, settings_of(element)) for element in self.elements)

    @property
    def files(self) -> list[Path]:
        return [file for element in self.elements for file in element.files]

    @cached_property
    def key(self) -> str:
        """A digest of the settings, the content of files and arrays, and a user's code."""

        def identity(element: Element) -> object:
            values = [
                (name, file_digest(value) if isinstance(value, Path) else value)
                for name, value in settings_of(element).items()
            ]
            return element.name, values, origin_of(element)

        return key([identity(element) for element in self.elements])

    def pack(self, folder: Path) -> str:
        """Write the optic's files and arrays into `folder`, and return a spec that finds them."""
        return "+".join(
            packed_spec(element, place, folder) for place, element in enumerate(self.elements)
        )

    def rekeyed(self, key: int) -> "Optic":
        return Optic(tuple(element.rekeyed(key) for element in self.elements))

    @property
    def needs_source_width(self) -> bool:
        return any(element.needs_source_width for element in self.elements)

    def at_source_width(self, width: int) -> "Optic":
        """For footage that was `width` pixels wide before it was shrunk."""
        if not self.needs_source_width:
            return self
        return Optic(tuple(element.at_source_width(width) for element in self.elements))

    @property
    def fixed(self) -> bool:
        """Whether every frame meets the same point spread function."""
        return all(element.fixed for element in self.elements)

    @property
    def imaging(self) -> bool:
        """Whether it records images. If not, it records the readings of its `bucket`."""
        return all(element.imaging for element in self.elements)

    @property
    def bucket(self) -> SinglePixel:
        if not isinstance(last := self.elements[-1], SinglePixel):
            raise InputError(f"optic {last.name!r} has no patterns. End it with single-pixel.")
        return last

    @property
    def sensor(self) -> Sensor | None:
        sensors = (element for element in reversed(self.elements) if isinstance(element, Sensor))
        return next(sensors, None) if self.imaging else None

    @property
    def last_optic(self) -> Element:
        """The last element before any `sensor` and steps; if there is none, the first."""
        optics = [part for part in self.elements if not isinstance(part, ImageSensor | Step)]
        return optics[-1] if optics else self.elements[0]

    @property
    def steps(self) -> tuple[Step, ...]:
        """What follows the sensor, such as a codec. These are not linear, and not in `transmit`."""
        return tuple(element for element in self.elements if isinstance(element, Step))

    @property
    def motion_only(self) -> bool:
        """Whether its frames show changes of the scene, which no inverse of `transmit` undoes."""
        return any(step.motion_only for step in self.steps)

    def start_steps(self, fps: float, frames: int) -> list[Stream]:
        """Return the steps, ready for a clip at `fps` that has at least so many `frames`."""
        if frames == 1 and self.motion_only:
            raise InputError(
                f"optic {self.steps[0].name!r}: records changes between frames, so a still would "
                "be blank. Give clips of two frames or more, or use another optic."
            )
        pixels = self.sensor.pixels if isinstance(self.sensor, ImageSensor) else None
        return [step.start(fps, pixels) for step in self.steps]

    @property
    def simulated(self) -> bool:
        return self.sensor is not None or not self.imaging or bool(self.steps)

    @property
    def captured(self) -> bool:
        """Whether the footage is said to have passed real optics already."""
        return any(isinstance(element, Captured) for element in self.elements)

    @property
    def only_conditions(self) -> bool:
        """Whether it says what the scene is like, and nothing of the camera."""
        return all(isinstance(element, Condition) for element in self.elements)

    @property
    def hides_detail(self) -> bool:
        return any(element.hides_detail for element in self.elements)

    def transmit(self, light: Tensor) -> Tensor:
        """The linear, noise-free part, on (frames, 1 or 3, height, width).

        Grey light gives its luminance. Unless the optic is `fixed`, each position along the first
        axis has a point spread function of its own, the same in every call. A single-pixel
        camera gives (frames, patterns).
        """
        if light.ndim != 4 or light.shape[1] not in (1, 3):
            raise InputError(
                f"light has shape {tuple(light.shape)}. Give (frames, 1 or 3, height, width)."
            )
        alone = len(self.elements) == 1 and not self.imaging  # it needs no colours
        passed = light if alone else light.expand(-1, 3, -1, -1)
        with outside_inference_mode():
            for place, element in enumerate(self.elements):
                if place not in self._probed:  # callers invert the optic, and so need it linear
                    warn_if_nonlinear(element, passed)
                    self._probed.add(place)
                passed = ready_for(light, element).transmit(passed).to(light.dtype)
        if light.shape[1] == 3 or not self.imaging:
            return passed
        return (passed * passed.new_tensor(LUMINANCE).view(3, 1, 1)).sum(1, keepdim=True)

    def adjoint(self, measured: Tensor) -> Tensor:
        """The transpose of `transmit`, which for a linear map is its gradient.

        Readings lead back to a grey scene of the patterns' size.
        """
        shape = measured.shape[1:] if self.imaging else (1, self.bucket.size, self.bucket.size)
        differentiable = torch.is_grad_enabled() and measured.requires_grad
        with outside_inference_mode(), torch.enable_grad():
            scene = measured.new_zeros((len(measured), *shape), requires_grad=True)
            passed = self.transmit(scene)
            return torch.autograd.grad(passed, scene, measured, create_graph=differentiable)[0]

    def record_resized(
        self, frames: Iterable[Frame], size: Size, *, seed: int = 0, clip: str = ""
    ) -> Iterator[Frame]:
        """What `record` and then `resize` would give, at the cost of frames of about that size."""
        stream = iter(frames)
        if (first := next(stream, None)) is None:
            return
        stream, (height, width) = chain([first], stream), first.pixels.shape[:2]
        shrinks = size[0] < height and size[1] < width
        whole = self.steps or (isinstance(self.sensor, ImageSensor) and self.sensor.bins)
        if shrinks and not whole and self.sensor and self.sensor.bits >= _BITS_THAT_AVERAGE_OUT:
            resizing = Resizing((height, width), size, self.last_optic.sufficient_width)
            camera = self.at_source_width(width)
            yield from camera._record(map(resizing.shrunk, stream), seed, clip, resizing)
        else:
            recorded = self.record(stream, seed=seed, clip=clip)
            yield from (Frame(time, resize(pixels, *size)) for time, pixels in recorded)

    def record(self, frames: Iterable[Frame], *, seed: int = 0, clip: str = "") -> Iterator[Frame]:
        """Stream one clip through the optic. Its noise follows from `seed`, name and content."""
        return self._record(iter(frames), seed, clip, None)

    def _record(
        self, stream: Iterator[Frame], seed: int, clip: str, resizing: Resizing | None
    ) -> Iterator[Frame]:
        if not self.simulated:
            yield from stream
            return
        if not (opening := list(islice(stream, _FRAMES_FOR_THE_RATE if self.steps else 1))):
            return
        first, streams = opening[0], self.start_steps(_frame_rate(opening), len(opening))
        recording = Recording(clip_seed(first, seed, clip), resizing, streams)
        pixels = first.pixels[..., 0].size
        size = max(1, _BATCH_PIXELS[pick_device().type] // pixels)
        if not self.imaging:
            size = min(1 + _BUCKET_BATCH_PIXELS // pixels, _BUCKET_BATCH_FRAMES)
        stream = chain(opening, stream)
        while batch := list(islice(stream, size)):
            yield from self._capture([batch], [recording])

    def record_stills(self, stills: Sequence[tuple[str, Frame]], *, seed: int = 0) -> list[Frame]:
        """As `record` on each named still, but a single pixel goes through its patterns once."""
        if self.imaging:
            return [next(self.record([frame], seed=seed, clip=clip)) for clip, frame in stills]
        recordings = [Recording(clip_seed(frame, seed, clip)) for clip, frame in stills]
        return self._capture([[frame] for _, frame in stills], recordings)

    def _capture(self, clips: list[list[Frame]], recordings: list[Recording]) -> list[Frame]:
        """Run `CameraModel` on the next frames of each clip."""
        from veilcam.optics._camera_model import CameraModel  # it is built on this class

        arrays = (torch.from_numpy(np.stack([frame.pixels for frame in clip])) for clip in clips)
        coded = [array.to(pick_device()).permute(0, 3, 1, 2) for array in arrays]
        times = [[frame.time for frame in clip] for clip in clips]
        with outside_inference_mode(), torch.no_grad():
            recorded = CameraModel(self).capture(coded, times, recordings)
        outputs = ((clip.permute(0, 2, 3, 1) if self.imaging else clip) for clip in recorded)
        frames = chain.from_iterable(clip.contiguous().cpu().numpy() for clip in outputs)
        return list(map(Frame, chain.from_iterable(times), frames))


def clip_seed(first: Frame, seed: int, clip: str) -> int:
    """Return the seed of a clip's noise, from its first frame and its name."""
    return zlib.crc32(f"{seed} {clip!a}".encode() + first.pixels.tobytes())


def _frame_rate(frames: Sequence[Frame]) -> float:
    span_s = frames[-1].time - frames[0].time
    return (len(frames) - 1) / span_s if span_s > 0 else _FPS_OF_A_STILL


@contextmanager
def outside_inference_mode() -> Iterator[None]:
    """Elements cache tensors, and one made in inference mode would break later gradients."""
    gradients = torch.is_grad_enabled()
    with torch.inference_mode(False), torch.set_grad_enabled(gradients):
        yield

"""An optic: a chain of elements, made from a spec such as `film:layers=10`."""

import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from veilcam.core.errors import InputError
from veilcam.core.files import expand_home
from veilcam.core.keys import file_digest, key
from veilcam.formats import Measurement, spec_name, spec_settings, spec_values
from veilcam.media import Frame, resize
from veilcam.nn import pick_device
from veilcam.optics._colour import LUMINANCE, to_linear
from veilcam.optics._conditions import Condition
from veilcam.optics._element import PACKED_PREFIX, Captured, Element
from veilcam.optics._fingerprint import plugin_digests
from veilcam.optics._registry import element_type, optic_names
from veilcam.optics._resizing import Resizing, Size
from veilcam.optics._sensor import Recording, Sensor
from veilcam.optics.imaging.psf._psf import Psf
from veilcam.optics.single_pixel._camera import SinglePixel
from veilcam.optics.single_pixel._readings import check_calibration
from veilcam.optics.single_pixel._stills import Still, clip_identity, read_together

_BATCH_PIXELS = {"cpu": 70_000, "cuda": 2_000_000}
_BUCKET_BATCH_PIXELS = 2_000_000  # each batch is a pass over all the patterns
_BUCKET_BATCH_FRAMES = 64
_BITS_THAT_AVERAGE_OUT = 8
_PATH_TYPES = (Path, Path | None)


@dataclass(frozen=True)
class Optic:
    """Light passes the elements in order; the last one's sensor records it."""

    elements: tuple[Element, ...]

    @property
    def spec(self) -> str:
        """The spec with every key written out, so that it outlives a change of defaults."""
        return "+".join(
            f"{element.name}:"
            + ",".join(f"{name}={value}" for name, value in element if value is not None)
            for element in self.elements
        )

    @property
    def files(self) -> list[Path]:
        return [file for element in self.elements for file in element.files]

    @cached_property
    def key(self) -> str:
        """Changes with the settings, the content of the files they name, and a plugin's code."""

        def identity(element: Element) -> object:
            values = [
                (name, file_digest(value) if isinstance(value, Path) else value)
                for name, value in element
            ]
            return element.name, values, plugin_digests(type(element))

        return key([identity(element) for element in self.elements])

    def pack(self, folder: Path) -> str:
        """Copy the optic's files into `folder`; returns a spec that finds them from there."""
        packed = []
        for place, element in enumerate(self.elements):
            copies = {}
            for name, value in element:
                if isinstance(value, Path):
                    copies[name] = Path(f"{PACKED_PREFIX}{place}-{name}{value.suffix}")
                    shutil.copyfile(value, folder / copies[name])
            packed.append(element.as_stored().model_copy(update=copies))
        return Optic(tuple(packed)).spec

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
        """Whether it records pictures. If not, it records the readings of its `bucket`."""
        return all(element.imaging for element in self.elements)

    @property
    def bucket(self) -> SinglePixel:
        if not isinstance(last := self.elements[-1], SinglePixel):
            raise InputError(f"optic {last.name!r} has no patterns. End it with single-pixel.")
        return last

    @property
    def sensor(self) -> Sensor | None:
        sensors = (one for one in reversed(self.elements) if isinstance(one, Sensor))
        return next(sensors, None) if self.imaging else None

    @property
    def simulated(self) -> bool:
        return self.sensor is not None or not self.imaging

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
        with _outside_inference_mode():
            for element in self.elements:
                passed = element.transmit(passed)
        if light.shape[1] == 3 or not self.imaging:
            return passed
        return (passed * passed.new_tensor(LUMINANCE).view(3, 1, 1)).sum(1, keepdim=True)

    def adjoint(self, measured: Tensor) -> Tensor:
        """The transpose of `transmit`, which for a linear map is its gradient.

        Readings lead back to a grey scene of the patterns' size.
        """
        shape = measured.shape[1:] if self.imaging else (1, self.bucket.size, self.bucket.size)
        differentiable = torch.is_grad_enabled() and measured.requires_grad
        with _outside_inference_mode(), torch.enable_grad():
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
        if shrinks and self.sensor and self.sensor.bits >= _BITS_THAT_AVERAGE_OUT:
            resizing = Resizing((height, width), size, self.elements[-1].sufficient_width)
            camera = self.at_source_width(width)
            yield from camera._record(map(resizing.shrunk, stream), seed, clip, resizing)
        else:
            recorded = self.record(stream, seed=seed, clip=clip)
            yield from (Frame(time, resize(pixels, *size)) for time, pixels in recorded)

    def record(self, frames: Iterable[Frame], *, seed: int = 0, clip: str = "") -> Iterator[Frame]:
        """Stream one clip through the optic. All chance follows from `seed`, name and content."""
        return self._record(iter(frames), seed, clip, None)

    def _record(
        self, stream: Iterator[Frame], seed: int, clip: str, resizing: Resizing | None
    ) -> Iterator[Frame]:
        if not self.simulated:
            yield from stream
            return
        first = next(stream, None)
        if first is None:
            return
        identity = clip_identity(first, seed, clip)
        recording = Recording(self.sensor, identity, resizing) if self.sensor else None
        device = pick_device()
        size = max(1, _BATCH_PIXELS[device.type] // first.pixels[..., 0].size)
        if not self.imaging:
            size = min(1 + _BUCKET_BATCH_PIXELS // first.pixels[..., 0].size, _BUCKET_BATCH_FRAMES)
        stream = chain([first], stream)
        done = 0
        while batch := list(islice(stream, size)):
            times = [frame.time for frame in batch]
            coded = torch.from_numpy(np.stack([frame.pixels for frame in batch])).to(device)
            light = to_linear(coded.permute(0, 3, 1, 2).contiguous())
            with _outside_inference_mode(), torch.no_grad():
                for element in self.elements:
                    if isinstance(element, Condition):
                        light = element.stage(light, times, identity)
                    light = element.transmit_clip(light, identity, done)
            done += len(batch)
            if recording is None:
                readings = self.bucket.detect(light, times, identity, done - len(batch))
                yield from map(Frame, times, readings)
                continue
            recorded = recording.expose(light, times).permute(0, 2, 3, 1).contiguous()
            yield from map(Frame, times, recorded.cpu().numpy())

    def record_stills(self, stills: Sequence[Still], *, seed: int = 0) -> list[Frame]:
        """As `record` on each alone, but a single pixel goes through its patterns only once."""
        if self.imaging or any(isinstance(one, Condition) for one in self.elements):
            return [next(self.record([frame], seed=seed, clip=clip)) for clip, frame in stills]
        with _outside_inference_mode(), torch.no_grad():
            return read_together(self.elements[:-1], self.bucket, stills, seed)


def _outside_inference_mode() -> AbstractContextManager[object]:
    """Elements cache tensors, and one made in inference mode would break later gradients."""
    return torch.inference_mode(False) if torch.is_inference_mode_enabled() else nullcontext()


def create_optic(spec: str, *, seed: int = 0, folder: Path = Path()) -> Optic:
    """Make an optic from `name:key=value,...`.

    Args:
        spec: One or more elements, joined by `+`.
        seed: Fixes the hardware, such as a film's speckle, unless the spec has a seed.
        folder: What the files that the spec names are relative to.

    >>> create_optic("film:layers=8").elements[0].layers
    8
    """
    elements = tuple(_element(link, seed, spec, folder) for link in _links(spec))
    if not Optic(elements[:-1]).imaging:
        raise InputError(f"optic {spec!r}: single-pixel gives no picture to pass on. Put it last.")
    return Optic(elements)


def as_recorded(optic: Optic, origin: Measurement | None) -> Optic:
    """Give each PSF that states no scale the one that a measurement was simulated with.

    Args:
        optic: As the user typed it.
        origin: The JSON file beside the measurement, if there is one.
    """
    links = _links(origin.resolved_spec) if origin else []
    scales = (spec_values(link, "sidecar", "") for link in links if spec_name(link) == Psf.name)
    elements = []
    for element in optic.elements:
        stated = next(scales, {}) if isinstance(element, Psf) else {}
        scale = {name: stated[name] for name in ("span", "width") if name in stated}
        takes_scale = scale and element.needs_source_width
        values = dict(element) | scale
        elements.append(spec_settings(Psf, Psf.name, values, "sidecar") if takes_scale else element)
    return Optic(tuple(elements))


def _links(spec: str) -> list[str]:
    if "+" not in spec:
        return [spec]
    # Paths and exponents may hold a plus sign, so it starts a link only before an optic's name,
    # or before `name:key=`, which may be a plugin that is not installed.
    names = "|".join(map(re.escape, optic_names()))
    return re.split(rf"\+(?=\s*(?:(?:{names})\s*(?:[:+]|$)|[\w.-]+:\w+=))", spec)


def _element(link: str, seed: int, spec: str, folder: Path) -> Element:
    name, subject = spec_name(link), f"optic {spec!r}"
    try:
        kind = element_type(name)
    except InputError as error:
        raise InputError(f"{subject}: {error}") from error
    paths = [one for one, info in kind.model_fields.items() if info.annotation in _PATH_TYPES]
    values = {
        field: (folder / expand_home(value)).absolute() if field in paths else value
        for field, value in spec_values(link, subject, "film:layers=10,seed=1").items()
    }
    element = spec_settings(kind, name, {"seed": seed, **values}, subject)
    element.check()
    if isinstance(element, SinglePixel):
        check_calibration(element)
    return element

"""An optic: a chain of elements, made from a spec such as `film:layers=10`."""

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import torch
from pydantic import ValidationError
from torch import Tensor

from veilcam._device import pick_device
from veilcam._errors import InputError
from veilcam.formats import explain
from veilcam.media import Frame
from veilcam.optics._colour import to_linear
from veilcam.optics._element import Captured, Clean, Element
from veilcam.optics._film import Film
from veilcam.optics._sensor import Recording, Sensor

ELEMENTS: dict[str, type[Element]] = {kind.name: kind for kind in (Clean, Captured, Film)}

_BATCH_PIXELS = 200_000


@dataclass(frozen=True)
class Optic:
    """Light passes the elements in order; the last one's sensor records it."""

    elements: tuple[Element, ...]

    @property
    def spec(self) -> str:
        """The spec with every key written out, so that it outlives a change of defaults."""
        return "+".join(
            f"{element.name}:" + ",".join(f"{key}={value}" for key, value in element)
            for element in self.elements
        )

    @property
    def sensor(self) -> Sensor | None:
        return next((one for one in reversed(self.elements) if isinstance(one, Sensor)), None)

    @property
    def simulated(self) -> bool:
        return self.sensor is not None

    @property
    def hides_detail(self) -> bool:
        return any(element.hides_detail for element in self.elements)

    def transmit(self, light: Tensor) -> Tensor:
        """The linear, noise-free part, on (frames, 3, height, width)."""
        for element in self.elements:
            light = element.transmit(light)
        return light

    def record(self, frames: Iterable[Frame], *, seed: int = 0, clip: str = "") -> Iterator[Frame]:
        """Stream one clip through the optic. Its noise follows from `seed`, name and content."""
        stream = iter(frames)
        if self.sensor is None:
            yield from stream
            return
        first = next(stream, None)
        if first is None:
            return
        identity = f"{seed} {clip!a}".encode() + first.pixels.tobytes()
        recording = Recording(self.sensor, zlib.crc32(identity))
        size = max(1, _BATCH_PIXELS // first.pixels[..., 0].size)
        device = pick_device()
        stream = chain([first], stream)
        while batch := list(islice(stream, size)):
            times = [frame.time for frame in batch]
            coded = torch.from_numpy(np.stack([frame.pixels for frame in batch])).to(device)
            light = self.transmit(to_linear(coded.permute(0, 3, 1, 2).contiguous()))
            recorded = recording.expose(light, times).permute(0, 2, 3, 1).contiguous()
            yield from map(Frame, times, recorded.cpu().numpy())


def create_optic(spec: str, *, seed: int = 0) -> Optic:
    """Make an optic from `name:key=value,...`; `seed` is the hardware's, unless the spec has one.

    >>> create_optic("film:layers=8").elements[0].layers
    8
    """
    # A plus sign starts a new link only before a name, so `electrons=1e+4` stays whole.
    links = re.split(r"\+(?=\s*[A-Za-z])", spec)
    return Optic(tuple(_element(link, seed, spec) for link in links))


def _element(link: str, seed: int, spec: str) -> Element:
    name, _, arguments = (part.strip() for part in link.partition(":"))
    if name not in ELEMENTS:
        raise InputError(f"optic {spec!r}: {name!r} is unknown. Use one of {', '.join(ELEMENTS)}.")
    kind = ELEMENTS[name]
    values: dict[str, str] = {}
    for pair in filter(str.strip, arguments.split(",")):
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals or key in values:
            cause = "is given twice" if equals else "is not key=value"
            raise InputError(f"optic {spec!r}: {key!r} {cause}. Write it as film:layers=10,seed=1.")
        values[key] = value
    try:
        return kind.model_validate({"seed": seed} | values)
    except ValidationError as error:
        raise InputError(
            f"optic {spec!r}: {explain(error)}. {name} takes {', '.join(kind.model_fields)}."
        ) from error

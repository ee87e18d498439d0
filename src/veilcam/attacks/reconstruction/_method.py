"""What every attack of levels A and B has in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor

from veilcam.media import Frame
from veilcam.nn import pick_device
from veilcam.optics import Optic

# Small enough for the iterative solvers to stay in a CPU's cache.
_BATCH_PIXELS = {"cpu": 40_000, "cuda": 2_000_000}
_OPENING_FRAMES, _OPENING_VALUES = 60, 100_000_000
HIGHLIGHTS = 0.005  # the fraction of a rebuilt image that may clip

GradientPenalty = Annotated[
    float | None,
    Field(
        ge=1e-12,
        le=1e6,
        description="The weight of the penalty on gradients. By default, the value that best "
        "rebuilds a generated image.",
    ),
]


class Method(BaseModel):
    """An attack. Its fields are the keys of its spec."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    name: ClassVar[str]
    level: ClassVar[Literal["A", "B"]]

    @classmethod
    def applies_to(cls, optic: Optic) -> bool:
        return optic.imaging

    def prepare(self, optic: Optic, *, exact: bool) -> None:
        """Take what the attacker knows; raise InputError now if the attack cannot run."""

    @property
    def files(self) -> list[Path]:
        """What it reads, so that no output replaces it."""
        return []

    @property
    @abstractmethod
    def description(self) -> str:
        """One line. After use it states the parameters that were chosen automatically."""

    @abstractmethod
    def rebuild(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Stream one clip. Frames are sRGB-coded, and keep their times and size."""


def from_reference(
    process: Callable[[Iterable[Frame]], Iterator[Frame]], frames: Iterable[Frame]
) -> Iterator[Frame]:
    """Run `process`, which takes its levels from the first frame, on a clip that may fade in.

    The first frame with a fair part of the opening's contrast is put first, and dropped again.
    """
    stream = iter(frames)
    opening = list(islice(stream, 1))
    if opening:
        opening += islice(stream, min(_OPENING_FRAMES, _OPENING_VALUES // opening[0].pixels.size))
    contrasts = np.array([frame.pixels.std() for frame in opening])
    place = int(np.argmax(contrasts >= 0.7 * contrasts.max())) if opening else 0
    lead = [opening[place]] if place else []
    return islice(process(chain(lead, opening, stream)), len(lead), None)


def batches(frames: Iterable[Frame]) -> Iterator[tuple[list[float], Tensor]]:
    """Times, and pixels as (frames, 3, height, width) on the device."""
    stream, device = iter(frames), pick_device()
    for first in stream:
        more = _BATCH_PIXELS[device.type] // first.pixels[..., 0].size
        batch = [first, *islice(stream, more)]
        pixels = np.stack([frame.pixels.transpose(2, 0, 1) for frame in batch], dtype=np.float32)
        yield [frame.time for frame in batch], torch.from_numpy(pixels).to(device).contiguous()


def as_frames(times: list[float], coded: Tensor) -> Iterator[Frame]:
    pixels = coded.clamp(0, 1).expand(-1, 3, -1, -1).permute(0, 2, 3, 1).contiguous()
    return map(Frame, times, pixels.cpu().numpy())

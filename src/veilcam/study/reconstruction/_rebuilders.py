"""What rebuilds a camera's frames for an attack. Each is sent to a worker as a recipe alone.

So a trained network never leaves the process that trained it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from torch import nn

from veilcam.attacks import Method, Paired, create_method, restore
from veilcam.media import Frame, resize
from veilcam.optics import Optic
from veilcam.tasks.base.sensing import Sensing


@dataclass(eq=False)
class MethodRebuilder:
    """An attack of level A or B, prepared once for each camera."""

    spec: str
    _methods: dict[Optic, Method] = field(default_factory=dict, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.spec,)

    def method_for(self, camera: Optic) -> Method:
        if camera not in self._methods:
            self._methods[camera] = create_method(self.spec, camera)
        return self._methods[camera]

    def __call__(self, camera: Optic, frames: Iterable[Frame]) -> Iterator[Frame]:
        return self.method_for(camera).rebuild(frames)


@dataclass(eq=False)
class PairedRebuilder:
    """An attack of level C. Its network is trained on the masked rows when it is first needed."""

    settings: Paired
    sensing: Sensing
    trained_on: np.ndarray
    title: str

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.settings, self.sensing, self.trained_on, self.title)

    @cached_property
    def _trained(self) -> tuple[nn.Module, Sequence[int]]:
        sensing = self.sensing
        measured, clear = (
            images.reshape(-1, *images.shape[-3:])
            for images in map(sensing.sensor_through, (sensing.optic, sensing.clear_optic))
        )
        among = np.flatnonzero(self.trained_on.repeat(len(clear) // len(self.trained_on)))
        network = self.settings.fit(measured, clear, among, sensing.options.seed, self.title)
        return network, clear.shape[1:3]

    def __call__(self, _: Optic, frames: Iterable[Frame]) -> Iterator[Frame]:
        network, size = self._trained
        return restore(network, (Frame(time, resize(pixels, *size)) for time, pixels in frames))

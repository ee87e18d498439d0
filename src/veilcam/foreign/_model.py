"""What the audit needs of a model, whatever runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from veilcam.audit import ModuleRun
from veilcam.formats import AuditedModel, Preprocessing

# From an RGB image in 0..1, (height, width, 3), to a batch of one: an array, or several by name.
Prepare = Callable[[np.ndarray], Any]

UNSCALED_BYTES = (
    "Bytes in 0..255 went unscaled into a model that takes floats, so a failed attack shows "
    "nothing. State its preprocessing with --scale, --mean and --std, or give floats."
)


class Model(ABC):
    description: AuditedModel

    @abstractmethod
    def layer_names(self) -> list[str]:
        """Return what can be tapped, from the input on."""

    @abstractmethod
    def run(self, batches: Iterable[Any], layers: Sequence[str], seed: int) -> ModuleRun:
        """Return the values of `layers` or, if there are none, of the model's outputs."""

    def parents(self, layers: Sequence[str]) -> dict[str, str]:
        """Return, where it is known, the nearest layer that each layer is computed from alone."""
        return {}

    @property
    def own_preprocessing(self) -> Prepare | None:
        """The preprocessing of images that was published with the model."""
        return None

    def image_input(self, stated: Preprocessing) -> tuple[Preprocessing, np.dtype]:
        """Return `stated` with what the model itself declares of its input, and that one's type."""
        return stated, np.dtype(np.float32)


def doubted(ran: ModuleRun, doubts: Sequence[str]) -> ModuleRun:
    """Return a run in which `doubts` keep every output from passing."""
    return replace(ran, doubts={name: [*doubts, *own] for name, own in ran.doubts.items()})

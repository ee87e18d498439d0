"""What every model is: settings, a network and an optic, and the folder that holds them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import ClassVar, Generic, Self, TypeVar, cast

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import nn

from veilcam.core.errors import InputError
from veilcam.data import Row
from veilcam.formats import ModelSettings, SavedModel, checksum, verify_checksums
from veilcam.nn import located_settings, pick_device, seeded, shareable_settings
from veilcam.optics import PACKED_PREFIX, Optic, create_optic
from veilcam.outputs import Output
from veilcam.tasks.base.architectures import Architecture

Network = TypeVar("Network", bound=nn.Module)

_SETTINGS, _WEIGHTS = "model.json", "weights.safetensors"


@dataclass(frozen=True)
class Prediction:
    path: str
    label: str  # for gaze, the token
    score: float | None  # None for gaze, and under an output policy
    scores: dict[str, float] = field(default_factory=dict)
    yaw: float | None = None  # degrees
    pitch: float | None = None


def read_settings(folder: Path) -> ModelSettings:
    if not (folder / _SETTINGS).is_file():
        raise InputError(
            f"{folder}: has no {_SETTINGS}. Name a folder made by `veilcam train`, "
            "or one inside a study's models folder."
        )
    return ModelSettings.load(folder / _SETTINGS)


@dataclass(frozen=True)
class Model(ABC, Generic[Network]):
    # Each surface of the chain with the one that it is computed from, parents first.
    SURFACES: ClassVar[dict[str, str | None]]
    TOKEN: ClassVar[str]  # the surface that an output policy starts from, where there is one
    ARCHITECTURES: ClassVar[Mapping[str, Architecture]]  # by name; the first is the default

    settings: ModelSettings
    network: Network
    optic: Optic

    @abstractmethod
    def tap(self, surface: str, rows: Sequence[Row], optic: Optic) -> Iterator[np.ndarray]:
        """The surface for each row, as seen through `optic`."""

    @abstractmethod
    def predict(self, path: str, optic: Optic) -> Prediction:
        """For one recording, without caching it."""

    @classmethod
    def model_name(cls, name: str | None) -> str:
        """Return `name` if it is one of the task's architectures; without one, the default."""
        if name and name not in cls.ARCHITECTURES:
            known = ", ".join(cls.ARCHITECTURES)
            raise InputError(f"model {name!r} is unknown for this task. Use {known}.")
        return name or next(iter(cls.ARCHITECTURES))

    @classmethod
    def architecture_for(cls, settings: ModelSettings) -> Architecture:
        return cls.ARCHITECTURES[cls.model_name(settings.model)]

    @classmethod
    def create(cls, settings: ModelSettings, optic: Optic, seed: int) -> Self:
        shape = cls.architecture_for(settings)
        with seeded(seed):
            network = cls.build(settings, shape)
        return cls(settings, cast(Network, network.to(pick_device()).eval()), optic)

    @classmethod
    def build(cls, settings: ModelSettings, shape: Architecture) -> nn.Module:
        return shape.build(settings, shape)

    @classmethod
    def load(cls, folder: Path) -> Self:
        settings = located_settings(read_settings(folder), folder)
        verify_checksums(folder / _SETTINGS, SavedModel.load(folder / _SETTINGS).checksums)
        model = cls.create(settings, create_optic(settings.resolved_optic, folder=folder), seed=0)
        try:
            model.network.load_state_dict(load((folder / _WEIGHTS).read_bytes()))
        except (OSError, SafetensorError, RuntimeError) as error:
            raise InputError(
                f"{folder / _WEIGHTS}: missing, damaged or not of this model. Copy the whole "
                "folder again."
            ) from error
        return model

    @staticmethod
    def files_in(folder: Path) -> list[str]:
        """The names of a stored model's files, according to its settings."""
        spec = ModelSettings.load(folder / _SETTINGS).resolved_optic
        return [_SETTINGS, _WEIGHTS, *re.findall(rf"=({PACKED_PREFIX}[^,+]+)", spec)]

    @classmethod
    def output(cls, folder: Path, inputs: Iterable[Path] = ()) -> Output:
        """Raise now if `save` would refuse `folder`, or would replace one of `inputs`."""
        return Output.folder(
            folder, "train", inputs=inputs, recognise=partial(cls.files_in, folder)
        )

    def save(self, folder: Path) -> None:
        with self.output(folder).writing() as draft:
            self.write(draft)

    def write(self, folder: Path) -> None:
        """Into a folder in the draft of an `Output`."""
        # Copies, since safetensors refuses weights that are tied to one another.
        weights = {
            name: value.to("cpu", copy=True).contiguous()
            for name, value in self.network.state_dict().items()
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _WEIGHTS).write_bytes(save(weights, {"format": "pt"}))
        stored = {
            "resolved_optic": self.optic.pack(folder),
            "checksums": {_WEIGHTS: checksum(folder / _WEIGHTS)},
        }
        SavedModel.model_validate(dict(shareable_settings(self.settings)) | stored).save(
            folder / _SETTINGS
        )

    @classmethod
    def surfaces_with(cls, settings: ModelSettings) -> dict[str, str | None]:
        """Those of `SURFACES` that a model of these settings has."""
        return cls.SURFACES

    @property
    def surfaces(self) -> dict[str, str | None]:
        published = {"published": self.TOKEN} if self.settings.policy else {}
        return {**self.surfaces_with(self.settings), **published}

    @property
    def architecture(self) -> Architecture:
        return self.architecture_for(self.settings)

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

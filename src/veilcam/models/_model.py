"""What every model is: settings, a network and an optic, and the folder that holds them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Generic, Self, TypeVar, cast

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import nn

from veilcam._device import pick_device, seeded
from veilcam._errors import InputError
from veilcam._files import check_writable, staged
from veilcam.data import Row
from veilcam.formats import ModelSettings
from veilcam.models._registry import Architecture, architecture_of, model_for
from veilcam.optics import PACKED_PREFIX, Optic, create_optic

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
    settings = ModelSettings.load(folder / _SETTINGS)
    model_for(settings.task, settings.model)
    return settings


@dataclass(frozen=True)
class Model(ABC, Generic[Network]):
    # Each surface of the chain with the one that it is computed from, parents first.
    SURFACES: ClassVar[dict[str, str | None]]
    TOKEN: ClassVar[str]  # the surface that an output policy starts from, where there is one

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
    def create(cls, settings: ModelSettings, optic: Optic, seed: int) -> Self:
        shape = architecture_of(settings)
        with seeded(seed):
            network = cls.build(settings, shape)
        return cls(settings, cast(Network, network.to(pick_device()).eval()), optic)

    @classmethod
    def build(cls, settings: ModelSettings, shape: Architecture) -> nn.Module:
        return shape.build(settings, shape)

    @classmethod
    def load(cls, folder: Path) -> Self:
        settings = read_settings(folder)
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
    def refuse_to_replace_others(folder: Path) -> None:
        """Raise unless `folder` can be written, and is free or holds nothing but a model."""
        check_writable(folder)
        ModelSettings.refuse_to_replace_others(folder / _SETTINGS)
        own = set()
        if (folder / _SETTINGS).exists():
            spec = ModelSettings.load(folder / _SETTINGS).resolved_optic
            own = {_SETTINGS, _WEIGHTS, *re.findall(rf"=({PACKED_PREFIX}[^,+]+)", spec)}
        if folder.is_file() or not all(
            one.name in own and one.is_file() for one in folder.glob("*")
        ):
            raise InputError(f"{folder}: exists and is not just a model. Choose another folder.")

    def save(self, folder: Path) -> None:
        self.refuse_to_replace_others(folder)
        # Copies, since safetensors refuses weights that are tied to one another.
        weights = {
            name: value.to("cpu", copy=True).contiguous()
            for name, value in self.network.state_dict().items()
        }
        with staged(folder) as draft:
            draft.mkdir()
            packed = {"resolved_optic": self.optic.pack(draft)}
            self.settings.model_copy(update=packed).save(draft / _SETTINGS)
            (draft / _WEIGHTS).write_bytes(save(weights, {"format": "pt"}))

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
        return architecture_of(self.settings)

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

"""What every model is: settings, a network, an optic and a pipeline, stored as a folder."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import ClassVar, Generic, Self, TypeVar, cast

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from veilcam.core.errors import InputError
from veilcam.data import Row
from veilcam.formats import Leakage, ModelSettings, SavedModel, checksum, verify_checksums
from veilcam.media import Frame
from veilcam.nn import Pipeline, located_settings, pick_device, seeded, shareable_settings
from veilcam.optics import PACKED_PREFIX, Optic, create_optic
from veilcam.outputs import Output
from veilcam.tasks.base.architectures import Architecture
from veilcam.tasks.base.scenes import Scenes

Network = TypeVar("Network", bound=nn.Module)

_SETTINGS, _WEIGHTS = "model.json", "weights.safetensors"


@dataclass(frozen=True)
class Prediction:
    """What a model says of one recording."""

    path: str
    label: str  # for gaze, the token
    score: float | None  # the label's probability; None for gaze, and under an output policy
    scores: dict[str, float] = field(default_factory=dict)  # by label; empty where `score` is None
    yaw: float | None = None  # gaze only, in degrees
    pitch: float | None = None  # gaze only, in degrees


@dataclass(frozen=True)
class Reply:
    """A model's answer to one question."""

    question: str  # as the model was asked it
    kind: str  # "anomaly", "count", "scene", "activity" or "free"
    answer: bool | int | str  # a bool for an anomaly, and an int for a count
    text: str  # the answer in the model's own words
    probability: float | None = None  # of an anomaly
    tuned: bool = True  # False where the published backbone answered, unaudited


def read_settings(folder: Path) -> ModelSettings:
    if not (folder / _SETTINGS).is_file():
        raise InputError(
            f"{folder}: has no {_SETTINGS}. Name a folder made by `veilcam train`, "
            "or one inside a study's models folder."
        )
    return ModelSettings.load(folder / _SETTINGS)


@dataclass(frozen=True)
class Model(ABC, Generic[Network]):
    """A task's subclass gives `ARCHITECTURES` and `pipeline`. The rest has defaults."""

    ARCHITECTURES: ClassVar[Mapping[str, Architecture]]  # by name; the first is the default
    TOKEN: ClassVar[str] = "label"  # the surface that an output policy starts from
    REQUIRED: ClassVar[tuple[str, ...]] = ()  # the optional settings that it cannot do without
    RELEASES: ClassVar[tuple[str, ...]] = ()  # the release encoders that its pipeline can hold
    ANSWERS_QUESTIONS: ClassVar[bool] = False  # whether it has `ask`

    settings: ModelSettings
    network: Network
    optic: Optic

    @property
    @abstractmethod
    def pipeline(self) -> Pipeline:
        """The stages from `Scenes` to the task's output. The first is named "sensor".

        A study reads it before any network exists, so a stage's function must look into
        `self.network` only when it is called.
        """

    def tap(self, surface: str, rows: Sequence[Row], optic: Optic) -> Iterator[np.ndarray]:
        """Yield the surface for each row, as seen through `optic`."""
        scenes = Scenes(rows, [optic] * len(rows), self.settings.seed)
        return self.pipeline.tap(scenes.batches(self.architecture.rows_per_batch), surface)

    def predict(self, path: str, optic: Optic) -> Prediction:
        """Label one recording, without caching it, from the probabilities in the stage "scores"."""
        scenes = Scenes.of_file(Path(path), optic, self.settings.seed)
        [probabilities] = self.pipeline.tap([scenes], "scores")
        return self._labelled(path, probabilities.tolist())

    def _labelled(self, path: str, probabilities: Sequence[float]) -> Prediction:
        scores = dict(zip(self.settings.labels, probabilities, strict=True))
        label = max(scores, key=scores.__getitem__)
        return Prediction(path, label, scores[label], scores)

    def ask(self, file: Path, question: str, optic: Optic) -> Reply:
        """Answer a question about one recording, if `ANSWERS_QUESTIONS`."""
        raise NotImplementedError

    def relabelled(self, labels: Sequence[str]) -> Self:
        """Return a model that chooses among `labels`. This one must not be used afterwards."""
        known = ", ".join(self.settings.labels) or "its own outputs"
        raise InputError(
            f"{self.settings.model} has no text encoder, and knows only {known}. "
            "Leave the labels out, or train an mspnet."
        )

    @property
    def runs_live(self) -> bool:
        """Whether it has `score_window` and `window_scores`, and so can be exported for `watch`."""
        return False

    def score_window(self, fields: Sequence[Tensor]) -> Tensor:
        """Return probabilities (1, labels) from a `Sample`'s fields, each as a batch of one."""
        raise NotImplementedError

    def window_scores(self, frames: Iterable[Frame]) -> np.ndarray:
        """Return probabilities (windows, labels) for each window of a stream on its own."""
        raise NotImplementedError

    def with_leakage(self, leakage: Leakage) -> Self:
        """Return the model with the findings of its audit in its settings."""
        identity = "measured" if "subject" in leakage.get("sensor", {}) else "not measured"
        measured = {"leakage": leakage, "identity": identity}
        return replace(self, settings=self.settings.model_copy(update=measured))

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
    def without_network(cls, settings: ModelSettings, optic: Optic) -> Self:
        """Return a model whose pipeline can be read, and can run its fixed stages."""
        return cls(settings, cast(Network, nn.Module()), optic)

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
    def faults(cls, settings: ModelSettings, optic: Optic) -> Iterator[str]:
        """Yield whatever makes stored settings unfit for the task."""
        yield from (f"it needs {name}" for name in cls.REQUIRED if not getattr(settings, name))
        if settings.release and settings.release.name not in cls.RELEASES:
            yield f"{settings.release.name} is no release encoder for {settings.task}"

    @classmethod
    def load(cls, folder: Path) -> Self:
        settings = located_settings(read_settings(folder), folder)
        verify_checksums(folder / _SETTINGS, SavedModel.load(folder / _SETTINGS).checksums)
        optic = create_optic(settings.resolved_optic, folder=folder)
        if faults := "; ".join(cls.faults(settings, optic)):
            raise InputError(
                f"{folder / _SETTINGS}: damaged ({faults}). Restore it or make it again."
            )
        model = cls.create(settings, optic, seed=0)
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
        """Write the model's files into `folder`, which lies in the draft of an `Output`."""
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

    @property
    def surfaces(self) -> dict[str, str | None]:
        """Those of the pipeline, and what any output policy publishes, each with its source."""
        published = {"published": self.TOKEN} if self.settings.policy else {}
        return self.pipeline.surfaces | published

    @property
    def architecture(self) -> Architecture:
        return self.architecture_for(self.settings)

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters(), torch.empty(0)).device

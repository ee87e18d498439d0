"""The describe task: four fixed questions and the user's own, beside the untuned model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import torch
from torch import nn

from veilcam.audit import (
    Arrays,
    Audit,
    ControlName,
    ImageControl,
    Tally,
    Views,
    numbered,
    people_units,
)
from veilcam.core.errors import InputError, warn
from veilcam.core.keys import key
from veilcam.core.memmap import to_memmap
from veilcam.core.progress import track
from veilcam.data import FREE, QUESTIONS, Exchange, read_exchanges, recognised
from veilcam.formats import Preview, Utility
from veilcam.media import Frame
from veilcam.nn import Pipeline, public_name, settings_digests
from veilcam.optics import LUMINANCE, Optic, to_linear, to_srgb
from veilcam.synth.examples import example_room
from veilcam.tasks.base.costs import CacheEntry
from veilcam.tasks.base.edits import SceneEdit
from veilcam.tasks.base.experiment import Experiment, Folds, HeldOut
from veilcam.tasks.base.linear_inverse import linear_inverse_matrix
from veilcam.tasks.base.splits import Split, always_right
from veilcam.tasks.describe._answer_scores import Graded, describe_utility
from veilcam.tasks.describe._plan import plan_describing
from veilcam.tasks.describe._recipes import plan_training, with_default_recipe
from veilcam.tasks.describe._restorer import INVERSE_SIDE, RESTORED_SIDE, squared
from veilcam.tasks.describe._training import fit_describe, fit_restorer
from veilcam.tasks.describe.model import DescribeModel, sized
from veilcam.tasks.describe.options import DescribeOptions

_RECORDED_BY = {"size", "picture_size", "frames"}


class DescribeExperiment(Experiment[DescribeModel]):
    DISTRIBUTED = True
    IMAGE_SURFACES = ("reconstruction",)
    REHEARSED_STILLS = 2
    options: DescribeOptions

    def _set_up(self) -> None:
        super()._set_up()
        self.options = with_default_recipe(self.options, self.shape)
        dataset, options = self.dataset, self.options
        if any(row.sample for row in self.rows):
            raise InputError(f"{dataset.source}: holds gaze samples. Study it with --task gaze.")
        self.exchanges = read_exchanges(dataset, options.abnormal)
        self.truth = np.array([key(row) for row in self.exchanges])
        self.strata = numbered(
            row[0].answer if row[0].kind != FREE else "" for row in self.exchanges
        )
        self.describing = plan_describing(dataset, self.exchanges, self.optic, self.shape, options)
        self.shape = sized(self.shape, self.describing)
        # A table of questions names each image several times, and it is seen only once.
        self._recording = numbered((row.path, row.start, row.end) for row in self.rows)
        self._firsts = np.unique(self._recording, return_index=True)[1]

    def method_details(self) -> dict[str, Any]:
        return super().method_details() | {
            "backbone": public_name(self.describing.backbone),
            "variant": f"recipe {self.options.recipe}" if self.options.full_size else None,
        }

    def _artifact_key(self) -> object:
        return super()._artifact_key(), settings_digests(self.describing.backbone)

    def check(self, split: Split) -> None:
        test_rows = compress(self.exchanges, split.problem.tested)
        tested = {exchange.kind for row in test_rows for exchange in row}
        if not tested & self._taught:
            raise InputError(
                "The test rows answer no kind of question that the training rows do. "
                "Fill in the same columns on both sides."
            )
        for kind in sorted(tested ^ self._taught):
            side = "training" if kind in tested else "test"
            warn(f"No {side} row answers the {kind} question, so it is not measured.")

    @cached_property
    def _taught(self) -> set[str]:
        return {recognised(question)[0] for question in self.describing.questions}

    @property
    def sampling_key(self) -> object:
        return super().sampling_key, self.describing.picture_size  # which follows the optic

    def scene(self) -> Sequence[Frame]:
        return example_room(*self.describing.picture_size, moving=self.shape.frames > 1)

    def _own_previews(self, model: DescribeModel, row: int, surfaces: Arrays) -> dict[str, Preview]:
        [answers] = model.pipeline["embedding":].tap([surfaces["embedding"][None]], "answers")
        said = zip(self.describing.questions, answers, strict=True)
        text = " ".join(f"{question} \N{EM DASH} {answer}." for question, answer in said)
        shown = {"text": Preview(None, text)}
        if "scores" in surfaces:
            shown["scores"] = Preview(surfaces["scores"], "From the final model.")
        return shown

    def _task_settings(self) -> dict[str, Any]:
        scored = QUESTIONS["anomaly"] in self.describing.questions
        sides = zip(self.rows, self.exchanges, strict=True)
        trainable = sum(len(pairs) for row, pairs in sides if row.split != "test")
        recipe, steps = plan_training(self.options, sum(map(len, self.exchanges)), trainable)
        return {
            "recipe": recipe,
            "describing": self.describing,
            "labels": ["normal", "abnormal"] * scored,
            "mirror": False,
            "steps": steps,
        }

    def _sensor(
        self, optics: Sequence[Optic], seed: int, edit: SceneEdit | None = None
    ) -> np.ndarray:
        recorded = self._tap("sensor", optics, seed, edit)
        name = self._sensor_name(optics, seed, edit)
        return self._cached(name, "recording", recorded, len(self.rows))

    def _sensor_name(
        self, optics: Sequence[Optic], seed: int, edit: SceneEdit | None
    ) -> tuple[object, ...]:
        sizes = self.describing.model_dump(include=_RECORDED_BY)
        return [optic.key for optic in optics], seed, sizes, edit and edit.key

    def entries_through(self, optic: Optic) -> Iterator[CacheEntry]:
        name = self._sensor_name([optic] * len(self.rows), self.options.seed, None)
        yield self._whole_entry(name, optic)

    @property
    def sensor_size(self) -> tuple[int, int]:
        return self.describing.size, self.describing.size

    def best_utility(self, split: Split) -> Tally:
        return always_right(split)

    @property
    def records_whole_clips(self) -> bool:
        return False

    def _batches(
        self, model: DescribeModel, edit: SceneEdit | None = None
    ) -> tuple[Pipeline, Iterator[np.ndarray]]:
        return model.pipeline["sensor":], model.batches(self.sensor_through(self.optic, edit=edit))

    def _model_controls(self, split: Split, name: str) -> dict[ControlName, ImageControl]:
        if self.describing.restores:
            return super()._model_controls(split, name)
        return dict(self.sensor_surface().controls())  # its images are the sensor's

    def _train(self, model: DescribeModel, rows: np.ndarray, seed: int, description: str) -> None:
        taught: dict[int, list[Exchange]] = defaultdict(list)
        for row in rows:
            taught[int(self._recording[row])] += self.exchanges[row]
        if restorer := model.network.restorer:
            if restorer.unmixing is not None:
                restorer.unmixing.copy_(self._linear_inverse)
            frames = self.shape.frames
            images = frames * np.array(list(taught))[:, None] + np.arange(frames)
            fit_restorer(
                restorer,
                *self._pairs(model),
                images.reshape(-1, restorer.frames),
                steps=model.settings.steps,
                seed=seed,
                description=f"{description}, to reconstruct",
                process_group=self.artifacts.process_group,
            )
        units = people_units(self.rows)[self._firsts]
        fit_describe(
            model,
            self._embedding(model),
            taught,
            units,
            seed=seed,
            description=description,
            progress=self.artifacts.progress((rows.tobytes(), seed)),
            process_group=self.artifacts.process_group,
        )

    def _pairs(self, model: DescribeModel) -> tuple[np.ndarray, np.ndarray]:
        """Every frame as the reconstruction module takes it, and as it should leave it."""
        restorer = model.network.restorer
        assert restorer

        def target(clips: np.ndarray) -> torch.Tensor:
            clear = squared(torch.from_numpy(clips).flatten(0, 1).movedim(-1, 1), RESTORED_SIDE)
            grey = (to_linear(clear.clamp(0, 1)) * torch.tensor(LUMINANCE).view(3, 1, 1)).sum(
                1, True
            )
            return clear if self.optic.imaging else to_srgb(grey)

        def inverted(clips: np.ndarray) -> torch.Tensor:
            return restorer.invert(clips.reshape(-1, *clips.shape[2:]), self.optic)

        given, wanted = (
            to_memmap(
                make(batch).half().cpu().numpy() for batch in self._sensor_batches(model, optic)
            )
            for make, optic in ((inverted, self.optic), (target, self.clear_optic))
        )
        return given, wanted

    def _embedding(self, model: DescribeModel) -> np.ndarray:
        """Of each recording. The tower is frozen, so training and audit share one pass."""
        found = (row[None] for row in self._after_sensor(model, "embedding"))
        seen_by = self.describing.model_dump(include={"backbone", "revision", *_RECORDED_BY})
        weights = _digest(model.network.restorer)
        tower = settings_digests(self.describing.backbone)
        name = (self.optic.key, self.options.seed, seen_by, tower, weights)
        return self._cached(name, "running the vision tower", found, len(self._firsts))[:, 0]

    def _said(self, model: DescribeModel, embedding: np.ndarray) -> Arrays:
        """For every row, the answers and the surfaces made of them."""

        def answer() -> Arrays:
            rows = track(embedding, f"{self.spec}: answering", len(embedding))
            rest = model.pipeline["embedding":]
            parts = [rest.collect(batch, *rest.named_steps) for batch in model.batches(rows)]
            return {name: np.concatenate([p[name] for p in parts]).ravel() for name in parts[0]}

        said = self.artifacts.arrays(("answers", _digest(model.network)), answer)
        return {
            name: flat.reshape(len(embedding), -1)[self._recording] for name, flat in said.items()
        }

    def outputs(self, model: DescribeModel) -> Arrays:
        def by_row(values: np.ndarray) -> np.ndarray:
            return to_memmap(np.array(values[recording])[None] for recording in self._recording)

        embedding = self._embedding(model)
        rebuilt = to_memmap(row[None] for row in self._after_sensor(model, "reconstruction"))
        seen = {"reconstruction": by_row(rebuilt), "embedding": by_row(embedding)}
        return self._said(model, embedding) | seen

    def _utility(
        self, split: Split, folds: Folds[DescribeModel], held_out: HeldOut, audit: Audit
    ) -> Utility:
        graded = [grade for model, test in folds for grade in self._graded(model, test)]
        first_frames = Views(
            to_memmap(np.array(row[:1]) for row in self.sensor_through(self.optic))
        )
        artifacts = self.fold_artifacts(split, audit)
        return describe_utility(graded, self.exchanges, split, first_frames, audit, artifacts)

    def _test(self, model: DescribeModel, test: np.ndarray) -> None:
        list(self._graded(model, test))

    def _graded(self, model: DescribeModel, test: np.ndarray) -> Iterator[Graded]:
        """Every answer of the test rows, beside the tuned and the untuned model's."""
        embedding, weights = self._embedding(model), _digest(model.network)
        known = self._said(model, embedding)["answers"]
        asked: dict[str, list[tuple[int, Exchange]]] = defaultdict(list)
        for row in np.flatnonzero(test).tolist():
            for exchange in self.exchanges[row]:
                if exchange.kind in self._taught:
                    asked[exchange.question].append((row, exchange))

        def answers(question: str, rows: Sequence[int], tuned: bool) -> list[str]:
            if tuned and question in self.describing.questions:
                return list(known[rows, self.describing.questions.index(question)])

            def job() -> Arrays:
                batches = model.batches(embedding[self._recording[row]] for row in rows)
                said = (model.answer(x[:, None], [question], tuned=tuned)[0] for x in batches)
                return {"text": np.array([reply.text for batch in said for reply in batch])}

            name = ("said", weights, question, rows, tuned)
            return list(self.artifacts.arrays(name, job)["text"])

        for question, pairs in track(asked.items(), f"{self.spec}: grading", len(asked)):
            rows = [row for row, _ in pairs]
            both = (answers(question, rows, tuned) for tuned in (True, False))
            yield from (Graded(*pair, *said) for pair, *said in zip(pairs, *both, strict=True))

    @cached_property
    def _linear_inverse(self) -> torch.Tensor:
        return linear_inverse_matrix(self.camera, self.describing.picture_size, INVERSE_SIDE)

    def _after_sensor(self, model: DescribeModel, name: str) -> Iterator[np.ndarray]:
        """Yield the output of a stage for each recording, starting from the cached sensor."""
        yield from model.pipeline["sensor":].tap(self._sensor_batches(model, self.optic), name)

    def _sensor_batches(self, model: DescribeModel, optic: Optic) -> Iterator[np.ndarray]:
        sensor = self.sensor_through(optic)
        return model.batches(sensor[first] for first in self._firsts)


def _digest(network: nn.Module | None) -> str:
    weights = network.state_dict().values() if network else ()
    return key([weight.cpu().numpy().tobytes() for weight in weights])

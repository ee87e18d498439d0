"""The describe task: four fixed questions and the user's own, beside the untuned model."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import torch
from torch import nn

from veilcam.audit import Arrays, Audit, Views, numbered, people_units
from veilcam.core.errors import InputError, warn
from veilcam.core.keys import key
from veilcam.core.memmap import to_memmap
from veilcam.core.progress import track
from veilcam.data import FREE, QUESTIONS, Dataset, Exchange, read_exchanges, recognised
from veilcam.formats import Preview, Utility
from veilcam.media import Frame
from veilcam.nn import public_name, settings_digests
from veilcam.optics import LUMINANCE, Optic, to_linear, to_srgb
from veilcam.synth.examples import example_room
from veilcam.tasks.base.artifacts import ArtifactCache
from veilcam.tasks.base.experiment import Experiment, Folds
from veilcam.tasks.base.linear_inverse import linear_inverse_matrix
from veilcam.tasks.base.previews import OF_DATA, preview
from veilcam.tasks.base.splits import Split
from veilcam.tasks.describe._answer_scores import Graded, describe_utility
from veilcam.tasks.describe._plan import plan_describing
from veilcam.tasks.describe._restorer import RESTORED_SIDE, UNMIXED_SIDE, squared
from veilcam.tasks.describe._shots import shots
from veilcam.tasks.describe._training import default_describe_steps, fit_describe, fit_restorer
from veilcam.tasks.describe.model import DescribeModel
from veilcam.tasks.describe.options import DescribeOptions

_RECORDED_BY = {"size", "picture_size", "frames"}


class DescribeExperiment(Experiment[DescribeModel]):
    COLUMNS = ()
    kind = DescribeModel
    options: DescribeOptions

    def __init__(
        self,
        dataset: Dataset,
        spec: str,
        optic: Optic,
        options: DescribeOptions,
        work: ArtifactCache,
    ) -> None:
        super().__init__(dataset, spec, optic, options, work)
        if any(row.sample for row in self.rows):
            raise InputError(f"{dataset.source}: holds gaze samples. Study it with --task gaze.")
        self.exchanges = read_exchanges(dataset, options.abnormal)
        self.truth = np.array([key(row) for row in self.exchanges])
        self.strata = numbered(
            row[0].answer if row[0].kind != FREE else "" for row in self.exchanges
        )
        self.describing = plan_describing(dataset, self.exchanges, optic, self.shape, options)
        size = (self.describing.size,) * 2
        self.shape = replace(
            self.shape, input_size=size, working_size=size, frames=self.describing.frames
        )
        # A table of questions names each picture several times, and it is seen only once.
        self._recording = numbered((row.path, row.start, row.end) for row in self.rows)
        self._firsts = np.unique(self._recording, return_index=True)[1]

    def method_details(self) -> dict[str, Any]:
        return super().method_details() | {"backbone": public_name(self.describing.backbone)}

    def check(self, split: Split) -> None:
        tested = {one.kind for row in compress(self.exchanges, split.problem.tested) for one in row}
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

    def record_first(self, optic: Optic) -> None:
        next(shots(self.rows[:1], [optic], self.describing, 0))

    def scene(self) -> Sequence[Frame]:
        return example_room(*self.describing.picture_size, moving=self.shape.frames > 1)

    def row_previews(self, model: DescribeModel, row: int) -> dict[str, Preview]:
        sensor = np.array(self.through(self.optic)[row : row + 1])
        rebuilt = model.reconstruct(sensor)
        embedding = model.embed(rebuilt)
        outputs = model.outputs(embedding)
        said = zip(self.describing.questions, outputs["answers"][0], strict=True)
        frames = rebuilt[0].movedim(1, -1).cpu().numpy()
        shown = {
            "sensor": preview(sensor[0], OF_DATA),
            "reconstruction": preview(frames, OF_DATA),
            "embedding": Preview(embedding[0], f"{embedding.size} numbers."),
            "scores": Preview(outputs.get("scores", [None])[0], "From the final model."),
            "text": Preview(None, " ".join(f"{asked} \N{EM DASH} {text}." for asked, text in said)),
        }
        return {name: shown[name] for name in model.surfaces}

    def _task_settings(self) -> dict[str, Any]:
        scored = QUESTIONS["anomaly"] in self.describing.questions
        return {
            "describing": self.describing,
            "labels": ["normal", "abnormal"] * scored,
            "mirror": False,
            "steps": self.options.steps or default_describe_steps(sum(map(len, self.exchanges))),
        }

    def _sensor(self, optics: Sequence[Optic], seed: int) -> np.ndarray:
        recorded = shots(self.rows, optics, self.describing, seed)
        name = ([one.key for one in optics], seed, self.describing.model_dump(include=_RECORDED_BY))
        return self._cached(name, "recording", recorded, len(self.rows))

    def _train(self, model: DescribeModel, rows: np.ndarray, seed: int, description: str) -> None:
        taught: dict[int, list[Exchange]] = defaultdict(list)
        for row in rows:
            taught[int(self._recording[row])] += self.exchanges[row]
        if restorer := model.network.restorer:
            if restorer.unmixing is not None:
                restorer.unmixing.copy_(self._unmixing)
            frames = self.shape.frames
            fit_restorer(
                restorer,
                *self._pairs(model),
                (frames * np.array(list(taught))[:, None] + np.arange(frames)).ravel(),
                steps=model.settings.steps,
                seed=seed,
                description=f"{description}, to reconstruct",
            )
        units = people_units(self.rows)[self._firsts]
        fit_describe(
            model, self._embedding(model), taught, units, seed=seed, description=description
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
            to_memmap(make(batch).half().cpu().numpy() for batch in self._batches(model, optic))
            for make, optic in ((inverted, self.optic), (target, self.clear_optic))
        )
        return given, wanted

    def _embedding(self, model: DescribeModel) -> np.ndarray:
        """Of each recording. The tower is frozen, so training and audit share one pass."""
        batches = self._batches(model, self.optic)
        found = (row[None] for one in batches for row in model.embed(model.reconstruct(one)))
        seen_by = self.describing.model_dump(include={"backbone", "revision", *_RECORDED_BY})
        weights = _digest(model.network.restorer)
        tower = settings_digests(self.describing.backbone)
        name = (self.optic.key, self.options.seed, seen_by, tower, weights)
        return self._cached(name, "running the vision tower", found, len(self._firsts))[:, 0]

    def _said(self, model: DescribeModel, embedding: np.ndarray) -> Arrays:
        """For every row, the answers and the surfaces made of them."""

        def answer() -> Arrays:
            rows = track(embedding, f"{self.spec}: answering", len(embedding))
            parts = [model.outputs(batch) for batch in model.batches(rows)]
            return {name: np.concatenate([one[name] for one in parts]).ravel() for name in parts[0]}

        said = self.work.arrays(("answers", _digest(model.network)), answer)
        return {
            name: one.reshape(len(embedding), -1)[self._recording] for name, one in said.items()
        }

    def _outputs(self, model: DescribeModel) -> Arrays:
        def by_row(values: np.ndarray) -> np.ndarray:
            return to_memmap(np.array(values[recording])[None] for recording in self._recording)

        embedding, batches = self._embedding(model), self._batches(model, self.optic)
        rebuilt = to_memmap(model.reconstruct(one).movedim(2, -1).cpu().numpy() for one in batches)
        seen = {"reconstruction": by_row(rebuilt), "embedding": by_row(embedding)}
        return self._said(model, embedding) | seen

    def _utility(
        self,
        split: Split,
        folds: Folds[DescribeModel],
        held_out: Callable[[str], np.ndarray],
        audit: Audit,
        work: ArtifactCache,
    ) -> Utility:
        graded = [one for model, test in folds for one in self._graded(model, test)]
        first_frames = Views(to_memmap(np.array(row[:1]) for row in self.through(self.optic)))
        return describe_utility(graded, self.exchanges, split, first_frames, audit, work)

    def _test(self, model: DescribeModel, test: np.ndarray) -> None:
        list(self._graded(model, test))

    def _graded(self, model: DescribeModel, test: np.ndarray) -> Iterator[Graded]:
        """Every answer of the test rows, beside the tuned and the untuned model's."""
        embedding, weights = self._embedding(model), _digest(model.network)
        known = self._said(model, embedding)["answers"]
        asked: dict[str, list[tuple[int, Exchange]]] = defaultdict(list)
        for row in np.flatnonzero(test).tolist():
            for one in self.exchanges[row]:
                if one.kind in self._taught:
                    asked[one.question].append((row, one))

        def answers(question: str, rows: Sequence[int], tuned: bool) -> list[str]:
            if tuned and question in self.describing.questions:
                return list(known[rows, self.describing.questions.index(question)])

            def job() -> Arrays:
                batches = model.batches(embedding[self._recording[row]] for row in rows)
                said = (model.answer(one[:, None], [question], tuned=tuned)[0] for one in batches)
                return {"text": np.array([one.text for batch in said for one in batch])}

            name = ("said", weights, question, rows, tuned)
            return list(self.work.arrays(name, job)["text"])

        for question, pairs in track(asked.items(), f"{self.spec}: grading", len(asked)):
            rows = [row for row, _ in pairs]
            both = (answers(question, rows, tuned) for tuned in (True, False))
            yield from (Graded(*pair, *said) for pair, *said in zip(pairs, *both, strict=True))

    @cached_property
    def _unmixing(self) -> torch.Tensor:
        return linear_inverse_matrix(self.camera, self.describing.picture_size, UNMIXED_SIDE)

    def _batches(self, model: DescribeModel, optic: Optic) -> Iterator[np.ndarray]:
        sensor = self.through(optic)
        return model.batches(sensor[first] for first in self._firsts)


def _digest(network: nn.Module | None) -> str:
    weights = network.state_dict().values() if network else ()
    return key([one.cpu().numpy().tobytes() for one in weights])

"""The describe pipeline: from the sensor through a reconstruction and image tokens to text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from veilcam.core.errors import InputError, warn
from veilcam.data import QUESTIONS, recognised
from veilcam.formats import Describing, ModelSettings
from veilcam.media import probe
from veilcam.nn import Pipeline, Stage, as_array
from veilcam.optics import Optic, read_readings
from veilcam.tasks.base.architectures import Architecture
from veilcam.tasks.base.model import Model, Prediction, Reply
from veilcam.tasks.base.scenes import Scenes
from veilcam.tasks.describe._dialogue import GeneratedAnswer, answer
from veilcam.tasks.describe._network import MODELS, DescribeNetwork, pooled
from veilcam.tasks.describe._recording import record, spread_frames
from veilcam.tasks.describe._restorer import restores, squared

CLIP_FRAMES = 4
_UNTUNED_TOKENS = 64
_LETTERS_PER_WORD = 24


class DescribeModel(Model[DescribeNetwork]):
    ARCHITECTURES = MODELS
    REQUIRED = ("describing",)
    ANSWERS_QUESTIONS = True

    @property
    def pipeline(self) -> Pipeline:
        """The stage "answers" puts each of the audited questions to each row."""
        stages = [
            Stage("sensor", None, self._record),
            Stage("reconstruction", "sensor", self._reconstruct, True, _channels_last),
            Stage("embedding", "reconstruction", self._embed),
            Stage("answers", "embedding", self._answer_all, True, _texts, surface=False),
            Stage("scores", "answers", self._anomaly_scores),
            Stage("text", "answers", self._words),
        ]
        scored = QUESTIONS["anomaly"] in self.describing.questions
        return Pipeline(stages) if scored else Pipeline(stages).without("scores")

    @classmethod
    def architecture_for(cls, settings: ModelSettings) -> Architecture:
        assert settings.describing
        return sized(super().architecture_for(settings), settings.describing)

    @classmethod
    def faults(cls, settings: ModelSettings, optic: Optic) -> Iterator[str]:
        yield from super().faults(settings, optic)
        if describing := settings.describing:
            scored = QUESTIONS["anomaly"] in describing.questions
            if describing.restores != restores(optic) or len(settings.labels) != 2 * scored:
                yield "its settings contradict each other"

    @property
    def describing(self) -> Describing:
        assert self.settings.describing
        return self.settings.describing

    def batches(self, rows: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        stream = iter(rows)
        while batch := list(islice(stream, self.architecture.rows_per_batch)):
            yield np.stack(batch)

    def _record(self, scenes: Scenes) -> np.ndarray:
        return np.stack(list(record(scenes, self.describing)))

    @torch.no_grad()
    def _reconstruct(self, sensor: np.ndarray) -> Tensor:
        """(rows, frames, ...) of the sensor to images, (rows, frames, 3, size, size)."""
        flat, restorer = sensor.reshape(-1, *sensor.shape[2:]), self.network.restorer
        if restorer is None:
            images = torch.from_numpy(flat).to(self.device).permute(0, 3, 1, 2)
        else:
            images = restorer(restorer.invert(flat, self.optic)).expand(-1, 3, -1, -1)
        return squared(images, self.describing.size).clamp(0, 1).unflatten(0, sensor.shape[:2])

    def _embed(self, images: Tensor) -> np.ndarray:
        """All that the frozen vision tower passes on of each row: a summary, then tokens."""
        seen = self.network.backbone.see(images.flatten(0, 1))
        summary = pooled(seen.patches.unflatten(0, images.shape[:2]))
        return torch.cat([summary, seen.tokens.reshape(len(images), -1)], 1).cpu().numpy()

    def unpack(self, embedding: np.ndarray) -> tuple[Tensor, Tensor]:
        """The summaries, and the tokens as (..., frames, levels, tokens, width)."""
        values = torch.tensor(embedding, device=self.device)
        backbone, length = self.network.backbone, len(self.network.shortcut.down)
        shape = (self.describing.frames, backbone.levels, -1, backbone.width)
        return values[..., :length], values[..., length:].unflatten(-1, shape)

    @torch.no_grad()
    def answer(
        self, embedding: np.ndarray, questions: Sequence[str], *, tuned: bool = True
    ) -> list[list[GeneratedAnswer]]:
        """For each question, an answer about each row of `embedding`, (rows, views, values)."""
        network, describing = self.network, self.describing
        summary, tokens = self.unpack(embedding)
        if tuned:
            tokens = network.shortcut(tokens, network.shortcut.encode(summary))
        with network.tuned() if tuned else nullcontext():
            return answer(
                network.backbone, tokens, describing.size, questions, describing.answer_tokens
            )

    def _answer_all(self, embedding: np.ndarray) -> list[list[GeneratedAnswer]]:
        return self.answer(embedding[:, None], self.describing.questions)

    def _anomaly_scores(self, answers: list[list[GeneratedAnswer]]) -> np.ndarray:
        column = answers[self.describing.questions.index(QUESTIONS["anomaly"])]
        abnormal = np.array([said.probability for said in column], np.float32)
        return np.stack([1 - abnormal, abnormal], 1)

    def _words(self, answers: list[list[GeneratedAnswer]]) -> np.ndarray:
        """Return each row's answers word by word, padded as an attacker would line them up."""
        most = self.describing.answer_tokens
        rows = [
            [(re.findall(r"\w+", text.lower()) + [""] * most)[:most] for text in row]
            for row in _texts(answers)
        ]
        return np.array(rows, f"<U{_LETTERS_PER_WORD}").reshape(len(rows), -1)

    def predict(self, path: str, optic: Optic) -> Prediction:
        if "scores" not in self.surfaces:
            raise InputError("This model was not taught what is abnormal. Use `veilcam ask`.")
        abnormal = self.ask(Path(path), QUESTIONS["anomaly"], optic).probability
        assert abnormal is not None
        return self._labelled(path, [1 - abnormal, abnormal])

    def ask(self, file: Path, question: str, optic: Optic) -> Reply:
        kind, question = recognised(question)
        backbone, describing = self.network.backbone, self.describing
        backbone.refuse_special_tokens(question)
        # A model of stills sees each frame of a clip alone, and the frames vote.
        sensor = self._sensor(file, optic)
        views = sensor.reshape(-1, describing.frames, *sensor.shape[1:])
        taught = {recognised(audited)[0] for audited in describing.questions}
        if kind in taught:
            if question not in describing.questions:
                warn("The answers to this question were not audited for what they give away.")
            [[said]] = self.answer(self.pipeline["sensor":"embedding"](views)[None], [question])
        else:
            warn(
                f"The model was trained on no {kind} question, so the published backbone answers "
                "from the reconstruction. That answer is neither measured nor audited."
            )
            rebuilt = self.pipeline["sensor":"reconstruction"](views)
            size, middle = backbone.native_size, rebuilt[len(rebuilt) // 2]
            tokens = backbone.see(squared(middle, size).clamp(0, 1)).tokens[None, None]
            [[said]] = answer(backbone, tokens, size, [question], _UNTUNED_TOKENS)
        return Reply(
            question, kind, _typed(kind, said), said.text, said.probability, kind in taught
        )

    def _sensor(self, file: Path, optic: Optic) -> np.ndarray:
        """Return a file's frames or readings. A clip gives several, even to a model of stills."""
        frames = self.describing.frames
        if not self.optic.imaging and not optic.simulated:
            read = partial(read_readings, file, self.optic)
            count = CLIP_FRAMES if len(list(islice(read(), 2))) > 1 else frames
            return np.stack([readings for _, readings in spread_frames(read, count)])
        still = probe(file).still
        if still and frames > 1:
            warn("is a still, and the model learnt from clips, so answers mean less.", about=file)
        describing = self.describing.model_copy(update={"frames": frames if still else CLIP_FRAMES})
        return next(record(Scenes.of_file(file, optic, self.settings.seed), describing))


def _typed(kind: str, said: GeneratedAnswer) -> bool | int | str:
    if kind == "anomaly":
        return said.text == "yes"
    return int(said.text) if kind == "count" else said.text


def sized(shape: Architecture, describing: Describing) -> Architecture:
    size = (describing.size, describing.size)
    return replace(shape, input_size=size, working_size=size, frames=describing.frames)


def _channels_last(images: Tensor) -> np.ndarray:
    return as_array(images.movedim(2, -1).contiguous())


def _texts(answers: list[list[GeneratedAnswer]]) -> np.ndarray:
    """Return (rows, questions) of text."""
    return np.array([[said.text for said in column] for column in answers]).T

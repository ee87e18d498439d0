"""The describe chain: from the sensor through a reconstruction and image tokens to text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from veilcam.core.errors import InputError, warn
from veilcam.data import QUESTIONS, Row, recognised
from veilcam.formats import Describing, ModelSettings
from veilcam.media import probe
from veilcam.optics import Optic, read_readings
from veilcam.tasks.base.model import Model, Prediction
from veilcam.tasks.describe._architectures import MODELS
from veilcam.tasks.describe._dialogue import Said, answer
from veilcam.tasks.describe._network import DescribeNetwork, pooled
from veilcam.tasks.describe._restorer import restores, squared
from veilcam.tasks.describe._shots import shots, spread_frames

CLIP_FRAMES = 4
_BATCH_PIXELS = 1_000_000
_UNTUNED_TOKENS = 64
_LETTERS_PER_WORD = 24


@dataclass(frozen=True)
class Reply:
    question: str  # as the model was asked it
    kind: str  # "anomaly", "count", "scene", "activity" or "free"
    answer: bool | int | str  # a bool for an anomaly, and an int for a count
    text: str
    probability: float | None = None  # of an anomaly
    tuned: bool = True  # False where the published backbone answered, unaudited


class DescribeModel(Model[DescribeNetwork]):
    ARCHITECTURES = MODELS
    SURFACES: ClassVar = {
        "sensor": None,
        "reconstruction": "sensor",
        "embedding": "reconstruction",
        "scores": "embedding",
        "text": "embedding",
    }

    def __post_init__(self) -> None:
        scored = QUESTIONS["anomaly"] in self.describing.questions
        if (
            self.describing.restores != restores(self.optic)
            or len(self.settings.labels) != 2 * scored
        ):
            raise InputError("model.json: its settings contradict each other. Restore the file.")

    @property
    def describing(self) -> Describing:
        assert self.settings.describing
        return self.settings.describing

    @classmethod
    def surfaces_with(cls, settings: ModelSettings) -> dict[str, str | None]:
        assert settings.describing
        scored = QUESTIONS["anomaly"] in settings.describing.questions
        return {name: one for name, one in cls.SURFACES.items() if scored or name != "scores"}

    def batches(self, rows: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        wanted, stream = self.describing, iter(rows)
        count = max(1, _BATCH_PIXELS // (wanted.frames * wanted.size**2))
        while batch := list(islice(stream, count)):
            yield np.stack(batch)

    @torch.no_grad()
    def reconstruct(self, sensor: np.ndarray) -> Tensor:
        """(rows, frames, ...) of the sensor to pictures, (rows, frames, 3, size, size)."""
        flat, restorer = sensor.reshape(-1, *sensor.shape[2:]), self.network.restorer
        if restorer is None:
            pictures = torch.from_numpy(flat).to(self.device).permute(0, 3, 1, 2)
        else:
            pictures = restorer(restorer.invert(flat, self.optic)).expand(-1, 3, -1, -1)
        return squared(pictures, self.describing.size).clamp(0, 1).unflatten(0, sensor.shape[:2])

    def embed(self, pictures: Tensor) -> np.ndarray:
        """All that the frozen vision tower passes on of each row: a summary, then tokens."""
        seen = self.network.backbone.see(pictures.flatten(0, 1))
        summary = pooled(seen.patches.unflatten(0, pictures.shape[:2]))
        return torch.cat([summary, seen.tokens.reshape(len(pictures), -1)], 1).cpu().numpy()

    def unpack(self, embedding: np.ndarray) -> tuple[Tensor, Tensor]:
        """The summaries, and the tokens as (..., frames, levels, tokens, width)."""
        values = torch.tensor(embedding, device=self.device)
        backbone, length = self.network.backbone, len(self.network.shortcut.down)
        shape = (self.describing.frames, backbone.levels, -1, backbone.width)
        return values[..., :length], values[..., length:].unflatten(-1, shape)

    @torch.no_grad()
    def answer(
        self, embedding: np.ndarray, questions: Sequence[str], *, tuned: bool = True
    ) -> list[list[Said]]:
        """For each question, an answer about each row of `embedding`, (rows, views, values)."""
        network, wanted = self.network, self.describing
        summary, tokens = self.unpack(embedding)
        if tuned:
            tokens = network.shortcut(tokens, network.shortcut.encode(summary))
        with network.tuned() if tuned else nullcontext():
            return answer(network.backbone, tokens, wanted.size, questions, wanted.answer_tokens)

    def outputs(self, embedding: np.ndarray) -> dict[str, np.ndarray]:
        """The surfaces after the embedding, and `answers`: (rows, questions) of text."""
        questions = self.describing.questions
        said = self.answer(embedding[:, None], questions)
        answers = np.array([[one.text for one in column] for column in said]).T
        found = {
            "answers": answers,
            "text": np.stack([_words(row, self.describing.answer_tokens) for row in answers]),
        }
        if "scores" in self.surfaces:
            column = said[questions.index(QUESTIONS["anomaly"])]
            shares = np.array([one.probability for one in column], np.float32)
            found["scores"] = np.stack([1 - shares, shares], 1)
        return found

    def tap(self, surface: str, rows: Sequence[Row], optic: Optic) -> Iterator[np.ndarray]:
        sensor = shots(rows, [optic] * len(rows), self.describing, self.settings.seed)
        for batch in self.batches(sensor):
            if surface == "sensor":
                yield from batch
            elif surface == "reconstruction":
                yield from self.reconstruct(batch).movedim(2, -1).contiguous().cpu().numpy()
            else:
                embedding = self.embed(self.reconstruct(batch))
                yield from embedding if surface == "embedding" else self.outputs(embedding)[surface]

    def predict(self, path: str, optic: Optic) -> Prediction:
        if "scores" not in self.surfaces:
            raise InputError("This model was not taught what is abnormal. Use `veilcam ask`.")
        share = self.ask(Path(path), QUESTIONS["anomaly"], optic).probability
        assert share is not None
        scores = dict(zip(self.settings.labels, (1 - share, share), strict=True))
        label = self.settings.labels[share > 0.5]
        return Prediction(path, label, scores[label], scores)

    def ask(self, file: Path, question: str, optic: Optic) -> Reply:
        kind, question = recognised(question)
        backbone, wanted = self.network.backbone, self.describing
        backbone.refuse_special_tokens(question)
        # A model of stills sees each frame of a clip alone, and the frames vote.
        views = self.reconstruct(self._sensor(file, optic)[None])[0].unflatten(
            0, (-1, wanted.frames)
        )
        taught = {recognised(one)[0] for one in wanted.questions}
        if kind in taught:
            if question not in wanted.questions:
                warn("The answers to this question were not audited for what they give away.")
            [[said]] = self.answer(self.embed(views)[None], [question])
        else:
            warn(
                f"The model was trained on no {kind} question, so the published backbone answers "
                "from the reconstruction. That answer is neither measured nor audited."
            )
            size, middle = backbone.native_size, views[len(views) // 2]
            tokens = backbone.see(squared(middle, size).clamp(0, 1)).tokens[None, None]
            [[said]] = answer(backbone, tokens, size, [question], _UNTUNED_TOKENS)
        return Reply(
            question, kind, _typed(kind, said), said.text, said.probability, kind in taught
        )

    def _sensor(self, file: Path, optic: Optic) -> np.ndarray:
        frames = self.describing.frames
        if not self.optic.imaging and not optic.simulated:
            read = partial(read_readings, file, self.optic)
            count = CLIP_FRAMES if len(list(islice(read(), 2))) > 1 else frames
            return np.stack([readings for _, readings in spread_frames(read, count)])
        still = probe(file).still
        if still and frames > 1:
            warn("is a still, and the model learnt from clips, so answers mean less.", about=file)
        row = Row(line=1, path=file, group=str(file))
        wanted = self.describing.model_copy(update={"frames": frames if still else CLIP_FRAMES})
        return next(shots([row], [optic], wanted, self.settings.seed))


def _typed(kind: str, said: Said) -> bool | int | str:
    if kind == "anomaly":
        return said.text == "yes"
    return int(said.text) if kind == "count" else said.text


def _words(answers: Iterable[str], most: int) -> np.ndarray:
    """Answers word by word, each padded to one length, as an attacker would line them up."""
    words = [re.findall(r"\w+", text.lower())[:most] for text in answers]
    padded = [[*one, *[""] * (most - len(one))] for one in words]
    return np.array(padded, f"<U{_LETTERS_PER_WORD}").ravel()

"""Fitting SP-VLM in three stages: the reconstruction module, the shortcut, the LoRA."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import GroupKFold, cross_val_predict
from torch import Tensor, nn

from veilcam.data import Exchange
from veilcam.formats import Recipe
from veilcam.tasks.describe._dialogue import answer_loss
from veilcam.tasks.describe._network import SHORTCUT_RANK
from veilcam.tasks.describe._restorer import Restorer
from veilcam.tasks.describe.model import DescribeModel
from veilcam.training import Checkpoint, EpochSampler, ProcessGroup, optimise, shared_loss

_RESTORER_BATCH, _RESTORER_CROP = 16, 64
_RESTORER_STEPS_PER_STEP = 4
_WORD_SCALE = 0.25  # of a word's direction in the shortcut, relative to the image tokens
_MAX_SHORTCUT_ROWS = 10_000
_PENALTIES = np.geomspace(0.1, 30, 6)  # for each feature of unit variance


def fit_restorer(
    restorer: Restorer,
    inverted: np.ndarray,
    clear: np.ndarray,
    among: np.ndarray,
    *,
    steps: int,
    seed: int,
    description: str,
    process_group: ProcessGroup,
) -> None:
    """Map `inverted` to `clear`, both (images, channels, side, side).

    `among` lists the images to train on, with a row for each clip that is restored as a whole.
    """
    random, device = np.random.default_rng(seed), restorer.stem.weight.device

    def next_loss() -> Iterator[Tensor]:
        top, left = random.integers(0, clear.shape[-1] - _RESTORER_CROP + 1, 2)
        chosen = random.choice(among, _RESTORER_BATCH // restorer.frames)
        return shared_loss(process_group, len(chosen), partial(mean_loss, chosen, top, left))

    def mean_loss(chosen: np.ndarray, top: int, left: int, part: slice) -> Tensor:
        rows, columns = (slice(first, first + _RESTORER_CROP) for first in (top, left))
        crop = np.s_[chosen[part].ravel(), :, rows, columns]
        inputs, targets = (
            torch.from_numpy(images[crop]).to(device).float() for images in (inverted, clear)
        )
        return (restorer(inputs) - targets).abs().mean()

    steps = min(_RESTORER_STEPS_PER_STEP * steps, 2 * among.size, 4000)
    optimise(
        restorer,
        next_loss,
        steps=steps,
        recipe=Recipe(learning_rate=3e-3),
        seed=seed,
        description=description,
        process_group=process_group,
    )


def fit_describe(
    model: DescribeModel,
    embedding: np.ndarray,
    answers: Mapping[int, Sequence[Exchange]],
    units: np.ndarray,
    *,
    seed: int,
    description: str,
    progress: Path,
    process_group: ProcessGroup,
) -> None:
    """Fit the shortcut, and then train it further together with the LoRA.

    `answers` holds the questions and answers of the rows of `embedding` to train on. `units`
    numbers the person of each row. `progress` is the checkpoint, from which a stopped run resumes.
    """
    network, random = model.network, np.random.default_rng(seed)
    recipe = model.settings.recipe
    assert recipe
    codes = _fit_shortcut(model, embedding, answers, units, random)
    pairs = [(row, exchange) for row, exchanges in answers.items() for exchange in exchanges]
    sampler = EpochSampler(len(pairs), random)

    def next_loss() -> Iterator[Tensor]:
        batch = sampler.take(recipe.batch)
        return shared_loss(
            process_group, len(batch), lambda part: mean_loss(batch[part]), recipe.accumulate
        )

    def mean_loss(batch: np.ndarray) -> Tensor:
        rows, exchanges = zip(*(pairs[index] for index in batch), strict=True)
        summary, tokens = model.unpack(embedding[list(rows)])
        code = network.shortcut.encode(summary)
        for index, row in enumerate(rows):
            code[index] = codes.get(row, code[index])
        tokens = network.shortcut(tokens, code)
        return answer_loss(network.backbone, tokens, model.describing.size, exchanges)

    with network.tuned():
        optimise(
            nn.ModuleList([network.shortcut, network.lora]),
            next_loss,
            steps=model.settings.steps,
            recipe=recipe,
            seed=seed,
            description=description,
            max_gradient_norm=1.0,
            new_layers=list(network.shortcut.parameters()),
            checkpoint=Checkpoint(progress, sampler),
            process_group=process_group,
        )
    progress.unlink(missing_ok=True)


def _fit_shortcut(
    model: DescribeModel,
    embedding: np.ndarray,
    answers: Mapping[int, Sequence[Exchange]],
    units: np.ndarray,
    random: np.random.Generator,
) -> dict[int, Tensor]:
    """Ridge regression from the summaries to the words of the answers.

    Returns each row's code from a fit that left out its people. The language model trains on
    those, or it would learn to trust the shortcut more than it can on anybody new.
    """
    shortcut = model.network.shortcut
    rows = np.sort(random.permutation(list(answers))[:_MAX_SHORTCUT_ROWS])
    summaries = np.array(embedding[rows, : len(shortcut.down)], np.float64)
    centre, deviation = summaries.mean(0), summaries.std(0) + 1e-6
    features = (summaries - centre) / deviation
    targets, words = _targets([answers[row] for row in rows])
    with torch.no_grad():
        # Each word starts as its own embedding, which the language model already knows to repeat.
        for column, word in enumerate(words, 1):
            direction = model.network.backbone.word_direction(word)
            shortcut.up.weight[:, column] = _WORD_SCALE * direction
    held_out = np.zeros_like(targets)
    groups = units[rows] if len(set(units[rows])) > 1 else rows
    if (count := len(set(groups))) > 1:
        # Both sides are centred once. A fold's own intercept would lean away from the answers of
        # the people that it leaves out, and the language model would learn the codes backwards.
        ridge = RidgeCV(_PENALTIES * features.shape[1], fit_intercept=False).fit(features, targets)
        fixed_ridge, folds = Ridge(ridge.alpha_, fit_intercept=False), GroupKFold(min(8, count))
        held_out = cross_val_predict(fixed_ridge, features, targets, groups=groups, cv=folds)
        down = ridge.coef_.T / deviation[:, None]
        shortcut.down.copy_(torch.from_numpy(down))
        shortcut.offset.copy_(torch.from_numpy(-centre @ down))
    shortcut.loudness.copy_(model.unpack(embedding[rows[:64]])[1][:, :, 0].square().mean().sqrt())
    return dict(zip(rows.tolist(), torch.from_numpy(held_out).to(shortcut.down), strict=True))


def _targets(answers: Sequence[Sequence[Exchange]]) -> tuple[np.ndarray, list[str]]:
    """Return the regression's standardised targets, and the words that they stand for.

    The first column is the count of people. Each other says whether one of the commonest words is
    in the answer to its question.
    """
    answer_words = [
        {(pair.question, word) for pair in row for word in re.findall(r"\w+", pair.answer.lower())}
        for row in answers
    ]
    common = Counter(word for row in answer_words for word in sorted(row)).most_common(
        SHORTCUT_RANK - 1
    )
    targets = np.full((len(answers), SHORTCUT_RANK), np.nan)
    for target, exchanges, words in zip(targets, answers, answer_words, strict=True):
        target[0] = next((int(pair.answer) for pair in exchanges if pair.kind == "count"), np.nan)
        asked = {pair.question for pair in exchanges}
        for column, (word, _) in enumerate(common, 1):
            if word[0] in asked:
                target[column] = word in words
    # A question that a row does not answer counts as the mean.
    known = np.ma.masked_invalid(targets)
    scaled = ((known - known.mean(0)) / (known.std(0) + 1e-6)).filled(0)
    return scaled, [word for (_, word), _ in common]

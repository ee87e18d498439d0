"""One fold of inversion: train decoders on some people, and rebuild the inputs of the others."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import chi2
from sklearn.utils.extmath import randomized_svd

from veilcam.audit._folds import deal
from veilcam.audit.risks._decoders import PENALTIES, Matcher, Ridge, neural_decoder
from veilcam.audit.risks._matching import match_among

CANDIDATES = 100
LINEAR, NEURAL = "linear", "neural"

_COMPONENTS, _SCREENING_COMPONENTS = 256, 32
_VALIDATION_FOLDS = 4
_ENOUGH_TO_VALIDATE = 150  # rows
_FEWEST_CANDIDATES = 5  # labels with fewer groups are pooled
_FARTHEST = 10  # standard deviations


@dataclass(frozen=True)
class Sample:
    """The rows that are attacked. `units` keeps people whole."""

    surface: np.ndarray
    inputs: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    units: np.ndarray
    seed: int
    standardise_inputs: bool  # pixels share a unit, but other columns may not

    def pools(self, rows: np.ndarray) -> np.ndarray:
        """The labels of `rows`, with -1 for all that are too rare among them."""
        labels = self.labels[rows]
        holders = np.bincount(np.unique(np.stack([labels, self.groups[rows]]), axis=1)[0])
        return np.where(holders[labels] >= _FEWEST_CANDIDATES, labels, -1)

    def centred(self, values: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        """Less each label's mean in the `fitted` rows, so that a label alone rebuilds nothing."""
        labels, counts = self.labels[fitted], np.bincount(self.labels[fitted])
        shape = (self.labels.max() + 1, len(values))
        means = csr_array((1 / counts[labels], (labels, fitted)), shape=shape) @ values
        means[np.bincount(labels, minlength=shape[0]) < 2] = values[fitted].mean(0)
        rest: np.ndarray = values - means.astype(np.float32)[self.labels]
        # Where the label explains a column fully, only rounding error is left of it.
        rest[np.abs(rest) <= (1e-6 * np.abs(means).max(0)).astype(np.float32)] = 0
        return rest

    def standardised(self, values: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        rest = self.centred(values, fitted)
        return np.asarray((rest / _spreads(rest[fitted])).clip(-_FARTHEST, _FARTHEST))


class Rebuilt(NamedTuple):
    """The arrays run over the test rows."""

    scores: dict[str, np.ndarray]  # by decoder: (rebuilt, candidates)
    chosen: str
    inputs: np.ndarray  # as the chosen decoder rebuilt them
    planted_scores: np.ndarray  # from a surface that holds the inputs' own leading components


class _Linear(NamedTuple):
    ridge: Ridge  # of all training rows
    surface: np.ndarray  # standardised by them
    penalty: np.ndarray
    matcher: Matcher
    first_ridge: Ridge  # of the first split of the training rows
    first_rebuilt: np.ndarray


def rebuild(sample: Sample, train: np.ndarray, test: np.ndarray) -> Rebuilt:
    """Everything is fitted and chosen on the rows numbered in `train`."""
    rest = sample.centred(sample.inputs, train)
    scale = _spreads(rest[train]) if sample.standardise_inputs else np.float32(1)
    axes = _principal_axes(rest[train] / scale, sample.seed)
    components = (sample.inputs - sample.inputs[train].mean(0)) / scale @ axes.T
    splits = list(_splits(sample, train))

    def linear_scores(linear: _Linear) -> np.ndarray:
        truth = sample.centred(components, train)
        [rebuilt] = linear.ridge.predict(truth[train], linear.surface[test], linear.penalty)
        return linear.matcher.scores(rebuilt, truth[test])

    values = _screened(sample, sample.surface, components, train)
    linear = _linear(sample, values, components, train, splits)
    control = np.random.default_rng(sample.seed).permutation(sample.surface)
    control[:, : components.shape[1]] = components[:, : control.shape[1]]
    planted = _linear(
        sample, _screened(sample, control, components, train), components, train, splits
    )

    fitted, held = splits[0]
    surface, truth = sample.standardised(values, fitted), sample.centred(components, fitted)
    sides = [(surface[rows], truth[rows]) for rows in (fitted, held)]
    decode = neural_decoder(linear.first_ridge, sides[0], sides[1], sample.seed)
    tried, neural = decode(surface[held]), decode(surface[test])
    scores = {
        LINEAR: linear_scores(linear),
        NEURAL: Matcher(tried, truth[held]).scores(neural, truth[test]),
    }
    if _neural_is_better(sample, held, truth[held], linear.first_rebuilt, tried):
        means = (sample.inputs - sample.centred(sample.inputs, fitted))[test]
        return Rebuilt(scores, NEURAL, means + neural @ axes * scale, linear_scores(planted))
    [rebuilt] = linear.ridge.predict(rest[train], linear.surface[test], linear.penalty)
    return Rebuilt(scores, LINEAR, (sample.inputs - rest)[test] + rebuilt, linear_scores(planted))


def _screened(
    sample: Sample, values: np.ndarray, components: np.ndarray, train: np.ndarray
) -> np.ndarray:
    """Keep only the columns that follow the inputs, if a few of them tell most of what all do."""
    count = min(_SCREENING_COMPONENTS, components.shape[1], max(1, len(train) // 4))
    basis = np.linalg.qr(sample.centred(components[:, :count], train)[train])[0]
    explained = np.square(basis.T @ sample.standardised(values, train)[train]).sum(0)
    telling = explained > chi2.isf(0.01 / values.shape[1], count)
    excess = np.where(explained > 0, explained - count, 0)
    few = telling.any() and telling.mean() < 0.5 and 2 * excess[telling].sum() > excess.sum()
    return values[:, telling] if few else values


def _spreads(rest: np.ndarray) -> np.ndarray:
    spreads = np.sqrt(np.mean(rest**2, 0))
    return np.where(spreads > 0, spreads, np.float32(1))


def _principal_axes(rest: np.ndarray, seed: int) -> np.ndarray:
    count = min(_COMPONENTS, *rest.shape)
    _, lengths, axes = randomized_svd(rest, count, n_iter=2, random_state=seed % 2**32)
    return np.asarray(axes[: max(1, (lengths > 1e-5 * lengths[0]).sum())])


def _splits(sample: Sample, train: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows to fit and rows to validate on, until enough have been validated."""
    choices = (sample.units[train], sample.groups[train], np.arange(len(train)))
    units = next(units for units in choices if np.ptp(units))
    folds = deal(units, np.zeros_like(units), _VALIDATION_FOLDS, sample.seed)
    for fold in np.unique(folds):
        if (folds < fold).sum() < _ENOUGH_TO_VALIDATE:
            yield train[folds != fold], train[folds == fold]


def _linear(
    sample: Sample,
    values: np.ndarray,
    components: np.ndarray,
    train: np.ndarray,
    splits: list[tuple[np.ndarray, np.ndarray]],
) -> _Linear:
    """Whole people are left out to choose the penalty: one row has near-copies among the rest."""
    ridges, paths, truths = [], [], []
    for fitted, held in splits:
        surface, truth = sample.standardised(values, fitted), sample.centred(components, fitted)
        ridges.append(Ridge(surface[fitted]))
        paths.append(ridges[-1].predict(truth[fitted], surface[held], PENALTIES))
        truths.append(truth[held])
    path, truth = np.concatenate(paths, 1), np.concatenate(truths)
    best = int(np.square(path - truth).sum((1, 2), np.float64).argmin())
    surface, matcher = sample.standardised(values, train), Matcher(path[best], truth)
    return _Linear(
        Ridge(surface[train]), surface, PENALTIES[[best]], matcher, ridges[0], paths[0][best]
    )


def _neural_is_better(
    sample: Sample, held: np.ndarray, truth: np.ndarray, linear: np.ndarray, neural: np.ndarray
) -> bool:
    """Whether it clearly picks more sources, or as many with a smaller error."""
    credits, errors = [], []
    for rebuilt in (linear, neural):
        matcher = Matcher(rebuilt, truth)
        scores, own = matcher.scores(rebuilt, truth), np.arange(len(held))
        found = match_among(
            scores, own, sample.groups[held], CANDIDATES, sample.seed, sample.pools(held)
        )
        credits.append(np.nan_to_num(found.credit) if found else np.zeros(len(held)))
        errors.append(matcher.error)
    gains = credits[1] - credits[0]
    clearly = gains.mean() > 2 * gains.std() / np.sqrt(len(gains))
    return bool(clearly or (gains.mean() >= 0 and errors[1] < errors[0]))

"""Inversion: can the inputs be rebuilt from a surface, well enough to tell which one it was?"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import block_diag

from veilcam.audit._folds import deal, numbered, people_units
from veilcam.audit._inputs import Inputs
from veilcam.audit._surface import Load, Surface
from veilcam.audit._views import Views
from veilcam.audit.risks._context import RiskContext
from veilcam.audit.risks._matching import Matching, match_among
from veilcam.audit.risks._rebuilding import CANDIDATES, LINEAR, NEURAL, Rebuilt, Sample, rebuild
from veilcam.data import Row
from veilcam.formats import Control, MeasuredRisk, Preview

_FOLDS = 3
_MOST_ROWS = 3000
_ENOUGH_GROUPS = 500  # once so many are tested, the other folds are left out
_FEWEST_TO_TRAIN = 4  # rows
_PLANTED_ADVANTAGE = 0.5
_HIGHEST_PSNR = 100.0
_SHOWN = 4

_TOO_FEW = (
    "There are too few people or groups to train a decoder on some and to test it on the others. "
    "Add more of them."
)
_BLIND = (
    "The linear decoder would mostly fail even on a surface of this width that held the inputs' "
    "own leading components. Add rows of more people, and check that the inputs differ."
)


def inversion(context: RiskContext) -> MeasuredRisk | None:
    """How often an input rebuilt from the surface picks its source.

    Ridge regression and a perceptron are trained on some people, and tested on the others. Each
    task label's mean is removed first, and candidates share the row's label, so that the label
    alone rebuilds nothing. The negative control shuffles the rebuilt inputs. The positive control
    writes the inputs' leading components into the surface, where the linear decoder must find them.
    """
    if context.surface.inputs is None:
        return None
    inputs = _as_inputs(context.surface.inputs)
    sample = _sample(inputs, context.views, context.rows, context.seed)
    folds = list(_folds(sample))
    rate = _Rate(sample, [test for test, _ in folds])
    found = rate.of([fold.scores[fold.chosen] for _, fold in folds])
    planted = rate.of([fold.planted_scores for _, fold in folds])
    if not (found and planted):
        return _unmeasured()
    figures = {
        f"{name} decoder": matching.tally.estimate()
        for name in (LINEAR, NEURAL)
        if (matching := rate.of([fold.scores[name] for _, fold in folds]))
    }
    figures["positive control"] = planted.tally.estimate()
    blind = planted.tally.value - planted.baseline < _PLANTED_ADVANTAGE * (1 - planted.baseline)

    def psnr(rebuilt: Sequence[np.ndarray]) -> float:
        reduced = inputs.reduced
        errors = np.concatenate(
            [
                np.square(guess - sample.inputs[test])[:, : reduced.width].mean(1)
                for guess, (test, _) in zip(rebuilt, folds, strict=True)
            ]
        )
        relative = errors.mean(dtype=np.float64) / (reduced.high - reduced.low) ** 2
        return float(-10 * np.log10(max(relative, 10 ** (-_HIGHEST_PSNR / 10))))

    others = "people" if any(row.subject for row in context.rows) else "groups"
    chosen = " and the ".join(sorted({fold.chosen for _, fold in folds}))
    method = (
        f"A linear and a neural decoder were trained on other {others}, among whom the {chosen} "
        f"one did best. Each of {len(rate.rows):,} rebuilt inputs then had to pick its source "
        f"among {found.candidates} inputs"
        + (", of the same label unless that is rare." if sample.labels.max() else ".")
    )
    return found.as_risk(
        method,
        figures=figures,
        doubts=[*inputs.doubts, *[_BLIND] * blind],
        psnr=psnr([fold.inputs for _, fold in folds]),
        baseline_psnr=psnr([np.delete(sample.inputs, test, 0).mean(0) for test, _ in folds]),
    )


def rebuilt_preview(surface: Surface, rows: Sequence[Row], seed: int) -> Preview | None:
    """Return a few inputs, then the same rebuilt from `surface`; None unless they are images.

    Args:
        surface: Its first version is decoded.
        rows: The labels. The inputs that are shown are of people whom the decoder never saw.
        seed: That of the audit.
    """
    inputs = surface.inputs and _as_inputs(surface.inputs)
    if not (inputs and (shape := inputs.reduced.image)):
        return None
    reduced, sample = inputs.reduced, _sample(inputs, Views(surface.versions[0]()), rows, seed)
    for test, fold in _folds(sample):
        shown = np.linspace(0, len(test) - 1, min(_SHOWN, len(test))).astype(int)
        both = np.vstack([sample.inputs[test[shown]], fold.inputs[shown]])[:, : reduced.width]
        images = ((both - reduced.low) / (reduced.high - reduced.low)).reshape(-1, *shape)[..., :3]
        pixels = np.rint(255 * images.clip(0, 1)).astype(np.uint8).repeat(3 // images.shape[3], 3)
        caption = f"{len(shown)} of your inputs, then the same as the {fold.chosen} decoder"
        return Preview(pixels, f"{caption} rebuilt them.")
    return None


class _Rate:
    """Joins the folds' scores, such that a probe's candidates all come from its own fold."""

    def __init__(self, sample: Sample, tests: Sequence[np.ndarray]) -> None:
        self._sample = sample
        self.rows = np.concatenate([np.empty(0, int), *tests])
        self._pools = numbered(
            (fold, pool) for fold, test in enumerate(tests) for pool in sample.pools(test).tolist()
        )

    def of(self, scores: Sequence[np.ndarray]) -> Matching | None:
        if not scores:
            return None
        own, groups = np.arange(len(self.rows)), self._sample.groups[self.rows]
        return match_among(
            block_diag(*scores), own, groups, CANDIDATES, self._sample.seed, self._pools
        )


def _as_inputs(load: Load) -> Inputs:
    return load if isinstance(load, Inputs) else Inputs(load)


def _sample(inputs: Inputs, views: Views, rows: Sequence[Row], seed: int) -> Sample:
    kept = np.sort(np.random.default_rng(seed).permutation(len(rows))[:_MOST_ROWS])
    return Sample(
        np.asarray(views.plain[kept], np.float32),
        np.asarray(inputs.reduced.values[kept], np.float32),
        numbered(rows[index].label for index in kept.tolist()),
        numbered(rows[index].group for index in kept.tolist()),
        people_units(rows)[kept],
        seed,
        standardise_inputs=inputs.reduced.image is None,
    )


def _folds(sample: Sample) -> Iterator[tuple[np.ndarray, Rebuilt]]:
    """Each fold's test rows, and what was rebuilt of them."""
    folds = deal(sample.units, np.zeros_like(sample.units), _FOLDS, sample.seed)
    for fold in np.unique(folds):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        tested = len(np.unique(sample.groups[folds < fold]))
        if len(train) >= _FEWEST_TO_TRAIN and tested < _ENOUGH_GROUPS:
            yield test, rebuild(sample, train, test)


def _unmeasured() -> MeasuredRisk:
    chance = 1 / CANDIDATES
    return MeasuredRisk(
        value=chance,
        interval=(0, 1),
        baseline=chance,
        control=Control(value=chance, interval=(0, 1), passed=True),
        method="No decoder could be tested.",
        doubts=[_TOO_FEW],
    )

"""Analyses that repeat the attack with one thing changed: split, seed, nuisance, width or key."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression

from veilcam.audit._attack import attack, strongest, tally
from veilcam.audit._folds import Problem, deal, numbered
from veilcam.audit._gaps import finite
from veilcam.audit._protocols import PROTOCOLS
from veilcam.audit._surface import Variant
from veilcam.audit._targets import Unmeasurable, identity
from veilcam.audit._views import Views
from veilcam.audit.analyses._context import QUICK, Context
from veilcam.audit.attackers._attacker import Attacker
from veilcam.audit.attackers._enrolment import Enrolment, Guess
from veilcam.audit.risks._keys import NO_ROWS_KNOWN, key_attacks
from veilcam.audit.risks._records import load_both, viewed_together
from veilcam.core.memmap import chunks, to_memmap
from veilcam.formats import Analysis, Estimate

Transform = Callable[[np.ndarray], np.ndarray]

_PCA_WIDTHS = (2, 8, 32)
_RANDOM = "random split (inflated)"


def protocols(context: Context) -> Analysis:
    figures = {}
    for name in PROTOCOLS:
        with suppress(Unmeasurable):
            figures[name] = context.figure(
                problem=identity(context.rows, context.seed, name).problem
            )
    honest = context.problem
    scattered = deal(np.arange(len(honest.rows)), honest.classes, 5, context.seed)
    problem = Problem.rotating(honest.rows, honest.classes, honest.units, scattered)
    return Analysis(
        title="Other ways to split",
        summary="The random split puts neighbouring frames on both sides. It is shown only as a "
        "warning of how much that inflates the figure, and never counts.",
        figures=figures | {_RANDOM: context.figure(problem=problem)},
    )


def residualised(context: Context) -> Analysis | None:
    nuisance = context.nuisance()
    if nuisance is None:
        return None
    count = nuisance.shape[1]

    def remove_nuisance(enrolled: np.ndarray) -> Transform:
        fitted = LinearRegression().fit(enrolled[:, :count].astype(float), enrolled[:, count:])
        # What is left of a column that the nuisance explains fully is rounding error. Scaled up
        # again, it would give the nuisance back.
        rest = enrolled[:, count:] - fitted.predict(enrolled[:, :count])
        real = rest.std(0) > 1e-5 * np.abs(enrolled[:, count:]).max(0)
        return lambda rows: real * (rows[:, count:] - fitted.predict(rows[:, :count]))

    scaled = (nuisance - nuisance.mean(0)) / (nuisance.std(0) + 1e-30)
    both = np.hstack([scaled, context.views.plain], dtype=np.float32)
    return Analysis(
        title="Without the nuisance",
        summary=f"What {count} nuisance numbers (framing and brightness, or the columns named) "
        "explain linearly is removed, by least squares fitted on enrolment rows only.",
        figures={
            "as it is": context.figure(Views.of_vectors(context.views.plain)),
            "nuisance alone": context.figure(Views.of_vectors(scaled)),
            "residualised": context.figure(
                Views.of_vectors(both), attackers=_after(remove_nuisance)
            ),
        },
    )


def pca(context: Context) -> Analysis | None:
    widths = [width for width in _PCA_WIDTHS if width < context.views.plain.shape[1]]
    if not widths or "tokens" in context.views:
        return None

    def leading(width: int, enrolled: np.ndarray) -> Transform:
        with np.errstate(invalid="ignore", divide="ignore"):  # a constant surface has no variance
            fitted = PCA(min(width, len(enrolled)), random_state=0).fit(enrolled)
        return lambda rows: np.asarray(fitted.transform(rows))

    views = Views.of_vectors(context.views.plain)
    return Analysis(
        title="Fewer dimensions",
        summary="Principal components fitted on enrolment rows only. If few of them leak about as "
        "much as the whole surface, compression is no protection.",
        figures={
            f"{width} components": context.figure(views, attackers=_after(partial(leading, width)))
            for width in widths
        },
    )


def keys(context: Context) -> Analysis | None:
    surface = context.surface
    if not surface.variants and not surface.two_keys:
        return None
    figures = {"as it is": context.figure(Views.of_vectors(context.views.plain))}
    for name, variant in surface.variants.items():
        enrolled, tested = map(Views.of_vectors, _both_sides(context, variant))
        figures[name] = context.figure(enrolled, tested_on=tested)
    summary = "The same rows, enrolled or tested through other optics or with other noise."
    if surface.two_keys and (informed := _with_known_rows(context, surface.two_keys)):
        figures |= informed
        summary += (
            " An attacker who knows some rows under both keys, or makes them with a stolen key, "
            "maps one key to the other, and is tested on rows of other groups."
        )
    return Analysis(title="Another key or simulation", summary=summary, figures=figures)


def _both_sides(context: Context, variant: Variant) -> list[np.ndarray]:
    return np.split(viewed_together(context.views, load_both(context.surface, variant)).plain, 2)


def _with_known_rows(context: Context, two_keys: Variant) -> dict[str, Estimate]:
    problem, groups = context.problem, numbered(row.group for row in context.rows)
    other, this = _both_sides(context, two_keys)
    figures = {}
    for name, alignment, used, linked in key_attacks(other, this, groups, context.seed):
        unknown = ~np.isin(groups, groups[used])[problem.rows]
        # With no rows known, naming people is what the variants measure.
        if name != NO_ROWS_KNOWN and (unknown & problem.tested).any():
            enrolled, tested = (
                Views.of_vectors(to_memmap(finite(transform(chunk)) for chunk in chunks(side)))
                for transform, side in ((alignment.other, other), (alignment.this, this))
            )
            outcome = attack(enrolled, problem, QUICK, context.seed, tested_on=tested)
            named = strongest([outcome], problem)[0] == 0
            figures[f"{name}: people named"] = tally(named, problem, unknown).estimate()
        figures[f"{name}: records linked"] = linked.tally.estimate()
    return figures


def _after(fit: Callable[[np.ndarray], Transform]) -> dict[str, Attacker]:
    """The quick attackers, behind a transform that is fitted on their enrolment rows."""

    def enrol(attacker: Attacker, enrolled: Enrolment) -> Guess:
        transform = fit(enrolled.values)
        guess = attacker.enrol(Enrolment(transform(enrolled.values), enrolled.classes))
        return lambda rows: guess(transform(rows))

    return {
        name: replace(attacker, enrol=partial(enrol, attacker)) for name, attacker in QUICK.items()
    }

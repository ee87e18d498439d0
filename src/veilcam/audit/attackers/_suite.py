"""The attacker suite: built-in attackers, plugins, and a user's own estimators.

On equal enrolment scores, the earlier attacker counts.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import get_args

from veilcam.audit.attackers import _networks as networks
from veilcam.audit.attackers import _probes as probes
from veilcam.audit.attackers import _screening as screening
from veilcam.audit.attackers._attacker import Attacker, View
from veilcam.audit.attackers._estimators import (
    Estimator,
    code_and_parameters,
    estimator_attacker,
    estimator_name,
)
from veilcam.audit.attackers._foreground import foreground
from veilcam.audit.attackers._metric import kernel_discriminant
from veilcam.audit.attackers._resnet import load_resnet
from veilcam.core.errors import InputError, warn
from veilcam.core.registry import Registry
from veilcam.formats import Leakage

ENSEMBLE = "committee"  # its name in stored results
ENSEMBLE_DESCRIPTION = "a vote of the general attackers, each weighted by its enrolment results"
Estimators = Estimator | Iterable[Estimator] | Mapping[str, Estimator | Attacker]

_BUILT_IN = {
    "linear": Attacker("vector", probes.linear, "logistic regression"),
    "pca-lda": Attacker(
        "vector", probes.pca_lda, "principal components, then linear discriminants"
    ),
    "nearest": Attacker("vector", probes.nearest, "the nearest enrolled row"),
    "centroid": Attacker("vector", probes.centroid, "the nearest class mean"),
    "gaussian": Attacker("vector", probes.gaussian, "naive Bayes, with a variance for each class"),
    "mlp": Attacker("vector", networks.mlp, "a two-layer perceptron"),
    "products": Attacker("vector", probes.products, "the most telling products of two columns"),
    "centred": Attacker("centred", probes.pca_lda, "pca-lda after subtracting each label's mean"),
    "detail": Attacker("detail", probes.pca_lda, "pca-lda on pictures at their full size"),
    "pooled": Attacker(
        "pooled", probes.linear, "logistic regression on means and spreads along each axis"
    ),
    "bag": Attacker("bag", probes.linear, "logistic regression on which tokens occur, and where"),
    "statistics": Attacker("statistics", probes.pca_lda, "six summary statistics of a row"),
    "colour": Attacker("colour", probes.pca_lda, "mean and spread of each colour channel"),
    "motion": Attacker("motion", probes.pca_lda, "size and colours of whatever moves"),
    "resnet": Attacker("resnet", probes.linear, "logistic regression on frozen ResNet-18 features"),
    "cnn": Attacker(
        "frames", networks.cnn, "a small convolutional network, trained from scratch", slow=True
    ),
    "informed": Attacker(
        "restored",
        networks.informed,
        "mlp and cnn, joined by a cnn that undoes the optic",
        slow=True,
    ),
    "foreground": Attacker("frames", foreground, "size and colours of what differs from the room"),
    "clothes": Attacker(
        "clothes", kernel_discriminant, "the figure's colours in stripes, with a learned metric"
    ),
    "crop-resnet": Attacker(
        "crop-resnet", probes.linear, "logistic regression on ResNet-18 features of the figure"
    ),
    "silhouette": Attacker(
        "silhouette", kernel_discriminant, "the gait energy image, with a learned metric"
    ),
    "gait": Attacker("gait", probes.linear, "the figure's size, speed, bounce and stride spectra"),
    "lookup": Attacker("tokens", probes.lookup, "the class in which a token is most frequent"),
    "column": Attacker(
        "ranks", screening.best_column, "the nearest neighbours in the best column", votes=False
    ),
    "columns": Attacker(
        "ranks", screening.best_columns, "pca-lda on the most telling columns", votes=False
    ),
    "weighted": Attacker(
        "ranks", screening.all_columns, "the nearest class mean in weighted columns", votes=False
    ),
    "digits": Attacker(
        "digits", probes.pca_lda, "pca-lda on the bits and digits of integers", votes=False
    ),
    "hamming": Attacker(
        "digits", probes.nearest, "the enrolled row with the nearest bits and digits", votes=False
    ),
}
# Those that win most often for their cost, and enough of them to read every kind of surface.
_QUICK = ("linear", "pca-lda", "nearest", "centred", "pooled", "bag", "colour", "clothes", "lookup")


def _as_attacker(name: str, given: object) -> Attacker:
    if not (isinstance(name, str) and name.strip()) or name in (ENSEMBLE, *_BUILT_IN):
        raise InputError(f"attacker {name!r}: give a name that no built-in attacker has.")
    if not isinstance(given, Attacker):
        return estimator_attacker(name, given)
    if given.view not in get_args(View):  # it would silently attack nothing
        views = ", ".join(get_args(View))
        raise InputError(f"attacker {name!r}: has the view {given.view!r}. Use one of {views}.")
    return replace(given, settings=given.settings + code_and_parameters(given.enrol))


ATTACKERS = Registry("attacker", lambda: _BUILT_IN, _as_attacker)


def own_attackers(estimators: Estimators | None) -> dict[str, Attacker]:
    """Return a user's scikit-learn classifiers as attackers, by name.

    Args:
        estimators: One, several, or a mapping of names to them. Without names, each is called
            after its class, and numbered from the second of a kind on.
    """
    if isinstance(estimators, Mapping):
        named = dict(estimators)
    else:
        # Pipelines and forests can be iterated over too.
        alone = hasattr(estimators, "fit") or isinstance(estimators, str)
        several = estimators if isinstance(estimators, Iterable) and not alone else [estimators]
        named, kinds = {}, []
        for estimator in [] if estimators is None else several:
            kinds.append(kind := estimator_name(estimator))
            named[f"{kind} {kinds.count(kind)}" if kind in named else kind] = estimator
    if taken := named.keys() & set(ATTACKERS):
        raise InputError(f"attacker {min(taken)!r}: the audit has one of that name. Give another.")
    return {name: _as_attacker(name, estimator) for name, estimator in named.items()}


def describe(attackers: Mapping[str, Attacker], leakages: Iterable[Leakage]) -> dict[str, str]:
    """Return a line of description for each attacker that took part in `leakages`."""
    lines = {ENSEMBLE: ENSEMBLE_DESCRIPTION}
    lines |= {name: attacker.description for name, attacker in attackers.items()}
    used = {
        name
        for leakage in leakages
        for leaks in leakage.values()
        for leak in leaks.values()
        for name in leak.ladder
    }
    return {name: line for name, line in lines.items() if name in used}


def quick_suite() -> dict[str, Attacker]:
    """Return the attackers of a quick study. None trains a network or needs a download."""
    return {name: _BUILT_IN[name] for name in _QUICK}


def attacker_suite(pretrained: bool) -> dict[str, Attacker]:
    """Return the attackers of every audit: the built-in ones, then the registered ones.

    Args:
        pretrained: Whether to include those that read ResNet features, which need a download.
    """
    if pretrained and load_resnet():
        return dict(ATTACKERS)
    if pretrained:
        warn("The ResNet-18 weights could not be fetched, so the audit runs without that attacker.")
    return {name: attacker for name, attacker in ATTACKERS.items() if not attacker.reads_resnet}

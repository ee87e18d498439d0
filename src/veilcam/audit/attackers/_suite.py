"""The ladder of attackers. On equal enrolment scores, the earlier one counts."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from veilcam.audit.attackers import _networks as networks
from veilcam.audit.attackers import _probes as probes
from veilcam.audit.attackers import _screening as screening
from veilcam.audit.attackers._enrolment import Enrolment, Guess
from veilcam.audit.attackers._foreground import foreground
from veilcam.audit.attackers._resnet import load_resnet
from veilcam.core.errors import warn
from veilcam.formats import Leakage

ENSEMBLE = "committee"


@dataclass(frozen=True)
class Attacker:
    view: str  # it joins the ladder of every surface that has this view
    enrol: Callable[[Enrolment], Guess]
    description: str
    settings: str = ""  # whatever, beside its name and the code, decides what it does
    batches: bool = False  # it reads a few rows at a time, so it can enrol on all, from disk
    votes: bool = True  # one that only suits a rare encoding would add noise to the committee


ATTACKERS = {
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
    "cnn": Attacker("frames", networks.cnn, "a small convolutional network, trained from scratch"),
    "informed": Attacker(
        "restored", networks.informed, "mlp and cnn, joined by a cnn that undoes the optic"
    ),
    "foreground": Attacker("frames", foreground, "size and colours of what differs from the room"),
    "lookup": Attacker("tokens", probes.lookup, "the class in which a token is most frequent"),
    "column": Attacker(
        "ranks", screening.best_column, "nearest neighbours in the best column", votes=False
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


def describe(attackers: Mapping[str, Attacker], leakages: Iterable[Leakage]) -> dict[str, str]:
    """What each attacker that took part is."""
    lines = {ENSEMBLE: "a vote of the general attackers, each weighing its guesses by 1 / rank"}
    lines |= {name: attacker.description for name, attacker in attackers.items()}
    used = {
        name
        for leakage in leakages
        for leaks in leakage.values()
        for leak in leaks.values()
        for name in leak.ladder
    }
    return {name: line for name, line in lines.items() if name in used}


def ladder(pretrained: bool) -> dict[str, Attacker]:
    """`pretrained` allows the one attacker whose weights have to be downloaded."""
    if pretrained and load_resnet():
        return ATTACKERS
    if pretrained:
        warn("The ResNet-18 weights could not be fetched, so the audit runs without that attacker.")
    return {name: one for name, one in ATTACKERS.items() if one.view != "resnet"}

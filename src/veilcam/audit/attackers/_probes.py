"""The attackers that need no network. All of them count every class equally."""

import warnings

import numpy as np
from scipy.sparse import coo_array
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from veilcam.audit.attackers._enrolment import MAX_COMPONENTS, Enrolment, Guess, sample_evenly

_LARGEST_GALLERY = 10_000
_PRODUCTS = 32


def lookup(enrolled: Enrolment) -> Guess:
    """The class in which a token is most frequent: the best that can be done with one token."""
    tokens = enrolled.values[:, 0]
    weights = 1 / np.bincount(enrolled.classes)[enrolled.classes]
    # The last row is empty, for tokens beyond those enrolled.
    shape = (tokens.max() + 2, enrolled.class_count)
    table = coo_array((weights, (tokens, enrolled.classes)), shape).tocsr()
    return lambda values: table[values[:, 0].clip(max=shape[0] - 1)].toarray()


def nearest(enrolled: Enrolment) -> Guess:
    order = sample_evenly(enrolled.classes, _LARGEST_GALLERY)
    order = order[np.argsort(enrolled.classes[order], kind="stable")]
    starts = np.searchsorted(enrolled.classes[order], np.arange(enrolled.class_count))
    gallery = enrolled.components[order]
    lengths = (gallery**2).sum(1) / 2
    return lambda values: np.maximum.reduceat(
        enrolled.project(values) @ gallery.T - lengths, starts, axis=1
    )


def centroid(enrolled: Enrolment) -> Guess:
    """With so little to estimate, it is the first to pick up a weak leak from few groups."""
    means = class_means(enrolled.standardised, enrolled.classes)
    return lambda values: enrolled.standardise(values) @ means.T - (means**2).sum(1) / 2


def linear(enrolled: Enrolment) -> Guess:
    # With few rows, their principal components lose nothing and are far fewer than the columns.
    needed = len(enrolled.classes) - 1
    lossless = needed <= MAX_COMPONENTS and enrolled.components.shape[1] >= needed
    prepare = enrolled.project if lossless else enrolled.standardise
    with warnings.catch_warnings():
        # Stopping early only regularises; and many people with few rows each is no mistake here.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        fitted = LogisticRegression(class_weight="balanced", tol=1e-3).fit(
            prepare(enrolled.values), enrolled.classes
        )

    def guess(values: np.ndarray) -> np.ndarray:
        margins: np.ndarray = fitted.decision_function(prepare(values))
        return margins if margins.ndim == 2 else np.stack([-margins, margins], 1)

    return guess


def pca_lda(enrolled: Enrolment) -> Guess:
    """Nearest class mean, in components whitened by the shrunk within-class covariance."""
    scale, means, within = within_class_covariance(enrolled)
    directions = np.linalg.solve(within, means.T)
    offsets = (means * directions.T).sum(1) / 2
    return lambda values: enrolled.project(values)[:, : len(scale)] / scale @ directions - offsets


def within_class_covariance(enrolled: Enrolment) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The scale of the leading components; then, in that scale, class means and covariance."""
    kept = max(enrolled.class_count, len(enrolled.classes) // 2)
    components = enrolled.components[:, :kept].astype(np.float64)
    scale = components.std(0) + 1e-6
    components /= scale
    means = class_means(components, enrolled.classes)
    within = shrunk_covariance(components - means[enrolled.classes])
    return scale, means, within + 1e-6 * np.eye(len(within))


def shrunk_covariance(centred: np.ndarray) -> np.ndarray:
    """Ledoit and Wolf's estimate. scikit-learn's takes four matrix products where one will do."""
    rows, columns = centred.shape
    sample = centred.T @ centred / rows
    target = np.trace(sample) / columns * np.eye(columns)
    distance = np.square(sample - target).sum()
    variance = (np.square(np.square(centred).sum(1)).mean() - np.square(sample).sum()) / rows
    shrinkage = np.clip(variance / distance, 0, 1) if distance else 0.0
    return np.asarray(sample + shrinkage * (target - sample))


def gaussian(enrolled: Enrolment) -> Guess:
    """Naive Bayes, which also sees classes that differ only in variance."""
    rows = enrolled.standardised
    means = class_means(rows, enrolled.classes)
    variances = class_means((rows - means[enrolled.classes]) ** 2, enrolled.classes)
    # A few rows give a poor variance, so each class borrows some rows' worth from the others.
    counts = np.bincount(enrolled.classes)[:, None]
    precisions = (counts + 5) / (counts * variances + 5 * variances.mean(0) + 1e-3)
    offsets = (np.log(precisions) - means**2 * precisions).sum(1)

    def guess(values: np.ndarray) -> np.ndarray:
        rows = enrolled.standardise(values)
        return np.asarray(offsets + 2 * rows @ (means * precisions).T - rows**2 @ precisions.T)

    return guess


def products(enrolled: Enrolment) -> Guess:
    """Finds what shows only in two columns together, such as their XOR, among many columns."""
    prepare = (
        enrolled.standardise if enrolled.values.shape[1] <= MAX_COMPONENTS else enrolled.project
    )
    rows = prepare(enrolled.values)
    overall = rows.T @ rows / len(rows)
    between = np.zeros_like(overall)
    for members in (rows[enrolled.classes == number] for number in range(enrolled.class_count)):
        between += len(members) * (members.T @ members / len(members) - overall) ** 2
    variance = (rows**2).T @ rows**2 / len(rows) - overall**2
    first, second = np.triu_indices(len(overall))
    telling = (between / (variance.clip(min=0) + 1e-6))[first, second]
    best = np.argsort(-telling, kind="stable")[:_PRODUCTS]
    # Products that tell far less than the best are most likely noise.
    best = best[telling[best] >= telling[best[0]] / 4]

    def multiply(rows: np.ndarray) -> np.ndarray:
        return np.asarray(rows[:, first[best]] * rows[:, second[best]])

    guess = pca_lda(Enrolment(multiply(rows), enrolled.classes))
    return lambda values: guess(multiply(prepare(values)))


def class_means(rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
    weights = 1 / np.bincount(classes)[classes]
    return np.asarray(coo_array((weights, (classes, np.arange(len(classes))))).tocsr() @ rows)

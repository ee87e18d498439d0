"""A learned metric for descriptors whose columns share a unit, such as histograms."""

import numpy as np
from scipy.linalg import solve
from sklearn.metrics.pairwise import euclidean_distances

from veilcam.audit.attackers._enrolment import Enrolment, Guess, sample_evenly
from veilcam.audit.attackers._probes import nearest

_MOST_ROWS = 2000
_RIDGE = 0.1


def kernel_discriminant(enrolled: Enrolment) -> Guess:
    """Maps each class's rows to about one point, as null-space re-identification does.

    That is kernel ridge regression on the classes, with a Gaussian kernel as wide as the data.
    """
    if enrolled.class_count > _MOST_ROWS:
        return nearest(enrolled)
    chosen = sample_evenly(enrolled.classes, _MOST_ROWS)
    classes, centre = enrolled.classes[chosen], enrolled.values[chosen].mean(0)
    gallery = enrolled.values[chosen] - centre
    distances = euclidean_distances(gallery, squared=True).astype(np.float64)
    width = distances.mean() + 1e-12
    # A larger ridge for the rows of a larger class makes every class count equally.
    sizes = np.bincount(classes)
    kernel = np.exp(-distances / width) + np.diag(_RIDGE * sizes[classes] / sizes.mean())
    targets = (classes[:, None] == np.arange(len(sizes))) - 1 / len(sizes)
    weights = solve(kernel, targets, assume_a="pos")

    def guess(values: np.ndarray) -> np.ndarray:
        distances = euclidean_distances(values - centre, gallery, squared=True)
        # A row that is far from all others would otherwise underflow to a tie.
        return np.asarray(np.exp((distances.min(1, keepdims=True) - distances) / width) @ weights)

    return guess

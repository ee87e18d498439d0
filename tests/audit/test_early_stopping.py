"""The matched probe's early stopping."""

import numpy as np
import torch

from veilcam.audit.attackers import _networks
from veilcam.audit.attackers._early_stopping import EarlyStopping
from veilcam.audit.attackers._enrolment import Enrolment
from veilcam.nn import seeded


def test_each_perceptron_holds_out_its_own_tenth_of_each_class():
    classes = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [200, 30, 9]))
    with seeded(0):
        stopping = EarlyStopping(_networks._Linears(5, 1, 3), torch.zeros(239, 1), classes, 100)
    held = ~stopping.trained_on.numpy()
    assert all(np.bincount(classes, rows).tolist() == [20, 3, 0] for rows in held)
    assert len(np.unique(held, axis=0)) == 5


@torch.no_grad()
def test_training_stops_once_all_are_past_their_best_and_each_gets_its_own_best_back():
    classes = np.arange(200) % 2
    network = _networks._Linears(2, 1, 2)
    stopping = EarlyStopping(network, torch.tensor(2.0 * classes - 1).float()[:, None], classes, 20)
    network.bias.zero_()
    for step in range(20):  # the first is right until step 2 and the other until step 6
        signs = torch.tensor([1.0 if step <= last else -1.0 for last in (2, 6)])
        network.weight.copy_((1 + step) * signs[:, None, None] * torch.tensor([[-1.0], [1.0]]))
        if stopping.is_done(step):
            break
    assert (step, network.weight[:, 1, 0].tolist()) == (11, [3, 7])


def test_validation_rows_are_not_trained_on():
    """Labels that are noise can only be memorised, and each probe misses half of its own tenth."""
    random = np.random.default_rng(0)
    enrolled = Enrolment(random.normal(size=(200, 100)).astype(np.float32), np.arange(200) % 2)
    errors = {}
    for stops in (False, True):
        with seeded(0):
            guesses = _networks.perceptrons(enrolled, 5, early_stopping=stops)
        wrong = [guess(enrolled.values).argmax(1) != enrolled.classes for guess in guesses]
        errors[stops] = np.mean(wrong)
    assert errors[False] == 0 and errors[True] > 0.025

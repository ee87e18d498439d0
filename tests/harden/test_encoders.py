"""Release encoders, on embeddings with a planted leak."""

import numpy as np
import pytest
import torch
from scipy import ndimage
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from timm.layers import BatchNormAct2d

from veilcam.formats import CodeSettings, ErasureSettings
from veilcam.nn import Bdq, seeded, vector_release
from veilcam.tasks.action.networks import eval_with_jitter
from veilcam.tasks.action.networks._motion_crop import WholeFrame
from veilcam.training.adversaries import NOBODY, Adversaries, vector_adversaries
from veilcam.training.release_encoders import Examples, fit_release, least_squares_eraser

PEOPLE, CLASSES, WIDTH = 4, 3, 12


def examples(rows, seed):
    """Each person shifts every number, among them those that tell the class."""
    fixed, random = np.random.default_rng(0), np.random.default_rng(seed)
    classes, people = random.integers(CLASSES, size=rows), random.integers(PEOPLE, size=rows)
    means = 2 * fixed.normal(size=(CLASSES, WIDTH))[classes]
    values = means + fixed.normal(size=(PEOPLE, WIDTH))[people] + random.normal(size=means.shape)
    return Examples(*map(torch.from_numpy, (values.astype(np.float32), classes, people)))


def trained_and_attacked(settings, attacker):
    with seeded(0):
        release = vector_release(settings, WIDTH, CLASSES)
    fit_release(release, settings, examples(2000, 1), steps=800, seed=0, description="")
    enrolled, tested = examples(1000, 2), examples(1000, 3)
    with torch.no_grad():
        known, new = release(enrolled.embeddings), release(tested.embeddings)
        accuracy = (release.decode(new).argmax(1) == tested.targets).float().mean()
    return accuracy, attacker.fit(known, enrolled.people).score(new, tested.people), new


def test_attackers_in_training_lower_what_a_fresh_one_finds_in_a_wide_code():
    (_, before, _), (accuracy, after, code) = (
        trained_and_attacked(
            CodeSettings(width=8, levels=16, adversary=weight), KNeighborsClassifier(15)
        )
        for weight in (0, 1)
    )
    assert before > 1 / PEOPLE + 0.1
    assert after < 1 / PEOPLE + 0.07
    assert accuracy > 0.95
    assert set(code.unique().tolist()) <= set(range(16))


def test_erasure_leaves_a_linear_attacker_guessing():
    accuracy, found, _ = trained_and_attacked(ErasureSettings(), LogisticRegression())
    assert accuracy > 0.9
    assert found < 1 / PEOPLE + 0.06


def test_the_eraser_equalises_the_means_and_changes_less_than_a_plain_projection():
    given = examples(500, 1)
    rows = given.embeddings * torch.linspace(0.2, 5, WIDTH)
    rows = torch.cat([rows - rows.mean(0), torch.zeros(500, 1)], 1)  # one number never varies

    def means(values):
        return torch.stack([values[given.people == person].mean(0) for person in range(PEOPLE)])

    erased = rows @ least_squares_eraser(rows, given.people)
    assert means(erased).abs().max() < 1e-4
    projected = rows - rows @ torch.linalg.pinv(means(rows), rtol=1e-4) @ means(rows)
    assert 0 < (erased - rows).norm() < (projected - rows).norm()


def test_adversaries_are_restarted_and_catch_up_and_skip_rows_of_nobody():
    built, people = [], torch.arange(64) % PEOPLE
    [linear, *_] = vector_adversaries(PEOPLE, PEOPLE)
    with seeded(0):
        adversaries = Adversaries(
            [lambda: built.append(linear()) or built[-1]], torch.device("cpu")
        )
        features = 20 * torch.eye(PEOPLE)[people]
        found = [adversaries.certainty(features, people).item() for _ in range(100)]
    assert len(built) == 3
    assert 0.3 < found[-1] <= np.log(PEOPLE)
    assert adversaries.certainty(features, torch.full((64,), NOBODY)) == 0


@pytest.mark.parametrize("training", [False, True])
def test_bdq_is_a_blurred_difference_in_sixteen_levels(training):
    differences = np.random.default_rng(0).normal(size=(1, 3, 1, 12, 16)).astype(np.float32)
    blurred = ndimage.gaussian_filter(differences, 3, mode="constant", radius=2, axes=(3, 4))
    step = np.ptp(blurred) / 15
    expected = blurred.min() + step * np.round((blurred - blurred.min()) / step)
    encoder = Bdq().train(training)
    found = encoder(torch.from_numpy(differences))
    assert np.isclose(found.detach(), expected, atol=1e-5).mean() > (0.97 if training else 0.999)
    if training:
        found.sum().backward()
        assert (encoder.thresholds.grad < 0).all()  # a higher threshold is passed less often


def test_views_are_jittered_and_the_embedding_stays_frozen():
    view, norm = WholeFrame((8, 8)), BatchNormAct2d(3)
    eval_with_jitter(torch.nn.ModuleList([view, norm]))
    frames = torch.rand(2, 1, 3, 8, 8)
    norm(seen := view(frames)[0][:, 0])
    assert not torch.allclose(seen, frames[:, 0])
    assert not norm.running_mean.any()

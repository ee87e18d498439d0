"""Decoders rebuild what a planted encoder keeps, and nothing else."""

import pickle
from functools import partial

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from veilcam.audit import Inputs, Surface, Views, rebuilt_preview
from veilcam.audit.risks._context import RiskContext
from veilcam.audit.risks._decoders import Ridge
from veilcam.audit.risks._inversion import inversion
from veilcam.data import Row, read_stills, read_table
from veilcam.media import resize


def rows_of(count, per_person=3, labels=None):
    return [
        Row(
            row,
            None,
            str(row),
            None if labels is None else str(labels[row]),
            str(row // per_person),
        )
        for row in range(count)
    ]


def images(count, seed=0, side=12):
    noise = np.random.default_rng(seed).normal(size=(count, side, side))
    return (0.5 + 0.5 * gaussian_filter(noise, (0, 1, 1))).clip(0, 1).astype(np.float32)


def projected(inputs, width, seed=1):
    flat = inputs.reshape(len(inputs), -1)
    return flat @ np.random.default_rng(seed).normal(size=(flat.shape[1], width))


def inverted(features, inputs, rows=None):
    surface = Surface("features", [lambda: features], inputs=lambda: inputs)
    rows = rows or rows_of(len(features))
    return inversion(RiskContext(surface, Views(features), rows, None, 0))


def limit(risk):
    return risk.baseline + 0.15 * (1 - risk.baseline)


@pytest.mark.parametrize("width", [5, 40])
def test_ridge_is_the_textbook_solution(width):
    random = np.random.default_rng(0)
    rows, targets, others = (
        random.normal(size=size) for size in ((20, width), (20, 3), (4, width))
    )
    penalty = 0.3 * np.sum(rows**2) / min(rows.shape)
    weights = np.linalg.solve(rows.T @ rows + penalty * np.eye(width), rows.T @ targets)
    [found] = Ridge(rows).predict(targets, others, np.array([0.3]))
    np.testing.assert_allclose(found, others @ weights, atol=1e-5)


def test_a_linear_encoder_is_inverted():
    inputs = images(300)
    risk = inverted(projected(inputs, 60), inputs)
    assert risk.interval[0] > 0.9
    assert risk.baseline == pytest.approx(0.01, abs=0.001)
    assert risk.baseline_psnr == pytest.approx(-10 * np.log10(inputs.var(0).mean()), abs=0.1)
    assert risk.psnr > risk.baseline_psnr + 5
    assert risk.control.passed
    assert not risk.doubts


def test_only_the_neural_decoder_inverts_an_encoder_that_hides_signs():
    random = np.random.default_rng(0)
    inputs = random.uniform(0.2, 1, (900, 6))
    risk = inverted(inputs * random.choice([-1, 1], inputs.shape), inputs)
    assert risk.figures["linear decoder"].interval[1] < limit(risk) < risk.interval[0]
    assert risk.value == risk.figures["neural decoder"].value


@pytest.mark.parametrize("width", [2, 500])
def test_independent_features_pass(width):
    risk = inverted(np.random.default_rng(2).normal(size=(240, width)), images(240))
    assert risk.interval[0] <= risk.baseline <= risk.interval[1] < limit(risk)
    assert risk.psnr < risk.baseline_psnr + 0.1
    assert risk.control.passed
    assert not risk.doubts


@pytest.mark.parametrize(("label_count", "noise"), [(4, 0), (4, 0.1), (30, 0), (30, 0.1)])
def test_the_task_label_alone_gives_chance(label_count, noise):
    random = np.random.default_rng(3)
    labels = random.integers(label_count, size=300)
    inputs = images(label_count, 4)[labels] + 0.1 * images(300)
    features = np.eye(label_count)[labels] + noise * random.normal(size=(300, label_count))
    risk = inverted(features, inputs, rows_of(300, labels=labels))
    assert risk.interval[0] <= risk.baseline <= risk.interval[1] < limit(risk)


def test_a_persons_own_rows_never_train_their_decoder():
    """Each person has an arbitrary code, which only a decoder that knew them could read."""
    random = np.random.default_rng(5)
    people = np.arange(300) // 3
    inputs = images(100)[people] + 0.01 * random.normal(size=(300, 12, 12))
    risk = inverted(random.normal(size=(100, 200))[people], inputs)
    assert risk.interval[1] < limit(risk)


def test_a_failure_shows_nothing_if_the_inputs_are_alike_or_too_few():
    features = np.random.default_rng(0).normal(size=(150, 8))
    assert "leading components" in inverted(features, np.ones((150, 12, 12))).doubts[0]
    for count, per_person in ((3, 1), (20, 20)):
        risk = inverted(features[:count], images(count), rows_of(count, per_person))
        assert "too few" in risk.doubts[0]


@pytest.mark.parametrize(
    "arrange",
    [
        lambda grey: (255 * grey).astype(np.uint8)[..., None],
        lambda grey: grey[:, None].repeat(3, 1) * 4 - 2,
        lambda grey: grey[:, None, ..., None].repeat(2, 1).repeat(3, 4),
        lambda grey: grey[:, None, None].repeat(3, 1).repeat(5, 2),
        lambda grey: grey.repeat(8, 1).repeat(8, 2),
    ],
)
def test_images_may_have_any_layout(arrange):
    grey = images(60)
    inputs = partial(arrange, grey)
    surface = Surface("features", [partial(projected, grey, 20)], inputs=inputs)
    pixels = rebuilt_preview(surface, rows_of(60), 0).values
    assert (len(pixels), pixels.shape[3], pixels.dtype) == (8, 3, np.uint8)
    first = resize(pixels[0, ..., 0], 12, 12).ravel()
    assert max(np.corrcoef(first, image.ravel())[0, 1] for image in grey) > 0.97


def test_tokens_are_rebuilt_from_a_sum_of_their_embeddings():
    random = np.random.default_rng(0)
    tokens = random.integers(40, size=(240, 6))
    risk = inverted(random.normal(size=(40, 48))[tokens].sum(1), tokens)
    assert risk.interval[0] > 0.8


def test_shared_inputs_are_reduced_once_and_pickled_without_the_result():
    inputs = Inputs(partial(images, 50))
    size = len(pickle.dumps(inputs))
    assert inputs.reduced is inputs.reduced
    assert len(pickle.dumps(inputs)) == size


def test_random_projections_of_faces_are_inverted(real_data):
    rows = read_table(real_data / "lfw" / "labels.csv").rows
    faces = np.stack([resize(image[..., 0], 28, 28) for image in read_stills(rows)])
    risk = inverted(projected(faces, 256), faces, rows)
    assert risk.interval[0] > 0.98
    assert risk.psnr > 22


def test_thousands_of_noise_columns_do_not_hide_the_few_that_invert():
    inputs = images(450)
    wide = np.hstack([np.random.default_rng(2).normal(size=(450, 3000)), projected(inputs, 12)])
    surface = Surface("x", [lambda: wide], inputs=Inputs(lambda: inputs))
    assert inversion(RiskContext(surface, Views(wide), rows_of(450), None, 0)).value > 0.5

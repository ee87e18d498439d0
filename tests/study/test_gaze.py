import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.spatial.transform import Rotation
from scipy.stats import ttest_1samp

import veilcam
from veilcam.audit import _plan, attacker_suite
from veilcam.formats import ModelSettings
from veilcam.media import Frame
from veilcam.nn import seeded
from veilcam.optics import create_optic, to_linear
from veilcam.tasks.base.linear_inverse import linear_inverse_matrix
from veilcam.tasks.base.splits import mean_by_unit
from veilcam.tasks.gaze._autoencoder import MaskedAutoencoder
from veilcam.tasks.gaze.experiment import degrees_between
from veilcam.tasks.gaze.network import MODELS, GazeSplit

pytestmark = pytest.mark.usefixtures("brief_inversion")


@pytest.fixture(scope="module")
def eyes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gaze")
    veilcam.synth_eyes(folder / "eyes", people=4, takes=3, seconds=6, fps=2)
    dots = np.random.default_rng(0).random((36, 60)) < 0.02
    np.save(folder / "mask.npy", dots.astype(float))
    return folder


def study(eyes, *analyses):
    shutil.copy(eyes / "mask.npy", eyes / "borrowed.npy")
    lines = ['data = "eyes"', 'optics = ["psf:file=borrowed.npy"]', 'task = "gaze"', "folds = 2"]
    (eyes / "study.toml").write_text("\n".join(lines))
    options = {"steps": 120, "pretrained": False, "analyses": analyses}
    options |= {} if analyses else {"releases": 1}
    few = {
        name: attacker_suite(False)[name] for name in ("linear", "nearest", "lookup", "informed")
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_plan, "attacker_suite", lambda _: few)
        results = veilcam.run_study(eyes / "study.toml", out=eyes / "out", **options)
    (eyes / "borrowed.npy").unlink()
    return results.settings[0]


@pytest.fixture(scope="module")
def studied(eyes):
    return study(eyes)


def test_the_report_in_a_browser(studied, eyes, check_report):
    check_report(eyes / "out")


def test_gaze_is_learnt_through_a_lensless_optic(studied):
    assert studied.utility.metric == "degrees"
    assert studied.utility.value < 0.75 * studied.utility.baseline
    assert set(studied.utility.by_surface) == {
        "pca-8",
        "bottleneck-8",
        "gaze",
        "token",
        "separate-8",
    }


def test_every_surface_is_audited_and_the_measurement_leaks(studied):
    surfaces = "sensor embedding pca-8 bottleneck-8 gaze token gaze-residual separate-8"
    assert list(studied.leakage) == surfaces.split()
    sensor = studied.leakage["sensor"]["subject"]
    assert sensor.value > 0.9
    assert sensor.ladder["informed"] > 0.9


@pytest.mark.slow
def test_keys_and_repeated_releases_are_analysed(eyes):
    studied = study(eyes, "keys", "repeated")
    keys = studied.leakage["sensor"]["subject"].analyses["keys"].figures
    assert keys["same key, simulated again (1)"].value > 0.9
    assert keys["a new key for every group"].value < keys["as it is"].value
    assert "10 releases" in studied.leakage["token"]["subject"].analyses["repeated"].figures


def test_the_model_carries_its_psf_and_its_surfaces_agree(studied, eyes, tmp_path, cli):
    model = shutil.copytree(eyes / "out" / studied.model, tmp_path / "moved")
    tapped = {}
    for surface in ("gaze", "token", "gaze-residual", "pca-8"):
        veilcam.tap(model, eyes / "eyes", surface, out=tmp_path / "tap.npy", simulate=True)
        tapped[surface] = np.load(tmp_path / "tap.npy")
    centres = tapped["gaze"] - tapped["gaze-residual"]
    for token in set(tapped["token"]):
        assert np.ptp(centres[tapped["token"] == token], axis=0).max() < 1e-4
    covariance = np.cov(tapped["pca-8"].T)
    np.testing.assert_allclose(covariance, np.diag(np.sort(covariance.diagonal())[::-1]), atol=0.02)

    _, out, _ = cli("predict", model, eyes / "eyes/p01-01/000000.png", "--simulate", "--json")
    line = json.loads(out)
    assert [line["yaw"], line["pitch"]] == pytest.approx(tapped["gaze"][0], abs=0.01)
    assert line["label"] == str(tapped["token"][0])


@pytest.mark.slow
def test_the_papers_size_trains_and_has_a_192_number_class_token(eyes, tmp_path):
    table = eyes / "eyes" / "few.csv"
    table.write_text("\n".join((eyes / "eyes" / "labels.csv").read_text().splitlines()[:4]))
    network = MODELS["gaze-vit-tiny"].build(None, MODELS["gaze-vit-tiny"])
    assert 5.4e6 < sum(weight.numel() for weight in network.encoder.parameters()) < 5.7e6
    veilcam.train(
        table,
        "clean",
        out=tmp_path / "m",
        task="gaze",
        model="gaze-vit-tiny",
        steps=1,
        measure=False,
    )
    veilcam.tap(tmp_path / "m", table, "embedding", out=tmp_path / "e.npy")
    assert np.load(tmp_path / "e.npy").shape == (3, 192)


def test_the_autoencoder_cannot_see_what_it_must_guess():
    with seeded(0):
        shape = MODELS["gaze-small"]
        encoder = shape.build(ModelSettings.model_construct(mirror=False), shape).encoder
        shown = []
        encoder.register_forward_pre_hook(lambda _, arguments: shown.append(arguments))
        MaskedAutoencoder(encoder, 1)(torch.ones(2, 1, 48, 48))
    [(pictures, visible)] = shown
    lit = torch.nn.functional.avg_pool2d(pictures, 8).flatten(1)
    assert lit.sum(1).tolist() == [9, 9]
    assert lit.gather(1, visible).all()


def test_gazesplit_is_a_16_by_8_grid():
    split = GazeSplit()
    split.low, split.high = torch.tensor([-16.0, -8.0]), torch.tensor([16.0, 8.0])
    token, residual = split(torch.tensor([[-15.5, -7.0], [0.5, 2.5], [99.0, 99.0]]))
    assert token.tolist() == [0, 5 * 16 + 8, 127]
    assert residual.tolist() == [[-0.5, 0], [-0.5, -0.5], [84, 92]]


def test_unmixing_recovers_a_scene_that_the_measurement_hides(eyes):
    optic = create_optic(f"psf:file={eyes / 'mask.npy'}")
    scene = np.full((24, 24, 3), 0.6, np.float32)
    scene[6:12, 10:20] = 0.2
    [shot] = optic.record([Frame(0, scene)])
    measured, truth = (
        to_linear(torch.from_numpy(one)).mean(2).flatten() for one in (shot.pixels, scene)
    )
    linearly_inverted = measured @ linear_inverse_matrix(optic, (24, 24), 24).cpu()
    assert np.corrcoef(measured, truth)[0, 1] < 0.5
    assert np.corrcoef(linearly_inverted, truth)[0, 1] > 0.9


def test_angles_agree_with_rotations():
    gazes = np.random.default_rng(0).uniform(-80, 80, (2, 50, 2))
    one, other = (Rotation.from_euler("YX", g, degrees=True).apply([0, 0, 1]) for g in gazes)
    np.testing.assert_allclose(degrees_between(*gazes), np.degrees(np.arccos((one * other).sum(1))))


def test_the_error_interval_counts_people():
    errors = np.random.default_rng(0).uniform(3, 9, (7, 40))
    found = mean_by_unit(errors.ravel(), np.arange(7).repeat(40), 180)
    assert found.interval == pytest.approx(
        tuple(ttest_1samp(errors.mean(1), 0).confidence_interval())
    )


def test_a_picture_of_another_shape_meets_the_optic_at_the_models_own(studied, eyes, tmp_path):
    model, picture = eyes / "out" / studied.model, eyes / "eyes/p01-01/000000.png"
    Image.open(picture).resize((60, 60)).save(tmp_path / "square.png")
    with pytest.warns(veilcam.InputWarning, match="stretched"):
        own, other = veilcam.predict(model, [picture, tmp_path / "square.png"], simulate=True)
    assert (other.yaw, other.pitch) == pytest.approx((own.yaw, own.pitch), abs=1.5)

"""Optics and attackers as Python objects, and the options of `train`."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB

import veilcam
from veilcam.audit import _plan
from veilcam.study import split_estimators

pytestmark = [
    pytest.mark.filterwarnings("ignore::veilcam.InputWarning"),
    pytest.mark.usefixtures("without_figures", "brief_inversion"),
]


@pytest.fixture(autouse=True)
def two_attackers(monkeypatch):
    suite = {name: _plan.attacker_suite(False)[name] for name in ("nearest", "lookup")}
    monkeypatch.setattr(_plan, "attacker_suite", lambda _: suite)


@pytest.fixture
def clips(tmp_path):
    """Each of three people has a colour."""
    random, lines = np.random.default_rng(0), ["path,label,subject"]
    for number in range(18):
        clip = random.uniform(0.3, 0.4, (4, 16, 16, 3)).astype(np.float32)
        clip[..., number % 3] += 0.3
        np.save(tmp_path / f"{number}.npy", clip)
        lines.append(f"{number}.npy,{'ab'[number % 2]},p{number % 3}")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    return tmp_path / "labels.csv"


@pytest.mark.parametrize("workers", [1, 2])
def test_a_study_takes_objects_that_only_this_process_knows(workers, clips, tmp_path):
    class Shade(veilcam.LinearOptic):
        name = "shade"
        gain: float = 1.0

        def transmit(self, light):
            return self.gain * light

    results = veilcam.run_study(
        clips,
        [Shade(gain=0.0), Shade(gain=0.9), Shade(gain=0.9), np.ones((3, 3)), "clean"],
        out=tmp_path / "out",
        task="identity",
        pretrained=False,
        attackers=[GaussianNB(), DummyClassifier()],
        workers=workers,
    )
    leaks = [setting.leakage["sensor"]["subject"] for setting in results.settings]
    assert [leak.value for leak in leaks] == pytest.approx([1 / 3, 1, 1, 1])
    assert leaks[-1].ladder["GaussianNB"] == 1
    assert leaks[-1].ladder["DummyClassifier"] == pytest.approx(1 / 3)


def test_estimators_stand_beside_the_names_of_video_models():
    options, estimators = split_estimators({"seed": 1, "attackers": ["tsm", GaussianNB()]})
    assert (options, list(estimators)) == ({"seed": 1, "attackers": ["tsm"]}, ["GaussianNB"])
    assert split_estimators({"attackers": GaussianNB()})[0] == {}  # which any task accepts


def test_train_takes_an_array_and_runs_the_analyses_asked_for(clips, tmp_path):
    options = {"steps": 2, "folds": 2, "batch": 4, "pretrained": False, "analyses": "pca"}
    settings = veilcam.train(clips, np.ones((3, 3)), out=tmp_path / "model", **options)
    assert "pca" in settings.leakage["sensor"]["subject"].analyses
    [prediction] = veilcam.predict(tmp_path / "model", tmp_path / "0.npy")
    assert set(prediction.scores) == {"a", "b"}


def test_train_without_measuring_names_the_options_that_go_unused(clips, tmp_path):
    with pytest.warns(veilcam.InputWarning, match=r"no use for analyses\."):
        veilcam.train(clips, "clean", out=tmp_path / "m", measure=False, steps=1, analyses="pca")

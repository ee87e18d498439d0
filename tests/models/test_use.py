"""`train`, `predict` and `tap`, as a user runs them."""

import json
import shutil

import numpy as np
import pytest
import torch

import veilcam
from veilcam.data import load_dataset
from veilcam.models import load_model


@pytest.fixture(scope="module")
def strangers(tmp_path_factory):
    """Other people in other rooms, at another size and frame rate than the model was trained on."""
    folder = tmp_path_factory.mktemp("strangers") / "scenes"
    veilcam.synth(
        folder, people=4, actions=["walk", "wave", "fall"], fps=25, width=96, height=72, seed=5
    )
    return folder


def test_a_model_labels_strangers_at_another_frame_rate(trained, strangers, cli):
    rows = load_dataset(strangers).rows
    status, out, _ = cli("predict", trained, *(row.path for row in rows), "--simulate", "--json")
    lines = [json.loads(line) for line in out.splitlines()]
    assert status == 0
    assert [line["path"] for line in lines] == [str(row.path) for row in rows]
    assert all(set(line) == {"path", "label", "score"} for line in lines)
    assert sum(line["label"] == row.label for line, row in zip(lines, rows, strict=True)) >= 8


def test_simulating_first_gives_the_same_scores_as_the_flag(trained, scenes, tmp_path):
    clip = scenes / "wave" / "p01-01.mp4"
    veilcam.simulate(clip, tmp_path / "film.npy", "film:layers=10")
    [before] = veilcam.predict(trained, tmp_path / "film.npy")
    [within] = veilcam.predict(trained, clip, simulate=True)
    assert before.scores == pytest.approx(within.scores, abs=1e-3)


def test_tapped_surfaces_follow_from_one_another_row_by_row(trained, scenes, tmp_path, cli):
    tapped = {}
    for surface in ("sensor", "residual", "embedding", "scores", "label"):
        out = tmp_path / f"{surface}.npy"
        assert cli("tap", trained, scenes, "--surface", surface, "--out", out, "--simulate")[0] == 0
        tapped[surface] = np.load(out)
    assert tapped["sensor"].shape == (18, 8, 96, 128, 3)
    assert tapped["residual"].shape == (18, 8, 48, 64, 3)
    head = load_model(trained).pipeline["embedding":]
    scores = head.collect(torch.from_numpy(tapped["embedding"]), "scores")["scores"]
    np.testing.assert_allclose(scores, tapped["scores"], atol=1e-4)
    labels = json.loads((tmp_path / "label.json").read_text())["labels"]
    predicted = veilcam.predict(
        trained, [row.path for row in load_dataset(scenes).rows], simulate=True
    )
    assert [labels[index] for index in tapped["label"]] == [one.label for one in predicted]


def test_training_repeats_with_its_seed(scenes, tmp_path):
    def weights(seed):
        veilcam.train(scenes, "clean", out=tmp_path / "model", measure=False, steps=3, seed=seed)
        return (tmp_path / "model" / "weights.safetensors").read_bytes()

    assert weights(1) == weights(1) != weights(2)


@pytest.mark.parametrize("count", [1, 2])
def test_a_clip_with_fewer_frames_than_the_model_samples_gets_a_label(count, trained, tmp_path):
    np.save(tmp_path / "short.npy", np.full((count, 31, 17, 1), 0.5, np.float32))
    [found] = veilcam.predict(trained, tmp_path / "short.npy", simulate=True)
    assert sum(found.scores.values()) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("model.json", b'{"format": 99}', "newer veilcam"),
        ("model.json", b"{", "damaged"),
        ("weights.safetensors", b"nothing", "damaged"),
    ],
)
def test_a_broken_model_is_named(file, content, cause, trained, scenes, tmp_path, cli):
    broken = shutil.copytree(trained, tmp_path / "model")
    (broken / file).write_bytes(content)
    status, out, err = cli("predict", broken, scenes / "wave" / "p01-01.mp4")
    assert (status, out) == (2, "")
    assert file in err
    assert cause in err


def test_every_unreadable_input_is_listed(trained, tmp_path, cli):
    (tmp_path / "text.mp4").write_text("not a video")
    status, _, err = cli("predict", trained, tmp_path / "text.mp4", tmp_path / "gone.mp4")
    assert status == 2
    assert "text.mp4" in err
    assert "gone.mp4" in err


def test_training_never_replaces_a_folder_that_is_not_a_model(scenes, cli):
    before = sorted(scenes.rglob("*"))
    status, _, err = cli("train", scenes, "--optic", "clean", "--out", scenes)
    assert status == 2
    assert "would replace the input" in err
    assert sorted(scenes.rglob("*")) == before

"""Inputs and similar features as a user gives them, to `veilcam audit` or through a module."""

import json

import cv2
import numpy as np
import pytest
import torch
from torch import nn

from veilcam import InputError, audit_features, audit_module, run_study, synth
from veilcam.audit import ATTACKERS, _plan, run_module
from veilcam.data import read_table, rows_from_columns
from veilcam.data.features import load_inputs

pytestmark = pytest.mark.filterwarnings("ignore::veilcam.core.errors.InputWarning")

COUNT = 150
IMAGES = np.random.default_rng(0).integers(256, size=(COUNT, 8, 8), dtype=np.uint8)
LEAKY = IMAGES.reshape(COUNT, -1) @ np.random.default_rng(1).normal(size=(64, 64))
INDEPENDENT = np.random.default_rng(2).normal(size=(COUNT, 16))
ONE_ROW_EACH = {"subject": np.arange(COUNT), "group": np.arange(COUNT)}


def write_table(path, /, **columns):
    lines = [columns, *zip(*columns.values(), strict=True)]
    path.write_text("\n".join(",".join(map(str, line)) for line in lines))
    return path


def write_shades(folder, names):
    """Image number n has the shade n, in a size and a number of channels of its own."""
    for shade, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shape = (20 + 30 * shade, 60, 3) if shade % 2 else (20, 10 + shade)
        cv2.imwrite(str(folder / name), np.full(shape, shade, np.uint8))
    return folder


def shades(loaded):
    return np.rint(255 * loaded.values.mean((1, 2, 3))).tolist()


def labels_of(count):
    return rows_from_columns({"subject": np.arange(count), "group": np.arange(count)})


@pytest.mark.parametrize(
    "paths",
    [
        ["in/b/1.png", "in/a/1.png", "in/a/2.png"],
        ["b/1.png", "a/1.png", "a/2.png"],
        ["/elsewhere/B/1.npy", "/elsewhere/a/1.npy", "/elsewhere/a/2.npy"],
    ],
)
def test_images_are_joined_by_path(tmp_path, paths):
    names = ["a/1.png", "a/2.png", "b/1.png", "b/3.png"]
    folder = write_shades(tmp_path / "in", names)
    labels = read_table(write_table(tmp_path / "labels.csv", path=paths))
    for given in (folder, write_table(folder / "inputs.csv", path=names)):
        loaded = load_inputs(given, labels, features_reordered=True)
        assert (shades(loaded), loaded.doubts) == ([2, 0, 1], [])


@pytest.mark.parametrize("last", ["c/1.png", "a/9.png", "c/2.png"])
def test_a_path_without_an_image_of_its_own_is_refused(tmp_path, last):
    folder = write_shades(tmp_path / "in", ["a/1.png", "a/2.png", "b/1.png"])
    labels = read_table(write_table(tmp_path / "labels.csv", path=["a/1.png", "a/2.png", last]))
    with pytest.raises(InputError, match="no image that is clearly"):
        load_inputs(folder, labels)


@pytest.mark.parametrize(("second", "doubts"), [("02.png", 0), ("2.png", 1)])
def test_without_a_key_images_are_in_natural_order(tmp_path, second, doubts):
    folder = write_shades(tmp_path, ["01.png", second, "10.png"])
    loaded = load_inputs(folder, labels_of(3))
    assert (shades(loaded), len(loaded.doubts)) == ([0, 1, 2], doubts)
    with pytest.raises(InputError, match=r"has 3 images, but .* has 4 rows"):
        load_inputs(folder, labels_of(4))


def test_a_table_is_joined_by_an_id_or_else_by_position(tmp_path):
    names = ["a.png", "b.png", "c.png"]
    write_shades(tmp_path, names)
    labels = read_table(write_table(tmp_path / "labels.csv", id="zxy", group="123"))
    keyed = write_table(tmp_path / "keyed.csv", path=names, id="xyz")
    assert shades(load_inputs(keyed, labels)) == [2, 0, 1]
    plain = write_table(tmp_path / "plain.csv", path=names[::-1])
    assert shades(load_inputs(plain, labels)) == [2, 1, 0]


def test_unusable_inputs_are_refused(tmp_path):
    np.save(tmp_path / "short.npy", IMAGES[:2])
    (tmp_path / "empty").mkdir()
    (tmp_path / "bad").mkdir()
    for name in "abc":
        (tmp_path / "bad" / f"{name}.png").write_text("no image")
    causes = {
        "short.npy": "has 2 rows",
        "missing": "no such",
        "empty": "holds no images",
        "bad": "a.png",
        "bad/a.png": "is one image",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            load_inputs(tmp_path / name, labels_of(3))


def test_a_failed_inversion_passes_only_if_the_order_is_certain():
    ids = np.array([f"row {row}" for row in range(COUNT)])

    def verdict(order):
        features = {"id": ids[order], "codes": INDEPENDENT[order]}
        results = audit_features(features, ONE_ROW_EACH | {"id": ids}, inputs=torch.tensor(IMAGES))
        assert results.not_measured == ["subject"]
        return results.risks("codes")["inversion"].verdict

    assert verdict(slice(None)) == "within-limit"
    assert verdict(slice(None, None, -1)) == "inconclusive"


def test_the_command_shows_images_only_when_asked(tmp_path, cli):
    for name, values in {"codes": LEAKY, "images": IMAGES, "similar": LEAKY + 1}.items():
        np.save(tmp_path / f"{name}.npy", values)
    labels = write_table(tmp_path / "labels.csv", **ONE_ROW_EACH)
    command = ["audit", tmp_path / "codes.npy", "--labels", labels, "--json", "--fail-on", "leaks"]
    command += ["--inputs", tmp_path / "images.npy", "--similar", tmp_path / "similar.npy"]
    pages = []
    for flags in ([], ["--show-clear"]):
        code, printed, _ = cli(*command, "--out", tmp_path / "out", *flags)
        found = json.loads(printed)
        assert (code, found["inversion"]["verdict"]) == (1, "leaks")
        assert (found["singling-out"]["assumed"], found["singling-out"]["value"]) == (False, 1)
        pages.append((tmp_path / "out" / "report.html").read_text())
    assert ["of your inputs" in page for page in pages] == [False, True]
    assert "data:image/png" not in pages[0]
    assert "data:image/jpeg" not in pages[0]


def test_the_output_never_replaces_the_inputs(tmp_path):
    inputs = write_table(tmp_path / "results.json", path=["a.png"])
    with pytest.raises(InputError, match="input"):
        audit_features(LEAKY, ONE_ROW_EACH, inputs=inputs, out=tmp_path)


def test_one_row_for_each_person_is_audited_but_one_group_each_is_not():
    results = audit_features(INDEPENDENT, ONE_ROW_EACH)
    assert (set(results.risks("features")), results.verdict) == ({"singling-out"}, "inconclusive")
    people = np.arange(COUNT) // 5
    with pytest.raises(InputError, match="--protocol blocks"):
        audit_features(INDEPENDENT, {"subject": people, "group": people})


class Masked(nn.Module):
    def forward(self, mask, pixels):
        return pixels.mul_(mask).flatten(1)[:, :48]


def test_a_module_is_inverted_unasked_from_one_pass_over_its_batches():
    pixels = torch.tensor(IMAGES / 255)
    batches = ({"mask": torch.ones(8, 8), "pixels": part.clone()} for part in pixels.split(32))
    risks = audit_module(Masked(), batches, ONE_ROW_EACH, layers="").risks("output")
    assert risks["inversion"].verdict == "leaks"
    assert not risks["singling-out"].assumed


def test_similar_inputs_are_the_first_ones_at_30_db():
    pixels = torch.rand(700, 1, 8, 8, generator=torch.Generator().manual_seed(0))
    first, again = (run_module(nn.Flatten(), pixels, [""], 0).similar["output"] for _ in range(2))
    assert 500 <= len(first) < 600
    error = np.mean((first - pixels[: len(first)].flatten(1).numpy()) ** 2)
    assert -10 * np.log10(error) == pytest.approx(30, abs=0.2)
    np.testing.assert_array_equal(first, again)
    assert not run_module(nn.Flatten(), (9 * pixels).long(), [""], 0).similar


def test_a_modules_inputs_are_kept_small_and_may_differ_in_size():
    pool = nn.AdaptiveAvgPool2d(1)
    batches = [torch.ones(2, 3, 200, 100), torch.zeros(3, 3, 64, 64)]
    kept = run_module(pool, batches, [""], 0).inputs
    assert kept.shape == (5, 1, 32, 16, 3)
    assert kept.mean((1, 2, 3, 4)).tolist() == [1, 1, 0, 0, 0]
    sequences = [torch.ones(2, 1, 5), torch.ones(2, 1, 3)]
    assert run_module(pool, sequences, [""], 0).inputs.sum((1, 2)).tolist() == [5, 5, 3, 3]


def test_a_study_inverts_every_surface_unasked(without_attributes, tmp_path, monkeypatch):
    quick = {name: ATTACKERS[name] for name in ("nearest", "lookup")}
    monkeypatch.setattr(_plan, "attacker_suite", lambda _: quick)
    scenes = tmp_path / "scenes"
    synth(scenes, people=6, actions=["walk", "wave"], fps=5, width=32, height=24, rooms=1)
    without_attributes(scenes / "labels.csv")
    results = run_study(
        scenes,
        ["clean", "captured"],
        out=tmp_path / "out",
        steps=2,
        folds=2,
        workers=1,
        pretrained=False,
    )
    clean, captured = (
        {name: leaks["subject"].risks.get("inversion") for name, leaks in setting.leakage.items()}
        for setting in results.settings
    )
    assert all(clean.values())
    assert clean["sensor"].psnr > clean["sensor"].baseline_psnr
    assert all(list(captured.values())[1:])
    assert not captured["sensor"] or captured["sensor"].via != "sensor"

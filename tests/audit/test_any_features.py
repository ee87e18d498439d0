"""`veilcam audit` on other people's arrays, files and modules."""

import json

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from veilcam import InputError, InputWarning, audit_features, audit_module

PEOPLE = np.arange(4).repeat(30)
LABELS = {"subject": PEOPLE, "group": np.arange(120) // 2}


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def leak(values, labels=LABELS, **options):
    options = {"pretrained": False, "releases": 1} | options
    return audit_features(values, labels, **options).leakage["features"]["subject"]


@pytest.fixture
def table(tmp_path):
    lines = [f"{person:03};{row // 2}" for row, person in enumerate(PEOPLE)]
    (tmp_path / "labels.csv").write_text("\n".join(["Subject;Group", *lines]), "utf-8-sig")
    return tmp_path / "labels.csv"


@pytest.mark.parametrize("kind", ["linear", "xor", "variance"])
def test_a_leak_planted_among_many_columns_is_found(kind):
    people = np.arange(2).repeat(200)
    values, sign = noise(400, 100), np.sign(noise(400, seed=1))
    if kind == "linear":
        values[:, 7] += 3 * people
    elif kind == "xor":
        values[:, [7, 50]] = 0.3 * values[:, [7, 50]] + np.stack([sign, sign * (2 * people - 1)], 1)
    else:
        values[:, :10] *= 1 + people[:, None]
    found = leak(values, {"subject": people, "group": np.arange(400)})
    assert found.verdict == "leaks"
    assert found.value > 0.8


def planted(shape, *where):
    values = noise(120, *shape)
    values[(slice(None), *where)] += (4 * PEOPLE).reshape(-1, *[1] * (values[(0, *where)].ndim))
    return values


SHAPES = {
    "numbers": 3 * PEOPLE + 0.3 * noise(120),
    "timestamps": 1.7e9 + PEOPLE[:, None] + 0.1 * noise(120, 2),
    "words": np.array(["ä", "b", "c", "d"])[PEOPLE],
    "flags": PEOPLE[:, None] == np.arange(4),
    "token sequences": np.random.default_rng(0).permuted(
        np.hstack(
            [1001 + 7 * PEOPLE[:, None], np.random.default_rng(0).integers(0, 9, (120, 9)) * 300]
        ),
        axis=1,
    ),
    "vector sequences": planted((12, 5), slice(None), 2),
    "channels first": planted((3, 8, 8), 1, slice(4)),
    "bytes": (planted((8, 8, 3), slice(4)) * 8 + 60).astype(np.uint8),
    "wide": planted((9000,), slice(0, 9000, 10)).astype(np.float16),
}


@pytest.mark.parametrize("name", SHAPES)
def test_every_kind_of_array_is_attacked(name):
    assert leak(SHAPES[name]).value > 0.9


def test_gaps_are_audited_and_constant_columns_do_no_harm():
    values = np.hstack([noise(120, 4), np.ones((120, 1)), np.full((120, 1), np.inf)])
    values[np.arange(120), PEOPLE] = np.nan
    with pytest.warns(InputWarning, match="240 values are NaN or infinite"):
        assert leak(values).value == 1
    with pytest.warns(InputWarning, match="same in every row"):
        assert leak(np.full((120, 3), 0.5), analyses="all").value == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("values", "labels", "cause"),
    [
        (noise(119, 3), LABELS, "has 119 rows .* has 120"),
        (noise(3, 120), LABELS, "first axis"),
        (np.full((120, 3), np.nan), LABELS, "nothing but NaN"),
        (noise(120, 0), LABELS, "no numbers"),
        (noise(120, 3), {"label": PEOPLE, "group": PEOPLE}, "Add a `subject` column"),
        (noise(120, 3), {"subject": PEOPLE, "group": PEOPLE}, "--protocol blocks"),
    ],
)
@pytest.mark.filterwarnings("ignore::veilcam.InputWarning")
def test_what_cannot_be_audited_is_explained(values, labels, cause):
    with pytest.raises(InputError, match=cause):
        audit_features(values, labels)


def test_several_surfaces_from_the_command_line(table, tmp_path, cli):
    np.savez(tmp_path / "f.npz", name=PEOPLE, raw=np.zeros(120) + np.arange(120) % 2)
    arguments = ["audit", tmp_path / "f.npz", "--labels", table, "--json", "--max-advantage", 0.3]
    status, out, _ = cli(*arguments, "--out", tmp_path / "out")
    found = json.loads(out)
    assert status == 0
    assert [found[name]["subject"]["verdict"] for name in found] == ["leaks", "within-limit"]
    assert found["name"]["subject"]["differences"]["raw"]["value"] == pytest.approx(0.75)
    assert found["name"]["subject"]["differences"]["raw"]["interval"][0] > 0.5
    assert found["raw"]["subject"]["top_k"]["3"]["value"] == pytest.approx(0.75)
    assert json.loads((tmp_path / "out" / "results.json").read_text())["leakage"] == found
    assert "raw" in (tmp_path / "out" / "report.html").read_text()

    assert json.loads(cli(*arguments, "--parent", "name=raw")[1])["raw"]["subject"]["via"] == "name"
    assert cli(*arguments, "--parent", "name=raw", "--parent", "raw=name")[0] == 2


@pytest.mark.parametrize(
    ("limit", "tokens", "statuses"),
    [(0.15, PEOPLE, [1, 1]), (0.01, np.arange(120) % 2, [0, 1]), (0.5, np.arange(120) % 2, [0, 0])],
)
def test_fail_on_sets_the_exit_status(limit, tokens, statuses, table, tmp_path, cli):
    np.savetxt(tmp_path / "f.csv", tokens, fmt="%d")
    arguments = ["audit", tmp_path / "f.csv", "--labels", table, "--max-advantage", limit]
    verdicts = ("leaks", "inconclusive")
    assert [cli(*arguments, "--fail-on", verdict)[0] for verdict in verdicts] == statuses


def test_layers_are_audited_through_hooks_and_the_module_is_left_alone():
    module = nn.Sequential(nn.Linear(2, 2, bias=False), nn.ReLU(inplace=True), nn.BatchNorm1d(2))
    module[0].weight.data = torch.tensor([[-1.0, 0], [0, 1]])
    inputs = torch.tensor(np.stack([1 + PEOPLE, np.arange(120) % 2], 1))
    loader = DataLoader(TensorDataset(inputs.double(), inputs), batch_size=50)
    found = audit_module(module, loader, LABELS, layers=["0", ""], max_advantage=0.3).leakage
    assert found["0"]["subject"].value == 1
    assert found["output"]["subject"].verdict == "within-limit"
    assert module[2].training
    assert module[2].num_batches_tracked == 0
    assert not module[0]._forward_hooks
    with pytest.raises(InputError, match="no layer '3'"):
        audit_module(module, inputs, LABELS, layers="3")

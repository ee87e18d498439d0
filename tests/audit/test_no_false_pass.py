"""A total leak is found in any encoding, and an attack that could not succeed earns no pass."""

import base64
import json
import zlib

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from veilcam import audit_features, audit_module
from veilcam.audit import attacker_suite, run_module

pytestmark = pytest.mark.filterwarnings("ignore::veilcam.InputWarning")

ROWS = 160
PEOPLE = np.random.default_rng(0).permutation(ROWS) % 4
LABELS = {"subject": PEOPLE, "group": np.arange(ROWS)}


@pytest.fixture(autouse=True)
def few_attackers(monkeypatch):
    """Fewer attackers make these tests quicker, and a leak no easier to find."""
    names = ("centroid", "lookup", "column", "columns", "weighted", "digits")
    attackers = {name: attacker_suite(False)[name] for name in names}
    monkeypatch.setattr("veilcam.audit._plan.attacker_suite", lambda _: attackers)


def finding(features, labels=LABELS, target="subject", **options):
    [found] = audit_features(features, labels, **options).leakage.values()
    return found[target]


def hidden_in_floats(random, people):
    width = random.choice([1, 3, 40])
    values = random.normal(size=(len(people), width))
    values[:, random.integers(width)] = random.permutation(4)[people] + 0.05 * values[:, 0]
    scales = 10.0 ** random.integers(-15, 15, width)
    return scales * (values + 10.0 ** random.integers(0, 13, width))


def hidden_in_integers(random, people):
    kind = np.dtype(random.choice(["u1", "i2", "u4", "i8", "u8"]))
    width = random.integers(1, 5)
    bits = random.integers(0, 2, (len(people), 8 * kind.itemsize * width), np.uint8)
    bits[:, random.choice(bits.shape[1], 2, replace=False)] = people[:, None] >> [0, 1] & 1
    return np.packbits(bits, axis=1).view(kind)


def hidden_in_last_bits(random, people):
    kind = random.choice(["4", "8"])
    values = random.normal(size=(len(people), random.choice([1, 3, 40]))).astype(f"f{kind}")
    bits = values.view(f"u{kind}")[:, random.integers(values.shape[1])]
    bits[:] = bits >> 2 << 2 | people.astype(bits.dtype)
    return values


def hidden_in_a_rare_column(random, people):
    values = random.normal(size=(len(people), 300)) * (random.random((len(people), 300)) < 0.02)
    values[:, random.integers(300)] = 1e-9 * people
    return values


TEXT = {
    "hex": lambda row: row.tobytes().hex(),
    "base64": lambda row: base64.b64encode(row.tobytes()).decode(),
    "bytes": lambda row: row.tobytes(),
    "bits": lambda row: "".join(map(str, np.unpackbits(row.view(np.uint8)))),
    "list": lambda row: row.tolist(),
    "printed": lambda row: " ".join(map(str, row.tolist())),
    "json": lambda row: json.dumps({"model": "v2", "values": row.tolist()}),
}


def encoded(random, people, text, folder):
    values = random.choice([hidden_in_floats, hidden_in_integers])(random, people)
    if text:
        table = pd.DataFrame({"code": [TEXT[text](row) for row in values]})
    else:
        table = pd.DataFrame(values).add_prefix("x")
    if random.random() < 0.5:
        table["noise"] = random.normal(size=len(people))
    table = table[random.permutation(table.columns)]
    form = random.choice(["frame", "parquet", "parquet" if text == "bytes" else "csv"])
    if form == "frame":
        return table
    if form == "parquet":
        pytest.importorskip("pyarrow")
    getattr(table, f"to_{form}")(folder / f"f.{form}", index=bool(random.integers(2)))
    return folder / f"f.{form}"


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("text", [None, *TEXT])
def test_a_total_leak_is_found_in_any_encoding(text, seed, tmp_path):
    random = np.random.default_rng([seed, zlib.crc32(str(text).encode())])
    assert finding(encoded(random, PEOPLE, text, tmp_path)).verdict == "leaks"


@pytest.mark.parametrize("text", [None, "json"])
def test_features_that_are_independent_of_the_person_pass(text, tmp_path):
    random = np.random.default_rng(1)
    labels = {"subject": np.arange(600) % 4, "group": np.arange(600)}
    features = encoded(random, random.integers(0, 4, 600), text, tmp_path)
    assert finding(features, labels).verdict == "within-limit"


def hard_case(kind):
    random = np.random.default_rng(0)
    noise = random.normal(size=(ROWS, 3))
    anything = random.integers(0, 10**6, ROWS)
    serials = np.array([1, 2, 2**62, 2**62 + 1])[PEOPLE]
    if kind == "one column in a wide row":
        wide = random.normal(size=(ROWS, 12_000)).astype(np.float32)
        wide[:, 9_876] = 1e-3 * (PEOPLE + 0.1 * noise[:, 0])
        return wide
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(anything % 5000, "D")
    return {
        "serials in a list": [[int(serial), 0.5] for serial in serials],
        "serials with gaps": pd.DataFrame({"n": pd.array([None, *serials[1:]], "Int64"), "x": 0.5}),
        "float64 tensor": torch.tensor(1 + 1e-12 * (PEOPLE[:, None] + 0.1 * noise)),
        "last decimal digits": 1000 * anything + 16 * PEOPLE,
        "milliseconds": pd.DataFrame({"t": np.round(anything + PEOPLE / 1000, 3)}),
        "layout of dates": [
            day.strftime(["%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%b %d, %Y"][p])
            for day, p in zip(days, PEOPLE, strict=True)
        ],
        "scaled bytes": (anything % 64 * 4 + PEOPLE).astype(np.float32) / 255,
        "duration": np.stack([1e6 * anything, 1e6 * anything + PEOPLE], 1) + 0.05 * noise[:, :2],
        "time of day": pd.Series(days + pd.to_timedelta(PEOPLE, "h")).dt.tz_localize("UTC"),
        "raw bytes": np.column_stack([anything, PEOPLE]).view("S16")[:, 0],
        "sentences": [
            f"{n} saw {['ann', 'bo', 'cy', 'di'][p]}" for n, p in zip(anything, PEOPLE, strict=True)
        ],
        "records": np.rec.fromarrays([serials, noise[:, 0]], names="serial,x"),
    }[kind]


@pytest.mark.parametrize(
    "kind",
    [
        *("one column in a wide row", "serials in a list", "serials with gaps", "float64 tensor"),
        *("last decimal digits", "scaled bytes", "duration", "time of day", "raw bytes"),
        *("sentences", "records", "milliseconds", "layout of dates"),
    ],
)
def test_nothing_is_lost_on_the_way(kind):
    assert finding(hard_case(kind)).value > 0.9


def test_folding_a_wide_row_does_not_let_large_columns_drown_small_ones():
    random = np.random.default_rng(0)
    small = 1e-3 * (random.normal(size=(4, 128))[PEOPLE] + 0.5 * random.normal(size=(ROWS, 128)))
    found = finding(np.hstack([small, random.normal(size=(ROWS, 4096))]))
    assert found.ladder["centroid"] > 0.9


@pytest.mark.parametrize("beside_numbers", [False, True])
def test_tokens_that_never_recur_earn_no_pass(beside_numbers):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"blob": [random.bytes(9).hex() for _ in range(600)]})
    if beside_numbers:
        table["x"] = random.normal(size=600)
    found = finding(table, {"subject": np.arange(600) % 4, "group": np.arange(600)})
    assert found.interval[1] < found.limit
    assert found.verdict == "inconclusive"
    assert "Only 0% of the tested tokens" in found.notes[0]


def test_a_module_keeps_its_precision_and_its_recurrent_state():
    inputs = 1 + 1e-12 * torch.from_numpy(PEOPLE).double()[:, None]
    found = audit_module(nn.Identity(), inputs, LABELS, layers="").leakage
    assert found["output"]["subject"].value == 1
    outputs = run_module(nn.GRU(1, 5, batch_first=True), torch.randn(65, 3, 1), [""], 0).outputs
    np.testing.assert_array_equal(outputs["output[1]"][:, 0], outputs["output[0]"][:, -1])


AGES = np.random.default_rng(0).integers(18, 90, 300)
WRITTEN = {
    "90+": ["90+", *AGES[1:]],
    "gaps": ["NA", "refused", *AGES[2:]],
    "dates": [f"{row % 28 + 1}/3/{2020 - age}" for row, age in enumerate(AGES)],
}


@pytest.mark.parametrize("written", WRITTEN)
def test_ages_are_banded_however_they_are_written(written):
    labels = {"group": np.arange(300), "attr_age": WRITTEN[written]}
    found = finding(AGES + np.random.default_rng(1).normal(0, 3, 300), labels, "attr_age")
    assert (found.classes, found.verdict) == (4, "leaks")


@pytest.mark.parametrize("rows_each", [4, 30])
def test_an_attribute_too_fine_to_name_earns_no_pass(rows_each):
    town = np.arange(60).repeat(rows_each)
    labels = {"group": np.arange(len(town)), "attr_town": [f"town {number}" for number in town]}
    found = finding(town // 15, labels, "attr_town")
    assert found.interval[1] < found.limit
    assert found.verdict == "inconclusive"


def test_results_name_no_person_value_or_file(tmp_path):
    labels = {
        "subject": ["Zelda", *PEOPLE[1:]],
        "group": np.arange(ROWS),
        "attr_diagnosis": ["Huntington", *(PEOPLE[1:] % 2)],
    }
    np.savez(tmp_path / "Quentin.npz", code=np.where(PEOPLE, PEOPLE, np.nan))
    with pytest.warns(UserWarning, match="They are Huntington"):
        results = audit_features(tmp_path / "Quentin.npz", labels).model_dump_json()
    assert not [word for word in ("Zelda", "Huntington", "Quentin", "tmp") if word in results]


@pytest.mark.parametrize("ending", ["+0{}:00", ".00000000{}"])
def test_a_time_zone_or_nanoseconds_reach_the_attackers(ending):
    seconds = np.random.default_rng(0).integers(0, 10**8, ROWS).astype("datetime64[s]")
    times = [f"{time}{ending.format(p)}" for time, p in zip(seconds, PEOPLE, strict=True)]
    assert finding(pd.DataFrame({"when": times})).value > 0.9


def test_further_analyses_read_packed_bits():
    packed = np.random.default_rng(0).integers(0, 2**10, (ROWS, 2)) * 4 + PEOPLE[:, None]
    found = finding(packed, analyses=["repeated", "protocols"], enrol_on=packed).analyses
    assert found["repeated"].releases_to_limit == 1
    assert found["protocols"].figures["groups"].value > 0.9
    assert all(figure.value > 0.9 for figure in found["keys"].figures.values())


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("hide", [hidden_in_last_bits, hidden_in_a_rare_column])
def test_a_total_leak_is_found_in_the_faintest_place(hide, seed):
    assert finding(hide(np.random.default_rng(seed), PEOPLE)).verdict == "leaks"

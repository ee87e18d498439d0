"""Plain leaks that a careless audit would call within the limit, and one that it would invent."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader

from veilcam import InputError, audit_features, audit_module
from veilcam.audit import ATTACKERS, Audit, Surface, attacker_suite
from veilcam.audit._targets import find_targets
from veilcam.data import rows_from_columns

pytestmark = pytest.mark.filterwarnings("ignore::veilcam.InputWarning")

PEOPLE = np.arange(4).repeat(15)
LABELS = {"subject": PEOPLE, "group": np.arange(60)}


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def leak(values, labels=LABELS, target="subject", **options):
    """Without the attackers that train a network, which none of these cases needs."""
    attackers = {
        name: ATTACKERS[name] for name in attacker_suite(False) if name not in ("mlp", "cnn")
    }
    audit = Audit(rows_from_columns(labels).rows, attackers, **options)
    return audit.run([Surface("x", [lambda: values])])["x"][target]


def test_an_attacker_is_still_chosen_with_only_two_recordings():
    people, sign = np.arange(400) // 200, np.sign(noise(400, seed=1))
    values = np.hstack([noise(400, 20), np.stack([sign, sign * (2 * people - 1)], 1)])
    labels = {"subject": people, "group": np.arange(400), "recording": np.arange(400) % 2}
    assert leak(values, labels, protocol="recordings").value == 1


def test_many_tokens_are_looked_up_even_with_nothing_to_choose_on():
    people = np.arange(80) // 2
    labels = {"subject": people, "group": np.arange(80), "label": np.arange(80) % 2}
    found = leak(people * 7 % 40, labels, analyses=["probes"])
    assert (found.attacker, found.value) == ("lookup", 1)
    assert found.analyses["probes"].figures["linear"].value == 1


def test_a_person_is_found_under_a_label_that_swamps_them():
    people, label = np.divmod(np.arange(120), 6)
    values = 10 * noise(6, 4, seed=1)[label] + noise(20, 4, seed=2)[people] + 0.1 * noise(120, 4)
    found = leak(values, {"subject": people, "group": np.arange(120), "label": label})
    assert (found.attacker, found.verdict) == ("centred", "leaks")


def test_a_few_placeholder_values_do_not_hide_a_column():
    people = np.arange(4).repeat(50)
    values = np.hstack([noise(200, 3), people[:, None] + 0.05 * noise(200, 1)])
    values[::25, 3] = -9999
    assert leak(values, {"subject": people, "group": np.arange(200)}).verdict == "leaks"


def test_a_quantity_is_audited_in_bands():
    age = np.arange(18, 78)
    labels = {"subject": np.arange(60), "group": np.arange(60), "attr_age": age}
    found = leak(age + 3 * noise(60), labels, "attr_age")
    assert (found.classes, found.verdict) == (4, "leaks")


def hidden_in(kind):
    values = noise(60, 8, 8, 4) if kind == "fourth channel" else np.zeros((60, 4, 3))
    if kind == "fourth channel":
        values[..., 3] += PEOPLE[:, None, None]
    elif kind == "gaps":
        values[np.arange(60), PEOPLE] = np.nan
    elif kind == "nanoseconds":
        values += 1.7e18 + 1e9 * PEOPLE[:, None, None]
    else:
        tiles = np.eye(4)[PEOPLE].reshape(60, 2, 2, 1).repeat(3, 3)
        values = np.tile(tiles, (1, 32, 32, 1))
    return values


@pytest.mark.parametrize("kind", ["fourth channel", "gaps", "nanoseconds", "fine detail"])
def test_no_part_of_an_array_is_thrown_away(kind):
    assert leak(hidden_in(kind)).value > 0.9


@pytest.mark.parametrize("protocol", ["blocks", "leave-one-block-out", "max-gap"])
def test_blocks_keep_two_groups_whole_and_invent_no_leak(protocol):
    groups = np.arange(12).repeat(20)
    labels = {"subject": groups // 2, "group": groups}
    assert leak(noise(12, 30)[groups] + 0.1 * noise(240, 30), labels, protocol=protocol).value < 0.6


def test_people_who_share_groups_are_all_enrolled():
    pairs = np.stack([np.arange(40) % 20, (np.arange(40) + np.arange(40) // 20 + 1) % 40 // 2], 1)
    rows = rows_from_columns({"subject": pairs.ravel(), "group": np.arange(40).repeat(2)}).rows
    for seed in range(20):
        problem = find_targets(rows, seed)[0].problem
        assert all(len(set(problem.folds[problem.classes == who])) > 1 for who in range(20))


def test_both_sides_of_a_key_change_share_one_vocabulary():
    other = np.append(-1, PEOPLE[1:])
    found = audit_features(PEOPLE, LABELS, enrol_on=other).leakage["features"]["subject"]
    assert found.analyses["keys"].figures["enrolled on the other features"].value == 1


def test_every_tensor_of_a_layer_is_audited_and_shuffled_batches_are_refused():
    class Both(nn.Module):
        def forward(self, inputs):
            return {"gaze": inputs % 1, "who": inputs}

    inputs = torch.from_numpy(PEOPLE)
    found = audit_module(Both(), inputs, LABELS, layers="").leakage
    assert [found[name]["subject"].value for name in ("output[gaze]", "output[who]")] == [0.25, 1]
    with pytest.raises(InputError, match="shuffle=False"):
        audit_module(Both(), DataLoader(inputs, shuffle=True), LABELS, layers="")

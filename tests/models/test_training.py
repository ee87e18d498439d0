"""Recipes, accumulation, mixed precision and resuming."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import veilcam
from veilcam import InputError
from veilcam.core.cache_folder import cache_folder
from veilcam.formats import Recipe
from veilcam.nn import _device
from veilcam.tasks.action._recipes import named_recipe
from veilcam.tasks.action.networks._base import ActionNetwork
from veilcam.tasks.action.options import ActionOptions
from veilcam.tasks.action.plan import plan_action
from veilcam.tasks.action.training import fit_network
from veilcam.training import _checkpoint, optimise
from veilcam.training._loop import rate_share


class Linear(ActionNetwork):
    def __init__(self):
        super().__init__()
        with _device.seeded(0):
            self.old, self.new = torch.nn.Linear(5, 4), torch.nn.Linear(4, 3)
        self.to(_device.pick_device())
        self.kinds = set()

    def finish(self, stem):
        return self.old(stem)

    def score(self, embedding):
        self.kinds.add(embedding.dtype)
        return self.new(embedding)


def fitted(steps=9, **recipe):
    network, random = Linear(), np.random.default_rng(0)
    rows = torch.tensor(random.normal(size=(20, 5)), device=_device.pick_device()).float()
    recipe = Recipe(**{"optimiser": "sgd", "learning_rate": 0.1, "batch": 7} | recipe)
    classes = np.array([0] * 12 + [1] * 6 + [2] * 2)
    fit_network(
        network,
        lambda chosen, _: rows[chosen],
        classes,
        steps=steps,
        recipe=recipe,
        seed=0,
        description="",
    )
    return network


@pytest.mark.parametrize("parts", [3, 7, 50])
def test_accumulating_gives_the_whole_batchs_gradient(parts):
    torch.testing.assert_close(fitted(accumulate=parts).state_dict(), fitted().state_dict())


def test_mixed_precision_computes_in_half_and_keeps_full_weights(monkeypatch):
    monkeypatch.setattr(_device, "fast_dtype", lambda: torch.bfloat16)
    half, full = fitted(mixed_precision=True), fitted()
    assert (half.kinds, full.kinds) == ({torch.bfloat16}, {torch.float32})
    torch.testing.assert_close(half.state_dict(), full.state_dict(), atol=0.02, rtol=0)


@pytest.mark.parametrize("steps", [9, 10**9])
def test_a_run_that_diverges_says_so_and_stops(steps):
    with pytest.raises(InputError, match="Lower `learning_rate`"):
        fitted(learning_rate=1e30, steps=steps)


def test_the_papers_recipe_is_torchs_sgd_with_its_steps():
    ours, theirs = Linear(), Linear()
    rows = torch.ones(2, 5, device=_device.pick_device())
    recipe = named_recipe("paper", "mspnet")
    optimise(
        ours, lambda: ours(rows).square().mean(), steps=8, recipe=recipe, seed=0, description=""
    )
    optimiser = torch.optim.SGD(theirs.parameters(), 0.05, momentum=0.9, weight_decay=5e-4)
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimiser, [4, 6], 0.1)
    for _ in range(8):
        optimiser.zero_grad()
        theirs(rows).square().mean().backward()
        optimiser.step()
        schedule.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_the_authors_recipe_moves_new_layers_ten_times_as_far():
    network, before = Linear().double(), Linear().double()
    recipe = named_recipe("authors", "mspnet")
    optimise(
        network,
        lambda: sum(weight.sum() for weight in network.parameters()),
        steps=20,
        recipe=recipe,
        seed=0,
        description="",
        new_layers=list(network.new.parameters()),
    )
    # With a constant gradient, each step of Adam is its learning rate.
    travelled = 8e-6 * sum(rate_share(recipe, step, 20) for step in range(20))
    for layer, factor in (("old", 1), ("new", 10)):
        moved = getattr(before, layer).bias - getattr(network, layer).bias
        assert moved.mean().item() == pytest.approx(factor * travelled, rel=2e-3)
    assert [rate_share(recipe, step, 20) for step in (3, 20)] == [1, 0]


def test_the_presets_run_200_epochs_on_whole_frames_with_nothing_frozen(tiny_backbone):
    plan = plan_action(
        ActionOptions(model=f"mspnet:{tiny_backbone('clip')}", recipe="paper"), rows=640
    )
    assert (plan.steps, plan.recipe.batch, plan.without) == (2000, 64, ["crop"])
    assert (plan.encoder.resolution, plan.encoder.towers.frozen) == (32, 0)


def test_a_full_size_recipe_is_for_mspnet_unless_told_otherwise(tiny_backbone):
    assert (
        plan_action(ActionOptions(recipe="authors", backbone=tiny_backbone("clip")), 9).model
        == "mspnet"
    )
    with pytest.warns(veilcam.InputWarning, match="hardly learn"):
        plan_action(ActionOptions(recipe="authors", model="mspnet-small"), 9)


def test_a_stopped_run_goes_on_to_the_very_same_weights(scenes, tmp_path, monkeypatch):
    options = {"measure": False, "steps": 7, "batch": 5}
    veilcam.train(scenes, "clean", out=tmp_path / "whole", **options)
    save, steps = _checkpoint.Checkpoint.save_if_due, []

    def stopping(self, network, optimiser, done):
        save(self, network, optimiser, done)
        steps.append(done)
        if done == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(_checkpoint, "_EVERY_S", 0)
    monkeypatch.setattr(_checkpoint.Checkpoint, "save_if_due", stopping)
    with pytest.raises(KeyboardInterrupt):
        veilcam.train(scenes, "clean", out=tmp_path / "resumed", **options)
    veilcam.train(scenes, "clean", out=tmp_path / "resumed", **options)
    assert steps == [1, 2, 3, 4, 5, 6, 7]
    whole, resumed = (
        load_file(tmp_path / one / "weights.safetensors") for one in ("whole", "resumed")
    )
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)
    assert not list(cache_folder().glob("training-*/*.progress.*"))

"""Recipes, accumulation, mixed precision and resuming."""

import math

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.optim.optimizer import register_optimizer_step_pre_hook

import veilcam
from veilcam import InputError
from veilcam.core.cache_folder import cache_folder
from veilcam.formats import Recipe
from veilcam.nn import _device
from veilcam.tasks.action._recipes import named_recipe
from veilcam.tasks.action.examples import Examples
from veilcam.tasks.action.networks._base import ActionNetwork
from veilcam.tasks.action.options import ActionOptions
from veilcam.tasks.action.plan import plan_action
from veilcam.tasks.action.training import fit_network
from veilcam.training import Checkpoint, EpochSampler, _checkpoint, optimise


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


class Rows(Examples):
    def __init__(self, values):
        self.values = values

    def load(self, rows, drawn):
        return self.values[rows]

    def stems(self, loaded):
        return loaded.to(_device.pick_device())


def fitted(steps=9, **recipe):
    network, random = Linear(), np.random.default_rng(0)
    rows = torch.tensor(random.normal(size=(20, 5))).float()
    recipe = Recipe(**{"optimiser": "sgd", "learning_rate": 0.1, "batch": 7} | recipe)
    classes = np.array([0] * 12 + [1] * 6 + [2] * 2)
    fit_network(
        network,
        Rows(rows),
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


def closed_form(schedule, step, steps):
    """Return the factor on the learning rate: a linear warm-up, and then a cosine."""
    if schedule == "steps":
        return 0.1 ** ((step >= steps / 2) + (step >= 0.75 * steps))
    warm_up = max(1, round(0.15 * steps))
    if step < warm_up:
        return 0.04 + 0.96 * step / warm_up
    return (1 + math.cos(math.pi * (step - warm_up) / (steps - warm_up))) / 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("schedule", ["cosine", "steps"])
@pytest.mark.parametrize("steps", [1, 2, 3, 4, 7, 10, 30, 301])
def test_each_step_has_the_rate_of_the_closed_form(schedule, steps):
    network, rates = Linear(), []
    with register_optimizer_step_pre_hook(
        lambda optimiser, *_: rates.append([group["lr"] for group in optimiser.param_groups])
    ):
        optimise(
            network,
            lambda: network.old.bias.sum(),
            steps=steps,
            recipe=Recipe(learning_rate=0.01, new_layers=3, schedule=schedule),
            seed=0,
            description="",
            new_layers=list(network.new.parameters()),
        )
    factors = [closed_form(schedule, step, steps) for step in range(steps)]
    np.testing.assert_allclose(rates, np.outer(factors, [0.01, 0.03]), rtol=1e-10)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("optimiser", "schedule"), [("adamw", "cosine"), ("sgd", "steps")])
@pytest.mark.parametrize("stop", [1, 3, 4, 10, 15, 19])
def test_resuming_is_exact_in_each_phase_of_the_schedule(
    optimiser, schedule, stop, tmp_path, monkeypatch
):
    monkeypatch.setattr(_checkpoint, "_EVERY_S", 0)
    rows = torch.linspace(-1, 1, 55, device=_device.pick_device()).view(11, 5)

    def train(name, batches_left=20):
        network, sampler = Linear(), EpochSampler(len(rows), np.random.default_rng(0))
        budget = iter(range(batches_left))

        def next_loss():
            if next(budget, None) is None:
                raise KeyboardInterrupt
            return network(torch.dropout(rows[sampler.take(4)], 0.5, True)).square().mean()

        recipe = Recipe(optimiser=optimiser, schedule=schedule, learning_rate=0.05)
        checkpoint = Checkpoint(tmp_path / name, sampler)
        optimise(
            network,
            next_loss,
            steps=20,
            recipe=recipe,
            seed=0,
            description="",
            checkpoint=checkpoint,
        )
        return network.state_dict()

    with pytest.raises(KeyboardInterrupt):
        train("stopped", stop)
    torch.testing.assert_close(train("stopped", 20 - stop), train("whole"), atol=0, rtol=0)


def test_the_sampler_draws_every_example_once_in_each_epoch():
    sampler = EpochSampler(5, np.random.default_rng(0))
    epochs = np.concatenate([sampler.take(size) for size in (3, 12, 1, 4)]).reshape(4, 5)
    assert (np.sort(epochs) == np.arange(5)).all()
    assert len(np.unique(epochs, axis=0)) > 1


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
    travelled = 8e-6 * sum(closed_form("cosine", step, 20) for step in range(20))
    for layer, factor in (("old", 1), ("new", 10)):
        moved = getattr(before, layer).bias - getattr(network, layer).bias
        assert moved.mean().item() == pytest.approx(factor * travelled, rel=2e-3)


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
        load_file(tmp_path / name / "weights.safetensors") for name in ("whole", "resumed")
    )
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)
    assert not list(cache_folder().glob("training-*/*.progress.*"))

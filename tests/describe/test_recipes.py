"""How long and how fast a vision-language model trains, and its prior in time."""

import numpy as np
import pytest
import torch

import veilcam
from veilcam.nn import seeded
from veilcam.tasks.describe import _training
from veilcam.tasks.describe._restorer import Restorer
from veilcam.training import ALONE


class Stopped(Exception):
    pass


@pytest.mark.filterwarnings("ignore::veilcam.InputWarning")
@pytest.mark.parametrize(
    ("options", "steps", "batch", "rate"),
    [  # 72 training pictures with four answers each
        ({}, 3 * 288 // 8, 8, 1e-4),
        ({"batch": 32, "learning_rate": 5e-5}, 3 * 288 // 32, 32, 5e-5),
        ({"recipe": "light"}, 100, 8, 2e-3),
    ],
)
def test_the_large_model_takes_its_epochs_and_rate_from_the_recipe(
    options, steps, batch, rate, planted, backbones, tmp_path, monkeypatch
):
    def optimise(*_, steps, recipe, **__):
        raise Stopped(steps, recipe.batch, recipe.learning_rate)

    monkeypatch.setattr(_training, "optimise", optimise)
    model = {"model": "qwen3-vl-8b", "backbone": str(backbones["qwen"]), "size": 64}
    with pytest.raises(Stopped) as stopped:
        veilcam.train(
            planted, "clean", out=tmp_path / "m", task="describe", measure=False, **model | options
        )
    assert stopped.value.args == (steps, batch, rate)


@torch.no_grad()
def test_a_frame_is_restored_from_its_own_clip_and_from_no_other():
    with seeded(0):
        restorer, images = Restorer(imaging=False, frames=4), torch.rand(8, 1, 8, 8)
        for weight in restorer.parameters():
            torch.nn.init.normal_(weight, std=0.05)
    before = restorer(images)
    images[3] = 0
    assert (restorer(images) != before).flatten(1).any(1).tolist() == [True] * 4 + [False] * 4


@pytest.mark.slow
def test_the_prior_in_time_restores_a_still_scene_better_than_frames_alone():
    random = np.random.default_rng(0)
    scenes = random.random((72, 1, 1, 16, 16), np.float32).repeat(4, 1).reshape(-1, 1, 16, 16)
    clear = scenes.repeat(4, 2).repeat(4, 3)
    noise = random.normal(0, 0.2, scenes.shape).astype(np.float32).repeat(4, 2).repeat(4, 3)
    errors = {}
    for frames in (1, 4):
        with seeded(0):
            restorer = Restorer(imaging=False, frames=frames)
        among, settings = np.arange(256).reshape(-1, frames), {"seed": 0, "description": ""}
        _training.fit_restorer(
            restorer, clear + noise, clear, among, steps=30, process_group=ALONE, **settings
        )
        restored = restorer(torch.from_numpy(clear + noise)[256:]).detach().numpy()
        errors[frames] = np.abs(restored - clear[256:]).mean()
    assert errors[4] < 0.8 * errors[1]

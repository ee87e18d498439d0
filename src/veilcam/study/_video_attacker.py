"""An action model as an attacker, which is how Liu et al. measure ACC_S."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from veilcam._device import pick_device
from veilcam._hub import settings_digests
from veilcam.audit import Attacker, Audit, Enrolment, Guess
from veilcam.data import Dataset
from veilcam.formats import ModelSettings
from veilcam.models import ActionNetwork
from veilcam.study._action_plan import ActionPlan, backbone_in_words, plan_action
from veilcam.study._options import TRAINING, Options
from veilcam.training import fit_network

_LEVEL, _SPREAD = 0.45, 0.22  # of a usual photograph
_ROWS_FOR_CONTRAST = 64


def audit_of(dataset: Dataset, options: Options) -> Audit:
    """With the video models that `options.attackers` names on its ladder."""
    shared = options.model_dump(include={"pretrained", *TRAINING})
    added = dict(
        video_attacker(
            Options(model=name, steps=options.attacker_steps, **shared), len(dataset.rows)
        )
        for name in options.attackers
    )
    audit = options.audit(dataset)
    return replace(audit, attackers={**audit.attackers, **added})


def video_attacker(options: Options, rows: int) -> tuple[str, Attacker]:
    """It takes a surface's pictures whole, and as they are."""
    as_they_are = {"without": ("ifns",), "align": False, "detector": None}
    plan = plan_action(options.model_copy(update=as_they_are), rows)
    name, words = plan.model, f"the video model {plan.model}"
    if plan.encoder:
        backbone = backbone_in_words(plan.encoder)
        words += f" ({backbone})"
        name += f":{backbone.partition(',')[0]}" * (":" in (options.model or ""))
    description = f"{words}, trained for {plan.steps} steps"
    settings = repr((plan, plan.encoder and settings_digests(plan.encoder.backbone)))
    return name, Attacker("clips", partial(_enrol, plan), description, settings, batches=True)


def _enrol(plan: ActionPlan, enrolled: Enrolment) -> Guess:
    labels = [f"person number {number + 1}" for number in range(enrolled.class_count)]
    settings = ModelSettings.model_construct(model=plan.model, labels=labels, **plan.settings)
    network = plan.shape.build(settings, plan.shape).to(pick_device())
    assert isinstance(network, ActionNetwork)
    network.load_pretrained()
    # Film and IFNS leave little contrast, and an attacker would restore it.
    some = np.array(enrolled.values[:: 1 + len(enrolled.values) // _ROWS_FOR_CONTRAST])
    level = some.mean((0, 1, 3, 4), keepdims=True, dtype=np.float32)
    spread = some.std((0, 1, 3, 4), keepdims=True, dtype=np.float32) + 1e-6

    def pictures(values: np.ndarray) -> Tensor:
        frames = np.linspace(0, values.shape[1] - 1, plan.shape.frames).round().astype(int)
        scaled = _LEVEL + _SPREAD * (values[:, frames] - level) / spread
        return torch.from_numpy(scaled).to(pick_device()).expand(-1, -1, 3, -1, -1)

    fit_network(
        network,
        lambda chosen, _: network.stem(pictures(enrolled.values[chosen])),
        enrolled.classes,
        steps=plan.steps,
        recipe=plan.recipe,
        seed=torch.initial_seed(),
        description=f"Training {plan.model} as an attacker",
    )

    @torch.inference_mode()
    def guess(values: np.ndarray) -> np.ndarray:
        return np.asarray(network(pictures(values)).cpu())

    return guess

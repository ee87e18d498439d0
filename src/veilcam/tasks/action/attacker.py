"""An action model as an attacker, which is how Liu et al. measure ACC_S."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from veilcam.audit import Attacker, Enrolment, Guess
from veilcam.core.rehearsal import current_rehearsal
from veilcam.formats import ModelSettings
from veilcam.nn import pick_device, settings_digests
from veilcam.tasks import StudyOptions
from veilcam.tasks.action.examples import Examples
from veilcam.tasks.action.networks._base import ActionNetwork
from veilcam.tasks.action.options import ActionOptions, RecipeOptions, VideoAttackerOptions
from veilcam.tasks.action.plan import ActionPlan, backbone_in_words, plan_action
from veilcam.tasks.action.training import fit_network

_MEAN, _DEVIATION = 0.45, 0.22  # of a usual photograph
_ROWS_FOR_CONTRAST = 64


def video_attackers(options: VideoAttackerOptions, rows: int) -> dict[str, Attacker]:
    """Return an attacker for each action model that `options.attackers` names."""
    shared = {"pretrained", *RecipeOptions.model_fields.keys() - StudyOptions.model_fields.keys()}
    training = options.model_dump(include=shared)
    return dict(
        video_attacker(ActionOptions(model=name, steps=options.attacker_steps, **training), rows)
        for name in options.attackers
    )


def video_attacker(options: ActionOptions, rows: int) -> tuple[str, Attacker]:
    """Return the name and the attacker for one action model. It takes whole, unchanged frames."""
    as_they_are = {"without": ("ifns",), "align": False, "detector": None}
    plan = plan_action(options.model_copy(update=as_they_are), rows)
    name, words = plan.model, f"the video model {plan.model}"
    if plan.encoder:
        backbone = backbone_in_words(plan.encoder)
        words += f" ({backbone})"
        name += f":{backbone.partition(',')[0]}" * (":" in (options.model or ""))
    description = f"{words}, trained for {plan.steps} steps"
    settings = repr((plan, plan.encoder and settings_digests(plan.encoder.backbone)))
    enrol = partial(_enrol, plan)
    return name, Attacker("clips", enrol, description, settings, batches=True, steps=plan.steps)


def _enrol(plan: ActionPlan, enrolled: Enrolment) -> Guess:
    labels = [f"person number {number + 1}" for number in range(enrolled.class_count)]
    settings = ModelSettings.model_construct(model=plan.model, labels=labels, **plan.settings)
    built = plan.shape.build(settings, plan.shape)
    assert isinstance(built, ActionNetwork)
    network = built.to(pick_device())  # a new name, which keeps that type in nested scopes
    if not current_rehearsal():
        network.load_pretrained()
    # Film and IFNS leave little contrast, and an attacker would restore it.
    some = np.array(enrolled.values[:: 1 + len(enrolled.values) // _ROWS_FOR_CONTRAST])
    mean = some.mean((0, 1, 3, 4), keepdims=True, dtype=np.float32)
    deviation = some.std((0, 1, 3, 4), keepdims=True, dtype=np.float32) + 1e-6

    def frames_of(values: np.ndarray) -> Tensor:
        frames = np.linspace(0, values.shape[1] - 1, plan.shape.frames).round().astype(int)
        scaled = _MEAN + _DEVIATION * (values[:, frames] - mean) / deviation
        return torch.from_numpy(scaled)

    def on_device(frames: Tensor) -> Tensor:
        return frames.to(pick_device(), non_blocking=True).expand(-1, -1, 3, -1, -1)

    class Enrolled(Examples):
        def load(self, rows: np.ndarray, drawn: None) -> Tensor:
            return frames_of(enrolled.values[rows])

        def stems(self, loaded: Tensor) -> Tensor:
            return network.stem(on_device(loaded))

    fit_network(
        network,
        Enrolled(),
        enrolled.classes,
        steps=plan.steps,
        recipe=plan.recipe,
        seed=torch.initial_seed(),
        description=f"Training {plan.model} as an attacker",
    )

    @torch.inference_mode()
    def guess(values: np.ndarray) -> np.ndarray:
        return np.asarray(network(on_device(frames_of(values))).cpu())

    return guess

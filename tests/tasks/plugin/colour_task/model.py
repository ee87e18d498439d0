"""The network, the pipeline and the training of the task."""

from typing import ClassVar

import torch
from torch import nn

from veilcam import Architecture, Pipeline, Stage
from veilcam.formats import Recipe
from veilcam.tasks.base.classification import Classification
from veilcam.tasks.base.model import Model
from veilcam.tasks.base.scenes import sensor_stage
from veilcam.training import optimise


def linear(settings, architecture):
    return nn.Linear(3, len(settings.labels))


class ColourModel(Model):
    ARCHITECTURES: ClassVar = {"linear": Architecture(linear, working_size=(12, 16))}

    @property
    def pipeline(self):
        gain = self.settings.task_settings["gain"]

        def scores(colours):
            return self.network(torch.as_tensor(colours, device=self.device)).softmax(1)

        return Pipeline(
            [
                sensor_stage(self.architecture, self.optic),
                Stage("colour", "sensor", lambda images: gain * images.mean((1, 2))),
                Stage("scores", "colour", scores, learned=True),
                Stage("label", "scores", lambda scores: scores.argmax(1)),
            ]
        )


class ColourExperiment(Classification):
    def _train(self, model, rows, seed, description):
        colours = torch.tensor(self.values_at("colour")[rows], device=model.device)
        labels = torch.tensor(self.truth[rows], device=model.device)
        optimise(
            model.network,
            lambda: nn.functional.cross_entropy(model.network(colours), labels),
            steps=model.settings.steps,
            recipe=Recipe(learning_rate=0.2),
            seed=seed,
            description=description,
        )

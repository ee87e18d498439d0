"""What hardening changes in an action model: a release encoder, and its surface `released`."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from veilcam.formats import BdqSettings, ModelSettings
from veilcam.nn import Bdq, Pipeline, Stage, VectorRelease, release_stage, vector_release
from veilcam.tasks.action.networks._base import ActionNetwork
from veilcam.tasks.action.windows import each_window, stills
from veilcam.tasks.base.architectures import Architecture


def hardened_pipeline(plain: Pipeline, settings: ModelSettings, network: Any) -> Pipeline:
    """Return the pipeline with the settings' release encoder in it, if they have one."""
    if not settings.release:
        return plain
    if not isinstance(settings.release, BdqSettings):
        return plain.insert(release_stage(settings, network)).replace(
            "scores", function=lambda released: network.release.decode(released).softmax(1)
        )
    quantise = each_window(lambda differences: network.release(differences))
    return (
        plain.replace("residual", function=each_window(_differences), surface=False)
        .insert(Stage("released", "residual", quantise, True, lambda x: stills(x)[..., 0]))
        .replace("features", function=each_window(lambda x: network.embed_released(x)))
    )


def hardened_network(
    body: ActionNetwork, settings: ModelSettings, shape: Architecture
) -> ActionNetwork:
    """Return `body` together with the settings' release encoder, if they have one."""
    if not settings.release:
        return body
    if isinstance(settings.release, BdqSettings):
        return BdqNetwork(body)
    with torch.no_grad():
        width = body.eval().embed(torch.zeros(1, shape.frames, 3, *shape.input_size)).shape[1]
    return ReleasingNetwork(body, vector_release(settings.release, width, len(settings.labels)))


def _differences(fields: Sequence[Tensor]) -> Tensor:
    current, previous, *_ = fields
    return (current - previous)[:, :, None]


class ReleasingNetwork(ActionNetwork):
    """A plain network as far as its embedding. Its own scores are no longer used."""

    def __init__(self, body: ActionNetwork, release: VectorRelease) -> None:
        super().__init__()
        self.body, self.release, self.stem_key = body, release, body.stem_key

    def stem(self, pictures: Tensor) -> Tensor:
        return self.body.stem(pictures)

    def finish(self, stem: Tensor) -> Tensor:
        return self.body.finish(stem)

    def score(self, embedding: Tensor) -> Tensor:
        return self.release.decode(self.release(embedding))


class BdqNetwork(ActionNetwork):
    """A plain network that is given BDQ's frames in place of the residuals."""

    def __init__(self, body: ActionNetwork) -> None:
        super().__init__()
        self.release, self.body = Bdq(), body

    def finish(self, stem: Tensor) -> Tensor:
        return self.embed_released(self.release(stem))

    def embed_released(self, released: Tensor) -> Tensor:
        """What brightens, what darkens, and both take the place of the three residuals."""
        change = released - released.mean((3, 4), keepdim=True)
        return self.body.embed(torch.cat([change.relu(), (-change).relu(), change.abs()], 2))

    def score(self, embedding: Tensor) -> Tensor:
        return self.body.score(embedding)

    def load_pretrained(self) -> None:
        self.body.load_pretrained()

    def new_layers(self) -> list[nn.Parameter]:
        return self.body.new_layers()

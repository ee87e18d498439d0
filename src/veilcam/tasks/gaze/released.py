"""What hardening changes in a gaze model: a release encoder, and its surface `released`."""

from typing import Any

from torch import nn

from veilcam.formats import ModelSettings
from veilcam.nn import Pipeline
from veilcam.tasks.base.released import release_encoder, release_stage
from veilcam.tasks.gaze.network import DEGREES_PER_UNIT, GazeNetwork


class ReleasingNetwork(nn.Module):
    """A plain network as far as its embedding, and the release encoder that replaces its heads."""

    def __init__(self, body: GazeNetwork, settings: ModelSettings) -> None:
        super().__init__()
        self.body, self.release = body, release_encoder(settings, body.embedding_width, 2)


def hardened_pipeline(plain: Pipeline, settings: ModelSettings, network: Any) -> Pipeline:
    """Return the pipeline with the settings' release encoder in it, if they have one."""
    if not settings.release:
        return plain
    return (
        plain.without("pca-8", "bottleneck-8", "separate-8")
        .insert(release_stage(settings, network))
        .replace("gaze", function=lambda x: DEGREES_PER_UNIT * network.release.decode(x))
    )

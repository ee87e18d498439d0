"""Table III's baselines: IFNS and CFSA, any video model, and a linear classifier."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from veilcam.core.errors import InputError
from veilcam.core.rehearsal import may_download_backbones
from veilcam.formats import Encoder, ModelSettings
from veilcam.tasks.action.networks._base import ActionNetwork, BackboneConfig
from veilcam.tasks.action.networks._preprocessing import Preprocessing


class Library(ABC):
    """A source of video models that map (clips, 3, frames, side, side) to (clips, features)."""

    @abstractmethod
    def describe(self, backbone: str, wanted: BackboneConfig) -> Encoder:
        """Return the backbone's settings, all but its number of features."""

    @abstractmethod
    def body(self, encoder: Encoder, pretrained: bool = False) -> nn.Module:
        """Build the model without its classifier."""

    def new_layers(self, body: nn.Module) -> list[nn.Module]:
        """Return the parts of `body` that its pretrained weights do not cover."""
        return []

    def plan(self, backbone: str, wanted: BackboneConfig) -> Encoder:
        """Return the backbone's settings, after trying it on a blank clip."""
        if wanted.frozen:
            raise InputError("The setting frozen is for the model mspnet. Leave it out.")
        encoder = self.describe(backbone, wanted)
        if wanted.resolution not in (None, encoder.resolution):
            raise InputError(
                f"backbone {backbone}: takes only {encoder.resolution} pixels. "
                "Leave `resolution` out."
            )
        shape = (1, 3, encoder.frames, encoder.resolution, encoder.resolution)
        pretrained = bool(encoder.pretrained) and may_download_backbones()
        try:  # with any pretrained weights, so that missing ones stop a run before its long work
            with torch.no_grad(), torch.random.fork_rng(devices=[]):
                features = self.body(encoder, pretrained).eval()(torch.zeros(shape))
        except InputError:
            raise
        except (RuntimeError, AssertionError, ValueError) as error:
            raise InputError(
                f"backbone {backbone}: fails on a clip of shape {shape} ({error}). "
                "Try another `resolution`."
            ) from error
        if not isinstance(features, Tensor) or features.ndim != 2 or len(features) != 1:
            raise InputError(
                f"backbone {backbone}: gives no tensor of shape (clips, features). Pool its output."
            )
        return encoder.model_copy(update={"features": features.shape[1]})


class Baseline(ActionNetwork):
    def __init__(self, settings: ModelSettings, library: Library) -> None:
        super().__init__()
        assert settings.encoder and settings.encoder.features
        self.encoder, self.library = settings.encoder, library
        self.front = Preprocessing((self.encoder.resolution,) * 2, settings.without)
        self.body = library.body(self.encoder)
        self.head = nn.Linear(settings.encoder.features, len(settings.labels))

    def finish(self, stem: Tensor) -> Tensor:
        images = self.front.preprocess(stem)[0]
        clips = self.front.standardised(images, self.encoder.mean, self.encoder.std)
        return self.body(clips.transpose(1, 2).contiguous())

    def score(self, embedding: Tensor) -> Tensor:
        return self.head(embedding)

    def load_pretrained(self) -> None:
        if not self.encoder.pretrained:
            return
        published = self.library.body(self.encoder, pretrained=True)
        # New layers keep the start that the model's seed gave them.
        for theirs, ours in zip(*map(self.library.new_layers, (published, self.body)), strict=True):
            theirs.load_state_dict(ours.state_dict())
        self.body.load_state_dict(published.state_dict())

    def new_layers(self) -> list[nn.Parameter]:
        layers = [self.front, *self.library.new_layers(self.body), self.head]
        return [weight for layer in layers for weight in layer.parameters()]

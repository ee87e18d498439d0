"""Models whose chain has a release encoder, and so the surface `released`."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, cast

import numpy as np
import torch
from torch import Tensor, nn

from veilcam.data import CachedClip, Row
from veilcam.formats import BdqSettings, ModelSettings
from veilcam.nn import Bdq, Code, VectorRelease, vector_release
from veilcam.optics import Optic
from veilcam.tasks.action.model import ActionModel, still_samples
from veilcam.tasks.action.networks._base import ActionNetwork
from veilcam.tasks.base.architectures import Architecture
from veilcam.tasks.base.footage import Footage
from veilcam.tasks.gaze.model import GazeModel, as_arrays
from veilcam.tasks.gaze.network import DEGREES_PER_UNIT, GazeNetwork, normalise


class _ReleasingAction(ActionNetwork):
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


class ReleasedActionModel(ActionModel):
    SURFACES: ClassVar = {
        "sensor": None,
        "residual": "sensor",
        "embedding": "residual",
        "released": "embedding",
        "scores": "released",
        "label": "scores",
    }
    network: _ReleasingAction

    @classmethod
    def build(cls, settings: ModelSettings, shape: Architecture) -> nn.Module:
        body = cast(ActionNetwork, super().build(settings, shape)).eval()
        with torch.no_grad():
            width = body.embed(torch.zeros(1, shape.frames, 3, *shape.input_size)).shape[1]
        return _ReleasingAction(body, _release(settings, width, len(settings.labels)))

    def tap(self, surface: str, rows: Sequence[Row], optic: Optic) -> Iterator[np.ndarray]:
        if surface != "released":
            return super().tap(surface, rows, optic)
        return (self.released(one[None])[0] for one in super().tap("embedding", rows, optic))

    @torch.inference_mode()
    def released(self, embeddings: np.ndarray) -> np.ndarray:
        release = self.network.release
        return _as_stored(release, release(torch.tensor(embeddings).to(self.device))).cpu().numpy()


class _BdqNetwork(ActionNetwork):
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


class BdqModel(ActionModel):
    SURFACES: ClassVar = {
        "sensor": None,
        "released": "sensor",
        "embedding": "released",
        "scores": "embedding",
        "label": "scores",
    }
    network: _BdqNetwork

    @classmethod
    def build(cls, settings: ModelSettings, shape: Architecture) -> nn.Module:
        return _BdqNetwork(cast(ActionNetwork, super().build(settings, shape)))

    def pictures_of(self, fields: Sequence[Tensor]) -> Tensor:
        current, previous, *_ = fields
        return (current - previous)[:, :, None]

    def tap(self, surface: str, rows: Sequence[Row], optic: Optic) -> Iterator[np.ndarray]:
        if surface != "released":
            return super().tap(surface, rows, optic)
        footage = (Footage(row, optic, self.architecture, self.settings.seed) for row in rows)
        return (self.released_stills(one.input) for one in footage)

    @torch.inference_mode()
    def released_stills(self, clip: CachedClip) -> np.ndarray:
        """As `input_stills`, but (frames, height, width)."""
        released = self.network.release(self.pictures(still_samples(clip, self.settings)))
        return released.diagonal()[0].movedim(-1, 0).contiguous().cpu().numpy()


class _ReleasingGaze(nn.Module):
    def __init__(self, body: GazeNetwork, release: VectorRelease) -> None:
        super().__init__()
        self.body, self.release = body, release


class ReleasedGazeModel(GazeModel):
    SURFACES: ClassVar = {
        "sensor": None,
        "embedding": "sensor",
        "released": "embedding",
        "gaze": "released",
        "token": "gaze",
        "gaze-residual": "gaze",
    }

    @classmethod
    def build(cls, settings: ModelSettings, shape: Architecture) -> nn.Module:
        body = cast(GazeNetwork, super().build(settings, shape))
        return _ReleasingGaze(body, _release(settings, body.embedding_width, 2))

    @property
    def body(self) -> GazeNetwork:
        return cast(_ReleasingGaze, self.network).body

    @property
    def release(self) -> VectorRelease:
        return cast(_ReleasingGaze, self.network).release

    @torch.inference_mode()
    def outputs(self, prepared: Tensor) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        embedding = self.body.embed(normalise(prepared))
        released = self.release(embedding)
        gaze = DEGREES_PER_UNIT * self.release.decode(released)
        token, residual = self.body.split(gaze)
        surfaces = {"embedding": embedding, "released": _as_stored(self.release, released)}
        surfaces |= {"gaze": gaze, "token": token, "gaze-residual": residual}
        return as_arrays(surfaces), as_arrays({"gaze": gaze, "token": gaze - residual})


def _release(settings: ModelSettings, inputs: int, outputs: int) -> VectorRelease:
    assert settings.release and not isinstance(settings.release, BdqSettings)
    return vector_release(settings.release, inputs, outputs)


def _as_stored(release: VectorRelease, released: Tensor) -> Tensor:
    """Whole numbers are stored as such, which also brings the audit's attackers for tokens."""
    return released.long() if isinstance(release, Code) else released

"""The multi-scale temporal relation network (Zhou et al., 2018), on an image model of timm."""

from itertools import combinations
from typing import Any

import torch
from torch import Tensor, nn

from veilcam.formats import Encoder
from veilcam.tasks.action.networks._libraries import Timm, as_images

_WIDTH = 256
_RELATIONS = 3  # of each scale, out of all the ordered choices of frames


class RelationNetwork(Timm):
    def body(self, encoder: Encoder, pretrained: bool = False) -> nn.Module:
        return _RelatedFrames(self.image_model(encoder.backbone, pretrained), encoder.frames)

    def new_layers(self, body: nn.Module) -> list[nn.Module]:
        return [body.get_submodule("relations")]


class _RelatedFrames(nn.Module):
    def __init__(self, model: Any, frames: int) -> None:
        super().__init__()
        self.model = model
        self.relations = Relations(getattr(model, "head_hidden_size", model.num_features), frames)

    def forward(self, clips: Tensor) -> Tensor:
        return self.relations(self.model(as_images(clips)).unflatten(0, (len(clips), -1)))


class Relations(nn.Module):
    """From (clips, frames, features) to 256 features for each scale, from 2 frames to all.

    The paper sums a linear classifier for each scale, which is one classifier on these features.
    """

    def __init__(self, features: int, frames: int) -> None:
        super().__init__()
        scales = range(2, frames + 1)
        self.project = nn.Sequential(nn.Linear(features, _WIDTH), nn.ReLU())
        self.relate = nn.ModuleList(nn.Linear(scale * _WIDTH, _WIDTH) for scale in scales)
        self._choices = [list(combinations(range(frames), scale)) for scale in scales]

    def forward(self, features: Tensor) -> Tensor:
        frames, sums = self.project(features), []
        for relate, choices in zip(self.relate, self._choices, strict=True):
            count = min(_RELATIONS, len(choices))
            # Fixed ones in use, so that a stored model always gives the same answer.
            evenly = [(2 * part + 1) * len(choices) // (2 * count) for part in range(count)]
            picked = torch.randperm(len(choices))[:count].tolist() if self.training else evenly
            related = frames[:, torch.tensor([choices[index] for index in picked])]
            sums.append(relate(related.flatten(2)).relu().sum(1))
        return torch.cat(sums, 1)

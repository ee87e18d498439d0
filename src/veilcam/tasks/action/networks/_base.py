"""What every network of the action task offers, and what may be asked of its backbone."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from torch import Tensor, nn

FRAMES = 8  # of each window, as in the paper


class ActionNetwork(nn.Module, ABC):
    """The base of every action network: images -> embedding -> a score for each label.

    The images, (clips, frames, 3, height, width), are IFNS's residuals with CFSA's weights, or else
    the frames themselves. A subclass defines `finish` and `score`; the other methods are optional.

    >>> import torch
    >>> class MeanResidual(ActionNetwork):
    ...     def __init__(self, labels):
    ...         super().__init__()
    ...         self.head = nn.Linear(3, labels)
    ...
    ...     def finish(self, stem):
    ...         return stem.mean((1, 3, 4))
    ...
    ...     def score(self, embedding):
    ...         return self.head(embedding)
    >>> MeanResidual(labels=5)(torch.zeros(2, 8, 3, 4, 4)).shape
    torch.Size([2, 5])
    """

    # Names the weights in `stem`, if it has any and they are frozen. Its output is then cached.
    stem_key: str | None = None

    def stem(self, images: Tensor) -> Tensor:
        """Run on `images` the first part of `embed`, which training leaves as it is."""
        return images

    @abstractmethod
    def finish(self, stem: Tensor) -> Tensor:
        """Return (clips, features) from `stem`, which by default is the images themselves."""

    @abstractmethod
    def score(self, embedding: Tensor) -> Tensor:
        """Return the logits (clips, labels) of `embedding`, the output of `finish`."""

    def embed(self, images: Tensor) -> Tensor:
        """Return one vector for each clip, which holds all that `score` needs."""
        return self.finish(self.stem(images))

    def forward(self, images: Tensor) -> Tensor:
        return self.score(self.embed(images))

    def load_pretrained(self) -> None:
        """Before training: fetch whatever weights the network starts from."""

    def new_layers(self) -> list[nn.Parameter]:
        """Return the weights added to a backbone, which may learn faster than it."""
        return []

    def attention(self, images: Tensor) -> tuple[Tensor, Tensor] | None:
        """Return the encoder's input in 0..1 and its attention (clips, frames, h, w): Figure 9."""
        return None


@dataclass(frozen=True)
class BackboneConfig:
    """What a user asks of a backbone, before it is known what the backbone allows."""

    light: bool = True  # whether to choose a size that suits a CPU, in place of the paper's
    pretrained: bool = True  # whether weights may be downloaded
    resolution: int | None = None  # the side of its input, in pixels
    frozen: int | None = None  # how many of its layers are not trained

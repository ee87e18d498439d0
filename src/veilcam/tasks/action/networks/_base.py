"""What every network of the action task offers."""

from abc import ABC, abstractmethod

from torch import Tensor, nn


class ActionNetwork(nn.Module, ABC):
    """Pictures (clips, frames, 3, height, width) -> embedding -> a score for each label.

    The pictures are IFNS's residuals with CFSA's weights, or else the frames themselves.
    """

    # Names the weights in `stem`, if it has any and they are frozen. Its output is then cached.
    stem_key: str | None = None

    def stem(self, pictures: Tensor) -> Tensor:
        """The part of `embed` that training leaves as it is."""
        return pictures

    @abstractmethod
    def finish(self, stem: Tensor) -> Tensor:
        """The rest of `embed`."""

    @abstractmethod
    def score(self, embedding: Tensor) -> Tensor: ...

    def embed(self, pictures: Tensor) -> Tensor:
        """All that `score` needs."""
        return self.finish(self.stem(pictures))

    def forward(self, pictures: Tensor) -> Tensor:
        return self.score(self.embed(pictures))

    def load_pretrained(self) -> None:
        """Before training: fetch whatever weights the network starts from."""

    def new_layers(self) -> list[nn.Parameter]:
        """Those added to a backbone, which may learn faster than it."""
        return []

    def attention(self, pictures: Tensor) -> tuple[Tensor, Tensor] | None:
        """Figure 9: what the encoder sees in 0..1, and its attention (clips, frames, h, w)."""
        return None

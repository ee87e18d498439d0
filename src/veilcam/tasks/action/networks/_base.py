"""What every network of the action task offers."""

from abc import ABC, abstractmethod

from torch import Tensor, nn


class ActionNetwork(nn.Module, ABC):
    """Images (clips, frames, 3, height, width) -> embedding -> a score for each label.

    The images are IFNS's residuals with CFSA's weights, or else the frames themselves.
    """

    # Names the weights in `stem`, if it has any and they are frozen. Its output is then cached.
    stem_key: str | None = None

    def stem(self, images: Tensor) -> Tensor:
        """Run the first part of `embed`, which training leaves as it is."""
        return images

    @abstractmethod
    def finish(self, stem: Tensor) -> Tensor:
        """Run the rest of `embed` on the output of `stem`."""

    @abstractmethod
    def score(self, embedding: Tensor) -> Tensor:
        """Return the logits, (clips, labels)."""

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

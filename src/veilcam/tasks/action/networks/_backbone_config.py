"""What a user asks of a backbone, before it is known what the backbone allows."""

from dataclasses import dataclass

FRAMES = 8  # of each window, as in the paper


@dataclass(frozen=True)
class BackboneConfig:
    light: bool = True  # whether to choose a size that suits a CPU, in place of the paper's
    pretrained: bool = True  # whether weights may be downloaded
    resolution: int | None = None  # the side of its input, in pixels
    frozen: int | None = None  # how many of its layers are not trained

"""An example of a surface, which a task hands to the report."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True)
class Preview:
    """One example row of a surface.

    `values` is uint8 (frames, height, width, 3) for pictures, a vector for features or scores,
    or None to show the caption alone.
    """

    values: "np.ndarray | None"
    caption: str

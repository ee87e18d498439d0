"""The order in which training takes its examples."""

from typing import Any

import numpy as np


class EpochSampler:
    """Draws each of `count` examples once in every epoch, and each epoch in a new order."""

    def __init__(self, count: int, random: np.random.Generator) -> None:
        self.count, self.random = count, random
        self._pending: list[int] = []

    def take(self, batch_size: int) -> np.ndarray:
        """Return the indices of the next batch, which may reach into the next epoch."""
        while len(self._pending) < batch_size:
            self._pending += self.random.permutation(self.count).tolist()
        taken = np.array(self._pending[:batch_size])
        del self._pending[:batch_size]
        return taken

    def state(self) -> Any:
        """Return what `restore` needs to draw the same batches from here on, fit for JSON."""
        return self.random.bit_generator.state, list(self._pending)

    def restore(self, state: Any) -> None:
        self.random.bit_generator.state, self._pending = state

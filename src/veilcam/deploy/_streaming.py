"""A causal network as the graph that `watch` calls once for each frame."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from veilcam.tasks.action.networks import MAPS, CausalNetwork, CausalOutputs
from veilcam.watch import LiveModel

_SHOWN = [MAPS.index(name) for name in ("person", "down", "moving")]


class StreamingStep(nn.Module):
    """Each frame is judged as it is and mirrored, and the two answers are averaged."""

    def __init__(self, network: CausalNetwork, size: tuple[int, int]) -> None:
        super().__init__()
        self.network, blank = network.cpu().eval(), torch.zeros(2, 1, *size)
        with torch.no_grad():
            self._shapes = [tuple(part.shape) for part in network.run(blank, blank).memory]
        memory = torch.zeros(sum(map(math.prod, self._shapes)))
        self.example_inputs: tuple[Tensor, ...] = torch.zeros(size), torch.ones(size), memory
        self.eval()

    def forward(self, frame: Tensor, empty: Tensor, memory: Tensor) -> tuple[Tensor, ...]:
        """Return the labels' probabilities, the maps that `watch` uses, and the next `memory`."""
        parts = memory.split([math.prod(shape) for shape in self._shapes])
        frames, rooms = (torch.stack([image, image.flip(-1)])[:, None] for image in (frame, empty))
        outputs = self.network.run(
            frames,
            rooms,
            [part.view(shape) for part, shape in zip(parts, self._shapes, strict=True)],
        )
        return *self._answers(outputs), torch.cat([part.flatten() for part in outputs.memory])

    def error_of(self, exported: LiveModel, frames: np.ndarray) -> float:
        """Return how far the export's last answer, frame by frame, is from torch's on the clip."""
        memory = None
        for frame in frames:
            probabilities, maps, memory = exported.step(frame, frames[0], memory)
        clip = torch.from_numpy(frames)
        views = torch.stack([clip, clip.flip(-1)])
        expected = self._answers(self.network.run(views, views[:, :1]))
        pairs = zip((probabilities, maps), expected, strict=True)
        return max(float(np.abs(found - right.numpy()).max()) for found, right in pairs)

    def _answers(self, outputs: CausalOutputs) -> tuple[Tensor, Tensor]:
        direct, mirrored = outputs.maps[:, -1, _SHOWN]
        logits = self.network.score(outputs.embeddings[:, -1].mean(0))
        return logits.softmax(0), ((direct + mirrored.flip(-1)) / 2).sigmoid()

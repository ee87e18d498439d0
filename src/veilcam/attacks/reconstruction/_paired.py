"""Level C: Restormer trained on pairs of measured and clear images."""

from collections.abc import Iterator
from typing import ClassVar, Literal

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn
from torch.nn import functional

from veilcam.attacks.reconstruction._restormer import STRIDE, build_restormer
from veilcam.formats import Recipe
from veilcam.nn import pick_device, seeded
from veilcam.optics import Optic
from veilcam.training import optimise

# At the published size, one image of 224 x 398 takes many GB, so each is a part of its own.
_PUBLISHED = Recipe(learning_rate=3e-4, weight_decay=1e-4, batch=8, accumulate=8)
# Width, blocks of each level, refinement blocks, heads; then steps and recipe.
_SIZES = {
    "small": ((12, (1, 1, 1, 2), 0, (1, 1, 2, 4)), (600, Recipe(learning_rate=4e-3, batch=2))),
    "paper": ((48, (4, 6, 6, 8), 4, (1, 2, 4, 8)), (20_000, _PUBLISHED)),
}
_LEVEL_SAMPLE = 256


class Paired(BaseModel):
    """Trains Restormer on pairs of measured and clear images, so it runs only within a study.

    It trains with an L1 loss on half of the people, or of the groups if there is no `subject`. The
    small network has width 12 and eight blocks, and the published one width 48 and 44 blocks. Each
    measurement is first given the mean and the spread of the clear images, since glare leaves
    little contrast to start from.

    Behind `film`, the network is also tested on two more layers and on film 30 days older. Those
    rows have `tested_on`, and do not count towards the setting's leakage.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: ClassVar[str] = "paired"
    level: ClassVar[Literal["C"]] = "C"
    size: Literal["small", "paper"] = Field(
        "small",
        description="The network: a small one for a CPU, or the published size, which is the "
        "default with the recipes authors and paper.",
    )
    steps: int | None = Field(
        None,
        ge=1,
        description="Training steps. By default, 600 for the small network and 20,000 for the "
        "other.",
    )

    @classmethod
    def applies_to(cls, optic: Optic) -> bool:
        return optic.imaging and optic.simulated

    @property
    def description(self) -> str:
        steps = self.steps or _SIZES[self.size][1][0]
        return f"Restormer ({self.size} size), trained for {steps} steps on pairs of half the data"

    def fit(
        self, measured: np.ndarray, clear: np.ndarray, among: np.ndarray, seed: int, title: str
    ) -> nn.Module:
        """From the images `among` two stacks of (images, height, width, 3).

        It sees whole images, never mirrored: an optic is neither local nor symmetric.
        """
        layout, (steps, recipe) = _SIZES[self.size]
        random = np.random.default_rng(seed)
        sample = random.permutation(among)[:_LEVEL_SAMPLE]
        with seeded(seed):
            network = _Levelled(
                build_restormer(*layout), _batch(measured[sample]), _batch(clear[sample])
            ).to(pick_device())

        def next_loss() -> Iterator[Tensor]:
            for part in np.split(random.choice(among, recipe.batch), recipe.accumulate):
                loss = functional.l1_loss(network(_batch(measured[part])), _batch(clear[part]))
                yield loss / recipe.accumulate

        optimise(
            network,
            next_loss,
            steps=self.steps or steps,
            recipe=recipe,
            seed=seed,
            description=title,
        )
        return network


class _Levelled(nn.Module):
    """Glare leaves little contrast, so measurements first get the clear images' mean and spread.

    The mean is each pixel's own, which also tells the network where in the frame it is.
    """

    def __init__(self, network: nn.Module, measured: Tensor, clear: Tensor) -> None:
        super().__init__()
        self.network = network
        nn.init.zeros_(network.get_parameter("output.weight"))  # it starts by changing nothing
        self._measured_mean, self._clear_mean = measured.mean(0), clear.mean(0)
        std = (measured - self._measured_mean).std().clamp_min(1e-4)
        self._gain = (clear - self._clear_mean).std() / std

    def forward(self, measured: Tensor) -> Tensor:
        levelled = (measured - self._measured_mean) * self._gain + self._clear_mean
        return self.network(levelled)


def _batch(images: np.ndarray) -> Tensor:
    coded = torch.tensor(images, device=pick_device()).permute(0, 3, 1, 2).contiguous()
    height, width = coded.shape[-2:]
    return functional.pad(coded, (0, -width % STRIDE, 0, -height % STRIDE), "replicate")

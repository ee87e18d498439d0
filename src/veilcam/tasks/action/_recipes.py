"""The ways of training an action model that can be named."""

import math
from typing import Any

from veilcam.formats import Recipe
from veilcam.tasks import RecipeName

_PAPER_EPOCHS = 200
_FULL_SIZE: dict[str, Any] = {"batch": 64, "accumulate": 8, "mixed_precision": True}
_PRESETS = {
    # As in the authors' code; where that is not known, the paper's batch and X-CLIP's decay.
    "authors": Recipe(learning_rate=8e-6, new_layers=10, weight_decay=1e-3, **_FULL_SIZE),
    # Section V-B, which does not say when the rate decays.
    "paper": Recipe(
        optimiser="sgd", learning_rate=0.05, weight_decay=5e-4, schedule="steps", **_FULL_SIZE
    ),
}
# Each model's recipe, and a factor: its default steps are that times the root of the rows.
_LIGHT = {
    "mspnet-small": (Recipe(learning_rate=3e-3), 100),
    "live-small": (Recipe(learning_rate=3e-3), 100),
    "mspnet": (Recipe(learning_rate=1e-4, new_layers=3, batch=8, views=12), 16),
}
_LIGHT_BASELINE = (Recipe(learning_rate=3e-4, new_layers=10, batch=8), 40)


def named_recipe(name: RecipeName, model: str) -> Recipe:
    """Return a preset, or for "light" the recipe that suits `model` on a CPU."""
    return _LIGHT.get(model, _LIGHT_BASELINE)[0] if name == "light" else _PRESETS[name]


def default_action_steps(name: RecipeName, model: str, rows: int, batch: int) -> int:
    if name == "light":
        return round(_LIGHT.get(model, _LIGHT_BASELINE)[1] * math.sqrt(rows))
    return math.ceil(_PAPER_EPOCHS * rows / batch)

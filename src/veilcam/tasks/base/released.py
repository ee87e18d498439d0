"""The stage that hardening inserts after an embedding."""

from typing import Any

import numpy as np
from torch import Tensor

from veilcam.formats import BdqSettings, CodeSettings, ModelSettings
from veilcam.nn import Stage, VectorRelease, as_array, vector_release


def release_encoder(settings: ModelSettings, inputs: int, outputs: int) -> VectorRelease:
    assert settings.release and not isinstance(settings.release, BdqSettings)
    return vector_release(settings.release, inputs, outputs)


def release_stage(settings: ModelSettings, network: Any) -> Stage:
    """Return the stage that runs `network.release` on the embedding."""

    def as_stored(released: Tensor) -> np.ndarray:
        # Whole numbers are stored as such, which also brings the audit's attackers for tokens.
        return as_array(released.long() if isinstance(settings.release, CodeSettings) else released)

    return Stage("released", "embedding", lambda x: network.release(x), True, as_stored)

"""One clip at every surface, for the report."""

import numpy as np

from veilcam.models import Footage, Model, surface_of
from veilcam.report import Preview

_WITHHELD = "Not shown: this would be a clear picture. `--show-clear` includes it."


def previews(model: Model, footage: Footage, show_clear: bool) -> dict[str, Preview]:
    scores = surface_of(model, footage, "scores")
    shown = {"sensor": Preview(None, _WITHHELD), "residual": Preview(None, _WITHHELD)}
    if show_clear or footage.optic.hides_detail:
        sensor, residual = (surface_of(model, footage, name) for name in shown)
        shown["sensor"] = Preview(_bytes(sensor), f"A clip labelled {footage.row.label}.")
        shown["residual"] = Preview(
            _bytes(residual / max(float(np.quantile(residual, 0.998)), 1e-6)),
            "Brightened. Red: against the earlier frame; green: the later; blue: the mean.",
        )
    embedding = surface_of(model, footage, "embedding")
    return shown | {
        "embedding": Preview(embedding, f"{len(embedding)} numbers."),
        "scores": Preview(
            scores, "From the final model, which may have been trained on this clip."
        ),
        "label": Preview(None, model.settings.labels[scores.argmax()]),
    }


def _bytes(pictures: np.ndarray) -> np.ndarray:
    return np.rint(255 * pictures.clip(0, 1)).astype(np.uint8)

"""Use a trained model: predict a label, or tap a surface of its chain."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from veilcam._errors import InputError, warn
from veilcam._files import refuse_to_overwrite, staged
from veilcam._progress import track
from veilcam.data import load_dataset
from veilcam.formats import Tapped
from veilcam.media import probe, read_frames, sidecar_path
from veilcam.models._footage import Footage, to_grey
from veilcam.models._model import Model, residual_stills
from veilcam.optics import Optic, create_optic

# Each surface with the one that it is computed from.
SURFACES = {
    "sensor": None,
    "residual": "sensor",
    "embedding": "residual",
    "scores": "embedding",
    "label": "scores",
}


@dataclass(frozen=True)
class Prediction:
    path: str
    label: str
    score: float
    scores: dict[str, float]


def predict(
    model: str | Path, inputs: str | Path | Iterable[str | Path], *, simulate: bool = False
) -> list[Prediction]:
    """Label each recording as a whole. Nothing is cached.

    With `simulate`, the inputs are clear footage and first pass through the model's own optic.
    """
    loaded = Model.load(Path(model))
    paths = [str(inputs)] if isinstance(inputs, str | Path) else [str(one) for one in inputs]
    _check_inputs(paths)
    optic, shape = _optic(loaded, simulate), loaded.architecture
    predictions = []
    for path in track(paths, "Predicting", len(paths)):
        frames = read_frames(
            Path(path), longest_side=max(shape.working_size), max_fps=shape.max_fps
        )
        sensor = optic.record(frames, seed=loaded.settings.seed, clip=Path(path).name)
        shares = loaded.score(loaded.embed(to_grey(sensor, shape.input_size))[None])[0]
        scores = dict(zip(loaded.settings.labels, shares.tolist(), strict=True))
        label = loaded.settings.labels[shares.argmax()]
        predictions.append(Prediction(path, label, scores[label], scores))
    return predictions


def tap(
    model: str | Path, data: str | Path, surface: str, out: str | Path, *, simulate: bool = False
) -> None:
    """Write one surface of the model's chain to `.npy`: a row for each row of `data`, in order."""
    out = Path(out)
    if surface not in SURFACES:
        raise InputError(f"surface {surface!r} is unknown. Use one of {', '.join(SURFACES)}.")
    if out.suffix != ".npy":
        raise InputError(f"{out}: a surface is written as .npy. Give a name that ends so.")
    loaded = Model.load(Path(model))
    dataset = load_dataset(Path(data), require=())
    refuse_to_overwrite(out, [dataset.source, *(row.path for row in dataset.rows if row.path)])
    Tapped.refuse_to_replace_others(sidecar_path(out))
    optic, settings = _optic(loaded, simulate), loaded.settings

    with staged(out) as draft, draft.open("wb") as stream:
        for index, row in enumerate(track(dataset.rows, f"Tapping {surface}", len(dataset.rows))):
            values = surface_of(
                loaded, Footage(row, optic, loaded.architecture, settings.seed), surface
            )
            if index == 0:
                header = {"descr": values.dtype.str, "shape": (len(dataset.rows), *values.shape)}
                np.lib.format.write_array_header_1_0(stream, header | {"fortran_order": False})
            stream.write(values.tobytes())
    Tapped(surface=surface, optic=settings.optic, labels=settings.labels).save(sidecar_path(out))


def surface_of(model: Model, footage: Footage, surface: str) -> np.ndarray:
    if surface == "sensor":
        return footage.sensor_stills()
    if surface == "residual":
        return residual_stills(footage.grey, model.settings)
    embedding = model.embed(footage.grey)
    if surface == "embedding":
        return embedding
    scores: np.ndarray = model.score(embedding[None])[0]
    return scores if surface == "scores" else np.array(scores.argmax())


def _optic(model: Model, simulate: bool) -> Optic:
    return create_optic(model.settings.resolved_optic if simulate else "captured")


def _check_inputs(paths: list[str]) -> None:
    problems = []
    for path in paths:
        try:
            if probe(Path(path)).still:
                warn(f"{path}: a still has no motion to recognise, so its label means little.")
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))

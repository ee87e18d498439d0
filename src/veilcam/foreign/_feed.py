"""The user's inputs, as files or arrays, through a model in the order of the labels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from veilcam.audit import ModuleRun, in_batches
from veilcam.core.errors import InputError, warn
from veilcam.core.progress import track
from veilcam.data import Dataset, Row, read_stills
from veilcam.data.features import as_array, image_rows, read_features
from veilcam.foreign._images import batched, holds_stills, preparer, stills_of
from veilcam.foreign._model import Model, Prepare, doubted
from veilcam.formats import Preprocessing
from veilcam.media import IMAGE_SUFFIXES

_ASSUMED = (
    "The model's preprocessing is unknown, so images went in as {}. If it expects others, a failed "
    "attack shows nothing. State them with --scale, --mean, --std and --channels, or in Python "
    "with `preprocessing`."
)
_FIRST_FRAMES = (
    "The model saw only the first frame of each recording, which may show nobody. "
    "Give images, or a `start` for each row."
)


def run_model(
    model: Model,
    inputs: Any,
    layers: Sequence[str],
    stated: Preprocessing,
    seed: int,
    dataset: Dataset,
) -> ModuleRun:
    """Run `model` on the input of each label.

    An array goes in as it is, unless it holds images and either a preprocessing is stated or a
    named model could not take it. A model that may have been fed wrongly gets a doubt.

    Args:
        model: From `open_model`.
        inputs: A folder or a table of images, a .npy or .npz file, or what `in_batches` takes.
            None stands for the images in the labels' `path` column.
        layers: What to tap. With none, the model's outputs.
        stated: What the user said of the preprocessing of images.
        seed: Draws the noise of the similar inputs.
        dataset: The labels.
    """
    source = Path(inputs) if isinstance(inputs, str | Path) else None
    if source and not source.exists():
        raise InputError(f"{source}: no such file or folder. Check the path.")
    if source and source.is_file() and source.suffix.lower() in (".npy", ".npz"):
        inputs = _arrays(source)
    images: Iterator[np.ndarray] | None
    if inputs is None or isinstance(inputs, str | Path):
        rows, doubts = _rows(source, dataset)
        images = read_stills(rows)
    else:
        _check_count(inputs, source or "inputs", dataset)
        images, doubts = _stills(inputs, model, stated), []
    batches: Iterable[Any]
    if images is None:
        batches = in_batches(inputs)
        total = None if isinstance(batches, Iterator) else getattr(batches, "__len__", None)
        batches = track(batches, "Running the model" * bool(total), total and total())
    else:
        prepare = _preparation(model, stated)
        if model.description.inputs == "assumed":
            doubts.append(_ASSUMED.format(model.description.preprocessing))
        batches = batched(map(prepare, track(images, "Running the model", len(dataset.rows))))
    for doubt in doubts:
        warn(doubt)
    ran = doubted(model.run(batches, layers, seed), doubts)
    return replace(ran, model=model.description)


def _arrays(file: Path) -> np.ndarray | dict[str, np.ndarray]:
    arrays = {
        name: column.values for name, columns in read_features(file).items() for column in columns
    }
    return next(iter(arrays.values())) if len(arrays) == 1 else arrays


def _rows(source: Path | None, dataset: Dataset) -> tuple[Sequence[Row], list[str]]:
    rows: Sequence[Row]
    if source:
        rows, _, doubts = image_rows(source, dataset)
    else:
        rows, doubts = dataset.rows, []
    paths = [row.path for row in rows if row.path]
    if len(paths) < len(rows):
        raise InputError(
            f"{dataset.source}: has no `path` in every row, so the model has no inputs. "
            "Fill in that column, or add --inputs."
        )
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(
            f"{source or dataset.source}: {len(missing)} of its images are missing, such as "
            f"{missing[0]}. Correct the paths, or name their folder with --inputs."
        )
    clips = (
        path.suffix.lower() not in IMAGE_SUFFIXES and row.start is None and row.sample is None
        for path, row in zip(paths, rows, strict=True)
    )
    return rows, doubts + [_FIRST_FRAMES] * any(clips)


def _check_count(inputs: Any, source: object, dataset: Dataset) -> None:
    """Batches can be counted only after the run, and are checked then."""
    if isinstance(inputs, Mapping | Tensor | np.ndarray):
        arrays = inputs.values() if isinstance(inputs, Mapping) else [inputs]
        count = max((len(values) for values in arrays if np.ndim(values)), default=0)
        if count != len(dataset.rows):
            raise InputError(
                f"{source}: has {count:,} rows, but {dataset.source} has {len(dataset.rows):,}. "
                "Give one input for each row."
            )


def _stills(inputs: Any, model: Model, stated: Preprocessing) -> Iterator[np.ndarray] | None:
    """The images of an array that is to be preprocessed. Any other goes in as it is."""
    asked = bool(stated.model_fields_set)
    if not (asked or model.own_preprocessing):
        return None
    if isinstance(inputs, Tensor | np.ndarray) and holds_stills(array := as_array(inputs)):
        # Both libraries take floats with their channels first, so no other form can be meant as is.
        is_ready = array.dtype != np.uint8 and array.ndim == 4 and array.shape[1] in (1, 3)
        return stills_of(array) if asked or not is_ready else None
    if asked:
        raise InputError(
            "preprocessing: applies to image files and to one array of images, and these inputs "
            "are neither. Leave it out, and prepare them yourself."
        )
    return None


def _preparation(model: Model, stated: Preprocessing) -> Prepare:
    """Choose the preprocessing of images, and note it in the model's description."""
    description = model.description
    if model.own_preprocessing:
        if stated.model_fields_set:
            raise InputError(
                f"model {description.name}: has its own preprocessing. "
                f"Leave out {', '.join(sorted(stated.model_fields_set))}."
            )
        description.inputs = "own"
        return model.own_preprocessing
    description.preprocessing, dtype = model.image_input(stated)
    # A size or a channel order alone says nothing of the range that the model expects.
    description.inputs = (
        "stated" if stated.model_fields_set & {"scale", "mean", "std"} else "assumed"
    )
    return preparer(description.preprocessing, dtype)

"""Use a trained model: predict, or tap a surface of its chain."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from veilcam._errors import InputError, printable, warn
from veilcam._files import check_writable, refuse_to_overwrite, staged
from veilcam._progress import track
from veilcam._publishing import Publisher, required_policy, untimed
from veilcam.data import MOST_CHARACTERS, load_dataset
from veilcam.formats import BdqSettings, Policy, Tapped
from veilcam.media import probe, sidecar_path
from veilcam.models._action import ActionModel
from veilcam.models._describe import DescribeModel, Reply
from veilcam.models._gaze import GazeModel
from veilcam.models._model import Model, Prediction, read_settings
from veilcam.models._released import BdqModel, ReleasedActionModel, ReleasedGazeModel
from veilcam.optics import Optic, create_optic, read_readings, recorded_origin, same_patterns

_KINDS: dict[str, type[Model[Any]]] = {
    "action": ActionModel,
    "gaze": GazeModel,
    "describe": DescribeModel,
}
_RELEASING: dict[str, type[Model[Any]]] = {"action": ReleasedActionModel, "gaze": ReleasedGazeModel}


def load_model(folder: Path) -> Model[Any]:
    settings = read_settings(folder)
    if isinstance(settings.release, BdqSettings):
        return BdqModel.load(folder)
    return (_RELEASING if settings.release else _KINDS)[settings.task].load(folder)


def output_policy(model: str | Path) -> Publisher:
    """The policy that `harden` chose for a model, to apply to one stream of its labels."""
    return Publisher(required_policy(read_settings(Path(model)).policy, model))


def predict(
    model: str | Path,
    inputs: str | Path | Iterable[str | Path],
    *,
    simulate: bool = False,
    labels: str | Iterable[str] | None = None,
    policy: bool = False,
) -> list[Prediction]:
    """Label each recording as a whole, or estimate the gaze in each picture. Nothing is cached.

    With `simulate`, the inputs are clear footage and first pass through the model's own optic.
    An `mspnet` can choose among other `labels` than it was trained on: a list, or "a,b".
    With `policy`, each input is one release under the model's output policy.
    """
    loaded = load_model(Path(model))
    paths = [str(inputs)] if isinstance(inputs, str | Path) else [str(one) for one in inputs]
    _check_inputs(paths, loaded, simulate)
    if labels is not None:
        if not isinstance(loaded, ActionModel):
            raise InputError(f"{model}: is not for the task action. Leave the labels out.")
        loaded = loaded.relabelled(_checked_labels(labels))
    optic = _optic(loaded, simulate)
    rules = required_policy(loaded.settings.policy, model) if policy else None
    if rules and len(paths) > rules.releases:
        warn(
            f"The policy allows {rules.releases} releases of one visit. If these {len(paths)} show "
            f"one person, they spend an epsilon of {len(paths) * rules.epsilon:g}."
        )
    found = [
        replace(loaded.predict(path, optic), path=printable(path))
        for path in track(paths, "Predicting", len(paths))
    ]
    return [_published(one, rules) for one in found] if rules else found


def _published(prediction: Prediction, policy: Policy) -> Prediction:
    label = untimed(policy, prediction.label)
    yaw, pitch = policy.gazes.get(label, (None, None))
    return Prediction(prediction.path, label, None, yaw=yaw, pitch=pitch)


def ask(model: str | Path, source: str | Path, question: str, *, simulate: bool = False) -> Reply:
    """Put a question to a `describe` model about a still, a clip or readings. Nothing is cached.

    With `simulate`, the source is clear footage and first passes through the model's own optic.
    """
    if not question.strip() or len(question) > MOST_CHARACTERS:
        raise InputError(f"A question takes 1 to {MOST_CHARACTERS} characters. Reword it.")
    if (task := read_settings(Path(model)).task) != "describe":
        raise InputError(
            f"{model}: is for the task {task}, and answers no questions. "
            "Use `veilcam predict`, or train a model with --task describe."
        )
    loaded = DescribeModel.load(Path(model))
    _check_inputs([str(source)], loaded, simulate)
    return loaded.ask(Path(source), printable(question), _optic(loaded, simulate))


def tap(
    model: str | Path, data: str | Path, surface: str, *, out: str | Path, simulate: bool = False
) -> None:
    """Write one surface of the model's chain to `.npy`: a row for each row of `data`, in order."""
    out, loaded = Path(out), load_model(Path(model))
    if surface not in loaded.surfaces:
        raise InputError(f"{model}: has no surface {surface!r}. Use {', '.join(loaded.surfaces)}.")
    if out.suffix != ".npy":
        raise InputError(f"{out}: a surface is written as .npy. Give a name that ends so.")
    if not (simulate or loaded.optic.imaging):
        raise InputError(
            f"{model}: is for a single pixel, and a table names pictures, not readings. "
            "Add --simulate to tap clear footage."
        )
    dataset = load_dataset(Path(data), require=())
    rows, settings = dataset.rows, loaded.settings
    recordings = {row.path for row in rows if row.path}
    refuse_to_overwrite(out, [dataset.source, *loaded.optic.files, *recordings])
    check_writable(out)
    Tapped.refuse_to_replace_others(sidecar_path(out))

    policy = settings.policy if surface == "published" else None
    tapped = loaded.tap(loaded.TOKEN if policy else surface, rows, _optic(loaded, simulate))
    if policy:
        names = (list(policy.merged)[token] for token in tapped)
        tapped = (np.array(policy.labels.index(untimed(policy, name))) for name in names)
    with staged(out) as draft, draft.open("wb") as stream:
        for index, values in enumerate(track(tapped, f"Tapping {surface}", len(rows))):
            if index == 0:
                header = {"descr": values.dtype.str, "shape": (len(rows), *values.shape)}
                np.lib.format.write_array_header_1_0(stream, header | {"fortran_order": False})
            stream.write(values.tobytes())
    labels = policy.labels if policy else settings.labels
    Tapped(surface=surface, optic=settings.optic, labels=labels).save(sidecar_path(out))


def _checked_labels(labels: str | Iterable[str]) -> list[str]:
    texts = labels.split(",") if isinstance(labels, str) else labels
    distinct = list(dict.fromkeys(filter(None, (printable(text).strip() for text in texts))))
    if len(distinct) < 2:
        raise InputError(
            'Give at least two labels to choose among, such as "falling,sitting down".'
        )
    return distinct


def _optic(model: Model[Any], simulate: bool) -> Optic:
    return model.optic if simulate else create_optic("captured")


def _check_readings(model: Model[Any], path: Path) -> None:
    next(read_readings(path, model.optic))
    origin, camera = recorded_origin(path), model.optic.bucket
    if origin and not same_patterns(origin, camera):
        raise InputError(
            f"{path}: was recorded with --optic {origin.spec} --seed {origin.seed}, whose patterns "
            f"are not the model's. Use --optic {model.settings.optic} --seed {model.settings.seed}."
        )
    if not origin and not camera.reference:
        warn(
            f"{path}: is taken as calibrated, with white at 1 and patterns of unit energy. "
            "For readings in other units, train with the optic's key reference=PATH."
        )


def _check_inputs(paths: list[str], model: Model[Any], simulate: bool) -> None:
    check = probe if simulate or model.optic.imaging else partial(_check_readings, model)
    problems = []
    for path in paths:
        try:
            check(Path(path))
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))

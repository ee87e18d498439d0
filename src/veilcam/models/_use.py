"""Use a trained model: predict, or tap a surface of its pipeline."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from veilcam.core.cache_folder import temporary_frames
from veilcam.core.errors import InputError, printable, warn
from veilcam.core.progress import track
from veilcam.core.shareable import shareable_spec
from veilcam.data import MOST_CHARACTERS, Row, load_dataset
from veilcam.formats import Policy, Tapped
from veilcam.media import MEDIA_SUFFIXES, probe, sidecar_path
from veilcam.models._clear_footage import looks_clear
from veilcam.optics import Optic, create_optic, read_readings, recorded_origin, same_patterns
from veilcam.outputs import Output, Publisher, not_newer_than, required_policy, untimed
from veilcam.tasks import TASKS
from veilcam.tasks.base.model import Model, Prediction, Reply, read_settings


def load_model(folder: Path) -> Model[Any]:
    return _class_of(folder).load(folder)


def _class_of(folder: Path) -> type[Model[Any]]:
    return TASKS[read_settings(folder).task].model_class


def output_policy(model: str | Path) -> Publisher:
    """Return the policy that `harden` chose for a model, to apply to one stream of its labels.

    Args:
        model: The folder of a hardened model.

    Returns:
        A new `Publisher`, whose `publish(label, time_s)` gives what may be released, or None.
    """
    return Publisher(required_policy(read_settings(Path(model)).policy, model))


def predict(
    model: str | Path,
    inputs: str | Path | Iterable[str | Path],
    *,
    simulate: bool = False,
    labels: str | Iterable[str] | None = None,
    policy: bool = False,
    allow_sharp: bool = False,
) -> list[Prediction]:
    """Label each recording as a whole, or estimate the gaze in each image. Nothing is cached.

    Args:
        model: A model's folder.
        inputs: Recordings from the covered camera. Clear footage is refused.
        simulate: The inputs are clear footage, and first pass through the model's own optic.
        labels: For an `mspnet`, others to choose among than it was trained on: a list, or "a,b".
        policy: Each input is one release under the model's output policy.
        allow_sharp: Take inputs that look clear as coming from the covered camera all the same.

    Returns:
        A `Prediction` for each input, in order, with its `label`, `score` and all `scores`.

    >>> [found] = predict("model", "clip.mp4", simulate=True)  # doctest: +SKIP
    >>> found.label  # doctest: +SKIP
    'fall'
    """
    loaded = load_model(Path(model))
    paths = [str(inputs)] if isinstance(inputs, str | Path) else list(map(str, inputs))
    if labels is not None:
        loaded = loaded.relabelled(_checked_labels(labels))
    optic = _optic(loaded, simulate)
    rules = required_policy(loaded.settings.policy, model) if policy else None
    _check_inputs(paths, loaded, simulate, allow_sharp)
    if rules and len(paths) > rules.releases:
        warn(
            f"The policy allows {rules.releases} releases of one visit. If these {len(paths)} show "
            f"one person, they spend an epsilon of {len(paths) * rules.epsilon:g}."
        )
    found = [
        replace(loaded.predict(path, optic), path=printable(path))
        for path in track(paths, "Predicting", len(paths))
    ]
    return [_published(prediction, rules) for prediction in found] if rules else found


def _published(prediction: Prediction, policy: Policy) -> Prediction:
    label = untimed(policy, prediction.label)
    yaw, pitch = policy.gazes.get(label, (None, None))
    return Prediction(prediction.path, label, None, yaw=yaw, pitch=pitch)


def ask(
    model: str | Path,
    source: str | Path,
    question: str,
    *,
    simulate: bool = False,
    allow_sharp: bool = False,
) -> Reply:
    """Put a question to a `describe` model about a still, a clip or readings. Nothing is cached.

    A qualified question, such as "How many people are sitting?", counts as a free one. A kind that
    the model was not taught goes to the untuned backbone, and that answer is not audited. A clip
    gives the middle frame of each quarter; a model that was trained on stills lets them vote.

    Args:
        model: A model's folder.
        source: A recording from the covered camera. Clear footage is refused.
        question: "anomaly", "count", "scene" or "activity", or any question in words.
        simulate: The source is clear footage, and first passes through the model's own optic.
        allow_sharp: Take a source that looks clear as coming from the covered camera all the same.

    Returns:
        A `Reply`, with the `text` that the model gave and its typed `answer`.
    """
    if not question.strip() or len(question) > MOST_CHARACTERS:
        raise InputError(f"A question takes 1 to {MOST_CHARACTERS} characters. Reword it.")
    if not _class_of(Path(model)).ANSWERS_QUESTIONS:
        task = read_settings(Path(model)).task
        raise InputError(
            f"{model}: is for the task {task}, and answers no questions. "
            "Use `veilcam predict`, or train a model with --task describe."
        )
    loaded = load_model(Path(model))
    _check_inputs([str(source)], loaded, simulate, allow_sharp)
    return loaded.ask(Path(source), printable(question), _optic(loaded, simulate))


@temporary_frames()
def tap(
    model: str | Path,
    data: str | Path,
    surface: str,
    *,
    out: str | Path,
    simulate: bool = False,
    allow_sharp: bool = False,
) -> None:
    """Write one surface of the model's pipeline to `.npy`: a row for each row of `data`, in order.

    Args:
        model: A model's folder.
        data: A table or folder of recordings from the covered camera. Clear footage is refused.
        surface: Such as "sensor", "embedding" or "label".
        out: The `.npy` file. A JSON file beside it names the labels.
        simulate: The data is clear footage, and first passes through the model's own optic.
        allow_sharp: Take data that looks clear as coming from the covered camera all the same.
    """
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
    sidecar = sidecar_path(out)

    def earlier_output() -> list[str]:
        Tapped.load(sidecar)
        return not_newer_than(sidecar, [out.name])

    read = [dataset.source, *loaded.optic.files, *recordings]
    output = Output.files(out, sidecar, "tap", inputs=read, recognise=earlier_output)
    if not (simulate or allow_sharp):
        _refuse_clear_footage(loaded, rows, dataset.source)

    policy = settings.policy if surface == "published" else None
    tapped = loaded.tap(loaded.TOKEN if policy else surface, rows, _optic(loaded, simulate))
    if policy:
        names = (list(policy.merged)[token] for token in tapped)
        tapped = (np.array(policy.labels.index(untimed(policy, name))) for name in names)
    labels = policy.labels if policy else settings.labels
    with output.writing() as draft, (draft / out.name).open("wb") as stream:
        for index, values in enumerate(track(tapped, f"Tapping {surface}", len(rows))):
            if index == 0:
                header = {"descr": values.dtype.str, "shape": (len(rows), *values.shape)}
                np.lib.format.write_array_header_1_0(stream, header | {"fortran_order": False})
            stream.write(values.tobytes())
        optic = shareable_spec(settings.optic)
        Tapped(surface=surface, optic=optic, labels=labels).save(draft / sidecar.name)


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
    if path.is_dir() or path.suffix.lower() in set(MEDIA_SUFFIXES) - {".npy"}:
        raise InputError(
            f"{path}: holds pictures, and the model takes a single pixel's readings. "
            "Add --simulate to pass clear footage through its optic."
        )
    next(read_readings(path, model.optic))
    origin, camera = recorded_origin(path), model.optic.bucket
    if origin and not same_patterns(origin, camera):
        raise InputError(
            f"{path}: was recorded with --optic {origin.spec} --seed {origin.seed}, whose patterns "
            f"are not the model's. Use --optic {model.settings.optic} --seed {model.settings.seed}."
        )
    if not origin and not camera.reference:
        warn(
            "is taken as calibrated, with white at 1 and patterns of unit energy. "
            "For readings in other units, train with the optic's key reference=PATH.",
            about=path,
        )


def _refuse_clear_footage(model: Model[Any], rows: Sequence[Row], source: Path) -> None:
    if "clean" not in model.settings.augment and looks_clear(rows, model.optic):
        raise InputError(
            f"{source}: looks like clear footage, and the model was trained behind "
            f"{model.settings.optic}, so its answers would mean nothing. Add --simulate to pass "
            "it through that optic, or --allow-sharp if it really was recorded behind it."
        )


def _check_inputs(paths: list[str], model: Model[Any], simulate: bool, allow_sharp: bool) -> None:
    def check(path: Path) -> None:
        if not (simulate or model.optic.imaging):
            _check_readings(model, path)
            return
        probe(path)
        if not (simulate or allow_sharp):
            _refuse_clear_footage(model, [Row(line=1, path=path, group=str(path))], path)

    problems = []
    for path in paths:
        try:
            check(Path(path))
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))

"""The networks of every task."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from veilcam.core.errors import InputError
from veilcam.core.registry import BUILT_IN
from veilcam.listing._fields import option_of, summary_of
from veilcam.listing._records import Listing, ModelInfo, Parameter
from veilcam.listing._selection import described, listing_of
from veilcam.tasks import TASKS, StudyOptions

if TYPE_CHECKING:
    from veilcam.tasks.base.architectures import Architecture

_BACKBONE_OPTIONS = ("backbone", "resolution")  # a model without one refuses them


def list_models(name: str = "*", *, task: str | None = None) -> Listing[ModelInfo]:
    """List the networks that `model` can name, yours and plugins included. None is built.

    Args:
        name: Only the one of this name, or those that match a pattern such as "mspnet*".
        task: Only those of this task, such as "gaze".

    >>> list_models(task="gaze").names
    ['gaze-small', 'gaze-vit-tiny']
    >>> list_models()["tsm"].backbone
    'resnet18.a1_in1k'
    """
    if task is not None and TASKS[task].model is None:
        raise InputError(f"The task {task!r} has no model. Name another, or leave the task out.")
    entries, known = [], []
    for task_name in TASKS if task is None else [task]:
        origin = TASKS.origin(task_name)
        try:
            architectures = _architectures(task_name)
        except Exception as error:  # a plugin's module may raise anything when it is imported
            if origin == BUILT_IN:
                raise
            cause = f"its task does not load ({type(error).__name__}: {error})"
            blank = ModelInfo(name=task_name, task=task_name, origin=origin, broken=cause)
            entries += [blank] * (name in ("*", task_name))
            continue
        known += list(architectures)
        entries += [
            replace(entry, origin=origin) if entry.origin == BUILT_IN else entry
            for entry in models_of(task_name, name)
        ]
    return listing_of(entries, "model", name, known)


def models_of(task: str, pattern: str) -> Iterator[ModelInfo]:
    """Yield the models of `task` whose names match `pattern`."""
    blank = partial(ModelInfo, task=task)
    return described(_architectures(task), pattern, partial(_describe, task), blank)


def _architectures(task: str) -> Mapping[str, "Architecture"]:
    return TASKS[task].model_class.ARCHITECTURES if TASKS[task].model else {}


def _describe(task: str, name: str, architecture: "Architecture") -> ModelInfo:
    # A user's own module is its own backbone, and goes by the model's name.
    backbone = None if architecture.backbone == name else architecture.backbone
    return ModelInfo(
        name=name,
        summary=summary_of(architecture.description),
        parameters={option.name: option for option in _options(task, architecture)},
        task=task,
        default=name == next(iter(_architectures(task))),
        backbone=backbone,
        downloads=backbone is not None,
    )


def _options(task: str, architecture: "Architecture") -> Iterator[Parameter]:
    """Yield the task's options that bear on training alone, and not on how it is measured."""
    options = TASKS[task].options
    for key in options.fields_for("no-measure"):
        if key in ("model", *StudyOptions.model_fields) or key not in options.fields_for("train"):
            continue
        if key == "frozen":
            yield from [option_of(options, key)] * architecture.freezes
        elif key not in _BACKBONE_OPTIONS:
            option = option_of(options, key, f"the {task} models")
            yield replace(option, default=architecture.defaults.get(key, option.default))
        elif architecture.backbone:
            yield option_of(options, key, f"the backbones of {task} models")

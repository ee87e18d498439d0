"""From a study's options to the settings of an action model, checked before any long work."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import Any, get_args

from veilcam.core.errors import InputError, warn
from veilcam.core.shareable import shareable_spec
from veilcam.formats import (
    MAX_ASPECT_RATIO,
    RESIDUALS,
    Ablation,
    Detector,
    Encoder,
    ModelSettings,
    Recipe,
)
from veilcam.media import MediaInfo
from veilcam.nn import load_detector, locate_weights, public_name
from veilcam.tasks.action._recipes import default_action_steps, named_recipe
from veilcam.tasks.action.architectures import MODELS, USUAL_ASPECT_RATIO, action_shape
from veilcam.tasks.action.networks._base import BackboneConfig
from veilcam.tasks.action.networks._image_text import label_vectors
from veilcam.tasks.action.options import ActionOptions
from veilcam.tasks.base.architectures import Architecture

_RECIPE_OPTIONS = {"batch", "accumulate", "learning_rate", "mixed_precision"}


@dataclass(frozen=True)
class ActionPlan:
    model: str
    encoder: Encoder | None
    without: list[Ablation]
    align: bool
    detector: Detector | None
    recipe: Recipe
    steps: int

    @property
    def shape(self) -> Architecture:
        return action_shape(ModelSettings.model_construct(**vars(self)))

    @property
    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "model"}


def plan_action(
    options: ActionOptions, rows: int, processes: int = 1, *, files: Sequence[MediaInfo] = ()
) -> ActionPlan:
    """Return the model that `options` ask for.

    Args:
        options: Their `model` may be `name:backbone`.
        rows: How many may be trained on.
        processes: Those that share each batch.
        files: The footage, whose shape a backbone's frames keep.
    """
    name, _, backbone = (options.model or "").partition(":")
    light = options.recipe == "light"
    shape = MODELS[model := name or (next(iter(MODELS)) if light else "mspnet")]
    if backbone and options.backbone:
        raise InputError(f"model {options.model!r} names a backbone already. Leave one out.")
    backbone = backbone or options.backbone or ""
    encoder = None
    if shape.plan and shape.backbone:
        config = BackboneConfig(light, options.pretrained, options.resolution, options.frozen)
        encoder = shape.plan(backbone or shape.backbone, config)
        encoder = encoder.model_copy(update={"aspect_ratio": _aspect_ratio(files)})
    elif backbone or options.resolution or options.frozen:
        raise InputError(
            f"{model} has one size and no backbone. Leave backbone, resolution and frozen out, "
            "or add --model mspnet."
        )
    changes = options.model_dump(include=_RECIPE_OPTIONS, exclude_none=True)
    recipe = named_recipe(options.recipe, model).model_copy(update=changes)
    if processes > 1:
        recipe = _divided_among(recipe, processes)
    from_scratch = not encoder or encoder.pretrained is False
    if options.recipe == "authors" and from_scratch and not options.learning_rate:
        warn(
            f"{model} starts from no pretrained weights, and will hardly learn at the rate of the "
            "recipe `authors`. Give --learning-rate, or use another recipe."
        )
    crops = shape.crops and (light or not encoder)
    return ActionPlan(
        model,
        encoder,
        _left_out(options, crops, on_frames=shape.colour),
        options.align,
        _detector(options),
        recipe,
        options.steps or default_action_steps(options.recipe, model, rows, recipe.batch),
    )


def check_labels(plan: ActionPlan, labels: Sequence[str]) -> None:
    """Refuse labels that the model cannot read now, and not after the data has been recorded."""
    if plan.encoder and plan.encoder.towers:
        label_vectors(plan.encoder, labels)
        if all(re.fullmatch(r"[A-Za-z]?\d+", label) for label in labels):
            warn(
                "mspnet reads labels as text, and these are codes. Give the classes' names in "
                "the table, or in a label_map.txt beside a benchmark's lists.",
                details=f"The first is {labels[0]!r}.",
            )


def _aspect_ratio(files: Sequence[MediaInfo]) -> float | None:
    """Return the footage's usual shape, if at 4:3 its short side would be decoded too small."""
    ratio = median_low([file.width / file.height for file in files] or [1])
    if max(ratio, 1 / ratio) <= USUAL_ASPECT_RATIO:
        return None
    return min(max(ratio, 1 / MAX_ASPECT_RATIO), MAX_ASPECT_RATIO)


def _divided_among(recipe: Recipe, processes: int) -> Recipe:
    """The same batch, in as many parts for each process as for the next."""
    if recipe.batch < processes:
        raise InputError(
            f"A batch of {recipe.batch} cannot be shared by {processes} processes. Raise --batch."
        )
    return recipe.model_copy(update={"accumulate": -(-recipe.accumulate // processes) * processes})


def _left_out(options: ActionOptions, crops: bool, *, on_frames: bool) -> list[Ablation]:
    without = set(options.without)
    if without >= set(RESIDUALS):
        raise InputError("Without all three residuals nothing is left. Use --without ifns.")
    # A crop that follows the detector moves the room, which IFNS needs to be still.
    if options.detector and options.align:
        raise InputError("A detector's crop cannot be aligned. Leave one of the two out.")
    if on_frames or "ifns" in without or options.detector:
        without = {"ifns", "cfsa", "crop"}
    if not crops:
        without.add("crop")
    return [part for part in get_args(Ablation) if part in without]


def _detector(options: ActionOptions) -> Detector | None:
    if not options.detector:
        return None
    name, revision = locate_weights(options.detector, options.pretrained, "detector")
    load_detector(name, revision)
    return Detector(name=name, revision=revision)


def backbone_in_words(encoder: Encoder) -> str:
    return public_name(encoder.backbone) + ", from scratch" * (encoder.pretrained is False)


def variant_in_words(settings: ModelSettings, recipe: str) -> str | None:
    """How a model and its training depart from `mspnet-small` as it comes."""
    encoder, detector = settings.encoder, settings.detector
    towers = encoder and encoder.towers
    augment = " and ".join(map(shareable_spec, settings.augment))
    parts = [
        recipe != "light" and f"recipe {recipe}",
        encoder and f"{encoder.resolution} pixels",
        towers and f"{towers.frozen} of {towers.depth} layers frozen",
        detector and f"after the detector {public_name(detector.name)}",
        settings.without and f"without {', '.join(settings.without)}",
        settings.align and "frames aligned",
        settings.augment and f"also trained through {augment}",
    ]
    return "; ".join(part for part in parts if isinstance(part, str)) or None

"""The options of the action task."""

from functools import partial

from veilcam.formats import Ablation, Several, option
from veilcam.tasks import (
    AccuracyOptions,
    BackboneOptions,
    LearningRateOptions,
    MirrorOptions,
    ModelOptions,
    TrainingOptions,
)

STEP_S = 4 / 30  # Liu et al., Table XII

# `harden` builds its encoders on a model as it comes.
_variant = partial(option, not_for=["harden"])
_measured = partial(option, not_for=["harden", "no-measure"])


class RecipeOptions(TrainingOptions):
    """How a video model is trained, whether it recognises actions or attacks."""

    mixed_precision: bool | None = _variant(
        None, "Train in bfloat16, where the hardware has it. By default, as in the recipe."
    )


class VideoAttackerOptions(RecipeOptions):
    attackers: Several[str] = _measured(
        (),
        "Action models to add to the audit's attackers. In Python it also takes scikit-learn "
        "classifiers, with any task.",
        flag="--attacker",
        metavar="MODEL",
    )
    attacker_steps: int | None = _measured(
        None, "Training steps of a video model that attacks. By default, as in the recipe.", ge=1
    )


class ActionOptions(
    LearningRateOptions,
    VideoAttackerOptions,
    BackboneOptions,
    AccuracyOptions,
    MirrorOptions,
    ModelOptions,
):
    window_s: float | None = option(
        None,
        "The seconds that the model sees at once. By default, 0.6 of the median clip, "
        "within 1 to 4.",
        gt=0,
        le=60,
    )
    step_s: float = option(STEP_S, "Seconds between the frames that are subtracted.", gt=0, le=60)
    without: Several[Ablation] = _variant(
        (), "Parts to leave out: ifns, cfsa, previous, next, mean or crop.", metavar="PART"
    )
    align: bool = _variant(False, "Undo camera shake and changes of exposure before IFNS.")
    stream: bool | None = _variant(
        None,
        "Decode each training window afresh, and pass it through the optic with new noise. By "
        "default, with the full-size recipes.",
    )
    detector: str | None = _variant(
        None,
        "Crop to the people that this DETR finds, such as facebook/detr-resnet-50. The model then "
        "gets colour frames, without IFNS.",
        metavar="NAME",
        min_length=1,
        paths="name",
    )
    augment: Several[str] = _variant(
        (), "Also train in these conditions, or behind these optics.", metavar="SPEC", paths="spec"
    )
    test_on: Several[str] = _measured(
        (), "Also test in these conditions, or behind these optics.", metavar="SPEC", paths="spec"
    )
    resolution: int | None = _variant(
        None,
        "The side of a backbone's pictures. By default, as in the recipe. MViT, S3D, timm's "
        "transformers and checkpoints from transformers have only one size.",
        ge=16,
        le=512,
    )
    frozen: int | None = _variant(
        None,
        "Layers of mspnet's backbone to leave untrained, with all that precedes them. By default, "
        "all but two in the light recipe, and otherwise none.",
        ge=0,
    )

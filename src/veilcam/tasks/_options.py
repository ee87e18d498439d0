"""The options that every task takes, and groups of options that several tasks share."""

from typing import Literal

from pydantic import StrictBool

from veilcam.formats import AuditOptions, Several, option

RecipeName = Literal["light", "authors", "paper"]


class StudyOptions(AuditOptions):
    task: str = option("action", "What the camera is to recognise.")
    sensor: str | None = option(
        None,
        "The sensor behind every optic, such as electrons=500,bits=10. By default it is film's.",
        metavar="KEYS",
    )
    show_clear: bool = option(
        False,
        "Show your own frames in the report, in place of a rendered scene.",
        not_for=["train"],
    )
    attacks: StrictBool | Several[str] = option(
        False,
        "Run every reconstruction attack, or only those that are named, such as tv.",
        flag="--attack",
        metavar="SPEC",
        not_for=["harden", "no-measure"],
        paths="spec",
    )

    @property
    def threshold(self) -> float:
        """The utility that counts as useful, in the units of the task's metric."""
        return 0.0

    @property
    def full_size(self) -> bool:
        """Whether networks, those of attackers included, have their published size."""
        return False


class TrainingOptions(StudyOptions):
    """For a task whose training follows a recipe. `harden` takes a model as it comes."""

    recipe: RecipeName = option(
        "light",
        "How models train: light, for a CPU; or authors or paper, at full size.",
        not_for=["harden"],
    )
    batch: int | None = option(
        None,
        "Examples in each training step. By default, as in the recipe.",
        ge=1,
        not_for=["harden"],
    )
    accumulate: int | None = option(
        None,
        "The parts that a batch is split into. By default, as in the recipe.",
        ge=1,
        not_for=["harden"],
    )

    @property
    def full_size(self) -> bool:
        return self.recipe != "light"


class LearningRateOptions(TrainingOptions):
    learning_rate: float | None = option(
        None,
        "The learning rate at its peak. By default, as in the recipe.",
        gt=0,
        not_for=["harden"],
    )


class ModelOptions(StudyOptions):
    """For a task that trains a model."""

    model: str | None = option(
        None,
        "The network, by default the task's smallest. `veilcam list models` shows them.",
        metavar="NAME",
    )
    steps: int | None = option(
        None,
        "Training steps. By default they follow the recipe, and grow with the number of rows.",
        ge=1,
    )
    folds: int = option(
        3, "Folds of held-out people, on which utility is measured.", ge=2, not_for=["no-measure"]
    )
    encoder_seeds: int = option(
        1,
        "Models that are trained and audited for each fold.",
        ge=1,
        not_for=["harden", "no-measure"],
    )


class AccuracyOptions(StudyOptions):
    min_accuracy: float = option(
        0.65,  # "practical utility" in Liu et al., section V-D
        "The accuracy that counts as useful.",
        gt=0,
        lt=1,
        not_for=["train"],
    )

    @property
    def threshold(self) -> float:
        return self.min_accuracy


class MirrorOptions(StudyOptions):
    mirror: bool = option(True, "Left and right mean the same, so pictures may be mirrored.")


class BackboneOptions(StudyOptions):
    backbone: str | None = option(
        None,
        "Other pretrained weights for the model: a name on the Hugging Face hub, or a folder.",
        metavar="NAME",
        min_length=1,
        not_for=["harden"],
        paths="name",
    )


class SizeOptions(StudyOptions):
    size: int = option(128, "The longest side at which pictures are simulated.", ge=16, le=384)

"""The options as keywords, for type checkers. `make keywords` writes this file."""

from collections.abc import Sequence
from typing import Literal, TypedDict


class AuditKeywords(TypedDict, total=False):
    seed: int
    max_advantage: float
    protocol: Literal[
        "groups", "blocks", "leave-one-block-out", "max-gap", "recordings", "cross-view"
    ]
    analyses: str | Sequence[str]
    nuisance: str | Sequence[str]
    pretrained: bool


class HardenKeywords(TypedDict, total=False):
    seed: int
    max_advantage: float
    protocol: Literal[
        "groups", "blocks", "leave-one-block-out", "max-gap", "recordings", "cross-view"
    ]
    analyses: str | Sequence[str]
    pretrained: bool
    task: str
    show_clear: bool
    model: str | None
    steps: int | None
    folds: int
    mirror: bool
    min_accuracy: float
    window_s: float | None
    step_s: float
    max_degrees: float
    encoders: str | Sequence[str]
    max_cost: float | None
    design: (
        Literal["mask", "patterns", "film"]
        | Literal["none"]
        | Sequence[Literal["mask", "patterns", "film"] | Literal["none"]]
    )
    beside: str | Sequence[str]
    releases: int
    visit_s: float
    keep: str | Sequence[str]


class TrainKeywords(AuditKeywords, total=False):
    task: str
    attacks: bool | str | Sequence[str]
    model: str | None
    steps: int | None
    folds: int
    encoder_seeds: int
    mirror: bool
    backbone: str | None
    recipe: Literal["light", "authors", "paper"]
    batch: int | None
    accumulate: int | None
    mixed_precision: bool | None
    attackers: str | Sequence[str]
    attacker_steps: int | None
    window_s: float | None
    step_s: float
    without: (
        Literal["ifns", "cfsa", "previous", "next", "mean", "crop"]
        | Sequence[Literal["ifns", "cfsa", "previous", "next", "mean", "crop"]]
    )
    align: bool
    detector: str | None
    augment: str | Sequence[str]
    test_on: str | Sequence[str]
    resolution: int | None
    frozen: int | None
    learning_rate: float | None
    size: int
    abnormal: str | Sequence[str]


class TableKeywords(TypedDict, total=False):
    seed: int
    max_advantage: float
    protocol: Literal[
        "groups", "blocks", "leave-one-block-out", "max-gap", "recordings", "cross-view"
    ]
    pretrained: bool
    task: str
    show_clear: bool
    attacks: bool | str | Sequence[str]
    faces: str | None
    model: str | None
    steps: int | None
    folds: int
    mirror: bool
    min_accuracy: float
    backbone: str | None
    recipe: Literal["light", "authors", "paper"]
    batch: int | None
    accumulate: int | None
    mixed_precision: bool | None
    attackers: str | Sequence[str]
    attacker_steps: int | None
    window_s: float | None
    step_s: float
    without: (
        Literal["ifns", "cfsa", "previous", "next", "mean", "crop"]
        | Sequence[Literal["ifns", "cfsa", "previous", "next", "mean", "crop"]]
    )
    align: bool
    detector: str | None
    augment: str | Sequence[str]
    test_on: str | Sequence[str]
    resolution: int | None
    frozen: int | None
    learning_rate: float | None


class StudyKeywords(TrainKeywords, total=False):
    show_clear: bool
    faces: str | None
    min_accuracy: float
    max_degrees: float
    galleries: int | Sequence[int]

"""The options as keywords, for type checkers. `make keywords` writes this file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, TypedDict


class Classifier(Protocol):
    def fit(self, *arguments: Any) -> Any: ...


class _LeakageKeywords(TypedDict, total=False):
    seed: int
    max_advantage: float
    max_times_chance: float
    releases: int
    protocol: Literal[
        "groups", "blocks", "leave-one-block-out", "max-gap", "recordings", "cross-view"
    ]
    analyses: str | Sequence[str]
    pretrained: bool


class _TrainingKeywords(_LeakageKeywords, total=False):
    task: str
    sensor: str | None
    model: str | None
    steps: int | None
    folds: int
    mirror: bool
    window_s: float | None
    step_s: float


class AuditKeywords(_LeakageKeywords, total=False):
    nuisance: str | Sequence[str]
    faces: str | None


class _ModelKeywords(_TrainingKeywords, total=False):
    nuisance: str | Sequence[str]
    attacks: bool | str | Sequence[str]
    encoder_seeds: int
    backbone: str | None
    recipe: Literal["light", "authors", "paper"]
    batch: int | None
    accumulate: int | None
    mixed_precision: bool | None
    attackers: str | Classifier | Sequence[str | Classifier] | Mapping[str, Classifier]
    attacker_steps: int | None
    learning_rate: float | None
    without: (
        Literal["ifns", "cfsa", "previous", "next", "mean", "crop"]
        | Sequence[Literal["ifns", "cfsa", "previous", "next", "mean", "crop"]]
    )
    align: bool
    stream: bool | None
    detector: str | None
    augment: str | Sequence[str]
    test_on: str | Sequence[str]
    resolution: int | None
    frozen: int | None


class HardenKeywords(_TrainingKeywords, total=False):
    show_clear: bool
    min_accuracy: float
    max_degrees: float
    encoders: str | Sequence[str]
    max_cost: float | None
    design: (
        Literal["mask", "patterns", "film"]
        | Literal["none"]
        | Sequence[Literal["mask", "patterns", "film"] | Literal["none"]]
    )
    beside: str | Sequence[str]
    visit_s: float
    keep: str | Sequence[str]


class TrainKeywords(_ModelKeywords, total=False):
    size: int
    abnormal: str | Sequence[str]


class TableKeywords(AuditKeywords, _ModelKeywords, total=False):
    show_clear: bool
    min_accuracy: float


class StudyKeywords(TrainKeywords, TableKeywords, total=False):
    quick: bool
    max_degrees: float
    galleries: int | Sequence[int]


class WatchKeywords(TypedDict, total=False):
    model: str | Path | None
    simulate: str | None
    ignore: Sequence[str | Sequence[float]]
    mask: Sequence[str | Sequence[float]]
    dark_hours: str | Sequence[str]
    ca_file: str | Path | None
    no_movement_minutes: float | None
    events: Mapping[str, Mapping[str, Any]]
    policy: bool
    timeout_s: float
    frozen_s: float
    sharpest: float | None
    fps: float
    name: str
    camera: Mapping[str, Any] | Sequence[Mapping[str, Any]]
    notify: str | Sequence[str]
    second_contact: str | Sequence[str]
    webhook: str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]]
    mqtt: str | Mapping[str, Any] | None
    page: str | Mapping[str, Any] | bool | None
    log: str | Path | None
    keep_days: float
    state: str | Path | None
    scores: bool

"""The settings of an audit or a study, from arguments or a TOML file."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    ValidationError,
    field_validator,
)

from veilcam._errors import InputError
from veilcam._files import expand_home
from veilcam.audit import Audit, Protocol, chosen_analyses, ladder
from veilcam.data import Dataset, numeric_columns
from veilcam.formats import Ablation, explain, read_toml
from veilcam.training import STEP_S, RecipeName


def listed(values: object) -> object:
    return [values] if isinstance(values, str | int) else values


Seconds = Annotated[float, Field(gt=0, le=60)]
Names = Annotated[tuple[str, ...], BeforeValidator(listed)]
Sizes = Annotated[tuple[Annotated[int, Field(ge=2)], ...], BeforeValidator(listed)]
Ablations = Annotated[tuple[Ablation, ...], BeforeValidator(listed)]

# How a video model is trained, whether it recognises actions or attacks.
TRAINING = ("recipe", "batch", "accumulate", "mixed_precision")
_OF_ACTION = ("without", "align", "detector", "augment", "test_on", "resolution", "frozen")
_ONLY_FOR = (
    {"galleries": ["identity"], "backbone": ["describe", "action"], "abnormal": ["describe"]}
    | {name: ["action"] for name in (*_OF_ACTION, "learning_rate")}
    | {name: ["action", "identity"] for name in ("attackers", "attacker_steps", *TRAINING)}
)


class AuditOptions(BaseModel):
    """Each field is a flag of the command line, a key of a study file and a Python argument."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    seed: int = Field(0, ge=0, lt=2**31)
    max_advantage: float = Field(0.15, gt=0, lt=1)
    protocol: Protocol = "groups"
    analyses: Names = ()
    nuisance: Names = ()
    pretrained: bool = True

    def audit(self, dataset: Dataset, *, pictures: bool = True, also: Sequence[str] = ()) -> Audit:
        """Naming nuisance columns asks for the analysis that uses them."""
        analyses = chosen_analyses([*self.analyses, *also, *["residualised"] * bool(self.nuisance)])
        nuisance = numeric_columns(dataset, self.nuisance) if self.nuisance else None
        attackers = ladder(self.pretrained and pictures)
        return Audit(
            dataset.rows,
            attackers,
            self.max_advantage,
            self.seed,
            self.protocol,
            analyses,
            nuisance,
        )

    @classmethod
    def checked(cls, values: dict[str, Any], source: str = "options") -> Self:
        known = f"The settings are {', '.join(cls.taken())}."
        if unused := values.keys() & cls.model_fields.keys() - set(cls.taken()):
            raise InputError(f"{source}: {min(unused)} does not apply here. {known}")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(f"{source}: {explain(error)}. {known}") from error

    @classmethod
    def taken(cls) -> list[str]:
        return list(cls.model_fields)


class Options(AuditOptions):
    task: Literal["action", "gaze", "identity", "describe"] = "action"
    model: str | None = None
    steps: int | None = Field(None, ge=1)
    folds: int = Field(3, ge=2)
    encoder_seeds: int = Field(1, ge=1)
    window_s: Seconds | None = None
    step_s: Seconds = STEP_S
    mirror: bool = True
    min_accuracy: float = Field(0.65, gt=0, lt=1)  # "practical utility" in Liu et al., V-D
    max_degrees: float = Field(10.0, gt=0)
    show_clear: bool = False
    attacks: StrictBool | Names = False  # True for every one that can run
    faces: str | None = None
    size: int = Field(128, ge=16, le=384)
    galleries: Sizes = ()  # of people
    backbone: str | None = Field(None, min_length=1)
    abnormal: Names = ()  # labels
    recipe: RecipeName = "light"
    without: Ablations = ()
    align: bool = False
    detector: str | None = Field(None, min_length=1)
    augment: Names = ()  # these two: optics, or conditions to put before a setting's own
    test_on: Names = ()
    attackers: Names = ()  # action models
    attacker_steps: int | None = Field(None, ge=1)
    resolution: int | None = Field(None, ge=16, le=512)
    frozen: int | None = Field(None, ge=0)
    batch: int | None = Field(None, ge=1)
    accumulate: int | None = Field(None, ge=1)
    learning_rate: float | None = Field(None, gt=0)
    mixed_precision: bool | None = None

    @property
    def bar(self) -> float:
        """The utility that is asked for."""
        return self.max_degrees if self.task == "gaze" else self.min_accuracy

    def refuse_misplaced(self) -> None:
        """No validator, because a flag may yet set the task of a study file."""
        for name, tasks in _ONLY_FOR.items():
            if (
                getattr(self, name) != type(self).model_fields[name].default
                and self.task not in tasks
            ):
                raise InputError(
                    f"The setting {name} is for the task {' or '.join(tasks)}, not {self.task!r}. "
                    f"Add --task {tasks[0]}, or leave it out."
                )


class _StudyFile(Options):
    data: str | None = Field(None, min_length=1)
    optics: list[str]

    @field_validator("data")
    @classmethod
    def _forward_slashes(cls, data: str) -> str:
        return data.replace("\\", "/")


def read_study_file(path: Path) -> tuple[Path | None, list[str], dict[str, Any]]:
    """DATA (relative to the file) if it names any, the optic specs, and the options it sets."""
    file = _StudyFile.checked(read_toml(path), str(path))
    options = file.model_dump(exclude={"data", "optics"}, exclude_unset=True)
    if file.faces and file.faces != "dlib":
        kind = "dlib:" if file.faces.startswith("dlib:") else ""
        options["faces"] = kind + _beside(path, file.faces.removeprefix(kind))
    for name in ("backbone", "detector"):
        if options.get(name):
            options[name] = _beside(path, options[name])
    for name in {"augment", "test_on"} & options.keys():
        options[name] = [_with_files_beside(path, spec) for spec in options[name]]
    if isinstance(file.attacks, tuple):
        options["attacks"] = [
            re.sub(r"(weights\s*=\s*)(.+)", lambda key: key[1] + _beside(path, key[2]), spec)
            for spec in file.attacks
        ]
    data = path.parent / expand_home(file.data) if file.data else None
    return data, file.optics, options


def _with_files_beside(study_file: Path, spec: str) -> str:
    return re.sub(
        r"((?:file|reference)\s*=\s*)([^,+]+)",
        lambda key: key[1] + _beside(study_file, key[2]),
        spec,
    )


def _beside(study_file: Path, name: str) -> str:
    """A path relative to the study file; any other name may be one on the hub."""
    path = study_file.parent / expand_home(name.strip().replace("\\", "/"))
    return str(path) if path.exists() else name

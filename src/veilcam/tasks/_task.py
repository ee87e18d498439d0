"""What a task is, and the tasks that can be named."""

import pkgutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic.fields import FieldInfo

from veilcam.core.errors import InputError
from veilcam.core.registry import Registry
from veilcam.formats import Goal, Metric
from veilcam.tasks._metric import ACCURACY
from veilcam.tasks._options import StudyOptions

if TYPE_CHECKING:
    from veilcam.tasks.base.hardening import Hardening
    from veilcam.tasks.base.model import Model
    from veilcam.tasks.base.sensing import Sensing


@dataclass(frozen=True, kw_only=True)
class Task:
    """The parts of a task. Classes that need torch are named as "module:Class".

    A plugin names its `Task` in an entry point of the group `veilcam.tasks`. It subclasses
    `ModelOptions`, `Model` and `Experiment`, or `Classification` if its pipeline has the stages
    "scores" and "label". These classes are provisional, and may change between releases.

    The task's own options are stored in model.json, which is shared, so override the experiment's
    `_task_settings` if one holds a path or a name. A study reads the pipeline before any network
    exists, so a stage may look into the network only when it is called. If the first stage reads
    the files itself, the controls cannot edit them: give the reason in `NOT_SEPARABLE`.

    Attributes:
        options: Its options, which become flags, keys of a study file and Python keywords.
        experiment: Its `Experiment`, which trains and measures a model behind one optic; or its
            `Sensing`, if it has no model.
        model: Its `Model`, which holds the pipeline.
        hardening: Its `Hardening`, which says how `harden` trains release encoders and output
            policies for it.
        commands: Those of "study", "train", "harden" and "table" that can run it.
        metric: How its utility is compared and worded. The threshold of usefulness is the
            `threshold` of its options.
        surfaces: A few words on each of its surfaces, for the report. Those that most tasks have,
            such as "sensor" and "embedding", are described already.
    """

    options: type[StudyOptions]
    experiment: str
    model: str | None = None
    hardening: str | None = None
    commands: Collection[str] = ("study", "train")
    metric: Metric = ACCURACY
    surfaces: Mapping[str, str] = field(default_factory=dict)

    @property
    def experiment_class(self) -> "type[Sensing]":
        return pkgutil.resolve_name(self.experiment)

    @property
    def model_class(self) -> "type[Model[Any]]":
        if self.model is None:
            raise InputError("This task has no model. Use `veilcam study`.")
        return pkgutil.resolve_name(self.model)

    @property
    def hardening_class(self) -> "type[Hardening]":
        if self.hardening is None:
            raise InputError("This task cannot be hardened. Use `veilcam study`.")
        return pkgutil.resolve_name(self.hardening)


def _built_in() -> dict[str, Task]:
    found = pkgutil.iter_modules([str(Path(__file__).parent)])
    packages = {name: import_module(f"{__package__}.{name}") for _, name, is_dir in found if is_dir}
    return {name: package.TASK for name, package in packages.items() if hasattr(package, "TASK")}


def _checked(name: str, task: object) -> Task:
    if not isinstance(task, Task):
        raise InputError(f"task {name!r}: is no `Task`. Register the `TASK` of its package.")
    return task


TASKS = Registry("task", _built_in, _checked)


def goal_for(options: StudyOptions) -> Goal:
    """Return the metric of the task that `options` name, with the threshold that they set."""
    return Goal(metric=TASKS[options.task].metric, threshold=options.threshold)


def _tasks_of(command: str) -> dict[str, Task]:
    tasks = {}
    for name in TASKS:
        with suppress(InputError):  # a broken plugin, which is reported to whoever names it
            tasks[name] = TASKS[name]
    return {name: task for name, task in tasks.items() if command in task.commands}


def _tasks_taking(option: str, command: str) -> list[str]:
    tasks = _tasks_of(command).items()
    return [name for name, task in tasks if option in task.options.fields_for(command)]


def option_fields(command: str) -> dict[str, FieldInfo]:
    """Return the options that `command` takes for any task, described with the tasks they suit."""
    tasks, fields = _tasks_of(command), {}
    for task in tasks.values():
        for name, option in task.options.fields_for(command).items():
            takers = [other for other in tasks if name in tasks[other].options.model_fields]
            fields[name] = copy(option)
            if name == "task" or len(takers) < len(tasks):
                lead = "Choices:" if name == "task" else "Tasks:"
                fields[name].description = f"{option.description} {lead} {', '.join(takers)}."
    return fields


def task_options(values: Mapping[str, Any], command: str, source: str = "options") -> StudyOptions:
    """Check `values` against the options of the task that they name.

    Args:
        values: Options by name. One that the task or the command would ignore is refused.
        command: "study", "train", "harden" or "table".
        source: Where the values come from, for messages.
    """
    name = str(values.get("task", StudyOptions.model_fields["task"].default))
    task = TASKS[name]
    if command not in task.commands:
        raise InputError(
            f"`veilcam {command}` is not for the task {name!r}. "
            f"Use {' or '.join(_tasks_of(command))}, or `veilcam study`."
        )
    for option in sorted(values.keys() - task.options.model_fields.keys()):
        if others := _tasks_taking(option, command):
            raise InputError(
                f"The setting {option} is for the task {' or '.join(others)}, not {name!r}. "
                f"Leave it out, or add --task {others[0]}."
            )
    return task.options.checked(values, command, source)

"""`run_study`: from data, optics and options to a comparison, which the driver then runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Unpack, overload

from veilcam.core.errors import InputError
from veilcam.data import load_dataset
from veilcam.formats import StudyKeywords, StudyPlan, documented
from veilcam.optics import OpticLike
from veilcam.results import StudyResults
from veilcam.study._comparison import Comparison
from veilcam.study._driver import execute
from veilcam.study._objects import named_optics, split_estimators
from veilcam.study._output import ARTIFACTS
from veilcam.study._record import Invocation
from veilcam.study._study_file import located, read_study_file
from veilcam.study.planning._plan import plan_only
from veilcam.tasks import TASKS, option_fields, task_options
from veilcam.tasks.base.artifacts import ArtifactCache


@overload
def run_study(
    data: str | Path,
    optics: OpticLike | Sequence[OpticLike] = (),
    *,
    out: str | Path,
    dataset: str | Path | None = None,
    workers: int | None = None,
    ray: str | None = None,
    dry_run: Literal[False] = False,
    **options: Unpack[StudyKeywords],
) -> StudyResults: ...
@overload
def run_study(
    data: str | Path,
    optics: OpticLike | Sequence[OpticLike] = (),
    *,
    out: str | Path,
    dataset: str | Path | None = None,
    workers: int | None = None,
    ray: str | None = None,
    dry_run: Literal[True],
    **options: Unpack[StudyKeywords],
) -> StudyPlan: ...
@documented(option_fields("study"))
def run_study(
    data: str | Path,
    optics: OpticLike | Sequence[OpticLike] = (),
    *,
    out: str | Path,
    dataset: str | Path | None = None,
    workers: int | None = None,
    ray: str | None = None,
    dry_run: bool = False,
    **options: Unpack[StudyKeywords],
) -> StudyResults | StudyPlan:
    """Measure how well the task is done behind each optic, and who can still be identified.

    A repeated call resumes. An option that the task would ignore is refused. With any task,
    scikit-learn classifiers in `attackers` join the audit's own.

    Unlike the command, this function installs no signal handler. To clean up on SIGTERM as it does
    after an error, call `signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))` first.

    Args:
        data: Labelled recordings: a folder, or a table that lists them. It may also be a study
            file (`.toml`), which `dataset`, `optics` and the options then override.
        optics: Each is a spec such as "film:layers=10", a `LinearOptic` or a PSF array.
        out: The folder that gets results.json, report.html and a model for each optic.
        dataset: The recordings for a study file, in place of those that it names.
        workers: The processes that share the work. By default, one a core for a small model.
        ray: The address of a Ray cluster that shares the work, in place of `workers`.
        dry_run: Only check the input and plan the study. Nothing is trained or written.
        **options

    Returns:
        What results.json holds: each optic's utility and leakage, the frontier and the answer.
        After a dry run, the plan: its jobs, their cost, and what the data can show.

    This example renders its own clips, and takes about a minute.

    >>> import veilcam
    >>> clips = veilcam.synth("clips", people=4, actions=["walk", "wave"])  # doctest: +SKIP
    >>> results = veilcam.run_study(clips, "film:layers=10", out="out", steps=20)  # doctest: +SKIP
    >>> list(results.settings[0].leakage)  # doctest: +SKIP
    ['sensor', 'residual', 'embedding', 'scores', 'label']
    """
    data, out = Path(data), Path(out)
    specs = [optics] if isinstance(optics, OpticLike) else list(optics)
    given, estimators = split_estimators(options)
    folder = Path()  # that the specs' files are relative to
    if data.suffix.lower() == ".toml":
        folder = folder if specs else data.parent
        named, listed, checked = read_study_file(data, given)
        if not (source := dataset or named):
            raise InputError(f"{data}: names no `data`. Add that key, or give --dataset DATA.")
        data, specs = Path(source), specs or [*listed]
    elif dataset:
        raise InputError(f"{data}: is no study file, so it is the data. Leave --dataset out.")
    else:
        checked = task_options(given, "study")
    if not specs:
        raise InputError("No optic was given. Add one, such as --optic film:layers=10.")

    def plan() -> Comparison:
        task, artifacts = TASKS[checked.task].experiment_class, ArtifactCache(out / ARTIFACTS)
        cameras = named_optics(specs, checked, folder)
        table = load_dataset(data, require=task.COLUMNS)
        experiments = [task(table, *camera, checked, artifacts) for camera in cameras.items()]
        has_objects = bool(estimators) or not all(isinstance(spec, str) for spec in specs)
        names = list(cameras) if has_objects else specs
        if folder != Path():
            names = [located(spec, "spec", folder.absolute()) for spec in specs]
        called = Invocation("study", {"DATA": data}, out, [checked], {"optic": names}, has_objects)
        return Comparison(table, experiments, out, called, estimators)

    return plan_only(plan, workers, ray) if dry_run else execute(plan, workers, ray)

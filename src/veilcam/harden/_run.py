"""`harden`: a study whose settings are release encoders and designed optics."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from veilcam.audit import IDENTITY, Audit
from veilcam.core.cache_folder import temporary_frames
from veilcam.core.errors import InputError, noting_warnings, shareable
from veilcam.core.setting_names import shareable_names
from veilcam.data import load_dataset
from veilcam.formats import HardenOptions, Results
from veilcam.harden._choice import hardened_answer, ranked
from veilcam.harden._designed import Designer
from veilcam.harden._experiments import BdqAction, Releasing, releasing
from veilcam.harden._options import HardenPlan
from veilcam.harden._policy import PolicySearch, check_kept
from veilcam.nn import pick_device
from veilcam.optics import create_optic
from veilcam.study import (
    WORK,
    Measured,
    PictureStudy,
    claimed,
    data_summary,
    frontier,
    giveaways,
    hand_out,
    measure_setting,
    method_of,
    model_folders,
    plan_study,
    recording_jobs,
    workers_of,
    write_study,
)
from veilcam.tasks import task_options
from veilcam.tasks.action.experiment import ActionExperiment
from veilcam.tasks.base.artifacts import ArtifactCache
from veilcam.tasks.base.experiment import Experiment
from veilcam.tasks.base.model import Model
from veilcam.tasks.base.splits import Split
from veilcam.tasks.gaze.experiment import GazeExperiment

_TASKS: dict[str, type[Experiment[Any]]] = {"action": ActionExperiment, "gaze": GazeExperiment}


@temporary_frames()
def harden_camera(
    data: str | Path,
    optic: str,
    *,
    out: str | Path,
    workers: int | None = None,
    ray: str | None = None,
    **options: Any,
) -> Results:
    """Search for the release encoder behind `optic` that leaks least, and design other optics.

    It writes what `run_study` does, with the encoder to use as the first setting. The options are
    those in docs/harden.md. A repeated call resumes.
    """
    own = {name: options.pop(name) for name in HardenOptions.model_fields.keys() & options.keys()}
    out = Path(out)
    shared: Any = task_options(options, "harden")
    chosen = HardenPlan.checked(own | {"task": shared.task}, "harden")
    chosen.refuse_misplaced()
    task, encoders, work = _TASKS[chosen.task], chosen.release_encoders(), ArtifactCache(out / WORK)
    with noting_warnings() as warnings:
        specs = shareable_names([optic, *chosen.beside])
        optics = {name: create_optic(spec, seed=shared.seed) for name, spec in specs.items()}
        kinds = chosen.designs(next(iter(optics.values())))
        dataset = load_dataset(Path(data), require=task.COLUMNS)
        plain, *beside = (task(dataset, spec, one, shared, work) for spec, one in optics.items())
        split, audit = plan_study(dataset, plain)
        assert split
        if not any(target.name == IDENTITY for target in audit.targets):
            raise InputError(
                f"{dataset.source}: identity cannot be measured, so there is nothing to harden "
                "against. Give a `subject` column, with at least two people in two groups each."
            )
        designers = []
        if isinstance(plain, ActionExperiment):
            check_kept(chosen, plain.labels)
            clear = ActionExperiment(dataset, "clean", plain.clear_optic, shared, work)
            designers = [Designer(kind, dataset, clear, split) for kind in kinds]
        released = [releasing(dataset, plain, *one) for one in encoders.items()]
        names = [one.name for one in released] + list(optics) + [f"designed {k}" for k in kinds]
        folders = model_folders(names)
        inputs = [dataset.source, *(file for camera in optics.values() for file in camera.files)]

        with claimed(
            out, [*folders, *(designer.folder for designer in designers)], inputs
        ) as output:
            with workers_of(plain, workers, ray) as pool:
                if pool and designers:
                    pool.run(recording_jobs([designers[0].clear]), "Recording")
                    pool.run([job for one in designers for job in one.jobs()], "Designing optics")
                designed = [designer.experiment() for designer in designers]
                if pool:
                    # BDQ needs no plain model, and the other encoders start from one.
                    first = [one for one in released if isinstance(one, BdqAction)]
                    hand_out(pool, [*first, plain, *beside, *designed], split, audit)
                    hand_out(pool, [one for one in released if one not in first], split, audit)
                device = pool.device if pool else pick_device().type
            experiments = [*released, plain, *beside, *designed]
            found = [
                _measure(one, split, audit, folder, designed=one in designed)
                for one, folder in zip(experiments, folders, strict=True)
            ]
            found = _best_first(found, released, split, audit, chosen)
            settings = [one.setting for one in found]
            reference = settings[len(released)]
            results = Results(
                task=chosen.task,
                settings=settings,
                answer=hardened_answer(settings, reference, chosen.cost, shared.threshold),
                frontier=frontier(settings),
                safe_intervals=[],
                warnings=giveaways(settings[len(released) :]) + shareable(warnings),
                data=data_summary(dataset),
                method=method_of(plain, settings, split, audit, device),
            )
            with output.writing() as draft:
                for designer in designers:
                    designer.export(draft)
                write_study(draft, results, found, notices=warnings)
    return results


def _measure(
    experiment: Experiment[Any], split: Split, audit: Audit, folder: str, *, designed: bool = False
) -> Measured:
    found = measure_setting(PictureStudy(experiment, [], None), split, audit, None, folder)
    release = experiment.typed if isinstance(experiment, Releasing) else None
    setting = found.setting.model_copy(update={"release": release, "designed": designed})
    return found._replace(setting=setting)


def _best_first(
    found: Sequence[Measured],
    released: Sequence[Releasing],
    split: Split,
    audit: Audit,
    options: HardenPlan,
) -> list[Measured]:
    """The encoders lead `found`, and the plain model follows them. The best gets a policy."""
    count = len(released)
    settings = [one.setting for one in found]
    order = [settings.index(one) for one in ranked(settings[:count], settings[count], options.cost)]
    experiment, best = released[order[0]], found[order[0]]
    assert best.model and best.setting.model
    policy = experiment.policy = PolicySearch(experiment, split, audit, options).best(best.model)
    best = _measure(experiment, split, audit, best.setting.model)
    assert best.model
    model: Model[Any] = replace(
        best.model, settings=best.model.settings.model_copy(update={"policy": policy})
    )
    best = best._replace(setting=best.setting.model_copy(update={"policy": policy}), model=model)
    return [best, *(found[index] for index in order[1:]), *found[count:]]

"""The memory and the disk that a study will take."""

from collections.abc import Sequence

from veilcam.audit import MAX_ENROLLED_VALUES
from veilcam.study._comparison import Comparison
from veilcam.study._disk import (
    Need,
    arrays_need,
    entries_behind,
    frames_limit,
    frames_need,
    missing_entries,
    output_need,
)
from veilcam.study.planning._jobs import SettingJobs, attacker_of_clear
from veilcam.tasks.base.costs import frame_bytes

_ENROLLED_COPIES = 4  # as read, standardised, and in a network's two layouts
_VIEW_VALUES = 3 * 32 * 32  # of one frame, as the attackers enrol on it
_ROW_BYTES = 50_000  # a row's cells, keys, and results for each attacker
_CHUNK_BYTES = 500_000_000  # the pieces in which surfaces are read, and networks' batches of them
_REPORT_BYTES, _ARTIFACT_ROW_BYTES = 1_500_000, 5000  # for each setting


def memory_bytes(study: Comparison, rehearsed: int, workers: int) -> int:
    """Return the peak of all processes, given what one held with a model and a few rows."""
    first = study.experiments[0]
    values = min(len(first.rows) * first.shape.frames * _VIEW_VALUES, MAX_ENROLLED_VALUES)
    each = rehearsed + _CHUNK_BYTES + 4 * _ENROLLED_COPIES * values + _ROW_BYTES * len(first.rows)
    # The study's own process waits for its workers, with its libraries loaded.
    return each if workers == 1 else workers * each + rehearsed


def disk_needs(settings: Sequence[SettingJobs], workers: int) -> list[Need]:
    study = settings[0].study
    further = sum(map(_further_frames, settings))
    further += _separation_bytes(settings[0])
    controlled = [part.experiment for part in settings if part.records_controls]
    if with_clear := attacker_of_clear(settings):
        experiment = with_clear.experiment
        entries = missing_entries(entries_behind(experiment, experiment.clear_optic))
        further += sum(entry.size for entry in entries)
    limit = frames_limit(study.experiments, workers)
    return [
        frames_need(study.experiments, limit, controlled, further),
        arrays_need(study.experiments, workers),
        output_need(study.out, sum(map(_output_bytes, settings))),
    ]


def _further_frames(setting: SettingJobs) -> int:
    """Beside its recordings: those of attacks, and what its models cache."""
    experiment = setting.experiment
    rebuilt = missing_entries(
        entry
        for attack in setting.study.attacks_on(experiment)
        if attack.optic is not experiment.optic
        for entry in entries_behind(experiment, attack.optic)
    )
    prepared = round(setting.missing_share * setting.timing.prepared_bytes)
    return sum(entry.size for entry in rebuilt) + prepared


def _separation_bytes(setting: SettingJobs) -> int:
    """Each named row's background and threshold: four planes of 32 bits, where a frame has 48."""
    experiment = setting.experiment
    if not (experiment.separable and setting.missing_share):
        return 0
    side, named = max(experiment.shape.working_size), (r for r in experiment.rows if r.subject)
    return sum(frame_bytes(experiment.dataset, row, side) for row in named) * 128 // 48


def _output_bytes(setting: SettingJobs) -> int:
    models = 1 + sum(not job.done for job in setting.training())
    rows = len(setting.experiment.rows)
    return models * setting.timing.model_bytes + _REPORT_BYTES + _ARTIFACT_ROW_BYTES * rows

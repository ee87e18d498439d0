"""Time each kind of work on this machine, by running the real code on a few rows."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from veilcam.audit import Audit, Enrolment, Surface, Views, attack_slowness, view_seconds
from veilcam.core.cache_folder import scratch_frames
from veilcam.core.errors import InputWarning
from veilcam.core.rehearsal import Rehearsal, Stopwatch, rehearsing
from veilcam.media import Frame
from veilcam.optics import Optic
from veilcam.study.reconstruction._plan import plan_attacks
from veilcam.tasks.base.artifacts import ArtifactCache, Job, run_each
from veilcam.tasks.base.footage import camera_for
from veilcam.tasks.base.sensing import Sensing

_ATTACKED_FRAMES = 4


@dataclass
class Timing:
    """The seconds that one setting's work would take, scaled to all its rows."""

    recording_s: float = 0.0
    separating_s: float = 0.0
    recording_controls_s: float = 0.0
    training_s: float = 0.0  # for each model
    predicting_s: float = 0.0  # for each model
    preparing_s: float = 0.0  # once, for what the models share through the frame cache
    prepared_bytes: int = 0
    model_bytes: int = 0
    images_s: float = 0.0  # for the views of one image surface
    attacker_step_s: float = 0.0  # of a video model among the attackers
    reconstructing_s: dict[str, float] = field(default_factory=dict)  # by the attack's name
    not_estimated: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Timings:
    settings: list[Timing]
    attack_slowness: float
    memory: int  # of one process, at its fullest
    gpu_memory: int | None


def rehearse(experiments: Sequence[Sensing], audit: Audit, threads: int) -> Timings:
    """Time each experiment with the `threads` that a job would get. It also sets `examples`."""
    with _threads(threads), rehearsing() as rehearsal, warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)  # a few rows are always too few
        with scratch_frames() as folder:  # the first use of an optic or a decoder is slow
            for experiment in experiments:
                run_each(experiment.on_a_few_rows(ArtifactCache(folder)).recordings())
        with scratch_frames() as folder:
            settings = [_Setting(part, audit, folder, rehearsal).timed() for part in experiments]
        slowness = attack_slowness()
    on_gpu = torch.cuda.max_memory_reserved() if torch.cuda.is_initialized() else None
    return Timings(settings, slowness, rehearsal.memory, on_gpu)


class _Setting:
    def __init__(self, whole: Sensing, audit: Audit, folder: Path, rehearsal: Rehearsal) -> None:
        self._whole, self._audit, self._folder, self._rehearsal = whole, audit, folder, rehearsal
        self._small = whole.on_a_few_rows(ArtifactCache(folder))
        self._by_frames = sum(whole.frame_counts) / sum(self._small.frame_counts)
        self._by_rows = len(whole.rows) / len(self._small.rows)
        self._timing = Timing()

    def timed(self) -> Timing:
        small, timing = self._small, self._timing
        timing.recording_s = self._by_frames * _seconds(small.recordings())
        if self._whole.separates_people:
            timing.separating_s = self._by_frames * _seconds(small.separations())
            self._time_controls()
        outputs = {}
        try:
            outputs = self._time_model()
        except Exception as error:  # a plugin's own code need not work on so few rows
            timing.not_estimated.append(
                f"the models behind {small.spec}, which failed on a few rows ({error})."
            )
        else:
            if self._audit.targets:
                self._time_attackers(outputs)
        self._whole.examples = outputs
        self._time_reconstructions()
        self._rehearsal.note_memory()
        return timing

    def _time_controls(self) -> None:
        controls = self._small.control_recordings().values()
        seconds = self._by_frames * sum(map(_seconds, controls))
        # The people in these few rows may be inseparable, and the others not.
        made = len(controls) > 1
        self._timing.recording_controls_s = seconds if made else 2 * self._timing.recording_s

    def _time_model(self) -> dict[str, np.ndarray]:
        """The second model finds the code warm, and whatever the first one cached for it."""
        timing, cached = self._timing, self._cached_bytes()
        first = self._small.rehearse_model(self._whole, 0)
        timing.prepared_bytes = round(self._by_frames * (self._cached_bytes() - cached))
        second = self._small.rehearse_model(self._whole, 1)
        if not (first and second):
            return {}
        scale = self._by_frames if self._whole.records_whole_clips else self._by_rows
        timing.training_s = min(first.training_s, second.training_s)
        timing.predicting_s, timing.model_bytes = scale * second.rows_s, second.size
        if timing.prepared_bytes:
            timing.preparing_s = scale * max(0, first.rows_s - second.rows_s)
        return second.outputs

    def _time_attackers(self, outputs: dict[str, np.ndarray]) -> None:
        surfaces = self._small.image_surfaces(outputs)
        # The first time also calibrates the optic's inverse, and loads networks.
        times = np.minimum(self._view_seconds(surfaces), self._view_seconds(surfaces))
        self._timing.images_s = self._by_rows * float(np.mean(times))
        trained = [attacker for attacker in self._audit.attackers.values() if attacker.steps]
        views = Views(surfaces[-1].versions[0]())
        if trained and all(attacker.view in views for attacker in trained):
            before = self._rehearsal.training_s
            for attacker in trained:
                clips = views[attacker.view]
                attacker.enrol(Enrolment(clips, np.arange(len(clips)) % 2))
            steps = sum(attacker.steps for attacker in trained)
            self._timing.attacker_step_s = (self._rehearsal.training_s - before) / steps

    def _view_seconds(self, surfaces: Sequence[Surface]) -> list[float]:
        if embedder := self._small.faces.embedder:
            embedder.forget()
        return [view_seconds(self._audit, surface, self._small.rows) for surface in surfaces]

    def _time_reconstructions(self) -> None:
        whole = self._whole
        frames = np.mean(whole.frame_counts) if whole.records_whole_clips else whole.shape.frames
        for attack in plan_attacks(self._small):
            if attack.optic is whole.optic:
                continue
            before = self._rehearsal.training_s
            self._rebuilding_seconds(attack.optic, 1)  # sets it up, and trains it
            training_s = self._rehearsal.training_s - before
            row_s = one = self._rebuilding_seconds(attack.optic, 1)
            if frames > 1:
                several = self._rebuilding_seconds(attack.optic, _ATTACKED_FRAMES)
                row_s += (frames - 1) * max(0, several - one) / (_ATTACKED_FRAMES - 1)
            rows = len(whole.rows) / (1 if attack.among is None else 2)
            self._timing.reconstructing_s[attack.name] = training_s + rows * row_s

    def _rebuilding_seconds(self, optic: Optic, count: int) -> float:
        scene, camera = self._small.scene(), camera_for(self._small.rows[0], optic)
        frames = [Frame(n / 30, scene[n % len(scene)].pixels) for n in range(count)]
        return _seconds([lambda: list(camera.record(frames))])

    def _cached_bytes(self) -> int:
        return sum(file.stat().st_size for file in self._folder.glob("*.frames"))


def _seconds(jobs: Iterable[Job]) -> float:
    watch = Stopwatch()
    run_each(jobs)
    return watch.seconds


@contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)

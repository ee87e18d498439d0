"""The gaze task: angular error on unseen people, for each surface that could be released."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from sklearn.ensemble import ExtraTreesRegressor

from veilcam.audit import Arrays, Audit, Load, Views
from veilcam.core.errors import InputError, warn
from veilcam.core.memmap import chunks, to_memmap
from veilcam.core.work import Work
from veilcam.data import read_stills
from veilcam.formats import Estimate, Preview, RowScores, Utility
from veilcam.media import Frame
from veilcam.nn import Pipeline
from veilcam.optics import Optic
from veilcam.synth.examples import example_eye
from veilcam.tasks.base.costs import CacheEntry
from veilcam.tasks.base.edits import SceneEdit
from veilcam.tasks.base.experiment import Experiment, Folds, HeldOut
from veilcam.tasks.base.linear_inverse import linear_inverse_matrix, linearly_inverted
from veilcam.tasks.base.splits import GIVEAWAY_ADVANTAGE, Split, mean_by_unit
from veilcam.tasks.gaze.model import GazeModel
from veilcam.tasks.gaze.options import GazeOptions
from veilcam.tasks.gaze.training import default_gaze_steps, fit_gaze, steps_of_all_stages

_TREES_ROW_S = 3e-4  # for each fold of the control


class GazeExperiment(Experiment[GazeModel]):
    COLUMNS = ("yaw", "pitch")
    DISTRIBUTED = True
    PREDICTED = tuple(
        f"from {name}" for name in ("pca-8", "bottleneck-8", "gaze", "token", "separate-8")
    )
    NOT_SEPARABLE = "an eye fills its image"
    REHEARSED_STILLS = 64
    options: GazeOptions

    def _set_up(self) -> None:
        super()._set_up()
        if not self.optic.imaging:
            raise InputError(
                f"optic {self.spec!r}: the gaze models take pictures. Use another optic."
            )
        self.truth = np.array([(row.yaw, row.pitch) for row in self.rows], float)
        if np.abs(self.truth).max() < np.pi:
            warn(
                "all angles are small. They are read as degrees, not radians.",
                about=self.dataset.source,
            )
        self._inverts = self.optic.simulated and self.shape.inverts_optic
        # A coded measurement cannot be mirrored or turned as an image of the eye can.
        self.upright = self._inverts or all(part.name == "clean" for part in self.optic.elements)

    def scene(self) -> Sequence[Frame]:
        assert self.settings.picture_size
        return example_eye(*self.settings.picture_size)

    def _own_previews(self, model: GazeModel, row: int, surfaces: Arrays) -> dict[str, Preview]:
        return {
            "gaze": Preview(surfaces["gaze"], "Yaw and pitch, in degrees."),
            "token": Preview(None, f"Bin {surfaces['token']} of 128"),
            "gaze-residual": Preview(surfaces["gaze-residual"], "Degrees from the bin's centre."),
        }

    def _restored(self) -> Load | None:
        def load() -> np.ndarray:
            return to_memmap(
                linearly_inverted(part, self._linear_inverse)
                for part in chunks(self.sensor_through(self.optic))
            )

        return load if self._inverts else None

    def _task_settings(self) -> dict[str, Any]:
        first = next(read_stills(self.rows[:1], max(self.shape.working_size)))
        return {
            "picture_size": first.shape[:2],
            "unmix": self._inverts,
            "mirror": self.options.mirror and self.upright,
            "steps": self.options.steps or default_gaze_steps(len(self.rows)),
        }

    def _train(self, model: GazeModel, rows: np.ndarray, seed: int, description: str) -> None:
        if model.network.unmixing is not None:
            model.network.unmixing.copy_(self._linear_inverse)
        fit_gaze(
            model,
            self.prepared(model),
            self.truth,
            rows,
            upright=self.upright,
            seed=seed,
            description=description,
            progress=lambda stage: self.artifacts.progress((rows.tobytes(), seed, stage)),
            process_group=self.artifacts.process_group,
        )

    def _sensor(
        self, optics: Sequence[Optic], seed: int, edit: SceneEdit | None = None
    ) -> np.ndarray:
        clips = (image[None] for image in self._tap("sensor", optics, seed))
        return self._cached(self._sensor_name(optics, seed), "recording", clips, len(self.rows))[
            :, 0
        ]

    def _sensor_name(self, optics: Sequence[Optic], seed: int) -> tuple[object, ...]:
        return [optic.key for optic in optics], seed, self.shape.working_size

    def cache_entries(self) -> Iterator[CacheEntry]:
        return self.entries_through(self.optic)

    def entries_through(self, optic: Optic) -> Iterator[CacheEntry]:
        name = self._sensor_name([optic] * len(self.rows), self.options.seed)
        yield self._whole_entry(name, optic)

    @cached_property
    def frame_counts(self) -> list[int]:
        return [1] * len(self.rows)

    @property
    def sensor_size(self) -> tuple[int, int]:
        assert self.settings.picture_size
        return self.settings.picture_size

    @property
    def training_steps(self) -> int:
        return steps_of_all_stages(self.settings.steps)

    def _control_work(self, split: Split, audit: Audit) -> Work:
        if self.fold_artifacts(split, audit).holds(("controls",)):
            return {}
        return {"attacks": _TREES_ROW_S * len(self.rows) * len(split.problem.test_folds)}

    def _batches(
        self, model: GazeModel, edit: SceneEdit | None = None
    ) -> tuple[Pipeline, Iterator[np.ndarray]]:
        sensor, size = self.sensor_through(self.optic), self.shape.rows_per_batch
        batches = (np.array(sensor[first : first + size]) for first in range(0, len(sensor), size))
        return model.pipeline["sensor":], batches

    def _controls(self, split: Split, audit: Audit) -> Arrays:
        problem = split.problem

        def controls() -> Arrays:
            summary = np.array(Views(self.sensor_through(self.optic))["statistics"])
            mean, guessed = np.zeros((2, *self.truth.shape))
            for test in (problem.folds == fold for fold in problem.test_folds):
                trees = ExtraTreesRegressor(min_samples_leaf=20, random_state=audit.seed)
                guessed[test] = trees.fit(summary[~test], self.truth[~test]).predict(summary[test])
                mean[test] = self.truth[~test].mean(0)
            return {"mean": mean, "guessed": guessed}

        return self.fold_artifacts(split, audit).arrays(("controls",), controls)

    def _utility(
        self, split: Split, folds: Folds[GazeModel], held_out: HeldOut, audit: Audit
    ) -> Utility:
        problem, tested = split.problem, split.problem.tested

        def error(gaze: np.ndarray) -> Estimate:
            return mean_by_unit(
                degrees_between(gaze, self.truth)[tested], problem.units[tested], 180
            )

        by_surface = {
            name.removeprefix("from "): error(held_out(name)) for name in self._predicted_stages
        }
        found = self._controls(split, audit)
        baseline, control = error(found["mean"]).value, error(found["guessed"])
        errors = degrees_between(held_out("from gaze"), self.truth)[tested]
        return Utility(
            metric="degrees",
            value=by_surface["gaze"].value,
            interval=by_surface["gaze"].interval,
            baseline=baseline,
            static_control=control.value,
            static_interval=control.interval,
            still_gives_label_away=control.value < (1 - GIVEAWAY_ADVANTAGE) * baseline,
            units=len(np.unique(problem.units[tested])),
            unit=split.unit,
            by_surface=by_surface,
        ).with_row_scores(
            RowScores(
                np.flatnonzero(tested),
                errors,
                problem.units[tested],
                worst=180,
                truth=self.truth[tested],
                predicted=held_out("from gaze")[tested],
            )
        )

    @cached_property
    def _linear_inverse(self) -> torch.Tensor:
        assert self.settings.picture_size
        return linear_inverse_matrix(
            self.camera, self.settings.picture_size, self.shape.input_size[0]
        )

    def prepared(self, model: GazeModel) -> np.ndarray:
        """Return every row as the encoders take it, short of `normalise`, in half precision."""
        pipeline, batches = self._batches(model)
        images = (pipeline.collect(batch, "prepared")["prepared"] for batch in batches)
        return to_memmap(batch.astype(np.float16) for batch in images)


def degrees_between(first: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The angle between two gazes, each (..., 2) as yaw and pitch in degrees."""
    (yaw, pitch), (other_yaw, other_pitch) = (
        np.radians(np.moveaxis(g, -1, 0), dtype=float) for g in (first, other)
    )
    across = np.cos(pitch) * np.cos(other_pitch) * np.sin((yaw - other_yaw) / 2) ** 2
    haversine = np.sin((pitch - other_pitch) / 2) ** 2 + across
    return np.asarray(np.degrees(2 * np.arcsin(np.sqrt(haversine.clip(0, 1)))))

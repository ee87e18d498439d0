"""A task that gives each row one label: accuracy on unseen people, beside a still frame's."""

from collections.abc import Callable
from typing import Any

import numpy as np
from natsort import natsorted
from sklearn.metrics import confusion_matrix

from veilcam.audit import Arrays, Audit, Tally, Views, attack, attack_work, strongest
from veilcam.core.errors import InputError, warn
from veilcam.core.keys import key
from veilcam.core.memmap import to_memmap
from veilcam.core.progress import track
from veilcam.core.work import Work
from veilcam.formats import Estimate, RowScores, Utility
from veilcam.optics import Optic
from veilcam.tasks.base.artifacts import Kind
from veilcam.tasks.base.experiment import Experiment, Folds, HeldOut
from veilcam.tasks.base.splits import Split, accuracy_utility, always_right, breakdown


class Classification(Experiment[Kind]):
    """A subclass gives `_train`. Its model's stage "label" gives an index into `labels`."""

    COLUMNS = ("label",)
    PREDICTED = ("label",)

    def _set_up(self) -> None:
        super()._set_up()
        self.labels = natsorted(dict.fromkeys(row.label or "" for row in self.rows))
        if len(self.labels) < 2:
            raise InputError(
                f"{self.dataset.source}: every row has the label {self.labels[0]!r}. "
                "Give at least two."
            )
        index = {label: number for number, label in enumerate(self.labels)}
        self.truth = self.strata = np.array([index[row.label or ""] for row in self.rows])

    def _task_settings(self) -> dict[str, Any]:
        return super()._task_settings() | {"labels": self.labels}

    def check(self, split: Split) -> None:
        for number, label in enumerate(self.labels):
            folds = set(split.problem.folds[self.truth == number].tolist())
            if len(folds) == 1 and folds <= set(split.problem.test_folds):
                warn(f"The label {label!r} is never trained on when tested, so it counts as wrong.")

    def _controls(self, split: Split, audit: Audit) -> Arrays:
        def classify_stills() -> Arrays:
            rows = self._tap("sensor", [self.optic] * len(self.rows), self.options.seed)
            firsts = (row[:1] if self.shape.frames > 1 else row[None] for row in rows)
            first_frames = Views(to_memmap(firsts))
            outcome = attack(first_frames, split.problem, audit.attackers, audit.seed)
            return {"ranks": strongest([outcome], split.problem)[0]}

        return self.fold_artifacts(split, audit).arrays(("still",), classify_stills)

    def _control_work(self, split: Split, audit: Audit) -> Work:
        if self.fold_artifacts(split, audit).holds(("still",)):
            return {}
        stills = self._example("sensor")
        views = Views(stills[:, :1] if self.optic.imaging else stills)
        # One frame's views take next to no time, beside a clip's.
        return {"attacks": attack_work(views, split.problem, audit.attackers)["attacks"]}

    def best_utility(self, split: Split) -> Tally:
        return always_right(split)

    def utility_baseline(self, split: Split) -> float:
        truth = self.truth[split.problem.tested]
        return float(np.bincount(truth).max() / len(truth))

    def still_control(self, split: Split, audit: Audit) -> Tally:
        """Return the accuracy of a classifier that is given only each row's first frame."""
        ranks = self._controls(split, audit)["ranks"]
        tested = split.problem.tested
        return Tally.of(ranks[tested] == 0, split.problem.units[tested])

    def _utility(
        self, split: Split, folds: Folds[Kind], held_out: HeldOut, audit: Audit
    ) -> Utility:
        tested = split.problem.tested
        truth, units = self.truth[tested], split.problem.units[tested]
        predicted = held_out("label")[tested]
        accuracy = Tally.of(predicted == truth, units)
        return accuracy_utility(
            accuracy,
            self.still_control(split, audit),
            self.utility_baseline(split),
            split,
            labels=self.labels,
            confusion=confusion_matrix(truth, predicted, labels=range(len(self.labels))).tolist(),
            **breakdown(predicted == truth, units, [self.rows[i] for i in np.flatnonzero(tested)]),
            **self._utility_details(split, folds),
        ).with_row_scores(
            RowScores(
                np.flatnonzero(tested),
                predicted == truth,
                units,
                truth=np.array(self.labels, object)[truth],
                predicted=np.array(self.labels, object)[predicted],
            )
        )

    def _utility_details(self, split: Split, folds: Folds[Kind]) -> dict[str, Any]:
        """Return any further fields of the `Utility`."""
        return {}

    def _accuracy(
        self, folds: Folds[Kind], split: Split, optic: Optic, rows: np.ndarray
    ) -> Estimate | None:
        tested = np.flatnonzero(split.problem.tested & rows)
        if not len(tested):
            return None
        hits = self.hits(lambda: folds, split, optic, tested)
        return Tally.of(hits, split.problem.units[tested]).estimate()

    def hits(
        self, folds: Callable[[], Folds[Kind]], split: Split, optic: Optic, rows: np.ndarray
    ) -> np.ndarray:
        """For each of the numbered `rows`: whether the model that never saw it is right."""

        def predict() -> Arrays:
            models = folds()
            labels: list[np.ndarray] = []
            for row in track(rows, f"{self.spec}: testing", len(rows)):
                model = next(model for model, test in models if test[row])
                labels += model.tap("label", [self.rows[row]], optic)
            return {"labels": np.array(labels)}

        name = ("accuracy", optic.key, key(split.problem.folds.tobytes(), rows.tobytes()))
        return np.asarray(self.artifacts.arrays(name, predict)["labels"] == self.truth[rows])

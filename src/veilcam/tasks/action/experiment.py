"""The action task: accuracy on unseen people, beside a classifier given one still frame."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from natsort import natsorted
from sklearn.metrics import confusion_matrix

from veilcam.audit import Arrays, Attacker, Audit, Load, Tally, Views, attack, strongest
from veilcam.core.errors import InputError, warn
from veilcam.core.keys import key
from veilcam.core.memmap import to_memmap
from veilcam.core.progress import track
from veilcam.core.setting_names import shareable_names
from veilcam.data import CachedClip, Dataset, cached
from veilcam.formats import Estimate, Preview, Utility
from veilcam.optics import Optic, create_optic
from veilcam.tasks.action.attacker import video_attackers
from veilcam.tasks.action.model import ActionModel, input_stills
from veilcam.tasks.action.options import ActionOptions
from veilcam.tasks.action.plan import backbone_in_words, check_labels, plan_action, variant_in_words
from veilcam.tasks.action.training import default_window_s, fit_action
from veilcam.tasks.base.architectures import Architecture
from veilcam.tasks.base.artifacts import ArtifactCache, Job
from veilcam.tasks.base.experiment import Experiment, Folds
from veilcam.tasks.base.footage import Footage, to_input
from veilcam.tasks.base.previews import OF_DATA, OF_SCENE, heat_maps, preview
from veilcam.tasks.base.splits import Split, accuracy_utility, breakdown

_COLOURS = "Brightened. Red: against the earlier frame; green: the later; blue: the mean."
_ATTENTION = (
    "Where the encoder's summary token looks, as a mean over its heads. Yellow is most. "
    "It is no surface, and not audited."
)


class ActionExperiment(Experiment[ActionModel]):
    COLUMNS = ("label",)
    PREDICTED = ("label",)
    kind: type[ActionModel] = ActionModel
    options: ActionOptions

    def __init__(
        self, dataset: Dataset, spec: str, optic: Optic, options: ActionOptions, work: ArtifactCache
    ) -> None:
        trainable = sum(row.split != "test" for row in dataset.rows)
        self.plan = plan_action(options, trainable, work.team.size)
        super().__init__(dataset, spec, optic, options, work)
        self.augment = [self.other_optic(spec) for spec in options.augment]
        self.test_on = {
            name: self.other_optic(spec) for name, spec in shareable_names(options.test_on).items()
        }
        self.labels = natsorted(dict.fromkeys(row.label or "" for row in self.rows))
        if len(self.labels) < 2:
            raise InputError(
                f"{dataset.source}: every row has the label {self.labels[0]!r}. Give at least two."
            )
        check_labels(self.plan, self.labels)
        index = {label: number for number, label in enumerate(self.labels)}
        self.truth = self.strata = np.array([index[row.label or ""] for row in self.rows])
        self.footage = self.footage_through(self.optic)

    def _choose_model(self) -> tuple[str, Architecture]:
        return self.plan.model, self.plan.shape

    @property
    def light(self) -> bool:
        return not (self.plan.encoder or self.plan.detector or self.options.attackers)

    def method_details(self) -> dict[str, Any]:
        settings = self.settings
        return super().method_details() | {
            "window_s": settings.window_s,
            "step_s": None if "ifns" in settings.without else settings.step_s,
            "backbone": settings.encoder and backbone_in_words(settings.encoder),
            "variant": variant_in_words(settings, self.options.recipe),
        }

    def extra_attackers(self) -> Mapping[str, Attacker]:
        return video_attackers(self.options, len(self.rows))

    def recordings(self) -> list[Job]:
        optics = [self.optic, *self.augment, *self.test_on.values()]
        rows = zip(*map(self.footage_through, optics), strict=True)
        return [partial(_inputs, footage) for footage in rows]

    def other_optic(self, spec: str) -> Optic:
        """Conditions alone, such as `shake`, stand before this setting's own optic."""
        other = create_optic(spec, seed=self.options.seed)
        if other.only_conditions:
            return Optic(other.elements + self.optic.elements)
        if self.optic.captured and not other.captured:
            raise InputError(
                f"optic {spec!r}: would act on top of the one that the footage was captured "
                f"through. Give clear footage, or write captured+{spec} if that is meant."
            )
        return other

    def footage_through(self, optic: Optic) -> list[Footage]:
        return [Footage(row, optic, self.shape, self.options.seed) for row in self.rows]

    def check(self, split: Split) -> None:
        for number, label in enumerate(self.labels):
            folds = set(split.problem.folds[self.truth == number].tolist())
            if len(folds) == 1 and folds <= set(split.problem.test_folds):
                warn(f"The label {label!r} is never trained on when tested, so it counts as wrong.")

    def scene_previews(self) -> dict[str, Preview]:
        shown = super().scene_previews()
        if "residual" in self.kind.surfaces_with(self.settings):
            frames = to_input(self.scene_through(self.optic), self.shape, self.optic, [])
            clip = cached(key(self.work.depends_on, "scene"), lambda: frames)
            residuals = input_stills(clip, self.settings)
            shown["residual"] = preview(residuals, f"{OF_SCENE} {_COLOURS}", brighten=True)
        return shown

    def row_previews(self, model: ActionModel, row: int) -> dict[str, Preview]:
        tapped = {
            name: next(model.tap(name, [self.rows[row]], self.optic)) for name in model.surfaces
        }
        found = {
            "sensor": preview(tapped["sensor"], f"{OF_DATA} Its label is {self.rows[row].label}.")
        }
        if "residual" in tapped:
            found["residual"] = preview(tapped["residual"], _COLOURS, brighten=True)
        if attention := model.attention(self.footage[row].input):
            found["attention"] = preview(heat_maps(*attention), _ATTENTION)
        return found | {
            "embedding": Preview(tapped["embedding"], f"{len(tapped['embedding'])} numbers."),
            "scores": Preview(tapped["scores"], "From the final model, which may know this clip."),
            "label": Preview(None, self.labels[tapped["label"]]),
        }

    def _task_settings(self) -> dict[str, Any]:
        clips = self._recorded(self.footage)
        if all(len(clip.times) == 1 for clip in clips) and "ifns" not in self.plan.without:
            warn("Every row is a single picture, and the action model sees only what moves.")
        return self.plan.settings | {
            "labels": self.labels,
            "window_s": self.options.window_s or default_window_s(clips),
            "step_s": self.options.step_s,
            "mirror": self.options.mirror,
            "augment": list(shareable_names(self.options.augment)),
        }

    def _work_key(self) -> object:
        return super()._work_key(), [optic.key for optic in self.augment]

    def _recorded(self, footage: Sequence[Footage]) -> list[CachedClip]:
        return [one.input for one in track(footage, f"{self.spec}: recording", len(footage))]

    def _train(self, model: ActionModel, rows: np.ndarray, seed: int, description: str) -> None:
        clips = [self.footage[index].input for index in rows]
        for footage in map(self.footage_through, self.augment):
            clips += self._recorded([footage[index] for index in rows])
        classes = np.tile(self.truth[rows], 1 + len(self.augment))
        progress = self.work.progress((rows.tobytes(), seed))
        fit_action(
            model,
            clips,
            classes,
            seed=seed,
            description=description,
            progress=progress,
            team=self.work.team,
        )

    def _sensor(self, optics: Sequence[Optic], seed: int) -> np.ndarray:
        return _stack(
            Footage(row, optic, self.shape, seed).sensor_stills()
            for row, optic in zip(self.rows, optics, strict=True)
        )

    def _fixed_surfaces(self) -> dict[str, Load]:
        return {"residual": partial(self.inputs_through, self.optic)}

    def inputs_through(self, optic: Optic) -> np.ndarray:
        """What the network is given: residuals, or without IFNS the frames."""
        return _stack(input_stills(one.input, self.settings) for one in self.footage_through(optic))

    def _outputs(self, model: ActionModel) -> Arrays:
        rows = track(self.footage, f"{self.spec}: running a fold's model", len(self.footage))
        embeddings = _stack(model.embed(footage.input) for footage in rows)
        scores = model.score(embeddings)
        return {"embedding": embeddings, "scores": scores, "label": scores.argmax(1)}

    def _controls(self, split: Split, audit: Audit, work: ArtifactCache) -> Arrays:
        def classify_stills() -> Arrays:
            first_frames = Views(_stack(footage.sensor_stills()[0] for footage in self.footage))
            outcome = attack(first_frames, split.problem, audit.attackers, audit.seed)
            return {"ranks": strongest([outcome], split.problem)[0]}

        return work.arrays(("still",), classify_stills)

    def _utility(
        self,
        split: Split,
        folds: Folds[ActionModel],
        held_out: Callable[[str], np.ndarray],
        audit: Audit,
        work: ArtifactCache,
    ) -> Utility:
        problem, tested = split.problem, split.problem.tested
        truth, units, predicted = (
            self.truth[tested],
            problem.units[tested],
            held_out("label")[tested],
        )
        accuracy = Tally.of(predicted == truth, units)
        still = Tally.of(self._controls(split, audit, work)["ranks"][tested] == 0, units)
        baseline = float(np.bincount(truth).max() / len(truth))
        return accuracy_utility(
            accuracy,
            still,
            baseline,
            split,
            labels=self.labels,
            confusion=confusion_matrix(truth, predicted, labels=range(len(self.labels))).tolist(),
            **breakdown(predicted == truth, units, [self.rows[i] for i in np.flatnonzero(tested)]),
            elsewhere={
                spec: self._accuracy(folds, split, optic, tested)
                for spec, optic in self.test_on.items()
            },
            detected=self.detection_rate(split),
        )

    def detection_rate(self, split: Split) -> Estimate | None:
        if not self.plan.detector:
            return None
        shares = np.array([footage.detections().mean() for footage in self.footage])
        return Tally.of(shares, split.problem.units).estimate()

    def _accuracy(
        self,
        folds: Folds[ActionModel],
        split: Split,
        optic: Optic,
        rows: np.ndarray,
    ) -> Estimate | None:
        tested = np.flatnonzero(split.problem.tested & rows)
        if not len(tested):
            return None
        hits = self.hits(lambda: folds, split, optic, tested)
        return Tally.of(hits, split.problem.units[tested]).estimate()

    def hits(
        self, folds: Callable[[], Folds[ActionModel]], split: Split, optic: Optic, rows: np.ndarray
    ) -> np.ndarray:
        """For each of the numbered `rows`: whether the model that never saw it is right."""

        def predict() -> Arrays:
            models, footage, labels = folds(), self.footage_through(optic), []
            for row in track(rows, f"{self.spec}: testing", len(rows)):
                model = next(model for model, test in models if test[row])
                labels.append(model.score(model.embed(footage[row].input)[None]).argmax())
            return {"labels": np.array(labels)}

        name = ("accuracy", optic.key, key(split.problem.folds.tobytes(), rows.tobytes()))
        return np.asarray(self.work.arrays(name, predict)["labels"] == self.truth[rows])


def _inputs(footage: Iterable[Footage]) -> list[CachedClip]:
    return [one.input for one in footage]


def _stack(rows: Iterable[np.ndarray]) -> np.ndarray:
    return to_memmap(row[None] for row in rows)

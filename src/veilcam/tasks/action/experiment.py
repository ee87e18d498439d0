"""The action task: accuracy on unseen people, beside a classifier given one still frame."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, pairwise
from statistics import median
from typing import Any, ClassVar

import numpy as np

from veilcam.audit import Arrays, Attacker, Tally
from veilcam.core.errors import InputError, warn
from veilcam.core.keys import key
from veilcam.core.progress import track
from veilcam.core.setting_names import shareable_names
from veilcam.data import CachedClip, StreamedClip, cached
from veilcam.formats import Estimate, Preview
from veilcam.media import sharpness
from veilcam.nn import settings_digests
from veilcam.optics import Optic, create_optic, with_sensor
from veilcam.tasks.action.attacker import video_attackers
from veilcam.tasks.action.examples import RecordedWindows
from veilcam.tasks.action.model import ActionModel
from veilcam.tasks.action.options import ActionOptions
from veilcam.tasks.action.plan import backbone_in_words, check_labels, plan_action, variant_in_words
from veilcam.tasks.action.streaming import StreamedWindows, streaming_obstacle
from veilcam.tasks.action.training import default_window_s, fit_action
from veilcam.tasks.base.architectures import Architecture
from veilcam.tasks.base.artifacts import Job
from veilcam.tasks.base.classification import Classification
from veilcam.tasks.base.costs import CacheEntry
from veilcam.tasks.base.edits import SceneEdit
from veilcam.tasks.base.experiment import Folds
from veilcam.tasks.base.footage import Footage, to_input
from veilcam.tasks.base.previews import OF_DATA, OF_SCENE, heat_maps, preview
from veilcam.tasks.base.splits import Split

_COLOURS = "Brightened. Red: against the earlier frame; green: the later; blue: the mean."
_ATTENTION = (
    "Where the encoder's summary token looks, as a mean over its heads. Yellow is most. "
    "It is no surface, and not audited."
)
_SHARPNESS_ROWS, _SHARPNESS_FRAMES = 15, 5


class ActionExperiment(Classification[ActionModel]):
    DISTRIBUTED = True
    IMAGE_SURFACES: ClassVar[tuple[str, ...]] = ("residual",)
    options: ActionOptions

    def _set_up(self) -> None:
        trainable = sum(row.split != "test" for row in self.rows)
        processes = self.all_artifacts.process_group.num_processes
        self.plan = plan_action(self.options, trainable, processes, files=self.dataset.files)
        super()._set_up()
        self.augment = [self.other_optic(spec) for spec in self.options.augment]
        tested = shareable_names(self.options.test_on)
        self.test_on = {name: self.other_optic(spec) for name, spec in tested.items()}
        check_labels(self.plan, self.labels)
        if self._should_stream():
            recipe = self.plan.recipe.model_copy(update={"stream": True, "views": 0})
            self.plan = replace(self.plan, recipe=recipe)

    def _should_stream(self) -> bool:
        wanted = self.options.stream
        obstacle = streaming_obstacle(self.shape, [self.optic, *self.augment])
        if wanted and obstacle:
            warn(f"Training cannot stream with {obstacle}, so each clip is recorded once.")
        return not obstacle and (self.options.recipe != "light" if wanted is None else wanted)

    @cached_property
    def footage(self) -> list[Footage]:
        return self.footage_through(self.optic)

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
        each = map(self.footage_through, self._recorded_optics)
        rows = zip(self.footage, *each, strict=True)
        return [partial(_prepare, own, through, self.plan.recipe.stream) for own, *through in rows]

    @property
    def _recorded_optics(self) -> list[Optic]:
        """Streaming needs no recordings, but testing and the audit do."""
        tested = [self.optic, *self.test_on.values()] * self.is_measured
        return tested if self.plan.recipe.stream else [self.optic, *self.augment, *tested[1:]]

    def cache_entries(self) -> Iterator[CacheEntry]:
        if self.plan.recipe.stream:
            for footage, frames in zip(self.footage, self.frame_counts, strict=True):
                yield footage.streamed_entry(self.dataset, frames)
        for optic in self._recorded_optics:
            yield from self.entries_through(optic)

    def _entries_of(self, footage: Footage, frames: int, size: int) -> Iterator[CacheEntry]:
        yield from super()._entries_of(footage, frames, size)
        yield footage.input_entry(frames)

    def _recordings(self, optic: Optic, edit: SceneEdit | None) -> list[Job]:
        return [partial(_inputs, [footage]) for footage in self.footage_through(optic, edit)]

    def other_optic(self, spec: str) -> Optic:
        """Conditions alone, such as `shake`, stand before this setting's own optic."""
        other = create_optic(spec, seed=self.options.seed)
        if other.only_conditions:
            return with_sensor(Optic(other.elements + self.optic.elements), self.options.sensor)
        if self.optic.captured and not other.captured:
            raise InputError(
                f"optic {spec!r}: would act on top of the one that the footage was captured "
                f"through. Give clear footage, or write captured+{spec} if that is meant."
            )
        return with_sensor(other, self.options.sensor)

    def scene_previews(self) -> dict[str, Preview]:
        shown = super().scene_previews()
        if "residual" in self.pipeline.surfaces:
            frames = to_input(self.scene_through(self.optic), self.shape, self.optic, [])
            clip = cached(key(self.artifacts.depends_on, "scene"), lambda: frames)
            [residuals] = self.pipeline["frames":].tap([[clip]], "residual")
            shown["residual"] = preview(residuals, f"{OF_SCENE} {_COLOURS}", brighten=True)
        return shown

    def _own_previews(self, model: ActionModel, row: int, surfaces: Arrays) -> dict[str, Preview]:
        label = self.rows[row].label
        shown = {
            "sensor": preview(surfaces["sensor"], f"{OF_DATA} Its label is {label}."),
            "scores": Preview(
                surfaces["scores"], "From the final model, which may know this clip."
            ),
            "label": Preview(None, self.labels[surfaces["label"]]),
        }
        if "residual" in surfaces:
            shown["residual"] = preview(surfaces["residual"], _COLOURS, brighten=True)
        if "released" in surfaces and surfaces["released"].ndim > 1:  # BDQ's frames
            changes = np.stack([np.abs(surfaces["released"])] * 3, -1)
            shown["released"] = preview(changes, "Brightened, without signs.", brighten=True)
        if attention := model.attention(self.footage[row].input):
            shown["attention"] = preview(heat_maps(*attention), _ATTENTION)
        return shown

    def _recorded_settings(self) -> dict[str, Any]:
        clips = (self._streamed if self.plan.recipe.stream else self._recorded)(self.footage)
        if all(len(clip.times) == 1 for clip in clips) and "ifns" not in self.plan.without:
            warn("Every row is a single picture, and the action model sees only what moves.")
        return {
            "window_s": self.options.window_s or default_window_s(clips),
            "sharpness": self._captured_sharpness(),
        }

    def _captured_sharpness(self) -> float | None:
        """`watch` compares a camera with it, to notice that a real optic has been taken off."""
        if not (self.optic.captured and self.optic.imaging):
            return None
        found = [
            sharpness(*pair)
            for row in self.footage[:: 1 + len(self.footage) // _SHARPNESS_ROWS]
            for pair in pairwise(row.excerpt()[:_SHARPNESS_FRAMES])
        ]
        return round(median(found), 3) if found else None

    def _task_settings(self) -> dict[str, Any]:
        return self.plan.settings | {
            "labels": self.labels,
            "window_s": self.options.window_s,
            "step_s": self.options.step_s,
            "mirror": self.options.mirror,
            "augment": list(shareable_names(self.options.augment)),
        }

    def _artifact_key(self) -> object:
        encoder, detector = self.plan.encoder, self.plan.detector
        pretrained = filter(None, [encoder and encoder.backbone, detector and detector.name])
        digests = [settings_digests(str(name)) for name in pretrained]
        return super()._artifact_key(), [optic.key for optic in self.augment], digests

    def _recorded(self, footage: Sequence[Footage]) -> list[CachedClip]:
        return [row.input for row in track(footage, f"{self.spec}: recording", len(footage))]

    def _streamed(self, footage: Sequence[Footage]) -> list[StreamedClip]:
        return [row.streamed for row in track(footage, f"{self.spec}: decoding", len(footage))]

    def _train(self, model: ActionModel, rows: np.ndarray, seed: int, description: str) -> None:
        versions = [self.footage, *map(self.footage_through, self.augment)]
        own, *augmented = ([footage[index] for index in rows] for footage in versions)
        windows: RecordedWindows | StreamedWindows
        if self.plan.recipe.stream:
            cameras = [row.camera for row in chain(own, *augmented)]
            windows = StreamedWindows(model, [row.streamed for row in own] * len(versions), cameras)
        else:
            others = chain.from_iterable(map(self._recorded, augmented))
            windows = RecordedWindows(model, [*_inputs(own), *others])
        classes = np.tile(self.truth[rows], 1 + len(self.augment))
        progress = self.artifacts.progress((rows.tobytes(), seed))
        fit_action(
            model,
            windows,
            classes,
            seed=seed,
            description=description,
            progress=progress,
            process_group=self.artifacts.process_group,
        )

    def _utility_details(self, split: Split, folds: Folds[ActionModel]) -> dict[str, Any]:
        elsewhere = {
            spec: self._accuracy(folds, split, optic, split.problem.tested)
            for spec, optic in self.test_on.items()
        }
        return {"elsewhere": elsewhere, "detected": self.detection_rate(split)}

    def detection_rate(self, split: Split) -> Estimate | None:
        if not self.plan.detector:
            return None
        rates = np.array([footage.detections().mean() for footage in self.footage])
        return Tally.of(rates, split.problem.units).estimate()


def _prepare(own: Footage, recorded: Iterable[Footage], stream: bool) -> object:
    return _inputs(recorded), stream and own.streamed


def _inputs(footage: Iterable[Footage]) -> list[CachedClip]:
    return [row.input for row in footage]

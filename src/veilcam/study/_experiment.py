"""One optic on one data set: record, train, test and attack."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property, partial
from importlib.metadata import version

import numpy as np
from natsort import natsorted

from veilcam._errors import InputError
from veilcam._keys import code_key, key
from veilcam._progress import track
from veilcam.audit import (
    Arrays,
    Attacker,
    Surface,
    Target,
    Views,
    attack,
    audit_surfaces,
    spill,
    strongest,
)
from veilcam.data import Dataset
from veilcam.formats import ModelSettings, Utility
from veilcam.models import SURFACES, Footage, Model, architecture, residual_stills
from veilcam.optics import create_optic
from veilcam.study._options import Options
from veilcam.study._splits import Split
from veilcam.study._utility import action_utility
from veilcam.study._work import Work
from veilcam.training import default_steps, default_window_s, fit_action


def action_classes(dataset: Dataset) -> tuple[list[str], np.ndarray]:
    """The labels, and each row's index into them."""
    labels = natsorted(dict.fromkeys(row.label or "" for row in dataset.rows))
    if len(labels) < 2:
        raise InputError(
            f"{dataset.source}: every row has the label {labels[0]!r}. Give at least two labels."
        )
    index = {label: number for number, label in enumerate(labels)}
    return labels, np.array([index[row.label or ""] for row in dataset.rows])


class Experiment:
    """Making one only checks its settings; the long work happens on demand, and once."""

    def __init__(self, dataset: Dataset, spec: str, options: Options, work: Work) -> None:
        self.spec, self.options = spec, options
        self.optic = create_optic(spec, seed=options.seed)
        self.labels, self.classes = action_classes(dataset)
        shape = architecture(options.model)
        self.footage = [Footage(row, self.optic, shape, options.seed) for row in dataset.rows]
        self._all_work = work

    @cached_property
    def settings(self) -> ModelSettings:
        options = self.options
        recording = track(self.footage, f"{self.spec}: recording", len(self.footage))
        clips = [footage.grey for footage in recording]
        return ModelSettings(
            model=options.model,
            task=options.task,
            labels=self.labels,
            optic=self.spec,
            resolved_optic=self.optic.spec,
            seed=options.seed,
            window_s=options.window_s or default_window_s(clips),
            step_s=options.step_s,
            mirror=options.mirror,
            steps=options.steps or default_steps(len(clips)),
            version=version("veilcam"),
        )

    def fit(self, trained_on: np.ndarray, name: str) -> Model:
        def job() -> Model:
            clips = [self.footage[index].grey for index in np.flatnonzero(trained_on)]
            description = f"{self.spec}: training {name}"
            return fit_action(self.settings, clips, self.classes[trained_on], description)

        return self._work.model((trained_on.tobytes(),), job)

    def measure(
        self, split: Split, targets: Sequence[Target], attackers: Mapping[str, Attacker]
    ) -> Model:
        """The model to use, with the utility and leakage of its like on held-out folds."""
        problem = split.problem
        sides = [problem.folds != fold for fold in problem.test_folds]
        models = [self.fit(side, f"fold {n} of {len(sides)}") for n, side in enumerate(sides, 1)]
        final = models[0] if split.supplied else self.fit(np.ones_like(sides[0]), "on all rows")
        outputs = [cache(partial(self._outputs, model)) for model in models]
        people = key([(one.row.subject, one.row.group, one.row.attrs) for one in self.footage])
        work = self._work.also(
            key(problem.folds.tobytes()), people, list(attackers), code_key("audit")
        )

        def taps(name: str) -> list[Callable[[], np.ndarray]]:
            return [partial(lambda output: output()[name], output) for output in outputs]

        seen = [np.isin(problem.units, problem.units[side]) for side in sides]
        clear = partial(self._stack, Footage.clear_stills) if self.optic.simulated else None
        surfaces = [
            Surface("sensor", [partial(self._stack, Footage.sensor_stills)], clear=clear),
            Surface("residual", [partial(self._stack, self._residuals)], SURFACES["residual"]),
            *(Surface(name, taps(name), SURFACES[name], seen) for name in list(SURFACES)[2:]),
        ]
        utility = self._utility(split, taps("label"), attackers, work)
        leakage = audit_surfaces(
            surfaces,
            targets,
            attackers,
            max_advantage=self.options.max_advantage,
            seed=self.options.seed,
            remember=work.arrays,
            description=f"{self.spec}: attacking",
        )
        identity = "measured" if "subject" in leakage.get("sensor", {}) else "not measured"
        measured = {"utility": utility, "leakage": leakage, "identity": identity}
        return Model(self.settings.model_copy(update=measured), final.network)

    @cached_property
    def _work(self) -> Work:
        return self._all_work.also(
            key([footage.key for footage in self.footage], self.classes.tobytes()),
            self.settings.model_dump_json(exclude={"optic"}),
            code_key("training"),
        )

    def _utility(
        self,
        split: Split,
        fold_labels: Sequence[Callable[[], np.ndarray]],
        attackers: Mapping[str, Attacker],
        work: Work,
    ) -> Utility:
        problem = split.problem

        def job() -> Arrays:
            predicted = np.zeros_like(self.classes)
            for fold, labels in zip(problem.test_folds, fold_labels, strict=True):
                predicted[problem.folds == fold] = labels()[problem.folds == fold]
            first_frames = Views(self._stack(lambda footage: footage.sensor_stills()[:1]))
            outcome = attack(first_frames, problem, attackers, self.options.seed)
            return {"predicted": predicted, "still_ranks": strongest([outcome], problem)[0]}

        found = work.arrays(("utility",), job)
        return action_utility(split, self.labels, found["predicted"], found["still_ranks"] == 0)

    def _outputs(self, model: Model) -> Arrays:
        rows = track(self.footage, f"{self.spec}: running a fold's model", len(self.footage))
        embeddings = np.stack([model.embed(footage.grey) for footage in rows])
        scores = model.score(embeddings)
        return {"embedding": embeddings, "scores": scores, "label": scores.argmax(1)}

    def _residuals(self, footage: Footage) -> np.ndarray:
        return residual_stills(footage.grey, self.settings)

    def _stack(self, read: Callable[[Footage], np.ndarray]) -> np.ndarray:
        return spill(read(footage)[None] for footage in self.footage)

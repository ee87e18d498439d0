"""A system as a tree of named stages, and the one way to run it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, overload

import numpy as np
import torch


def as_array(batch: Any) -> np.ndarray:
    return batch.cpu().numpy() if isinstance(batch, torch.Tensor) else np.asarray(batch)


@dataclass(frozen=True)
class Stage:
    """One step of a `Pipeline`, from a batch of rows to a batch of rows.

    Args:
        name: Names the stage, and its output.
        parent: The stage whose output this one takes, or None if it takes the pipeline's input.
        function: Maps the parent's output to this stage's.
        learned: Whether it has trained weights. An audit must not pool the outputs of different
            models, so it attacks such a stage, and all after it, once for each model.
        sample: Turns the output into what an audit attacks: an array with a row for each row of
            the batch, whose type and other axes are the same for every batch.
        surface: Whether the output could be stored, sent or stolen, and so is audited. False
            marks a step inside a computation.
    """

    name: str
    parent: str | None
    function: Callable[[Any], Any]
    learned: bool = False
    sample: Callable[[Any], np.ndarray] = as_array
    surface: bool = True


class Pipeline:
    """A tree of named stages. It never changes: the methods that edit it return a new one.

    `pipeline[name]` is a stage. `pipeline[a:b]` is the pipeline that computes the output of `b`
    from that of `a`, and either name may be left out. Numbers count stages, as in scikit-learn.

    Args:
        stages: Parents come before their children.

    >>> pipeline = Pipeline([
    ...     Stage("sensor", None, lambda scenes: scenes / 2),
    ...     Stage("embedding", "sensor", lambda images: images.sum(1), learned=True),
    ...     Stage("label", "embedding", lambda sums: sums > 1),
    ... ])
    >>> pipeline.collect(np.array([[1, 1], [2, 4]]), "embedding", "label")
    {'embedding': array([1., 3.]), 'label': array([False,  True])}
    >>> pipeline["embedding":"label"](np.array([5]))
    array([ True])
    """

    def __init__(self, stages: Iterable[Stage]) -> None:
        self.named_steps: dict[str, Stage] = {}
        for stage in stages:
            if stage.name in self:
                raise ValueError(f"Two stages are named {stage.name!r}.")
            if stage.parent is not None and stage.parent not in self:
                raise ValueError(f"No stage before {stage.name!r} is named {stage.parent!r}.")
            self.named_steps[stage.name] = stage

    def __iter__(self) -> Iterator[Stage]:
        return iter(self.named_steps.values())

    def __contains__(self, name: object) -> bool:
        return name in self.named_steps

    @overload
    def __getitem__(self, index: str | int) -> Stage: ...
    @overload
    def __getitem__(self, index: slice) -> "Pipeline": ...
    def __getitem__(self, index: str | int | slice) -> "Stage | Pipeline":
        if not isinstance(index, slice):
            return self.named_steps[index] if isinstance(index, str) else list(self)[index]
        start, stop = index.start, index.stop
        if isinstance(start, str) or isinstance(stop, str):
            after = self._after(start) if start else self.named_steps
            stages = [
                stage for stage in (self._path(stop) if stop else self) if stage.name in after
            ]
        else:
            stages = list(self)[index]
        kept = {stage.name for stage in stages}
        if len({stage.parent for stage in stages} - kept) != 1:
            raise ValueError(f"The stages {start!r} to {stop!r} do not follow from one input.")
        return Pipeline(s if s.parent in kept else replace(s, parent=None) for s in stages)

    @property
    def surfaces(self) -> dict[str, str | None]:
        """Each surface, with the nearest one that it is computed from."""

        def source(name: str) -> str | None:
            return next((s.name for s in self._path(name)[-2::-1] if s.surface), None)

        return {stage.name: source(stage.name) for stage in self if stage.surface}

    def is_fixed(self, name: str) -> bool:
        """Return whether no trained weights go into the output of the stage `name`."""
        return not any(stage.learned for stage in self._path(name))

    def run(self, batch: Any, *names: str) -> dict[str, Any]:
        """Return the outputs of some stages. Only the stages that they need are run, each once.

        Args:
            batch: The pipeline's input.
            *names: The stages whose outputs are wanted.
        """
        outputs: dict[str | None, Any] = {None: batch}
        for stage in (stage for name in names for stage in self._path(name)):
            if stage.name not in outputs:
                outputs[stage.name] = stage.function(outputs[stage.parent])
        return {name: outputs[name] for name in names}

    def __call__(self, batch: Any) -> Any:
        """Return the output of the last stage for `batch`."""
        return self.run(batch, self[-1].name)[self[-1].name]

    @torch.no_grad()
    def collect(self, batch: Any, *names: str) -> dict[str, np.ndarray]:
        """Do as `run`, without gradients, and return the outputs as an audit samples them."""
        return {name: self[name].sample(out) for name, out in self.run(batch, *names).items()}

    def tap(self, batches: Iterable[Any], name: str) -> Iterator[np.ndarray]:
        """Yield the sampled output of the stage `name` for each row of each of `batches`."""
        for batch in batches:
            yield from self.collect(batch, name)[name]

    def insert(self, stage: Stage) -> "Pipeline":
        """Return a pipeline with `stage` between its parent and all of that parent's children."""
        stages = [replace(s, parent=stage.name) if s.parent == stage.parent else s for s in self]
        place = 0 if stage.parent is None else 1 + list(self.named_steps).index(stage.parent)
        return Pipeline([*stages[:place], stage, *stages[place:]])

    def replace(self, name: str, **changes: Any) -> "Pipeline":
        """Return a pipeline whose stage `name` has `changes`, such as another `function`."""
        return Pipeline((self.named_steps | {name: replace(self[name], **changes)}).values())

    def without(self, *names: str) -> "Pipeline":
        """Return a pipeline that lacks the stages `names`, and all that is computed from them."""
        dropped = set(names).union(*map(self._after, names))
        return Pipeline(stage for stage in self if stage.name not in dropped)

    def _path(self, name: str | None) -> list[Stage]:
        """Return the stages from the input to `name`."""
        return [] if name is None else [*self._path(self[name].parent), self[name]]

    def _after(self, name: str) -> set[str]:
        """Return the names of the stages that are computed from `name`."""
        ancestor = self[name]
        return {stage.name for stage in self if ancestor in self._path(stage.parent)}

"""The steps of an audit on its own, from reading the features to writing the report."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from veilcam.audit import (
    IDENTITY,
    Attacker,
    Inputs,
    Load,
    ModuleRun,
    Surface,
    Variant,
    Views,
    describe,
    plan_audit,
    rebuilt_preview,
    with_clear_inputs,
)
from veilcam.core.cache_folder import temporary_frames
from veilcam.core.errors import InputError, noting_warnings, printable, shareable, warn
from veilcam.data import Dataset, data_digest, read_table, rows_from_columns
from veilcam.data.features import LoadedSurface, as_surface, load_features, load_inputs
from veilcam.formats import AuditOptions
from veilcam.outputs import PRIVATE_WARNINGS, Output, write_private_warnings
from veilcam.report import recording_warnings, write_audit_report
from veilcam.results import FeatureAuditResults
from veilcam.study._faces import with_faces
from veilcam.study._output import REPORT, RESULTS
from veilcam.study._record import REPEAT_SCRIPT, Invocation

Features = str | Path | ArrayLike | Mapping[str, ArrayLike]
Labels = str | Path | Mapping[str, ArrayLike]


@dataclass(frozen=True)
class Review:
    """What `audit_features` and `audit_module` are both given, once it is checked."""

    labels: Labels
    options: AuditOptions
    attackers: Mapping[str, Attacker]
    parents: Mapping[str, str]
    enrol_on: Features | None
    output: Output | None
    show_clear: bool
    invocation: Invocation

    @temporary_frames()
    def run(
        self,
        features: Features | Callable[[Dataset], ModuleRun],
        *,
        inputs: object = None,
        similar: Features | None = None,
    ) -> FeatureAuditResults:
        """Audit `features`, or those of a model, which is run once the labels have been read."""
        options, labels = self.options, self.labels
        with noting_warnings() as warnings:
            dataset = (
                read_table(Path(labels))
                if isinstance(labels, str | Path)
                else rows_from_columns(labels)
            )
            module = None
            if callable(features):
                module = features(dataset)
                features = module.outputs
            surfaces = self._surfaces(features, dataset, inputs, similar, module)
            images = any("resnet" in Views(surface.versions[0]()[:1]) for surface in surfaces)
            surfaces, on_faces = with_faces(surfaces, options)
            analyses = ["keys"] * (self.enrol_on is not None)
            audit = plan_audit(
                dataset,
                options,
                attackers={**on_faces, **self.attackers},
                analyses=analyses,
                images=images,
            )
            has_identity = any(target.name == IDENTITY for target in audit.targets)
            has_risks = _one_row_each(dataset) or any(
                surface.inputs or surface.similar or surface.two_keys for surface in surfaces
            )
            if not (audit.targets or has_risks):
                causes = " ".join(str(line) for line in warnings if "not measured" in line.message)
                raise InputError(
                    f"{dataset.source}: nothing to audit. "
                    + (causes or "Add a `subject` column, or columns named attr_*.")
                )
            leakage = audit.run(surfaces)
            record_risks = audit.record_risks(surfaces) if has_risks and not has_identity else {}
        values = (surface.versions[0]() for surface in surfaces)
        results = FeatureAuditResults(
            source="features",  # a file may be named after a person
            leakage=leakage,
            max_advantage=options.max_advantage,
            max_times_chance=options.max_times_chance,
            releases=options.releases,
            attackers=describe(audit.attackers, [leakage]),
            warnings=recording_warnings({"": leakage}) + shareable(warnings),
            # With no target at all, a pass on the risks alone would read as a pass on identity.
            not_measured=audit.not_measured or [IDENTITY] * (not audit.targets),
            record_risks=record_risks,
            model=module.model if module else None,
            run=self.invocation.record(data_digest(dataset, values)),
        )
        if self.output:
            rebuilt = {
                surface.name: preview
                for surface in surfaces
                if self.show_clear and (preview := rebuilt_preview(surface, audit.rows, audit.seed))
            }
            with self.output.writing() as draft:
                write_private_warnings(draft / PRIVATE_WARNINGS, warnings)
                self.invocation.write_script(draft / REPEAT_SCRIPT)
                results.save(draft / RESULTS)
                write_audit_report(results, draft / REPORT, rebuilt=rebuilt)
        return results

    def _surfaces(
        self,
        features: Features,
        dataset: Dataset,
        inputs: object,
        similar: Features | None,
        module: ModuleRun | None,
    ) -> list[Surface]:
        loaded = load_features(
            features,
            dataset,
            labels=self.labels,
            enrol_on=self.enrol_on,
            similar=similar,
            in_order=module is not None,
        )
        source = str(features) if isinstance(features, str | Path) else "features"
        order = _parents_first(list(loaded), self.parents, source)
        if module:
            inputs = _inputs_of(module, dataset)
            for name, doubts in module.doubts.items():
                if own := loaded.get(printable(name)):
                    noisy = module.similar.get(name) if similar is None else None
                    pair = own.similar if noisy is None else (as_surface(noisy), own.values)
                    loaded[printable(name)] = replace(own, similar=pair, doubts=own.doubts + doubts)
        shared = None
        if inputs is not None:
            reordered = any(surface.reordered for surface in loaded.values())
            given = load_inputs(inputs, dataset, features_reordered=reordered)
            shared = Inputs(lambda: given.values, given.doubts)
        surfaces = (_surface(name, loaded[name], self.parents.get(name), shared) for name in order)
        return list(map(with_clear_inputs, surfaces))


def _inputs_of(module: ModuleRun, dataset: Dataset) -> np.ndarray | None:
    if module.inputs is not None and len(module.inputs) == len(dataset.rows):
        return module.inputs
    warn(
        "Inversion is not measured: the batches hold no array with a row for each input. "
        "Pass the layers' outputs and the inputs to audit_features."
    )
    return None


def _one_row_each(dataset: Dataset) -> bool:
    people = [row.subject for row in dataset.rows if row.subject]
    return len(set(people)) == len(people) > 1


def _surface(name: str, loaded: LoadedSurface, parent: str | None, inputs: Load | None) -> Surface:
    two_keys = _variant(loaded.other_key)
    return Surface(
        name,
        [lambda: loaded.values],
        parent,
        variants={"enrolled on the other features": two_keys} if two_keys else {},
        two_keys=two_keys,
        inputs=inputs,
        similar=_variant(loaded.similar),
        any_encoding=True,
        tokens=loaded.tokens,
        doubts=loaded.doubts,
    )


def _variant(pair: tuple[np.ndarray, np.ndarray] | None) -> Variant | None:
    return None if pair is None else (lambda: pair[0], lambda: pair[1])


def _parents_first(names: list[str], parents: Mapping[str, str], source: str) -> list[str]:
    if unknown := {*parents, *parents.values()} - set(names):
        raise InputError(f"{source}: has no surface {min(unknown)!r}. It has {', '.join(names)}.")
    try:
        TopologicalSorter({child: [parent] for child, parent in parents.items()}).prepare()
    except CycleError as error:
        circle = " and ".join(dict.fromkeys(error.args[1]))
        raise InputError(
            f"{source}: the parents of {circle} form a circle. Correct them."
        ) from error

    def lineage(name: str) -> list[int]:
        return [*(lineage(parents[name]) if name in parents else []), names.index(name)]

    return sorted(names, key=lineage)

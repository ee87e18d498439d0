"""What the sensor's images give away once an attacker has rebuilt them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from veilcam.attacks import fingerprint
from veilcam.audit import IDENTITY, Audit, Remember, Surface
from veilcam.formats import SEVERITY, Leak, Leakage, Reconstruction
from veilcam.study._video_attackers import attack_artifacts
from veilcam.study.reconstruction._images import RebuiltImages, shared_artifacts
from veilcam.study.reconstruction._plan import Attack
from veilcam.tasks.base.artifacts import ArtifactCache, Job
from veilcam.tasks.base.sensing import Measurement
from veilcam.tasks.base.splits import Split

# What the sensor's finding keeps when it takes over a reconstruction's.
_OF_THE_SENSOR = {
    "ladder", "off_the_shelf", "differences", "analyses", "risks",
    "scene_only", "person_only", "clear",
}  # fmt: skip


class ReconstructionStudy(RebuiltImages):
    """One experiment's reconstruction attacks, with the audit of what each rebuilds."""

    def attack(
        self, measurement: Measurement, audit: Audit, plain: Leakage
    ) -> tuple[Leakage, list[Reconstruction]]:
        """Return the audit's `plain` leakage, with what the attacks add; and a row for each."""
        _, surfaces, artifacts, accuracy = measurement
        if not self.rows:
            return plain, []

        # The models need every frame, and leave the audit's few in the cache, so they go first.
        descriptions = {row.name: self._description(row) for row in self.rows}
        accuracies = {
            row.name: accuracy(row.optic, self._mask(row))
            for row in self.rows
            if row is not self._clear
        }
        leakage, identities = self._attack_all(audit, surfaces, artifacts, plain)
        identities |= self._attack_held_out(audit, artifacts, leakage)
        table = [
            Reconstruction(
                name=row.name,
                level=row.level,
                description=descriptions[row.name],
                tested_on=row.tested_on,
                quality=self._quality(row),
                accuracy=accuracies.get(row.name),
                identity=identities.get(row.name),
                faces=self._faces(row),
            )
            for row in self.rows
        ]
        return leakage, table

    def run(self, rows: Sequence[Attack], split: Split | None, audit: Audit) -> None:
        """Do the long work behind some rows of the table, for `attack` to find it remembered."""
        _, _, artifacts, accuracy = self.sensing.measure(split, audit)
        for row in rows:
            self._description(row)  # first, since a method states every choice made so far
            if row is not self._clear:
                accuracy(row.optic, self._mask(row))
            if among := self._audit_of(row, audit):
                remember = self._remembering([row], audit, artifacts)
                among.run_part([self._surface(row, None)], [row.name], 0, remember)
            self._quality(row)
            self._faces(row)
            artifacts.arrays(self._marker(row), dict)

    def is_measured(self, row: Attack, split: Split | None, audit: Audit) -> bool:
        """Whether `run` has ended for this row, so that its images need not be rebuilt again."""
        return attack_artifacts(self.sensing, split, audit).holds(self._marker(row))

    def trainings(self, row: Attack, split: Split | None, audit: Audit) -> dict[Path, Job]:
        """Return a job for each training of a video attacker on the images of one row."""
        if not (among := self._audit_of(row, audit)):
            return {}
        artifacts = self._cache_of(row, audit, attack_artifacts(self.sensing, split, audit))
        return artifacts.jobs_for(among.trainings(self._surface(row, None)))

    def _attack_all(
        self, audit: Audit, surfaces: Sequence[Surface], artifacts: ArtifactCache, plain: Leakage
    ) -> tuple[Leakage, dict[str, Leak | None]]:
        """Audit the pipeline once more, with the attackers of levels A and B at the sensor."""
        rows = [row for row in self.rows if row.among is None and row is not self._sensor]
        rebuilt = [self._surface(row, "sensor" if row.level else None) for row in rows]
        title = f"{self.sensing.spec}: attacking reconstructions"
        found = audit.run([*surfaces, *rebuilt], self._remembering(rows, audit, artifacts), title)
        for leak in (leak for leaks in found.values() for leak in leaks.values()):
            leak.differences = {
                name: gap for name, gap in leak.differences.items() if name in plain
            }
        identities = {row.name: found.get(row.name, {}).get("subject") for row in rows}
        alone = identities["sensor"] = plain.get("sensor", {}).get("subject")
        if alone and (pooled := found["sensor"]["subject"]).value < alone.value:
            pooled.notes.append(
                f"Without the reconstructions to choose from, attackers reached {alone.value:.0%}. "
                "The choice is made on enrolment rows, and can be unlucky."
            )
        return {name: found[name] for name in plain}, identities

    def _attack_held_out(
        self, audit: Audit, artifacts: ArtifactCache, leakage: Leakage
    ) -> dict[str, Leak | None]:
        """Level C, among the people it never saw. The sensor takes over a worse verdict."""
        rows = [row for row in self.rows if row.among is not None]
        among = self._audit_of(rows[0], audit) if rows else None
        if not among or "subject" not in leakage.get("sensor", {}):
            return {}
        found = among.run(
            [self._surface(row, None) for row in rows],
            self._remembering(rows, audit, artifacts),
            f"{self.sensing.spec}: attacking level C",
        )
        identities = {row.name: found.get(row.name, {}).get("subject") for row in rows}
        for row in rows:
            if leak := identities[row.name]:
                leak.differences = {}
                if not row.tested_on and row.optic is not self.sensing.optic:
                    leakage["sensor"]["subject"] = _worse(leakage["sensor"]["subject"], leak)
        return identities

    def _audit_of(self, row: Attack, audit: Audit) -> Audit | None:
        """Return the audit of the rows that count for `row`, if it has one of its own."""
        if row is self._sensor:
            return None
        if row.among is None:
            return replace(audit, analyses=())
        people = [replace(audit.rows[index], attrs={}) for index in self._counted(row)]
        has_identity = any(target.name == IDENTITY for target in audit.targets)
        if not has_identity or len({person.subject for person in people} - {None}) < 2:
            return None
        return replace(audit, rows=people, analyses=())

    def _remembering(
        self, rows: Sequence[Attack], audit: Audit, artifacts: ArtifactCache
    ) -> Remember:
        """Keep the attacks on each row apart, and those on other surfaces in `artifacts`."""
        caches = {row.name: self._cache_of(row, audit, artifacts) for row in rows}
        return lambda name, job: caches.get(str(name[0]), artifacts).arrays(name, job)

    def _cache_of(self, row: Attack, audit: Audit, artifacts: ArtifactCache) -> ArtifactCache:
        if row is self._clear:  # the same behind every optic, and so attacked once
            return shared_artifacts(self.sensing).also(row.key, audit.key)
        return artifacts.also(row.key)

    def _marker(self, row: Attack) -> tuple[object, ...]:
        """Return the name of the empty artifact that says that `run` has ended for `row`."""
        recogniser = self.recogniser and fingerprint(self.recogniser)
        return "measured", row.key, recogniser, self.sensing.options.pretrained

    def _surface(self, row: Attack, parent: str | None) -> Surface:
        sensing = self.sensing
        surface = Surface(row.name, [partial(self._values, row, row.optic)], parent, analysed=False)
        clear = None if sensing.optic.captured else partial(self._values, row, sensing.clear_optic)
        return sensing.faces.applied_to(surface, clear)


def _worse(sensor: Leak, rebuilt: Leak) -> Leak:
    """Fewer people make another baseline, so only the verdicts can be compared."""
    if SEVERITY[rebuilt.verdict] <= SEVERITY[sensor.verdict] or rebuilt.value <= rebuilt.limit:
        return sensor
    note = (
        f"Among all {sensor.classes} people, attackers reached {sensor.value:.0%}. The figure is "
        f"that of a trained reconstruction among the {rebuilt.classes} it never saw, whose verdict "
        "is worse."
    )
    if sensor.scene_only or sensor.person_only or sensor.clear:
        note += " The controls are among all people."
    taken = {name: getattr(rebuilt, name) for name in Leak.model_fields.keys() - _OF_THE_SENSOR}
    return sensor.model_copy(update=taken | {"notes": [*sensor.notes, note]})

"""The reconstruction attacks of a study, each as a camera that gives the attacker's images."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from veilcam.attacks import METHODS, Paired
from veilcam.audit import deal, people_units
from veilcam.core.errors import InputError, warn
from veilcam.core.keys import file_digest, key
from veilcam.core.shareable import shareable_spec
from veilcam.formats import spec_name, spec_settings, spec_values
from veilcam.media import Frame
from veilcam.optics import Optic, settings_of
from veilcam.study.reconstruction._rebuilders import MethodRebuilder, PairedRebuilder
from veilcam.tasks.base.sensing import Sensing

_MORE_LAYERS, _MORE_DAYS = 2, 30


@dataclass(frozen=True)
class Attacked(Optic):
    """An optic with an attack behind it. The frame cache and every task take it as any other."""

    rebuild: Callable[[Optic, Iterable[Frame]], Iterator[Frame]]
    attack_key: str

    @property
    def key(self) -> str:
        return key(Optic(self.elements).key, self.attack_key)

    @property
    def imaging(self) -> bool:
        return True

    def at_source_width(self, width: int) -> Optic:
        return replace(self, elements=super().at_source_width(width).elements)

    def record(self, frames: Iterable[Frame], *, seed: int = 0, clip: str = "") -> Iterator[Frame]:
        camera = Optic(self.elements)
        return self.rebuild(camera, camera.record(frames, seed=seed, clip=clip))

    def record_stills(self, stills: Sequence[tuple[str, Frame]], *, seed: int = 0) -> list[Frame]:
        camera = Optic(self.elements)
        if camera.imaging:  # attacks on images take their levels from the clip
            return super().record_stills(stills, seed=seed)
        return list(self.rebuild(camera, camera.record_stills(stills, seed=seed)))


@dataclass(frozen=True)
class Attack:
    """A row of the table of attacks, before it is measured."""

    name: str
    level: Literal["A", "B", "C"] | None
    optic: Optic
    describe: Callable[[], str]
    tested_on: str | None = None
    # The rows that count, if not all. A network may have memorised those that it trained on.
    among: np.ndarray | None = None

    @property
    def key(self) -> str:
        return key(self.optic.key, None if self.among is None else self.among.tobytes())


def plan_attacks(sensing: Sensing) -> list[Attack]:
    """Check the attacks that the options ask for. They run when their images are first needed."""
    asked = sensing.options.attacks
    if not asked or not sensing.optic.simulated:
        if asked and any(element.name == "captured" for element in sensing.optic.elements):
            warn(
                "Attacks need clear pictures and a known optic, so `captured` is not attacked. "
                "Calibrate the camera, and study clear footage with profile:file=PATH."
            )
        return []
    attacks: list[Attack] = []
    for spec in dict.fromkeys(_every_attack(sensing) if asked is True else asked):
        name, spec = spec_name(spec), spec.strip()
        if name != Paired.name and name not in METHODS:
            known = ", ".join([*METHODS, Paired.name])
            raise InputError(f"attack {spec!r}: {name!r} is unknown. Use one of {known}.")
        if name == "average" and sensing.shape.frames == 1:
            raise InputError(f"attack {spec!r}: a still has no frames to average. Use wiener.")
        try:
            attacks += _paired(spec, sensing) if name == Paired.name else [_method(spec, sensing)]
        except InputError as error:
            if asked is not True:
                raise
            if name == "restormer":
                raise InputError(f"{error} To go without it, add --no-pretrained.") from error
            warn(f"The attack {name} is left out, as it cannot run here.", details=str(error))
    distinct = {(attack.level, attack.optic.key): attack for attack in attacks}
    return sorted(distinct.values(), key=lambda attack: attack.level or "")


def first_reconstruction(sensing: Sensing) -> list[Attack]:
    """What turns readings into images where no attack was asked for: SP-VLM's equation 21."""
    try:
        return [] if sensing.optic.imaging else [_method("tikhonov", sensing)]
    except InputError as error:
        warn("The galleries have no reconstruction.", details=str(error))
        return []


def _every_attack(sensing: Sensing) -> list[str]:
    left_out = {"average": sensing.shape.frames == 1, "restormer": not sensing.options.pretrained}
    if left_out["restormer"] and sensing.optic.imaging:
        warn("The attack restormer is not measured, as pretrained weights are switched off.")
    names = [name for name, kind in METHODS.items() if kind.applies_to(sensing.optic)]
    names += [Paired.name] * sensing.optic.imaging
    return [name for name in names if not left_out.get(name)]


def _method(spec: str, sensing: Sensing) -> Attack:
    rebuilder = MethodRebuilder(spec)
    method = rebuilder.method_for(sensing.camera)
    weights = [file_digest(file) for file in method.files if file.is_file()]
    optic = Attacked(
        sensing.optic.elements, rebuilder, key(method.name, method.model_dump(), weights)
    )

    def describe() -> str:
        sensing.record_first(optic)  # a method states what it chose only once it has run
        return rebuilder.method_for(sensing.camera).description

    return Attack(shareable_spec(spec), method.level, optic, describe)


def _paired(spec: str, sensing: Sensing) -> list[Attack]:
    """One network, trained on half of the people, against this optic and against other film."""
    subject = f"attack {spec!r}"
    values = spec_values(spec, subject, "paired:size=small,steps=600")
    values = {"size": "paper" if sensing.options.full_size else "small"} | values
    settings, seed = spec_settings(Paired, Paired.name, values, subject), sensing.options.seed
    if not sensing.optic.imaging:
        raise InputError(f"{subject}: learns from pictures, not readings. Use tikhonov or tv.")
    units = people_units(sensing.rows)
    if not units.max():
        raise InputError(f"{subject}: needs some people to train on and others to test. Add more.")
    trained_on = deal(units, np.zeros_like(units), 2, seed) == 0
    title = f"{sensing.spec}: training the attack {spec}"
    rebuild = PairedRebuilder(settings, sensing, trained_on, title)
    depends_on = (sensing.data_key, sensing.optic.key, trained_on.tobytes(), seed, settings)
    behind = partial(Attacked, rebuild=rebuild, attack_key=key(depends_on))
    own = Attack(
        spec, "C", behind(sensing.optic.elements), lambda: settings.description, None, ~trained_on
    )
    unaided = replace(
        own,
        name="sensor, same half",
        optic=sensing.optic,
        describe=lambda: "No attack, on the half of the data that the network did not train on",
    )
    others = {_as_typed(other): behind(other.elements) for other in _other_film(sensing.optic)}
    return [unaided, own] + [
        replace(own, name=f"{spec} on {name}", optic=optic, tested_on=name)
        for name, optic in others.items()
    ]


def _other_film(optic: Optic) -> Iterator[Optic]:
    """Yield the optic with another number of film layers, and with its film aged."""
    for place, element in enumerate(optic.elements):
        if element.name == "film":
            keys = element.model_dump()
            layers = keys["layers"] + _MORE_LAYERS * (1 if keys["layers"] <= 28 else -1)
            for change in ({"layers": layers}, {"age_days": keys["age_days"] + _MORE_DAYS}):
                changed = element.model_copy(update=change)
                yield Optic((*optic.elements[:place], changed, *optic.elements[place + 1 :]))
            return


def _as_typed(optic: Optic) -> str:
    links = []
    for element in optic.elements:
        stated, keys = element.model_fields_set - {"seed"}, settings_of(element)
        pairs = (f"{name}={keys[name]}".removesuffix(".0") for name in keys if name in stated)
        links.append(f"{element.name}:{','.join(pairs)}".rstrip(":"))
    return shareable_spec("+".join(links))

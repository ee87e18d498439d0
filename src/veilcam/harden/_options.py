"""The settings of `harden`, beside those of a study."""

from veilcam.core.errors import InputError, printable
from veilcam.formats import (
    BdqSettings,
    CodeSettings,
    DesignKind,
    ErasureSettings,
    HardenOptions,
    Release,
    spec_name,
    spec_settings,
    spec_values,
)
from veilcam.optics import Optic

_ENCODERS: dict[str, type[Release]] = {
    "code": CodeSettings,
    "erasure": ErasureSettings,
    "bdq": BdqSettings,
}
# From wide to narrow, then one without its attackers, and the baselines.
_SEARCH = (
    "code:width=32,levels=8",
    "code:width=8,levels=4",
    "code:width=8,levels=2",
    "code:width=4,levels=2",
    "code:width=8,levels=2,adversary=0",
    "erasure",
    "bdq",
)
_MAX_COST = {"action": 0.05, "gaze": 1.0}


class HardenPlan(HardenOptions):
    task: str = "action"

    def refuse_misplaced(self) -> None:
        if self.task == "gaze" and self.keep:
            raise InputError("The setting keep is for the task action. Leave it out.")
        if self.task == "action" and self.cost >= 1:
            raise InputError(f"max_cost is {self.cost:g}. Give a share of clips, such as 0.05.")

    @property
    def cost(self) -> float:
        return _MAX_COST[self.task] if self.max_cost is None else self.max_cost

    def release_encoders(self) -> dict[str, Release]:
        """By their specs as typed."""
        search = [spec for spec in _SEARCH if spec != "bdq" or self.task == "action"]
        typed = {_encoder(spec): printable(spec) for spec in self.encoders or search}
        if self.task != "action" and any(isinstance(one, BdqSettings) for one in typed):
            raise InputError("encoder 'bdq': works on movement, so not for gaze. Leave it out.")
        return {spec: release for release, spec in typed.items()}

    def designs(self, optic: Optic) -> list[DesignKind]:
        """By default, one of the same kind as `optic`."""
        possible = self.task == "action" and not optic.captured
        if not self.design:
            return ["mask" if optic.imaging else "patterns"] if possible else []
        kinds = [kind for kind in dict.fromkeys(self.design) if kind != "none"]
        if kinds and not possible:
            raise InputError(
                "Optics are designed for the task action, from clear footage. Leave --design out."
            )
        return kinds


def _encoder(spec: str) -> Release:
    name, subject = spec_name(spec), f"encoder {spec!r}"
    if name not in _ENCODERS:
        raise InputError(f"{subject}: is unknown. Use {', '.join(_ENCODERS)}.")
    values = spec_values(spec, subject, "code:width=8,levels=2")
    return spec_settings(_ENCODERS[name], name, values, subject)

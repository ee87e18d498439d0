"""Which release encoders to try, and which optics to design."""

from typing import get_args

from veilcam.core.errors import InputError, printable
from veilcam.formats import DesignKind, Release, spec_name, spec_settings, spec_values
from veilcam.optics import Optic
from veilcam.tasks import TASKS
from veilcam.tasks.base.hardening import Hardening

_ENCODERS = {settings.model_fields["name"].default: settings for settings in get_args(Release)}


def release_encoders(hardening: Hardening, task: str) -> dict[Release, str]:
    """Return the settings of each distinct encoder, with its spec as it was typed."""
    usable = TASKS[task].model_class.RELEASES
    encoders = {}
    for spec in hardening.options.encoders or hardening.DEFAULT_ENCODERS:
        name, subject = spec_name(spec), f"encoder {spec!r}"
        if name not in usable:
            cause = f"not for {task}" if name in _ENCODERS else "unknown"
            raise InputError(f"{subject}: is {cause}. Use {', '.join(usable)}.")
        values = spec_values(spec, subject, "code:width=8,levels=2")
        encoders[spec_settings(_ENCODERS[name], name, values, subject)] = printable(spec)
    return encoders


def design_kinds(hardening: Hardening, task: str, optic: Optic) -> list[DesignKind]:
    """Return the kinds of optic to design: by default the kind of `optic`, if that is possible."""
    kinds = [kind for kind in dict.fromkeys(hardening.options.design) if kind != "none"]
    if kinds and not hardening.DESIGNED:
        raise InputError(f"No optic can be designed for the task {task}. Leave --design out.")
    if kinds and optic.captured:
        raise InputError("Optics are designed from clear footage. Leave --design out.")
    if hardening.options.design or optic.captured or not hardening.DESIGNED:
        return kinds
    return ["mask" if optic.imaging else "patterns"]

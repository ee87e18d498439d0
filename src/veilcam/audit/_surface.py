"""A surface as the audit is given it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from veilcam.audit._remember import BY_KEY

Load = Callable[[], np.ndarray]
# Other values for the same rows, to enrol on and to test on. None stands for the surface itself.
Variant = tuple[Load | None, Load | None]
ControlName = Literal["scene_only", "person_only", "clear", "clear_person_only"]


@dataclass(frozen=True)
class Faces:
    # From a row's (frames, height, width, channels), on any scale, to an embedding of its face.
    embed: Callable[[np.ndarray], np.ndarray]
    clear: Load | None = None  # the same rows' clear images, to enrol on as well
    # In place of the surface's `undo`, where that leaves out detail to be quick on whole clips.
    undo: Callable[[np.ndarray], np.ndarray] | None = None


@dataclass(frozen=True)
class ImageControl:
    """The same rows of a surface, made from changed footage or without the optic."""

    # Each has one version and a `key`. There is one for all the surface's versions or one for
    # each, and none where the control cannot be measured.
    versions: Sequence["Surface"] = ()
    rows: Sequence[int] | None = None  # those that it holds for, if not all
    note: str | None = None  # why it is missing, or what was left out
    is_finding: bool = False  # the surface is its own control, as `clear` is behind no optic


@dataclass(frozen=True)
class Surface:
    name: str
    # The values, loaded when needed: one version, or one for each model behind the surface.
    versions: Sequence[Load]
    parent: str | None = None
    # For each version: whether its model was trained on the row's person, and that model's seed.
    seen: Sequence[np.ndarray] = ()
    seeds: Sequence[int] = ()
    # The same rows before the optic, to enrol an off-the-shelf recogniser on.
    clear: Load | None = None
    # The same images with the optic undone, as by an attacker who knows it.
    restored: Load | None = None
    # A stretch of each row's clip, of which the values are only a few frames: consecutive frames,
    # (frames, height, width, 3) or (frames, readings). The rows may differ in length.
    footage: Callable[[], Iterable[np.ndarray]] | None = None
    # The optic's linear inverse, from such frames to images, for an attacker who knows the optic.
    undo: Callable[[np.ndarray], np.ndarray] | None = None
    faces: Faces | None = None  # where the clear data shows any
    variants: Mapping[str, Variant] = field(default_factory=dict)
    # The rows under one other key, then under this one, in the same encoding.
    two_keys: Variant | None = None
    inputs: Load | None = None  # what each row was computed from, for inversion
    # The values for inputs that are similar to the rows' own, then the surface, in one encoding.
    similar: Variant | None = None
    analysed: bool = True  # whether it gets the further risks and analyses
    any_encoding: bool = False  # it is another system's, so its numbers may be packed in any way
    # (rows, columns) of numbers for the text that the values were decoded from, by a guess.
    tokens: np.ndarray | None = None
    doubts: Sequence[str] = ()  # why a failed attack would show nothing
    # For images. It is called late, as it may have to separate people from their backgrounds.
    controls: Callable[[], Mapping[ControlName, ImageControl]] = dict
    # Changes with all that its one version depends on. Surfaces with the same key share one
    # attack on identity.
    key: str | None = None
    # Changes with its values and its inputs. Audits with other attackers then share its risks.
    values_key: str | None = None
    # Where each version has its own optic: each as a surface, with its own `footage` and `undo`.
    per_version: Sequence["Surface"] = ()

    def prefix(self, version: int) -> tuple[object, ...]:
        """Return how the names start under which trainings on one version are remembered."""
        return (BY_KEY, self.key) if self.key else (self.name, version)

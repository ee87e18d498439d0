"""The records that the listing functions return."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, Generic, Literal, SupportsIndex, TypeVar, overload

from pydantic_core import to_json

from veilcam.core.registry import BUILT_IN
from veilcam.listing._layout import as_html, as_text


@dataclass(frozen=True, kw_only=True)
class Parameter:
    """A key of a spec, or an option.

    Attributes:
        name: The key, or the Python keyword.
        meaning: What it sets. It is empty if its author gave no description.
        type: Such as "integer", "number", "boolean", "text" or "path".
        default: None if there is no one value: `meaning` then says what happens without it. An
            array or another object is given as a short label.
        required: Whether it must be given.
        choices: The only values that it takes, if they are declared.
        bounds: Its declared limits, under the keys "ge", "gt", "le" and "lt".
        flag: The option on the command line, or None for a key of a spec.
        shared_by: Who has it in common, such as "every optic", or None if it is the entry's own.
    """

    name: str
    meaning: str
    type: str
    default: Any = None
    required: bool = False
    choices: tuple[Any, ...] = ()
    bounds: dict[str, float] = field(default_factory=dict)
    flag: str | None = None
    shared_by: str | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class Entry:
    """One thing that can be named.

    Attributes:
        name: What a spec or an option calls it.
        summary: A sentence on what it is.
        origin: "built-in", "registered" (at run time), or "plugin" and the package's name.
        broken: Why a plugin cannot be used, or None. What it would have told is then empty.
        parameters: All that it takes, by name, inherited ones included.
    """

    name: str
    summary: str = ""
    origin: str = BUILT_IN
    broken: str | None = None
    parameters: dict[str, Parameter] = field(default_factory=dict)

    @property
    def heading(self) -> str:
        """The title of the section in which it is shown."""
        raise NotImplementedError

    def notes(self) -> Iterator[str]:
        """Yield, as sentences, what its kind of record adds to the summary."""
        yield from ()

    def __repr__(self) -> str:
        return as_text([self])

    def _repr_html_(self) -> str:
        return as_html([self])


@dataclass(frozen=True, kw_only=True, repr=False)
class OpticInfo(Entry):
    """A link of an optic's spec.

    Attributes:
        role: Its place in a chain: a "condition" of the scene, then an "optic", then the "sensor",
            then a "step" that processes the recorded frames.
    """

    role: Literal["optic", "condition", "sensor", "step"] = "optic"

    @property
    def heading(self) -> str:
        return {
            "optic": "Optics, as in --optic film:layers=10,age_days=30",
            "condition": "Conditions of the scene, which stand before a +, as in shake+film",
            "sensor": "The sensor, which follows a +, as in film+sensor:pixels=16",
            "step": "Steps after the sensor, which follow a +, as in film+h264:kbps=300",
        }[self.role]


@dataclass(frozen=True, kw_only=True, repr=False)
class ModelInfo(Entry):
    """A task's network. Its parameters are the task's options for training.

    Attributes:
        task: The task that can train it.
        default: Whether the task uses it if no model is named.
        backbone: Its default pretrained weights, if it has any.
        downloads: Whether those are downloaded on first use.
    """

    task: str
    default: bool = False
    backbone: str | None = None
    downloads: bool = False

    @property
    def heading(self) -> str:
        return f"Models, as in --task {self.task} --model NAME"

    def notes(self) -> Iterator[str]:
        if self.default:
            yield "It is the default."
        yield f"Downloads {self.backbone}." if self.downloads else "Needs no download."


@dataclass(frozen=True, kw_only=True, repr=False)
class AttackerInfo(Entry):
    """A classifier that tries to tell people apart from a surface.

    Attributes:
        family: "suite" joins every audit, "face" joins where the data shows faces, and "video" is
            an action model that joins a study when `attackers` names it.
        surfaces: The surfaces that it attacks, in words.
        pretrained: Whether it uses pretrained weights.
        downloads: Whether those are downloaded on first use.
    """

    family: Literal["suite", "face", "video"] = "suite"
    surfaces: str = ""
    pretrained: bool = False
    downloads: bool = False

    @property
    def heading(self) -> str:
        return {
            "suite": "The attacker suite: each joins every audit of a surface that it can read",
            "face": "Face attackers, which join an audit if its data shows faces",
            "video": "Video models, which join a study when named, as in --attacker tsm",
        }[self.family]

    def notes(self) -> Iterator[str]:
        yield f"Reads {self.surfaces}."
        if self.pretrained:
            yield f"{'Downloads' if self.downloads else 'Uses installed'} pretrained weights."


@dataclass(frozen=True, kw_only=True, repr=False)
class MethodInfo(Entry):
    """A reconstruction attack.

    Attributes:
        level: What the attacker has: only the footage ("A"), the optic ("B"), or pairs of clear
            and measured images ("C").
        optics: The built-in optics that it suits.
        unsuited: The other built-in optics.
    """

    level: Literal["A", "B", "C"]
    optics: tuple[str, ...]
    unsuited: tuple[str, ...]

    @property
    def heading(self) -> str:
        return {
            "A": "Level A has only the footage: reconstruct --method SPEC, or study --attack SPEC",
            "B": "Level B knows the optic: reconstruct --method SPEC, or study --attack SPEC",
            "C": "Level C has clear images to learn from: study --attack SPEC",
        }[self.level]

    def notes(self) -> Iterator[str]:
        if len(self.optics) < len(self.unsuited):
            yield f"Suits only {', '.join(self.optics)}."
        else:
            yield f"Suits every optic but {', '.join(self.unsuited)}."


Listed = TypeVar("Listed", bound=Entry)


class Listing(list[Listed], Generic[Listed]):
    """A list of records that also takes a name as an index, and prints as the command does."""

    @property
    def names(self) -> list[str]:
        """Each name, once."""
        return list(dict.fromkeys(entry.name for entry in self))

    def to_json(self) -> str:
        """Return a JSON array with an object for each record."""
        records = [asdict(entry) for entry in self]
        return to_json(records, indent=2, inf_nan_mode="strings").decode()

    @overload
    def __getitem__(self, index: SupportsIndex | str) -> Listed: ...
    @overload
    def __getitem__(self, index: slice) -> list[Listed]: ...
    def __getitem__(self, index: SupportsIndex | str | slice) -> Listed | list[Listed]:
        if isinstance(index, str):
            return {entry.name: entry for entry in reversed(self)}[index]
        return super().__getitem__(index)

    def __contains__(self, wanted: object) -> bool:
        return wanted in self.names or super().__contains__(wanted)

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)

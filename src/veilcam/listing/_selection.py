"""Choosing entries by name, and reading them from a registry whose plugins may be broken."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import TypeVar

from veilcam.core.errors import InputError
from veilcam.core.registry import BUILT_IN, Registry
from veilcam.listing._records import Listed, Listing

Item = TypeVar("Item")


def described(
    items: Mapping[str, Item],
    pattern: str,
    describe: Callable[[str, Item], Listed],
    blank: Callable[..., Listed],
) -> Iterator[Listed]:
    """Yield a record for each item that matches. No other plugin is imported.

    Args:
        items: A registry, or a plain mapping of built-in items.
        pattern: A name, which may hold wildcards.
        describe: Makes the record from a name and its item.
        blank: Makes the record of a broken plugin, from the keywords of `Entry`.
    """
    for name in items:
        if not fnmatchcase(name, pattern):
            continue
        origin = items.origin(name) if isinstance(items, Registry) else BUILT_IN
        try:
            entry = replace(describe(name, items[name]), origin=origin)
        except InputError as error:
            entry = blank(name=name, origin=origin, broken=" ".join(str(error).split()))
        yield entry


def listing_of(
    entries: Iterable[Listed], kind: str, pattern: str, known: Iterable[str]
) -> Listing[Listed]:
    """Return `entries`, or refuse a `pattern` that matched none of the `known` names of `kind`."""
    if not (listing := Listing(entries)):
        names = ", ".join(dict.fromkeys(known))
        raise InputError(f"{kind} {pattern!r} is unknown. Use one of {names}.")
    return listing

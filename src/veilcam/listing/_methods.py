"""The reconstruction attacks."""

from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase

from veilcam.attacks import METHODS, Method, Paired, method_class
from veilcam.listing._fields import parameter_of, summary_of
from veilcam.listing._records import Listing, MethodInfo
from veilcam.listing._selection import listing_of
from veilcam.optics import OPTICS, Optic


def list_methods(name: str = "*") -> Listing[MethodInfo]:
    """List the reconstruction attacks that `reconstruct` and a study's `attacks` can name.

    "tv" has two records, since a single-pixel camera has a solver and defaults of its own.

    Args:
        name: Only the one of this name, or those that match a pattern such as "*wiener".

    >>> tikhonov = list_methods()["tikhonov"]
    >>> tikhonov.level, tikhonov.optics
    ('B', ('single-pixel',))
    """
    known = [*METHODS, Paired.name]
    entries = (entry for each in known if fnmatchcase(each, name) for entry in _variants(each))
    return listing_of(entries, "method", name, known)


def _variants(name: str) -> Iterator[MethodInfo]:
    suited: dict[type[Method | Paired], list[str]] = defaultdict(list)
    for optic_name, element in OPTICS.built_in.items():
        assert isinstance(element, type)
        optic = Optic((element.model_construct(),))  # only its kind is asked, so it needs no file
        kind = Paired if name == Paired.name else method_class(name, optic)
        if kind.applies_to(optic):
            suited[kind].append(optic_name)
    for variant, optics in suited.items():
        yield MethodInfo(
            name=name,
            summary=summary_of(variant.__doc__),
            parameters={key: parameter_of(variant, key) for key in variant.model_fields},
            level=variant.level,
            optics=tuple(optics),
            unsuited=tuple(other for other in OPTICS.built_in if other not in optics),
        )

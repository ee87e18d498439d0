"""What results call each optic."""

from collections import Counter
from collections.abc import Iterable, Iterator

from veilcam.core.errors import printable
from veilcam.core.shareable import shareable_spec


def distinct_names(specs: Iterable[str]) -> Iterator[str]:
    """Yield a name with no absolute path in it for each spec, numbering those that repeat."""
    uses = Counter[str]()
    for spec in specs:
        name = shareable_spec(printable(spec))
        uses[name] += 1
        yield name if uses[name] == 1 else f"{name} ({uses[name]})"


def shareable_names(specs: Iterable[str]) -> dict[str, str]:
    """Map a distinct name with no absolute path in it to each distinct spec.

    >>> list(shareable_names(["psf:file=/a/m.tif", "psf:file=/b/m.tif", "clean", "clean"]))
    ['psf:file=m.tif', 'psf:file=m.tif (2)', 'clean']
    """
    distinct = dict.fromkeys(specs)
    return dict(zip(distinct_names(distinct), distinct, strict=True))

"""What results call each optic."""

from collections import Counter
from collections.abc import Iterable

from veilcam.core.errors import printable
from veilcam.core.shareable import shareable_spec


def shareable_names(specs: Iterable[str]) -> dict[str, str]:
    """Map a distinct name with no absolute path in it to each distinct spec.

    Args:
        specs: As typed.

    >>> list(shareable_names(["psf:file=/a/m.tif", "psf:file=/b/m.tif", "clean", "clean"]))
    ['psf:file=m.tif', 'psf:file=m.tif (2)', 'clean']
    """
    names, uses = {}, Counter[str]()
    for spec in dict.fromkeys(specs):
        name = shareable_spec(printable(spec))
        uses[name] += 1
        names[name if uses[name] == 1 else f"{name} ({uses[name]})"] = spec
    return names

"""The form of a spec that may go into results, reports and model folders."""

import re

_ABSOLUTE = r"(?=[/\\]|~[\w.-]*[/\\]|[A-Za-z]:[/\\])"
# A path may hold commas and plus signs, so it ends only before the next key.
_NEXT_KEY = r",\s*\w+\s*=|\+\s*[\w.-]+:\s*\w+\s*="
# The mark before an absolute path in a spec, and then the path's folder.
ABSOLUTE_FOLDER = re.compile(rf"([=:])\s*({_ABSOLUTE}(?:(?!{_NEXT_KEY}).)*[/\\])(?!$)", re.DOTALL)


def shareable_spec(spec: str) -> str:
    """Return `spec` with each absolute path cut down to its file's name.

    The result is for display. It no longer finds the files, and two specs may share it.

    Args:
        spec: An optic's or an attack's spec, `model:backbone`, or a setting's name.

    >>> shareable_spec("film+psf:file=/home/ann/a, b/mask.tif,span=1")
    'film+psf:file=mask.tif,span=1'
    """
    return ABSOLUTE_FOLDER.sub(r"\1", spec)

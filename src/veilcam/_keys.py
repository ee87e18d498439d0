"""Names for stored work that change whenever the work would come out differently."""

import hashlib
from functools import cache
from pathlib import Path


def key(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


@cache
def code_key(*packages: str) -> str:
    """The source of veilcam's packages: an upgrade from git may keep the version number."""
    root = Path(__file__).parent
    files = sorted(file for package in packages for file in (root / package).glob("*.py"))
    return key(*(file.read_bytes() for file in files))

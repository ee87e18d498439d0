"""Names for stored work that change whenever the work would come out differently."""

import hashlib
from functools import cache, lru_cache
from importlib.metadata import distributions
from pathlib import Path

from veilcam.core.files import reading

SOURCE = Path(__file__).parents[1]

# Those whose upgrade can change a frame, a model or an attack.
_NUMERICAL_LIBRARIES = (
    *("av", "pillow", "opencv-python-headless", "numpy", "scipy", "scikit-learn"),
    *("torch", "torchvision", "timm", "transformers", "peft", "deepinv"),
)


def key(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


def code_key() -> str:
    """Hash all of veilcam's source, since an upgrade from git may keep the version number."""
    return _code_key(SOURCE)


@cache
def _code_key(source: Path) -> str:
    files = {file.relative_to(source).as_posix(): file for file in source.rglob("*.py")}
    # Without the local part, so that "+cpu" and "+cu130" builds can share a study.
    versions = [
        [found.version.partition("+")[0] for found in distributions(name=name)][:1]
        for name in _NUMERICAL_LIBRARIES
    ]
    return key([(name, file_digest(files[name])) for name in sorted(files)], versions)


def file_version(path: Path) -> tuple[int, ...]:
    """A cheap stamp for caches in memory. `cp -p` keeps the modification time, but not the rest."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file, which is read again only after it has changed."""
    return _file_digest(path, file_version(path))


@lru_cache(maxsize=200_000)
def _file_digest(path: Path, _version: tuple[int, ...]) -> str:
    with reading(path):
        return checksum(path)


def checksum(path: Path) -> str:
    """Return the SHA-256 of a file, read afresh: damage need not change its time stamps."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()

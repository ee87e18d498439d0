"""Output that appears whole or not at all, and never over an input."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from veilcam._errors import InputError

PARTIAL_PREFIX = ".veilcam-partial-"


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a path to make a file or folder at; it becomes `target` only if the block succeeds.

    A folder replaces an existing folder, so callers check first that the old one is theirs.
    """
    target = target.absolute()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=PARTIAL_PREFIX, dir=target.parent))
    except OSError as error:
        raise InputError(
            f"{target}: cannot write here ({error.strerror}). Choose another place."
        ) from error
    try:
        draft = staging / target.name
        yield draft
        if target.exists() and draft.is_dir() != target.is_dir():
            kind = "folder" if target.is_dir() else "file"
            raise InputError(f"{target}: a {kind} of this name exists. Choose another name.")
        if target.is_dir():
            target.rename(staging / f"{target.name}.old")
        draft.replace(target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def write_text(target: Path, text: str) -> None:
    with staged(target) as draft:
        draft.write_text(text, encoding="utf-8")


def refuse_to_overwrite(output: Path, inputs: Iterable[Path]) -> None:
    """Raise if writing `output` would replace one of `inputs`, or a folder that holds one."""
    if not output.exists():
        return
    for source in inputs:
        if source.exists() and (
            output.samefile(source) or source.resolve().is_relative_to(output.resolve())
        ):
            raise InputError(
                f"{output}: writing here would replace the input {source}. Choose another output."
            )

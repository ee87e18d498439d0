"""How the audit hands each piece of work to a caller who may already hold its result."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from pydantic import BaseModel

Arrays = dict[str, np.ndarray]
# Given a name and a job, return the job's arrays; a study remembers them, to be able to resume.
Remember = Callable[[tuple[object, ...], Callable[[], Arrays]], Arrays]
# Starts the name of an attack on a surface that has a `key`, which all settings can share.
BY_KEY = "by key"
# Starts a name that says all that its work depends on, so that any audit can share the result.
BY_VALUES = "by values"

Found = TypeVar("Found", bound=BaseModel)


def prefixed(remember: Remember, *prefix: object) -> Remember:
    """Return a `Remember` whose names all start with `prefix`."""
    return lambda name, job: remember((*prefix, *name), job)


def remembered(
    remember: Remember, name: tuple[object, ...], kind: type[Found], job: Callable[[], Found | None]
) -> Found | None:
    def as_arrays() -> Arrays:
        found = job()
        return {"json": np.array([found.model_dump_json()])} if found else {}

    stored = remember(name, as_arrays)
    return kind.model_validate_json(stored["json"].item()) if stored else None

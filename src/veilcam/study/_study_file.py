"""A study's TOML file: its data, its optics and any options."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from veilcam.core.errors import InputError
from veilcam.core.files import expand_home
from veilcam.formats import explain, read_toml, usage_of
from veilcam.tasks import StudyOptions, task_options


class _StudyFile(BaseModel):
    model_config = ConfigDict(extra="allow")

    data: str | None = Field(None, min_length=1)
    optics: list[str]


def read_study_file(
    path: Path, overrides: Mapping[str, Any]
) -> tuple[Path | None, list[str], StudyOptions]:
    """Return the data if the file names any, the optics' specs, and the options.

    Args:
        path: The file. The paths in it are relative to its folder.
        overrides: Options that win over the file's.
    """
    try:
        file = _StudyFile.model_validate(read_toml(path))
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}.") from error
    stated = file.model_extra or {}
    options = task_options({**stated, **overrides}, "study", str(path))
    folder = path.parent.absolute()  # since results keep a relative path, and so a folder's name
    found = {
        name: located(getattr(options, name), paths, folder)
        for name in stated.keys() - overrides.keys()
        if (paths := usage_of(type(options).model_fields[name]).paths)
    }
    if options.faces not in (None, "dlib") and "faces" not in overrides:
        found["faces"] = re.sub(
            r"^(dlib:)?(.*)",
            lambda m: (m[1] or "") + _beside(folder, m[2]),
            options.faces or "",
        )
    data = path.parent / expand_home(file.data.replace("\\", "/")) if file.data else None
    return data, file.optics, options.model_copy(update=found)


def located(value: Any, paths: str, folder: Path) -> Any:
    """Return a name or a spec, as `paths` says, with any path in it taken from `folder`."""
    if isinstance(value, tuple):
        return tuple(located(item, paths, folder) for item in value)
    if not isinstance(value, str):
        return value
    if paths == "name":
        return _beside(folder, value)
    path_key = r"((?:file|reference|weights)\s*=\s*)([^,+]+)"
    return re.sub(path_key, lambda key: key[1] + _beside(folder, key[2]), value)


def _beside(folder: Path, name: str) -> str:
    """A name that is no file or folder there may be one on the hub."""
    path = folder / expand_home(name.strip().replace("\\", "/"))
    return str(path) if path.exists() else name

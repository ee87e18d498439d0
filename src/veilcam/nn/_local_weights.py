"""A model's settings without this machine's paths, and the way back to its local weights.

A backbone or detector in a local folder is stored by that folder's name and the digest of its
weights. Where the folder lies is noted outside the model, for its owner alone.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from veilcam.core.keys import key
from veilcam.core.shareable import shareable_spec
from veilcam.formats import ModelSettings
from veilcam.nn._hub import locate

_DIGEST_LENGTH = 64  # of a folder's weights; a commit on the hub has 40 characters
_WEIGHTS_FIELDS = {"encoder": "backbone", "describing": "backbone", "detector": "name"}


def locate_weights(name: str, may_download: bool, role: str = "backbone") -> tuple[str, str]:
    """As `locate`, and note where a folder lies, so that models trained on it find it again."""
    found, revision = locate(name, may_download, role)
    if Path(found).is_absolute():
        _remember_location(Path(found), revision)
    return found, revision


def shareable_settings(settings: ModelSettings) -> ModelSettings:
    """Return the settings to store, with no absolute path.

    Args:
        settings: Those of a model in memory. `resolved_optic` is left to `Optic.pack`.
    """

    def folder_name(folder: Path, digest: str) -> str:
        _remember_location(folder, digest)
        return folder.name

    stored = _with_folders(settings, folder_name)
    stored.optic = shareable_spec(stored.optic)
    stored.augment = [shareable_spec(spec) for spec in stored.augment]
    if stored.encoder:
        stored.encoder.config.pop("_name_or_path", None)
    if stored.utility:
        tested = stored.utility.elsewhere.items()
        stored.utility.elsewhere = {shareable_spec(spec): figure for spec, figure in tested}
    for targets in stored.leakage.values():
        for leak in targets.values():
            leak.via = shareable_spec(leak.via)
    return stored


def located_settings(settings: ModelSettings, model: Path) -> ModelSettings:
    """Return stored settings with the full path of each local backbone or detector.

    A folder that is not found is expected beside the model. It is missed only when it is needed,
    and its name never reaches the hub.

    Args:
        settings: As read from model.json.
        model: The folder that holds that file.
    """
    model = model.resolve()

    def full_path(folder: Path, digest: str) -> str:
        candidates = [base / folder for base in (model.parent, *model.parents[1:], Path.cwd())]
        if not folder.is_absolute():
            with suppress(OSError):
                candidates.insert(1, Path(os.fsdecode(_location_file(folder, digest).read_bytes())))
        return str(next((path for path in candidates if _holds_model(path)), model.parent / folder))

    return _with_folders(settings, full_path)


def _with_folders(settings: ModelSettings, rename: Callable[[Path, str], str]) -> ModelSettings:
    copy = settings.model_copy(deep=True)
    for section, field in _WEIGHTS_FIELDS.items():
        part = getattr(copy, section)
        if part and len(part.revision) == _DIGEST_LENGTH:
            setattr(part, field, rename(Path(getattr(part, field)), part.revision))
    return copy


def _holds_model(folder: Path) -> bool:
    with suppress(OSError):  # it may not be entered
        return (folder / "config.json").is_file()
    return False


def _location_file(folder: Path, digest: str) -> Path:
    return user_state_path("veilcam") / "local-weights" / key(folder.name, digest)


def _remember_location(folder: Path, digest: str) -> None:
    if not (folder.is_absolute() and _holds_model(folder)):
        return
    file = _location_file(folder, digest)
    with suppress(OSError):  # with a read-only home, the folder is still found beside the model
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.write_bytes(os.fsencode(folder))

"""Find the exported form of a model folder, having it made by another process if need be."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from veilcam.core.cache_folder import made_cache_folder
from veilcam.core.errors import InputError
from veilcam.core.keys import code_key, key
from veilcam.formats import LIVE_SETTINGS, LiveSettings, checksum, verify_checksums
from veilcam.media import visible_entries
from veilcam.watch._log import log

STARTER = Path(__file__).parents[2] / "starter"


def exported(folder: Path | None) -> Path:
    """Without a folder, the starter."""
    if folder is None or (folder / LIVE_SETTINGS).is_file():
        return folder or STARTER
    if not (folder / "model.json").is_file():
        raise InputError(
            f"{folder}: holds no model. Name a folder made by `veilcam train`, `export` or `tune`."
        )
    if not find_spec("torch"):
        raise InputError(
            f"{folder}: is not exported, which takes torch. Where that is installed, run "
            f"`veilcam export {folder} --out DIR`, and bring DIR here."
        )
    files = [(file.name, checksum(file)) for file in visible_entries(folder) if file.is_file()]
    kept = made_cache_folder() / f"export-{key(files, code_key())}"
    with FileLock(f"{kept}.lock"):  # several monitors may start at once
        try:
            settings = LiveSettings.load(kept / LIVE_SETTINGS)
            verify_checksums(kept / LIVE_SETTINGS, settings.checksums)
        except InputError:
            shutil.rmtree(kept, ignore_errors=True)
            _export(folder, kept)
    return kept


def _export(folder: Path, out: Path) -> None:
    log.info(f"{folder}: exporting it, this once.")
    command = ["veilcam", "export", str(folder.resolve()), "--out", str(out)]
    done = subprocess.run(
        [sys.executable, "-P", "-m", *command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        said = done.stderr.strip().splitlines() or [f"{folder}: its export was stopped."]
        raise InputError(said[-1].removeprefix("error: "))

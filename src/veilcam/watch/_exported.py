"""Find the exported form of a model folder, having it made by another process if need be."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from veilcam._cache_folder import cache_folder
from veilcam._errors import InputError
from veilcam._keys import code_key, key
from veilcam.formats import LIVE_SETTINGS
from veilcam.watch._log import log

STARTER = Path(__file__).parents[1] / "starter"


def exported(folder: Path | None) -> Path:
    """Without a folder, the starter."""
    if folder is None or (folder / LIVE_SETTINGS).is_file():
        return folder or STARTER
    if not (folder / "model.json").is_file():
        raise InputError(
            f"{folder}: holds no model. Name a folder made by `veilcam train`, `export` or `tune`."
        )
    files = [
        (one.name, one.stat().st_size, one.stat().st_mtime_ns) for one in sorted(folder.iterdir())
    ]
    kept = cache_folder() / f"export-{key(folder.resolve(), files, code_key('deploy', 'models'))}"
    if not (kept / LIVE_SETTINGS).is_file():
        if not find_spec("torch"):
            raise InputError(
                f"{folder}: is not exported, which takes torch. Where that is installed, run "
                f"`veilcam export {folder} --out DIR`, and bring DIR here."
            )
        log.info(f"{folder}: exporting it, this once.")
        command = ["veilcam", "export", str(folder.resolve()), "--out", str(kept)]
        done = subprocess.run(
            [sys.executable, "-P", "-m", *command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            said = done.stderr.strip().splitlines() or [f"{folder}: its export was stopped."]
            raise InputError(said[-1].removeprefix("error: "))
    return kept

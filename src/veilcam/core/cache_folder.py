"""Where veilcam keeps what it can make again, and how long decoded frames stay there.

Frames stay only while a run needs them, unless the user names a folder in `VEILCAM_CACHE`.
"""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from secrets import token_hex

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from veilcam.core.files import writing

CACHE_VARIABLE = "VEILCAM_CACHE"

# A folder of our own inside the user's choice, so that clearing it removes nothing else.
_OWN_FOLDER = "veilcam-frames"
_RUN_PREFIX = "run-"
# Its input closes however the run ends, SIGKILL included. Workers may write a moment longer.
_REMOVE_WHEN_PARENT_ENDS = """
import os, shutil, sys, time
sys.stdin.read()
for _ in range(10):
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    time.sleep(0.2)
os.unlink(sys.argv[1] + ".lock")
"""


def cache_folder() -> Path:
    """Return the folder for whatever may outlive a run."""
    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("veilcam")) / _OWN_FOLDER


def made_cache_folder() -> Path:
    """Return `cache_folder()`, which then exists and admits only its owner."""
    return _owner_only(cache_folder())


def keep_library_caches_together() -> None:
    """Have Matplotlib write its font list into veilcam's cache, not elsewhere in the home."""
    os.environ.setdefault("MPLCONFIGDIR", str(cache_folder().absolute() / "matplotlib"))


class _Run:
    """The temporary folder that all the runs of this process share, while there are any."""

    lock = threading.RLock()
    users = 0
    folder: Path | None = None
    cleanup = ExitStack()


_scratch: ContextVar[Path | None] = ContextVar("scratch frames", default=None)


def frames_folder() -> Path:
    """Return the folder for frames of the user's footage, which admits only its owner.

    Outside `temporary_frames`, a temporary one lasts until the process ends.
    """
    if scratch := _scratch.get():
        return scratch
    if os.environ.get(CACHE_VARIABLE):
        return made_cache_folder()
    with _Run.lock:
        if _Run.folder is None:
            _Run.folder = _Run.cleanup.enter_context(_run_folder(token_hex(8)))
        return _owner_only(_Run.folder / _OWN_FOLDER)


@contextmanager
def temporary_frames() -> Iterator[None]:
    """Remove the frames that are cached inside this block, or decorated function, at its end."""
    with _Run.lock:
        _Run.users += 1
    try:
        yield
    finally:
        with _Run.lock:
            _Run.users -= 1
            if not _Run.users:
                _Run.folder = None
                _Run.cleanup.close()


@contextmanager
def scratch_frames() -> Iterator[Path]:
    """Inside the block, the frame cache is this new and empty folder, which is then removed."""
    with _run_folder(token_hex(8)) as folder:
        token = _scratch.set(_owner_only(folder))
        try:
            yield folder
        finally:
            _scratch.reset(token)


def at_end_of_run(forget: Callable[[], object]) -> None:
    """Call `forget` when the frames of `temporary_frames` are removed."""
    with _Run.lock:
        _Run.cleanup.callback(forget)


def share_frames(name: str, *, owner: bool) -> None:
    """Use one temporary folder with the other processes of this machine that give `name`.

    Args:
        name: Tells this run from others.
        owner: Whether this process removes the folder. It must be the last to need it.
    """
    with _Run.lock:
        if not os.environ.get(CACHE_VARIABLE) and _Run.folder is None:
            _Run.folder = cache_folder() / f"{_RUN_PREFIX}{name}"
            if owner:
                _Run.cleanup.enter_context(_run_folder(name))


@contextmanager
def _run_folder(name: str) -> Iterator[Path]:
    folder = made_cache_folder() / f"{_RUN_PREFIX}{name}"
    with _lock_of(folder):
        _remove_abandoned_frames()
        remover = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _REMOVE_WHEN_PARENT_ENDS, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            yield folder
        finally:
            _remove(folder)
            remover.kill()
            remover.communicate()


def _remove_abandoned_frames() -> None:
    """A power cut leaves frames behind; a run that is still alive holds its folder's lock."""
    for path in cache_folder().iterdir():
        if path.name.startswith(_RUN_PREFIX) and path.is_dir():
            with suppress(Timeout), _lock_of(path).acquire(blocking=False):
                _remove(path)


def _lock_of(folder: Path) -> FileLock:
    return FileLock(f"{folder}.lock", thread_local=False)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):  # Windows cannot delete a file that is open
        Path(f"{folder}.lock").unlink()


def _owner_only(folder: Path) -> Path:
    with writing(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
    return folder

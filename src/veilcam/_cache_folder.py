"""Where veilcam keeps what it can make again."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from veilcam._files import writing


def cache_folder() -> Path:
    # A folder of our own inside the user's choice, so that clearing it removes nothing else.
    return Path(os.environ.get("VEILCAM_CACHE") or user_cache_path("veilcam")) / "veilcam-frames"


def made_cache_folder() -> Path:
    """Only its owner may enter, since it holds clear frames."""
    folder = cache_folder()
    with writing(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder

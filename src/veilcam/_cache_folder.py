"""Where veilcam keeps what it can make again."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    # A folder of our own inside the user's choice, so that clearing it removes nothing else.
    return Path(os.environ.get("VEILCAM_CACHE") or user_cache_path("veilcam")) / "veilcam-frames"

"""What a name says about a file, and which files in a folder count."""

from collections.abc import Sequence
from pathlib import Path

from natsort import natsorted, ns

from veilcam.core.errors import InputError, warn

IMAGE_SUFFIXES = frozenset(
    {".apng", ".avif", ".bmp", ".heic", ".heif", ".hif", ".jfif", ".jpe", ".jpeg", ".jpg", ".mpo"}
    | {".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
)
VIDEO_SUFFIXES = frozenset(
    {".264", ".265", ".3g2", ".3gp", ".asf", ".avc", ".avi", ".dav", ".dif", ".divx", ".dv", ".f4v"}
    | {".flv", ".gif", ".h264", ".h265", ".hevc", ".ivf", ".m1v", ".m2t", ".m2ts", ".m2v", ".m4v"}
    | {".mjpeg", ".mjpg", ".mkv", ".mod", ".mov", ".mp4", ".mpe", ".mpeg", ".mpg", ".mts", ".mxf"}
    | {".nut", ".ogm", ".ogv", ".qt", ".tod", ".ts", ".vob", ".webm", ".wmv", ".y4m"}
)
CAMERA_RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".iiq", ".nef", ".nrw", ".orf", ".pef"}
    | {".raf", ".rw2", ".rwl", ".sr2", ".srw", ".x3f"}
)
MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES | {".npy"}

_MOST_NAMES = 100
_SYSTEM_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin"}


def sidecar_path(output: Path) -> Path:
    """The JSON beside an output: `clip.mp4` has `clip.json`, the folder `frames` `frames.json`."""
    if output.name in ("", ".."):
        output = output.resolve()
    stem = output.stem if output.suffix.lower() in MEDIA_SUFFIXES else output.name
    return output.parent / f"{stem}.json"


def visible_entries(folder: Path) -> list[Path]:
    """A folder's contents in natural order (2 before 10), less hidden and system files."""
    try:
        entries = sorted(
            entry
            for entry in folder.iterdir()
            if not entry.name.startswith(".") and entry.name.lower() not in _SYSTEM_NAMES
        )
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be listed ({error.strerror}). Check the path and its permissions."
        ) from error
    return natsorted(entries, key=lambda entry: (entry.stem, entry.suffix), alg=ns.IGNORECASE)


def warn_left_out(source: Path, names: Sequence[str], reason: str) -> None:
    if names:
        rest = len(names) - _MOST_NAMES
        more = f" and {rest:,} more" * (rest > 0)
        warn(
            f"{len(names):,} {'file is' if len(names) == 1 else 'files are'} left out {reason}.",
            about=source,
            details=f"Left out: {', '.join(names[:_MOST_NAMES])}{more}.",
        )

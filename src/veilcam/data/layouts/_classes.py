"""The recordings of a folder per class."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from veilcam.formats import OVERVIEW_FILE, OVERVIEW_PLOT
from veilcam.media import IMAGE_SUFFIXES, MEDIA_SUFFIXES, visible_entries

_MODEL_FILES = {"model.json", "weights.safetensors"}
_OUTPUT_NAMES = {"results.json", OVERVIEW_FILE, "models", "work"}


def recordings_by_class(folders: Iterable[Path]) -> dict[Path, list[Path]]:
    return {folder: _recordings(folder) for folder in folders if not is_output(folder)}


def is_class_tree(recordings: Mapping[Path, list[Path]]) -> bool:
    """Whether there are recordings, and each folder among them holds frames."""
    paths = [path for paths in recordings.values() for path in paths]
    return bool(paths) and all(
        any(file.suffix.lower() in IMAGE_SUFFIXES for file in path.iterdir())
        for path in paths
        if path.is_dir()
    )


def _recordings(folder: Path) -> list[Path]:
    return [
        entry
        for entry in visible_entries(folder.resolve())
        if entry.suffix.lower() in MEDIA_SUFFIXES or (entry.is_dir() and not is_output(entry))
    ]


def is_output(folder: Path) -> bool:
    """Whether a folder holds veilcam's output, at any depth, and no recordings."""
    names = {folder.name}
    for _, folders, files in os.walk(folder, followlinks=True):
        others = set(files) - {OVERVIEW_PLOT} if OVERVIEW_FILE in files else files
        if _MODEL_FILES.issubset(files):  # whose images are its optic's
            names.add("models")
        elif any(Path(name).suffix.lower() in MEDIA_SUFFIXES for name in others):
            return False
        names.update(folders, files)
    return not names.isdisjoint(_OUTPUT_NAMES)

"""Which images in a folder are the frames of its clip."""

import re
from collections import defaultdict
from pathlib import Path

from veilcam.core.errors import InputError, warn
from veilcam.media._paths import IMAGE_SUFFIXES, visible_entries, warn_left_out
from veilcam.media.images._order import (
    AmbiguousOrderError,
    in_order,
    is_counted,
    name_pattern,
    several_sequences,
)

_FLOW = re.compile(r"(flow_?)?[xy]_\d|flow_", re.IGNORECASE)  # as mmaction2 and denseflow write it
_NOTES = {".csv", ".json", ".log", ".md", ".toml", ".tsv", ".txt", ".xml", ".yaml", ".yml"}
_SHORTEST_SEQUENCE = 3  # beside which a single image is a thumbnail, and no second sequence


def frame_files(folder: Path) -> list[Path]:
    """Return the frames in a folder, in order, and warn of what is left out.

    Args:
        folder: A folder of numbered images.

    Raises:
        InputError: It holds no images or several sequences, or their order is ambiguous.
    """
    entries = [entry for entry in visible_entries(folder) if entry.suffix.lower() not in _NOTES]
    images = [entry for entry in entries if entry.suffix.lower() in IMAGE_SUFFIXES]
    if not images:
        raise InputError(
            f"{folder}: this folder holds no images. "
            "Name a video, an image or a folder of numbered frames."
        )
    flow = {image for image in images if _FLOW.match(image.name)}
    if len(flow) == len(images):
        flow = set()
    elif flow:  # with no name in it, so that a whole data set gives one warning
        warn("Images of optical flow (such as flow_x_00001.jpg) beside frames are left out.")
    try:
        frames = _one_sequence([image for image in images if image not in flow])
    except AmbiguousOrderError as error:
        raise InputError(
            f"{folder}: {error}. Keep one clip in a folder, and number its frames in order, "
            "as 0001.png, 0002.png and so on."
        ) from None
    used = {*frames, *flow}
    others = [entry.name for entry in entries if entry not in used]
    warn_left_out(folder, others, "for not being among the frames of its clip")
    return frames


def _one_sequence(images: list[Path]) -> list[Path]:
    groups = defaultdict(list)
    for image in images:
        groups[name_pattern(image)].append(image)
    main, *others = sorted(groups.values(), key=len, reverse=True)
    if not others:
        return in_order(main)
    if is_counted(images):
        return images
    numbered = [image for image in images if re.search(r"\d", image.stem)]
    if len(numbered) >= _SHORTEST_SEQUENCE and is_counted(numbered):
        return numbered
    if not numbered:
        raise AmbiguousOrderError(
            f"names such as {images[0].name} and {images[1].name} give its images no order"
        )
    if len(others[0]) == 1 and len(main) >= max(_SHORTEST_SEQUENCE, len(others) + 1):
        return in_order(main)
    raise several_sequences(main[0].name, others[0][0].name)

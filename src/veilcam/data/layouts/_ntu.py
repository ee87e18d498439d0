"""NTU RGB+D, P3AR-NTU and P3AR-PKU: videos or folders of frames, whose names are their labels.

P3AR-PKU's published lists go by setup, and have the same people on both sides. Its setup appears to
mark the side and not a second recording: one camera's clip of an action is S002, and the other
cameras' are S001. Those lists and `cross-setup` thus test on takes seen in training, so neither is
the default. A clip of two people names only one, so the other may be on both sides.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from veilcam.core.errors import InputError, warn
from veilcam.data.layouts._classes import recordings_by_class
from veilcam.data.layouts._clip_names import NAMINGS, Naming
from veilcam.data.layouts._list_files import (
    Sides,
    find_list_sets,
    is_list,
    read_class_names,
    read_sides,
    text_files,
    warn_of_unused_lists,
)
from veilcam.data.layouts._listing import NO_SPLIT, Entry, Line, Listing, choose_split
from veilcam.data.tables._side_names import Split
from veilcam.data.tables._table import Row
from veilcam.media import MEDIA_SUFFIXES, visible_entries, warn_left_out

# NTU's archives are nturgbd_rgb_s001.zip and so on, and each holds nturgb+d_rgb/.
_ARCHIVE_FOLDER = re.compile(r"nturgb\+?d_rgb(_s\d{3})?", re.IGNORECASE)
_LISTS_FOLDER = "txt_file"


def read_ntu(source: Path, split: str | None) -> Listing | None:
    root = source.resolve()
    entries = list(_recordings(root))
    texts = text_files(root, root / _LISTS_FOLDER)
    for naming in NAMINGS:
        lists = find_list_sets(texts, naming.pattern)
        clips, others = _sort_out(entries, naming)
        if lists and not clips:
            clips, others = _sort_out(_only_folder_of_clips(others, naming), naming)
        if not clips:
            continue
        folders = recordings_by_class(entry for entry in others if entry.is_dir())
        classes = [folder for folder, recordings in folders.items() if recordings]
        if classes and not lists:
            warn(
                f"holds clips of {naming.layout}, but is taken as a folder per class.",
                about=source,
                details=f"If {classes[0].name} is no class, move it out.",
            )
            return None
        strays = [entry.name for entry in others if entry in classes or not entry.is_dir()]
        warn_left_out(source, strays, f"for not being named like a clip of {naming.layout}")
        own = _not_of_others(texts, naming)
        warn_of_unused_lists(source, own, lists, naming.pattern)
        return _list_clips(source, naming, clips, lists, read_class_names(own), split)
    return None


def refuse_list_of_clips(path: Path) -> None:
    if any(is_list(path, naming.pattern) for naming in NAMINGS):
        raise InputError(
            f"{path}: lists one side of a split. Put it and the other side's list in the folder "
            "of the clips, and name that folder."
        )


def _recordings(folder: Path) -> Iterator[Path]:
    for entry in visible_entries(folder):
        if _ARCHIVE_FOLDER.fullmatch(entry.name) and entry.is_dir():
            yield from _recordings(entry)
        elif entry.suffix.lower() in MEDIA_SUFFIXES or entry.is_dir():
            yield entry


def _sort_out(entries: Sequence[Path], naming: Naming) -> tuple[list[Path], list[Path]]:
    clips: list[Path] = []
    others: list[Path] = []
    pattern = naming.pattern
    for entry in entries:
        (clips if pattern.fullmatch(entry.name) else others).append(entry)
    return clips, others


def _only_folder_of_clips(entries: Sequence[Path], naming: Naming) -> list[Path]:
    """The contents of the one folder that holds clips. Several such folders are classes."""
    contents = (list(_recordings(entry)) for entry in entries if entry.is_dir())
    with_clips = [found for found in contents if _sort_out(found, naming)[0]]
    return with_clips[0] if len(with_clips) == 1 else []


def _not_of_others(texts: Sequence[Path], naming: Naming) -> list[Path]:
    others = tuple(other.short for other in NAMINGS if other is not naming)
    return [text for text in texts if not text.name.lower().startswith(others)]


def _list_clips(
    source: Path,
    naming: Naming,
    clips: Sequence[Path],
    lists: dict[str, Sides],
    class_names: Sequence[str],
    asked: str | None,
) -> Listing:
    offered = list(dict.fromkeys([*lists, *naming.rules]))
    asked = asked or _default_split(source, naming, lists)
    listing = Listing(naming.layout, choose_split(source, asked, offered), offered)
    paths: dict[str, Path] = {}
    for path in clips:
        first = paths.setdefault(path.name[: 4 * len(naming.letters)].upper(), path)
        if first != path:
            listing.faults.append((None, f"{path} and {first} are the same clip; remove one"))
    sides: dict[str, Split | None]
    if listing.split in lists:
        sides = _listed_sides(lists[listing.split], naming, paths, listing)
        unlisted = [name for name in paths if name not in sides]
        warn_left_out(source, unlisted, "for being in none of the split's lists")
    elif listing.split == NO_SPLIT:
        sides = dict.fromkeys(paths)
    else:
        rule = naming.rules[listing.split]
        sides = {name: side for name in paths if (side := rule(naming.codes(name)))}
    if not sides and not listing.faults:
        raise InputError(f"{source}: none of its clips belongs to {listing.split}. Choose another.")
    shared = _shared_takes(naming, sides) if naming.side else set()
    # A study refuses a group on both sides, so the published split needs its takes parted.
    parted_by = naming.side if shared else ""
    for name in sorted(sides):
        codes = naming.codes(name)
        words = {letter: f"{letter}{code:03}" for letter, code in codes.items()}
        if class_names and not 1 <= codes["A"] <= len(class_names):
            cause = f"{words['A']} is not among the {len(class_names)} names of classes; add it"
            listing.faults.append((None, cause))
            continue
        row = Row(
            listing.next_number,
            paths[name],
            group="".join(words[letter] for letter in parted_by + naming.take),
            label=class_names[codes["A"] - 1] if class_names else words["A"],
            subject=words["P"],
            camera=words[naming.camera],
            split=sides[name],
            attrs={column: words[letter] for column, letter in naming.attributes.items()},
            extra={"setup": words["S"]},
        )
        listing.entries.append(Entry(row))
    if shared:
        warn(
            f"The split tests on {len(shared):,} takes that other cameras show in training, which "
            "flatters accuracy and identification. To keep takes whole, leave out --split.",
            about=source,
            details=f"One is {min(shared)}.",
        )
    return listing


def _default_split(source: Path, naming: Naming, lists: dict[str, Sides]) -> str:
    """The first lists that keep every take on one side, or else the layout's own default."""
    for name, files in lists.items():
        sides = {
            match[1]: side
            for side, lines in read_sides(files).items()
            for line in lines
            if (match := naming.pattern.fullmatch(line.text))
        }
        if not _shared_takes(naming, sides):
            return name
    if lists:
        warn(
            "Its lists put one take on both sides, so they are not used unless --split names them.",
            about=source,
            details=f"They are called {', '.join(lists)}.",
        )
    return naming.default


def _shared_takes(naming: Naming, sides: Mapping[str, Split | None]) -> set[str]:
    trained = {naming.take_of(name) for name, side in sides.items() if side in ("train", "val")}
    return trained & {naming.take_of(name) for name, side in sides.items() if side == "test"}


def _listed_sides(
    lists: Sides, naming: Naming, paths: dict[str, Path], listing: Listing
) -> dict[str, Split | None]:
    sides: dict[str, Split | None] = {}
    seen: dict[str, Line] = {}
    pattern, example = naming.pattern, next(iter(paths))
    for side, lines in read_sides(lists).items():
        for line in lines:
            match = pattern.fullmatch(line.text)
            name = match[1].upper() if match else ""
            if not match:
                cause = f"{line.text[:60]!r} is no clip's name; write one a line, like {example}"
            elif name not in paths:
                cause = f"there is no clip {name}; unpack it, or remove the line"
            elif (first := seen.setdefault(name, line)) != line:
                cause = f"{name} is on line {first.number} of {first.file.name} too; keep one"
            else:
                sides[name] = side
                continue
            listing.faults.append((line, cause))
    return sides

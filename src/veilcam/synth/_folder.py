"""A rendered folder: it appears whole, and replaces nothing but an earlier one."""

import csv
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from veilcam.formats import SynthSettings
from veilcam.outputs import Output, not_newer_than
from veilcam.synth._layout import media_paths

_SETTINGS, _TABLE = "synth.json", "labels.csv"


def write_folder(
    folder: Path,
    settings: SynthSettings,
    columns: Sequence[str],
    render: Callable[[Path, SynthSettings], Iterable[Sequence[str]]],
) -> Path:
    """Return the table. `render` writes media to the folder it is given, and yields their rows."""
    output = Output.folder(folder, "synth", recognise=partial(_earlier_files, folder))
    with output.writing() as draft:
        with (draft / _TABLE).open("w", newline="", encoding="utf-8") as file:
            table = csv.writer(file, lineterminator="\n")
            table.writerow(columns)
            table.writerows(render(draft, settings))
        settings.save(draft / _SETTINGS)
    return folder / _TABLE


def is_rendered(folder: str | Path) -> bool:
    """Whether `synth`, `synth_eyes` or `synth_stills` made this folder."""
    return (Path(folder) / _SETTINGS).is_file()


def _earlier_files(folder: Path) -> list[str]:
    media = media_paths(SynthSettings.load(folder / _SETTINGS))
    return not_newer_than(folder / _SETTINGS, [_TABLE, *media])

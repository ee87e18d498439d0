"""A setting's galleries as lines of plain text, whole at 80 columns."""

from collections.abc import Iterator

from veilcam.formats import Setting
from veilcam.report._galleries import GalleryTable, gallery_tables

_WIDTH = 80
_NAME_WIDTH = 16


def gallery_lines(setting: Setting) -> Iterator[tuple[str, str]]:
    """Each line with its style. Headings span the columns, which Rich's tables cannot do."""
    for table in gallery_tables(setting):
        yield f"Galleries under {setting.name}", "bold"
        yield table.title, ""
        yield _line(table, "", table.columns), "bold"
        for heading, rows in table.rows.items():
            yield heading, "italic"
            for attacker, cells in rows.items():
                words = [f"{cell.figure:>6} {cell.detail}" for cell in cells]
                yield _line(table, f"  {attacker}", words), "red" * any(one.over for one in cells)
        for name, figures in table.footer.items():
            yield _line(table, name, [f"{figure:>6}" for figure in figures]), ""
        yield "", ""


def _line(table: GalleryTable, name: str, cells: list[str]) -> str:
    width = min((_WIDTH - _NAME_WIDTH) // len(table.columns), 18)
    return (name.ljust(_NAME_WIDTH) + "".join(f"{cell} ".ljust(width) for cell in cells)).rstrip()

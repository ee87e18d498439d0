"""A setting's galleries as lines of plain text, whole at 80 columns."""

from veilcam.formats import Setting
from veilcam.report._galleries import GalleryTable, gallery_tables
from veilcam.report.terminal._printer import Printer

_WIDTH = 80
_NAME_WIDTH = 16


def print_galleries(out: Printer, setting: Setting) -> None:
    """Headings span the columns, which Rich's tables cannot do, so lines are padded by hand."""
    for table in gallery_tables(setting):
        out.heading(f"Galleries under {setting.name}")
        out.lines(table.title)
        out.heading(_line(table, "", table.columns))
        for heading, rows in table.rows.items():
            out.lines(heading, style="italic")
            for attacker, cells in rows.items():
                words = [f"{cell.figure:>6} {cell.detail}" for cell in cells]
                style = "red" * any(cell.over for cell in cells)
                out.lines(_line(table, f"  {attacker}", words), style=style)
        for name, figures in table.footer.items():
            out.lines(_line(table, name, [f"{figure:>6}" for figure in figures]))
        out.print()


def _line(table: GalleryTable, name: str, cells: list[str]) -> str:
    width = min((_WIDTH - _NAME_WIDTH) // len(table.columns), 18)
    return (name.ljust(_NAME_WIDTH) + "".join(f"{cell} ".ljust(width) for cell in cells)).rstrip()

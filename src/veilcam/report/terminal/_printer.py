"""A console for text that comes from the user's data."""

from collections.abc import Collection, Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from veilcam.formats import Estimate
from veilcam.report._wording import percent, span


class Printer(Console):
    def lines(self, *lines: str, style: str = "") -> None:
        for line in lines:
            self.print(literal(line, style))

    def heading(self, words: str) -> None:
        self.lines(words, style="bold")

    def paragraph(self, *lines: str, style: str = "") -> None:
        """Print the lines that are not empty and, if there were any, a blank one."""
        if any(lines):
            self.lines(*filter(None, lines), "", style=style)


def literal(words: str, style: str = "") -> Text:
    """Return text with no Rich markup, and no escape codes smuggled in by a label."""
    return Text("".join(letter if letter.isprintable() else " " for letter in words), style)


def figure_text(estimate: Estimate) -> str:
    return f"{percent(estimate.value):>4} ({span(estimate.interval)})"


def table(
    headers: Sequence[str],
    rows: Iterable[Sequence[str | Text]],
    *,
    no_wrap: Collection[str] = (),
    right: Collection[str] = (),
) -> Table:
    """Return a table whose cells fold and are never cut short.

    Args:
        headers: One for each column.
        rows: The cells. Strings are printed literally.
        no_wrap: The headers of the columns that keep their width, such as those of figures.
        right: The headers of the columns that are aligned to the right.
    """
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        made.add_column(
            literal(header),
            overflow="fold",
            no_wrap=header in no_wrap,
            justify="right" if header in right else "left",
        )
    for row in rows:
        made.add_row(*(literal(cell) if isinstance(cell, str) else cell for cell in row))
    return made

"""Records as two columns, in text and in HTML. Shared parameters are explained only once."""

import shutil
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape
from typing import TYPE_CHECKING, NamedTuple

from veilcam.core.registry import BUILT_IN

if TYPE_CHECKING:
    from veilcam.listing._records import Entry, Parameter

_LABEL_WIDTH, _PIPED_WIDTH, _NARROWEST, _WIDEST = 24, 80, 56, 110
_NO_BREAK = "\N{NO-BREAK SPACE}"
_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


class _Row(NamedTuple):
    label: str
    words: str
    is_entry: bool = False


def as_text(entries: Sequence["Entry"]) -> str:
    """Return plain text that fits the terminal, or 80 columns if there is none."""
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPED_WIDTH
    width, margin = min(max(columns, _NARROWEST), _WIDEST), " " * _LABEL_WIDTH
    wrapper = textwrap.TextWrapper(width - _LABEL_WIDTH, break_on_hyphens=False)
    lines = []
    for heading, rows in _sections(entries).items():
        lines += ["", *textwrap.wrap(heading, width), "-" * min(len(heading), width)]
        spaced = len({row.is_entry for row in rows}) > 1
        for place, row in enumerate(rows):
            if spaced and place and row.is_entry:
                lines.append("")
            label, words = row.label if row.is_entry else f"  {row.label}", wrapper.wrap(row.words)
            if words and len(label) + 2 <= _LABEL_WIDTH:
                label = label.ljust(_LABEL_WIDTH) + words.pop(0)
            lines += [label, *(margin + line for line in words)]
    return "\n".join(lines[1:]).replace(_NO_BREAK, " ")


def as_html(entries: Sequence["Entry"]) -> str:
    """Return a table for a notebook. Names and descriptions stay text."""
    left, lines = 'style="text-align: left; vertical-align: top"', []
    for heading, rows in _sections(entries).items():
        lines.append(f'<tr><th colspan="2" {left}>{escape(heading)}</th></tr>')
        for label, words, is_entry in rows:
            cell = f"<b>{escape(label)}</b>" if is_entry else f"&emsp;<code>{escape(label)}</code>"
            lines.append(f"<tr><td {left}>{cell}</td><td {left}>{escape(words)}</td></tr>")
    return "\n".join(["<table>", *lines, "</table>"])


def _sections(entries: Sequence["Entry"]) -> dict[str, list[_Row]]:
    """Return rows by heading. A lone entry has all its parameters under it."""
    sections: dict[str, list[_Row]] = defaultdict(list)
    shared: dict[str, dict[str, Parameter]] = defaultdict(dict)
    for entry in entries:
        rows, deviations = [], []
        for parameter in entry.parameters.values():
            if parameter.shared_by is None or len(entries) == 1:
                rows.append(_Row(_label(parameter), _explanation(parameter)))
                continue
            usual = shared[parameter.shared_by].setdefault(parameter.name, parameter)
            if usual.default != parameter.default:
                deviations.append(_label(parameter))
        notes = [f"Its own defaults: {', '.join(deviations)}."] if deviations else []
        words = " ".join(filter(None, [*_sentences(entry), *notes]))
        sections[entry.heading] += [_Row(entry.name, words, is_entry=True), *rows]
    for group, parameters in shared.items():
        rows = [_Row(_label(each), _explanation(each)) for each in parameters.values()]
        takers = [entry.name for entry in entries if _shares(entry, group)]
        if any(not (entry.broken or _shares(entry, group)) for entry in entries):
            rows.insert(0, _Row("(taken by)", ", ".join(takers)))
        sections[f"Parameters of {group}"] = rows
    return sections


def _shares(entry: "Entry", group: str) -> bool:
    return any(parameter.shared_by == group for parameter in entry.parameters.values())


def _sentences(entry: "Entry") -> Iterator[str]:
    if entry.origin != BUILT_IN:
        yield f"[{entry.origin}]"
    yield from [f"BROKEN: {entry.broken}"] if entry.broken else [entry.summary, *entry.notes()]


def _label(parameter: "Parameter") -> str:
    name, default = parameter.flag or parameter.name, parameter.default
    if parameter.required:
        return f"{name} (required)"
    if default is None or default == ():
        return name
    if isinstance(default, bool) and parameter.flag:  # a switch takes no value
        return f"{name} ({'on' if default else 'off'})"
    return f"{name}={_value(default)}"


def _explanation(parameter: "Parameter") -> str:
    bounds = {key: _value(limit) for key, limit in parameter.bounds.items()}
    limits = [f"{_BOUNDS[key]} {limit}" for key, limit in bounds.items()]
    if bounds.keys() == {"ge", "le"}:
        limits = [f"{bounds['ge']} to {bounds['le']}"]
    allowed = " | ".join(map(_value, parameter.choices)) or ", ".join([parameter.type, *limits])
    if len(allowed) < _NARROWEST - _LABEL_WIDTH:
        allowed = allowed.replace(" ", _NO_BREAK)
    return f"{parameter.meaning} [{allowed}]".strip()


def _value(value: object) -> str:
    """Return a value as a spec takes it. A float is rounded only if it has over six digits."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:g}" if isinstance(value, float) else str(value)

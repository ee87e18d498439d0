"""Markdown that GitHub and MkDocs read alike."""

import re
import textwrap

WIDTH = 120
_GLUE = "\0"  # a space at which no line may break


def inline(text):
    """Return plain text as Markdown. What stands in backticks stays code."""
    parts = re.split(r"(`[^`]+`)", " ".join(text.split()))
    return "".join(map(_part, parts))


def _part(text):
    if page := re.fullmatch(r"`docs/([\w/-]+\.md)`", text):
        return f"[{page[1]}](../{page[1]})"
    if text.startswith("`"):
        return text
    text = re.sub(r"[\\*]|(?<!\w)_|\](?=[(\[])", r"\\\g<0>", text).replace("<", "&lt;")
    text = re.sub(r"(?<![\w-])--(?:optic (?:captured|\w+:[\w=]+)|[a-z][\w-]*)", r"`\g<0>`", text)
    return re.sub(r"\bdocs/([\w/-]+\.md)", r"[\1](../\1)", text)


def paragraph(markdown, first="", rest=""):
    """Return wrapped Markdown, in which no line starts with what looks like a list or a heading."""
    text = re.sub(r" (?=(?:[-+>#=]+|\d+[.)]) )", _GLUE, " ".join(markdown.split()))
    text = re.sub(r"`[^`]+`|\[[\w ]+\]\(", lambda span: span[0].replace(" ", _GLUE), text)
    lines = textwrap.wrap(
        text,
        WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(lines).replace(_GLUE, " ")


def sentences(*parts):
    """Join phrases, each as a sentence. Empty ones are left out."""
    ended = (part if part.endswith((".", "?", '."')) else f"{part}." for part in parts if part)
    # "sRGB" keeps its small letter.
    return " ".join(re.sub(r"^[a-z](?![A-Z])", lambda at: at[0].upper(), part) for part in ended)


def table(headings, rows):
    """Return a table without its empty columns, or nothing if there are no rows."""
    rows = [[cell.replace("|", "\\|") for cell in row] for row in rows]
    columns = [column for column in zip(headings, *rows, strict=True) if any(column[1:])]
    lines = zip(*((head, "---", *cells) for head, *cells in columns), strict=True)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def fenced(source, language):
    return f"```{language}\n{source}\n```"


def code(value):
    return f"`{value}`"


def codes(values, last=", "):
    """Return the values as code, with `last`, such as " or ", before the last one."""
    return joined([code(value) for value in values], last)


def joined(words, last):
    return last.join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def anchor(heading):
    return "#" + re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def link(heading, page=""):
    return f"[{heading}]({page}{anchor(heading)})"

"""From Google-style docstrings to Markdown."""

import inspect
import re
import textwrap

from tools.reference.markup import code, fenced, inline, paragraph, sentences, table

_SECTION = re.compile(r"(Args|Attributes|Returns|Yields|Raises):\n")
_COLUMNS = {"Args": "argument", "Attributes": "attribute", "Raises": "raises"}


def docstring(thing):
    """Return its own docstring: none that is inherited, or that Python made up for a record."""
    text = vars(thing).get("__doc__") if inspect.isclass(thing) else thing.__doc__
    made_up = inspect.isclass(thing) and (text or "").startswith(f"{thing.__name__}(")
    return "" if made_up else inspect.cleandoc(text or "")


def summary(text):
    return inline(text.partition("\n\n")[0])


def entries(text, section):
    """Return the descriptions in a section such as "Args", by name."""
    for block in _blocks(text):
        if block.startswith(f"{section}:\n"):
            body = textwrap.dedent(block.partition("\n")[2])
            # A wrapper may have broken a word at its hyphen, where depends on the indentation.
            body = re.sub(r"(?<=\w-)\n +", "", body)
            pairs = (item.partition(":") for item in re.split(r"\n(?=\S)", body))
            return {name: " ".join(words.split()) for name, _, words in pairs}
    return {}


def rendered(text, **instead):
    """Yield blocks of Markdown. A keyword, such as `Args`, gives other entries for that section."""
    for block in _blocks(text):
        if not (found := _SECTION.match(block)):
            yield _free(block)
        elif found[1] in _COLUMNS:
            rows = instead.get(found[1])
            if rows is None:
                rows = {name: inline(words) for name, words in entries(block, found[1]).items()}
            yield table([_COLUMNS[found[1]], "meaning"], ([code(k), v] for k, v in rows.items()))
        else:
            yield paragraph(f"**{found[1]}:** {sentences(inline(block[found.end() :]))}")


def _blocks(text):
    return [block for block in re.split(r"\n\n+(?=\S)|\n\n+(?= {4})", text) if block.strip()]


def _free(block):
    if block.startswith(">>>"):
        example = re.sub(r" *# doctest: .*", "", block).replace("<BLANKLINE>", "")
        return fenced(example, "pycon")
    if block.startswith("    "):
        return fenced(textwrap.dedent(block), "text")
    if block.startswith("|"):
        return block
    if block.startswith("- "):
        items = re.split(r"(?m)^- ", block)[1:]
        return "\n".join(paragraph(inline(item), "- ", "  ") for item in items)
    is_equation = re.match(r"\w+ = ", block) and "\n" not in block
    return fenced(block, "text") if is_equation else paragraph(inline(block))

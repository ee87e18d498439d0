"""What only the source can tell: signatures as they were written, and comments on fields."""

import ast
import inspect
import io
import tokenize
from copy import deepcopy
from functools import cache
from itertools import pairwise

from tools.reference.docstrings import docstring, entries


@cache
def _parsed(module):
    source = inspect.getsource(module)
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    comments = {token.start[0]: token for token in tokens if token.type == tokenize.COMMENT}
    return ast.parse(source), comments


def _definition(thing):
    """Return the node that defines it. Of an overloaded function, that is the last."""
    node, _ = _parsed(inspect.getmodule(thing))
    for name in thing.__qualname__.split("."):
        *_, node = (child for child in node.body if getattr(child, "name", None) == name)
    return node


def signature(function):
    """Return its definition without a body, and with the values of defaults that are constants."""
    node, known = deepcopy(_definition(function)), inspect.signature(function).parameters
    given = node.args
    positional = [*given.posonlyargs, *given.args]
    for arguments, defaults in (positional, given.defaults), (given.kwonlyargs, given.kw_defaults):
        for place in range(-len(defaults), 0):
            value = known[arguments[place].arg].default
            if isinstance(value, int | float | str | tuple):
                defaults[place] = ast.parse(repr(value), mode="eval").body
    node.body, node.decorator_list = [ast.Expr(ast.Constant(...))], []
    return ast.unparse(node)


def declared_fields(kind):
    """Return the declaration of each field that the class itself annotates, by name."""
    nodes = (node for node in _definition(kind).body if isinstance(node, ast.AnnAssign))
    return {node.target.id: node for node in nodes if "ClassVar" not in ast.unparse(node)}


def meaning(kind, name):
    """Return the first that a field has of a description, a docstring's entry and a comment."""
    field = getattr(kind, "model_fields", {}).get(name)
    if field and field.description:
        return field.description
    for base in kind.__mro__:
        if base.__module__.startswith("veilcam."):
            own = docstring(base)
            listed = entries(own, "Attributes") | entries(own, "Args")
            if words := listed.get(name) or _beside(base, name):
                return words
    return ""


def _beside(kind, name):
    if not (node := declared_fields(kind).get(name)):
        return ""
    for pair in pairwise(_definition(kind).body):
        match pair:
            case before, ast.Expr(ast.Constant(str(text))) if before is node:
                return text
    _, comments = _parsed(inspect.getmodule(kind))
    first = node.lineno
    while first - 1 in comments and comments[first - 1].line.lstrip().startswith("#"):
        first -= 1
    found = (
        comments[line].string for line in range(first, node.end_lineno + 1) if line in comments
    )
    return " ".join(
        text[1:].strip() for text in found if not text.startswith(("# type:", "# noqa"))
    )

"""The page on the Python API."""

import ast
import inspect
from dataclasses import fields, is_dataclass
from functools import cached_property
from typing import get_args, get_origin

import veilcam
from tools.reference import formats, sources
from tools.reference.docstrings import docstring, entries, rendered, summary
from tools.reference.fields import is_model
from tools.reference.markup import (
    code,
    codes,
    fenced,
    inline,
    joined,
    link,
    paragraph,
    sentences,
    table,
)
from veilcam.listing import Parameter

SECTIONS = {
    "Studies": "run_study train demo harden_camera run_table load_results compare_results",
    "Audits": "audit_features audit_module list_layers",
    "Optics": "CameraModel LinearOptic psf_optic register_optic simulate linear_physics",
    "Real cameras": "calibration_targets calibrate compare_profiles diagnose_patterns reconstruct "
    "join_clips cut_recording",
    "Stored models": "predict tap ask output_policy",
    "Monitoring": "run_watch guide_watch set_up_watch send_test_alert export_model score_model "
    "tune_model train_starter",
    "Data": "synth synth_eyes synth_stills summarise_data clear_cache",
    "Building blocks": "Pipeline Stage register_model Architecture ActionNetwork IFNS CFSA",
    "Listings": "list_optics list_models list_attackers list_methods",
    "Errors": "InputError InputWarning",
}
INTRODUCTION = """Every name on this page is imported from `veilcam`, and keeps working in later
releases. The subpackages are internal. Bad input raises [`InputError`](#inputerror), whose message
names the file, the cause and the fix. In signatures, `OpticLike` stands for a
[spec](optics.md) such as `"film:layers=10"`, a [`LinearOptic`](#linearoptic) or a PSF array."""
RETURNED = """The functions above return these objects, which you need not import. An object that is
also stored has the keys of its JSON as attributes."""
_INTERNAL = ("notes", "stored_at", "write")  # methods of returned objects that only veilcam calls


def page():
    sections = {title: names.split() for title, names in SECTIONS.items()}
    if odd := set(veilcam.__all__) ^ {name for names in sections.values() for name in names}:
        raise SystemExit(f"SECTIONS in {__file__} and the public names differ in {sorted(odd)}.")
    yield "# Python API"
    yield paragraph(INTRODUCTION)
    for title, names in sections.items():
        public = {name: getattr(veilcam, name) for name in names}
        yield f"## {title}"
        rows = ([link(code(name)), summary(docstring(item))] for name, item in public.items())
        yield table(["name", "what it does"], rows)
        for name, item in public.items():
            yield f"### {code(name)}"
            yield from _class(item, public=True) if inspect.isclass(item) else _function(item)
    yield "## Returned objects"
    yield paragraph(RETURNED)
    everything = (getattr(veilcam, name) for names in sections.values() for name in names)
    returned = [kind for item in filter(inspect.isfunction, everything) for kind in _returns(item)]
    for kind in dict.fromkeys([*returned, Parameter]):
        if kind not in formats.models() and kind.__name__ not in veilcam.__all__:
            yield f"### {code(kind.__name__)}"
            yield from _class(kind, public=False)


def _returns(function):
    """Return veilcam's own classes in a function's return annotation."""

    def classes(annotation):
        kind = get_origin(annotation) or annotation
        if inspect.isclass(kind) and kind.__module__.startswith("veilcam."):
            yield kind
        for argument in get_args(annotation):
            yield from classes(argument)

    return list(classes(inspect.signature(function).return_annotation))


def _function(function):
    source = sources.signature(function)
    yield fenced(source, "python")
    text, own = docstring(function), inspect.signature(function).parameters
    arguments = {name: inline(words) for name, words in entries(text, "Args").items()}
    # Options are the same for several functions, so one page explains them.
    keywords = next((key for key in own if own[key].kind is own[key].VAR_KEYWORD), None)
    if options := [name for name in arguments if keywords and name.lstrip("*") not in own]:
        where = "options.md" + "#the-settings-of-watch" * ("WatchKeywords" in source)
        arguments = {name: words for name, words in arguments.items() if name not in options}
        arguments[f"**{keywords}"] = f"These [options]({where}): {codes(options)}."
    yield from rendered(text, Args=arguments)
    if links := [_link(kind) for kind in _returns(function)]:
        yield paragraph(f"The result is described under {joined(links, ' and ')}.")


def _link(kind):
    return link(code(kind.__name__), "formats.md" * (kind in formats.models()))


def _class(kind, public):
    bases = [base for base in kind.__mro__ if base.__module__.startswith("veilcam.")]
    text = docstring(kind)
    if public:
        yield fenced(_declaration(kind, bases), "python")
    yield from rendered(text, **{} if public else {"Attributes": {}})
    if stored := next((base for base in bases if base in formats.models()), None):
        yield paragraph(f"The stored keys are listed under {_link(stored)}.")
    elif not public:
        yield table(["attribute", "type", "meaning"], _attributes(kind, bases))
    constructor = docstring(kind.__init__) if "__init__" in vars(kind) and public else ""
    yield from rendered(constructor) if not is_dataclass(kind) and not is_model(kind) else ()
    # An optic's other bases are internal, and so is a stored file's loading.
    shown = [kind] if public else [base for base in bases if base not in formats.bases()]
    members = {name: member for base in reversed(shown) for name, member in vars(base).items()}
    for name, member in members.items():
        if not name.startswith(("_", "model_")) and name not in _INTERNAL:
            yield from _member(kind, name, member)


def _declaration(kind, bases):
    foreign = next(base for base in kind.__mro__ if base not in bases)
    parent = {"Module": "(torch.nn.Module)", "BaseModel": "(pydantic.BaseModel)", "object": ""}
    head = f"class {kind.__name__}{parent.get(foreign.__name__, f'({foreign.__name__})')}:"
    if is_dataclass(kind):
        declared = _declared(bases)
        ordered = sorted(fields(kind), key=lambda field: field.kw_only)
        body = [_field(field, declared[field.name]) for field in ordered]
        if ordered[-1].kw_only:
            body.insert(sum(not field.kw_only for field in ordered), "_: KW_ONLY")
    elif "__init__" in vars(kind):
        body = sources.signature(kind.__init__).splitlines()
    else:
        body = ["..."]
    return "\n    ".join([head, *body])


def _field(field, node):
    if not isinstance(node.value, ast.Call):
        return ast.unparse(node)
    default = field.default_factory() if callable(field.default_factory) else field.default
    return f"{field.name}: {ast.unparse(node.annotation)} = {default!r}"


def _declared(bases):
    return {
        key: node for base in bases[::-1] for key, node in sources.declared_fields(base).items()
    }


def _attributes(kind, bases):
    for name, node in _declared(bases).items():
        if not name.startswith("_"):
            annotation = codes(ast.unparse(node.annotation).split(" | "), " or ")
            yield code(name), annotation, sentences(inline(sources.meaning(kind, name)))


def _member(kind, name, member):
    is_attribute = isinstance(member, property | cached_property)
    function = getattr(member, "fget", None) or getattr(member, "func", None) or member
    if inspect.isfunction(function) and (text := docstring(function)):
        yield f"#### {code(f'{kind.__name__}.{name}')}"
        yield "" if is_attribute else fenced(sources.signature(function), "python")
        yield from rendered(text)

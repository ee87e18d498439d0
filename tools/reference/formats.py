"""The page on stored files and messages."""

import re
import sqlite3
from contextlib import closing
from functools import cache

from tools.reference import sources
from tools.reference.docstrings import docstring, rendered
from tools.reference.fields import models_in, type_words
from tools.reference.markup import code, codes, inline, link, paragraph, sentences, table
from veilcam import formats
from veilcam.watch.state import _schema as outbox

INTRODUCTION = """Every stored file and message has a format number, under the key `format`, and
opens in later releases. Keys may be added, so ignore those that you do not know. A change of
meaning gets a new number, and a file from a newer format is refused. Fractions run from 0 to 1, and
a key that ends in `_s` is in seconds. The frame cache and a study's `work/` have no stable format:
they are made again when the code changes."""
READING = """In the tables, a *map* is a JSON object and brackets stand for an array of fixed
length. A key has no note where its name says enough: `rows`, `people` and `groups` are counts if
they are integers, and `warnings` and `notes` hold sentences for people to read. The
[glossary](../glossary.md) defines terms such as *surface*, *setting* and *group*."""
# By section: each schema, where it is found, and the commands that write it.
FILES = {
    "Files of results": {
        "Results": ("`results.json`", "demo study harden"),
        "AuditResults": ("`results.json`", "audit"),
        "Predictions": ("`private-predictions.json`", "demo study harden"),
        "Table": ("`table-N.json`", "table"),
        "ComparedStudies": ("`comparison.json`", "compare"),
        "DataOverview": ("`summary.json`", "data"),
        "Manifest": ("the hidden `.veilcam-manifest-*` of an output", ""),
    },
    "Models": {
        "SavedModel": ("`model.json`", "demo study train harden"),
        "LiveSettings": ("`watch.json`, beside `model.onnx`", "export tune starter"),
        "LiveScores": ("the output of `--json`", "score"),
        "Tapped": ("the JSON file beside the array", "tap"),
        "DesignedOptic": ("`optic.json`", "harden"),
        "PhaseMask": ("`mask.json`", "harden"),
    },
    "Footage and cameras": {
        "Measurement": ("the JSON file beside the footage", "simulate"),
        "Readings": ("the JSON file beside a single pixel's readings", "simulate"),
        "Rebuilt": ("the JSON file beside the output", "reconstruct"),
        "SynthSettings": ("`synth.json`", "synth"),
        "CameraProfile": ("the profile that `--out` names", "calibrate"),
        "Drift": ("the output of `--json`", "calibrate"),
        "PatternDiagnostics": ("`patterns.json`", "calibrate"),
        "ReplayManifest": ("the JSON file beside the joined video", "replay"),
        "ReplayCut": ("`replay.json`", "replay"),
    },
    "Messages and state of `watch`": {
        "Event": ("the output of `--json`, webhooks, MQTT and the logs", "watch"),
        "Scores": ("the same places as an event, with `--scores`", "watch"),
        "Identity": ("`identity.json` in the state folder", "watch"),
        "References": ("`references.json` in the state folder", "watch"),
        "ClearedAlarms": ("`cleared.json` in the state folder", "watch"),
    },
}
HEARTBEAT = [
    ["`format`", "integer", "Always 1."],
    ["`type`", "`heartbeat`", "Tells it from an event."],
    ["`name`", "text", "The `name` in the settings, or else that of their file."],
    ["`monitor`", "text", "As in an event."],
    ["`at`", "ISO 8601 time", "When it was sent."],
    ["`watching`", "boolean", "False while any camera would not see a fall."],
    [
        "`open`",
        "map of text to list of text",
        "Open events, by camera. Not sent to `heartbeat_url`.",
    ],
]
WEIGHTS = """`weights.safetensors` stands beside `model.json`, which holds its checksum. The
settings fix the network and its preprocessing. The weights of a baseline carry the names that its
library gives them, so they also depend on that library. No file is a pickle."""


def _files():
    return {
        getattr(formats, name): place for part in FILES.values() for name, place in part.items()
    }


@cache
def models():
    """Return the schemas on this page: those of files, and then all that they hold."""
    found = [*_files(), formats.ModelSettings]
    for model in found:
        held = (part for kind in _annotations(model).values() for part in models_in(kind))
        found += [part for part in dict.fromkeys(held) if part not in found]
    return found


def bases():
    return {base for model in models() for base in model.__mro__}


def page():
    exported = (item for item in vars(formats).values() if isinstance(item, type))
    stored = {item for item in exported if issubclass(item, formats.Stored)}
    if missing := stored - {formats.Stored, *models()}:
        raise SystemExit(f"Add {sorted(item.__name__ for item in missing)} to FILES in {__file__}.")
    yield "# Stored formats"
    yield paragraph(INTRODUCTION)
    rows = (
        [_link(model), str(_format(model)), where, codes(commands.split()) or "any that writes"]
        for model, (where, commands) in _files().items()
    )
    yield table(["schema", "format", "where", "command"], rows)
    yield paragraph(READING)
    for heading, files in FILES.items():
        yield f"## {heading}"
        for name in files:
            yield from _schema(getattr(formats, name))
        if "SavedModel" in files:
            yield from ("### Weights", paragraph(WEIGHTS))
    yield "### The heartbeat"
    yield "A webhook gets this every `heartbeat_s` seconds."
    yield table(["key", "type", "meaning"], HEARTBEAT)
    yield from _outbox()
    yield "## Objects inside these files"
    yield "The tables above link to these, which stand in alphabetical order."
    parts = (model for model in models() if model not in _files())
    for model in sorted(parts, key=lambda model: model.__name__):
        yield from _schema(model)


def _annotations(model):
    computed = {
        name: field.wrapped_property.fget.__annotations__["return"]
        for name, field in model.model_computed_fields.items()
    }
    return {name: field.annotation for name, field in model.model_fields.items()} | computed


def _format(model):
    return model.model_fields["format"].default


def _link(model):
    return link(code(model.__name__))


def _schema(model):
    yield f"### {code(model.__name__)}"
    if model in _files():
        yield paragraph(f"Format {_format(model)}, in {_files()[model][0]}.")
    prose = docstring(model).partition("\n\n>>>")[0]  # examples are Python, and this page is JSON
    yield from rendered(prose, Args={}, Attributes={})
    parent = next((base for base in model.__mro__[1:] if base in models()), None)
    inherited = _annotations(parent) if parent else {}
    if parent:
        yield f"It has the keys of {_link(parent)}, and also these."
    rows = (
        [code(name), type_words(annotation, _link), sentences(inline(_meaning(model, name)))]
        for name, annotation in _annotations(model).items()
        if inherited.get(name) != annotation and (name != "format" or _meaning(model, name))
    )
    yield table(["key", "type", "meaning"], rows)


def _meaning(model, name):
    if name in model.model_computed_fields:
        return model.model_computed_fields[name].description or ""
    # The comments speak Python, and the files hold JSON.
    return re.sub(r"\bNone\b", "null", sources.meaning(model, name)).replace(". null", ". Null")


def _outbox():
    yield "### The outbox"
    yield paragraph(
        f"Format {outbox.FORMAT}, in `events.sqlite` in the state folder. Its `user_version` "
        "holds the number. An earlier format is migrated when `watch` opens it. "
        f"Each `body` is an {_link(formats.Event)}."
    )
    with closing(sqlite3.connect(":memory:")) as database:
        outbox.migrate(database)
        names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY 1")
        rows = [
            [code(name), codes(row[1] for row in database.execute(f"PRAGMA table_info({name})"))]
            for (name,) in names.fetchall()
        ]
    yield table(["table", "columns"], rows)

"""The page on options: those of studies and audits, and the settings file of `watch`."""

from tools.reference import sources
from tools.reference.fields import bounds_of, limit_words, type_words, value
from tools.reference.markup import code, codes, inline, link, paragraph, sentences, table
from veilcam.formats import AuditOptions, HardenOptions, usage_of
from veilcam.formats.watch import (
    CameraSettings,
    MqttSettings,
    PageSettings,
    RuleChanges,
    WatchSettings,
    WebhookSettings,
)
from veilcam.tasks import TASKS, StudyOptions, option_fields

INTRODUCTION = """An option has one name, as a Python keyword and as a key of a settings file. Its
flag is that name with dashes, so `max_advantage` is `--max-advantage`, unless a table says
otherwise. A list is given on the command line by repeating its flag. An option that the task or the
command would ignore is refused. Where no default is shown, the meaning says what happens without
the option."""
STUDY_FILE = """`veilcam study FILE.toml` reads any option of `study` from the file, beside the two
keys below. Paths in it are relative to the file, and flags win over it."""
STUDY_KEYS = [
    ["`data`", "path", "The labelled recordings. `--dataset` gives them instead."],
    ["`optics`", "list of text", "The [specs](optics.md) of the optics to compare. Required."],
]
WATCH = """`veilcam watch FILE.toml` reads these keys, and the functions that watch take them as
keywords. Paths are relative to the file, and flags win over it. `${NAME}` in any text stands for
that environment variable, and `$${` for a literal `${`.
[`veilcam watch`](commands.md#veilcam-watch) lists the flags."""
WATCH_TABLES = {
    WatchSettings: ("The top of the file", ""),
    CameraSettings: (
        "`[[camera]]`",
        "Any key but `name` and `source` may also stand at the top of the file, for every camera "
        "that lacks it.",
    ),
    RuleChanges: (
        "`[camera.events.EVENT]`",
        "These change when the scores of one event, such as `fall`, raise it. A key that is left "
        "out keeps the model's own value.",
    ),
    WebhookSettings: ("`[[webhook]]`", "An address alone may stand for the table."),
    MqttSettings: ("`[mqtt]`", "An address alone may stand for the table."),
    PageSettings: ("`[page]`", ""),
}
_HEADINGS = ["option", "default", "values", "meaning"]


def page():
    yield "# Options"
    yield paragraph(INTRODUCTION)
    studies = {name: set(option_fields(name)) for name in ("study", "train", "harden", "table")}
    takers = {"audit": set(AuditOptions.fields_for("audit"))} | studies
    every_task = [
        name for name in StudyOptions.model_fields if name not in AuditOptions.model_fields
    ]
    yield "## The audit"
    yield _taken_by(takers)
    yield table(_HEADINGS, (_row(AuditOptions, key, takers) for key in AuditOptions.model_fields))
    yield "## Every task"
    yield _taken_by(studies)
    yield table(_HEADINGS, (_row(StudyOptions, key, studies) for key in every_task))
    for name, task in TASKS.built_in.items():
        own = (key for key in task.options.model_fields if key not in StudyOptions.model_fields)
        commands = {command: takers[command] for command in takers if command in task.commands}
        yield f"## The task {code(name)}"
        yield _taken_by(commands)
        yield table(_HEADINGS, (_row(task.options, key, commands) for key in own))
    yield "## Hardening"
    yield "`harden` takes these beside the options above."
    yield table(_HEADINGS, (_row(HardenOptions, key, {}) for key in HardenOptions.model_fields))
    yield "## A study file"
    yield paragraph(STUDY_FILE)
    yield table(["key", "values", "meaning"], STUDY_KEYS)
    yield "## The settings of `watch`"
    yield paragraph(WATCH)
    for model, (heading, words) in WATCH_TABLES.items():
        yield f"### {heading}"
        yield paragraph(words)
        yield table(["key", *_HEADINGS[1:]], (_row(model, key, {}) for key in model.model_fields))


def _taken_by(commands):
    return f"These are options of {codes(commands, ' and ')}."


def _row(model, name, takers):
    field = model.model_fields[name]
    flag = usage_of(field).flag
    values = type_words(field.annotation, _table_link, null=False)
    commands = [command for command in takers if name in takers[command]]
    # The name of a monitor is filled in before validation, and rules default to the model's.
    computed = model is RuleChanges or (model, name) == (WatchSettings, "name")
    return (
        code(name),
        "" if computed else "required" if field.is_required() else value(field.default),
        ", ".join(filter(None, [values, limit_words(bounds_of(field))])),
        sentences(
            inline(sources.meaning(model, name)),
            flag and f"Its flag is {code(flag)}",
            _only_for(commands, [command for command in takers if command not in commands]),
        ),
    )


def _only_for(commands, others):
    if 0 < len(others) < len(commands):
        return f"Not for {codes(others, ' or ')}"
    return others and f"Only for {codes(commands, ' and ')}"


def _table_link(model):
    heading = WATCH_TABLES[model][0]
    return "[table]" + link(heading).removeprefix(f"[{heading}]")

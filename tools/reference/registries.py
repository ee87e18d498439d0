"""The pages on what can be named: optics, models, attackers and reconstruction methods."""

import inspect
from collections import defaultdict
from dataclasses import replace

import veilcam
from tools.reference.docstrings import docstring, rendered
from tools.reference.fields import limit_words, value
from tools.reference.markup import code, codes, inline, joined, link, paragraph, sentences, table
from veilcam.attacks import Paired, method_class
from veilcam.audit import ATTACKERS
from veilcam.core.registry import BUILT_IN
from veilcam.optics import OPTICS, Optic
from veilcam.tasks import TASKS

OPTICS_INTRODUCTION = """A *spec* names an optic and sets its parameters, as in
`film:layers=10,age_days=30`. A `+` chains links, from the scene to the recording, as in
`shake+film+sensor:pixels=16+h264`. In the equations, x is the scene, y is the measurement and `*`
is convolution. An optic that is marked `hides_detail` hides detail from the eye, which says nothing
of attackers. `veilcam list optics` prints a shorter list, which includes your plugins.
[The guide](../guide/optics.md) says how to use them."""
ROLES = {
    "optic": ("Optics of the camera", ""),
    "condition": ("Conditions of the scene", "These stand before the optic, as in `shake+film`."),
    "sensor": ("The sensor", "It follows the optic, as in `film+sensor:pixels=16`."),
    "step": ("Steps after the sensor", "These come last, as in `film+h264:kbps=300`."),
}
MODELS_INTRODUCTION = """`--model NAME` chooses the network that a task trains. A model with a
backbone downloads those pretrained weights on first use. `veilcam list models` includes your
plugins, [Options](options.md) has each task's options for training, and
[the guide](../guide/models.md) says how to choose."""
ATTACKERS_INTRODUCTION = """An attacker is a classifier that an audit trains afresh on each
[surface](../glossary.md), such as the sensor's pictures or an embedding, to name people or their
attributes. `veilcam list attackers` includes your plugins, and
[the guide](../guide/verdicts.md) says how their results become a verdict."""
FAMILIES = {
    "suite": ("The attacker suite", "Each joins every audit of a surface that it can read."),
    "face": (
        "Face attackers",
        "These join if the data shows faces. `--faces` names the recogniser.",
    ),
}
METHODS_INTRODUCTION = """A method rebuilds the scene from what the camera recorded. Give its name
and parameters, as in `wiener:k=0.001`, to `veilcam reconstruct --method` or to
`veilcam study --attack`. Its level says what the attacker has.
[The guide](../guide/reconstruct.md) says how to use them."""
LEVELS = {
    "A": "Level A: only the footage",
    "B": "Level B: the optic is known",
    "C": "Level C: clear images to learn from, in a study only",
}


def _grouped(listing, attribute):
    groups = defaultdict(list)
    for entry in listing:
        if entry.origin == BUILT_IN:
            groups[getattr(entry, attribute)].append(entry)
    return groups


def _parameters(parameters):
    def row(parameter):
        kind = ", ".join(filter(None, [parameter.type, limit_words(parameter.bounds)]))
        return (
            code(parameter.flag or parameter.name),
            "required" if parameter.required else value(parameter.default),
            joined([value(choice) for choice in parameter.choices], " or ") or kind,
            inline(parameter.meaning),
        )

    return table(["parameter", "default", "values", "meaning"], map(row, parameters))


def optics():
    yield "# Optics"
    yield paragraph(OPTICS_INTRODUCTION)
    roles, shared = _grouped(veilcam.list_optics(), "role"), defaultdict(dict)
    rows = ([link(code(each.name)), inline(each.summary)] for role in ROLES for each in roles[role])
    yield table(["name", "what it is"], rows)
    for role, (heading, words) in ROLES.items():
        yield from (f"## {heading}", words)
        for entry in roles[role]:
            yield f"### {code(entry.name)}"
            yield from rendered(docstring(OPTICS[entry.name]), Args={}, Attributes={})
            yield _parameters(each for each in entry.parameters.values() if not each.shared_by)
            taken = [each for each in entry.parameters.values() if each.shared_by]
            for each in taken:
                shared[each.shared_by].setdefault(each.name, each)
            keys = [_with_default(each) for each in taken]
            yield paragraph(f"[Shared parameters](#shared-parameters): {', '.join(keys)}.")
    yield "## Shared parameters"
    yield "Their defaults stand with each optic. A study gives every imaging optic the same sensor."
    for group, parameters in shared.items():
        yield f"### Parameters of {group}"
        yield _parameters(replace(each, default=None) for each in parameters.values())


def _with_default(parameter):
    default = value(parameter.default).strip("`")
    return code(f"{parameter.name}={default}" if default else parameter.name)


def models():
    yield "# Models"
    yield paragraph(MODELS_INTRODUCTION)
    for task, entries in _grouped(veilcam.list_models(), "task").items():
        architectures = TASKS[task].model_class.ARCHITECTURES
        yield f"## The task {code(task)}"
        rows = (_model(entry, architectures[entry.name]) for entry in entries)
        yield table(["model", "backbone", "what it is"], rows)
        yield "These options set how they train."
        options = {key: each for entry in entries[::-1] for key, each in entry.parameters.items()}
        yield _parameters((options | entries[0].parameters).values())


def _model(entry, architecture):
    defaults = [f"{key}={given}" for key, given in architecture.defaults.items()]
    words = sentences(
        inline(architecture.description),
        entry.default and "It is the default",
        architecture.freezes and "It takes `--frozen`",
        defaults and f"Its own defaults: {codes(defaults)}",
    )
    return code(entry.name), code(entry.backbone) if entry.backbone else "", words


def attackers():
    yield "# Attackers"
    yield paragraph(ATTACKERS_INTRODUCTION)
    families = _grouped(veilcam.list_attackers(), "family")
    for family, (heading, words) in FAMILIES.items():
        yield from (f"## {heading}", words)
        yield table(["attacker", "reads", "what it is"], map(_attacker, families[family]))
    yield "## Video models"
    names = codes((entry.name for entry in families["video"]), " and ")
    yield paragraph(
        "An [action model](models.md) attacks images or clips in a study if it is named, as in "
        f"`--attacker tsm`. The names are {names}."
    )
    yield _parameters(families["video"][0].parameters.values())
    yield "## How they learn"
    yield "Attackers that share a classifier differ in the form in which they read a surface."
    learners = defaultdict(list)
    for name, attacker in ATTACKERS.built_in.items():
        learners[attacker.enrol].append(name)
    rows = (
        [codes(names), inline(text.partition("\n\nArgs:")[0])]
        for learner, names in learners.items()
        if inspect.isfunction(learner) and (text := docstring(learner))
    )
    yield table(["attackers", "classifier"], rows)


def _attacker(entry):
    attacker = ATTACKERS.built_in.get(entry.name)
    words = sentences(
        entry.downloads and "It downloads pretrained weights",
        attacker and not attacker.votes and "It has no vote in `committee`",
    )
    return code(entry.name), inline(entry.surfaces), f"{inline(entry.summary)} {words}".strip()


def methods():
    yield "# Reconstruction methods"
    yield paragraph(METHODS_INTRODUCTION)
    levels, seen = _grouped(veilcam.list_methods(), "level"), set()
    for level, heading in LEVELS.items():
        yield f"## {heading}"
        for entry in levels[level]:
            variant = f" for {codes(entry.optics)}" if entry.name in seen else ""
            seen.add(entry.name)
            yield f"### {code(entry.name)}{variant}"
            yield from rendered(docstring(_method_class(entry)), Args={}, Attributes={})
            if len(entry.optics) < len(entry.unsuited):
                yield paragraph(f"It suits only {codes(entry.optics, ' and ')}.")
            else:
                yield paragraph(f"It suits every optic but {codes(entry.unsuited, ' and ')}.")
            yield _parameters(entry.parameters.values())


def _method_class(entry):
    if entry.name == Paired.name:
        return Paired
    return method_class(entry.name, Optic((OPTICS[entry.optics[0]].model_construct(),)))

import json
import linecache
import re
import socket
import sys
from dataclasses import replace
from html.parser import HTMLParser
from typing import get_args

import numpy as np
import pytest
import torch
from pydantic import Field

import veilcam
from veilcam import InputError
from veilcam.attacks import create_method
from veilcam.audit import ATTACKERS, Views, attacker_suite
from veilcam.audit.attackers._attacker import View
from veilcam.core.registry import REGISTERED
from veilcam.optics import OPTICS, create_optic
from veilcam.tasks import task_options
from veilcam.tasks.action.plan import plan_action

KINDS = ["optics", "models", "attackers", "methods"]
PLUGINS = """
import veilcam
from veilcam.audit import Attacker

print("a banner")


class Shift(veilcam.LinearOptic):
    '''Moves the scene sideways.

    More that is no part of the summary.
    '''

    pixels: int = 3
    "How far it moves."

    def transmit(self, light):
        return light.roll(self.pixels, -1)


def network():
    '''Mean colours.'''
    raise AssertionError("built")


GUESS = Attacker("gait", print, "a wild guess")
"""
POINTS = """
[veilcam.optics]
absent = listed_missing:Optic
quits = listed_quitter:Optic
function = os:getcwd
shift = listed_plugins:Shift
[veilcam.models]
absent = listed_missing:network
colours = listed_plugins:network
[veilcam.attackers]
absent = listed_missing:GUESS
guess = listed_plugins:GUESS
[veilcam.tasks]
lost = listed_missing:TASK
"""


@pytest.fixture(autouse=True)
def nothing_registered(monkeypatch):
    for kind in ("optics", "models", "attackers", "tasks"):
        monkeypatch.setitem(REGISTERED, f"veilcam.{kind}", {})


@pytest.fixture
def plugins(tmp_path, monkeypatch):
    (info := tmp_path / "acme-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(POINTS)
    (tmp_path / "listed_plugins.py").write_text(PLUGINS)
    (tmp_path / "listed_quitter.py").write_text("raise SystemExit('no licence')")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("listed_plugins", None)


def listing(kind):
    return getattr(veilcam, f"list_{kind}")()


def written_out(entry, **given):
    values = {name: parameter.default for name, parameter in entry.parameters.items()} | given
    pairs = (f"{name}={value}" for name, value in values.items() if value is not None)
    return f"{entry.name}:{','.join(pairs)}"


@pytest.mark.parametrize("kind", KINDS)
def test_every_built_in_and_each_of_its_parameters_is_explained(kind):
    for entry in listing(kind):
        assert (entry.origin, entry.broken) == ("built-in", None)
        meanings = {name: parameter.meaning for name, parameter in entry.parameters.items()}
        for name, words in (meanings | {"its summary": entry.summary}).items():
            assert len(words.split()) >= 2 and words.endswith("."), f"{entry.name}: {name}"
        assert " = " not in entry.summary, "an equation belongs after the first paragraph"


@pytest.mark.parametrize("name", OPTICS.built_in)
def test_an_optic_written_out_from_its_listing_is_the_bare_one(name, tmp_path, profile_file):
    np.save(tmp_path / "psf.npy", np.eye(5))
    (tmp_path / "mask.json").write_text('{"format": 1, "terms_um": [0, 0, 0, 20]}')
    files = {"psf": tmp_path / "psf.npy", "zernike": tmp_path / "mask.json"}
    file = (files | {"profile": profile_file}).get(name)
    [entry] = veilcam.list_optics(name)
    required = [key for key, parameter in entry.parameters.items() if parameter.required]
    assert required == ["file"] * bool(file)
    bare = create_optic(f"{name}:file={file}" if file else name)
    assert entry.parameters.keys() == dict(bare.elements[0]).keys()
    assert create_optic(written_out(entry, **dict.fromkeys(required, file))).key == bare.key


def test_listed_bounds_and_choices_are_those_that_a_spec_enforces():
    layers = veilcam.list_optics()["film"].parameters["layers"]
    assert (layers.type, layers.bounds) == ("integer", {"ge": 0, "le": 30})
    create_optic("film:layers=30")
    with pytest.raises(InputError):
        create_optic("film:layers=31")
    orders = veilcam.list_optics()["single-pixel"].parameters["order"].choices
    assert len(orders) == 3
    for order in orders:
        create_optic(f"single-pixel:basis=hadamard,order={order}")


def test_what_is_listed_as_following_an_optic_cannot_precede_it():
    roles = {entry.name: entry.role for entry in veilcam.list_optics()}
    assert (roles["shake"], roles["film"], roles["sensor"]) == ("condition", "optic", "sensor")
    steps = [name for name, role in roles.items() if role == "step"]
    assert steps == ["difference", "events", "h264"]
    for name in (*steps, "sensor"):
        create_optic(f"film+{name}")
        with pytest.raises(InputError, match="cannot follow"):
            create_optic(f"{name}+film")


@pytest.mark.parametrize("spec", ["captured", "film", "events", "single-pixel:size=8,patterns=16"])
def test_a_method_runs_on_just_the_optics_listed_and_with_the_listed_defaults(spec):
    optic, methods = create_optic(spec), veilcam.list_methods()
    for name in set(methods.names) - {"restormer", "paired"}:  # a download, and a study
        suited = [m for m in methods if m.name == name and optic.elements[0].name in m.optics]
        if not suited:
            with pytest.raises(InputError):
                create_method(name, optic)
            continue
        [entry], bare = suited, create_method(name, optic)
        assert {key: each.default for key, each in entry.parameters.items()} == dict(bare)
        assert dict(create_method(written_out(entry), optic)) == dict(bare)
        assert entry.level == bare.level
    assert (methods["paired"].level, "captured" in methods["paired"].unsuited) == ("C", True)


def test_models_come_with_their_task_backbone_and_the_options_that_they_take():
    models = veilcam.list_models()
    defaults = {model.task: model.name for model in models if model.default}
    assert defaults == {"action": "mspnet-small", "describe": "smolvlm-256m", "gaze": "gaze-small"}
    assert (models["r3d"].backbone, models["r3d"].downloads) == ("r3d_18", True)
    for model in models:
        values = {name: parameter.default for name, parameter in model.parameters.items()}
        written = task_options({"task": model.task, **values}, "train")
        if model.task == "describe":  # without the option, pictures are of the network's size
            architecture = veilcam.tasks.TASKS["describe"].model_class.ARCHITECTURES[model.name]
            assert written.size == architecture.input_size[0]
        else:
            assert dict(written) == dict(task_options({"task": model.task}, "train"))
    assert "frozen" not in models["tsm"].parameters
    with pytest.raises(InputError, match="frozen is for"):
        plan_action(task_options({"model": "tsm", "frozen": 1}, "train"), 10)
    left_out = models["mspnet"].parameters.keys() - models["mspnet-small"].parameters.keys()
    assert len(left_out) == 3
    for name in left_out:
        with pytest.raises(InputError, match="no backbone"):
            plan_action(task_options({name: "x" if name == "backbone" else 32}, "train"), 10)


def test_attackers_are_the_suite_the_face_attackers_and_the_action_models():
    attackers = veilcam.list_attackers()
    offline = {each.name for each in attackers if each.family == "suite" and not each.pretrained}
    assert offline == {*attacker_suite(pretrained=False), "committee"}
    video = [each.name for each in attackers if each.family == "video"]
    assert video == veilcam.list_models(task="action").names
    assert attackers["tsm"].parameters["attacker_steps"].flag == "--attacker-steps"
    assert attackers["undone-face"].parameters["faces"].flag == "--faces"
    assert all(replace(ATTACKERS["linear"], view=view).surfaces for view in get_args(View))


def test_an_attacker_reads_the_surfaces_that_it_is_said_to():
    random = np.random.default_rng(0)
    rows = {"clip": (4, 16, 16, 3), "image": (16, 16, 3), "sequence": (5, 6), "vector": (6,)}
    views = {kind: Views(random.random((4, *shape))) for kind, shape in rows.items()}
    views["token"] = Views(np.arange(4))
    expected = {
        "clips": {"clip"},
        "images or clips": {"clip", "image"},
        "colour images or clips": {"clip", "image"},
        "any surface but a single token": set(rows),
        "a single token or word": {"token"},
        "sequences, grey images or feature maps": {"sequence"},
    }
    checked = [each for each in veilcam.list_attackers() if each.surfaces in expected]
    assert {each.surfaces for each in checked} == expected.keys()
    for entry in checked:
        view = ATTACKERS[entry.name].view if entry.family == "suite" else "clips"
        assert {kind for kind in views if view in views[kind]} == expected[entry.surfaces]


def test_listing_builds_no_network_and_opens_no_connection(monkeypatch):
    before = [listing(kind) for kind in KINDS]  # imports may do either
    monkeypatch.setattr(torch.nn.Module, "__init__", lambda *_: pytest.fail("built a network"))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("connected"))
    assert [listing(kind) for kind in KINDS] == before


class Ghost(veilcam.LinearOptic):
    """A <b>second</b> image."""

    offset: float = Field(0.1, gt=0, description="The shift, in frame widths.")
    strength: float
    """How bright
    it is."""
    plain: tuple[int, int] = (1, 2)
    lens: torch.nn.Module = Field(default_factory=torch.nn.Identity)
    noise: float = Field(0.01, ge=0)

    def transmit(self, light):
        return light


def test_a_registered_class_object_and_array_are_listed():
    veilcam.register_optic("ghost", Ghost)
    veilcam.register_optic("faint", Ghost(strength=0.2, offset=0.3))
    veilcam.register_optic("diagonal", np.eye(5))
    identity = create_optic("faint").key
    optics = veilcam.list_optics()
    assert create_optic("faint").key == identity
    ghost, faint = optics["ghost"].parameters, optics["faint"].parameters
    assert (optics["ghost"].origin, optics["ghost"].role) == ("registered", "optic")
    assert [ghost[name].meaning for name in ("offset", "strength", "plain", "lens")] == [
        *("The shift, in frame widths.", "How bright it is.", "", "Its default is computed.")
    ]
    assert ghost["noise"].meaning == optics["blur"].parameters["noise"].meaning
    assert (ghost["strength"].required, faint["strength"].required) == (True, False)
    assert (ghost["offset"].default, faint["offset"].default) == (0.1, 0.3)
    assert create_optic(written_out(optics["diagonal"])).key == create_optic("diagonal").key
    assert json.loads(optics.to_json())[-3]["parameters"]["plain"]["default"] == [1, 2]
    assert "Its own defaults: noise=0.01." in " ".join(repr(optics).split())


def test_attribute_docstrings_are_found_in_a_notebooks_cell(monkeypatch):
    cell = "class Dim(LinearOptic):\n  gain: float = 1\n  'The gain.'\n  def transmit(self, x): ..."
    monkeypatch.setitem(linecache.cache, "<cell>", (1, None, cell.splitlines(True), "<cell>"))
    scope = {"LinearOptic": veilcam.LinearOptic, "__name__": "__main__"}
    exec(compile(cell, "<cell>", "exec"), scope)
    veilcam.register_optic(scope["Dim"])
    assert veilcam.list_optics()["Dim"].parameters["gain"].meaning == "The gain."


def test_a_notebook_shows_descriptions_as_text():
    veilcam.register_optic("ghost", Ghost)
    texts, parser = [], HTMLParser()
    parser.handle_data = texts.append
    parser.feed(veilcam.list_optics()["ghost"]._repr_html_())
    assert {"[registered] A <b>second</b> image.", "offset=0.1", "strength (required)"} <= {*texts}


def test_broken_plugins_are_listed_with_their_cause_beside_the_others(plugins, cli):
    status, out, err = cli("list", "optics", "--json")
    optics = {entry["name"]: entry for entry in json.loads(out)}
    assert (status, err) == (0, "a banner\n")
    assert optics["shift"]["origin"] == optics["absent"]["origin"] == "plugin acme"
    assert optics["shift"]["summary"] == "Moves the scene sideways."
    assert optics["shift"]["parameters"]["pixels"]["meaning"] == "How far it moves."
    assert "No module named 'listed_missing'" in optics["absent"]["broken"]
    assert "no licence" in optics["quits"]["broken"]
    assert "no usable optic" in optics["function"]["broken"]
    assert cli("list", "optics")[1].count("BROKEN") == 3

    models, attackers = veilcam.list_models(), veilcam.list_attackers()
    assert [model.name for model in models if model.broken] == ["absent", "lost"]
    assert (models["colours"].summary, models["colours"].downloads) == ("Mean colours.", False)
    assert [each.family for each in attackers if each.broken] == ["suite", "video"]
    assert (attackers["guess"].origin, attackers["guess"].surfaces) == ("plugin acme", "clips")


def test_naming_one_entry_imports_no_plugin(plugins):
    assert veilcam.list_optics("film").names == ["film"]
    assert veilcam.list_attackers("gait").names == ["gait"]
    assert "listed_plugins" not in sys.modules


@pytest.mark.parametrize("kind", KINDS)
def test_the_command_prints_everything_within_80_columns(cli, kind):
    status, out, err = cli("list", kind)
    assert (status, err) == (0, "")
    assert max(map(len, out.splitlines())) <= 80 and out.isascii() and "\x1b" not in out
    entries = listing(kind)
    for entry in entries:
        assert re.search(rf"(?m)^{entry.name}\b", out)
        for parameter in entry.parameters.values():
            assert parameter.meaning in " ".join(out.split())
    records = json.loads(cli("list", kind, "--json")[1])
    assert [list(each["parameters"]) for each in records] == [list(e.parameters) for e in entries]


def test_shared_parameters_are_explained_once_but_always_for_a_named_optic(cli):
    assert cli("list", "optics")[1].count("read_noise=3 ") == 1
    diffuser = cli("list", "optics", "diffuser")[1]
    assert "read_noise=3 " in diffuser and "bits=16" in diffuser and "lowres" not in diffuser


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["lenses"], "optics, models, attackers, methods"),
        (["optics", "flim"], "optic 'flim' is unknown. Use one of clean, captured, film"),
        (["models", "x*"], "gaze-small"),
        (["attackers", "["], "undone-face"),
        (["methods", ""], "paired"),
    ],
)
def test_a_wrong_kind_or_name_is_refused_with_the_right_ones(cli, arguments, words):
    status, out, err = cli("list", *arguments)
    assert (status, out) == (2, "") and words in err


@pytest.mark.parametrize("task", ["identity", "dance"])
def test_a_task_without_models_is_refused(task):
    with pytest.raises(InputError, match=task):
        veilcam.list_models(task=task)

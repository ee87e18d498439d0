"""The public names, their documentation, and the options that they take."""

import doctest
import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

import veilcam
from veilcam.formats import AuditOptions, HardenOptions
from veilcam.tasks import option_fields, task_options

OPTIONS = {
    ("study", "run_study"): option_fields("study"),
    ("train", "train"): option_fields("train"),
    ("table", "run_table"): option_fields("table"),
    ("harden", "harden_camera"): option_fields("harden") | HardenOptions.model_fields,
    ("audit", "audit_features"): AuditOptions.fields_for("audit"),
}
FUNCTIONS = [name for name in veilcam.__all__ if inspect.isfunction(getattr(veilcam, name))]


def test_every_public_name_exists():
    assert all(callable(getattr(veilcam, name)) for name in veilcam.__all__)


def test_the_function_synth_is_not_hidden_by_its_package():
    script = "import veilcam.synth, veilcam; print(veilcam.synth.__code__.co_name)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "synth\n"


def test_help_does_not_load_torch():
    command = [sys.executable, "-X", "importtime", "-m", "veilcam", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "study" in done.stdout
    assert "typer" in done.stderr
    assert "torch" not in done.stderr


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_types_and_documents_each_parameter(name):
    function = getattr(veilcam, name)
    for parameter in inspect.signature(function).parameters.values():
        assert parameter.annotation not in (Any, parameter.empty), parameter.name
        if parameter.kind is not parameter.VAR_KEYWORD:
            assert re.search(rf"^ *\*?{parameter.name}: \S", function.__doc__, re.M), parameter.name


@pytest.mark.parametrize(("command", "function"), OPTIONS)
def test_every_option_is_in_the_help_and_in_the_docstring(cli, command, function):
    _, shown, _ = cli(command, "--help")
    documented = getattr(veilcam, function).__doc__
    for name, field in OPTIONS[command, function].items():
        if (command, name) != ("table", "model"):  # there it is `models`, which repeats
            first_words = "".join(field.description.split()[:4])
            assert first_words in "".join(shown.split()), name
            assert re.search(rf"^ *{name}: ", documented, re.M), name


def test_the_typed_keywords_are_those_of_the_options():
    tool = runpy.run_path(str(Path(__file__).parents[1] / "tools" / "keywords.py"))
    assert tool["TARGET"].read_text() == tool["source"](), "run `make keywords`"


@pytest.mark.parametrize(
    ("command", "values", "message"),
    [
        ("study", {"task": "gaze", "min_accuracy": 0.8}, "min_accuracy is for the task action or"),
        ("study", {"size": 64}, "size is for the task describe or identity, not 'action'"),
        ("study", {"task": "identity", "steps": 5}, "steps is for the task action or"),
        ("train", {"show_clear": True}, "show_clear does not apply to `train`"),
        ("train", {"task": "identity"}, "not for the task 'identity'"),
        ("study", {"step": 5}, "step.*The settings are seed, "),
        ("study", {"task": "dance"}, "'dance' is unknown. Use one of action, "),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(command, values, message):
    with pytest.raises(veilcam.InputError, match=message):
        task_options(values, command)


def test_flags_reach_python_as_the_keywords_of_the_same_options(cli, monkeypatch):
    def record(*_, **options):
        raise SystemExit(options)

    monkeypatch.setattr(veilcam, "run_study", record)
    flags = ["--no-mirror", "--attack", "tv", "--attack", "wiener", "--gallery", "5", "--seed", "0"]
    options, *_ = cli("study", "data", "--out", "out", *flags)
    given = {name: value for name, value in options.items() if value is not None}
    assert given == {"out": Path("out"), "mirror": False, "seed": 0} | {
        "attacks": ["tv", "wiener"],
        "galleries": [5],
    }


@pytest.mark.slow
def test_the_example_of_a_study_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = veilcam.run_study.__doc__.replace("# doctest: +SKIP", "")
    example = doctest.DocTestParser().get_doctest(text, {}, "run_study", None, 0)
    assert doctest.DocTestRunner().run(example) == (0, 4)

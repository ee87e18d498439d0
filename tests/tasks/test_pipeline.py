"""The tree of stages, and what each task's model makes of it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import veilcam
from veilcam import Pipeline, Stage
from veilcam.models import load_model

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def calls():
    return []


@pytest.fixture
def pipeline(calls):
    """Each stage appends its name to its input."""

    def stage(name, parent, **details):
        return Stage(name, parent, lambda text: calls.append(name) or text + name, **details)

    return Pipeline(
        [
            stage("a", None),
            stage("b", "a", learned=True, surface=False),
            stage("c", "b"),
            stage("d", "b"),
            stage("e", "a", sample=lambda text: np.array([len(text)])),
        ]
    )


def test_only_the_needed_stages_run_and_each_once(pipeline, calls):
    assert pipeline.run(">", "d", "c") == {"d": ">abd", "c": ">abc"}
    assert calls == ["a", "b", "d", "c"]


def test_a_tap_samples_each_batch_only_when_it_is_read(pipeline, calls):
    rows = pipeline.tap([">", ">>"], "e")
    assert (next(rows), calls) == (3, ["a", "e"])
    assert list(rows) == [4]


def test_surfaces_skip_inner_stages_and_inherit_their_weights(pipeline):
    assert pipeline.surfaces == {"a": None, "c": "a", "d": "a", "e": "a"}
    assert [name for name in pipeline.named_steps if pipeline.is_fixed(name)] == ["a", "e"]


def test_a_slice_maps_one_output_to_another(pipeline):
    assert [pipeline["a":"c"](">"), pipeline[:"d"](">"), pipeline[:2](">")] == [
        ">bc",
        ">abd",
        ">ab",
    ]
    assert pipeline["b":].run(">", "c", "d") == {"c": ">c", "d": ">d"}
    assert pipeline[-1] is pipeline["e"] is pipeline.named_steps["e"]
    for unrelated in (slice("c", "d"), slice("e", "c"), slice(3, None)):
        with pytest.raises(ValueError, match="one input"):
            pipeline[unrelated]


def test_edits_give_a_new_pipeline(pipeline):
    inserted = pipeline.insert(Stage("x", "b", str.upper))
    assert inserted.run("", "c", "d", "e") == {"c": "ABc", "d": "ABd", "e": "ae"}
    assert pipeline.replace("b", function=str.upper).run("", "c") == {"c": "Ac"}
    assert list(pipeline.without("b").named_steps) == ["a", "e"]
    assert pipeline.run("", "c") == {"c": "abc"}


@pytest.mark.parametrize(
    ("name", "parent", "cause"), [("a", "e", "Two stages"), ("x", "y", "No stage before")]
)
def test_a_malformed_tree_is_refused(pipeline, name, parent, cause):
    with pytest.raises(ValueError, match=cause):
        Pipeline([*pipeline, Stage(name, parent, str)])


def test_hardening_puts_its_stage_between_the_embedding_and_the_scores():
    surfaces = load_model(STORED / "hardened").surfaces
    assert (surfaces["released"], surfaces["scores"]) == ("embedding", "released")


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("mspnet-small", {"window_s": None}, "damaged .it needs window_s"),
        ("mspnet-small", {"model": "r3d"}, "damaged .it needs encoder"),
        ("mspnet-small", {"task": "describe"}, "damaged .it needs describing"),
        ("mspnet-small", {"task": "juggling"}, "task 'juggling' is unknown"),
        ("gaze", {"release": {"name": "bdq"}}, "bdq is no release encoder for gaze"),
    ],
)
def test_each_task_refuses_settings_that_do_not_suit_it(name, change, cause, tmp_path):
    file = shutil.copytree(STORED / name, tmp_path / name) / "model.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(veilcam.InputError, match=cause):
        load_model(file.parent)

"""Stills of washrooms: what is planned, what the camera sees, and the folder."""

import colorsys
import csv
import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from veilcam import InputError, synth, synth_stills
from veilcam.cli._footage import synth as synth_command
from veilcam.media import to_srgb
from veilcam.synth import is_rendered
from veilcam.synth._geometry import Z
from veilcam.synth.renderer._render import Renderer
from veilcam.synth.stills._activities import ABNORMAL, NOBODY, NORMAL
from veilcam.synth.stills._plan import Shot, plan_shots
from veilcam.synth.stills._tableau import compose
from veilcam.synth.stills._washrooms import SCENES, draw_washroom

TABLE_3 = {
    ("public restroom", False): "using a toilet stall; washing hands; tidying clothes; "
    "applying makeup; standing near the entrance",
    ("public restroom", True): "facility vandalism; collapse due to illness; "
    "drug-related behavior; covert photographing; physical fighting",
    ("changing room", False): "changing clothes; trying on garments; looking in a mirror; "
    "brief conversation",
    ("changing room", True): "shoplifting; facility damage; harassing postures; physical fighting",
    ("public shower", False): "showering; scrubbing oneself; standing under the shower; "
    "brief conversation",
    ("public shower", True): "covert photographing; harassing postures; facility damage; "
    "collapse due to illness; physical fighting",
}
SPLITS = ("train", "val", "test")
SIDE_PX = 64


def tiny(folder, **changes):
    return synth_stills(folder, **{"images": 6, "width": 32, "height": 32} | changes)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def covered(renderer, bodies, index):
    """The pixels of the picture that change when this body alone is repainted."""

    def painted(level):
        body = replace(bodies[index], colours=np.full_like(bodies[index].colours, level))
        return renderer.still([*bodies[:index], body, *bodies[index + 1 :]])

    return (painted(100) - painted(0)).max(-1) > 0.1


@pytest.fixture(scope="module")
def shots():
    return list(plan_shots(2000, 40, seed=0))


@pytest.fixture(scope="module")
def tableaux():
    """Every activity, with two to four figures."""
    pairs = [(activity.scenes[-1], activity) for activity in NORMAL + ABNORMAL]
    planned = [Shot("test", *pair, 4 - index % 3, index) for index, pair in enumerate(pairs)]
    return [(shot, compose(shot, 0, index)) for index, shot in enumerate(planned)]


@pytest.mark.parametrize(("split", "size"), [("train", 1600), ("val", 200), ("test", 200)])
def test_a_split_is_balanced_and_holds_all_of_table_3(shots, split, size):
    own = [shot for shot in shots if shot.split == split]
    assert len(own) == size
    assert sum(shot.activity in ABNORMAL for shot in own) == size / 2
    assert [shot.activity.label for shot in own if not shot.people] == ["nobody is there"] * (
        size * 8 // 100
    )
    assert np.ptp(list(Counter(shot.scene for shot in own).values())) <= 2
    found = {(s.scene, s.activity in ABNORMAL, s.activity.label) for s in own if s.people}
    assert found == {(*key, label) for key, text in TABLE_3.items() for label in text.split("; ")}


@pytest.mark.parametrize("clue", ["people", "scene", "person"])
def test_count_scene_and_actor_say_nothing_of_the_class(shots, clue):
    normal, abnormal = (
        Counter(getattr(shot, clue) for shot in shots if shot.activity in activities)
        for activities in (NORMAL, ABNORMAL)
    )
    assert normal.keys() == abnormal.keys()
    for value in normal:
        share = normal[value] / normal.total()
        assert abnormal[value] / abnormal.total() == pytest.approx(share, rel=0.06)


def test_splits_share_no_actor(shots):
    casts = [{s.person for s in shots if s.split == split} - {None} for split in SPLITS]
    assert [len(cast) for cast in casts] == [32, 4, 4]
    assert len(set.union(*casts)) == 40


def test_activities_of_two_are_never_given_one_figure(shots):
    of_two = {"physical fighting", "harassing postures", "brief conversation"}
    assert min(shot.people for shot in shots if shot.activity.label in of_two) == 2


def test_room_light_camera_and_clothes_do_not_depend_on_the_activity(tableaux):
    for index, (shot, tableau) in enumerate(tableaux):
        other = next(each for each in reversed(NORMAL) if shot.scene in each.scenes)
        empty = compose(replace(shot, activity=NOBODY, people=0, person=None), 0, index)
        pictures = [Renderer(each.room, 16, 16).still([]) for each in (tableau, empty)]
        np.testing.assert_array_equal(*pictures)
        if shot.activity in ABNORMAL[:3]:
            normal = compose(replace(shot, activity=other), 0, index)
            for first, second in zip(tableau.figures, normal.figures, strict=True):
                np.testing.assert_array_equal(first.colours[:20], second.colours[:20])


def test_every_counted_figure_is_in_plain_view(tableaux):
    for shot, tableau in tableaux:
        assert len(tableau.figures) == shot.people
        furnished = Renderer(tableau.room, SIDE_PX, SIDE_PX)
        # A wider frame, to count whatever would be cut off at the sides.
        bare = Renderer(replace(tableau.room, pieces=[]), SIDE_PX + 16, SIDE_PX)
        for index, figure in enumerate(tableau.figures):
            seen = covered(furnished, tableau.figures + tableau.scenery, index)
            whole = covered(bare, [figure], 0)
            assert seen.sum() > 0.7 * whole.sum(), shot
            assert seen.mean() > 0.01, shot


def test_no_clothes_have_the_hue_of_skin(tableaux):
    for _, tableau in tableaux:
        for figure in tableau.figures:
            for trousers_or_top in figure.colours[:2]:
                assert not 0.01 < colorsys.rgb_to_hsv(*to_srgb(trousers_or_top))[0] < 0.14


@pytest.mark.parametrize("scene", SCENES)
def test_the_camera_is_overhead_and_a_standing_figure_fills_half_the_frame(scene):
    for seed in range(3):
        washroom = draw_washroom(np.random.default_rng(seed), scene)
        camera, feet_m = washroom.room.camera, washroom.spots_m
        feet, heads = (camera.project(feet_m + z_m * Z, 100, 100)[0] for z_m in (0, 1.75))
        assert camera.position_m[2] > 2.3
        assert np.all(np.abs((feet - heads)[:, 1] - 51.5) <= 13.5)


def test_a_small_folder_has_every_split_and_both_classes(tmp_path):
    table = tiny(tmp_path, images=20, width=48)
    with table.open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert ",".join(rows[0]) == "path,label,abnormal,people,scene,subject,group,split"
    assert Counter((row["split"], row["abnormal"]) for row in rows) == {
        (split, answer): count
        for split, count in zip(SPLITS, (8, 1, 1), strict=True)
        for answer in ("yes", "no")
    }
    assert len({row["group"] for row in rows}) == 20
    assert all((row["subject"] == "") == (row["people"] == "0") for row in rows)
    pictures = [np.asarray(Image.open(tmp_path / row["path"])) for row in rows]
    assert {picture.shape for picture in pictures} == {(32, 48, 3)}
    assert len({picture.tobytes() for picture in pictures}) == 20
    assert is_rendered(tmp_path)


def test_the_seed_fixes_every_file_and_a_rerun_replaces_the_folder(tmp_path):
    first = contents(tiny(tmp_path).parent)
    other = contents(tiny(tmp_path, seed=1).parent)
    assert all(first[name] != other[name] for name in first)
    synth_command(tmp_path, task="describe", images=6, width=32, height=32)
    assert contents(tmp_path) == first


def test_only_stills_record_a_number_of_images(tmp_path):
    synth(tmp_path, people=1, actions=["empty"], seconds=0.2, width=32, height=32)
    assert "images" not in json.loads((tmp_path / "synth.json").read_text())
    tiny(tmp_path)
    assert json.loads((tmp_path / "synth.json").read_text())["images"] == 6


def test_a_file_of_the_user_is_not_replaced(tmp_path):
    tiny(tmp_path)
    (tmp_path / "images" / "mine.png").touch()
    with pytest.raises(InputError, match=r"mine\.png"):
        tiny(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "describe", "images": 5}, "images is 5"),
        ({"task": "describe", "people": 2}, "people is 2"),
        ({"task": "describe", "width": 8}, "width is 8"),
        ({"task": "describe", "takes": 2, "rooms": 3}, "Leave out --takes, --rooms"),
        ({"task": "gaze", "images": 20}, "--images is for --task describe"),
        ({"images": 20}, "--images is for --task describe"),
    ],
)
def test_bad_options_are_refused_before_any_work(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        synth_command(tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())

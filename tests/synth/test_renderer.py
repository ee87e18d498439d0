"""The camera, the renderer and the staging, against closed forms and brute force."""

from dataclasses import replace

import numpy as np
import pytest

from veilcam.synth._geometry import Place
from veilcam.synth.clips._staging import ACTIONS, stage
from veilcam.synth.renderer._capsules import Caster
from veilcam.synth.renderer._render import Renderer
from veilcam.synth.scene._body import Body, dress
from veilcam.synth.scene._camera import Camera
from veilcam.synth.scene._figures import draw_figure
from veilcam.synth.scene._furniture import Part, Piece
from veilcam.synth.scene._rooms import Finish, Light, Room, draw_room

RED, GREEN, BLUE = np.eye(3)
GREY = Finish(np.full(3, 0.4), "plain", 1.0, 0.0)
CAMERA = Camera.aimed((3, 0.5, 1.5), (3, 5, 1.5), vertical_fov_deg=90)  # 60 px focal at 160 x 120
OVERHEAD = Light(np.array([0, 0, 1.0]), np.full(3, 0.5), np.full(3, 0.5), np.array([3, 3.0]), 0.04)
BARE = Room(np.array([6, 6, 3.0]), GREY, GREY, [], OVERHEAD, CAMERA, [])


def ball(centre_m, radius_m, colour):
    ends_m = np.array([[centre_m, np.add(centre_m, 1e-3)]])
    return Body(ends_m, np.full((1, 2), radius_m), np.eye(3)[:1], np.ones(1), colour[None])


def shows(pixel, colour):
    return np.array_equal(pixel > 0.05, colour > 0)


def test_projection_is_a_pinhole():
    camera = Camera.aimed((0, 0, 2), (0, 2, 0), vertical_fov_deg=60)  # tilted down by 45 degrees
    x, y, z = 0.7, 3.0, 0.5
    depth, below = (y + 2 - z) / np.sqrt(2), (2 - z - y) / np.sqrt(2)
    focal = 60 / np.tan(np.radians(30))
    pixel, found = camera.project(np.array([x, y, z]), 160, 120)
    np.testing.assert_allclose(pixel, (80 + focal * x / depth, 60 + focal * below / depth))
    assert found == pytest.approx(depth)


def test_a_ball_has_its_closed_form_place_and_size_and_smooth_edges():
    black = replace(GREY, colour=np.array([0, 1.0, 0]))
    renderer = Renderer(replace(BARE, walls=black), 160, 120)
    still = renderer.still([ball((3, 2.5, 1.5), 0.4, RED)])[40:80, 60:100]
    rows, columns = np.nonzero(still[..., 0] > still[..., 1])
    assert len(rows) == pytest.approx(np.pi * (60 * np.tan(np.arcsin(0.2))) ** 2, rel=0.08)
    assert (rows.mean(), columns.mean()) == pytest.approx((19.5, 19.5), abs=0.3)
    assert (still[..., :2].min(-1) > 0.1).sum() > 20


@pytest.mark.parametrize("seed", range(5))
def test_ray_hits_match_a_dense_row_of_ellipsoids(seed):
    rng = np.random.default_rng(seed)
    ends_m, radii_m = rng.normal((0, 2, 0), 0.3, (2, 3)), rng.uniform(0.1, 0.25, 2)
    stretch = 1 + 0.15 * seed
    body = Body(ends_m[None], radii_m[None], np.eye(3)[:1], np.array([stretch]), RED[None])
    rays = Camera.aimed((0, 0, 0), (0, 1, 0), 50).rays(40, 30)
    share = np.linspace(0, 1, 400)[:, None]
    centres = (ends_m[0] + share * (ends_m[1] - ends_m[0])) / (stretch, 1, 1)
    squashed = rays.reshape(3, -1) / np.array([[stretch], [1], [1]])
    a, b = (squashed**2).sum(0), centres @ squashed
    c = (centres**2).sum(1, keepdims=True) - (radii_m[0] + share * np.diff(radii_m)) ** 2
    with np.errstate(invalid="ignore"):
        expected_m = np.fmin.reduce((b - np.sqrt(b * b - a * c)) / a)
        found_m, _ = Caster(body, np.zeros(3)).cast(np.zeros(40, int), rays)
    assert np.isfinite(expected_m).sum() > 20
    np.testing.assert_allclose(found_m.ravel(), expected_m, atol=1e-3)


def test_the_nearer_body_covers_the_farther_in_either_order():
    renderer = Renderer(BARE, 160, 120)
    near, far = ball((3, 2, 1.5), 0.1, RED), ball((3, 4, 1.5), 0.8, GREEN)
    still = renderer.still([near, far])
    assert shows(still[60, 80], RED)
    assert shows(still[60, 88], GREEN)
    np.testing.assert_allclose(renderer.still([far, near]), still, atol=1e-6)


def test_furniture_covers_only_what_is_behind_it():
    screen = Piece([Part((-0.5, 0.5), (0, 0.2), (0, 2), BLUE)])
    room = replace(BARE, pieces=[(Place(3, 3), screen)])
    renderer = Renderer(room, 160, 120)
    assert shows(renderer.still([ball((3, 4, 1.5), 0.2, RED)])[60, 80], BLUE)
    assert shows(renderer.still([ball((3, 2, 1.5), 0.2, RED)])[60, 80], RED)
    points_m = np.array([(3, 4, 1.5), (3, 2, 1.5), (5, 4, 1.5), (3, 3.1, 1), (7, 3, 1)])
    assert room.hides(points_m).tolist() == [True, False, False, True, False]
    assert room.obstructs(points_m, 0.05).tolist() == [False, False, False, True, True]


def test_a_shadow_falls_away_from_the_light():
    slanting = replace(OVERHEAD, towards=np.array([1, 0, 1]) / np.sqrt(2))
    renderer = Renderer(replace(BARE, light=slanting), 160, 120)
    darkening = renderer.still([]) - renderer.still([ball((3, 2.5, 1), 0.2, RED)])
    # The floor at (2, 2.5) is 1 m left of the camera, 1.5 m below it and 2 m ahead.
    weights = darkening[90:, :, 1]
    centre = [np.average(axis, weights=weights) for axis in np.mgrid[90:120, :160]]
    assert centre == pytest.approx([60 + 45 - 0.5, 80 - 30 - 0.5], abs=1.5)


def test_bodies_out_of_sight_change_nothing():
    renderer = Renderer(BARE, 33, 47)
    still = renderer.still([ball((3, -2, 1.5), 0.2, RED), ball((30, 2, 1.5), 0.2, RED)])
    assert (still.shape, still.dtype) == ((47, 33, 3), np.float32)
    np.testing.assert_array_equal(still, renderer.still([]))


@pytest.mark.parametrize("action", [name for name in ACTIONS if name != "empty"])
def test_the_action_stays_in_view_and_in_the_open(action):
    for seed, seconds in enumerate((3, 3, 3, 3, 60)):
        rng = np.random.default_rng(seed)
        room = draw_room(rng)
        actors = stage(rng, room, draw_figure(rng), action, seconds)
        assert len(actors) == (2 if action == "fight" else 1)
        for actor in actors:
            joints = actor.motion(np.arange(0, seconds, 1 / 15))
            for size in ((160, 120), (90, 160)):
                pixels, _ = room.camera.project(joints, *size)
                assert ((pixels > 0) & (pixels < size)).all()
            assert room.hides(joints).mean(axis=1).max() < 0.25


def test_cameras_are_mostly_high_and_figures_fill_about_half_the_frame():
    heights_m, shares = [], []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        room, figure = draw_room(rng), draw_figure(rng)
        (actor,) = stage(rng, room, figure, "stand", 1)
        pixels, _ = room.camera.project(dress(figure, actor.motion(np.zeros(1)))[0].ends_m, 4, 3)
        heights_m.append(room.camera.position_m[2])
        shares.append(np.ptp(pixels[..., 1]) / 3)
    assert 1.2 <= min(heights_m) < 2.1 < np.median(heights_m) < max(heights_m) <= 2.8
    assert 0.4 < np.median(shares) < 0.7


def test_attributes_are_visible_and_people_differ_within_a_class():
    figures = [draw_figure(np.random.default_rng(index), index) for index in range(40)]
    for name, low, measure in (
        ("build", "slim", lambda figure: figure.girth * figure.scale),
        ("top", "dark", lambda figure: figure.top_colour.mean()),
    ):
        lows = [measure(figure) for figure in figures if getattr(figure, name) == low]
        highs = [measure(figure) for figure in figures if getattr(figure, name) != low]
        assert max(lows) < min(highs)
        assert len(set(lows)) == len(set(highs)) == 20

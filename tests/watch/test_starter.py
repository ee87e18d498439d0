"""The starter's network, what it is trained on, and its model of the empty room."""

import sys
import time

import numpy as np
import pytest
import torch

from veilcam.deploy.starter import _episodes
from veilcam.deploy.starter._camera_faults import through_film
from veilcam.deploy.starter._episodes import SIZE, rendered_episode
from veilcam.deploy.starter._examples import Example, example
from veilcam.deploy.starter._fit import fit, losses
from veilcam.deploy.starter._train import probabilities_over_time
from veilcam.formats import LiveSettings
from veilcam.media import resize, to_grey
from veilcam.optics.imaging.film._film import Film
from veilcam.tasks.action.model import ActionModel
from veilcam.tasks.action.networks import RECEPTIVE_FRAMES, CausalNetwork
from veilcam.watch import STARTER, LiveModel
from veilcam.watch.detection._empty_room import EmptyRoom
from veilcam.watch.detection._floor import Floor
from veilcam.watch.detection._streaming import Streaming

CELLS = (12, 16)
NOWHERE = np.zeros(CELLS, np.float32)


def at(row, column, value=1.0):
    cells = NOWHERE.copy()
    cells[row, column] = value
    return cells


@pytest.fixture(scope="module")
def episodes():
    return [rendered_episode(5, number, []) for number in range(0, 12, 2)]


@pytest.fixture(scope="module")
def grey_fall(fall, filmed):
    """At five frames a second."""
    return np.stack([resize(to_grey(frame), *SIZE) for frame in filmed(fall)])[
        np.rint(np.arange(0, len(fall) - 1, 1.5)).astype(int)
    ]


def test_a_worker_that_grows_is_replaced_without_a_word(monkeypatch, recwarn):
    def store(file, _seed, numbers, _takes):
        """Grows past joblib's limit of 300 MB in a worker's second job."""
        sys.grown = np.ones(40_000_000) if hasattr(sys, "grown") else None
        time.sleep(1.1)  # it looks once a second
        with file.open("wb") as opened:
            np.save(opened, numbers)
        return file

    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    monkeypatch.setattr(_episodes, "_store", store)
    assert _episodes.rendered_episodes(99, range(600), (), "") == list(range(600))
    assert not recwarn


def test_an_output_depends_on_exactly_the_frames_that_it_is_said_to():
    torch.manual_seed(0)
    frames = torch.rand(1, RECEPTIVE_FRAMES + 6, *SIZE, requires_grad=True)
    outputs = CausalNetwork(5).eval().run(frames, torch.rand(1, 1, *SIZE))
    outputs.maps[0, -3].sum().backward()
    used = frames.grad[0].flatten(1).abs().sum(1).nonzero().flatten()
    assert used.tolist() == list(range(4, RECEPTIVE_FRAMES + 4))


def test_frame_by_frame_on_onnx_gives_what_training_saw(grey_fall):
    network, live, memory, found = ActionModel.load(STARTER).network, LiveModel(STARTER), None, []
    for frame in grey_fall:
        probabilities, _, memory = live.step(frame, grey_fall[0], memory)
        found.append(probabilities)
    expected = probabilities_over_time(network, Example(grey_fall, grey_fall[:1], *[None] * 3))
    assert np.ptp(expected, axis=0).max() > 0.8
    np.testing.assert_allclose(found, expected, atol=2e-3)


def test_a_camera_that_skips_frames_does_not_make_a_movement_faster(grey_fall):
    """Every other frame is here the blend of its neighbours, so leaving it out loses nothing."""
    frames = grey_fall[: len(grey_fall) // 2 * 2 - 1].copy()
    frames[1::2] = (frames[:-1:2] + frames[2::2]) / 2
    whole, halved = Streaming(LiveModel(STARTER)), Streaming(LiveModel(STARTER))
    every = [whole(number / 5, frame)[0] for number, frame in enumerate(frames)]
    some = [halved(number / 2.5, frame)[0] for number, frame in enumerate(frames[::2])]
    np.testing.assert_allclose(some, every[::2], atol=0.05)


@pytest.mark.parametrize("layers", [5, 10, 15])
def test_the_films_of_training_lie_on_both_sides_of_the_optic(layers):
    pixels = [np.arange(side) for side in SIZE]
    for period in (6, 16):
        bars = 0.3 + 0.2 * np.cos(2 * np.pi * np.arange(SIZE[1]) / period, dtype=np.float32)
        light = np.tile(bars, (1, SIZE[0], 1))
        real = Film(layers=layers).transmit(torch.from_numpy(light).expand(1, 3, -1, -1))[0, 1]
        drawn = [through_film(np.random.default_rng(seed), light, *pixels) for seed in range(100)]
        contrasts = [image.std() / image.mean() for image in drawn]
        assert min(contrasts) < real.std() / real.mean() < max(contrasts)


def test_the_map_of_a_person_lies_where_the_picture_changes(episodes):
    """Crops and mirror images have to move frames and maps alike."""
    random, agreed = np.random.default_rng(0), []
    for episode in episodes * 5:
        one = example(random, episode, episodes)
        assert one.frames.dtype == np.float32 and 0 <= one.frames.min() <= one.frames.max() <= 1
        frames = one.frames / one.frames.mean((1, 2), keepdims=True)
        changed, moved = resize(frames.std(0), *CELLS), one.maps[:, 0].std(0)
        if moved.max() > 0.2:
            agreed.append((changed * moved).sum() > (changed[:, ::-1] * moved).sum())
    assert len(agreed) >= 15 and np.mean(agreed) > 0.8


def test_training_learns_a_few_examples(episodes):
    torch.manual_seed(0)
    network, random = CausalNetwork(5), np.random.default_rng(0)
    batch = [example(random, episode, episodes) for episode in episodes[:2]]
    before, kernel = losses(network, batch), network.decoder.convolution.weight.detach().clone()
    fit(network, lambda: batch, steps=12, learning_rate=5e-3, seed=0)
    after = losses(network.train(), batch)
    assert after["states"] < before["states"] / 2 and after["maps"] < before["maps"]
    assert not torch.equal(kernel, network.decoder.convolution.weight)


def test_the_starter_is_made_by_its_command(cli, tmp_path):
    out = tmp_path / "starter"
    assert cli("starter", "--out", out, "--episodes", 6, "--steps", 2, "--seed", 1)[0] == 0
    made, shipped = (LiveSettings.load(folder / "watch.json") for folder in (out, STARTER))
    design = {"streaming", "frames", "max_fps", "window_s", "hop_s", "min_fps", "noisiest", "down"}
    assert made.model_dump(include=design) == shipped.model_dump(include=design)
    assert [one.rule for one in made.events.values()] == [
        one.rule for one in shipped.events.values()
    ]


class TestEmptyRoom:
    room = resize(np.random.default_rng(0).uniform(0.35, 0.55, (6, 8)), *SIZE)
    occupied = room.copy()
    occupied[32:36, 20:24] *= 0.8  # cell (8, 5)

    def watched(self, model, frame, seconds, person=NOWHERE, down=NOWHERE):
        for _ in range(seconds):
            model.see(frame)
            model.learn(1, person, down)
        return model.difference(CELLS)[8, 5]

    def test_someone_who_is_down_is_never_learned(self):
        model, there = EmptyRoom(self.room), at(8, 5)
        first = self.watched(model, self.occupied, 1, there, there)
        assert self.watched(model, self.occupied, 3600, there, there) == pytest.approx(first, 0.02)
        assert first > 1

    def test_what_is_no_person_is_learned_and_whoever_has_left_is_forgotten(self):
        for first, later in ((self.room, self.occupied), (self.occupied, self.room)):
            assert self.watched(EmptyRoom(first), later, 60) < 0.01

    def test_another_lamp_hides_nobody_and_shows_nobody(self):
        lamp = np.linspace(0.5, 1.2, SIZE[1], dtype=np.float32)
        model, there = EmptyRoom(self.room), at(8, 5)
        self.watched(model, self.occupied, 2, there, there)
        assert self.watched(model, self.occupied * lamp, 1, there, there) > 0.4
        assert np.sort(model.difference(CELLS), None)[-2] < 0.05


class TestFloor:
    def run(self, floor, seconds, down, moving=NOWHERE, difference=None, fall=0.0):
        for _ in range(5 * seconds):
            floor.update(0.2, down, moving, at(8, 5) if difference is None else difference, fall)
        return max((place.strength for place in floor.places), default=0)

    def went_down(self):
        floor = Floor(CELLS)
        self.run(floor, 2, at(8, 5), at(8, 5))
        self.run(floor, 5, at(8, 5))
        return floor

    def test_the_belief_outlasts_a_network_that_loses_a_still_person(self):
        floor = self.went_down()
        assert self.run(floor, 35, NOWHERE) > 0.6
        assert floor.places[0][:2] == pytest.approx((5.5 / 16, 8.5 / 12))

    def test_someone_who_moves_elsewhere_does_not_end_it(self):
        assert self.run(self.went_down(), 35, NOWHERE, at(3, 13)) > 0.6

    def test_getting_up_ends_it_and_so_does_an_empty_place(self):
        assert self.run(self.went_down(), 3, NOWHERE, at(7, 5)) == 0
        assert self.run(self.went_down(), 10, NOWHERE, difference=NOWHERE) == 0

    def test_it_arises_with_no_movement_seen(self):
        assert self.run(Floor(CELLS), 30, at(8, 5, 0.95)) > 0.9

    def test_a_fall_settles_a_doubt_and_invents_nobody(self):
        doubt, moving = at(8, 5, 0.5), at(8, 5)
        assert self.run(Floor(CELLS), 3, doubt, moving) < 0.5
        assert self.run(Floor(CELLS), 3, doubt, moving, fall=1) > 0.85
        assert self.run(Floor(CELLS), 3, at(8, 5, 0.002), moving, fall=1) == 0

"""Loader workers, and training that streams from the footage."""

import multiprocessing
import os
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import veilcam
from veilcam import InputError
from veilcam.core.cache_folder import frames_folder
from veilcam.data import Row, _eviction, decoded, streamed
from veilcam.formats import ModelSettings
from veilcam.media import Frame, write_frames
from veilcam.optics import create_optic
from veilcam.synth.examples import example_room
from veilcam.tasks.action.examples import RecordedWindows
from veilcam.tasks.action.model import ActionModel
from veilcam.tasks.action.options import ActionOptions
from veilcam.tasks.action.plan import plan_action
from veilcam.tasks.action.streaming import StreamedWindows
from veilcam.tasks.base.footage import Footage
from veilcam.training import _checkpoint, prefetched

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="loader workers are forked")
FILM = "film:layers=10"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VEILCAM_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """Six clips of noise, of different lengths."""
    folder, random = tmp_path_factory.mktemp("clips"), np.random.default_rng(0)
    for number in range(6):
        file = folder / "ab"[number % 2] / f"{number}.npy"
        file.parent.mkdir(exist_ok=True)
        np.save(file, random.random((20 + 5 * number, 24, 32, 3), np.float32))
    return folder


def test_workers_load_in_order_and_end_with_the_loader(monkeypatch):
    monkeypatch.setenv("VEILCAM_LOADER_WORKERS", "2")
    before, state = set(multiprocessing.active_children()), torch.get_rng_state()
    with closing(prefetched(range(10**9), lambda number: (number**2, os.getpid()))) as loader:
        found = [next(loader) for _ in range(9)]
    assert [(number, square) for number, (square, _) in found] == [(n, n * n) for n in range(9)]
    assert len({process for _, (_, process) in found} - {os.getpid()}) == 2
    assert set(multiprocessing.active_children()) <= before
    assert torch.equal(torch.get_rng_state(), state)


def test_bad_input_in_a_worker_is_told_without_a_traceback(monkeypatch):
    def load(_):
        raise InputError("The clip is gone.")

    monkeypatch.setenv("VEILCAM_LOADER_WORKERS", "1")
    with pytest.raises(InputError, match=r"^The clip is gone\.$"):
        next(prefetched([1], load))
    monkeypatch.setenv("VEILCAM_LOADER_WORKERS", "many")
    with pytest.raises(InputError, match="Give a whole number"):
        next(prefetched([1], load))


@pytest.mark.parametrize("options", [{}, {"stream": True, "accumulate": 2}], ids=str)
def test_workers_a_full_cache_and_a_stop_change_no_weight(options, clips, tmp_path, monkeypatch):
    def train(name):
        monkeypatch.setenv("VEILCAM_CACHE", str(tmp_path / f"{name}-cache"))
        out = tmp_path / name
        veilcam.train(clips, FILM, out=out, measure=False, steps=4, batch=3, **options)
        return load_file(out / "weights.safetensors")

    def stopping(self, network, optimiser, done):
        save(self, network, optimiser, done)
        if done == 2:
            raise KeyboardInterrupt

    plain, save = train("plain"), _checkpoint.Checkpoint.save_if_due
    monkeypatch.setenv("VEILCAM_LOADER_WORKERS", "2")
    monkeypatch.setenv("VEILCAM_CACHE_GB", "0.0005")
    monkeypatch.setattr(_eviction, "_IN_USE_S", -1)
    monkeypatch.setattr(_checkpoint, "_EVERY_S", 0)
    monkeypatch.setattr(_checkpoint.Checkpoint, "save_if_due", stopping)
    with pytest.raises(KeyboardInterrupt):
        train("hindered")
    torch.testing.assert_close(train("hindered"), plain, atol=0, rtol=0)
    assert len(list(frames_folder().rglob("*.frames"))) < 6


def model_and_footage(file, spec, **options):
    plan, optic = plan_action(ActionOptions(**options), 1), create_optic(spec)
    timing = {"window_s": 0.5, "step_s": 0.1, "mirror": True}
    settings = ModelSettings.model_construct(model=plan.model, **timing, **plan.settings)
    footage = Footage(Row(line=1, path=file, group="a"), optic, plan.shape, 0)
    return ActionModel.without_network(settings, optic), footage


@pytest.mark.parametrize("without", [[], ["ifns"]], ids=str)
@pytest.mark.parametrize("spec", ["clean", f"{FILM},noise=0,auto_exposure=0,bits=16"])
@pytest.mark.parametrize("size", [(24, 32), (70, 100)], ids=str)
def test_without_noise_a_streamed_window_is_the_recorded_one(without, spec, size, tmp_path):
    np.save(tmp_path / "clip.npy", np.random.default_rng(0).random((30, *size, 3), np.float32))
    model, footage = model_and_footage(tmp_path / "clip.npy", spec, without=without)
    live = StreamedWindows(model, [footage.streamed], [footage.camera])
    recorded, rows = RecordedWindows(model, [footage.input]), np.zeros(3, int)
    drawn = live.draw(3, np.random.default_rng(1))
    expected = recorded.inputs(recorded.load(rows, drawn[0]))
    assert expected.std() > 1e-3
    torch.testing.assert_close(live.inputs(live.load(rows, drawn)), expected, atol=5e-5, rtol=0)


def test_each_draw_has_new_noise_as_strong_as_a_recordings(tmp_path):
    np.save(tmp_path / "clip.npy", np.full((30, 48, 64, 3), 0.4, np.float32))
    model, footage = model_and_footage(tmp_path / "clip.npy", f"{FILM},electrons=2")
    live, row = StreamedWindows(model, [footage.streamed], [footage.camera]), np.zeros(1, int)
    window, _ = live.draw(1, np.random.default_rng(0))
    first, again, other = (live.inputs(live.load(row, (window, [seed]))) for seed in (1, 1, 2))
    recorded = RecordedWindows(model, [footage.input])
    assert torch.equal(first, again)
    # Each residual has a mean of its own, since it has no sign.
    noises = [(each - each.mean((3, 4), keepdim=True)).flatten() for each in (first, other)]
    assert abs(np.corrcoef(*noises)[0, 1]) < 0.05
    expected = recorded.inputs(recorded.load(row, window))
    assert first.std().item() == pytest.approx(expected.std().item(), rel=0.05)


def test_the_compact_copy_is_small_and_close_from_any_frame_and_not_made_if_exact(tmp_path):
    random, file = np.random.default_rng(0), tmp_path / "large.mp4"
    room = example_room(120, 160, moving=False)[0].pixels
    images = (np.roll(room, 3 * n, 1) + random.normal(0, 0.01, room.shape) for n in range(40))
    write_frames(file, (Frame(n / 30, each.clip(0, 1)) for n, each in enumerate(images)), fps=30)
    row = Row(line=1, path=file, group="a", start=0.1)
    truth = decoded(row, 61, 30)
    compact, exact = (streamed(row, 61, 30, exact=exact) for exact in (False, True))
    assert compact.copy.stat().st_size < file.stat().st_size / 2 and exact.copy is None
    for first, stop in [(0, 37), (7, 8), (29, 33), (30, 37)]:
        for clip, most in [(compact, 1 / 255), (exact, 1e-5)]:
            (times, pixels), expected = clip.window(first, stop), truth.read(first, stop)
            np.testing.assert_allclose(times, expected.times)
            assert np.sqrt(np.mean((pixels / 65535 - expected.pixels) ** 2)) < most
    compact.copy.unlink()
    with pytest.raises(InputError, match="cleared while it was in use"):
        compact.window(0, 1)
    assert streamed(row, 61, 30, exact=False).copy.exists()
    assert streamed(replace(row, start=None), 160, 30, exact=False).copy is None


def test_a_model_says_whether_it_streamed(clips, tmp_path):
    options = {"measure": False, "steps": 1, "batch": 2, "stream": True}
    settings = veilcam.train(clips, FILM, out=tmp_path / "model", augment=["shake"], **options)
    assert settings.recipe.stream and not list(frames_folder().rglob("*.frames"))
    with pytest.warns(veilcam.InputWarning, match="cannot stream with a codec"):
        settings = veilcam.train(clips, f"{FILM}+difference", out=tmp_path / "other", **options)
    assert not settings.recipe.stream

"""Decoded frames are clear pictures of people, so they last no longer than the run."""

import signal
import stat
import subprocess
import sys
import time

import numpy as np
import pytest

from veilcam.core.cache_folder import frames_folder, temporary_frames
from veilcam.data import cached
from veilcam.media import Frame

HOLDS_A_FRAME = """
import sys
from veilcam.core.cache_folder import frames_folder, temporary_frames
with temporary_frames():
    (frames_folder() / "clip.frames").write_bytes(b"clear")
    print(frames_folder(), flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def user_cache(tmp_path, monkeypatch):
    monkeypatch.delenv("VEILCAM_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def cache_a_clip(**options):
    return cached("clip", lambda: [Frame(0, np.ones((4, 4)))], **options)


def start_a_run():
    command = [sys.executable, "-c", HOLDS_A_FRAME]
    run = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert "run-" in run.stdout.readline()
    return run


def test_frames_are_for_their_owner_and_go_with_the_outermost_run(user_cache):
    with pytest.raises(ZeroDivisionError), temporary_frames():
        with temporary_frames():
            clip = cache_a_clip()
        assert clip.file.is_relative_to(user_cache)
        modes = [stat.S_IMODE(path.stat().st_mode) for path in (clip.file, clip.file.parent)]
        assert modes == [0o600, 0o700]
        raise ZeroDivisionError
    assert files_in(user_cache) == []


def test_rendered_frames_and_a_named_cache_outlive_the_run(user_cache, monkeypatch):
    with temporary_frames():
        rendered = cache_a_clip(rendered=True)
    monkeypatch.setenv("VEILCAM_CACHE", str(user_cache / "named"))
    (user_cache / "named" / "veilcam-frames").mkdir(mode=0o755, parents=True)
    with temporary_frames():
        named = cache_a_clip()
    assert rendered.file.exists() and named.file.exists()
    assert stat.S_IMODE(named.file.parent.stat().st_mode) == 0o700


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_frames_go_when_the_run_is_killed(user_cache, stop):
    with start_a_run() as run:
        assert len(list(user_cache.rglob("*.frames"))) == 1
        run.send_signal(stop)
        run.wait()
    deadline = time.monotonic() + 30
    while files_in(user_cache):
        assert time.monotonic() < deadline, files_in(user_cache)
        time.sleep(0.05)


def test_a_run_removes_what_a_power_cut_left_but_not_a_live_runs_frames(user_cache):
    with start_a_run():
        [alive] = user_cache.rglob("*.frames")
        abandoned = alive.parents[2] / "run-0123" / "veilcam-frames" / "clip.frames"
        abandoned.parent.mkdir(parents=True)
        abandoned.write_bytes(b"clear")
        with temporary_frames():
            frames_folder()
        assert alive.exists() and not abandoned.exists()

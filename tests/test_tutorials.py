"""Each tutorial's own commands and code, at a small size, end in the result that it promises."""

import json
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import pytest

import veilcam
from veilcam.media import Frame, write_frames

from .tutorial_runner import PAGES, Tutorial


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("COLUMNS", "120")
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, "127.0.0.1")


def unused_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def second_terminal(arguments, port):
    """Run Python until it listens on `port`. Yields a function that returns what it has printed."""
    log = Path(f"terminal-{port}.txt")
    with log.open("w") as output:
        process = subprocess.Popen([sys.executable, *arguments], stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 60
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield log.read_text
    finally:
        process.kill()
        process.wait()


def test_every_tutorial_is_followed_here():
    assert {page.stem for page in PAGES.glob("*.md")} == {"optic", "embeddings", "alert"}


@pytest.mark.usefixtures("brief_inversion")
def test_comparing_an_optic(cli, without_attributes, monkeypatch):
    smaller = {
        "--people 12": "--people 4 --fps 10 --width 64 --height 48",
        "--quick": "--quick --steps 2 --workers 1",
        '"clean", "film:layers=10", Mirror()': '"clean", Mirror()',
        "quick=True": "quick=True, steps=2, workers=1",
    }
    # A report's charts take seconds each. The tutorial draws one of its own.
    monkeypatch.setattr("veilcam.report._exports.charts_of", lambda _: [])
    monkeypatch.setattr("veilcam.report.html._page.frontier_panels", lambda _: [])
    tutorial = Tutorial("optic", cli, smaller)

    tutorial.run("veilcam synth")
    without_attributes(Path("clips/labels.csv"))
    tutorial.run("python make_psf.py")
    tutorial.run("veilcam simulate")
    assert Path("ring.mp4").stat().st_size

    printed = tutorial.run("veilcam study")
    tutorial.shows(printed)
    assert "Differences from clean" in Path("study/report.html").read_text("utf-8")
    clean, _, ring = veilcam.load_results("study").settings
    assert ring.optic.startswith("psf:file=ring.npy")
    assert clean.leakage["sensor"]["subject"].verdict == "leaks"
    # Four people are too few for a verdict behind an optic, but not for beating a guess.
    found = ring.leakage["sensor"]["subject"]
    assert found.value >= 2 * found.baseline

    tutorial.run("python compare.py")
    assert veilcam.load_results("study").settings[-1].optic == "Mirror"
    assert Path("frontier.png").read_bytes().startswith(b"\x89PNG")
    tutorial.finish()


@pytest.mark.usefixtures("without_figures")
def test_auditing_embeddings(cli):
    tutorial = Tutorial("embeddings", cli, {"rows = 2000": "rows = 1000"})
    tutorial.run("python make_data.py")

    tutorial.shows(tutorial.run("veilcam audit embedding.npy"))
    assert Path("review/report.html").exists()
    tutorial.shows(tutorial.run("veilcam audit decision.npy"))

    tutorial.run("veilcam audit decision.npy --labels labels.csv --fail-on inconclusive")
    assert json.loads(Path("findings.json").read_text())["subject"]["verdict"] == "within-limit"
    gate = ("--labels", "labels.csv", "--fail-on", "inconclusive")
    assert cli("audit", "embedding.npy", *gate)[0] == 1
    tutorial.finish()


def test_an_alert_on_a_phone(cli):
    port, guide_port = unused_port(), unused_port()
    stand_ins = {
        "8765": str(port),
        "ntfys://ntfy.sh/": f"ntfy://127.0.0.1:{port}/",
        "--guide": f"--guide --port {guide_port}",
        "webcam": "covered.mp4",
    }
    tutorial = Tutorial("alert", cli, stand_ins, skip=["[Service]", "systemctl --user"])
    assert set(re.findall(r"://([^:/]+)", tutorial.code)) == {"127.0.0.1"}

    tutorial.run("veilcam synth")
    tutorial.run("veilcam simulate")
    with second_terminal(tutorial.command("python phone.py")[1:], port) as phone:
        tutorial.shows(tutorial.run("veilcam watch covered.mp4 --notify"))
        tutorial.shows(phone())

        guide = tutorial.command("veilcam watch covered.mp4 --guide")
        with second_terminal(["-m", *guide], guide_port):
            assert "film" in httpx.get(f"http://127.0.0.1:{guide_port}/", timeout=30).text

        printed = tutorial.run("veilcam watch home.toml --set-up")
        tutorial.shows(printed)
        assert float(re.search(r"sharpness is (\d\.\d+)", printed)[1]) == pytest.approx(
            0.2, abs=0.1
        )
        tutorial.run("veilcam watch home.toml --test-alert")
        tutorial.shows(phone())

        tutorial.run("veilcam watch home.toml")
        cover_the_lens("covered.mp4")
        assert cli("watch", "home.toml")[0] == 0
        told = "".join(line for line in phone().splitlines() if line.startswith("bathroom"))
    for words in ("Someone may have fallen", "Someone is on the floor", "A fall could be missed"):
        assert f'"{words}"' in tutorial.page and words in told
    tutorial.finish()


def cover_the_lens(video, seconds=15, fps=5):
    noise = np.random.default_rng(0).uniform(0, 0.01, (seconds * fps, 48, 64, 3))
    write_frames(Path(video), map(Frame, np.arange(len(noise)) / fps, noise.astype("f4")), fps=fps)

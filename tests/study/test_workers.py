"""Shared out, or short of room, a study gives the same result or a clear message."""

import json
import os
import resource
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
from safetensors.torch import load_file

import veilcam
from veilcam.data import cached
from veilcam.media import Frame
from veilcam.study.workers import workers_for

# Threads decide how sums are rounded, and every worker has one.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
QUICK = ["--optic", "film", "--steps", "6", "--folds", "2", "--batch", "4", "--no-pretrained"]


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("few") / "clips"
    veilcam.synth(folder, people=3, actions=["walk", "wave"], seconds=1, fps=6, width=32, height=24)
    return folder


def start(*arguments, cache, launcher=(), **options):
    return subprocess.Popen(
        [sys.executable, *launcher, "-m", "veilcam", *map(str, arguments)],
        env=os.environ | ONE_THREAD | {"VEILCAM_CACHE": str(cache)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def finish(process):
    said = process.communicate()[1]
    assert process.returncode == 0, said


def settings(out):
    return json.loads((out / "results.json").read_text())["settings"]


def weights(model):
    return load_file(model / "weights.safetensors")


@pytest.fixture(scope="module")
def alone(clips, tmp_path_factory):
    out, threads = tmp_path_factory.mktemp("alone"), torch.get_num_threads()
    torch.set_num_threads(1)
    veilcam.run_study(clips, "film", out=out, steps=6, folds=2, batch=4, pretrained=False)
    torch.set_num_threads(threads)
    return out


def assert_as_alone(out, alone):
    assert settings(out) == settings(alone)
    found, expected = (weights(one / "models/film") for one in (out, alone))
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


def test_local_workers_give_what_one_process_gives(clips, alone, tmp_path):
    out = tmp_path / "out"
    finish(start("study", clips, *QUICK, "--workers", 2, "--out", out, cache=tmp_path))
    assert_as_alone(out, alone)


@pytest.mark.slow
def test_two_studies_can_share_a_cache(clips, alone, tmp_path):
    outs = [tmp_path / "a", tmp_path / "b"]
    for process in [start("study", clips, *QUICK, "--out", out, cache=tmp_path) for out in outs]:
        finish(process)
    for out in outs:
        assert_as_alone(out, alone)


def test_writers_that_race_for_one_entry_all_read_it_whole(tmp_path, monkeypatch):
    def frames():
        for index in range(20):
            time.sleep(0.001)
            yield Frame(index, np.full((4, 4), index / 20))

    def levels(_):
        return [[one.pixels[0, 0] for one in cached(f"clip{n}", frames)] for n in range(10)]

    monkeypatch.setenv("VEILCAM_CACHE", str(tmp_path))
    with ThreadPoolExecutor(4) as pool:
        found = np.array(list(pool.map(levels, range(4))))
    np.testing.assert_allclose(found, np.broadcast_to(np.arange(20) / 20, found.shape), atol=1e-4)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def cluster(monkeypatch):
    """A head and a second node with a core each, on loopback. Gives the address and the nodes."""
    pytest.importorskip("ray")
    port, nodes = free_port(), []
    address = f"127.0.0.1:{port}"
    scratch = tempfile.mkdtemp(prefix="ray")  # its sockets need a short path
    # Without this file in its home, the head asks the network which cloud it is in.
    Path(scratch, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # anywhere, it means loopback
    common = [Path(sys.executable).with_name("ray"), "start", "--block", "--num-cpus=1"]
    common += ["--num-gpus=0", "--node-ip-address=127.0.0.1", "--object-store-memory=80000000"]
    head = ["--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={scratch}"]
    try:
        for own in (head, [f"--address={address}"]):
            node = psutil.Popen(
                [*common, *own],
                env=os.environ | ONE_THREAD | {"HOME": scratch, "PYTHONUNBUFFERED": "1"},
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            )
            nodes.append(node)
            assert any("runtime started" in line for line in node.stdout)
        yield address, nodes
    finally:
        for process in [one for node in nodes for one in (*node.children(True), node)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        shutil.rmtree(scratch, ignore_errors=True)


def training_on(node):
    found = []
    for process in node.children(True):
        with suppress(psutil.Error):
            found += [process] * ("veilcam training" in " ".join(process.cmdline()))
    return found


def test_ray_gives_the_same_result_though_a_worker_is_killed(clips, alone, cluster, tmp_path):
    (address, nodes), out = cluster, tmp_path / "out"
    study = start("study", clips, *QUICK, "--ray", address, "--out", out, cache=tmp_path)

    def pieces():
        return {file: file.stat().st_mtime_ns for file in out.glob("work/[!.]*.safetensors")}

    while not (pieces() and all(busy := [training_on(node) for node in nodes])):
        assert study.poll() is None, "the two nodes never worked at once"
        time.sleep(0.05)
    finished = pieces()
    busy[1][0].kill()
    finish(study)
    assert finished.items() <= pieces().items()
    assert_as_alone(out, alone)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--workers", "0"], "from 1 on"),
        (["--workers", "2", "--ray", "auto"], "Leave one out"),
        (["--ray", "127.0.0.1:{closed}"], "cannot join a cluster"),
    ],
)
def test_workers_that_cannot_be_had_are_refused(arguments, cause, clips, tmp_path, cli):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        arguments = [one.format(closed=bound.getsockname()[1]) for one in arguments]
        status, _, said = cli("study", clips, *QUICK, "--out", tmp_path, *arguments)
    assert status == 2
    assert cause in said


def test_without_ray_installed_the_flag_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with (
        pytest.raises(veilcam.InputError, match=r"veilcam\[ray\]"),
        workers_for(None, "auto", work=tmp_path, light=True, models={}),
    ):
        pass


def test_two_processes_train_the_model_that_one_does(clips, tmp_path):
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    torchrun += [f"--master-port={free_port()}"]
    arguments = ["train", clips, *QUICK, "--no-measure", "--out", tmp_path / "two"]
    two = start(*arguments, cache=tmp_path, launcher=torchrun)
    options = {"steps": 6, "batch": 4, "measure": False}
    for parts in (1, 2):
        veilcam.train(clips, "film", out=tmp_path / f"parts-{parts}", accumulate=parts, **options)
    finish(two)

    def learnt(name):
        found = weights(tmp_path / name)
        kept = [one for name, one in found.items() if not ("running_" in name or "num_" in name)]
        return torch.cat([one.flatten() for one in kept])

    same, other = ((learnt("two") - learnt(one)).norm() for one in ("parts-2", "parts-1"))
    assert same < 0.05 * other


@pytest.mark.parametrize("room_bytes", [10_000, 800_000])
def test_a_full_disk_is_named_and_spoils_nothing(room_bytes, clips, tmp_path, monkeypatch, cli):
    """A limit on a file's size fails a write part way, as a full disk does."""
    monkeypatch.setenv("VEILCAM_CACHE", str(tmp_path / "cache"))
    arguments = ["train", clips, *QUICK, "--no-measure", "--out"]
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, limits[1]))
    try:
        status, _, said = cli(*arguments, tmp_path / "resumed")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, "no room to write" in said) == (2, True)
    assert not (tmp_path / "resumed").exists()
    assert not list(tmp_path.rglob(".veilcam-partial-*"))

    assert cli(*arguments, tmp_path / "resumed")[0] == 0
    monkeypatch.setenv("VEILCAM_CACHE", str(tmp_path / "fresh"))
    assert cli(*arguments, tmp_path / "clean")[0] == 0
    found, expected = weights(tmp_path / "resumed"), weights(tmp_path / "clean")
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


def test_one_unreadable_clip_among_thousands_is_named_before_any_work(clips, tmp_path, cli):
    good, lines = next(clips.glob("walk/*")), ["path,label,subject"]
    for number in range(2000):
        file = tmp_path / f"{number}{good.suffix}"
        file.write_bytes(good.read_bytes()[: 40 if number == 1234 else None])
        lines.append(f"{file.name},{'ab'[number % 2]},p{number % 7}")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    status, _, said = cli("study", tmp_path, *QUICK, "--out", tmp_path / "out")
    assert (status, said.count(good.suffix)) == (2, 1)
    assert f"1234{good.suffix}" in said
    assert not (tmp_path / "out").exists()

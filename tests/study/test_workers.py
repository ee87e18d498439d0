"""Shared out, or short of room, a study gives the same result or a clear message."""

import json
import os
import resource
import secrets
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
from veilcam.study.executors._choice import choose_executor

# Threads decide how sums are rounded, and every worker has one.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
QUICK = ["--optic", "film", "--steps", "6", "--folds", "2", "--batch", "4", "--no-pretrained"]


@pytest.fixture(scope="module")
def clips(tmp_path_factory, without_attributes):
    folder = tmp_path_factory.mktemp("few") / "clips"
    veilcam.synth(folder, people=3, actions=["walk", "wave"], seconds=1, fps=6, width=32, height=24)
    without_attributes(folder / "labels.csv")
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
    veilcam.run_study(
        clips, "film", out=out, steps=6, folds=2, batch=4, pretrained=False, workers=1
    )
    torch.set_num_threads(threads)
    return out


def assert_as_alone(out, alone):
    assert settings(out) == settings(alone)
    found, expected = (weights(folder / "models/film") for folder in (out, alone))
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
        return [[frame.pixels[0, 0] for frame in cached(f"clip{n}", frames)] for n in range(10)]

    monkeypatch.setenv("VEILCAM_CACHE", str(tmp_path))
    with ThreadPoolExecutor(4) as pool:
        found = np.array(list(pool.map(levels, range(4))))
    np.testing.assert_allclose(found, np.broadcast_to(np.arange(20) / 20, found.shape), atol=1e-4)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


TWO_NODES = """
import signal
from ray.cluster_utils import Cluster

cluster = Cluster()
size = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 80_000_000}
nodes = [cluster.add_node(include_dashboard=False, **size), cluster.add_node(**size)]
print(cluster.address, *(node.all_processes["raylet"][0].process.pid for node in nodes), flush=True)
signal.pause()
"""


@pytest.fixture
def cluster(monkeypatch):
    """The address of a cluster on loopback, and the process of each of its two nodes."""
    pytest.importorskip("ray")
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # anywhere, it means loopback
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        # Without this file, the head asks the network which cloud it is in.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        monkeypatch.setenv("RAY_TMPDIR", home)
        environment = os.environ | ONE_THREAD | {"HOME": home}
        owner = psutil.Popen(
            [sys.executable, "-c", TWO_NODES], env=environment, stdout=subprocess.PIPE, text=True
        )
        try:
            address, *nodes = owner.stdout.readline().split()
            assert address.startswith("127.0.0.1:")
            yield address, [psutil.Process(int(node)) for node in nodes]
        finally:
            for process in (*owner.children(True), owner):
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def training_on(node):
    found = []
    for process in node.children(True):
        with suppress(psutil.Error):
            found += [process] * ("veilcam training" in " ".join(process.cmdline()))
    return found


@pytest.mark.slow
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


@pytest.mark.slow
def test_ray_does_every_kind_of_long_job_as_one_process_does(cluster, tmp_path):
    environment = os.environ | ONE_THREAD | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    del environment["VEILCAM_CACHE"]
    script = Path(__file__).with_name("long_jobs.py")
    subprocess.run([sys.executable, script, tmp_path, cluster[0]], env=environment, check=True)
    frames = tmp_path / "cache/veilcam/veilcam-frames"
    assert frames.is_dir()
    assert not list(frames.glob("run-*"))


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
        arguments = [argument.format(closed=bound.getsockname()[1]) for argument in arguments]
        status, _, said = cli("study", clips, *QUICK, "--out", tmp_path, *arguments)
    assert status == 2
    assert cause in said


def test_without_ray_installed_the_flag_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with (
        pytest.raises(veilcam.InputError, match=r"veilcam\[ray\]"),
        choose_executor(None, "auto", artifacts=tmp_path, light=True),
    ):
        pass


@pytest.mark.slow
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
        kept = [
            value for name, value in found.items() if not ("running_" in name or "num_" in name)
        ]
        return torch.cat([value.flatten() for value in kept])

    same, other = ((learnt("two") - learnt(name)).norm() for name in ("parts-2", "parts-1"))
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

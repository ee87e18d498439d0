"""Every executor runs the same jobs, with what the user's own process had registered."""

import os
import threading
import time
from functools import partial

import pytest

from veilcam import InputError
from veilcam.core.errors import noting_warnings, warn
from veilcam.core.registry import REGISTERED, Registry
from veilcam.study import Phase
from veilcam.study.executors._choice import choose_executor

pytestmark = pytest.mark.filterwarnings("ignore::veilcam.InputWarning")


@pytest.mark.parametrize("workers", [1, 2])
def test_jobs_run_once_and_need_only_their_own_registrations(workers, tmp_path, monkeypatch):
    monkeypatch.setitem(REGISTERED, "veilcam.toys", {"sent": lambda: 7, "lock": threading.Lock()})

    def job(name, number):
        item = Registry("toy", dict, lambda _, item: item)[name]
        with (tmp_path / f"{number}.txt").open("a") as file:
            file.write(f"{item() if callable(item) else 'here'}")
        warn(f"job {number}")

    jobs, processes = [partial(job, "sent", number) for number in range(3)], []
    needs_the_lock = Phase("Locking", [partial(job, "lock", 9)], "training")
    with choose_executor(workers, None, artifacts=tmp_path, light=True) as executor:
        with noting_warnings() as notices:
            executor.run(Phase("Writing", jobs, "training"))
        if workers > 1:
            with pytest.raises(InputError, match="'lock' cannot be sent"):
                executor.run(needs_the_lock)
        executor.run(Phase("Here", [lambda: processes.append(os.getpid())], "local"))
    assert [file.read_text() for file in sorted(tmp_path.glob("*.txt"))] == ["7"] * 3
    assert [notice.message for notice in notices] == ["job 0", "job 1", "job 2"]
    assert processes == [os.getpid()]


@pytest.mark.slow
def test_workers_take_the_visible_gpus_in_turn(tmp_path, monkeypatch):
    def job():
        (tmp_path / os.environ["CUDA_VISIBLE_DEVICES"]).touch()
        deadline = time.monotonic() + 60
        while len(list(tmp_path.iterdir())) < 2 and time.monotonic() < deadline:
            time.sleep(0.05)  # so that the other worker has to take the other job

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5, 3")
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    with choose_executor(2, None, artifacts=tmp_path, light=True) as executor:
        executor.run(Phase("Looking", [job, job], "training"))
    assert {file.name for file in tmp_path.iterdir()} == {"5", "3"}

"""Each kind of long job is done once, whoever runs it and however often the command is stopped."""

import pkgutil
from collections import Counter

import cloudpickle
import pytest
from safetensors.numpy import load_file

from veilcam.study.executors._executor import Executor
from veilcam.study.reconstruction._rebuilders import MethodRebuilder

from . import long_jobs

pytestmark = pytest.mark.filterwarnings("ignore::veilcam.InputWarning")


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        long_jobs.make_cheap(patch)
        yield long_jobs.write_clips(tmp_path_factory.mktemp("clips"))


class Work:
    """Counts the long work that has ended, and stops a command as chosen work begins."""

    def __init__(self, patch):
        self.done, self.stops = Counter(), set()
        for kind, target in long_jobs.WORK.items():
            patch.setattr(target, self._counting(kind, pkgutil.resolve_name(target)))

    def _counting(self, kind, function):
        def counted(*arguments, **keywords):
            if (kind, self.done[kind]) in self.stops:
                self.stops.remove((kind, self.done[kind]))
                raise KeyboardInterrupt
            result = function(*arguments, **keywords)
            self.done[kind] += 1
            return result

        return counted


@pytest.fixture(scope="module")
def uninterrupted(clips, tmp_path_factory):
    """Return a command's results, and the work that they took."""
    found = {}

    def run(command):
        if command not in found:
            with pytest.MonkeyPatch.context() as patch:
                work = Work(patch)
                found[command] = (
                    command(clips, tmp_path_factory.mktemp("out"), workers=1),
                    work.done,
                )
        return found[command]

    return run


@pytest.mark.parametrize(
    ("command", "stops"),
    [
        # The fourth attack is the first after that on the paired network's images.
        (long_jobs.study, {("video attacker", 2), ("attack", 3), ("gallery", 1)}),
        (long_jobs.table, {("model", 1), ("table attack", 1)}),
        pytest.param(long_jobs.harden, {("policy", 0), ("attack", 14)}, marks=pytest.mark.slow),
    ],
)
def test_a_stopped_command_does_only_what_is_left(
    command, stops, clips, uninterrupted, tmp_path, monkeypatch
):
    results, needed = uninterrupted(command)
    work = Work(monkeypatch)
    work.stops |= stops
    # Frames then go with each run, as they do for a user.
    monkeypatch.delenv("VEILCAM_CACHE")
    monkeypatch.setattr("veilcam.core.cache_folder.user_cache_path", lambda _: tmp_path / "cache")
    for _ in stops:
        with pytest.raises(KeyboardInterrupt):
            command(clips, tmp_path / "out", workers=1)
        assert not [file for file in (tmp_path / "cache").rglob("*") if file.is_file()]
    assert command(clips, tmp_path / "out", workers=1) == results
    assert work.done == needed


def test_workers_leave_the_driver_no_long_work_and_store_no_attacker(
    clips, uninterrupted, tmp_path, monkeypatch
):
    results, needed = uninterrupted(long_jobs.study)
    work, by_phase, rebuild = Work(monkeypatch), {}, MethodRebuilder.__call__
    rebuilt = Counter()

    class Copies(Executor):
        """Runs a copy of each job, as workers do, and the last job first."""

        def run(self, phase):
            before = work.done.copy()
            monkeypatch.setattr(
                MethodRebuilder, "__call__", lambda *a: rebuilt.update([phase.title]) or rebuild(*a)
            )
            for job in phase.jobs if phase.kind == "local" else reversed(phase.jobs):
                (job if phase.kind == "local" else cloudpickle.loads(cloudpickle.dumps(job)))()
            by_phase[phase.title] = by_phase.get(phase.title, Counter()) + (work.done - before)

    monkeypatch.setenv("VEILCAM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("veilcam.study.executors._choice.Executor", Copies)
    assert long_jobs.study(clips, tmp_path / "out", workers=1) == results
    assert work.done == needed
    assert not by_phase["Measuring"]
    # Two folds each, and one enrolled clip leaves nothing to validate on. The sensor, its control
    # `clear`, the clear row and Wiener's go ahead. Level C's two rows stay with their network.
    trainings = {title: count for title in by_phase if (count := by_phase[title]["video attacker"])}
    assert trainings == {"Training video attackers": 2 * 4, "Attacking reconstructions": 2 * 2}
    # Every clip; then the first again for the description, and the report's rendered scene.
    assert rebuilt == {"Reconstructing": 8, "Attacking reconstructions": 1, "Measuring": 1}
    stored = [load_file(file) for file in (tmp_path / "out/work").glob("*.safetensors")]
    floats = [array for arrays in stored for array in arrays.values() if array.dtype.kind == "f"]
    assert 0 < max(array.size for array in floats) < 100  # less than any frame or layer

"""Progress and time left, on a clock that the tests move."""

import io
import threading

import numpy as np
import pytest
import torch
from rich.console import Console

from veilcam.audit import ATTACKERS, Attacker, Audit, Surface, Views, attack, attack_work
from veilcam.core import meter as meters
from veilcam.core import progress, work
from veilcam.core.meter import Meter, never_silent
from veilcam.core.rehearsal import rehearsing
from veilcam.core.work import CountedJob, expect_work, report_work
from veilcam.data import Row
from veilcam.formats import Recipe
from veilcam.study import Phase
from veilcam.study.executors._choice import choose_executor
from veilcam.study.executors._reports import end_report, read_reports, reporting_to
from veilcam.training import optimise

ROWS = [Row(line=n, path=None, group=str(n), subject=str(n % 4)) for n in range(40)]


class Clock:
    """Stands in for the wall clock, and for the threads that tick by it."""

    def __init__(self):
        self.time, self.tickers, self.lines = 1000.0, [], []

    def wait(self, seconds):
        for _ in range(seconds):
            self.time += 1
            for call in (call for calls in self.tickers for call in calls):
                call()

    def longest_silence(self):
        return np.diff([1000, *(time for time, _ in self.lines), self.time]).max()


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()

    class Ticking:
        def __init__(self, *calls):
            self.calls = calls

        def __enter__(self):
            clock.tickers.append(self.calls)

        def __exit__(self, *_):
            clock.tickers.remove(self.calls)

    monkeypatch.setattr(work, "now", lambda: clock.time)
    monkeypatch.setattr(meters, "ticking", Ticking)
    monkeypatch.setattr(progress._Log, "written", 0.0)
    monkeypatch.setattr(progress.console, "print", lambda s: clock.lines.append((clock.time, s)))
    return clock


def train(clock, steps, seconds_each=1):
    for _ in range(steps):
        clock.wait(seconds_each)
        report_work("steps", 1)


def test_time_left_follows_the_work_and_not_the_number_of_jobs(clock):
    meter = Meter("Training", [{"steps": 100}, {"steps": 900}, {}, {"steps": 1000}])
    with meter.running(0):
        train(clock, 100, seconds_each=2)
    # The usual speed, which is 20 times this one, still counts for a little.
    assert meter.seconds_left() == pytest.approx(2 * 1900, rel=0.25)
    with meter.running(1):
        train(clock, 400, seconds_each=2)
        assert meter.seconds_left() == pytest.approx(2 * 1500, rel=0.06)


def test_a_job_that_finds_its_result_does_not_make_the_rest_look_quick(clock):
    meter = Meter("Attacking", [{"attacks": 500}] * 3)
    with meter.running(0):
        pass
    assert meter.seconds_left() == pytest.approx(1000)


def test_time_left_is_not_frozen_between_reports(clock):
    meter = Meter("Attacking", [{"attacks": 100}])
    with meter.running(0):
        clock.wait(30)
        assert meter.seconds_left() == pytest.approx(70)
        clock.wait(970)
        assert meter.seconds_left() > 100


def test_uncounted_jobs_are_taken_to_be_like_the_first(clock):
    meter = Meter("Attacking", [None] * 3)
    assert meter.seconds_left() is None
    with meter.running(0):
        expect_work({"attacks": 100})
        clock.wait(40)
        report_work("attacks", 40)
        assert meter.seconds_left() == pytest.approx(60 + 2 * 100)


def test_one_long_job_is_never_silent_and_counts_down(clock, tmp_path):
    job = CountedJob("fold", lambda: train(clock, 600), {"steps": 600})
    with choose_executor(1, None, artifacts=tmp_path, light=True) as executor:
        executor.run(Phase("Training", [job], "training"))
    assert clock.longest_silence() <= 30
    *_, halfway = (line for time, line in clock.lines if time <= 1300)
    assert halfway.startswith("Training: 0/1, 0:04:")
    assert clock.lines[-1][1] == "Training: 1 done in 600 s"


def test_work_that_reports_nothing_is_not_silent_either(clock):
    with never_silent("Working"):
        clock.wait(100)
        with Meter("Measuring", [None]).shown():
            clock.wait(100)
    assert clock.longest_silence() <= 30
    said = [line for _, line in clock.lines]
    assert said[0] == "Working: 0:00:28 so far" and "Measuring: 0/1 after 0:00:25" in said
    assert not any(line.startswith("Working") for time, line in clock.lines if time > 1125)


def test_workers_report_through_files(clock, tmp_path):
    meter = Meter("Training", [{"attacks": 100}] * 4)
    for number in (0, 1):
        with reporting_to(tmp_path / str(number)):
            clock.wait(30)
            report_work("attacks", 30)
    (tmp_path / "2").write_text('{"star')  # caught while it is written
    read_reports(tmp_path, meter)
    assert meter.seconds_left() == pytest.approx(70 + 100)  # two at a time
    for number in (0, 1):
        end_report(tmp_path / str(number), meter)
    assert meter.seconds_left() == pytest.approx(100)


def test_a_terminal_gets_a_bar_with_the_time_left(clock, monkeypatch):
    screen = io.StringIO()
    monkeypatch.setattr(meters, "console", Console(file=screen, force_terminal=True, width=100))
    meter = Meter("[bold]Attacking", [{"attacks": 100}] * 2)
    with never_silent("Working"), meter.shown(), meter.running(0):
        clock.wait(25)
        report_work("attacks", 25)
    assert "[bold]Attacking" in screen.getvalue() and "1/2, 0:01:40 left" in screen.getvalue()


def test_the_ticking_thread_runs_while_the_block_is_busy_and_ends_with_it(monkeypatch):
    monkeypatch.setattr(meters, "_TICK_S", 0.001)
    ticked, before = threading.Event(), threading.active_count()
    with meters.ticking(ticked.set):
        assert ticked.wait(60)
    assert threading.active_count() == before


def test_an_attack_reports_the_work_that_was_counted_for_it():
    attackers = {name: ATTACKERS[name] for name in ("nearest", "centroid", "colour")}
    [target] = Audit(ROWS, attackers).targets
    views, reports = Views(np.random.default_rng(0).random((40, 16, 16, 3), np.float32)), []
    counted = attack_work(views, target.problem, attackers)
    with work.reporting(reports.append):
        attack(views, target.problem, attackers, 0)
    assert reports[-1].done == pytest.approx(counted)
    assert len(reports) > 3 * 15  # five folds and ten pairs of them


def test_an_audit_of_one_surface_says_how_long_it_still_needs(clock):
    def slow(enrolled):
        clock.wait(20)
        return ATTACKERS["nearest"].enrol(enrolled)

    attacker = Attacker("vector", slow, "slow")
    values = np.random.default_rng(0).random((40, 8))
    Audit(ROWS, {"slow": attacker}, measures_risks=False).run([Surface("x", [lambda: values])])
    assert clock.time > 1500 and clock.longest_silence() <= 30
    left = [line for _, line in clock.lines if line.endswith("left")]
    assert len(set(left)) > 10


def test_a_rehearsal_takes_a_few_steps_and_a_real_run_reports_them_all():
    network, drawn, reports = torch.nn.Linear(1, 1), [], []

    def run():
        def loss():
            drawn.append(1)
            return network(torch.ones(1)).sum()

        optimise(network, loss, steps=50, recipe=Recipe(learning_rate=0.1), seed=0, description="")

    with rehearsing() as rehearsal:
        run()
    assert 2 <= len(drawn) <= 8 and rehearsal.training_s > 0
    with work.reporting(reports.append):
        run()
    assert reports[-1].expected == reports[-1].done == {"steps": 50}

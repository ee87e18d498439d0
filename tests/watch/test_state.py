"""What a monitor keeps: through an upgrade, beside other monitors, and on a failing disk."""

import shutil
import socket
import sqlite3
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from select import select
from types import SimpleNamespace

import pytest

from veilcam import InputError, watch
from veilcam.core.keys import key
from veilcam.formats import Event
from veilcam.formats.watch.reading import read_settings
from veilcam.watch import _run, _supervisor
from veilcam.watch.outputs import _outbox
from veilcam.watch.outputs._outbox import Outbox
from veilcam.watch.state import _database, _identity, _schema, _uptime
from veilcam.watch.state._folder import State

RELEASED = Path(__file__).parents[1] / "stored" / "watch-state"
DAY_S = 86_400


def fall(camera="hall", **more):
    return Event(type="start", label="fall", score=1, time=1, camera=camera, kind="alarm", **more)


class ScriptedCamera:
    """Each run plays the next step: a list of events, or a function."""

    def __init__(self, settings, *steps):
        self.settings, self.steps, self.lock = settings, list(steps), threading.RLock()
        self.detector = SimpleNamespace(
            kinds={"fall": "alarm"}, adopt=lambda event: None, peak=lambda label: None
        )
        self.source, self.analysed_s = SimpleNamespace(), 0

    def resume(self, reference, still_open):
        pass

    def check(self, tell):
        pass

    def run(self, tell, stop):
        step = self.steps.pop(0)
        for event in (step() or []) if callable(step) else step:
            tell(event)


def home(folder, text="", camera="hall", name="home.toml"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(
        f'page = false\n{text}\n[[camera]]\nname = "{camera}"\nsource = "webcam"\n', "utf-8"
    )
    return folder / name


def run(file, *steps, **options):
    settings = read_settings(file, options)
    return list(watch.watch(settings, [ScriptedCamera(settings.camera[0], *(steps or [[]]))]))


def falls(hook):
    return [body for body in hook.of("start") if body["label"] == "fall"]


@pytest.fixture(autouse=True)
def plain_notices(monkeypatch):
    monkeypatch.setattr(_run, "_notices", lambda *_: ())


@pytest.fixture
def clocks(monkeypatch):
    now = SimpleNamespace(wall=1.8e9, steady=50.0)
    fake = SimpleNamespace(time=lambda: now.wall, monotonic=lambda: now.steady)
    for module in (_outbox, _uptime):
        monkeypatch.setattr(module, "time", fake)
    monkeypatch.setattr(_uptime, "elapsed_s", fake.monotonic)

    def advance(seconds):
        now.wall, now.steady = now.wall + seconds, now.steady + seconds

    now.advance = advance
    return now


def test_a_crash_at_any_step_of_the_migration_loses_nothing(tmp_path, monkeypatch):
    file, steps = shutil.copy(RELEASED / "events.sqlite", tmp_path), _schema._TO_FORMAT_2
    connect = _database._connect

    def crashing_after(count):
        def migrate(database):
            for statement in steps[:count]:
                database.execute(statement)
            for name in ("events.sqlite", "events.sqlite-journal"):  # as a power cut leaves them
                shutil.copy(tmp_path / name, tmp_path / f"{count}{name}")
            raise KeyboardInterrupt

        return migrate

    def spilling(file, **options):
        (connection := connect(file, **options)).execute("PRAGMA cache_size = 1")
        return connection

    for count in range(1, len(steps) + 1):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(_database, "migrate", crashing_after(count))
            patch.setattr(_database, "_connect", spilling)
            Outbox(Path(file), {})
        with closing(Outbox(tmp_path / f"{count}events.sqlite", {"webhook 1": "new"})) as outbox:
            assert [one.event.label for one in outbox.queued("webhook 1")] == ["presence", "fall"]
            assert len(outbox.open_events("hall")) == 2 and not outbox.damaged


def test_released_default_state_goes_to_its_own_home_only(tmp_path, hook, eventually):
    released = tmp_path / "state" / "veilcam" / "home"
    shutil.copytree(RELEASED, released)
    with closing(sqlite3.connect(released / "events.sqlite")) as database, database:
        database.execute("UPDATE delivered SET receiver = ?", (key(hook.url + "/anne", 0),))
    bob, anne = (
        home(tmp_path / name, f'webhook = "{hook.url}/{name}"') for name in ("bob", "anne")
    )
    run(bob)
    assert not falls(hook)
    watch.send_test(read_settings(anne, {}))  # must not stand in the way
    hook.taken.clear()
    run(anne, lambda: eventually(lambda: hook.of("heartbeat")) and [])
    beat = hook.of("heartbeat")[0]
    assert beat["name"] == "home" != beat["monitor"]
    run(anne)
    assert [body["id"] for body in falls(hook)] == ["4880301b0b62464c934c6257c5947939"]
    state = State(read_settings(anne, {}))
    assert state.references() == {"hall": pytest.approx(0.2117, abs=1e-4)}
    assert all(path.stat().st_mode & 0o77 == 0 for path in [state.folder, *state.folder.iterdir()])


def test_two_homes_on_one_machine_get_only_their_own_falls(tmp_path, hook, monkeypatch):
    monkeypatch.setattr(_run, "_FLUSH_S", 0)
    anne, bob = (
        home(tmp_path / name, f'webhook = "{hook.url}/{name}"') for name in ("anne", "bob")
    )
    hook.status = 503
    [waiting] = run(anne, lambda: [*run(bob), fall()])  # both at once
    monkeypatch.setattr(_run, "_FLUSH_S", 30)
    hook.status = 200
    [other] = run(bob, [fall()])
    assert [body["id"] for body in falls(hook)] == [other.id]
    moved = anne.rename(tmp_path / "flat.toml")
    [later] = run(moved, [fall("kitchen")])
    assert {body["id"] for body in falls(hook)} == {other.id, waiting.id, later.id}
    assert later.monitor == waiting.monitor != other.monitor
    assert run(home(tmp_path / "anne"), [fall()])[0].monitor not in (later.monitor, other.monitor)
    home(tmp_path, f'webhook = "{hook.url}/edited"', "renamed", "flat.toml")
    assert watch.send_test(read_settings(moved, {}))[0].monitor == waiting.monitor


def test_two_machines_on_one_broker_share_no_topic(
    tmp_path, broker, subscribe, eventually, monkeypatch
):
    port = broker().port
    hub, file = subscribe(port), home(tmp_path, f'mqtt = "mqtt://127.0.0.1:{port}"')
    topics = []
    for machine, events in (("first", [fall()]), ("second", [])):
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / machine))
        before = len(hub.messages)

        def once_online(events=events, before=before):
            eventually(lambda: any(one.payload == b"online" for one in hub.messages[before:]))
            return events

        run(file, once_online)
        eventually(lambda: hub.on("/status")[-1] == "offline")
        topics.append({message.topic for message in hub.messages[before:]})
    assert all(topics) and topics[0].isdisjoint(topics[1])
    late = subscribe(port)
    eventually(lambda: sorted(late.on("/hall/fall/state")) == ["OFF", "ON"])
    run(file, [fall()], name="home")
    eventually(lambda: "ON" in hub.on("veilcam/home/hall/fall/state"))


def test_a_cloned_card_gets_an_id_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(_identity, "_SERIAL_NUMBER", serial := tmp_path / "serial")
    found = []
    for number in ("1", "1", "2"):
        serial.write_text(number)
        found.append(run(home(tmp_path), [fall()])[0].monitor)
    assert found[0] == found[1] != found[2]


def test_any_name_has_a_state_of_its_own(tmp_path):
    names = ["home", "Home", "..", "a/b", "居" * 64, "居" * 63 + "間"]
    for name in names:
        run(home(tmp_path, camera=name), [fall(name)], name=name, log=tmp_path / "logs")
    run(home(tmp_path, name="é" * 100 + ".toml"))
    folders = {folder.name.lower() for folder in (tmp_path / "state" / "veilcam").iterdir()}
    assert len(folders) == len(names) + 1 and "home" in folders
    assert len(list((tmp_path / "logs").iterdir())) == len(names)


@pytest.mark.parametrize("name", ["events.sqlite", "references.json", "identity.json"])
def test_a_damaged_file_is_kept_aside_and_reported(tmp_path, hook, name):
    (state := tmp_path / "kept").mkdir()
    (state / name).write_text("damaged " * 40)
    file = home(tmp_path, f'state = "kept"\nwebhook = "{hook.url}"')
    run(file, [fall()])
    assert {body["label"] for body in hook.of("start")} == {"state-damaged", "fall"}
    assert [file.read_text() for file in state.glob(f"{name}.damaged-*")] == ["damaged " * 40]
    assert [(event.label, event.type) for event in run(file)] == [("state-damaged", "end")]


def test_a_waiting_alarm_is_rescued_from_beside_a_damaged_row(tmp_path):
    file = Path(shutil.copy(RELEASED / "events.sqlite", tmp_path))
    file.write_bytes(file.read_bytes().replace(b'"label":"presence"', b"\xff" * 18))
    with closing(Outbox(file, {"webhook 1": "key"})) as outbox:
        assert outbox.damaged and not outbox.trouble
        assert [one.event.label for one in outbox.queued("webhook 1")] == ["fall"]


def test_a_newer_state_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "events.sqlite")) as database:
        database.execute("PRAGMA user_version = 3")
    (tmp_path / "references.json").write_text('{"format": 2}')
    for name in ("events.sqlite", "references.json"):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(InputError, match=f"{name}: format . is from a newer veilcam"):
            run(home(tmp_path, 'state = "."'))
        assert (tmp_path / name).read_bytes() == before
        (tmp_path / name).unlink()


def test_it_watches_and_says_so_when_no_state_can_be_written(tmp_path, hook):
    (tmp_path / "state").write_text("not a folder")
    file = home(tmp_path, f'webhook = "{hook.url}"')
    first, second = (run(file, [fall()]) for _ in range(2))
    assert {body["label"] for body in hook.of("start")} == {"storage-failed", "fall"}
    assert first[0].monitor == second[0].monitor


def test_what_a_full_disk_refused_is_saved_later(tmp_path):
    events = [fall("a"), fall("b", detail="long " * 5000), fall("c")]
    with closing(Outbox(tmp_path / "outbox", {"log": "log"})) as outbox:
        outbox.add(events[0])
        outbox._database.read("PRAGMA max_page_count = 1")
        outbox.add(events[1])
        assert "full" in outbox.trouble
        assert [one.event for one in outbox.queued("log")] == events[:2]
        outbox.return_to_disk()
        outbox.add(events[2])
        assert not outbox.trouble and not outbox.damaged
    with closing(Outbox(tmp_path / "outbox", {"log": "log"})) as outbox:
        assert outbox.history()[::-1] == outbox.open_events() == events


def test_another_program_that_reads_the_outbox_loses_no_event(tmp_path, monkeypatch):
    monkeypatch.setattr(_database, "_BUSY_S", 0)
    with closing(Outbox(tmp_path / "outbox", {"log": "log"})) as outbox:
        outbox.add(fall())
        with closing(sqlite3.connect(tmp_path / "outbox")) as reader:
            reader.executescript("BEGIN; SELECT * FROM events")
            outbox.add(fall())
            outbox.return_to_disk()
            assert "locked" in outbox.trouble
    with closing(Outbox(tmp_path / "outbox", {"log": "log"})) as outbox:
        assert len(outbox.queued("log")) == 2


@pytest.mark.parametrize("lock", ["BEGIN EXCLUSIVE", "BEGIN; SELECT * FROM events"])
def test_a_lock_at_the_start_is_no_damage_and_holds_no_alarm_back(tmp_path, monkeypatch, lock):
    monkeypatch.setattr(_database, "_BUSY_S", 0)
    file = Path(shutil.copy(RELEASED / "events.sqlite", tmp_path))
    with closing(sqlite3.connect(file)) as other:
        other.executescript(lock)
        outbox = Outbox(file, {"webhook 1": "key"})
        outbox.add(fall())
        waiting = outbox.queued("webhook 1")
        assert [one.event.label for one in waiting] == ["presence", "fall", "fall"]
        assert "locked" in outbox.trouble and not outbox.damaged
    outbox.close()
    with closing(Outbox(file, {"webhook 1": "key"})) as outbox:
        assert outbox.queued("webhook 1") == waiting
    assert list(tmp_path.iterdir()) == [file]


def test_waiting_events_follow_their_receiver_through_edits_of_the_list(tmp_path):
    def waiting(**receivers):
        with closing(Outbox(tmp_path / "outbox", receivers)) as outbox:
            found = [len(outbox.queued(name)) for name in receivers]
            outbox.add(fall())
            return found

    with closing(Outbox(tmp_path / "outbox", {"first": "a", "second": "b"})) as outbox:
        outbox.add(fall())
        outbox.dequeue("first", [1])
    assert waiting(first="b") == [1]
    assert waiting(first="a", second="b") == [0, 2]
    assert waiting() == []
    assert waiting(first="b", second="a") == [4, 2]


def test_only_what_is_truly_old_and_delivered_is_forgotten(tmp_path, clocks):
    events = [fall(), fall(), fall(at=datetime(1970, 1, 2, tzinfo=UTC))]
    with closing(Outbox(tmp_path / "outbox", {"mqtt": "mqtt"})) as outbox:
        for event, days in zip(events, (1, 7, 1), strict=True):
            outbox.add(event)
            clocks.advance(days * DAY_S)
        outbox.dequeue("mqtt", [1, 3])
        clocks.wall += 999 * DAY_S
        outbox.prune(7 * DAY_S)
        assert outbox.history() == events[:0:-1]
    clocks.wall += 999 * DAY_S
    with closing(Outbox(tmp_path / "outbox", {"mqtt": "mqtt"})) as outbox:
        outbox.dequeue("mqtt", [2])
        outbox.prune(7 * DAY_S)
        assert outbox.history() == events[2:]


def test_every_period_without_watching_is_recorded(clocks):
    outbox = Outbox(None, {})
    _uptime.Uptime(outbox).stop()
    clocks.advance(600)
    uptime = _uptime.Uptime(outbox)
    clocks.advance(60)
    uptime.tick()
    clocks.steady = 0  # a power cut, after which the date is wrong until the network is up
    uptime = _uptime.Uptime(outbox)
    clocks.wall += 8 * 3600
    uptime.tick()
    assert [(gap.reason, gap.end - gap.start) for gap in outbox.gaps()] == [
        ("crashed", timedelta(hours=8)),
        ("paused", timedelta(minutes=1)),
        ("stopped", timedelta(minutes=10)),
    ]


def test_only_the_alarms_of_a_renamed_camera_stay_open(tmp_path):
    dark = fall().model_copy(update={"label": "dark", "kind": "health"})
    alarm, _ = run(home(tmp_path, 'state = "kept"'), [fall(), dark])
    [ended] = run(home(tmp_path, 'state = "kept"', "renamed"))
    assert (ended.label, ended.type) == ("dark", "end")
    with closing(Outbox(tmp_path / "kept" / "events.sqlite", {})) as outbox:
        assert outbox.open_events() == [alarm]


def test_a_camera_that_crashes_is_started_again(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(_run, "_FIRST_RESTART_S", 0)
    assert [event.label for event in run(home(tmp_path), lambda: 1 / 0, [fall()])] == ["fall"]
    assert "ZeroDivisionError" in caplog.text


def test_systemd_hears_from_it_only_while_the_checks_run(tmp_path, monkeypatch):
    monkeypatch.setattr(_supervisor, "_TURN_S", 0.01)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOTIFY_SOCKET", "systemd")
    settings, stuck = read_settings(home(tmp_path), {}), threading.Event()

    def hang(tell):
        stuck.set()
        with camera.lock:
            pass

    def listen():
        assert [systemd.recv(99) for _ in range(2)] == [b"WATCHDOG=1", b"READY=1"]
        assert systemd.recv(99) == b"WATCHDOG=1"
        with camera.lock:
            camera.check = hang
            stuck.wait()
            while select([systemd], [], [], 0)[0]:
                systemd.recv(99)
            assert not select([systemd], [], [], 0.2)[0]

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("systemd")
        systemd.settimeout(30)
        camera = ScriptedCamera(settings.camera[0], listen, lambda: pytest.fail("it was fed"))
        assert list(watch.watch(settings, [camera])) == []

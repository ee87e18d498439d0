"""What a person is told and when, on a loopback receiver and a clock that the test turns."""

import json
import logging
import random
import subprocess
import sys
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
import requests

from veilcam import InputError
from veilcam.formats import Event
from veilcam.formats.watch import WatchSettings
from veilcam.watch._words import headline
from veilcam.watch.detection._health import FAULTS
from veilcam.watch.outputs._delivery import Refused, RetryLater
from veilcam.watch.outputs._outbox import Outbox
from veilcam.watch.outputs._site import MONITOR, OWN_LABELS, Site
from veilcam.watch.outputs.notify import notifiers
from veilcam.watch.outputs.notify._memory import Clock

KINDS = {"fall": "alarm", "person-down": "alarm", "presence": "activity", "up-again": "activity"}
MINUTE, HOUR = 60, 3600


@pytest.fixture(autouse=True)
def two_hours_east(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EET-2")
        time.tzset()
        yield
    time.tzset()


class Home(Clock):
    """Cameras' events, two phones, and a delivery that offers each event until it is taken."""

    def __init__(self, web):
        self.seconds, self.ahead_s, self.requests = 0.0, 0.0, 0
        self.got, self.status, self.headers = {"first": [], "second": []}, {}, {}
        self.address = web(lambda request: self._answer(request)).removeprefix("http://")
        self.outbox = Outbox(None, {})

    def start(self, first="json://{}/first", room="bathroom", **camera):
        values = {
            "name": "home",
            "camera": {"name": room, "source": "-"} | camera,
            "notify": [first.format(self.address)],
            "second_contact": [f"json://{self.address}/second"],
        }
        self.room, self.site = room, Site("home", {room: KINDS}, self.outbox)
        self.site.analysed_s, self.boot_s = lambda _: 0.0, self.seconds
        self.outputs = notifiers(WatchSettings.checked(values, "test"), self.site, self)
        self.queues = [[], []]
        return self

    def monotonic_s(self):
        return self.seconds - self.boot_s

    def now(self):
        return datetime(2026, 3, 5, 6, tzinfo=UTC) + timedelta(seconds=self.seconds + self.ahead_s)

    def event(self, label="fall", change="start", **more):
        values = {"camera": self.room, "kind": KINDS.get(label, "health"), "at": self.now()}
        return Event(type=change, label=label, score=0.97, time=2.6, **values | more)

    def happens(self, *arguments, **more):
        self.outbox.add(event := self.event(*arguments, **more))
        for output, queue in zip(self.outputs, self.queues, strict=True):
            queue += [event] * output.wants(event)
        self.wait(0)
        return event

    def clear(self):
        return self.happens("fall", "end", detail="Cleared on the status page.")

    def wait(self, seconds, step_s=10):
        until_s = self.seconds + seconds
        while True:
            for output, queue in zip(self.outputs, self.queues, strict=True):
                with suppress(OSError):
                    while queue:
                        with suppress(Refused):
                            output.send(queue[0])
                        queue.pop(0)
                with suppress(OSError):
                    output.idle()
            if self.seconds >= until_s:
                return
            self.seconds = min(self.seconds + step_s, until_s)

    def texts(self, who="first"):
        return [body["message"] for body in self.got[who]]

    def minutes(self, who="first"):
        return [round(body["at_s"] / MINUTE) for body in self.got[who]]

    def _answer(self, request):
        who = "second" if "second" in request.path else "first"
        body = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        if (status := self.status.get(who, 200)) == 200:
            self.got[who].append(body | {"at_s": self.seconds, "headers": request.headers})
        self.requests += 1
        request.send_response(status)
        for name, value in (self.headers | {"Content-Length": "0"}).items():
            request.send_header(name, value)
        request.end_headers()


@pytest.fixture
def home(web):
    home = Home(web)
    yield home
    home.outbox.close()


def test_an_alarm_repeats_for_an_hour_whatever_the_date_does_and_then_to_a_second_contact(home):
    home.start().site.link = "http://192.168.1.9:8321/"
    home.happens("presence")
    home.happens()
    for home.ahead_s in (0, -5 * HOUR, 30 * HOUR, 0):
        home.wait(25 * MINUTE)
    assert home.texts()[0] == (
        "bathroom: Someone may have fallen (at 08:00). Please check on them now.\n"
        "http://192.168.1.9:8321/"
    )
    assert home.minutes() == list(range(0, 61, 5))
    assert home.minutes("second") == list(range(15, 61, 5))
    assert ["last reminder" in text for text in home.texts()] == [False] * 12 + [True]


def test_staying_down_takes_over_the_reminders_and_does_not_put_off_the_second_contact(home):
    home.start().happens()
    home.wait(2 * MINUTE)
    home.happens("person-down", detail="After a fall.")
    home.wait(2 * HOUR)
    assert home.minutes() == [0, *range(2, 63, 5)]
    assert home.minutes("second") == list(range(15, 61, 5))
    assert all("on the floor" in text for text in home.texts()[1:] + home.texts("second"))
    home.happens("person-down", "end", detail="Cleared on the status page.")
    home.happens("fall", "end", detail="Cleared together with person-down.")
    assert ["acknowledged it on" in text for text in home.texts()[-2:]] == [False, True]


@pytest.mark.parametrize("was_down", [False, True])
def test_getting_up_is_told_once_and_the_fall_is_then_recalled_calmly(home, was_down):
    home.start().happens()
    if was_down:
        home.happens("person-down")
    home.wait(MINUTE)
    home.got["first"].clear()
    if was_down:
        home.happens("person-down", "end", detail="They got up.")
    home.happens("up-again")
    home.wait(10 * MINUTE)
    home.start().wait(2 * HOUR)
    assert home.minutes() == [1, 15, 30, 45, 60] and home.minutes("second") == [15, 30, 45, 60]
    assert ("no longer on the floor" if was_down else "up and moving again") in home.texts()[0]
    assert all("still look in on them" in text for text in home.texts())
    assert not any("ALARM" in body["title"] for got in home.got.values() for body in got)


def test_whoever_was_told_hears_of_the_acknowledgement_and_of_its_undoing(home):
    home.start().happens()
    home.wait(6 * MINUTE)
    home.clear()
    home.wait(14 * MINUTE)
    assert home.minutes() == [0, 5, 6] and not home.got["second"]
    assert "acknowledged it on the status page" in home.texts()[-1]

    home.happens()
    home.wait(14 * MINUTE)
    home.happens()  # a second fall
    home.wait(2 * MINUTE)
    end = home.clear()
    home.wait(MINUTE)
    home.happens(refers_to=end.id)
    home.wait(5 * MINUTE)
    assert home.minutes()[3:] == [20, 25, 30, 34, 36, 37, 42]
    assert home.minutes("second") == [35, 36, 37, 42]
    assert "opened again" in home.texts("second")[2]


def test_restarts_neither_repeat_nor_put_off_a_reminder(home):
    home.start().happens()
    for _ in range(11):
        home.start().wait(MINUTE)
    assert home.minutes() == [0, 5, 10]
    home.seconds += 22 * MINUTE
    home.start().wait(8 * MINUTE)
    assert home.minutes()[3:] == [33, 40] and home.minutes("second") == [33, 38]
    home.seconds += 9 * HOUR
    home.start().wait(20 * MINUTE)
    assert len(home.texts()) == 6 and "last reminder" in home.texts()[-1]


def test_an_alarm_that_was_open_before_the_address_was_added_is_told(home):
    home.room = "a camera that has been renamed"
    home.outbox.add(home.event())
    home.start().wait(MINUTE)
    assert len(home.texts()) == 1 and "renamed" in home.texts()[0] and not home.got["second"]


@pytest.mark.parametrize("status", [503, 403])
def test_the_second_contact_stands_in_for_one_that_cannot_be_reached(home, status):
    home.start().status["first"] = status
    home.happens()
    home.happens("dark")
    home.wait(50)
    alarm, problem = sorted(home.texts("second"), key=lambda text: "dark" in text)
    assert "could not be reached" in alarm and "too dark" in problem
    home.status.clear()
    home.wait(5 * MINUTE)
    assert sorted("fallen" in text for text in home.texts()) == [False] + [True] * (
        1 + (status == 503)
    )


def test_a_late_alarm_says_so_and_still_gets_its_reminders(home):
    home.start().status["first"] = 503
    home.happens()
    home.seconds += 20 * HOUR
    home.status.clear()
    home.wait(10 * MINUTE)
    assert "(at 08:00 on 5 March). This message was delayed." in home.texts()[0]
    assert home.minutes() == [1200, 1205, 1210]


def test_an_alarm_that_keeps_starting_does_not_use_up_the_day(home):
    home.start()
    for _ in range(180):
        home.happens()
        home.wait(MINUTE, MINUTE)
    assert len(home.texts()) <= 5 + 12 + 4
    assert max(later - first for first, later in pairwise([*home.minutes(), 180])) <= 30


def test_answers_are_told_apart_and_a_pause_is_kept(home):
    first, event = home.start("json://{}/first?retry=3").outputs[0], home.event()
    home.status["first"] = 401
    for _ in range(2):  # a refused alarm is offered again, and must not pass for sent
        with pytest.raises(Refused, match="401"):
            first.send(event)
    home.status["first"], home.headers = 429, {"Retry-After": "120"}
    with pytest.raises(RetryLater) as raised:
        first.send(event)
    assert raised.value.seconds == 120
    home.status.clear()
    home.seconds += 119
    with pytest.raises(RetryLater):
        first.send(home.event("dark"))
    assert first.send(home.event(camera="hall"))  # a new alarm waits for no other's pause
    home.seconds += 2
    assert first.send(home.event("dark")) and home.requests == 5


def test_a_host_programs_own_requests_are_left_alone(home):
    home.start().status["first"] = 429
    home.happens()
    assert requests.post(f"http://{home.address}/first", json={}, timeout=30).status_code == 429


@pytest.mark.parametrize(("query", "priority"), [("", "high"), ("?priority=max", "max")])
def test_only_alarms_are_urgent_on_ntfy(home, query, priority):
    home.start("ntfy://{}/topic" + query).happens()
    home.happens("blocked", occupied=True)
    assert [body["headers"]["X-Priority"] for body in home.got["first"]] == [priority, None]
    assert "Someone was in the room" in home.texts()[1]
    assert not home.got["first"][0]["headers"]["X-Icon"]


def test_names_stay_text(home, monkeypatch):
    from apprise.plugins.discord import NotifyDiscord

    name = "**Gran's** <!here>\n@everyone [a](b) \\n :cat: my_room"
    home.start(room=name).happens()
    assert home.texts()[0].replace("\N{ZERO WIDTH SPACE}", "").startswith(name.replace("\n", " "))
    monkeypatch.setattr(NotifyDiscord, "notify_url", f"http://{home.address}")
    home.start(f"discord://{'1' * 18}/{'a' * 64}", room=name).happens()
    chat = home.got["first"][-1]["content"]
    assert "Gran's" in chat and "my_room" in chat and "(at 08:00)" in chat
    assert not any(mark in chat for mark in ("*", "<", "@e", "[", "\\", ":cat:"))


def test_no_secret_is_logged_or_echoed(home, caplog, free_port):
    caplog.set_level(1)
    for url in ("nothing://s3cret", "https://127.0.0.1/s3cret", "ntfy://127.0.0.1:9/s3cret!"):
        with pytest.raises(InputError, match="notify") as raised:
            home.start(url)
        assert "s3cret" not in str(raised.value)
    home.start("ntfy://{}/s3cret").happens()
    home.start("json://{}/s3cret").happens()
    with pytest.raises(OSError, match=r"^it cannot be reached$"):
        home.start(f"form://127.0.0.1:{free_port()}/s3cret").outputs[0].send(home.event("dark"))
    assert len(home.texts()) == 2 and "s3cret" not in caplog.text
    logging.getLogger("apprise").warning("a program's own use")
    assert "own use" in caplog.text


def test_a_camera_that_keeps_dropping_is_told_once_and_again_if_it_stays_down(home):
    home.start()
    for _ in range(3):
        home.happens("stream-lost")
        home.wait(2)
        home.happens("stream-lost", "end")
    home.happens("unstable")
    home.wait(6 * MINUTE)
    assert len(home.texts()) == 1 and "unstable" in home.texts()[0]
    home.happens("stream-lost")
    home.wait(25, 1)
    assert "not answering" in home.texts()[1]
    home.happens("stream-lost", "end")
    home.wait(5 * MINUTE)
    home.happens("unstable", "end")
    home.start().wait(5 * MINUTE)
    assert len(home.texts()) == 3 and "being watched, but a fall" in home.texts()[2]
    assert not home.got["second"]


@pytest.mark.parametrize("longest_s", [2 * MINUTE, 20 * MINUTE, 2 * HOUR])
def test_a_day_of_faults_is_few_messages_and_never_a_false_all_clear(home, longest_s):
    draw = random.Random(longest_s)
    home.start().outputs.pop()
    home.queues.pop()
    while home.seconds < 24 * HOUR:
        home.happens(label := draw.choice(["stream-lost", "dark", "frozen"]))
        home.wait(30, 15)
        assert home.got["first"][-1]["type"] == "warning" and "ended" not in home.texts()[-1]
        home.wait(draw.uniform(0, longest_s), 5 * MINUTE)
        home.happens(label, "end")
        home.wait(draw.uniform(0, longest_s), 5 * MINUTE)
    assert len(home.texts()) < 50
    home.wait(5 * HOUR, HOUR)
    assert "being watched" in home.texts()[-1]


@pytest.mark.parametrize(
    ("occupied", "bed", "told"), [(False, False, False), (True, True, False), (True, False, True)]
)
def test_expected_darkness_is_told_only_if_it_is_worrying(home, occupied, bed, told):
    home.start(dark_hours="22:00-09:00", ignore=[[0, 0.5, 0.4, 1]] * bed)
    home.happens("dark", occupied=occupied)
    home.wait(59 * MINUTE, MINUTE)
    assert len(home.texts()) == told
    home.wait(2 * MINUTE)
    [text] = home.texts()
    assert ("(at 08:00). Someone was in the room" if told else "dark to see (since 08:00)") in text


def test_the_monitors_own_fault_is_told(home):
    home.start().site.link = "http://127.0.0.1:8321/"  # which no phone could open
    home.happens("storage-failed", camera=MONITOR)
    assert "cannot write to its disk" in home.texts()[0] and "http" not in home.texts()[0]


def test_every_health_label_has_words_of_its_own(home):
    home.room = "bathroom"
    assert not [label for label in (*FAULTS, *OWN_LABELS) if '"' in headline(home.event(label))]


def test_an_alarm_passes_a_health_notice_that_hangs(opened, web, home, eventually):
    asked, released, home.room = [], threading.Event(), "camera"

    def answer(request):
        asked.append(json.loads(request.rfile.read(int(request.headers["Content-Length"]))))
        if asked[-1]["type"] == "warning":
            released.wait(60)
        request.send_response(200)
        request.end_headers()

    with opened(notify=web(answer).replace("http", "json") + "/?rto=60") as outputs:
        outputs.publish(home.event("dark"))
        eventually(lambda: asked)
        assert outputs.workers[0].last_success is None
        fall = outputs.site.publish(home.event())
        eventually(lambda: outputs.workers[0].last_success)
        released.set()
        outputs.site.clear(fall.id, "in Home Assistant")
        eventually(lambda: len(asked) == 3)
    assert [body["type"] for body in asked] == ["warning", "failure", "success"]


def test_a_second_fall_passes_an_acknowledgement_that_hangs(home, web, eventually):
    asked, released = [], threading.Event()

    def answer(request):
        asked.append(json.loads(request.rfile.read(int(request.headers["Content-Length"])))["type"])
        if asked[-1] == "success":
            released.wait(60)
        request.send_response(200)
        request.end_headers()

    fall = home.start(web(answer).replace("http", "json") + "/?rto=60").happens()
    home.outbox.add(end := home.event("fall", "end", refers_to=fall.id))
    (hanging := threading.Thread(target=home.outputs[0].send, args=(end,))).start()
    eventually(lambda: "success" in asked)
    home.happens()
    assert hanging.is_alive() and asked == ["failure", "success", "failure"]
    released.set()
    hanging.join()
    home.wait(5 * MINUTE, MINUTE)
    assert asked[3:] == ["failure"]  # its reminder


def test_a_clip_with_one_fall_gives_one_sentence_each_time(cli, home, covered_fall):
    for runs in (1, 2):
        status, _, err = cli("watch", covered_fall, "--notify", f"json://{home.address}/first")
        assert status == 0, err
        assert len(home.texts()) == runs
    assert "may have fallen" in home.texts()[1] and not {"{", "/"} & set(home.texts()[1])


def test_apprise_is_not_loaded_without_an_address():
    code = "import sys, veilcam.watch.outputs.notify; sys.exit('apprise' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)

"""Delivery to webhooks and logs, against the real thing on loopback."""

import json
import random
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

import veilcam
from veilcam.formats import Event
from veilcam.formats.watch import WebhookSettings
from veilcam.watch.outputs import _queue
from veilcam.watch.outputs._delivery import DeliveryWorker, Output
from veilcam.watch.outputs._outbox import Outbox
from veilcam.watch.outputs._queue import Message, MessageQueue, Refused, RetryLater
from veilcam.watch.outputs._webhook import Webhook, retry_after_s, service_for_people

CAMERA = "Gran's <b>bath/#+"
KINDS = {"fall": "alarm", "presence": "activity", "stream-lost": "health"}


def event(label="fall", change="start", camera=CAMERA, **more):
    return Event(
        type=change, label=label, score=0.9, time=1, camera=camera, kind=KINDS[label], **more
    )


def ids(bodies):
    return [body["id"] for body in bodies if "id" in body]


@pytest.mark.parametrize("status", [503, 404])
def test_events_outlast_a_wrong_address_and_arrive_in_order(
    opened, hook, eventually, monkeypatch, status
):
    monkeypatch.setattr(_queue, "_HANGING_S", 600)
    falls = [event(), event(change="end"), event()]
    hook.status, events = status, [event("presence"), *falls]
    with opened(webhook={"url": hook.url + "-typo", "heartbeat_s": 0}) as outputs:
        for one in events:
            outputs.publish(one)
        eventually(lambda: {events[0].id, falls[0].id, falls[2].id} <= set(ids(hook.refused)))
        assert str(status) in outputs.workers[0].trouble
        assert outputs.workers[0].last_success is None
    assert falls[1].id not in ids(hook.refused)  # an end waits for its start
    hook.status = 200
    with opened(webhook={"url": hook.url, "headers": {"X-Key": "k3y"}}) as outputs:
        [worker] = outputs.workers
        eventually(lambda: len(hook.taken) == 5 and not worker.busy)
        assert worker.last_success and not worker.set_aside and not worker.trouble
    taken = [body for body in hook.taken if body.get("label") == "fall"]
    assert ids(taken) == [fall.id for fall in falls]
    assert taken[1]["refers_to"] == taken[0]["headers"]["Idempotency-Key"] == falls[0].id
    assert taken[0]["headers"]["X-Key"] == "k3y"
    assert hook.of("heartbeat")[0]["open"] == {CAMERA: ["presence", "fall"]}


@pytest.mark.parametrize("status", [400, 500, 429, "hangs"])
def test_a_fall_passes_whatever_else_the_receiver_will_not_take(
    opened, hook, eventually, monkeypatch, status
):
    monkeypatch.setattr(_queue, "_FIRST_WAIT_S", 600)
    monkeypatch.setattr("veilcam.watch.outputs._webhook._TIMEOUT_S", 600)
    seen, released = [], threading.Event()

    def answer(body):
        seen.append(body.get("label"))
        if body.get("label") == "fall":
            return 200
        return 200 * released.wait(60) if status == "hangs" else status

    hook.status, hook.headers = answer, {"Retry-After": "600"} if status == 429 else {}
    with opened(webhook=hook.url) as outputs:
        eventually(lambda: seen)  # the heartbeat
        outputs.publish(presence := event("presence"))
        [worker] = outputs.workers
        eventually(lambda: "presence" in seen and (status != 400 or worker.set_aside))
        outputs.publish(event("stream-lost"))
        outputs.publish(fall := event())
        assert ids(eventually(lambda: hook.taken)) == [fall.id]
        released.set()
    if status == 400:
        assert seen.count("presence") == 1
        with opened(webhook=hook.url) as outputs:
            aside = eventually(lambda: outputs.workers[0].set_aside)[-1]
            assert (aside.event.id, aside.reason) == (presence.id, "it answered 400")


def test_a_webhook_that_refuses_presence_gets_a_recorded_fall(covered_fall, hook):
    hook.status = lambda body: 200 if body.get("label") == "fall" else 400
    events = list(veilcam.run_watch(covered_fall, webhook=hook.url))
    assert ids(hook.taken) == [one.id for one in events if one.label == "fall"] != []
    assert [body.get("label") for body in hook.refused].count("presence") == 1


def test_an_end_that_lands_after_a_second_fall_is_put_right(opened, hook, eventually, monkeypatch):
    monkeypatch.setattr(_queue, "_HANGING_S", 0)
    hanging, released = threading.Event(), threading.Event()

    def answer(body):
        if body["type"] == "end":
            hanging.set()
            released.wait(60)
        return 200

    hook.status = answer
    with opened(webhook={"url": hook.url, "heartbeat_s": 0}) as outputs:
        outputs.publish(event())
        outputs.publish(event(change="end"))
        eventually(hanging.is_set)
        outputs.publish(second := event())
        eventually(lambda: second.id in ids(hook.taken))
        released.set()
        eventually(lambda: len(hook.taken) == 4)
    assert [body["type"] for body in hook.taken] == ["start", "start", "end", "start"]
    assert hook.taken[-1]["id"] == second.id


@pytest.mark.parametrize("refuses", [False, True])
def test_no_mix_of_failures_loses_an_event_or_leaves_a_wrong_state(refuses):
    failures = [None, OSError("down"), RetryLater("later", 20), *[Refused("no")] * refuses]
    for seed in range(30):
        chance, queue, events = random.Random(seed), MessageQueue(), []
        taken, refused = [], set()
        for now_s in range(0, 1500, 3):
            if now_s < 300 and chance.random() < 0.4:
                label, camera = chance.choice(["fall", "stream-lost"]), chance.choice("ab")
                earlier = [one.type for one in events if (one.label, one.camera) == (label, camera)]
                ends = earlier[-1:] == ["start"] and chance.random() < 0.7
                events.append(event(label, "end" if ends else "start", camera))
                queue.add(Message(number=len(events), event=events[-1], due_s=now_s))
            for _, message in list(queue.ready(now_s)):
                if failure := now_s < 300 and chance.choice(failures):
                    queue.failed(message, failure, now_s)
                    refused |= {message.event.id} if message.refusal else set()
                else:
                    queue.taken(message)
                    taken.append(message.event)
        assert not list(queue)
        assert {one.id for one in taken} | refused == {one.id for one in events}
        raised, heard = (
            {(one.camera, one.label): one.type for one in some} for some in (events, taken)
        )
        assert heard == raised


def test_a_fall_that_a_second_one_passed_still_arrives_after_a_restart(opened, hook, eventually):
    first, end, second = event(), event(change="end"), event()
    hook.status = lambda body: 200 if body["id"] == second.id else 503
    webhook = {"url": hook.url, "heartbeat_s": 0}
    with opened(webhook=webhook) as outputs:
        for one in (first, end, second):
            outputs.publish(one)
        eventually(lambda: outputs.workers[0].last_success)
    hook.status = 200
    with opened(webhook=webhook) as outputs:
        eventually(lambda: not outputs.workers[0].busy)
    assert list(dict.fromkeys(ids(hook.taken))) == [second.id, first.id, end.id]
    assert hook.taken[-1]["id"] == second.id


def test_retry_after_holds_everything_but_a_new_alarm():
    queue = MessageQueue()
    presence, lost, fall = (
        Message(number=number, event=event(label))
        for number, label in enumerate(["presence", "stream-lost", "fall"])
    )
    for message in (presence, lost, fall):
        queue.add(message)

    def ready(now_s):
        return [message for _, message in queue.ready(now_s)]

    queue.failed(presence, RetryLater("busy", 60), 0)
    assert ready(1) == [fall]
    queue.failed(fall, RetryLater("busy", 90), 1)
    assert (ready(61), ready(90), ready(91)) == ([], [], [presence, lost, fall])


@pytest.mark.parametrize(
    ("given", "seconds"),
    [("7", 7), ("Sun, 06 Nov 1994 08:51:37 GMT", 120), ("Sun Nov  6 08:50:37 1994", 60)]
    + [(nonsense, 0) for nonsense in ("", "-3", "nan", "soon", "Sat, 05 Nov 1994 08:00:00 GMT")],
)
def test_retry_after_is_seconds_or_a_date(given, seconds):
    assert retry_after_s({"Retry-After": given, "Date": "Sun, 06 Nov 1994 08:49:37 GMT"}) == seconds


def test_a_fault_in_an_output_is_shown_and_tried_again(eventually):
    class Faulty(Output):
        broken = True

        def send(self, event):
            if self.broken:
                raise KeyError("oops")

    with closing(Outbox(None, {"faulty": "key"})) as outbox:
        outbox.add(event())
        worker = DeliveryWorker("faulty", Faulty(), outbox)
        eventually(lambda: "KeyError" in worker.trouble)
        worker.output.broken = False
        eventually(lambda: worker.last_success)
        worker.stop()


def test_a_heartbeat_goes_to_its_own_address_while_the_checks_run(opened, hook, eventually):
    own = {"url": hook.url, "heartbeat_url": hook.url.replace("127.0.0.1", "localhost")}
    with opened() as outputs:
        outputs.publish(event("stream-lost"))
    with opened(webhook=own | {"headers": {"X-Key": "k3y"}}) as outputs:
        [beat] = eventually(lambda: hook.of("heartbeat"))
        outputs.site.checked_s -= 60
        stalled = Webhook(WebhookSettings(**own), outputs.site, "home")
        with closing(stalled):
            assert stalled.idle() is False and len(hook.taken) == 1
    assert not beat["watching"] and beat["headers"]["Host"].startswith("localhost")
    assert "X-Key" not in beat["headers"] and "open" not in beat


def test_messaging_services_are_known_by_their_address():
    found = {
        "https://ntfy.sh/topic": "ntfy",
        "http://ntfy.example.org/topic": "ntfy",
        "https://discord.com/api/webhooks/1/a": "Discord",
        "https://hooks.slack.com/services/a/b/c": "Slack",
        "https://example.org/ntfy.sh/hooks.slack.com/": None,
    }
    assert {url: service_for_people(url) for url in found} == found


def test_clearing_names_one_alarm_and_can_be_undone_after_a_restart(opened):
    with opened() as outputs:
        first, second = outputs.site.publish(event()), outputs.site.publish(event())
        assert outputs.site.clear(first.id, "here") == ("superseded", second)
        status, end = outputs.site.clear(second.id, "here")
        assert (status, end.refers_to, end.detail) == ("cleared", second.id, "Cleared here.")
    with opened(labels={"renamed": KINDS}) as outputs:
        assert outputs.site.clear(second.id, "here") == ("already-cleared", end)
        status, again = outputs.site.undo(end.id)
        assert (status, again.refers_to) == ("reopened", end.id)
        assert outputs.site.undo(end.id) == ("already-open", again)
        assert outputs.site.undo(again.id) == ("unknown", None)
        assert outputs.outbox.open_events() == [again]


def log_of(days_ago):
    return f"events-{datetime.now(UTC).date() - timedelta(days_ago)}.jsonl"


def test_old_logs_go_and_nothing_else_does(opened, tmp_path, eventually):
    (folder := tmp_path / "logs").mkdir()
    names = [log_of(8), log_of(7), log_of(0), "events-mine.jsonl"]
    for name in names:
        (folder / name).write_text('{"cut off')
    with opened(log=folder, keep_days=7) as outputs:
        alarm = outputs.site.publish(event())
        eventually(lambda: alarm.id in (folder / names[2]).read_text())
    assert {file.name for file in folder.iterdir()} == set(names[1:])
    assert Event.model_validate_json((folder / names[2]).read_text().splitlines()[1]) == alarm
    assert (folder / names[1]).stat().st_mode & 0o77 == 0


def test_two_monitors_share_a_folder_but_no_log(opened, tmp_path, eventually):
    for name, keep_days in (("Anne", 90), ("anne", 7)):
        with opened(name=name, log=tmp_path / "logs", keep_days=keep_days) as outputs:
            for days in (20, 0):
                outputs.publish(event(at=datetime.now(UTC) - timedelta(days)))
            eventually(lambda: not outputs.workers[0].busy)
    files = list((tmp_path / "logs").iterdir())
    assert sorted(json.loads(file.read_text())["monitor"] for file in files) == [
        *("Anne", "Anne", "anne", "anne")  # a date that was set back prunes nothing either
    ]
    (tmp_path / "anne.sqlite").unlink()
    with opened(name="anne", log=tmp_path / "logs", keep_days=7):
        pass
    [pruned] = [file.name for file in files if not file.exists()]
    assert pruned == log_of(20).replace(".", ".anne.")


def test_the_test_alert_prunes_nothing_and_says_what_it_cannot_confirm(cli, hook, tmp_path):
    (old := tmp_path / log_of(400)).write_text("kept")
    status, out, err = cli(
        "watch", "-", "--webhook", hook.url, "--log", tmp_path, "--test-alert", "--json"
    )
    assert status == 0 and "mistyped address" in err and old.exists()
    assert ids(hook.taken) == [json.loads(out)["id"]] and not hook.of("heartbeat")
    assert hook.taken[0]["id"] in (tmp_path / log_of(0)).read_text()
    hook.status = 401
    assert veilcam.send_test_alert("-", webhook=hook.url)[1] == {"webhook 1": "it answered 401"}

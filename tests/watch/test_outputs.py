"""Each output, against the real thing on loopback."""

import json
import re
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from veilcam import InputError
from veilcam.formats import Event
from veilcam.formats.watch import WatchSettings
from veilcam.watch.outputs._outbox import Outbox
from veilcam.watch.outputs._outputs import Outputs
from veilcam.watch.outputs._site import Site
from veilcam.watch.outputs._topics import slug

CAMERA = "Gran's <b>bath/#+"
KINDS = {"fall": "alarm", "presence": "activity", "stream-lost": "health"}
TOKEN = "a token of enough length"


def event(label="fall", change="start", **more):
    return Event(
        type=change, label=label, score=0.9, time=1, camera=CAMERA, kind=KINDS[label], **more
    )


@pytest.fixture
def opened(tmp_path):
    @contextmanager
    def open_outputs(**values):
        values = {"name": "home", "camera": {"source": "-"}, "page": False} | values
        checked = WatchSettings.checked(values, "test")
        with closing(Outbox(tmp_path / "outbox", Outputs.receivers(checked))) as outbox:
            site = Site(
                "home", {CAMERA: KINDS}, outbox, lambda *_: outputs.publish(event(change="end"))
            )
            outputs = Outputs(checked, site)
            outputs.outbox = outbox
            try:
                yield outputs
            finally:
                outputs.close(0)

    return open_outputs


def test_a_webhook_gets_every_event_in_order_after_failures_and_a_restart(opened, hook, eventually):
    hook.status, events = 503, [event(), event("presence"), event(change="end")]
    with opened(webhook={"url": hook.url + "-typo", "heartbeat_s": 0}) as outputs:
        for one in events:
            outputs.publish(one)
        eventually(lambda: len(hook.refused) >= 2)
    hook.status = 200
    with opened(webhook={"url": hook.url, "headers": {"X-Key": "k3y"}, "heartbeat_s": 0.1}):
        eventually(lambda: len(hook.of("heartbeat")) >= 2)
    assert {body["id"] for body in hook.refused} == {events[0].id}
    assert [body["id"] for body in hook.taken[:3]] == [one.id for one in events]
    assert len(hook.taken) == 3 + len(hook.of("heartbeat"))
    assert hook.taken[0]["headers"]["Idempotency-Key"] == events[0].id
    assert hook.taken[0]["headers"]["X-Key"] == "k3y"
    assert hook.taken[-1]["open"] == {CAMERA: ["presence"]}


def test_an_alarm_goes_out_though_the_disk_is_full(opened, hook, eventually):
    with opened(webhook={"url": hook.url}, page={"port": 0}) as outputs:
        database = outputs.outbox._database
        database.execute("PRAGMA max_page_count = 1")
        alarm = event(detail="long " * 5000)
        outputs.publish(alarm)
        assert eventually(lambda: hook.of("start"))[0]["id"] == alarm.id
        assert database.execute("SELECT * FROM events").fetchall() == []
        assert "<button>Clear" in httpx.get(outputs.page.url).text


def test_what_a_full_disk_refused_keeps_its_place_and_is_saved_later(tmp_path):
    events = [event("presence"), event(detail="long " * 5000), event("stream-lost")]
    with closing(Outbox(tmp_path / "outbox", {"log": "log"})) as outbox:
        outbox.add(events[0])
        outbox._database.execute("PRAGMA max_page_count = 1")
        with pytest.raises(sqlite3.Error):
            outbox.add(events[1])
        assert (outbox.waiting("log"), outbox.next_for("log")) == (2, (1, events[0]))
        outbox._database.execute("PRAGMA max_page_count = 1000")
        outbox.add(events[2])
    with closing(Outbox(tmp_path / "outbox", {"log": "log"})) as outbox:
        assert outbox.recent(9)[::-1] == outbox.open_events(CAMERA) == events


def test_waiting_events_follow_their_receiver_through_edits_of_the_list(tmp_path):
    def waiting(**receivers):
        with closing(Outbox(tmp_path / "outbox", receivers)) as outbox:
            found = [outbox.waiting(name) for name in receivers]
            outbox.add(event())
            return found

    with closing(Outbox(tmp_path / "outbox", {"first": "a", "second": "b"})) as outbox:
        outbox.add(event())
        outbox.delivered("first", 1)
    assert waiting(first="b") == [1]
    assert waiting(first="a", second="b") == [0, 2]
    assert waiting() == []
    assert waiting(first="b", second="a") == [4, 2]


def test_a_message_that_the_broker_refuses_is_not_delivered(cli, broker, tmp_path):
    (tmp_path / "acl").write_text("topic readwrite other/#\n")
    port = broker("allow_anonymous true", f"acl_file {tmp_path / 'acl'}").port
    status, _, err = cli("watch", "-", "--mqtt", f"mqtt://127.0.0.1:{port}", "--test-alert")
    assert status == 1 and "Not authorized" in err


def test_old_logs_go_and_nothing_else_does(opened, tmp_path, eventually):
    today, folder = datetime.now(UTC).date(), tmp_path / "logs"
    folder.mkdir()
    names = [f"events-{today - timedelta(days)}.jsonl" for days in (8, 7, 0)] + [
        "events-mine.jsonl"
    ]
    for name in names:
        (folder / name).write_text('{"cut off')
    with opened(log=folder, keep_days=7) as outputs:
        outputs.publish(alarm := event())
        eventually(lambda: alarm.id in (folder / names[2]).read_text())
    assert {file.name for file in folder.iterdir()} == set(names[1:])
    assert Event.model_validate_json((folder / names[2]).read_text().splitlines()[1]) == alarm


def test_the_outbox_forgets_only_what_is_old_and_delivered():
    now = datetime.now(UTC)
    events = [event(at=now - timedelta(days)) for days in (9, 8, 1)]
    outbox = Outbox(None, {"mqtt": "mqtt"})
    for one in events:
        outbox.add(one)
    outbox.delivered("mqtt", 1)
    outbox.prune(now - timedelta(7))
    assert outbox.recent(9) == events[:0:-1]
    outbox.delivered("mqtt", 3)
    outbox.prune(now - timedelta(7))
    assert outbox.recent(9) == events[2:]


def test_a_newer_or_damaged_outbox_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "newer")) as database:
        database.execute("PRAGMA user_version = 2")
    (tmp_path / "damaged").write_text("not a database" * 20)
    for name, cause in (("newer", "newer veilcam"), ("damaged", "Move it away")):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(InputError, match=cause):
            Outbox(tmp_path / name, {})
        assert (tmp_path / name).read_bytes() == before


@settings(deadline=None, derandomize=True)
@given(st.text(min_size=1))
def test_any_name_is_one_level_of_a_topic_and_can_be_read_back(name):
    assert re.fullmatch(r"[a-zA-Z0-9_-]+", slug(name))
    raw = re.sub(rb"_(..)", lambda byte: bytes.fromhex(byte[1].decode()), slug(name).encode())
    assert raw.decode() == name


def test_home_assistant_finds_sensors_that_follow_the_events(opened, broker, subscribe, eventually):
    port = broker().port
    early = subscribe(port)
    with opened(mqtt={"url": f"mqtt://127.0.0.1:{port}", "allow_clear": True}) as outputs:
        outputs.publish(event())
        eventually(lambda: "ON" in early.on("/fall/state") and early.on("/fall/event"))
        late = subscribe(port)  # sees only what is retained
        eventually(lambda: len(late.messages) == 9)
        retained = {one.topic: one.payload.decode() for one in late.messages}
        found = r"homeassistant/(binary_sensor|button)/[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config"
        configs = [
            json.loads(text) for topic, text in retained.items() if re.fullmatch(found, topic)
        ]
        assert len({config["unique_id"] for config in configs}) == 4
        assert all(retained[config["availability_topic"]] == "online" for config in configs)
        assert all(
            config["device"]["identifiers"] and config["origin"]["name"] for config in configs
        )
        sensors = {one["device_class"]: one for one in configs if "state_topic" in one}
        states = {kind: retained[sensor["state_topic"]] for kind, sensor in sensors.items()}
        assert states == {"safety": "ON", "occupancy": "OFF", "problem": "OFF"}
        assert json.loads(retained[sensors["safety"]["json_attributes_topic"]])["camera"] == CAMERA

        [button] = [config for config in configs if "command_topic" in config]
        late.client.publish(button["command_topic"], "PRESS")
        eventually(lambda: late.on("/fall/state")[-1] == "OFF")
    eventually(lambda: late.on("/status")[-1] == "offline")


def test_a_retained_press_of_the_button_clears_nothing(opened, broker, subscribe, eventually):
    port = broker().port
    hub = subscribe(port)
    hub.client.publish(f"veilcam/home/{slug(CAMERA)}/clear", "PRESS", 1, True).wait_for_publish()
    with opened(mqtt={"url": f"mqtt://127.0.0.1:{port}", "allow_clear": True}) as outputs:
        outputs.publish(event())
        eventually(lambda: hub.on("/fall/event"))
        assert [one.type for one in outputs.outbox.recent(9)] == ["start"]


def test_tls_and_a_password_are_checked_by_the_test_alert(
    cli, program, broker, subscribe, hook, tmp_path, eventually
):
    certificate, key, passwords = (tmp_path / name for name in ("ca.pem", "key.pem", "passwords"))
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=hub -addext subjectAltName=IP:127.0.0.1"
    for command in (
        [program("openssl"), *request.split(), "-keyout", key, "-out", certificate],
        [program("mosquitto_passwd"), "-b", "-c", passwords, "ann", "p@ss/word"],
    ):
        subprocess.run(command, check=True, capture_output=True)
    port = broker(f"certfile {certificate}", f"keyfile {key}", f"password_file {passwords}").port
    hub = subscribe(port, lambda c: (c.tls_set(certificate), c.username_pw_set("ann", "p@ss/word")))

    def tried(password, trust):
        (tmp_path / "home.toml").write_text(
            f'log = "logs"\ncamera.source = "-"\nwebhook.url = "{hook.url}"\n'
            f'mqtt.url = "mqtts://ann:{password}@127.0.0.1:{port}"\n'
            + 'mqtt.ca_file = "ca.pem"'
            * trust
        )
        return cli("watch", tmp_path / "home.toml", "--test-alert", "--json")

    status, _, err = tried("p%40ss%2Fword", trust=False)
    assert status == 1 and "certificate verify failed" in err
    status, _, err = tried("letmein", trust=True)
    assert status == 1 and "the broker refuses" in err and "letmein" not in err
    status, out, err = tried("p%40ss%2Fword", trust=True)
    assert status == 0 and err.count("delivered") == 3
    sent = json.loads(out)
    assert eventually(lambda: hub.events) == [sent] and sent["label"] == "test"
    assert hook.taken[-1]["id"] == sent["id"]
    assert sent["id"] in next((tmp_path / "logs").iterdir()).read_text()
    assert not hub.on("/status")  # a `watch` that is running stays online


def test_the_button_works_in_a_browser_but_not_from_another_site(opened, browser, web):
    with opened(page={"port": 0}) as outputs:
        outputs.publish(event())
        outputs.publish(event("stream-lost", detail="The camera is down."))
        url = outputs.page.url

        def other_site(request):
            request.send_response(200)
            request.send_header("Content-Type", "text/html")
            request.end_headers()
            request.wfile.write(
                f'<iframe src="{url}"></iframe><form method=post action="{url}clear">'
                f'<input name=camera value="{CAMERA}"><button>Win</button></form>'.encode()
            )

        page = browser.new_page(viewport={"width": 360, "height": 700})
        page.goto(web(other_site))
        assert page.frames[1].get_by_role("button", name="Clear").count() == 0
        page.get_by_role("button", name="Win").click()
        page.get_by_text("Nothing was cleared").wait_for()

        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(url)
        assert page.title() == "Alarm: home"
        assert page.get_by_role("heading", name=CAMERA).is_visible()
        assert page.get_by_text("The camera is down.").is_visible()
        assert page.locator("img, video, canvas, script, b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.get_by_role("button", name="Clear").click()
        page.get_by_text("fall ended").wait_for()
        assert page.get_by_role("alert").count() == 0
        assert all(one.startswith(url) for one in requested)


def test_the_page_answers_only_to_its_own_name_or_to_the_token(opened):
    with opened(page={"port": 0}) as outputs:
        assert httpx.get(outputs.page.url).status_code == 200
        assert httpx.get(outputs.page.url, headers={"Host": "other.example"}).status_code == 403
    with opened(page={"port": 0, "token": TOKEN}) as outputs:
        url = outputs.page.url
        outputs.publish(event())
        assert [httpx.get(url, auth=auth).status_code for auth in (None, ("", "no"))] == [401, 401]
        key = re.search(r'name="key" value="(.+?)"', httpx.get(url, auth=("", TOKEN)).text)[1]
        form = {"camera": CAMERA, "key": key}
        assert httpx.post(url + "clear", data=form).status_code == 401
        assert (
            httpx.post(url + "clear", data={"camera": CAMERA}, auth=("", TOKEN)).status_code == 403
        )
        assert outputs.outbox.open_events(CAMERA)
        assert httpx.post(url + "clear", data=form, auth=("", TOKEN)).status_code == 303
        assert not outputs.outbox.open_events(CAMERA)

"""MQTT and Home Assistant's discovery, against a real broker."""

import json
import re
import subprocess
from contextlib import closing, contextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from veilcam.formats import Event
from veilcam.formats.watch import MqttSettings
from veilcam.watch.outputs import _mqtt
from veilcam.watch.outputs._mqtt import Mqtt
from veilcam.watch.outputs._outbox import MIGRATED, Outbox
from veilcam.watch.outputs._site import Site
from veilcam.watch.outputs._topics import slug

CAMERA = "Gran's <b>bath/#+"
KINDS = {"fall": "alarm", "presence": "activity", "stream-lost": "health"}
CONFIG = r"homeassistant/(binary_sensor|button|event)/[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config"


def event(label="fall", change="start"):
    return Event(type=change, label=label, score=0.9, time=1, camera=CAMERA, kind=KINDS[label])


@pytest.fixture(autouse=True)
def no_wait_for_home_assistant(monkeypatch):
    monkeypatch.setattr(_mqtt, "_DISCOVERY_S", 0)


@pytest.fixture
def outbox():
    with closing(Outbox(None, {})) as outbox:
        yield outbox


@pytest.fixture
def monitor(outbox):
    """The output alone, whose methods the test calls in place of a delivery worker."""

    @contextmanager
    def run(port, camera=CAMERA, name="home", outbox=outbox, former_names=(), **values):
        site = Site(name, {camera: KINDS}, outbox, former_names=former_names)
        given = MqttSettings(url=f"mqtt://127.0.0.1:{port}", allow_clear=True, **values)
        with closing(Mqtt(given, site, visitor=False)) as output:
            output.site = site
            output.happens = lambda one: output.send(sent := site.publish(one)) and sent
            for _ in range(2):  # the second withdraws what the first has found
                output.idle()
            yield output

    return run


@pytest.fixture
def heard(eventually):
    """Returns once a subscriber has all that the broker sent before."""

    def wait(hub):
        count = len(hub.on("echo"))
        hub.client.publish("echo", "", 1)
        eventually(lambda: len(hub.on("echo")) > count)
        return hub

    return wait


@pytest.fixture
def retained(subscribe, heard):
    def read(port):
        messages = heard(subscribe(port)).messages
        return {one.topic: one.payload.decode() for one in messages if one.retain}

    return read


def configs(retained, component=""):
    found = {topic: text for topic, text in retained.items() if re.fullmatch(CONFIG, topic)}
    return [json.loads(text) for topic, text in found.items() if f"/{component}" in topic]


@settings(deadline=None, derandomize=True)
@given(st.text(min_size=1))
def test_any_name_is_one_level_of_a_topic_and_can_be_read_back(name):
    assert re.fullmatch(r"[a-zA-Z0-9_-]+", slug(name))
    raw = re.sub(rb"_(..)", lambda byte: bytes.fromhex(byte[1].decode()), slug(name).encode())
    assert raw.decode() == name


def test_home_assistant_finds_entities_and_each_fall_fires_once(
    monitor, broker, subscribe, heard, retained
):
    hub = subscribe(port := broker().port)
    with monitor(port) as output:
        falls = [output.happens(event()), output.happens(event())]
        output.send(falls[1])
        output.happens(event("stream-lost"))
        output.happens(event("stream-lost", "end"))
        kept = retained(port)
    every = configs(kept)
    assert len({config["unique_id"] for config in every}) == len(every) == 7
    assert all(config["device"]["identifiers"] and config["origin"]["name"] for config in every)
    sensors = [one for one in configs(kept, "binary_sensor") if one["device"]["name"] == CAMERA]
    assert all(kept[sensor["availability_topic"]] == "online" for sensor in sensors)
    states = {sensor["device_class"]: kept[sensor["state_topic"]] for sensor in sensors}
    assert states == {"safety": "ON", "occupancy": "OFF", "problem": "OFF"}
    [fall] = [sensor for sensor in sensors if sensor["name"] == "fall"]
    assert json.loads(kept[fall["json_attributes_topic"]])["id"] == falls[1].id

    [entity] = configs(kept, "event")
    fired = [json.loads(body) for body in heard(hub).on(entity["state_topic"])]
    assert [(one["event_type"], one["id"]) for one in fired] == [("fall", one.id) for one in falls]
    assert {"person-down", "fight"} <= {*entity["event_types"]}  # whichever of them are on
    assert "fall" in entity["event_types"] and entity["state_topic"] not in kept
    assert hub.on("/status")[-1] == "offline"


def test_old_events_leave_the_retained_state_as_it_is_now(monitor, broker, retained):
    with monitor(port := broker().port) as output:
        labels = [("fall", "start"), ("fall", "end"), ("fall", "start")]
        labels += [("presence", "start"), ("presence", "end")] * 2
        events = [output.site.publish(event(*one)) for one in labels]
        for one in reversed(events):
            output.send(one)
        kept, base = retained(port), f"veilcam/home/{slug(CAMERA)}"
    for label, state, latest in (("fall", "ON", events[2]), ("presence", "OFF", events[-1])):
        assert kept[f"{base}/{label}/state"] == state
        assert json.loads(kept[f"{base}/{label}/event"])["id"] == latest.id


def test_a_press_clears_only_what_could_be_seen(monitor, outbox, broker, subscribe, retained):
    hub, topic = subscribe(port := broker().port), f"veilcam/home/{slug(CAMERA)}/clear"
    hub.client.publish(topic, "PRESS", 1, True).wait_for_publish()

    def clears(topic, payload):
        hub.client.publish(topic, payload, 1).wait_for_publish()
        connection = output._connected()[0]
        connection.refusal(connection.publish("echo", ""))  # answered after the press has come
        return not outbox.open_events()

    outbox.add(event())
    with monitor(port) as output:
        assert not clears("echo", "")  # the retained press did nothing
        [button] = configs(retained(port), "button")
        output.site.publish(event())  # a second fall, which is not yet published
        assert not clears(topic, "PRESS")
        output.idle()
        assert not clears(button["command_topic"], button["payload_press"])
        [button] = configs(retained(port), "button")
        assert clears(button["command_topic"], button["payload_press"])
        assert outbox.history()[0].detail == "Cleared in Home Assistant."
        output.happens(event())
        assert clears(topic, "PRESS")
        assert clears("veilcam/home/clear", output.happens(event()).id)
        assert not outbox.history()[0].false_alarm
        assert clears("veilcam/home/clear", f"{output.happens(event()).id} false-alarm")
        assert outbox.history()[0].false_alarm


@pytest.mark.parametrize("on_record", [True, False])
def test_a_renamed_camera_leaves_once_its_alarm_is_cleared(
    monitor, outbox, broker, retained, on_record
):
    with monitor(port := broker().port) as output:
        fall = output.happens(event())
    if not on_record:  # as after an upgrade
        outbox.remember("mqtt/retained", None)
    with monitor(port, "bath") as output:
        old = {topic: text for topic, text in retained(port).items() if slug(CAMERA) in topic}
        assert {config["name"] for config in configs(old)} == {"fall", "clear alarms"}
        assert "ON" in old.values() and "OFF" not in old.values()
        output.send(output.site.clear(fall.id, "on the status page").event)
        output.idle()
        assert not any(slug(CAMERA) in topic for topic in retained(port))
    with monitor(port, "bath", discovery=""):
        assert not configs(retained(port))


def test_a_former_name_is_withdrawn_unless_it_is_in_use(monitor, outbox, broker, retained):
    port = broker().port
    with closing(Outbox(None, {})) as other, monitor(port, name="webcam", outbox=other):
        before = retained(port)
        with monitor(port, former_names=("webcam",)):
            assert before.items() <= retained(port).items()
    outbox.remember(MIGRATED, True)
    with monitor(port, former_names=("webcam",)):
        assert not any("webcam" in topic for topic in retained(port))
    assert not outbox.recall(MIGRATED)  # so a later owner of that name is left alone


def test_refusals_are_shown_and_hold_up_no_alarm(cli, monitor, broker, subscribe, heard, tmp_path):
    (tmp_path / "acl").write_text("topic readwrite veilcam/home/#\ntopic readwrite echo\n")
    hub = subscribe(port := broker("allow_anonymous true", f"acl_file {tmp_path / 'acl'}").port)
    with monitor(port) as output:
        assert re.search(r"refuses homeassistant/.*Not authorized", output.warning)
        fall = output.happens(event())
        assert [one["id"] for one in heard(hub).events] == [fall.id]
    with monitor(port, discovery="") as output:
        assert not output.warning
    status, _, err = cli("watch", "-", "--mqtt", f"mqtt://127.0.0.1:{port}", "--test-alert")
    assert status == 1 and "Not authorized" in err


def test_the_test_alert_fires_the_entity_with_or_without_a_monitor(
    cli, monitor, broker, subscribe, heard, retained
):
    hub = subscribe(port := broker().port)
    command = ("watch", "-", "--name", "home", "--mqtt", f"mqtt://127.0.0.1:{port}", "--test-alert")
    assert cli(*command)[0] == 0
    [entity] = configs(kept := retained(port))
    assert len(kept) == 1 and "availability_topic" not in entity
    with monitor(port):
        before = retained(port)
        assert cli(*command)[0] == 0
        assert retained(port) == before and heard(hub).on("/status") == ["online"]
    types = [json.loads(body)["event_type"] for body in hub.on(entity["state_topic"])]
    assert types == ["test", "test"] and "test" in entity["event_types"]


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

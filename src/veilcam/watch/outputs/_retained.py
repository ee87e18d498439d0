"""What the broker retains. It follows from what is open now, never from the order of messages."""

import threading
import time
from collections.abc import Iterator

from paho.mqtt.client import MQTTMessage, MQTTMessageInfo

from veilcam.formats import Event
from veilcam.formats.watch import MqttSettings
from veilcam.watch.outputs._broker import Connection
from veilcam.watch.outputs._outbox import MIGRATED
from veilcam.watch.outputs._site import MONITOR, OWN_LABELS, Site
from veilcam.watch.outputs._topics import Discovery, Topics

_ANNOUNCED = "mqtt/retained"
_AFTER_REFUSAL_S = 60.0


class Retained:
    """For one connection: a new one says everything again, since the broker may have forgotten."""

    def __init__(self, settings: MqttSettings, site: Site) -> None:
        self._settings, self._site, self._topics = settings, site, Topics(site.id)
        self._discovery = Discovery(settings.discovery, self._topics, site.name)
        self._own = [Topics(name) for name in {site.id, *site.former_names}]
        self._lock = threading.Lock()
        self._said: dict[str, str] = {}
        self._unanswered: dict[str, MQTTMessageInfo] = {}
        self._refused: dict[str, tuple[str, float]] = {}  # why, and when
        self._found: set[str] = set()
        self._in_use: set[str] = set()  # the status topics that said `online` before this came
        self._shape: object = None
        self._wanted: dict[str, str | None] = {}

    def search(self, connection: Connection) -> None:
        """Ask what earlier runs have left, since not all of them kept a record of it."""
        for topics in self._own:
            connection.subscribe(topics.status, qos=1)
        for topics in self._own:
            connection.subscribe(f"{topics.base}/+/+/+")
        if self._settings.discovery:
            connection.subscribe(f"{self._settings.discovery}/+/+/+/config")

    def say_online(self, connection: Connection) -> None:
        with self._lock:
            self._say(connection, self._topics.status, "online")

    def found(self, message: MQTTMessage) -> None:
        """Take note of a retained message, unless its name belongs to a `watch` that is running."""
        if message.topic.endswith("/clear"):  # its withdrawal would come back as a press
            return
        for topics in self._own:
            if message.topic == topics.status and message.payload == b"online":
                self._in_use.add(topics.status)
            own = message.topic.startswith(f"{topics.base}/") or f"/{topics.node}" in message.topic
            if own and topics.status not in self._in_use:
                self._found.add(message.topic)

    def shows(self, alarm: Event) -> bool:
        latest = self._said.get(self._topics.latest(alarm.camera, alarm.label))
        return latest == alarm.model_dump_json()

    def update(self, connection: Connection, event: Event) -> MQTTMessageInfo | None:
        """Put right the label of `event`, which may be an old one, and return the receipt."""
        outbox, place = self._site.outbox, (event.camera, event.label)
        state, latest = self._topics.state(*place), self._topics.latest(*place)
        with self._lock:
            newest = next(_at(place, outbox.open_events(event.camera)), None)
            is_open = newest is not None
            newest = newest or next(_at(place, outbox.history(event.at, kinds=[event.kind])), event)
            if event.type == "start" and not is_open:  # an automation still has to see it
                connection.publish(state, "ON")
            self._plan()
            receipt = None
            if state in self._wanted:
                self._say(connection, latest, newest.model_dump_json())
                self._say(connection, state, "ON" if is_open else "OFF")
                receipt = self._unanswered[state]
            self._synchronise(connection)
            return receipt

    def synchronise(self, connection: Connection) -> None:
        with self._lock:
            self._plan()
            self._synchronise(connection)

    def refusals(self, connection: Connection) -> dict[str, str]:
        """Wait for the broker's answers, and return its standing refusals by topic."""
        with self._lock:
            unanswered, self._unanswered = self._unanswered, {}
        answers = {topic: connection.refusal(receipt) for topic, receipt in unanswered.items()}
        with self._lock:
            for topic, reason in answers.items():
                self._refused.pop(topic, None)
                if reason and (self._said[topic] or topic in self._found):
                    self._refused[topic] = reason, time.monotonic()
            gone = {topic for topic in answers if not self._said[topic]}
            self._record(self._announced() - (gone - self._wanted.keys()))
            if self._site.former_names and self._found <= {*self._said, *self._wanted}:
                # Only once: from now on, another monitor may be given that name.
                self._site.former_names = ()
                self._site.outbox.remember(MIGRATED, None)
            return {topic: reason for topic, (reason, _) in self._refused.items()}

    def _synchronise(self, connection: Connection) -> None:
        announced = self._announced()
        self._record(announced | self._wanted.keys())
        ghosts = (announced | self._found.copy()) - self._wanted.keys() - {self._topics.status}
        # An empty message withdraws a retained one. Entities go before their states.
        due = dict.fromkeys(sorted(ghosts, key=lambda topic: not topic.endswith("/config")), "")
        for topic, payload in {**due, **self._wanted}.items():
            refused = self._refused.get(topic)
            again = refused and time.monotonic() - refused[1] >= _AFTER_REFUSAL_S
            if payload is not None and (again or self._said.get(topic) != payload):
                self._say(connection, topic, payload)

    def _say(self, connection: Connection, topic: str, payload: str) -> None:
        self._said[topic] = payload
        self._unanswered[topic] = connection.publish(topic, payload, retain=True)

    def _plan(self) -> None:
        """A topic that is wanted with None keeps what it has."""
        still_open, topics = self._site.outbox.open_events(), self._topics
        if still_open == self._shape:
            return
        labels = {camera: dict(kinds) for camera, kinds in self._site.labels.items()}
        labels.setdefault(MONITOR, {}).update(OWN_LABELS)
        for event in still_open:  # also of a camera or a label that is no longer in the settings
            labels.setdefault(event.camera, {}).setdefault(event.label, event.kind)
        wanted = dict[str, str | None](self._discovery.alarm())
        for camera, kinds in labels.items():
            wanted.update(self._discovery.sensors(camera, kinds))
            here = {event.label: event for event in still_open if event.camera == camera}
            if self._settings.allow_clear and "alarm" in kinds.values():
                ids = [event.id for event in here.values() if event.kind == "alarm"]
                wanted.update(self._discovery.button(camera, ids))
            for label in kinds:
                start = here.get(label)
                wanted[topics.latest(camera, label)] = start.model_dump_json() if start else None
                wanted[topics.state(camera, label)] = "ON" if start else "OFF"
        self._shape, self._wanted = still_open, wanted

    def _announced(self) -> set[str]:
        return set(self._site.outbox.recall(_ANNOUNCED, []))

    def _record(self, topics: set[str]) -> None:
        if topics != self._announced():
            self._site.outbox.remember(_ANNOUNCED, sorted(topics))


def _at(place: tuple[str, str], events: list[Event]) -> Iterator[Event]:
    return (event for event in events if (event.camera, event.label) == place)

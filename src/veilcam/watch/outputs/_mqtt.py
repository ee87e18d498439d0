"""Events to an MQTT broker, and presses of Home Assistant's button from there."""

import re
import threading
import time
from collections import deque
from contextlib import suppress

from paho.mqtt.client import MQTTMessage

from veilcam.formats import Event, Scores
from veilcam.formats.watch import MqttSettings
from veilcam.watch._log import log
from veilcam.watch.outputs._broker import Connection, tls_context
from veilcam.watch.outputs._delivery import Output, Refused
from veilcam.watch.outputs._retained import Retained
from veilcam.watch.outputs._site import Site
from veilcam.watch.outputs._topics import Discovery, Topics, alarm_payload

_DISCOVERY_S = 2.0  # for Home Assistant to make an entity, and subscribe to its topic
_EVENT_ID = re.compile(r"\b[0-9a-f]{32}\b")


class Mqtt(Output):
    """Connects when its delivery worker calls, and starts afresh after any failure."""

    concurrent = True
    unconfirmed = "The broker does not say who listens: look at the alarm entity in Home Assistant."

    def __init__(self, settings: MqttSettings, site: Site, *, visitor: bool) -> None:
        """A `visitor` leaves availability and states to the `watch` that may be running."""
        self._settings, self._site, self._visitor = settings, site, visitor
        self._topics = Topics(site.id)
        self._tls = tls_context(settings) if settings.tls else None
        self._connecting, self._closed = threading.Lock(), False
        self._link: tuple[Connection, Retained] | None = None
        self._presses: dict[int, str] = {}  # the subscriptions to them
        self._taken = deque[tuple[str, str]](maxlen=1000)  # so that a retry fires nothing twice

    def send(self, event: Event) -> bool:
        connection, retained = self._connected()
        refusals = self._introduce(connection) if self._visitor else {}
        messages = {self._topics.events: event.model_dump_json()}
        if event.type == "start" and event.kind in ("alarm", "test"):
            messages[self._topics.alarm] = alarm_payload(event)
        receipts = {
            topic: connection.publish(topic, payload)
            for topic, payload in messages.items()
            if (event.id, topic) not in self._taken
        }
        for topic, receipt in receipts.items():
            if reason := connection.refusal(receipt):
                refusals[topic] = reason
            else:
                self._taken.append((event.id, topic))
        if event.kind != "test" and (state := retained.update(connection, event)):
            connection.refusal(state)  # `idle` tells of one, and tries again
        if refusals:
            raise Refused(_complaint(refusals))
        return True

    def send_scores(self, scores: Scores) -> None:
        self._connected()[0].publish(self._topics.scores, scores.model_dump_json(), qos=0)

    def idle(self) -> None:
        connection, retained = self._connected()
        retained.synchronise(connection)
        refusals = retained.refusals(connection)
        for number, topic in self._presses.items():
            if connection.refuses_subscription(number):
                refusals[topic] = "no subscription is allowed"
        if refusals and not self.warning:
            log.warning(f"mqtt: {_complaint(refusals)}. Allow it there; events are still sent.")
        self.warning = _complaint(refusals) if refusals else ""

    def close(self) -> None:
        self._closed = True
        if not self._link:
            return
        connection = self._link[0]
        if connection.alive and not self._visitor:
            with suppress(OSError):  # its answer comes after those to all earlier messages
                goodbye = connection.publish(self._topics.status, "offline", retain=True)
                connection.refusal(goodbye, timeout_s=1)
        connection.close()

    def _connected(self) -> tuple[Connection, Retained]:
        with self._connecting:
            if self._closed:
                raise OSError("it is closed")
            if self._link and self._link[0].alive:
                return self._link
            topics, retained = self._topics, Retained(self._settings, self._site)
            connection = Connection(
                self._settings,
                self._tls,
                None if self._visitor else topics.status,
                lambda connection, message: self._receive(connection, retained, message),
            )
            if not self._visitor:
                if self._settings.allow_clear:
                    presses = (topics.clear_by_id, f"{topics.base}/+/clear")
                    self._presses = {connection.subscribe(one, qos=1): one for one in presses}
                retained.search(connection)
                retained.say_online(connection)
            self._link = connection, retained
            return self._link

    def _introduce(self, connection: Connection) -> dict[str, str]:
        """Announce the alarm entity, which `watch` may never have done. Return the refusals."""
        refusals = {}
        discovery = Discovery(self._settings.discovery, self._topics, self._site.name)
        for topic, config in discovery.alarm().items():
            if reason := connection.refusal(connection.publish(topic, config, retain=True)):
                refusals[topic] = reason
            else:
                time.sleep(_DISCOVERY_S)
        return refusals

    def _receive(self, connection: Connection, retained: Retained, message: MQTTMessage) -> None:
        if message.retain:  # never a press, or it would clear every later alarm too
            retained.found(message)
        elif message.topic == self._topics.status:
            # The will of the connection before may come after this one's greeting.
            if message.payload != b"online" and not self._closed:
                connection.publish(self._topics.status, "online", retain=True)
        elif self._settings.allow_clear:
            self._clear(retained, message)

    def _clear(self, retained: Retained, press: MQTTMessage) -> None:
        payload = press.payload.decode(errors="replace")
        named, false_alarm = _EVENT_ID.findall(payload), "false-alarm" in payload
        for event in self._site.outbox.open_events():
            here = press.topic == self._topics.clear(event.camera)
            if named:
                meant = event.id in named and (here or press.topic == self._topics.clear_by_id)
            else:
                meant = here and retained.shows(event)  # nobody can have seen another
            if meant and event.kind == "alarm":
                self._site.clear(event.id, "in Home Assistant", false_alarm=false_alarm)


def _complaint(refusals: dict[str, str]) -> str:
    (topic, reason), *others = refusals.items()
    more = f" and {len(others)} more topics" * bool(others)
    return f"the broker refuses {topic}{more} ({reason})"

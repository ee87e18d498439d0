"""Events to an MQTT broker, with each label's state, availability and a last will."""

import json
import socket
import ssl
from contextlib import suppress
from queue import Empty, SimpleQueue
from uuid import uuid4

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from veilcam.core.errors import InputError
from veilcam.formats import Event, Scores
from veilcam.formats.watch import MqttSettings
from veilcam.watch.outputs._delivery import Output
from veilcam.watch.outputs._site import Site
from veilcam.watch.outputs._topics import Topics

_TIMEOUT_S = 5.0
_KEEP_ALIVE_S = 15  # the broker gives out the will after half as long again


class Mqtt(Output):
    """Connects when its delivery worker calls, and starts afresh after any failure."""

    def __init__(self, settings: MqttSettings, site: Site, *, visitor: bool) -> None:
        """A `visitor` leaves availability and states to the `watch` that may be running."""
        self._settings, self._site, self._visitor = settings, site, visitor
        self._topics = Topics(site)
        self._tls = _tls(settings) if settings.tls else None
        self._client: Client | None = None
        self._thought_dead = False
        self._answers: dict[int, ReasonCode] = {}  # by the message's id, which has 16 bits

    def send(self, event: Event) -> None:
        body, place = event.model_dump_json(), (event.camera, event.label)
        self._publish(self._topics.events, body, retain=False)
        if event.kind != "test":
            self._publish(self._topics.latest(*place), body)
            self._publish(self._topics.state(*place), "ON" if event.type == "start" else "OFF")

    def send_scores(self, scores: Scores) -> None:
        self._connected().publish(self._topics.scores, scores.model_dump_json())

    def idle(self) -> None:
        self._connected()
        if self._thought_dead:
            self._thought_dead = False
            self._publish(self._topics.status, "online")

    def close(self) -> None:
        if self._client and self._client.is_connected() and not self._visitor:
            with suppress(OSError):
                self._publish(self._topics.status, "offline", timeout_s=1)
        if client := self._client:
            client.disconnect()
            client.loop_stop()

    def _publish(
        self, topic: str, payload: str, *, retain: bool = True, timeout_s: float = _TIMEOUT_S
    ) -> None:
        client = self._connected()
        try:
            receipt = client.publish(topic, payload, qos=1, retain=retain)
            receipt.wait_for_publish(timeout_s)
            taken = receipt.is_published()
        except RuntimeError:
            taken = False
        if not taken:
            self._drop()
            raise OSError("the broker does not answer")
        if (answer := self._answers.pop(receipt.mid)).is_failure:
            raise OSError(f"the broker refuses messages to {topic} ({answer})")

    def _connected(self) -> Client:
        if self._client and self._client.is_connected():
            return self._client
        self._drop()
        settings = self._settings
        client = Client(
            CallbackAPIVersion.VERSION2,
            f"veilcam{uuid4().hex[:16]}",
            # Under earlier versions, a broker acknowledges even the messages that it throws away.
            protocol=MQTTProtocolVersion.MQTTv5,
            reconnect_on_failure=False,
        )
        if settings.username:
            client.username_pw_set(settings.username, settings.password)
        if self._tls:
            client.tls_set_context(self._tls)
        if not self._visitor:
            client.will_set(self._topics.status, "offline", qos=1, retain=True)
        answers: SimpleQueue[ReasonCode] = SimpleQueue()
        client.on_connect = lambda _client, _data, _flags, reason, _more: answers.put(reason)
        client.on_publish = lambda _client, _data, mid, why, _more: self._answers.update({mid: why})
        client.on_message = lambda _client, _data, message: self._receive(message)
        client.connect(*settings.address, _KEEP_ALIVE_S)
        client.loop_start()
        self._client = client
        try:
            answer = answers.get(timeout=_TIMEOUT_S)
        except Empty:
            raise OSError("the broker does not answer; if it expects TLS, use mqtts://") from None
        if answer.is_failure:
            raise OSError(f"the broker refuses ({answer})")
        if not self._visitor:
            self._announce(client)
        return client

    def _drop(self) -> None:
        """Without a goodbye, so that the will is given out."""
        if client := self._client:
            self._client = None
            if isinstance(link := client.socket(), socket.socket):
                with suppress(OSError):
                    link.shutdown(socket.SHUT_RDWR)
            client.loop_stop()

    def _announce(self, client: Client) -> None:
        """All is retained, and said again on each connection: the broker may have forgotten it."""
        settings, site, topics = self._settings, self._site, self._topics
        if settings.discovery:
            for topic, config in topics.discovery(settings.discovery, button=settings.allow_clear):
                client.publish(topic, json.dumps(config), qos=1, retain=True)
        for camera, labels in site.labels.items():
            on = {event.label for event in site.outbox.open_events(camera)}
            for label in labels:
                state = "ON" if label in on else "OFF"
                client.publish(topics.state(camera, label), state, qos=1, retain=True)
            if settings.allow_clear:
                client.subscribe(topics.clear(camera), qos=1)
        # A will of the connection before may come after this, so `idle` has to put it right.
        client.subscribe(topics.status, qos=1)
        client.publish(topics.status, "online", qos=1, retain=True)

    def _receive(self, message: MQTTMessage) -> None:
        if message.retain:  # or one press would clear every later alarm too
            return
        if message.topic == self._topics.status:
            self._thought_dead = message.payload == b"offline"
        for camera in self._site.labels:
            if message.topic == self._topics.clear(camera):
                self._site.clear(camera, None)


def _tls(settings: MqttSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise InputError(
            f"mqtt: its certificates cannot be used ({error}). Give PEM files, and a key that has "
            "no passphrase."
        ) from error
    return context

"""One connection to an MQTT broker. After any failure, a new one takes its place."""

import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from uuid import uuid4

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from veilcam.core.errors import InputError
from veilcam.formats.watch import MqttSettings

_TIMEOUT_S = 5.0
_KEEP_ALIVE_S = 15  # the broker gives out the will after half as long again


class Connection:
    def __init__(
        self,
        settings: MqttSettings,
        tls: ssl.SSLContext | None,
        will_topic: str | None,
        receive: Callable[["Connection", MQTTMessage], None],
    ) -> None:
        self._answers: dict[int, ReasonCode] = {}  # by the message's id, which has 16 bits
        self._subscriptions: dict[int, list[ReasonCode]] = {}
        self._dropped = False
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            f"veilcam{uuid4().hex[:16]}",
            # Under earlier versions, a broker acknowledges even the messages that it throws away.
            protocol=MQTTProtocolVersion.MQTTv5,
            reconnect_on_failure=False,
        )
        if settings.username:
            client.username_pw_set(settings.username, settings.password)
        if tls:
            client.tls_set_context(tls)
        if will_topic:
            client.will_set(will_topic, "offline", qos=1, retain=True)
        answers: SimpleQueue[ReasonCode] = SimpleQueue()
        client.on_connect = lambda _client, _data, _flags, reason, _more: answers.put(reason)
        client.on_publish = lambda _client, _data, mid, why, _more: self._answers.update({mid: why})
        client.on_subscribe = lambda _c, _d, mid, why, _m: self._subscriptions.update({mid: why})
        client.on_message = lambda _client, _data, message: receive(self, message)
        client.connect(*settings.address, _KEEP_ALIVE_S)
        client.loop_start()
        try:
            answer = answers.get(timeout=_TIMEOUT_S)
        except Empty:
            self.drop()
            raise OSError("the broker does not answer; if it expects TLS, use mqtts://") from None
        if answer.is_failure:
            self.drop()
            raise OSError(f"the broker refuses ({answer})")

    @property
    def alive(self) -> bool:
        return self._client.is_connected() and not self._dropped

    def publish(
        self, topic: str, payload: str, *, retain: bool = False, qos: int = 1
    ) -> MQTTMessageInfo:
        """It returns at once; `refusal` waits for the answer."""
        return self._client.publish(topic, payload, qos, retain)

    def refusal(self, receipt: MQTTMessageInfo, timeout_s: float = _TIMEOUT_S) -> str:
        """Return why the broker refused a message, or nothing if it took it."""
        with suppress(RuntimeError, ValueError):
            receipt.wait_for_publish(timeout_s)
            if receipt.is_published():
                answer = self._answers[receipt.mid]
                return str(answer) if answer.is_failure else ""
        self.drop()
        raise OSError("the broker does not answer")

    def subscribe(self, topic: str, qos: int = 0) -> int:
        return self._client.subscribe(topic, qos)[1] or 0

    def refuses_subscription(self, number: int) -> bool:
        return any(answer.is_failure for answer in self._subscriptions.get(number, ()))

    def drop(self) -> None:
        """Without a goodbye, so that the will is given out. Its thread then ends by itself."""
        self._dropped = True
        if isinstance(link := self._client.socket(), socket.socket):
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()


def tls_context(settings: MqttSettings) -> ssl.SSLContext:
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

"""The settings of the outputs that take events."""

import re
from typing import Annotated, Self
from urllib.parse import unquote, urlsplit

from pydantic import (
    Field,
    StrictBool,
    field_validator,
    model_validator,
)

from veilcam.core.addresses import keep_secret
from veilcam.formats._options import option
from veilcam.formats.watch._fields import (
    File,
    Secret,
    Section,
    check_address,
)


class _Receiver(Section):
    url: Secret  # the address: http(s):// for a webhook, and mqtt(s):// for a broker

    @model_validator(mode="before")
    @classmethod
    def _from_address(cls, given: object) -> object:
        return {"url": given} if isinstance(given, str) else given


class WebhookSettings(_Receiver):
    """An address that gets each event as a POST of JSON. For ntfy, Discord or Slack, use `notify`.

    A failed message is tried again after 0.5 s, and then less often, down to every 15 s.
    Retry-After pauses the webhook for up to an hour, but an alarm waits out only its own pause.
    """

    headers: dict[str, Secret] = option({}, "HTTP headers, such as Authorization.", repr=False)
    heartbeat_s: float = option(60, "The seconds between heartbeats; 0 for none.", ge=0, le=86_400)
    heartbeat_url: Secret | None = option(None, "Gets the heartbeats, in place of url.", repr=False)

    @field_validator("url", "heartbeat_url")
    @classmethod
    def _is_web(cls, url: str | None) -> str | None:
        if url is not None:
            check_address(url, ("http", "https"))
        return url

    @field_validator("headers")
    @classmethod
    def _fit_http(cls, headers: dict[str, str]) -> dict[str, str]:
        if not all(
            re.fullmatch(r"[\w-]+:[!-~]([ -~]*[!-~])?", f"{name}:{value}", re.ASCII)
            for name, value in headers.items()
        ):
            raise ValueError("names and values are plain ASCII, with no space at either end")
        return headers


class MqttSettings(_Receiver):
    """A broker that speaks MQTT 5, since only that version tells of a refused message.

    The entities and retained topics of a camera or label that has left the settings are withdrawn,
    except those of an open alarm. A retained message clears no alarm.
    """

    username: str | None = option(None, "In place of the one in the address.")
    password: Secret | None = option(None, "In place of the one in the address.")
    ca_file: File | None = option(None, "The certificate of the authority to trust, as PEM.")
    cert_file: File | None = option(None, "This client's certificate, as PEM.")
    key_file: File | None = option(None, "That certificate's private key, as PEM.")
    discovery: Annotated[str, Field(pattern=r"^[\w/-]*$")] = option(
        "homeassistant", "The prefix of Home Assistant's discovery topics; empty for none."
    )
    allow_clear: StrictBool = option(False, "Let whoever may publish on the broker clear alarms.")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        check_address(self.url, ("mqtt", "mqtts"))
        if (self.ca_file or self.cert_file) and not self.tls:
            raise ValueError("certificates need an address that starts with mqtts://")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        given = urlsplit(self.url)
        self.username = self.username or unquote(given.username or "") or None
        self.password = self.password or keep_secret(unquote(given.password or "")) or None
        return self

    @property
    def tls(self) -> bool:
        return urlsplit(self.url).scheme == "mqtts"

    @property
    def address(self) -> tuple[str, int]:
        given = urlsplit(self.url)
        return str(given.hostname), given.port or (8883 if self.tls else 1883)

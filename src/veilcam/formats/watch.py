"""The settings of `watch`: what to watch, and whom to tell.

Each is declared once, here. A field gives a key of the TOML file, a Python keyword with its entry
in the docstring, and a flag with its help.
"""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self
from urllib.parse import unquote, urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from veilcam.core.addresses import is_live, keep_secret
from veilcam.core.errors import InputError
from veilcam.core.files import expand_home
from veilcam.formats._live import Rule
from veilcam.formats._options import option
from veilcam.formats._stored import explain

STDIN = "-"
_SHORTEST_TOKEN = 16


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "") / expand_home(str(path))


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"{path} is not a file")
    return path


class Zone(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


def _zone(given: Any) -> Zone:
    with suppress(TypeError, ValueError):
        zone = Zone(*map(float, given.split(",") if isinstance(given, str) else given))
        if 0 <= zone.left < zone.right <= 1 and 0 <= zone.top < zone.bottom <= 1:
            return zone
    raise ValueError("give left, top, right and bottom as fractions of the frame, from 0 to 1")


Place = Annotated[Path, AfterValidator(_beside_the_file)]
File = Annotated[Place, AfterValidator(_existing)]
Secret = Annotated[str, AfterValidator(keep_secret)]
Name = Annotated[str, Field(min_length=1, max_length=64)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


class RuleChanges(Rule):
    """Only the keys that are set count."""

    model_config = ConfigDict(extra="forbid")


class CameraSettings(_Section):
    name: Name = option("camera", "Names the camera in its events.")
    source: str = option(..., "A webcam, an address, a video or -.", min_length=1, repr=False)
    model: Place | None = option(
        None, "A folder from train, study, export or tune. By default, the starter.", metavar="DIR"
    )
    simulate: str | None = option(
        None, "The footage is clear: pass it through this optic first.", metavar="SPEC"
    )
    ignore: tuple[Annotated[Zone, BeforeValidator(_zone)], ...] = option(
        (),
        "Zones without alarms: left, top, right and bottom in 0..1, such as 0,0.5,0.4,1.",
        metavar="L,T,R,B",
    )
    no_movement_minutes: float | None = option(
        None, "Raise an alarm when someone has not moved for so long.", metavar="MINUTES", gt=0
    )
    events: dict[str, RuleChanges] = option(
        {}, f"Changes to the model's rules, by event. The keys are {', '.join(Rule.model_fields)}."
    )
    policy: StrictBool = option(False, "Give out activities only through the output policy.")
    timeout_s: Seconds = option(10, "The seconds of silence after which the stream is lost.")
    frozen_s: Seconds = option(10, "The seconds of identical frames after which it is frozen.")
    sharpest: float | None = option(
        None, "The sharpness above which the film counts as removed. By default, the model's.", gt=0
    )
    fps: float = option(30, "The rate of single-pixel readings that come without times.", gt=0)

    @field_validator("source", mode="before")
    @classmethod
    def _located(cls, source: object, info: ValidationInfo) -> object:
        source = str(source) if type(source) is int else source
        if not isinstance(source, str) or source in ("", STDIN):
            return source
        if is_live(source):
            return keep_secret(source) if "://" in source else source
        if re.match(r"\w{2,}:/", source):
            raise ValueError("an address starts with rtsp://, rtsps://, http:// or https://")
        return str(_beside_the_file(Path(source), info))

    @property
    def live(self) -> bool:
        return self.source == STDIN or is_live(self.source)


class _Receiver(_Section):
    url: Secret

    @model_validator(mode="before")
    @classmethod
    def _from_address(cls, given: object) -> object:
        return {"url": given} if isinstance(given, str) else given


class WebhookSettings(_Receiver):
    headers: dict[str, Secret] = option({}, "HTTP headers, such as Authorization.", repr=False)
    heartbeat_s: float = option(60, "The seconds between heartbeats; 0 for none.", ge=0, le=86_400)

    @field_validator("url")
    @classmethod
    def _is_web(cls, url: str) -> str:
        _address(url, ("http", "https"))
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
        _address(self.url, ("mqtt", "mqtts"))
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


class PageSettings(_Section):
    host: str = option("127.0.0.1", "The address to listen on.")
    port: int | None = option(
        None, "The status page's port. By default 8321, or any if that is taken.", ge=0, le=65535
    )
    token: Secret | None = option(None, "The page's password, which other machines need.")

    @model_validator(mode="after")
    def _is_guarded(self) -> Self:
        if (self.token or not is_loopback(self.host)) and len(self.token or "") < _SHORTEST_TOKEN:
            raise ValueError(
                f"on {self.host} it needs a token of {_SHORTEST_TOKEN} characters or more"
            )
        return self


class WatchSettings(_Section):
    name: Name = option(..., "Names the MQTT topics and the state. By default, after the source.")
    camera: list[CameraSettings] = option(..., "A table for each camera.", min_length=1)
    webhook: tuple[WebhookSettings, ...] = option(
        (), "Addresses that get each event as a POST.", metavar="URL"
    )
    mqtt: MqttSettings | None = option(
        None, "A broker that gets each event: mqtt://HOST or mqtts://HOST.", metavar="URL"
    )
    page: PageSettings | Literal[False] | None = option(
        None, "The status page's host, port and token, or False. By default, on for live sources."
    )
    log: Place | None = option(None, "A folder that gets a log for each day.", metavar="DIR")
    keep_days: float = option(30, "The days for which events and logs are kept.", gt=0, le=36_500)
    state: Place | None = option(
        None, "A folder that keeps open alarms and undelivered events.", metavar="DIR"
    )
    scores: StrictBool = option(False, "Also give out scores, which tell more about people.")

    @field_validator("camera", "webhook", mode="before")
    @classmethod
    def _one_or_many(cls, sections: object) -> object:
        return [sections] if isinstance(sections, Mapping | str) else sections

    @field_validator("page", mode="before")
    @classmethod
    def _on_or_off(cls, page: object) -> object:
        # Checked here, or its faults would be listed once for each type that it may have.
        try:
            return (
                page if page is False else PageSettings.model_validate({} if page is True else page)
            )
        except ValidationError as error:
            raise ValueError(explain(error)) from None

    @model_validator(mode="after")
    def _has_distinct_cameras(self) -> Self:
        name, count = Counter(camera.name for camera in self.camera).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{count} cameras are called {name!r}; give each a name of its own")
        if self.scores and any(camera.policy for camera in self.camera):
            raise ValueError("scores would tell what the policy holds back; leave one out")
        if sum(camera.source == STDIN for camera in self.camera) > 1:
            raise ValueError("only one camera can read standard input")
        return self

    @classmethod
    def checked(cls, values: Mapping[str, Any], where: str, folder: Path = Path()) -> Self:
        try:
            return cls.model_validate(values, context=folder)
        except ValidationError as error:
            raise InputError(f"{where}: {explain(error)}. Correct it.") from None


# A camera's keys that may also be given once, for all cameras.
CAMERA_FIELDS = {
    name: field
    for name, field in CameraSettings.model_fields.items()
    if name not in ("name", "source")
}
WATCH_FIELDS = CAMERA_FIELDS | WatchSettings.model_fields


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _address(url: str, schemes: tuple[str, str]) -> None:
    """Python's own complaints would quote a part of the password."""
    try:
        given = urlsplit(url)
        usable = given.scheme in schemes and bool(str(given.hostname or "").encode("idna"))
        usable &= given.port != 0 and not re.search(r"[\x00-\x20]", url)
    except ValueError:
        usable = False
    if not usable:
        raise ValueError(
            f"give {schemes[0]}://HOST or {schemes[1]}://HOST, with any / or # in a password "
            "percent-encoded"
        )

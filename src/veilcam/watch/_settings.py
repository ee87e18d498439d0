"""What to watch and whom to tell: the TOML file, or the same keys from the command line."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from veilcam.core.errors import InputError
from veilcam.core.files import expand_home
from veilcam.formats import Rule, explain
from veilcam.media import DEFAULT_FPS, is_live
from veilcam.watch._log import keep_secret

STDIN = "-"
_SHORTEST_TOKEN = 16


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "") / expand_home(str(path))


def _secret(text: str) -> str:
    keep_secret(text)
    return text


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"{path} is not a file")
    return path


def _zone(box: tuple[float, ...]) -> tuple[float, ...]:
    if not (len(box) == 4 and 0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
        raise ValueError("give left, top, right and bottom as shares of the picture, from 0 to 1")
    return box


Place = Annotated[Path, AfterValidator(_beside_the_file)]
File = Annotated[Place, AfterValidator(_existing)]
Secret = Annotated[str, AfterValidator(_secret)]
Name = Annotated[str, Field(min_length=1, max_length=64)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]
Zone = Annotated[tuple[float, ...], AfterValidator(_zone)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


class RuleChanges(Rule):
    """Only the keys that are set count."""

    model_config = ConfigDict(extra="forbid")


class CameraSettings(_Section):
    name: Name = "camera"
    source: str = Field(min_length=1, repr=False)
    model: Place | None = None  # the starter
    simulate: str | None = None
    ignore: list[Zone] = Field(default_factory=list)
    no_movement_minutes: float | None = Field(default=None, gt=0)
    events: dict[str, RuleChanges] = Field(default_factory=dict)
    policy: StrictBool = False  # activities go out only through the model's output policy
    timeout_s: Seconds = 10
    frozen_s: Seconds = 10
    sharpest: float | None = Field(default=None, gt=0)  # in place of the model's limit
    fps: float = Field(default=DEFAULT_FPS, gt=0)  # of readings that come without times

    @field_validator("source", mode="before")
    @classmethod
    def _located(cls, source: object, info: ValidationInfo) -> object:
        source = str(source) if type(source) is int else source
        if not isinstance(source, str) or source in ("", STDIN):
            return source
        if is_live(source):
            return _secret(source) if "://" in source else source
        if re.match(r"\w{2,}:/", source):
            raise ValueError("an address starts with rtsp://, rtsps://, http:// or https://")
        return str(_beside_the_file(Path(source), info))

    @property
    def live(self) -> bool:
        return self.source == STDIN or is_live(self.source)


class WebhookSettings(_Section):
    url: Secret
    headers: dict[str, Secret] = Field(default_factory=dict, repr=False)
    heartbeat_s: float = Field(default=60, ge=0, le=86_400)  # 0 sends none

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


class MqttSettings(_Section):
    url: Secret  # mqtts://user:password@host:port
    username: str | None = None  # these two win over the address's
    password: Secret | None = None
    ca_file: File | None = None
    cert_file: File | None = None
    key_file: File | None = None
    discovery: str = Field(
        default="homeassistant", pattern=r"^[\w/-]*$"
    )  # its prefix; empty for none
    allow_clear: StrictBool = False

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        _address(self.url, ("mqtt", "mqtts"))
        if (self.ca_file or self.cert_file) and not self.tls:
            raise ValueError("certificates need an address that starts with mqtts://")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        given = urlsplit(self.url)
        self.username = self.username or unquote(given.username or "") or None
        self.password = self.password or _secret(unquote(given.password or "")) or None
        return self

    @property
    def tls(self) -> bool:
        return urlsplit(self.url).scheme == "mqtts"

    @property
    def address(self) -> tuple[str, int]:
        given = urlsplit(self.url)
        return str(given.hostname), given.port or (8883 if self.tls else 1883)


class PageSettings(_Section):
    host: str = "127.0.0.1"
    port: int | None = Field(default=None, ge=0, le=65535)
    token: Secret | None = None

    @model_validator(mode="after")
    def _is_guarded(self) -> Self:
        if (self.token or not is_loopback(self.host)) and len(self.token or "") < _SHORTEST_TOKEN:
            raise ValueError(
                f"on {self.host} it needs a token of {_SHORTEST_TOKEN} characters or more"
            )
        return self


class WatchSettings(_Section):
    name: Name
    camera: list[CameraSettings] = Field(min_length=1)
    webhook: list[WebhookSettings] = Field(default_factory=list)
    mqtt: MqttSettings | None = None
    page: PageSettings | Literal[False] | None = None  # without a word, on for live sources
    log: Place | None = None
    keep_days: float = Field(default=30, gt=0, le=36_500)
    state: Place | None = None
    scores: StrictBool = False

    @field_validator("camera", "webhook", mode="before")
    @classmethod
    def _one_or_many(cls, sections: object) -> object:
        return [sections] if isinstance(sections, Mapping) else sections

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


def with_variables(value: Any, where: Path) -> Any:
    """`${NAME}` in any text stands for that environment variable, and `$${` for `${`."""

    def looked_up(found: re.Match[str]) -> str:
        if found[1]:
            return found[0][1:]
        if found[2] not in os.environ:
            raise InputError(f"{where}: the environment has no variable {found[2]}. Set it.")
        return os.environ[found[2]]

    if isinstance(value, dict):
        return {name: with_variables(item, where) for name, item in value.items()}
    if isinstance(value, list):
        return [with_variables(item, where) for item in value]
    return re.sub(r"(\$?)\$\{(\w+)\}", looked_up, value) if isinstance(value, str) else value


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

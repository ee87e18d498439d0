"""The settings of one `watch`: its cameras, its outputs and its state."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    PrivateAttr,
    StrictBool,
    ValidationError,
    field_validator,
    model_validator,
)

from veilcam.core.errors import InputError
from veilcam.formats._options import option
from veilcam.formats._stored import explain
from veilcam.formats.watch._camera import STDIN, CameraSettings
from veilcam.formats.watch._fields import Name, Place, Secret, Section
from veilcam.formats.watch._page import PageSettings
from veilcam.formats.watch._receivers import MqttSettings, WebhookSettings


class WatchSettings(Section):
    """The settings file of `watch`. In any text, `${NAME}` is a variable, and `$${` means `${`.

    Without a `name`, the state follows the file's path, so the file can be edited. It can also be
    moved, if its cameras and receivers are not changed at the same time. Without a file, the state
    follows the source, whatever its password. One `watch` uses a state at a time.
    """

    name: Name = option(..., "Names the MQTT topics and the state. By default, each has its own.")
    camera: list[CameraSettings] = option(..., "A table for each camera.", min_length=1)
    notify: tuple[Secret, ...] = option(
        (),
        "Apprise addresses, such as ntfys://TOPIC, that get alarms and problems as a sentence.",
        metavar="URL",
        repr=False,
    )
    second_contact: tuple[Secret, ...] = option(
        (),
        "Apprise addresses that get an alarm if nobody has answered after two repeats.",
        metavar="URL",
        repr=False,
    )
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

    # What `name` was made from, if the user stated none: the settings file, or the one source.
    _named_after: Path | Literal["source"] | None = PrivateAttr(None)

    @property
    def named_after(self) -> Path | Literal["source"] | None:
        return self._named_after

    @property
    def live(self) -> bool:
        return any(camera.live for camera in self.camera)

    @field_validator("camera", "notify", "second_contact", "webhook", mode="before")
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
    def checked(
        cls,
        values: Mapping[str, Any],
        where: str,
        folder: Path = Path(),
        named_after: Path | Literal["source"] | None = None,
    ) -> Self:
        try:
            settings = cls.model_validate(values, context=folder)
        except ValidationError as error:
            raise InputError(f"{where}: {explain(error)}. Correct it.") from None
        settings._named_after = named_after
        return settings


# A camera's keys that may also be given once, for all cameras.
CAMERA_FIELDS = {
    name: field
    for name, field in CameraSettings.model_fields.items()
    if name not in ("name", "source")
}
WATCH_FIELDS = CAMERA_FIELDS | WatchSettings.model_fields

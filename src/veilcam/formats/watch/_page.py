"""The settings of the status page."""

from ipaddress import ip_address
from typing import Self

from pydantic import (
    model_validator,
)

from veilcam.formats._options import option
from veilcam.formats.watch._fields import Secret, Section

_SHORTEST_TOKEN = 16


class PageSettings(Section):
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


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

"""The settings of the status page."""

from ipaddress import ip_address
from typing import Self
from urllib.parse import urlsplit

from pydantic import field_validator, model_validator

from veilcam.formats._options import option
from veilcam.formats.watch._fields import Secret, Section, check_address

_SHORTEST_TOKEN = 16


class PageSettings(Section):
    """The status page. Unless both `host` and `url` are loopback, it needs a token.

    The token has at least 16 characters, and no link holds it. Without `url`, links name `host`,
    or for 0.0.0.0 this machine as NAME.local, which needs mDNS. On loopback there is no link.
    """

    host: str = option("127.0.0.1", "The address to listen on.")
    port: int | None = option(
        None, "The status page's port. By default 8321, or any if that is taken.", ge=0, le=65535
    )
    token: Secret | None = option(None, "The page's password, which other machines need.")
    url: str | None = option(None, "The address at which people reach it, for links in alerts.")

    @field_validator("url")
    @classmethod
    def _is_fit_to_send(cls, url: str | None) -> str | None:
        if url is not None:
            check_address(url, ("http", "https"))
            if "@" in urlsplit(url).netloc:
                raise ValueError("alerts carry this address, so leave the password out of it")
        return url

    @model_validator(mode="after")
    def _is_guarded(self) -> Self:
        linked = urlsplit(self.url).hostname if self.url else None
        for host in (self.host, linked or self.host):
            if (self.token or not is_loopback(host)) and len(self.token or "") < _SHORTEST_TOKEN:
                raise ValueError(
                    f"on {host} it needs a token of {_SHORTEST_TOKEN} characters or more"
                )
        return self


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

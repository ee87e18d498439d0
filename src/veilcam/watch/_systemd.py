"""Messages to systemd, as in sd_notify(3)."""

import os
import socket
from contextlib import suppress


def notify_systemd(message: str) -> None:
    """Do nothing unless this is a service of `Type=notify`."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        abstract = address.startswith("@")
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            link.setblocking(False)
            link.sendto(message.encode(), "\0" + address[1:] if abstract else address)

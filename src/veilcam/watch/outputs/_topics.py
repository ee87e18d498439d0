"""MQTT's topics, and the messages by which Home Assistant finds them."""

import re
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from veilcam.watch.outputs._site import Site

_DEVICE_CLASSES = {"alarm": "safety", "health": "problem"}


def slug(name: str) -> str:
    """One level of a topic, in the characters that Home Assistant allows. No two names share one.

    >>> slug("Gran's bath/2")
    'Gran_27s_20bath_2f2'
    """
    return re.sub(rb"[^a-zA-Z0-9-]", lambda byte: b"_%02x" % byte[0][0], name.encode()).decode()


class Topics:
    def __init__(self, site: Site) -> None:
        self._site, self._base = site, f"veilcam/{slug(site.name)}"
        self.status, self.events = f"{self._base}/status", f"{self._base}/events"
        self.scores = f"{self._base}/scores"

    def state(self, camera: str, label: str) -> str:
        return f"{self._base}/{slug(camera)}/{slug(label)}/state"

    def latest(self, camera: str, label: str) -> str:
        return f"{self._base}/{slug(camera)}/{slug(label)}/event"

    def clear(self, camera: str) -> str:
        return f"{self._base}/{slug(camera)}/clear"

    def discovery(self, prefix: str, *, button: bool) -> Iterator[tuple[str, dict[str, Any]]]:
        """A device for each camera, with a binary sensor for each label."""
        for camera, kinds in self._site.labels.items():
            node = f"veilcam__{slug(self._site.name)}__{slug(camera)}"
            shared = {
                # Only the process's: a fall has to stay on show while its camera is down.
                "availability_topic": self.status,
                "device": {"identifiers": [node], "name": camera, "manufacturer": "veilcam"},
                "origin": {"name": "veilcam", "sw_version": version("veilcam")},
                "qos": 1,
            }
            for label, kind in kinds.items():
                sensor = shared | {
                    "name": label,
                    "unique_id": f"{node}__{slug(label)}",
                    "state_topic": self.state(camera, label),
                    "json_attributes_topic": self.latest(camera, label),
                }
                if shown_as := "occupancy" if label == "presence" else _DEVICE_CLASSES.get(kind):
                    sensor["device_class"] = shown_as
                yield f"{prefix}/binary_sensor/{node}/{slug(label)}/config", sensor
            if button:
                own = {
                    "name": "clear alarms",
                    "unique_id": node,
                    "command_topic": self.clear(camera),
                }
                yield f"{prefix}/button/{node}/clear/config", shared | own

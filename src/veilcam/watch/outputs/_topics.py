"""MQTT's topics, and the messages by which Home Assistant finds them."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

from veilcam.formats import Event, Kind
from veilcam.watch.outputs._site import MONITOR

_DEVICE_CLASSES = {"alarm": "safety", "health": "problem"}
# Home Assistant drops an event of any other type. The list does not depend on the models, so a test
# alert, which loads none, announces the very same entity as a `watch` that is running. So it
# has `fight`, which the starter leaves off, for whoever switches that on.
_EVENT_TYPES = ("fall", "fight", "no-movement", "person-down", "other", "test")


def slug(name: str) -> str:
    """One level of a topic, in the characters that Home Assistant allows. No two names share one.

    >>> slug("Gran's bath/2")
    'Gran_27s_20bath_2f2'
    """
    return re.sub(rb"[^a-zA-Z0-9-]", lambda byte: b"_%02x" % byte[0][0], name.encode()).decode()


def alarm_payload(event: Event) -> str:
    event_type = event.label if event.label in _EVENT_TYPES else "other"
    return json.dumps({"event_type": event_type} | event.model_dump(mode="json"))


class Topics:
    def __init__(self, monitor_id: str) -> None:
        self.base, self.node = f"veilcam/{slug(monitor_id)}", f"veilcam__{slug(monitor_id)}__"
        self.status, self.events = f"{self.base}/status", f"{self.base}/events"
        self.scores, self.alarm = f"{self.base}/scores", f"{self.base}/alarm"
        self.clear_by_id = f"{self.base}/clear"

    def state(self, camera: str, label: str) -> str:
        return f"{self.base}/{slug(camera)}/{slug(label)}/state"

    def latest(self, camera: str, label: str) -> str:
        return f"{self.base}/{slug(camera)}/{slug(label)}/event"

    def clear(self, camera: str) -> str:
        return f"{self.base}/{slug(camera)}/clear"


class Discovery:
    """Each method returns payloads by their topics."""

    def __init__(self, prefix: str, topics: Topics, home: str) -> None:
        self._prefix, self._topics, self._home = prefix, topics, home

    def alarm(self) -> dict[str, str]:
        """It has no availability, so that a test alert shows while `watch` is stopped."""
        config = {
            "name": "alarm",
            "unique_id": f"{self._topics.node}_alarm",
            "state_topic": self._topics.alarm,
            "event_types": _EVENT_TYPES,
        }
        return self._entity("event", MONITOR, "alarm", config)

    def sensors(self, camera: str, kinds: Mapping[str, Kind]) -> dict[str, str]:
        topics, found = self._topics, dict[str, str]()
        for label, kind in kinds.items():
            config = {
                "name": label,
                "unique_id": f"{topics.node}{slug(camera)}__{slug(label)}",
                "state_topic": topics.state(camera, label),
                "json_attributes_topic": topics.latest(camera, label),
                # Only the process's: a fall has to stay on show while its camera is down.
                "availability_topic": topics.status,
            }
            if shown_as := "occupancy" if label == "presence" else _DEVICE_CLASSES.get(kind):
                config["device_class"] = shown_as
            found |= self._entity("binary_sensor", camera, slug(label), config)
        return found

    def button(self, camera: str, alarm_ids: Sequence[str]) -> dict[str, str]:
        """A press names the alarms that Home Assistant knew of, and so clears no later one."""
        config = {
            "name": "clear alarms",
            "unique_id": self._topics.node + slug(camera),
            "command_topic": self._topics.clear(camera),
            "payload_press": " ".join(alarm_ids) or "PRESS",
            "availability_topic": self._topics.status,
        }
        return self._entity("button", camera, "clear", config)

    def _entity(
        self, component: str, camera: str, name: str, config: Mapping[str, Any]
    ) -> dict[str, str]:
        if not self._prefix:
            return {}
        node = self._topics.node + slug(camera)
        device = f"{self._home} {MONITOR}" if camera == MONITOR else camera
        shared = {
            "device": {"identifiers": [node], "name": device, "manufacturer": "veilcam"},
            "origin": {"name": "veilcam", "sw_version": _version()},
            "qos": 1,
        }
        return {
            f"{self._prefix}/{component}/{node}/{name}/config": json.dumps({**shared, **config})
        }


@cache
def _version() -> str:
    return version("veilcam")

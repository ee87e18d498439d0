"""Sentences for people, through Apprise: alarms until they are cleared, and health problems."""

from veilcam.watch.outputs.notify._contact import notifiers

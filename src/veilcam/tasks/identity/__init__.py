"""Measure only what the sensor gives away. The pipeline is the optic alone, with no model."""

from veilcam.tasks import Task
from veilcam.tasks.identity.options import IdentityOptions

TASK = Task(
    options=IdentityOptions, experiment=f"{__name__}.experiment:IdentitySensing", commands=["study"]
)

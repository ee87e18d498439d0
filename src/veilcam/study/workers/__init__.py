"""Other processes that make a study's pieces, on this machine or on a Ray cluster."""

from veilcam.study.workers._choice import workers_for
from veilcam.study.workers._jobs import Job, Workers

__all__ = ["Job", "Workers", "workers_for"]

"""What can be named, with its parameters, read from the registries and the declared fields."""

from veilcam.listing._attackers import list_attackers
from veilcam.listing._methods import list_methods
from veilcam.listing._models import list_models
from veilcam.listing._optics import list_optics
from veilcam.listing._records import (
    AttackerInfo,
    Entry,
    Listing,
    MethodInfo,
    ModelInfo,
    OpticInfo,
    Parameter,
)

"""Where events go: a journal on disk first, and from there to each output."""

from veilcam.watch.outputs._journal import Journal
from veilcam.watch.outputs._outputs import Outputs
from veilcam.watch.outputs._site import Site
from veilcam.watch.outputs._topics import slug

__all__ = ["Journal", "Outputs", "Site", "slug"]

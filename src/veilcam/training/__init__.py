"""Fitting models to data."""

from veilcam.training._checkpoint import Checkpoint
from veilcam.training._loader import in_loader_worker, prefetched
from veilcam.training._loop import optimise
from veilcam.training._process_group import ALONE, ProcessGroup, launched_process_group, shared_loss
from veilcam.training._sampler import EpochSampler

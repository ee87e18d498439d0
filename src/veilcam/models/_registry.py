"""The models that can be named, and what each needs of its input."""

from collections.abc import Callable
from dataclasses import dataclass

from veilcam._errors import InputError
from veilcam.models._mspnet import MSPNet
from veilcam.models._small import mspnet_small


@dataclass(frozen=True)
class Architecture:
    build: Callable[[list[str], int], MSPNet]  # from the labels and `frames`
    frames: int  # sampled from each window
    input_size: tuple[int, int]  # height and width of the grey frames that IFNS subtracts
    working_size: tuple[int, int]  # of audited sensor frames; footage is decoded to the longer side
    max_fps: float = 30.0


MODELS = {"mspnet-small": Architecture(mspnet_small, 8, (48, 64), (96, 128))}


def architecture(name: str) -> Architecture:
    if name not in MODELS:
        raise InputError(f"model {name!r} is unknown. Use one of {', '.join(MODELS)}.")
    return MODELS[name]

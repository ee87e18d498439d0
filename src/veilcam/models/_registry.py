"""The models that can be named, and what each needs of its input."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from importlib.metadata import entry_points
from typing import Any

from torch import nn

from veilcam._errors import InputError
from veilcam.formats import Detector, Encoder, ModelSettings
from veilcam.models._baseline import Baseline, Library
from veilcam.models._describe_network import describe_network
from veilcam.models._gaze_network import gaze_small, gaze_vit_tiny
from veilcam.models._image_text import plan_image_text
from veilcam.models._libraries import Own, Timm, Torchvision, Transformers
from veilcam.models._live import LiveNetwork
from veilcam.models._small import SmallMSPNet
from veilcam.models._tuned import TunedMSPNet
from veilcam.models._wish import FRAMES, Wish

_GROUP = "veilcam.models"
_WORKING_HEIGHT, _DETECTOR_HEIGHT = 96, 192  # at least


@dataclass(frozen=True, kw_only=True)
class Sampling:
    input_size: tuple[int, int]  # height and width of what the network's first stage takes
    working_size: tuple[int, int]  # of audited sensor frames; footage is decoded to the longer side
    frames: int = 1  # sampled from each window
    max_fps: float = 30.0
    colour: bool = False  # these four: what is done to a stream on its way to that first stage
    align: bool = False
    steady: bool = False
    detector: tuple[str, str] | None = None  # its name and revision


@dataclass(frozen=True)
class Architecture(Sampling):
    task: str
    build: Callable[[ModelSettings, "Architecture"], nn.Module]
    unmixes: bool = False  # whether it can start with a layer that undoes a known optic
    backbone: str | None = None  # its default pretrained weights
    plan: Callable[[str, Wish], Encoder] | None = None  # action: what a backbone makes of a wish
    crops: bool = False  # action: whether its light recipe follows the motion


def _action(
    build: Callable[[ModelSettings, Architecture], nn.Module], **details: Any
) -> Architecture:
    return Architecture(
        "action", build, input_size=(48, 64), working_size=(96, 128), frames=FRAMES, **details
    )


def _baseline(library: Library, backbone: str) -> Architecture:
    return _action(
        lambda settings, _: Baseline(settings, library), backbone=backbone, plan=library.plan
    )


def _from_transformers(model_type: str, backbone: str) -> Architecture:
    return _baseline(Transformers(model_type, backbone), backbone)


# A task's first model is its default.
MODELS = {
    "mspnet-small": _action(
        lambda settings, shape: SmallMSPNet(settings, shape.frames, shape.input_size), crops=True
    ),
    "mspnet": _action(
        lambda settings, _: TunedMSPNet(settings),
        backbone="google/siglip-base-patch16-224",
        plan=plan_image_text,
        crops=True,
    ),
    "live-small": _action(
        lambda settings, shape: LiveNetwork(settings, shape.frames, shape.input_size),
        crops=True,
        max_fps=7.5,
        steady=True,
    ),
    "tsn": _baseline(Timm(shifts=False), "resnet18.a1_in1k"),
    "tsm": _baseline(Timm(shifts=True), "resnet18.a1_in1k"),
    "r3d": _baseline(Torchvision(), "r3d_18"),
    "mvit": _baseline(Torchvision(), "mvit_v2_s"),
    "swin": _baseline(Torchvision(), "swin3d_t"),
    "timesformer": _from_transformers("timesformer", "facebook/timesformer-base-finetuned-k400"),
    "videomae": _from_transformers("videomae", "MCG-NJU/videomae-base-finetuned-kinetics"),
    "gaze-small": Architecture(
        "gaze",
        lambda settings, shape: gaze_small(settings, shape.input_size[0]),
        input_size=(48, 48),
        working_size=(64, 64),
        unmixes=True,
    ),
    "gaze-vit-tiny": Architecture(
        "gaze",
        lambda _, shape: gaze_vit_tiny(shape.input_size[0]),
        input_size=(224, 224),
        working_size=(224, 224),
    ),
    "smolvlm-256m": Architecture(
        "describe",
        lambda settings, _: describe_network(settings),
        input_size=(128, 128),
        working_size=(128, 128),
        backbone="HuggingFaceTB/SmolVLM-256M-Instruct",
    ),
    "qwen3-vl-8b": Architecture(
        "describe",
        lambda settings, _: describe_network(settings),
        input_size=(320, 320),
        working_size=(320, 320),
        backbone="Qwen/Qwen3-VL-8B-Instruct",
    ),
}


_BUILT_IN = frozenset(MODELS)


def register_model(name: str, build: Callable[[], nn.Module]) -> None:
    """Let `name` stand for a video model of your own, as a `model` or among `attackers`.

    `build()` gives a new module that maps (clips, 3, 8, side, side) to (clips, features).
    """
    if name in _BUILT_IN or not re.fullmatch(r"[\w.-]+", name):
        raise InputError(f"model {name!r}: give a free name of letters, digits, dots and dashes.")
    if isinstance(build, nn.Module) or not callable(build):
        raise InputError(f"model {name!r}: each fold needs a new module. Give a function for that.")
    MODELS[name] = _baseline(Own(build), name)


def model_for(task: str, name: str | None) -> str:
    """`name` if it is a model for `task`; without one, the task's default."""
    if name and name not in MODELS and task == "action":
        _load_plugin(name)
    names = [known for known, shape in MODELS.items() if shape.task == task]
    if not names or (name and name not in names):
        known = ", ".join(names) or "a newer veilcam"
        own = ", or register your own" * (task == "action")
        raise InputError(f"model {name!r} is unknown for the task {task!r}. Use {known}{own}.")
    return name or names[0]


def _load_plugin(name: str) -> None:
    points = {point.value: point for point in entry_points(group=_GROUP, name=name)}
    if len(points) > 1:
        raise InputError(f"model {name!r} is both {' and '.join(sorted(points))}. Uninstall one.")
    for target, point in points.items():
        try:
            build = point.load()
        except Exception as error:
            raise InputError(
                f"the plugin {target} does not load ({type(error).__name__}: {error}). "
                "Repair or reinstall its package."
            ) from error
        register_model(name, build)


def architecture_of(settings: ModelSettings) -> Architecture:
    if settings.task != "action":
        return MODELS[settings.model]
    return action_shape(
        settings.model, settings.encoder, settings.without, settings.align, settings.detector
    )


def action_shape(
    model: str,
    encoder: Encoder | None,
    without: Collection[str],
    align: bool,
    detector: Detector | None,
) -> Architecture:
    shape = MODELS[model]
    side = encoder.resolution if encoder else 0
    height = max(side, _DETECTOR_HEIGHT if detector else _WORKING_HEIGHT)
    working_size = (height, round(4 * height / 3))
    if encoder:
        input_size = (side, side) if "crop" in without else working_size
        shape = replace(shape, input_size=input_size, frames=encoder.frames)
    return replace(
        shape,
        working_size=working_size,
        colour="ifns" in without,
        align=align,
        steady=shape.steady and "ifns" not in without,
        detector=(detector.name, detector.revision) if detector else None,
    )

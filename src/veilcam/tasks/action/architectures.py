"""The action models that can be named. The first is the default."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from torch import nn

from veilcam.core.errors import InputError
from veilcam.core.registry import Registry
from veilcam.formats import ModelSettings
from veilcam.tasks.action.networks import (
    FRAMES,
    Baseline,
    CausalNetwork,
    CustomModule,
    Library,
    LiveNetwork,
    SmallMSPNet,
    Timm,
    Torchvision,
    Transformers,
    TunedMSPNet,
    plan_image_text,
)
from veilcam.tasks.action.networks.baselines import (
    RelationNetwork,
    SlowResNet,
    SpaceOnlyTimeSformer,
    VideoMAEV2,
)
from veilcam.tasks.base.architectures import Architecture

USUAL_ASPECT_RATIO = 4 / 3
_WORKING_HEIGHT, _DETECTOR_HEIGHT = 96, 192  # at least
_VIDEOMAE_V2 = "OpenGVLab/VideoMAEv2-Base"
_action = partial(Architecture, frames=FRAMES)


def _baseline(library: Library, backbone: str, description: str) -> Architecture:
    return _action(
        lambda settings, _: Baseline(settings, library),
        backbone=backbone,
        plan=library.plan,
        description=description,
    )


def _from_transformers(model_type: str, backbone: str, description: str) -> Architecture:
    return _baseline(Transformers(model_type, backbone), backbone, description)


_BUILT_IN = {
    "mspnet-small": _action(
        lambda settings, shape: SmallMSPNet(settings, shape.frames, shape.input_size),
        crops=True,
        description="A small MSPNet (Liu et al.), trained from scratch.",
    ),
    "mspnet": _action(
        lambda settings, _: TunedMSPNet(settings),
        backbone="google/siglip-base-patch16-224",
        plan=plan_image_text,
        freezes=True,
        crops=True,
        description="MSPNet (Liu et al.) on an image-text model: CLIP, SigLIP or X-CLIP.",
    ),
    "live-small": _action(
        lambda settings, shape: LiveNetwork(settings, shape.frames, shape.input_size),
        crops=True,
        max_fps=7.5,
        steady=True,
        description="Convolutions in space and time, small enough for `veilcam watch`.",
    ),
    "causal-small": _action(
        lambda settings, _: CausalNetwork(len(settings.labels)),
        frames=12,
        max_fps=5.0,
        colour=True,
        description="Causal convolutions on the frames themselves: the network of the starter.",
    ),
    "tsn": _baseline(
        Timm(shifts=False),
        "resnet18.a1_in1k",
        "Temporal segment network: an image model of timm, averaged over frames.",
    ),
    "tsm": _baseline(
        Timm(shifts=True),
        "resnet18.a1_in1k",
        "Temporal shift module: an image model of timm that mixes neighbouring frames.",
    ),
    "trn": _baseline(
        RelationNetwork(),
        "resnet18.a1_in1k",
        "Temporal relation network: an image model of timm, whose frames are related in order.",
    ),
    "slowonly": _baseline(
        SlowResNet(),
        "resnet50.a1_in1k",
        "SlowOnly: a ResNet of timm whose last two stages also convolve in time.",
    ),
    "slowfast": _baseline(
        SlowResNet(fast=True),
        "resnet50.a1_in1k",
        "SlowFast: SlowOnly on 8 frames, beside a narrow pathway on 32.",
    ),
    "r3d": _baseline(Torchvision(), "r3d_18", "A 3D ResNet from torchvision."),
    "mvit": _baseline(
        Torchvision(), "mvit_v2_s", "A multiscale vision transformer from torchvision."
    ),
    "swin": _baseline(Torchvision(), "swin3d_t", "A Video Swin transformer from torchvision."),
    "timesformer": _from_transformers(
        "timesformer",
        "facebook/timesformer-base-finetuned-k400",
        "TimeSformer, which attends over space and time in turn.",
    ),
    "timesformer-space": _baseline(
        SpaceOnlyTimeSformer(),
        "vit_base_patch16_224.orig_in21k_ft_in1k",
        "TimeSformer with attention over space only, as Liu et al. compare it.",
    ),
    "videomae": _from_transformers(
        "videomae",
        "MCG-NJU/videomae-base-finetuned-kinetics",
        "VideoMAE, a video transformer that was pretrained as a masked autoencoder.",
    ),
    "videomae-v2": _baseline(
        VideoMAEV2(_VIDEOMAE_V2),
        _VIDEOMAE_V2,
        "VideoMAE V2, the same transformer with the weights of a larger pretraining.",
    ),
}


def _own_model(name: str, build: object) -> Architecture:
    if isinstance(build, Architecture):
        return build
    if isinstance(build, nn.Module) or not callable(build):
        raise InputError(f"model {name!r}: each fold needs a new module. Give a function for that.")
    documented = inspect.isfunction(build) or inspect.isclass(build)
    return _baseline(CustomModule(build), name, (documented and build.__doc__) or "")


MODELS = Registry("model", lambda: _BUILT_IN, _own_model)


def register_model(name: str, build: Callable[[], nn.Module] | Architecture) -> None:
    """Let `name` stand for an action model of your own, as a `model` or among `attackers`.

    Args:
        name: A free name of letters, digits, dots and dashes.
        build: A function that returns a new module, which maps (clips, 3, 8, side, side) to
            (clips, features) and is used as a backbone. Or an `Architecture` that builds a whole
            `ActionNetwork`, which needs no backbone.

    >>> def colours():
    ...     return nn.Sequential(nn.AdaptiveAvgPool3d(1), nn.Flatten())
    >>> register_model("mean-colour", colours)
    """
    MODELS.register(name, build)


def action_shape(settings: ModelSettings) -> Architecture:
    shape, without = MODELS[settings.model], settings.without
    encoder, detector = settings.encoder, settings.detector
    side = encoder.resolution if encoder else 0
    height = max(side, _DETECTOR_HEIGHT if detector else _WORKING_HEIGHT)
    working_size = _working_size(height, encoder.aspect_ratio if encoder else None)
    if encoder:
        input_size = (side, side) if "crop" in without else working_size
        shape = replace(shape, input_size=input_size, frames=encoder.frames)
    return replace(
        shape,
        working_size=working_size,
        colour="ifns" in without,
        align=settings.align,
        steady=shape.steady and "ifns" not in without,
        detector=(detector.name, detector.revision) if detector else None,
    )


def _working_size(short_side: int, aspect_ratio: float | None) -> tuple[int, int]:
    ratio = aspect_ratio or USUAL_ASPECT_RATIO
    return round(short_side * max(1, 1 / ratio)), round(short_side * max(1, ratio))

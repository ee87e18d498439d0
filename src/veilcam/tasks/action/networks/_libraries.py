"""Video models from timm, torchvision, transformers and the user. Each is slow to import."""

import inspect
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from veilcam.core.errors import InputError
from veilcam.core.keys import key
from veilcam.formats import Encoder
from veilcam.nn import (
    IMAGENET,
    fetching,
    load_checkpoint_strictly,
    locate_weights,
    pinned,
    seeded,
    torchvision_file,
)
from veilcam.tasks.action.networks._base import FRAMES, BackboneConfig
from veilcam.tasks.action.networks._baseline import Library

_LIGHT_SIDE, _PAPER_SIDE = 96, 224
_SHIFT_DIVISOR = 8  # one channel in so many moves each way, as in Lin et al.
_HEAD = ("classifier.", "fc_norm.")  # which a checkpoint from self-supervised training lacks
FROM_SCRATCH = "To train from scratch instead, add --no-pretrained."


def planned_encoder(
    backbone: str, wanted: BackboneConfig, pretrained: bool, **fixed: Any
) -> Encoder:
    """Return a backbone's settings at the size that is wanted, unless `fixed` says otherwise."""
    side = wanted.resolution or (_LIGHT_SIDE if wanted.light else _PAPER_SIDE)
    defaults = {"resolution": side, "frames": FRAMES, "mean": IMAGENET[0], "std": IMAGENET[1]}
    return Encoder.model_validate(
        {"backbone": backbone, "pretrained": pretrained} | defaults | fixed
    )


@dataclass(frozen=True)
class Timm(Library):
    """TSN: the mean of an image model's features over the frames. With `shifts`, TSM."""

    shifts: bool = False

    def describe(self, backbone: str, wanted: BackboneConfig) -> Encoder:
        import timm

        try:
            stated = timm.get_pretrained_cfg(backbone) if timm.is_model(backbone) else None
        except RuntimeError:  # a known model with an unknown tag
            stated = None
        if stated is None:
            raise InputError(f"backbone {backbone}: is unknown. Use a name from timm.list_models.")
        fixed = {"resolution": stated.input_size[-1]} if stated.fixed_input_size else {}
        return planned_encoder(
            backbone, wanted, wanted.pretrained, mean=stated.mean, std=stated.std, **fixed
        )

    def body(self, encoder: Encoder, pretrained: bool = False) -> nn.Module:
        body = _FrameAverage(self.image_model(encoder.backbone, pretrained))
        if self.shifts:
            blocks = list(body.model.modules())[1:]
            firsts = [getattr(block, "conv1", None) for block in blocks]
            convolutions = [layer for layer in firsts if isinstance(layer, nn.Conv2d)]
            if not convolutions:
                raise InputError(
                    f"backbone {encoder.backbone}: has no blocks to shift in. Use a ResNet for tsm."
                )
            for convolution in convolutions:
                convolution.register_forward_pre_hook(
                    lambda _, inputs: temporal_shift(inputs[0], encoder.frames)
                )
        return body

    def image_model(self, name: str, pretrained: bool) -> nn.Module:
        import timm

        try:
            with fetching(name), torch.random.fork_rng(devices=[], enabled=pretrained):
                return timm.create_model(name, pretrained=pretrained, num_classes=0)
        except InputError as error:
            if not pretrained:
                raise
            raise InputError(
                f"backbone {name}: its weights cannot be had ({type(error.__cause__).__name__}). "
                f"Check the network and the Hugging Face cache. {FROM_SCRATCH}"
            ) from error


class _FrameAverage(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, clips: Tensor) -> Tensor:
        return self.model(as_images(clips)).unflatten(0, (len(clips), -1)).mean(1)


def as_images(clips: Tensor) -> Tensor:
    """From (clips, channels, frames, h, w) to (clips x frames, channels, h, w)."""
    return clips.transpose(1, 2).flatten(0, 1).contiguous(memory_format=torch.channels_last)


def temporal_shift(maps: Tensor, frames: int) -> Tensor:
    """Some channels of (clips x frames, channels, h, w) come from the frame after or before."""
    clips, fold = maps.unflatten(0, (-1, frames)), maps.shape[1] // _SHIFT_DIVISOR
    shifted = torch.zeros_like(clips)
    shifted[:, :-1, :fold] = clips[:, 1:, :fold]
    shifted[:, 1:, fold : 2 * fold] = clips[:, :-1, fold : 2 * fold]
    shifted[:, :, 2 * fold :] = clips[:, :, 2 * fold :]
    return shifted.flatten(0, 1)


class Torchvision(Library):
    def describe(self, backbone: str, wanted: BackboneConfig) -> Encoder:
        from torchvision import models  # type: ignore[import-untyped]

        if backbone not in (known := models.list_models(models.video)):
            raise InputError(f"backbone {backbone}: is unknown. Use {', '.join(known)}.")
        weights = models.get_model_weights(backbone).DEFAULT
        stated = weights.transforms()
        fixed = {"mean": stated.mean, "std": stated.std}
        # MViT's positions and S3D's pooling are for one size.
        if backbone.startswith(("mvit", "s3d")):
            fixed |= {"resolution": stated.crop_size[0], "frames": 16}
        return planned_encoder(backbone, wanted, wanted.pretrained, **fixed)

    def body(self, encoder: Encoder, pretrained: bool = False) -> nn.Module:
        from torchvision import models

        name = encoder.backbone
        model: nn.Module = models.get_model(name)
        if pretrained:
            url = models.get_model_weights(name).DEFAULT.url
            if (file := torchvision_file(url)) is None:
                raise InputError(
                    f"backbone {name}: its weights cannot be downloaded. Check the network, or "
                    f"save {url} in {Path(torch.hub.get_dir(), 'checkpoints')}. {FROM_SCRATCH}"
                )
            with fetching(name):
                model.load_state_dict(torch.load(file, "cpu", weights_only=True))
        last, layer = list(model.named_modules())[-1]
        if isinstance(layer, nn.Linear | nn.Conv3d):
            model.set_submodule(last, nn.Identity())
        return model


@dataclass(frozen=True)
class Transformers(Library):
    """Without pretrained weights, the `default` backbone is a new model of `model_type`."""

    model_type: str
    default: str

    def describe(self, backbone: str, wanted: BackboneConfig) -> Encoder:
        import transformers

        if backbone == self.default and not wanted.pretrained:
            encoder = planned_encoder(backbone, wanted, False)
            size = {"image_size": encoder.resolution, "num_frames": encoder.frames}
            config = transformers.AutoConfig.for_model(self.model_type, **size)
            return encoder.model_copy(update={"config": config.to_diff_dict()})
        name, revision = locate_backbone(backbone, wanted, self.default)
        source = pinned(name, revision)
        with fetching(name):
            config = transformers.AutoConfig.from_pretrained(name, **source)
        if type(config) not in transformers.MODEL_FOR_VIDEO_CLASSIFICATION_MAPPING:
            raise InputError(
                f"backbone {name}: is a {config.model_type} model. Use one that classifies video."
            )
        stated: dict[str, Any] = {}
        with suppress(OSError):  # a bare checkpoint states no preprocessing
            stated = transformers.ImageProcessingMixin.get_image_processor_dict(name, **source)[0]
        return planned_encoder(
            name,
            wanted,
            True,
            revision=revision,
            resolution=config.image_size,
            frames=getattr(config, "num_frames", None) or config.frames_per_clip,
            mean=stated.get("image_mean", IMAGENET[0]),
            std=stated.get("image_std", IMAGENET[1]),
            config=config.to_diff_dict() | {"id2label": None, "label2id": None},
        )

    def body(self, encoder: Encoder, pretrained: bool = False) -> nn.Module:
        from transformers import AutoConfig
        from transformers import AutoModelForVideoClassification as Video

        if pretrained:
            name, revision = encoder.backbone, encoder.revision
            model = load_checkpoint_strictly(
                Video, name, revision, "backbone", torch.float32, _HEAD
            )
        else:
            config = AutoConfig.for_model(**encoder.config)
            model = Video.from_config(config, dtype=torch.float32, trust_remote_code=False)
        model.classifier = nn.Identity()
        return _FramesFirst(model)


class _FramesFirst(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, clips: Tensor) -> Tensor:
        # A TimeSformer that attends only in space answers once for each frame.
        return self.model(clips.transpose(1, 2)).logits.unflatten(0, (len(clips), -1)).mean(1)


@dataclass(frozen=True)
class CustomModule(Library):
    """The user's own module, which `build` makes anew at each call."""

    build: Callable[[], nn.Module]

    def describe(self, backbone: str, wanted: BackboneConfig) -> Encoder:
        with seeded(0):
            module = self.build()
        if not isinstance(module, nn.Module):
            raise InputError(f"model {backbone}: its function gives no torch module. Return one.")
        # So that a study does not resume from what an earlier version of the module learned.
        sources = []
        for part in (self.build, type(module)):
            with suppress(OSError, TypeError):
                sources.append(Path(inspect.getfile(part)).read_bytes())
        weights = (weight.detach().cpu().float().numpy() for weight in module.parameters())
        revision = key(repr(module), sources, [zlib.crc32(array.tobytes()) for array in weights])
        return planned_encoder(backbone, wanted, True, revision=revision).model_copy(
            update={"pretrained": None}
        )

    def body(self, encoder: Encoder, pretrained: bool = False) -> nn.Module:
        return self.build()


def locate_backbone(backbone: str, wanted: BackboneConfig, default: str) -> tuple[str, str]:
    """Return its name and revision. A missing `default` can also be trained from scratch."""
    try:
        return locate_weights(backbone, wanted.pretrained)
    except InputError as error:
        if backbone != default:
            raise
        raise InputError(f"{error} {FROM_SCRATCH}") from error

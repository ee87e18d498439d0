"""SlowOnly and SlowFast (Feichtenhofer et al., 2019), in their 8 x 8 form, on a ResNet of timm.

Feature maps are (clips x frames, channels, height, width), so that timm's blocks run unchanged.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from veilcam.core.errors import InputError
from veilcam.formats import Encoder
from veilcam.tasks.action.networks._base import FRAMES, BackboneConfig
from veilcam.tasks.action.networks._libraries import Timm, as_images

_SPEED_RATIO = 4  # alpha: the fast pathway has so many times the frames
_CHANNEL_RATIO = 8  # 1 / beta: the slow pathway has so many times the channels
_LATERAL_FRAMES = 7


@dataclass(frozen=True)
class SlowResNet(Timm):
    """The slow pathway alone or, with `fast`, both. The slow one starts as its image model."""

    fast: bool = False

    def describe(self, backbone: str, wanted: BackboneConfig) -> Encoder:
        frames = FRAMES * (_SPEED_RATIO if self.fast else 1)
        return super().describe(backbone, wanted).model_copy(update={"frames": frames})

    def body(self, encoder: Encoder, pretrained: bool = False) -> nn.Module:
        from timm.models.resnet import Bottleneck, ResNet

        model: Any = self.image_model(encoder.backbone, pretrained)
        if not (isinstance(model, ResNet) and isinstance(_stages(model)[0][0], Bottleneck)):
            raise InputError(
                f"backbone {encoder.backbone}: is no ResNet with bottleneck blocks. "
                "Use one, such as resnet50."
            )
        for stage in _stages(model)[2:]:  # earlier, a convolution in time costs accuracy
            for block in stage:
                block.conv1 = _TemporalConvolution.inflated(block.conv1, FRAMES)
        return _SlowFast(model) if self.fast else _SlowOnly(model)

    def new_layers(self, body: nn.Module) -> list[nn.Module]:
        return [body.fast, body.lateral] if isinstance(body, _SlowFast) else []


class _SlowOnly(nn.Module):
    def __init__(self, slow: nn.Module) -> None:
        super().__init__()
        self.slow = slow

    def forward(self, clips: Tensor) -> Tensor:
        return self.slow(as_images(clips)).unflatten(0, (len(clips), -1)).mean(1)


class _SlowFast(nn.Module):
    def __init__(self, slow: Any) -> None:
        super().__init__()
        self.slow, self.fast, self.lateral = slow, _fast_pathway(slow), nn.ModuleList()
        for stage in _stages(slow):
            first = stage[0]
            shortcut = next(layer for layer in first.downsample if isinstance(layer, nn.Conv2d))
            width = shortcut.in_channels // _CHANNEL_RATIO
            convolution = _TemporalConvolution(
                width, 2 * width, (_LATERAL_FRAMES, 1, 1), stride=(_SPEED_RATIO, 1, 1)
            )
            self.lateral.append(nn.Sequential(convolution, nn.BatchNorm2d(2 * width), nn.ReLU()))
            for layer in (first.conv1, shortcut):
                _add_inputs(layer, 2 * width)

    def forward(self, clips: Tensor) -> Tensor:
        model = self.slow
        slow = model.conv1(as_images(clips[:, :, ::_SPEED_RATIO]))
        slow, fast = model.maxpool(model.act1(model.bn1(slow))), self.fast[0](as_images(clips))
        for slow_stage, fast_stage, lateral in zip(
            _stages(model), self.fast[1:], self.lateral, strict=True
        ):
            slow, fast = slow_stage(torch.cat([slow, lateral(fast)], 1)), fast_stage(fast)
        pooled = [maps.unflatten(0, (len(clips), -1)).mean((1, 3, 4)) for maps in (slow, fast)]
        return torch.cat(pooled, 1)


def _fast_pathway(slow: Any) -> nn.Sequential:
    """Return a stem and four stages as deep as those of `slow`, all of which convolve in time."""
    from timm.models.resnet import Bottleneck, downsample_conv

    inputs = slow.bn1.num_features // _CHANNEL_RATIO
    stem = _TemporalConvolution(3, inputs, (5, 7, 7), stride=(1, 2, 2))
    parts = [nn.Sequential(stem, nn.BatchNorm2d(inputs), nn.ReLU(), nn.MaxPool2d(3, 2, 1))]
    for stage in _stages(slow):
        blocks = []
        for model in stage:
            outputs = model.conv3.out_channels // _CHANNEL_RATIO
            width = outputs // Bottleneck.expansion
            shortcut = model.downsample and downsample_conv(inputs, outputs, 1, model.stride)
            block: Any = Bottleneck(inputs, width, model.stride, shortcut)
            block.conv1 = _TemporalConvolution(inputs, width, (3, 1, 1))
            block.zero_init_last()
            blocks.append(block)
            inputs = outputs
        parts.append(nn.Sequential(*blocks))
    return nn.Sequential(*parts)


class _TemporalConvolution(nn.Conv3d):
    """A 3D convolution on maps whose first axis holds `frames` frames of each clip."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: tuple[int, int, int],
        stride: tuple[int, int, int] = (1, 1, 1),
        frames: int = FRAMES * _SPEED_RATIO,
    ) -> None:
        padding = (kernel[0] // 2, kernel[1] // 2, kernel[2] // 2)
        super().__init__(inputs, outputs, kernel, stride, padding, bias=False)
        self.frames = frames

    @classmethod
    def inflated(cls, pointwise: nn.Conv2d, frames: int) -> "_TemporalConvolution":
        """Return one over three frames that starts by doing what `pointwise` does."""
        layer = cls(pointwise.in_channels, pointwise.out_channels, (3, 1, 1), frames=frames)
        with torch.no_grad():
            layer.weight.zero_()[:, :, 1] = pointwise.weight
        return layer

    def forward(self, maps: Tensor) -> Tensor:
        return as_images(super().forward(maps.unflatten(0, (-1, self.frames)).transpose(1, 2)))


def _add_inputs(layer: nn.Conv2d | nn.Conv3d, count: int) -> None:
    """Widen `layer` by input channels that start with no effect."""
    zeros = layer.weight.new_zeros(len(layer.weight), count, *layer.kernel_size)
    layer.weight = nn.Parameter(torch.cat([layer.weight.detach(), zeros], 1))
    layer.in_channels += count


def _stages(model: Any) -> list[Any]:
    return [model.layer1, model.layer2, model.layer3, model.layer4]

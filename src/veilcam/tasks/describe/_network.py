"""All that SP-VLM learns: the reconstruction module, a shortcut to the image tokens, and a LoRA."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional

from veilcam.formats import ModelSettings
from veilcam.tasks.base.architectures import Architecture
from veilcam.tasks.describe._backbone import Backbone, load_backbone
from veilcam.tasks.describe._restorer import Restorer

SHORTCUT_RANK = 96


def pooled(patches: Tensor) -> Tensor:
    """Summarise (rows, frames, patches, width) as one vector for each row.

    It holds the mean and standard deviation of each half of the image, and their change over time.
    """
    halves = functional.layer_norm(patches, patches.shape[-1:]).unflatten(2, (2, -1))
    parts = [statistic.mean(1) for statistic in torch.std_mean(halves, 3, correction=0)]
    if patches.shape[1] > 1:
        parts.append(halves.diff(dim=1).abs().mean((1, 3)))
    return torch.cat(parts, 1).flatten(1)


class Shortcut(nn.Module):
    """A low-rank path from the vision tower's middle layer into the image tokens.

    A tower's last layers lose most of a small, blurred image that its middle still holds. The
    down projection is fitted in closed form, and the up projection learns with the LoRA.
    """

    down: Tensor
    offset: Tensor
    loudness: Tensor  # the RMS of the backbone's own image tokens, which scales what is added

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.register_buffer("down", torch.zeros(inputs, SHORTCUT_RANK))
        self.register_buffer("offset", torch.zeros(SHORTCUT_RANK))
        self.register_buffer("loudness", torch.zeros(()))
        self.up = nn.Linear(SHORTCUT_RANK, width, bias=False)

    def encode(self, summary: Tensor) -> Tensor:
        return summary @ self.down + self.offset

    def forward(self, tokens: Tensor, code: Tensor) -> Tensor:
        """`tokens` is (..., frames, levels, tokens, width) and `code` (..., rank)."""
        added = self.loudness * self.up(code)[..., None, None, None, :]
        return torch.cat([tokens[..., :1, :, :] + added, tokens[..., 1:, :, :]], -3)


class DescribeNetwork(nn.Module):
    """The backbone is no part of it: it is shared, and stays out of the model's folder."""

    def __init__(self, model: ModelSettings, _: Architecture) -> None:
        super().__init__()
        settings = model.describing
        assert settings
        self.backbone: Backbone = load_backbone(settings.backbone, settings.revision)
        together = settings.frames if settings.spatiotemporal else 1
        imaging = settings.restores == "pictures"
        self.restorer = Restorer(imaging, together) if settings.restores else None
        summary = self.backbone.tower_width * (4 if settings.frames == 1 else 6)
        self.shortcut = Shortcut(summary, self.backbone.width)
        self.lora = nn.ParameterDict(
            {name: torch.zeros(shape) for name, shape in self.backbone.lora_shapes.items()}
        )
        for name, weight in self.lora.items():
            if "lora_A" in name:
                nn.init.kaiming_uniform_(weight, math.sqrt(5))

    @contextmanager
    def tuned(self) -> Iterator[None]:
        """Apply this network's LoRA to the shared backbone inside the block."""
        with self.backbone.adapted(dict(self.lora.items())):
            yield


MODELS = {  # the first is the default
    "smolvlm-256m": Architecture(
        DescribeNetwork,
        input_size=(128, 128),
        working_size=(128, 128),
        backbone="HuggingFaceTB/SmolVLM-256M-Instruct",
        description="SmolVLM, a vision-language model that is small enough for a CPU.",
    ),
    "qwen3-vl-8b": Architecture(
        DescribeNetwork,
        input_size=(320, 320),
        working_size=(320, 320),
        backbone="Qwen/Qwen3-VL-8B-Instruct",
        description="Qwen3-VL, the vision-language model of SP-VLM, for a GPU.",
        defaults={"size": 320, "recipe": "paper"},
    ),
}

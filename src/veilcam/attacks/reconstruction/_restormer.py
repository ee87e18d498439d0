"""Restormer (Zamir et al.): building it, loading weights, and running it on frames of any size."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import torch
from pydantic import Field, PrivateAttr
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from veilcam.attacks.reconstruction._method import Method, as_frames, batches
from veilcam.core.errors import InputError
from veilcam.core.files import expand_home
from veilcam.media import Frame
from veilcam.nn import pick_device
from veilcam.optics import Optic

_PUBLISHED = "deepinv/restormer/single_image_defocus_deblurring.pth"
_LEVELS = ("encoder_level1", "encoder_level2", "encoder_level3", "latent")
STRIDE = 8
_TILE = 384
_OVERLAP = 32


class Restormer(Method):
    """Runs a pretrained deblurring network, which is downloaded on first use.

    The network's size follows from the weights, and `.pth` files load with `weights_only`. Frames
    go through in overlapping tiles of at most 384 pixels.
    """

    name = "restormer"
    level = "A"
    weights: str = Field(
        _PUBLISHED,
        min_length=1,
        description="A .safetensors or .pth file, or owner/repo/file on the Hugging Face hub.",
    )

    _file: Path = PrivateAttr()
    _network: nn.Module = PrivateAttr()

    @property
    def description(self) -> str:
        return f"Restormer, pretrained ({Path(self.weights).name})"

    @property
    def files(self) -> list[Path]:
        return [self._file]

    def prepare(self, optic: Optic, *, exact: bool) -> None:
        self._file = _fetch(self.weights)
        self._network = _load(self._file).to(pick_device())

    def rebuild(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        return restore(self._network, frames)


def build_restormer(
    dim: int, blocks: Sequence[int], refinement: int, heads: Sequence[int], **options: Any
) -> nn.Module:
    """With random weights. The paper's size is 48, (4, 6, 6, 8), 4, (1, 2, 4, 8).

    In training, sides must be multiples of 8. `options` go to `deepinv.models.Restormer`.
    """
    from deepinv import models  # slow to import

    network: nn.Module = models.Restormer(
        dim=dim,
        num_blocks=blocks,
        num_refinement_blocks=refinement,
        heads=heads,
        pretrained=None,
        **{"LayerNorm_type": "WithBias"} | options,
    )
    return network


def restore(network: nn.Module, frames: Iterable[Frame]) -> Iterator[Frame]:
    """Stream sRGB-coded frames through `network`, which is left in evaluation mode."""
    device = next(network.eval().parameters()).device
    for times, coded in batches(frames):
        per_pass = max(1, _TILE**2 // coded[0, 0].numel())
        parts = [_tiled(network, part) for part in coded.to(device).split(per_pass)]
        yield from as_frames(times, torch.cat(parts))


@torch.no_grad()
def _tiled(network: nn.Module, coded: Tensor) -> Tensor:
    height, width = coded.shape[-2:]
    coded = functional.pad(coded, (0, -width % STRIDE, 0, -height % STRIDE), "replicate")
    total, weights = torch.zeros_like(coded), torch.zeros_like(coded[0, 0])
    for rows, columns in product(*map(_spans, weights.shape)):
        tile = network(coded[..., rows, columns])
        # Tiles fade into each other, as attention gives each a slightly different tone.
        fade = torch.outer(
            *(torch.bartlett_window(side + 2, False)[1:-1] for side in tile.shape[2:])
        )
        total[..., rows, columns] += tile * fade.to(tile)
        weights[rows, columns] += fade.to(tile)
    return (total / weights)[..., :height, :width]


def _spans(side: int) -> list[slice]:
    count = max(1, math.ceil((side - _OVERLAP) / (_TILE - _OVERLAP)))
    starts = torch.linspace(0, max(side - _TILE, 0), count).round().int().tolist()
    return [slice(start, start + _TILE) for start in starts]


def _fetch(weights: str) -> Path:
    path = expand_home(weights)
    if path.is_file():
        return path
    hub_name = re.fullmatch(r"(\w[\w.-]*/\w[\w.-]*)/(.+)", weights)
    # A mistyped path in a folder of the user's is not sent to the hub.
    if not hub_name or path.parent.is_dir():
        raise InputError(
            f"{weights}: no such weights file. Name one, or owner/repo/file on the hub."
        )
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(hub_name[1], hub_name[2]))
    except Exception as error:  # the hub's client has no common type for "cannot be reached"
        raise InputError(
            f"{weights}: is not a file, and cannot be had from the Hugging Face hub "
            f"({type(error).__name__}). Download it elsewhere, then use restormer:weights=FILE."
        ) from error


def _load(path: Path) -> nn.Module:
    try:
        if path.suffix.lower() == ".safetensors":
            stored: dict[str, Any] = load_file(path)
        else:
            stored = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged checkpoint has no one type of error
        raise InputError(
            f"{path}: is damaged, or holds more than tensors. Use a .safetensors or .pth file of "
            "weights alone."
        ) from error
    try:
        state = {
            key.removeprefix("module."): value
            for key, value in stored.get("params", stored).items()
        }
        with torch.device("meta"):
            network = _network_for(state)
        network.load_state_dict(state, assign=True)
    except (AttributeError, KeyError, IndexError, RuntimeError) as error:
        raise InputError(
            f"{path}: does not hold a Restormer for RGB pictures. Name other weights."
        ) from error
    if not all(weight.isfinite().all() for weight in network.parameters()):
        raise InputError(f"{path}: some weights are not finite. Name other weights.")
    return network.float()


def _network_for(state: dict[str, Tensor]) -> nn.Module:
    def blocks(stage: str) -> int:
        return len({key.split(".")[1] for key in state if key.startswith(f"{stage}.")})

    dim = len(state["patch_embed.proj.weight"])
    hidden = state["latent.0.ffn.project_out.weight"].shape[1]
    return build_restormer(
        dim,
        [blocks(level) for level in _LEVELS],
        blocks("refinement"),
        [len(state[f"{level}.0.attn.temperature"]) for level in _LEVELS],
        # The network rounds down, so the middle of the range gives the same sizes.
        ffn_expansion_factor=(hidden + 0.5) / (8 * dim),
        bias="output.bias" in state,
        LayerNorm_type="WithBias" if "latent.0.norm1.body.bias" in state else "BiasFree",
    )

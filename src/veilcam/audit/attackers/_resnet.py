"""Frozen ImageNet features, where the weights can be had."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

from veilcam.nn import pick_device

_WEIGHTS = "resnet18.a1_in1k"
_FRAMES = 4
_SHORTER_SIDE = (64, 224)
_BATCH_PIXELS = 1_000_000


@cache
def load_resnet() -> nn.Module | None:
    import timm  # slow to import, and not needed by every audit

    try:
        with torch.random.fork_rng(devices=[]):
            network: nn.Module = timm.create_model(_WEIGHTS, pretrained=True, features_only=True)
    except Exception:  # the hub's client has no common type for "cannot be reached"
        return None
    return network.to(pick_device()).eval()


@torch.inference_mode()
def resnet_features(clips: Tensor) -> Tensor:
    """Every stage's mean activation over a few frames of (rows, frames, channels, h, w)."""
    network = load_resnet()
    assert network is not None
    clips = clips[:, :: -(-clips.shape[1] // _FRAMES)]
    if clips.shape[2] != 3:
        clips = clips.mean(2, keepdim=True).expand(-1, -1, 3, -1, -1)
    # Stretching the contrast is the first thing anyone does with a hazy image.
    std, mean = torch.std_mean(clips, (1, 2, 3, 4), correction=0, keepdim=True)
    images = ((clips - mean) / (std + 1e-6)).flatten(0, 1)
    shorter = min(images.shape[-2:])
    scale = min(max(shorter, _SHORTER_SIDE[0]), _SHORTER_SIDE[1]) / shorter
    size = [min(round(scale * side), 2 * _SHORTER_SIDE[1]) for side in images.shape[-2:]]
    features = []
    for batch in images.split(max(1, _BATCH_PIXELS // (size[0] * size[1]))):
        batch = functional.interpolate(batch, size, mode="bilinear", antialias=True)
        stages = network(batch.to(pick_device(), memory_format=torch.channels_last))
        features.append(torch.cat([stage.mean((2, 3)) for stage in stages], 1).cpu())
    return torch.cat(features).unflatten(0, clips.shape[:2]).mean(1)

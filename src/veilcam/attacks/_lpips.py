"""LPIPS (Zhang et al. 2018) on AlexNet, where its weights can be had."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from veilcam.core.errors import warn
from veilcam.nn import pick_device, torchvision_file

# Two batches (n, 3, height, width) in 0..1 on `pick_device()` -> the sum of their n distances.
Lpips = Callable[[Tensor, Tensor], float]

_MIN_SIDE = 32  # AlexNet's pooling leaves nothing of less


def load_lpips() -> Lpips | None:
    """None, with a warning, unless AlexNet's weights are in torch's hub cache or can be had."""
    weights, metric = _load()
    if weights is None:
        warn("LPIPS is not measured, as AlexNet's weights cannot be downloaded.")
    elif metric is None:
        warn("is not AlexNet's weights, so LPIPS is not measured. Delete it.", about=weights)
    return metric


@cache
def _load() -> tuple[Path | None, Lpips | None]:
    weights = _alexnet_file()
    return weights, _metric(weights) if weights else None


def _metric(weights: Path) -> Lpips | None:
    from torchmetrics.image.lpip import LearnedPerceptualImagePatchSimilarity

    try:
        torch.load(weights, "cpu", weights_only=True)  # torchvision would run any pickle
        with torch.random.fork_rng(devices=[]):
            metric = LearnedPerceptualImagePatchSimilarity("alex", "sum", normalize=True)
    except Exception:  # a damaged checkpoint has no one type of error
        return None
    metric.to(pick_device())

    def distance(images: Tensor, clear: Tensor) -> float:
        if min(images.shape[-2:]) < _MIN_SIDE:
            size = [max(side, _MIN_SIDE) for side in images.shape[-2:]]
            images, clear = (functional.interpolate(x, size) for x in (images, clear))
        metric.reset()
        return float(metric(images, clear))

    return distance


def _alexnet_file() -> Path | None:
    from torchvision.models import AlexNet_Weights  # type: ignore[import-untyped]

    return torchvision_file(AlexNet_Weights.DEFAULT.url)

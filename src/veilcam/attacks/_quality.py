"""How near images come to their clear originals."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilcam.attacks._lpips import Lpips
from veilcam.formats import Quality
from veilcam.nn import pick_device

_BATCH_PIXELS = 250_000
_MIN_SSIM_SIDE = 6  # its window mirrors five pixels at each edge


@torch.inference_mode()
def image_quality(images: np.ndarray, clear: np.ndarray, lpips: Lpips | None) -> Quality:
    """Means over two stacks (n, height, width, 3), clipped to 0..1 as a screen would.

    An image that equals its original has no finite PSNR, and is left out of that mean.
    """
    if images.shape != clear.shape or images.ndim != 4 or not images.size:
        raise ValueError(f"Expected two stacks alike, not {images.shape} and {clear.shape}.")
    count, height, width, _ = images.shape
    step = max(1, _BATCH_PIXELS // (height * width))
    similarity, distance, errors = 0.0, 0.0, []
    for start in range(0, count, step):
        shown, original = (_batch(stack[start : start + step]) for stack in (images, clear))
        similarity += _ssim_sum(shown, original)
        distance += lpips(shown, original) if lpips else 0
        errors += (shown - original).double().square().mean((1, 2, 3)).tolist()
    decibels = [-10 * np.log10(error) for error in errors if error]
    return Quality(
        ssim=similarity / count,
        psnr=float(np.mean(decibels)) if decibels else None,
        mse=255**2 * float(np.mean(errors)),
        lpips=distance / count if lpips else None,
    )


def _batch(stack: np.ndarray) -> Tensor:
    batch = torch.tensor(np.ascontiguousarray(stack), dtype=torch.float32, device=pick_device())
    return batch.nan_to_num().clamp(0, 1).permute(0, 3, 1, 2)


def _ssim_sum(images: Tensor, clear: Tensor) -> float:
    from torchmetrics.functional.image import structural_similarity_index_measure as ssim

    down, right = (max(_MIN_SSIM_SIDE - side, 0) for side in images.shape[-2:])
    images, clear = (
        functional.pad(batch, (0, right, 0, down), "replicate") for batch in (images, clear)
    )
    # Variances are small differences of convolutions, which TF32 would round away.
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        total = ssim(images, clear, data_range=1.0, reduction="sum")
    assert isinstance(total, Tensor)
    return float(total)

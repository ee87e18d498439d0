"""Where torch runs, and how it is kept repeatable there."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel


def pick_device() -> torch.device:
    """Return CUDA if there is any; CUDA_VISIBLE_DEVICES chooses the card or hides them all."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_dtype() -> torch.dtype:
    """Return bfloat16 where the hardware has it, and else float32: emulation would be slower."""
    if torch.cuda.is_available():
        return torch.bfloat16 if torch.cuda.is_bf16_supported() else torch.float32
    # Builds for Apple Silicon have no oneDNN, and so none of its operators.
    native = torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def mixed_precision(wanted: bool) -> torch.autocast:
    """Compute in bfloat16 inside the block, if that is `wanted` and the hardware has it."""
    usable = wanted and fast_dtype() == torch.bfloat16
    return torch.autocast(pick_device().type, torch.bfloat16, enabled=usable)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Make torch repeatable inside the block, and leave the caller's random state as it was."""
    on_cuda = torch.cuda.is_available()
    # The fused attention kernels of CUDA sum their gradients in no fixed order.
    attention = [SDPBackend.MATH] if on_cuda else [SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]
    with (
        torch.random.fork_rng(devices=[torch.cuda.current_device()] if on_cuda else []),
        torch.backends.cudnn.flags(enabled=True, deterministic=True),
        sdpa_kernel(attention),
    ):
        # torch.manual_seed would format a traceback for each kind of device that is not in use.
        torch.default_generator.manual_seed(seed)
        if on_cuda:
            torch.cuda.manual_seed(seed)
        yield

"""Where torch runs, in which precision, and how it is kept repeatable there."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from veilcam.core.errors import InputError

DETERMINISTIC_VARIABLE = "VEILCAM_DETERMINISTIC"
_CUBLAS_WORKSPACE = ":4096:8"  # eight buffers of 4 MiB, as PyTorch's notes on reproducibility ask


def pick_device() -> torch.device:
    """Return CUDA if there is any; CUDA_VISIBLE_DEVICES chooses the card or hides them all."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    if _wants_determinism():
        # It is read at the first product of matrices, which may come before any `seeded` block.
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", _CUBLAS_WORKSPACE)
    return torch.device("cuda")


def fast_dtype() -> torch.dtype:
    """Return bfloat16 where the hardware has it, and else float32: emulation would be slower."""
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif platform.machine().lower() in ("x86_64", "amd64"):
        # oneDNN's own test also passes any processor with AVX-512, on which it emulates.
        native = torch.cpu._is_avx512_bf16_supported() and _onednn_has_bfloat16()
    else:
        native = _onednn_has_bfloat16()
    return torch.bfloat16 if native else torch.float32


def mixed_precision(wanted: bool) -> torch.autocast:
    """Compute in bfloat16 inside the block, if that is `wanted` and the hardware has it."""
    usable = wanted and fast_dtype() == torch.bfloat16
    return torch.autocast(pick_device().type, torch.bfloat16, enabled=usable)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch inside the block, and leave the caller's random state as it was.

    That makes a CPU repeatable. CUDA's quickest kernels add in no fixed order, so there it also
    takes VEILCAM_DETERMINISTIC=1.
    """
    on_cuda = pick_device().type == "cuda"
    with (
        torch.random.fork_rng(devices=[torch.cuda.current_device()] if on_cuda else []),
        _deterministic_kernels() if on_cuda and _wants_determinism() else nullcontext(),
    ):
        # torch.manual_seed would format a traceback for each kind of device that is not in use.
        torch.default_generator.manual_seed(seed)
        if on_cuda:
            torch.cuda.manual_seed(seed)
        yield


def _onednn_has_bfloat16() -> bool:
    # Builds for Apple Silicon have no oneDNN, and so none of its operators.
    return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def _wants_determinism() -> bool:
    value = os.environ.get(DETERMINISTIC_VARIABLE, "")
    if value not in ("", "0", "1"):
        raise InputError(f"{DETERMINISTIC_VARIABLE} is {value!r}. Set it to 1 or 0.")
    return value == "1" or torch.are_deterministic_algorithms_enabled()


@contextmanager
def _deterministic_kernels() -> Iterator[None]:
    """Choose deterministic kernels. An operator that has none warns, and does not end the run."""
    enabled = torch.are_deterministic_algorithms_enabled()
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    strict = enabled and not warn_only  # the caller's own choice, which stands
    torch.use_deterministic_algorithms(True, warn_only=not strict)
    try:
        with (
            torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True),
            # Fused attention adds its gradients in a fixed order only in the strict mode.
            nullcontext() if strict else sdpa_kernel(SDPBackend.MATH),
        ):
            yield
    finally:
        torch.use_deterministic_algorithms(enabled, warn_only=warn_only)

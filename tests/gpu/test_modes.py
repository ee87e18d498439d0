"""Precision, attention and determinism: what is chosen for which hardware, and what CUDA does."""

import os
import warnings

import pytest
import torch
from torch.profiler import ProfilerActivity, profile

from veilcam import InputError
from veilcam.nn import DETERMINISTIC_VARIABLE, InterFrameBlock, Layer, fast_dtype, seeded


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    for name in (DETERMINISTIC_VARIABLE, "CUBLAS_WORKSPACE_CONFIG"):
        monkeypatch.setenv(name, "")  # so that it is put back as it was
        monkeypatch.delenv(name)


@pytest.fixture
def claimed_cuda(monkeypatch):
    """torch says that there is a card. Nothing may be computed on it."""
    claims = {"is_available": True, "current_device": 0, "get_rng_state": None}
    for name, value in (claims | {"set_rng_state": None, "manual_seed": None}).items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, value=value: value)


def switches():
    backends = torch.backends
    fused = backends.cuda.flash_sdp_enabled() and backends.cuda.mem_efficient_sdp_enabled()
    return fused, torch.get_deterministic_debug_mode(), backends.cudnn.deterministic


@pytest.mark.parametrize(("major", "dtype"), [(7, torch.float32), (8, torch.bfloat16)])
def test_a_card_that_emulates_bfloat16_computes_in_float32(major, dtype, claimed_cuda, monkeypatch):
    card = type("Card", (), {"major": major})
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
    monkeypatch.setattr(torch.cuda, "_check_bf16_tensor_supported", lambda _: True)
    assert torch.cuda.is_bf16_supported()
    assert fast_dtype() == dtype


@pytest.mark.parametrize(
    ("machine", "instructions", "dtype"),
    [("x86_64", False, "float32"), ("x86_64", True, "bfloat16"), ("aarch64", False, "bfloat16")],
)
def test_an_x86_processor_needs_its_own_bfloat16(machine, instructions, dtype, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr("platform.machine", lambda: machine)
    monkeypatch.setattr("veilcam.nn._device._onednn_has_bfloat16", lambda: True)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: instructions)
    assert fast_dtype() == getattr(torch, dtype)


def test_determinism_is_opt_in_and_ends_with_the_block(claimed_cuda, monkeypatch):
    with seeded(0):
        assert switches() == (True, 0, False)
    assert "CUBLAS_WORKSPACE_CONFIG" not in os.environ
    monkeypatch.setenv(DETERMINISTIC_VARIABLE, "1")
    with pytest.raises(KeyError), seeded(0):
        with seeded(1):
            assert switches() == (False, 1, True)
        assert switches() == (False, 1, True)
        raise KeyError
    assert switches() == (True, 0, False)
    assert os.environ["CUBLAS_WORKSPACE_CONFIG"] == ":4096:8"


def test_a_callers_strict_mode_stands_and_keeps_fused_attention(claimed_cuda):
    torch.use_deterministic_algorithms(True)
    try:
        with seeded(0):
            assert switches() == (True, 2, True)
        assert switches() == (True, 2, False)
    finally:
        torch.use_deterministic_algorithms(False)


def test_a_misspelt_switch_is_refused(claimed_cuda, monkeypatch):
    monkeypatch.setenv(DETERMINISTIC_VARIABLE, "yes")
    with pytest.raises(InputError, match="1 or 0"), seeded(0):
        pass


def attention_gradient(device):
    with seeded(0):
        block = InterFrameBlock(Layer(128, 2, 256)).to(device)
        tokens = torch.randn(2, 8, 197, 128, device=device, requires_grad=True)
        return torch.autograd.grad(block(tokens).square().sum(), tokens)[0]


def test_attention_is_fused_on_cuda(cuda):
    with profile(activities=[ProfilerActivity.CPU]) as profiler:
        attention_gradient(cuda)
    kernels = {event.name for event in profiler.events() if "::_scaled_dot_product" in event.name}
    assert kernels and not any("math" in name for name in kernels)


def test_the_deterministic_mode_repeats_gradients_on_cuda(cuda, monkeypatch):
    monkeypatch.setenv(DETERMINISTIC_VARIABLE, "1")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*deterministic")
        assert torch.equal(attention_gradient(cuda), attention_gradient(cuda))

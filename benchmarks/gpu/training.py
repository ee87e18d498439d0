"""`veilcam.train` on rendered clips, watched through its optimiser, and MSPNet's latency."""

import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.profiler import ProfilerActivity, profile
from workloads import (
    LABELS,
    Sizes,
    median_seconds,
    model_options,
    network_and_input,
    synchronised_clock,
)

import veilcam
from veilcam.nn import fast_dtype, mixed_precision

_BUSY_TARGET, _LATENCY_TARGET_MS = 0.9, 10.0
_WARM_UP_STEPS = 2
_TIMINGS_PER_TRAINING = 15  # so long that batches which were loaded ahead hardly count


class _Measured(Exception):
    """Ends a training, so that a slow card takes no longer than a quick one."""


class _Meter:
    """Lets a training warm up, times it, and then profiles it, which would slow the timing."""

    def __init__(self, device: torch.device, seconds: float) -> None:
        self.steps_per_s = self.busy = float("nan")
        self._device, self._seconds = device, seconds
        self._phases = self._run()

    def after_step(self, *_: object) -> None:
        next(self._phases)

    def _run(self) -> Iterator[None]:
        yield from [None] * _WARM_UP_STEPS
        steps, taken_s = yield from self._steps_for(_TIMINGS_PER_TRAINING * self._seconds)
        self.steps_per_s = steps / taken_s
        kind = self._device.type.upper()
        with profile(activities=[getattr(ProfilerActivity, kind)]) as profiler:
            _, taken_s = yield from self._steps_for(self._seconds)
        spans_us = (
            (event.time_range.start, event.time_range.end)
            for event in profiler.events()
            if event.device_type.name == kind and not event.is_user_annotation
        )
        self.busy = covered(spans_us) / 1e6 / taken_s
        raise _Measured

    def _steps_for(self, seconds: float) -> Generator[None, None, tuple[int, float]]:
        start, steps = synchronised_clock(self._device), 0
        # Only the two ends wait for the device, so that it can work while a batch is drawn.
        while steps < 2 or time.perf_counter() - start < seconds:
            yield
            steps += 1
        return steps, synchronised_clock(self._device) - start


def covered(spans: Iterable[tuple[float, float]]) -> float:
    """The length of the union of some intervals: kernels and copies may overlap."""
    total, reached = 0.0, float("-inf")
    for start, end in sorted(spans):
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return total


def throughputs(
    device: torch.device, sizes: Sizes, backbone: Path, folder: Path
) -> Iterator[tuple[str, ...]]:
    clips, size = folder / "clips", {"width": sizes.side * 4 // 3 // 2 * 2, "height": sizes.side}
    veilcam.synth(clips, people=sizes.people, actions=LABELS, seconds=2, fps=10, **size)
    for model in sizes.models:
        meter, options = _Meter(device, sizes.seconds), model_options(model, backbone)
        options |= {"batch": sizes.batch, "steps": 100_000, "measure": False}
        with register_optimizer_step_post_hook(meter.after_step), suppress(_Measured):
            veilcam.train(clips, "film", out=folder / model, **options)
        target = f"{_BUSY_TARGET:.0%}, {_verdict(meter.busy >= _BUSY_TARGET, device)}"
        yield f"`{model}`", f"{meter.steps_per_s * sizes.batch:.1f}", f"{meter.busy:.0%}", target


def latencies(device: torch.device, sizes: Sizes, backbone: Path) -> Iterator[tuple[str, ...]]:
    """From one clip's residuals on the device to its scores."""
    network, residuals = network_and_input("mspnet", backbone)
    job = partial(network.to(device), residuals.to(device))
    for dtype in dict.fromkeys((torch.float32, fast_dtype())):
        with torch.no_grad(), mixed_precision(dtype != torch.float32):
            taken_ms = 1000 * median_seconds(job, device, sizes.seconds)
        verdict = _verdict(taken_ms < _LATENCY_TARGET_MS, device)
        yield str(dtype), f"{taken_ms:.1f} ms", f"{_LATENCY_TARGET_MS:g} ms, {verdict}"


def _verdict(met: bool, device: torch.device) -> str:
    if device.type != "cuda":
        return "not judged"
    return "met" if met else "missed"

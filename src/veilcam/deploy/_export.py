"""A trained model to the files that `watch` runs, checked against torch."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save
from torch import Tensor, nn

from veilcam.core.cache_folder import temporary_frames
from veilcam.core.errors import InputError
from veilcam.deploy._calibrate import fitted_on_rows
from veilcam.deploy._streaming import StreamingStep
from veilcam.formats import (
    LIVE_INPUT,
    LIVE_NETWORK,
    LIVE_READINGS,
    LIVE_SETTINGS,
    LiveSettings,
    Rule,
    Signal,
    checksum,
)
from veilcam.media import Clip, Sample, sample
from veilcam.models import load_model, sharpness_limit
from veilcam.nn import shareable_settings
from veilcam.optics import calibration_arrays, sensor_keys
from veilcam.outputs import Output, described_by
from veilcam.solvers import linear_layer
from veilcam.tasks.base.model import Model
from veilcam.watch import LiveModel

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_FALLS, _FIGHTS = {"fall", "falls", "falling", "fallen", "fell"}, {"fight", "fights", "fighting"}
_DENIALS = {"no", "non", "not", "without", "asleep"}
_TOLERANCE = 2e-3  # in a label's probability
_HOPS = 8  # in a window


@temporary_frames()
def export_model(
    model: str | Path,
    *,
    out: str | Path,
    calibrate: str | Path | None = None,
    simulate: bool = False,
) -> LiveSettings:
    """Write the folder that `watch` runs without torch. Each label becomes an event.

    Args:
        model: The folder of an action model.
        out: The folder to write. An earlier export there is replaced.
        calibrate: Labelled footage that the model was not trained on, to fit its scores to.
        simulate: That footage is clear, and first passes through the model's own optic.

    Returns:
        The settings that were written.
    """
    folder, out, loaded = Path(model), Path(out), load_model(Path(model))
    if not loaded.runs_live:
        raise InputError(f"{folder}: only an action model without a detector can run live.")
    earlier = described_by(out / LIVE_SETTINGS, LiveSettings, LIVE_NETWORK, LIVE_READINGS)
    output = Output.folder(out, "export", inputs=[folder], recognise=earlier)
    if (folder / LIVE_SETTINGS).exists():
        settings = LiveSettings.load(folder / LIVE_SETTINGS)
    else:
        events = {label: _signal(label) for label in loaded.settings.labels}
        settings = live_settings(loaded, events)
    if calibrate:
        settings = fitted_on_rows(settings, loaded, Path(calibrate), simulate=simulate)
    with output.writing() as draft:
        return write_live(loaded, settings, draft)


def live_settings(model: Model[Any], events: dict[str, Signal]) -> LiveSettings:
    settings, shape, optic = shareable_settings(model.settings), model.architecture, model.optic
    assert settings.window_s and settings.step_s
    return LiveSettings(
        model=settings.model,
        optic=settings.optic,
        sensor=sensor_keys(optic),
        seed=settings.seed,
        labels=settings.labels,
        working_side=max(shape.working_size),
        input_size=shape.input_size,
        frames=shape.frames,
        max_fps=shape.max_fps,
        window_s=settings.window_s,
        step_s=settings.step_s,
        hop_s=settings.window_s / _HOPS,
        colour=shape.colour,
        align=shape.align,
        steady=shape.steady,
        patterns=None if optic.imaging else optic.bucket.patterns,
        sharpest=sharpness_limit(optic, settings.sharpness),
        events=events,
        leakage=settings.leakage,
        policy=settings.policy,
        version=version("veilcam"),
    )


def write_live(model: Model[Any], settings: LiveSettings, folder: Path) -> LiveSettings:
    """Return the settings as written, with their checksums. Leaves the model on the CPU."""
    if not model.optic.imaging:
        weights, bias = map(Tensor.numpy, linear_layer(model.optic, settings.input_size))
        layer = calibration_arrays(model.optic.bucket) | {"weights": weights, "bias": bias}
        arrays = {name: np.ascontiguousarray(array) for name, array in layer.items()}
        (folder / LIVE_READINGS).write_bytes(save(arrays))
    windows = _example_windows(settings)
    if settings.streaming:
        step = StreamingStep(model.network, settings.input_size)
        traced: nn.Module = step
        inputs, names = step.example_inputs, ["frame", "empty", "memory"]
    else:
        traced = _Traced(model).cpu().eval()
        inputs, names = (
            _fields(windows[0], settings),
            [LIVE_INPUT + name for name in Sample._fields],
        )
    with _quietly(settings.model):
        program = torch.onnx.export(traced, inputs, input_names=names, dynamo=True, verbose=False)
    assert program is not None
    graph = program.model.graph
    for part in (graph, *graph, *graph.inputs, *graph.initializers.values()):
        part.metadata_props.clear()  # stack traces, with the paths of this machine
    program.save(folder / LIVE_NETWORK, external_data=False)
    names = [LIVE_NETWORK] if model.optic.imaging else [LIVE_NETWORK, LIVE_READINGS]
    checksums = {name: checksum(folder / name) for name in names}
    settings = settings.model_copy(update={"checksums": checksums})
    settings.save(folder / LIVE_SETTINGS)

    exported = LiveModel(folder)
    for window in windows[1:]:
        with torch.no_grad():
            if isinstance(traced, StreamingStep):
                error = traced.error_of(exported, window.pixels)
            else:
                expected = traced(*_fields(window, settings))[0].numpy()
                error = np.abs(exported.probabilities(window) - expected).max()
        if not error < _TOLERANCE:
            raise InputError(
                f"{settings.model}: as ONNX, its scores differ from torch's by {error:.2g}. "
                "Upgrade torch and onnxruntime, or use another model."
            )
    return settings


class _Traced(nn.Module):
    """The model's pipeline from one window to its probabilities, as a module that torch exports."""

    def __init__(self, model: Model[Any]) -> None:
        super().__init__()
        self.network, self.score_window = model.network, model.score_window

    def forward(self, *fields: Tensor) -> Tensor:
        return self.score_window(fields)


def _signal(label: str) -> Signal:
    """Return the event for a label. Falls and fights raise an alarm.

    >>> labels = "FallDown", "FIGHT2", "no_fall", "NonFight", "nofall"
    >>> [_signal(label).rule.alarm for label in labels]
    [True, True, False, False, False]
    """
    words, alarm = set(map(str.lower, _WORDS.findall(label))), Rule(threshold=0.8, alarm=True)
    if words & _DENIALS or not words & (_FALLS | _FIGHTS):
        return Signal(labels=[label])
    if words & _FALLS:
        return Signal(labels=[label], ends="on movement", rule=alarm)
    return Signal(labels=[label], rule=alarm)


def _example_windows(settings: LiveSettings) -> list[Clip]:
    """One to trace with, and two to check with: one that moves, and one that is blank."""
    example, moving = (_window(settings, seed) for seed in range(2))
    return [example, moving, Clip(moving.times, np.full_like(moving.pixels, 0.5))]


def _window(settings: LiveSettings, seed: int) -> Clip:
    """A blob that crosses a noisy frame."""
    random, times_s = np.random.default_rng(seed), np.linspace(0, settings.window_s, 17)
    places = np.moveaxis(np.indices(settings.input_size), 0, -1) / settings.input_size
    start, end = random.uniform(0.2, 0.8, (2, 2))
    path = np.linspace(start, end, len(times_s))[:, None, None]
    pixels = 0.4 + 0.1 * np.exp(-50 * np.square(places - path).sum(-1))
    pixels = np.stack([pixels] * 3, -1) if settings.colour else pixels
    return Clip(times_s, random.normal(pixels, 0.002).astype(np.float32))


def _fields(window: Clip, settings: LiveSettings) -> tuple[Tensor, ...]:
    fields = sample(window, np.full(settings.frames, 0.5), settings.step_s)
    return tuple(torch.from_numpy(field)[None] for field in fields)


@contextmanager
def _quietly(model: str) -> Iterator[None]:
    """The exporter tells of its own workings, on which the user cannot act."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except torch.onnx.OnnxExporterError as error:
        raise InputError(
            f"{model}: this version of torch cannot turn it into ONNX. Use another model."
        ) from error
    finally:
        logging.disable(logging.NOTSET)

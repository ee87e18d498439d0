"""An exported model on ONNX Runtime: frames to its input, and windows to probabilities."""

import math
from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
from safetensors.numpy import load_file

from veilcam.core.errors import InputError
from veilcam.formats import (
    LIVE_INPUT,
    LIVE_NETWORK,
    LIVE_READINGS,
    LIVE_SETTINGS,
    LiveSettings,
    verify_checksums,
)
from veilcam.media import Clip, Frame, aligned, pair_differences, resize, sample, to_grey, to_srgb

# For an export that states no limits: where the starter of 0.1.0 began to miss real falls.
_MIN_FPS, _FRAMES_A_STEP, _FRAMES_A_WINDOW = 6.5, 0.87, 3
_NOISIEST = 0.0018


class LiveModel:
    def __init__(self, folder: Path) -> None:
        self.settings = LiveSettings.load(folder / LIVE_SETTINGS)
        verify_checksums(folder / LIVE_SETTINGS, self.settings.checksums)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        if self.settings.model.endswith("-small"):  # more threads would only wait for one another
            options.intra_op_num_threads = 1
        onnxruntime.disable_telemetry_events()
        usable = onnxruntime.get_available_providers()
        providers = [f"{device}ExecutionProvider" for device in ("CUDA", "CPU")]
        try:
            self._session = onnxruntime.InferenceSession(
                folder / LIVE_NETWORK, options, [name for name in providers if name in usable]
            )
            self._layer = load_file(folder / LIVE_READINGS) if self.settings.patterns else {}
        except Exception as error:  # neither library has a base class for its own
            raise InputError(
                f"{folder}: its network is missing or damaged. Copy the whole folder again."
            ) from error
        self._inputs = [node.name for node in self._session.get_inputs()]

    def probabilities(self, window: Clip) -> np.ndarray:
        settings = self.settings
        fields = sample(window, np.full(settings.frames, 0.5), settings.step_s)._asdict()
        [probabilities] = self._session.run(
            None, {name: fields[name.removeprefix(LIVE_INPUT)][None] for name in self._inputs}
        )
        return np.asarray(probabilities[0])

    def step(
        self, frame: np.ndarray, empty: np.ndarray, memory: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Run a streaming network on one frame.

        Args:
            frame: Grey, at the model's size.
            empty: The room without people.
            memory: From the last step. Without it, this frame is taken to have always been there.

        Returns:
            The labels' probabilities; maps of where someone is, is down and moves; the next memory.
        """
        repeats = 1
        if memory is None:
            memory = np.zeros(self._session.get_inputs()[-1].shape, np.float32)
            repeats = self.settings.frames
        for _ in range(repeats):
            inputs = dict(zip(self._inputs, (frame, empty, memory), strict=True))
            probabilities, maps, memory = self._session.run(None, inputs)
        return probabilities, maps, np.asarray(memory)

    @property
    def min_fps(self) -> float:
        """The frame rate below which it misses events."""
        settings = self.settings
        step_s = max(settings.step_s, 1 / settings.max_fps)
        needed = max(_FRAMES_A_STEP / step_s, _FRAMES_A_WINDOW / settings.window_s)
        return settings.min_fps or min(_MIN_FPS, needed)

    @property
    def noisiest(self) -> float:
        """The noise above which it misses events. A single pixel's image has no common limit."""
        return self.settings.noisiest or (math.inf if self.settings.patterns else _NOISIEST)

    @property
    def raw_values(self) -> int:
        """In a frame of a single-pixel camera: one for each pattern, or two."""
        return len(self._layer["gain"])

    def calibrated(self, raw: np.ndarray) -> np.ndarray:
        """One frame of a single-pixel camera's own values."""
        buckets = (raw - self._layer["offset"]) / self._layer["gain"]
        peaks = self._layer.get("peaks")
        return buckets if peaks is None else pair_differences(buckets) * peaks

    def image(self, measured: np.ndarray) -> np.ndarray:
        """Calibrated readings pass the model's fixed first layer."""
        if not self.settings.patterns:
            return measured
        coded = to_srgb(measured.astype(np.float32) @ self._layer["weights"] + self._layer["bias"])
        return np.repeat(coded.reshape(*self.settings.input_size, 1), 3, 2)

    def new_stream(self) -> Callable[[Frame], np.ndarray]:
        """Takes the frames of one unbroken stream in turn, up to the point of steadying."""
        settings, waiting = self.settings, deque[Frame]()
        frames = iter(waiting.popleft, None)
        prepared = aligned(frames) if settings.align else frames

        def prepare(frame: Frame) -> np.ndarray:
            pixels = frame.pixels if settings.colour else to_grey(frame.pixels)
            waiting.append(Frame(frame.time, resize(pixels, *settings.input_size)))
            return next(prepared).pixels

        return prepare

"""Clear footage as a model gets it from a camera behind film, with a cache of the film's work."""

import math
import zlib
from functools import cache, cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from conditions import in_infrared

from veilcam.core.keys import file_digest, key
from veilcam.media import Frame, Throttle, probe, read_frames
from veilcam.optics import LUMINANCE, MID_GREY, create_optic, to_linear, to_srgb
from veilcam.synth import episodes

SIZE = (96, 128)  # at which the film and the camera's faults are simulated


class Footage:
    """Only the frames that a model takes at `max_fps` pass the film, and only once."""

    def __init__(self, name, max_fps, cache_folder):
        self._name, self._max_fps, self._cache = name, max_fps, cache_folder

    def frames(self, condition, hold_s=0.0):
        """Return what the camera sends, with the last scene held under fresh noise for `hold_s`."""
        choice, times_s = self._taken(condition)
        levels, last_light = self._recorded(condition, choice)
        frames = (Frame(t, one / np.float32(255)) for t, one in zip(times_s, levels, strict=True))
        if hold_s:
            fps = self._fps(condition)
            later_s = times_s[-1] + np.arange(round(hold_s * fps) + 1) / fps
            frames = chain(frames, _held(last_light, levels[-1], later_s.tolist()))
        return condition.fault(frames, np.random.default_rng(zlib.crc32(self._name.encode())))

    def seconds(self, condition):
        return self._taken(condition)[1][-1]

    def _fps(self, condition):
        return min(self._max_fps, condition.fps or math.inf)

    def _taken(self, condition):
        """Return what tells `_clear` which frames the model takes, and the times of those."""
        raise NotImplementedError

    def _clear(self, choice):
        raise NotImplementedError

    def _recorded(self, condition, choice):
        """Return the film camera's 8-bit frames, and the noise-free light of the last one."""
        optic = _film(condition.layers)
        file = self._cache / f"{key([self._name, optic.key, condition.infrared, choice])}.npz"
        if not file.exists():
            last = None

            def scenes():
                nonlocal last
                for time_s, pixels in self._clear(choice):
                    last = in_infrared(pixels) if condition.infrared else pixels
                    yield Frame(time_s, last)

            recorded = optic.record(scenes(), clip=self._name)
            levels = np.stack([np.rint(pixels * 255).astype(np.uint8) for _, pixels in recorded])
            light = optic.transmit(to_linear(_channels_first(last))).cpu().numpy()
            np.savez(draft := file.with_suffix(".part.npz"), levels=levels, light=light)
            draft.replace(file)
        with np.load(file) as stored:
            return stored["levels"], torch.from_numpy(stored["light"])


class Video(Footage):
    def __init__(self, path, name, max_fps, cache_folder):
        super().__init__(name, max_fps, cache_folder)
        self._path = path

    def _taken(self, condition):
        """A camera of another rate sends, on its own even clock, the recording's next frame.

        So it repeats frames where it is faster than the recording, and no motion is invented.
        """
        own_s, own_fps = self._times_s, self._own_fps
        fps = condition.fps or own_fps
        sent_s = np.arange(math.floor(own_s[-1] * fps + 1e-6) + 1) / fps if condition.fps else own_s
        times_s = list(filter(Throttle(self._max_fps, fps).admits, sent_s.tolist()))
        return np.searchsorted(own_s, np.subtract(times_s, 0.25 / own_fps)).tolist(), times_s

    def _clear(self, choice):
        return (self._decoded[number] for number in choice)

    @cached_property
    def _own_fps(self):
        return probe(self._path).fps

    @cached_property
    def _times_s(self):
        """Of every frame, since some headers miscount them."""
        file = self._cache / f"{key([self._name, 'times'])}.npy"
        if not file.exists():
            np.save(file, [frame.time for frame in self._decoded])
        return np.load(file)

    @cached_property
    def _decoded(self):
        return list(read_frames(self._path, longest_side=max(SIZE)))


class Rendered(Footage):
    def __init__(self, episode, name, max_fps, cache_folder):
        super().__init__(name, max_fps, cache_folder)
        self._episode = episode

    def _taken(self, condition):
        fps = self._fps(condition)
        count = max(2, math.floor(self._episode.seconds * fps))
        return (fps, count, _renderer_key()), (np.arange(count) / fps).tolist()

    def _clear(self, choice):
        fps, count, _ = choice
        return islice(self._episode.frames(fps, SIZE), count)


@cache
def _film(layers):
    return create_optic(f"film:layers={layers}", seed=0)


@cache
def _renderer_key():
    return key(
        [file_digest(file) for file in sorted(Path(episodes.__file__).parents[1].rglob("*.py"))]
    )


def _held(light, last_levels, times_s):
    """Return the frames after `times_s[0]`, at which the sensor gave `last_levels` for `light`.

    Only the sensor runs. Its first frame, which is dropped, brings it to the exposure that it had.
    """
    gain = (to_linear(_channels_first(last_levels / np.float32(255))) / light).median()
    luminance = light.mean((0, 2, 3)) @ torch.tensor(LUMINANCE)
    first, held = (
        to_srgb(one)[0].permute(1, 2, 0).numpy()
        for one in (light * (MID_GREY / gain / luminance), light.clone())
    )
    frames = [Frame(times_s[0], first), *(Frame(time_s, held) for time_s in times_s[1:])]
    return islice(create_optic("sensor").record(frames), 1, None)


def _channels_first(pixels):
    return torch.from_numpy(pixels).permute(2, 0, 1)[None].contiguous()

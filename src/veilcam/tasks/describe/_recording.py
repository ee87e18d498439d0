"""A few frames of each row, and what a camera records of them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby, islice

import numpy as np

from veilcam.data import Row
from veilcam.formats import Describing
from veilcam.media import Frame, nearest, read_frames, resize
from veilcam.tasks.base.edits import SceneEdit
from veilcam.tasks.base.footage import camera_for, stacked_at
from veilcam.tasks.base.scenes import Scenes

_STILLS_AT_ONCE = 64


def spread_frames(read: Callable[[], Iterable[Frame]], count: int) -> list[Frame]:
    """The middle frame of each of `count` equal stretches. Only decoding tells a clip's length."""
    times = np.array([time for time, _ in read()])
    wanted = nearest(times, times[0] + (times[-1] - times[0]) * (np.arange(count) + 0.5) / count)
    frames = enumerate(islice(read(), wanted[-1] + 1))
    kept = {place: frame for place, frame in frames if place in wanted}
    return [kept[place] for place in wanted]


def record(scenes: Scenes, wanted: Describing) -> Iterator[np.ndarray]:
    """Each row through its optic: (frames, size, size, 3), or readings (frames, patterns).

    What an optic does depends on the image's shape, so images become square only after it.
    """
    frames, size, seed = wanted.frames, (wanted.size, wanted.size), scenes.seed
    cameras = ((row, camera_for(row, optic)) for row, optic in scenes)
    for _, run in groupby(cameras, lambda pair: pair[1].key):
        while batch := list(islice(run, _STILLS_AT_ONCE if frames == 1 else 1)):
            camera, clips = batch[0][1], [_scene(row, wanted, scenes.edit) for row, _ in batch]
            if frames == 1:
                stills = camera.record_stills([(name, clip[0]) for name, clip in clips], seed=seed)
                yield from (stacked_at([still], size) for still in stills)
            else:
                [(name, scene)] = clips
                yield stacked_at(camera.record(scene, seed=seed, clip=name), size)


def _scene(row: Row, wanted: Describing, edit: SceneEdit | None) -> tuple[str, list[Frame]]:
    assert row.path is not None
    read = partial(
        read_frames, row.path, start=row.start, end=row.end, longest_side=2 * wanted.size
    )
    edited = edit and edit.changes(row) and partial(edit.clip, row)
    frames = spread_frames(edited or read, wanted.frames)
    return row.path.name, [
        Frame(time, resize(pixels, *wanted.picture_size)) for time, pixels in frames
    ]

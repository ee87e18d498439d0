"""A data set to one video, with a mark between each clip and the next."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, repeat
from pathlib import Path

import numpy as np

from veilcam.core.errors import InputError, printable, warn
from veilcam.core.progress import track
from veilcam.data import Dataset, Row, load_dataset
from veilcam.formats import ReplayManifest, ShownClip
from veilcam.media import (
    ENCODINGS,
    Frame,
    MediaInfo,
    probe,
    read_frames,
    resize,
    sidecar_path,
    write_frames,
)
from veilcam.outputs import Output, not_newer_than
from veilcam.replay import _code
from veilcam.replay._labels import cells_of, delimiter_of, source_of

# Coded values. A mark averages 18% grey, as most scenes do, to upset auto-exposure little.
_BRIGHT, _GREY = 0.63, 0.46
_DARK_BELOW = 0.12  # a third of a bright run's light
_LEAD_S = 2.0
_STILL_S = 1.0
_SLOWEST_FPS, _FASTEST_FPS = 23.0, 61.0


def join_clips(data: str | Path, video: str | Path) -> ReplayManifest:
    """Write a video to play in front of a camera, and beside it the manifest for `cut_recording`.

    The marks between the clips flash the whole screen, up to 2.5 times a second.

    Each row becomes a clip without sound, and a still is shown for 1 s. The video has the commonest
    size of the files, and their commonest rate brought into about 24 to 60 fps. The clips are
    shuffled, so that a slow drift of the screen or the room does not give their labels away. The
    writer keeps every frame's time in memory, so split a set that would play for days.

    Args:
        data: A folder with `labels.csv`, such a table, a folder per class or a public layout.
        video: The file to write: .mp4, .mov, .avi, .webm or .mkv.

    Returns:
        The manifest, which says where in the video each clip is.
    """
    video = Path(video)
    if video.suffix.lower() not in ENCODINGS:
        raise InputError(f"{video}: is not a video's name. End it with {', '.join(ENCODINGS)}.")
    dataset = load_dataset(Path(data), require=())
    if any(row.sample for row in dataset.rows):
        raise InputError(f"{data}: its samples are not files. List videos or images in a table.")
    infos = {path: probe(path) for path in {row.path: None for row in dataset.rows} if path}
    sidecar, inputs = sidecar_path(video), [dataset.source, *infos]
    earlier = partial(_earlier_files, sidecar)
    output = Output.files(video, sidecar, "replay join", inputs=inputs, recognise=earlier)

    joined = _JoinedVideo(dataset, infos, printable(video.name))
    fps = joined.manifest.fps
    frames = (Frame(index / fps, pixels) for index, pixels in enumerate(joined.images()))
    with output.writing() as draft:
        write_frames(draft / video.name, frames, fps=fps)
        joined.manifest.save(draft / sidecar.name)
    warn(
        "flashes the whole screen. Play it where nobody sensitive to flashing can see.", about=video
    )
    return joined.manifest


def _earlier_files(sidecar: Path) -> list[str]:
    video = sidecar.with_suffix(Path(ReplayManifest.load(sidecar).video).suffix)
    return not_newer_than(sidecar, [video.name])


class _JoinedVideo:
    """The video's images. Its manifest gains each clip as that is shown."""

    def __init__(self, dataset: Dataset, infos: dict[Path, MediaInfo], name: str) -> None:
        self._dataset, self._infos = dataset, infos
        height, width = Counter((i.height, i.width) for i in infos.values()).most_common(1)[0][0]
        self._shape = (height + height % 2, width + width % 2, 3)  # players want even sides
        fps = _playable(Counter(round(i.fps, 3) for i in infos.values()).most_common(1)[0][0])
        key = hashlib.sha256()
        for row in dataset.rows:
            key.update(json.dumps(cells_of(row, dataset)).encode())
        self.manifest = ReplayManifest.model_construct(
            video=name,
            fps=fps,
            key=key.hexdigest()[:16],
            bits=_code.word_length(len(dataset.rows)),
            beat_frames=math.ceil(round(_code.SHORTEST_BEAT_S * fps, 6)),
            delimiter=delimiter_of(dataset),
            clips=[],
        )

    def images(self) -> Iterator[np.ndarray]:
        manifest, rows = self.manifest, self._dataset.rows
        lead = [self._flat(_GREY)] * round(_LEAD_S * manifest.fps)
        yield from lead
        shown = len(lead)
        # In the table's order, a drift of the screen or the room would give the labels away.
        # The key fixes the order for good: a manifest made again must fit an old recording.
        order = sorted(range(len(rows)), key=lambda index: _code.word(manifest.key, ~index, 64))
        for number, index in enumerate(track(order, "Joining", len(rows))):
            images = self._clip(rows[index])
            image = next(images)
            clip = ShownClip(
                row=index + 1,
                source=source_of(rows[index], self._dataset),
                first_frame=0,
                frames=1,
                starts_dark=_is_dark(image),
                ends_dark=False,
                cells=cells_of(rows[index], self._dataset),
            )
            manifest.clips.append(clip)
            opening = self._mark(number) + [image] * _code.HELD_FRAMES
            yield from chain(opening, [image])
            for image in images:
                clip.frames += 1
                yield image
            yield from repeat(image, _code.HELD_FRAMES)
            clip.ends_dark = _is_dark(image)
            clip.first_frame = shown + len(opening)
            shown = clip.first_frame + clip.frames + _code.HELD_FRAMES
        yield from self._mark(len(rows)) + lead

    def _mark(self, number: int) -> list[np.ndarray]:
        mark = _code.mark_of(self.manifest, number)
        levels = self._flat(0), self._flat(_BRIGHT)
        return [
            levels[mark.is_bright(run)]
            for run, beats in enumerate(mark.runs)
            for _ in range(beats * self.manifest.beat_frames)
        ]

    def _clip(self, row: Row) -> Iterator[np.ndarray]:
        """At the video's rate, each frame staying until the next is due."""
        assert row.path is not None
        info = self._infos[row.path]
        frames = read_frames(row.path, start=row.start, end=row.end)
        origin, pixels = next(frames)
        shown, time = 0, origin
        for time, following in frames:
            due = round((time - origin) * self.manifest.fps)
            yield from repeat(self._fitted(pixels), due - shown)
            shown, pixels = due, following
        length = _STILL_S if info.still else time - origin + 1 / info.fps
        yield from repeat(self._fitted(pixels), max(1, round(length * self.manifest.fps) - shown))

    def _fitted(self, pixels: np.ndarray) -> np.ndarray:
        """In its own proportions, on black."""
        if pixels.shape == self._shape:
            return pixels
        room, size = np.array(self._shape[:2]), np.array(pixels.shape[:2])
        height, width = np.rint(size * (room / size).min()).clip(1).astype(int)
        top, left = (room - (height, width)) // 2
        screen = self._flat(0)
        screen[top : top + height, left : left + width] = resize(pixels, height, width)
        return screen

    def _flat(self, level: float) -> np.ndarray:
        return np.full(self._shape, level, np.float32)


def _is_dark(image: np.ndarray) -> bool:
    return _code.mean_light(image) < _DARK_BELOW


def _playable(fps: float) -> float:
    """A whole multiple or fraction of the clips' rate, so that their motion stays even."""
    return fps * math.ceil(_SLOWEST_FPS / fps) / math.ceil(fps / _FASTEST_FPS)

"""Views of the faces in a surface. The recogniser is given from outside, as `Surface.faces`."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

import numpy as np

from veilcam.audit._inputs import as_clips
from veilcam.audit._surface import Surface
from veilcam.audit._views import Views
from veilcam.core.memmap import to_memmap
from veilcam.core.progress import track

_FRAMES = 3  # of a clip
_SMALLEST_SIDE = 16
_ROWS_UNDONE_TOGETHER = 32  # a single pixel rebuilds many images in little more time than one


def holds_images(values: np.ndarray) -> bool:
    """Whether the rows are images or clips, in any layout, with room for a face."""
    clips = as_clips(values[:1]) if values.dtype.kind in "iuf" else None
    return clips is not None and min(clips.shape[2:4]) >= _SMALLEST_SIDE


def frames_of(row: np.ndarray) -> np.ndarray:
    """A few frames from all through an image or clip, as (frames, height, width, channels)."""
    clips = as_clips(row[None])
    assert clips is not None
    return _spread(clips[0])


def add_face_views(views: Views, surface: Surface) -> None:
    """Offer each row's embedding, alone and beside its clear image's. It is made on first use."""
    faces, values = surface.faces, views.values
    if faces is None:
        return

    def embedded(rows: Callable[[], Iterable[np.ndarray]]) -> Iterator[np.ndarray]:
        return (faces.embed(row)[None] for row in track(rows(), "Embedding faces", len(values)))

    @cache
    def clear() -> np.ndarray:
        assert faces.clear
        return to_memmap(embedded(partial(map, frames_of, faces.clear())))

    def beside_clear(name: str) -> Iterator[np.ndarray]:
        return (np.stack(pair)[None] for pair in zip(views[name], clear(), strict=True))

    sources: dict[str, Callable[[], Iterable[np.ndarray]]] = {}
    if holds_images(values):
        sources["faces"] = partial(map, frames_of, values)
    if undo := faces.undo or surface.undo:
        sources["undone-faces"] = partial(_undone, values, undo)
    for name, rows in sources.items():
        views.add(name, partial(embedded, rows))
        if faces.clear:
            views.add(f"{name}-and-clear", partial(beside_clear, name))


def _undone(values: np.ndarray, undo: Callable[[np.ndarray], np.ndarray]) -> Iterator[np.ndarray]:
    frame_shape = values.shape[-3:] if values.ndim > 3 else values.shape[-1:]
    for first in range(0, len(values), _ROWS_UNDONE_TOGETHER):
        rows = values[first : first + _ROWS_UNDONE_TOGETHER]
        frames = [_spread(row.reshape(-1, *frame_shape)) for row in rows]
        yield from np.split(undo(np.concatenate(frames)), len(rows))


def _spread(frames: np.ndarray) -> np.ndarray:
    count = min(_FRAMES, len(frames))
    return np.asarray(frames[((np.arange(count) + 0.5) * len(frames) / count).astype(int)])

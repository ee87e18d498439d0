"""Something to look at: a surface's example row, or the images that attacks rebuilt."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from matplotlib import colormaps
from PIL import Image

from veilcam.formats import Preview, Reconstruction, Setting
from veilcam.report._wording import attacks_in_order
from veilcam.report.plots._images import png_uri

_MAX_FRAMES = 4
_MAX_SIDE_PX = 224
_MAX_BARS = 12
_MAX_NUMBERS = 3  # so few are printed: their shades would say nothing
_STRIP_CELLS = 256  # beyond this, cells would be thinner than a pixel, so the strip wraps


@dataclass(frozen=True)
class Bar:
    label: str
    score: float
    length: float  # 0..1


@dataclass(frozen=True)
class Drawing:
    caption: str
    frames: list[str] = field(default_factory=list)
    heat_strip: str = ""
    numbers: str = ""
    bars: list[Bar] = field(default_factory=list)


def draw(surface: str, preview: Preview, labels: list[str], most: int = _MAX_FRAMES) -> Drawing:
    values = preview.values
    if values is None or values.size == 0:
        return Drawing(preview.caption)
    if values.ndim == 4 and values.shape[-1] == 3 and values.dtype == np.uint8:
        return Drawing(preview.caption, frames=_frames(values, most))
    if values.ndim != 1:
        raise ValueError(
            f"The preview of {surface} must be uint8 (frames, height, width, 3) or a vector, "
            f"not {values.dtype} {values.shape}."
        )
    vector = np.nan_to_num(values.astype(float), posinf=0, neginf=0)
    if surface == "scores" and len(vector) == len(labels):
        return Drawing(preview.caption, bars=_bars(vector, labels))
    if len(vector) <= _MAX_NUMBERS:
        return Drawing(preview.caption, numbers=", ".join(f"{value:z.3g}" for value in vector))
    return Drawing(preview.caption, heat_strip=_heat_strip(vector))


def _frames(clip: np.ndarray, most: int) -> list[str]:
    chosen = np.linspace(0, len(clip) - 1, min(len(clip), most)).round().astype(int)
    images = [Image.fromarray(clip[index]) for index in chosen]
    for image in images:
        image.thumbnail((_MAX_SIDE_PX, _MAX_SIDE_PX))
    return [png_uri(image) for image in images]


def _bars(scores: np.ndarray, labels: list[str]) -> list[Bar]:
    """The highest scores in label order, on a 0..1 scale that widens if they are logits."""
    low, high = min(scores.min(), 0), max(scores.max(), 1)
    shown = np.sort(np.argsort(-scores, kind="stable")[:_MAX_BARS])
    return [Bar(labels[i], scores[i], (scores[i] - low) / (high - low)) for i in shown]


def _heat_strip(vector: np.ndarray) -> str:
    low, high = np.percentile(vector, [1, 99])
    shades = np.clip((vector - low) / ((high - low) or 1), 0, 1)
    colours = colormaps["Blues"](0.08 + 0.92 * shades, bytes=True)
    width = min(len(colours), _STRIP_CELLS)
    transparent_tail = ((0, -len(colours) % width), (0, 0))
    return png_uri(Image.fromarray(np.pad(colours, transparent_tail).reshape(-1, width, 4)))


@dataclass(frozen=True)
class AttackTable:
    number: int  # of the setting
    optic: str
    rows: list[Reconstruction]
    strip: dict[str, Drawing]
    withheld: dict[str, list[str]]  # caption -> the rows that it stands in for


def attack_table(number: int, setting: Setting, previews: Mapping[str, Preview]) -> AttackTable:
    table = AttackTable(number, setting.name, attacks_in_order(setting), {}, {})
    for name in (row.name for row in table.rows if row.name in previews):
        drawing = draw(name, previews[name], [])
        if drawing.frames:
            table.strip[name] = drawing
        else:
            table.withheld.setdefault(drawing.caption, []).append(name)
    return table

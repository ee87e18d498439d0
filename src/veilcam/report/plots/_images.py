"""Figures in one style, and their encoding: the same bytes for the same input."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from veilcam.formats import Leak, Risk

INK = "#1c2430"
MUTED = "#5a6472"
RULE = "#d9dde3"
BLUE = "#24569b"
RED = "#ad2f26"
FONT_PT = 9

_STYLE = {
    "text.parse_math": False,
    # Matplotlib ships this font. A viewer that lacks it takes a narrower one, so text still fits.
    "font.family": ["DejaVu Sans", "sans-serif"],
    "font.size": FONT_PT,
    "text.color": INK,
    "axes.titlesize": FONT_PT + 1,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.labelcolor": INK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}
_SAVING: dict[Any, Any] = {
    "text.hinting": "none",  # hinted text is wider at low resolutions than the layout allows
    "svg.fonttype": "none",
    "svg.hashsalt": "veilcam",  # element ids are random otherwise
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3
    "ps.fonttype": 42,
    "font.sans-serif": ["Helvetica", "Arial", "DejaVu Sans"],
}
_NO_METADATA = {
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "pdf": dict.fromkeys(["Creator", "Producer", "CreationDate"]),
}
GUESSING_LINE: dict[str, Any] = {"color": MUTED, "linewidth": 0.9, "linestyle": (0, (1, 2))}
LIMIT_LINE: dict[str, Any] = {"color": RED, "linewidth": 0.9, "linestyle": (0, (4, 2.5))}


class TextFigure(Figure):
    """A figure whose text stays text whenever it is saved, and which shows in a notebook."""

    def savefig(self, *args: Any, **options: Any) -> None:
        with matplotlib.rc_context(_SAVING):
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        return encoded(self, "png")


@contextmanager
def styled_figure(width_in: float, height_in: float) -> Iterator[Figure]:
    """Yield a figure untouched by the user's matplotlibrc. Draw on it inside the block."""
    with _own_style():
        figure = TextFigure(figsize=(width_in, height_in))
        yield figure
        # The "fi" of "film" would be one glyph, for which a PDF embeds the font a second time.
        for text in figure.findobj(Text):
            text.set_fontfeatures(["-liga"])


@contextmanager
def _own_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE, _SAVING]), warnings.catch_warnings():
        # A script that the font lacks shows as boxes in PDF; in SVG the viewer finds a font.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def draw_limit(rule: Callable[..., object], leak: Leak | Risk) -> None:
    """The baseline and the limit, alike in every chart. `rule` is `axhline` or `axvline`."""
    rule(leak.baseline, **GUESSING_LINE)
    rule(leak.limit, **LIMIT_LINE)


def encoded(figure: Figure, extension: str) -> bytes:
    """Return a figure as the content of a "pdf", "svg" or "png" file, which holds no date."""
    file = io.BytesIO()
    with _own_style():
        figure.savefig(file, format=extension, metadata=_NO_METADATA.get(extension))
    return file.getvalue()


def svg_uri(figure: Figure) -> str:
    return data_uri("image/svg+xml", encoded(figure, "svg"))


def png_uri(image: Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, format="png")
    return data_uri("image/png", file.getvalue())


def data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"

"""Images and charts as data: URIs, the same bytes for the same input."""

import base64
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import matplotlib.style
from matplotlib.figure import Figure
from PIL import Image

from veilcam.formats import Leak, Risk

INK = "#1c2430"
MUTED = "#5a6472"
RULE = "#d9dde3"
BLUE = "#24569b"
GREEN = "#17694a"
RED = "#ad2f26"

_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "veilcam",  # element ids are random otherwise
    "text.parse_math": False,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9.5,
    "axes.edgecolor": RULE,
    "axes.labelcolor": MUTED,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "xtick.color": RULE,
    "ytick.color": RULE,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
}


@contextmanager
def styled_figure(width_in: float, height_in: float) -> Iterator[Figure]:
    """A figure untouched by the user's matplotlibrc. Draw and encode it inside the block."""
    with matplotlib.style.context(["default", _STYLE]):
        yield Figure(figsize=(width_in, height_in), dpi=72)


def draw_limit(rule: Callable[..., object], leak: Leak | Risk) -> None:
    """The baseline and the limit, alike in every chart. `rule` is `axhline` or `axvline`."""
    rule(leak.baseline, color=MUTED, linewidth=0.8, linestyle=(0, (1, 2)))
    rule(leak.limit, color=RED, linewidth=0.8, linestyle=(0, (4, 2.5)))


def svg_uri(figure: Figure) -> str:
    encoded = io.BytesIO()
    figure.savefig(
        encoded, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    return _uri("image/svg+xml", encoded)


def png_uri(image: Image.Image) -> str:
    encoded = io.BytesIO()
    image.save(encoded, format="png")
    return _uri("image/png", encoded)


def _uri(media_type: str, encoded: io.BytesIO) -> str:
    return f"data:{media_type};base64,{base64.b64encode(encoded.getvalue()).decode()}"

"""Fixed rendered scenes, on which reports show an optic without showing anybody's footage."""

from functools import lru_cache

import numpy as np

from veilcam.media import Frame
from veilcam.synth._streams import stream
from veilcam.synth.clips._staging import stage
from veilcam.synth.eyes._appearance import Fit, Light, draw_eye
from veilcam.synth.eyes._render import EyeRenderer
from veilcam.synth.renderer._render import Renderer
from veilcam.synth.scene._figures import draw_figure
from veilcam.synth.scene._rooms import draw_room

_SEED = 3  # chosen so that the mannequin is large and near the middle
_FRAMES, _FPS = 15, 7.5


@lru_cache(maxsize=2)
def example_room(height: int, width: int, *, moving: bool) -> tuple[Frame, ...]:
    """A mannequin in a room.

    Args:
        height: Of a frame, in pixels.
        width: Likewise.
        moving: Whether to give two seconds of its walk, and not only the first frame.
    """
    room = draw_room(stream(_SEED, "example room"))
    figure = draw_figure(stream(_SEED, "example figure"), 0)
    actors = stage(stream(_SEED, "example motion"), room, figure, "walk", _FRAMES / _FPS)
    stills = Renderer(room, width, height).film(actors, _FRAMES if moving else 1, _FPS)
    return tuple(Frame(index / _FPS, pixels) for index, pixels in enumerate(stills))


def example_eye(height: int, width: int) -> tuple[Frame, ...]:
    """One close view of an eye.

    Args:
        height: Of the frame, in pixels.
        width: Likewise.
    """
    eye = draw_eye(stream(_SEED, "example eye"))
    renderer = EyeRenderer(eye, Fit(), Light(right=0.3, up=0.2), width, height)
    return (Frame(0.0, renderer.still(yaw_deg=10, pitch_deg=3) / np.float32(255)),)

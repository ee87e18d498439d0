"""The conditions in which a model is measured: the light, the film and the camera."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from veilcam.media import Frame, to_grey, to_srgb
from veilcam.optics import create_optic

DIM = 0.3  # of each code value
# A cheap camera's second stream: 64 kbit/s for 15 frames a second, 640 pixels wide.
KILOBITS_A_FRAME, STREAM_WIDTH = 64 / 15, 640
_INFRARED_MIX = np.array([0.85, 0.0, 0.15], np.float32)


def unchanged(frames, random):
    return frames


def dimmed(noise):
    """Return a camera's fault: a dark picture, with fresh noise in each colour of each pixel."""

    def dim(frames, random):
        for time_s, pixels in frames:
            drawn = random.standard_normal(pixels.shape, np.float32)
            yield Frame(time_s, _in_8_bits(DIM * pixels + noise * drawn))

    return dim


def grey(frames, random):
    for time_s, pixels in frames:
        yield Frame(time_s, _in_8_bits(to_grey(pixels))[..., None].repeat(3, 2))


def compressed(frames, random):
    frames = list(frames)
    fps = (len(frames) - 1) / (frames[-1].time - frames[0].time)
    codec = create_optic(f"h264:kbps={KILOBITS_A_FRAME * fps},width={STREAM_WIDTH}")
    return codec.record(frames)


def in_infrared(pixels):
    """Return a stand-in for the scene under the camera's own infrared lamp.

    Most dyes reflect near infrared, so red counts most and dark clothes turn pale. The lamp leaves
    a quarter of its light in the corners.
    """
    height, width = pixels.shape[:2]
    down, across = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    lamp = (1 + (down**2 + across**2) / 2) ** -2
    reflected = (pixels @ _INFRARED_MIX) ** 1.4  # 2.2 would keep the contrast of daylight
    return to_srgb(reflected * lamp.astype(np.float32))[..., None].repeat(3, 2)


def _in_8_bits(pixels):
    return np.rint(pixels.clip(0, 1) * 255) / np.float32(255)


class Condition(NamedTuple):
    title: str
    layers: int = 10
    infrared: bool = False
    fps: float | None = None  # of the camera; None is the recording's own rate
    fault: Callable = unchanged  # what happens to the frames after the film and the sensor


CONDITIONS = {
    "good": Condition("Good light"),
    "dim": Condition("30% brightness, 1% noise", fault=dimmed(0.01)),
    "dimmer": Condition("30% brightness, 2% noise", fault=dimmed(0.02)),
    "infrared": Condition("Infrared grey", infrared=True, fault=grey),
    "30fps": Condition("30 frames a second", fps=30),
    "10fps": Condition("10 frames a second", fps=10),
    "5fps": Condition("5 frames a second", fps=5),
    "3fps": Condition("3 frames a second", fps=3),
    "h264": Condition("H.264 at 64 kbit/s", fault=compressed),
    "layers5": Condition("5 layers", layers=5),
    "layers15": Condition("15 layers", layers=15),
}

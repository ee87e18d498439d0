"""Many single pictures through a single pixel, in one pass over its patterns."""

import zlib
from collections.abc import Sequence

import torch

from veilcam.media import Frame
from veilcam.nn import pick_device
from veilcam.optics._colour import to_linear
from veilcam.optics._element import Element
from veilcam.optics.single_pixel._camera import SinglePixel
from veilcam.optics.single_pixel._patterns import resampled

Still = tuple[str, Frame]  # a clip of one frame, after its name


def clip_identity(first: Frame, seed: int, clip: str) -> int:
    """What seeds a clip's noise."""
    return zlib.crc32(f"{seed} {clip!a}".encode() + first.pixels.tobytes())


def read_together(
    front: Sequence[Element], bucket: SinglePixel, stills: Sequence[Still], seed: int
) -> list[Frame]:
    identities = [clip_identity(frame, seed, clip) for clip, frame in stills]
    alike = len({frame.pixels.shape for _, frame in stills}) == 1
    scenes = []
    for (_, frame), identity in zip(stills, identities, strict=True):
        coded = torch.tensor(frame.pixels[None], device=pick_device())
        light = to_linear(coded.permute(0, 3, 1, 2).contiguous())
        for element in front:
            light = element.transmit_clip(light, identity, 0)
        scenes.append(light if alike else resampled(light, bucket.size, bucket.size))
    ideal = bucket.transmit(torch.cat(scenes))
    return [
        Frame(frame.time, bucket.detect(one[None], [frame.time], identity, 0)[0])
        for (_, frame), one, identity in zip(stills, ideal, identities, strict=True)
    ]

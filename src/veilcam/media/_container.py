"""Open a file or a camera with PyAV 18 or 19, and find the track that a player shows."""

from functools import cache
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

# PyAV 18 refuses metadata that is not UTF-8 unless told otherwise. 19 takes it, and has no option.
_ANY_METADATA: dict[str, Any] = (
    {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
)


def open_container(
    address: str, options: dict[str, str], driver: str | None = None, timeout_s: float | None = None
) -> InputContainer:
    # FFmpeg otherwise decodes a little sound while it examines the input.
    options = {**options, "codec_whitelist": _video_decoders()}
    return av.open(
        address, "r", format=driver, container_options=options, timeout=timeout_s, **_ANY_METADATA
    )


def main_stream(container: InputContainer) -> av.VideoStream | None:
    streams = [
        stream
        for stream in container.streams.video
        if stream.codec_context and not stream.disposition & Disposition.attached_pic
    ]
    return streams[0] if streams else None


@cache
def _video_decoders() -> str:
    names = []
    for name in av.codecs_available:
        try:
            codec = av.Codec(name, "r")
        except ValueError:  # an encoder only
            continue
        if codec.type == "video":
            names.append(codec.name)
    return ",".join(names)

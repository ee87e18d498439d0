"""Open a file or a camera with PyAV 18 or 19, and find the track that a player shows."""

import re
import struct
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, cast

import av
from av.container import InputContainer
from av.stream import Disposition

_IS_PYAV_18 = av.__version__.startswith("18.")
# PyAV 18 refuses metadata that is not UTF-8 unless told otherwise. 19 takes it, and has no option.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if _IS_PYAV_18 else {}
_NEVER_SHOWN = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.dependent
_PREVIEW_FRACTION = 0.1  # of the longest track's length
_log_level = threading.Lock()


class Crop(NamedTuple):
    """Pixels to hide at each edge, in the order of FFmpeg's side data."""

    top: int = 0
    bottom: int = 0
    left: int = 0
    right: int = 0


def open_container(
    address: Any,
    options: dict[str, str],
    driver: str | None = None,
    timeout_s: float | None = None,
    io_open: Callable[[str, int, dict[str, str]], Any] | None = None,
) -> InputContainer:
    """`address` may be a file object, and `io_open` then opens whatever that refers to."""
    # FFmpeg otherwise decodes a little sound while it examines the input.
    options = {**options, "codec_whitelist": _video_decoders()}
    return av.open(
        address,
        "r",
        format=driver,
        container_options=options,
        timeout=timeout_s,
        io_open=io_open,
        **_ANY_METADATA,
    )


def silence_ffmpeg() -> None:
    with _log_level:
        av.logging.set_level(None)


def video_tracks(container: InputContainer) -> list[av.VideoStream]:
    """Return the tracks that could be played, the main one first.

    Cover art, thumbnails, tiles and brief previews are left out. The list is empty if the main
    track has no decoder, since another track must not stand in for it.
    """
    tracks = [track for track in container.streams.video if not track.disposition & _NEVER_SHOWN]
    brief_s = _PREVIEW_FRACTION * max(map(stated_duration, tracks), default=0)
    moving = [
        track for track in tracks if track.frames != 1 and not 0 < stated_duration(track) < brief_s
    ]
    tracks = moving or tracks
    default = next((track for track in tracks if track.disposition & Disposition.default), None)
    if default is not None and not default.codec_context:
        return []
    return sorted((track for track in tracks if track.codec_context), key=_rank, reverse=True)


def _rank(track: av.VideoStream) -> tuple[bool, bool, int]:
    decoder = track.codec_context
    # Depth, infrared and alpha tracks are grey, and may be larger than the colour track.
    in_colour = not (decoder.pix_fmt or "").startswith("gray")
    return bool(track.disposition & Disposition.default), in_colour, decoder.height * decoder.width


def stated_duration(track: av.stream.Stream) -> float:
    """Return the seconds that a track's header claims, or 0."""
    try:  # Matroska keeps it in a tag, and FFmpeg may give the whole file's in its place
        hours, minutes, seconds = track.metadata.get("DURATION", "").split(":")
        return 3600 * int(hours) + 60 * int(minutes) + float(seconds)
    except ValueError:
        return max(track.duration or 0, 0) * float(track.time_base or 0)


def container_crop(container: InputContainer, track: av.VideoStream) -> Crop:
    """Return MP4's clean aperture or Matroska's pixel crop, which no decoder applies."""
    if not _IS_PYAV_18:
        stated = getattr(track.codec_context, "coded_side_data", {}).get("frame_cropping")
        return Crop(*struct.unpack_from("<4I", stated)) if stated else Crop()
    if not container.format.name.startswith(("mov", "matroska")):
        return Crop()
    # PyAV 18 shows it only in FFmpeg's description of the file, which passes through the log.
    # The capture keeps other threads' messages, which may quote a camera's password, unprinted.
    with _log_level, av.logging.Capture(local=False):
        level = av.logging.get_level()
        av.logging.set_level(av.logging.INFO)
        try:
            description = cast(Any, container).dumps_format()  # missing from 18's stubs
        finally:
            av.logging.set_level(level)
    section = re.search(rf"(?m)^ +Stream #0:{track.index}\b.*(\n {{4,}}.*)*", description)
    edges = section and re.search(r"(?im)^ +Frame cropping: (\d+)/(\d+)/(\d+)/(\d+)", section[0])
    if not edges:
        return Crop()
    left, right, top, bottom = map(int, edges.groups())
    return Crop(top, bottom, left, right)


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

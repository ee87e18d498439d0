"""Cut a stream of bytes into JPEG pictures.

Cameras get multipart boundaries and lengths wrong in many ways, so only JPEG's own markers count.
"""

import re
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from veilcam.media.cameras._connection import MAX_PICTURE_BYTES, StreamError

JPEG_START = b"\xff\xd8\xff"
_END_OR_START = re.compile(rb"\xff\xd9|\xff\xd8\xff")
_STAMP = re.compile(rb"(?i)X-Timestamp: *(\d{1,11}\.\d{1,9})\s")  # ESP32-CAM and mjpg-streamer
_HEADERS_BYTES = 1024
_SCAN, _FILL, _SIZES = 0xDA, 0xFF, (0xC0, 0xC1, 0xC2)


class Part(NamedTuple):
    content: bytes
    stamp_s: float | None = None
    size: tuple[int, int] = (0, 0)


def jpeg_parts(chunks: Iterable[bytes]) -> Iterator[Part]:
    """Each is given as soon as its last byte is there."""
    buffer, searched = bytearray(), 0
    for chunk in chunks:
        buffer += chunk
        while (start := buffer.find(JPEG_START)) >= 0:
            scan, size = _header(buffer, start)
            if not (found := _END_OR_START.search(buffer, max(scan, searched))):
                searched = len(buffer) - len(JPEG_START)
                break
            end = found.start() if found[0] == JPEG_START else found.end()
            stamps = _STAMP.findall(buffer, 0, start)
            yield Part(bytes(buffer[start:end]), float(stamps[-1]) if stamps else None, size)
            buffer, searched = buffer[end:], 0
        else:
            del buffer[:-_HEADERS_BYTES]
        if len(buffer) > MAX_PICTURE_BYTES:
            raise StreamError(f"it sends a picture of over {MAX_PICTURE_BYTES // 10**6} MB")
    if (start := buffer.find(JPEG_START)) >= 0:
        yield Part(bytes(buffer[start:]))


def _header(buffer: bytearray, start: int) -> tuple[int, tuple[int, int]]:
    """Where the segments end, since those may hold a thumbnail, and the height and width."""
    at, size = start + 2, (0, 0)
    while at + 9 <= len(buffer):
        marker = buffer[at + 1]
        if buffer[at] != _FILL or marker in (_SCAN, 0xD8, 0xD9):
            return at, size
        if marker in _SIZES:
            size = struct.unpack_from(">HH", buffer, at + 5)
        at += 1 if marker == _FILL else 2 + int.from_bytes(buffer[at + 2 : at + 4])
    return len(buffer), size

"""HEIC and AVIF stills. FFmpeg decodes their tiles, but PyAV does not say how to lay them out."""

import math
import struct
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorRange

from veilcam.media._frame import check_pixels
from veilcam.media.video._pixels import BT601, UNSPECIFIED, Converter, View
from veilcam.media.video._stream import open_file

STILL_BRANDS = (b"avif", b"heic", b"heim", b"heis", b"heix", b"mif1", b"mif2")
_ALPHA = (b"auxiliary:alpha\0", b"hevc:2015:auxid:1\0")


def brand(path: Path) -> bytes | None:
    """Return the kind of file within the MP4 family, or None outside it."""
    with path.open("rb") as file:
        head = file.read(12)
    return head[8:] if head[4:8] == b"ftyp" else None


def read_heif(path: Path) -> tuple[np.ndarray, int]:
    """Return the primary image as RGB or RGBA in 0..1, and its bits for each sample."""
    try:
        with open_file(path) as container:
            items = _Items(path, container)
            pixels = items.image(items.primary)
            if (alpha := items.alpha()) is not None:
                pixels = np.dstack([pixels, items.image(alpha)[..., 0]])
            return _transformed(pixels, items.properties[items.primary]), items.bits
    except (av.FFmpegError, struct.error, LookupError, ZeroDivisionError, RecursionError) as error:
        raise ValueError("HEIC or AVIF that is damaged, or laid out in an unusual way") from error


class _Items:
    """The images that a file's `meta` box lists (ISO/IEC 23008-12), by their ids."""

    def __init__(self, path: Path, container: InputContainer) -> None:
        self._path = path
        self._streams = {stream.id: stream for stream in container.streams.video}
        meta = dict(_boxes(dict(_boxes(path.read_bytes()))[b"meta"][4:]))
        self.primary = int.from_bytes(meta[b"pitm"][4:])
        self.properties = _properties(meta[b"iprp"])
        self._references = dict(_references(meta.get(b"iref", bytes(4))))
        self._grids = set(_grids(meta[b"iinf"]))
        self.bits = 8

    def alpha(self) -> int | None:
        for (kind, item), targets in self._references.items():
            role = self.properties.get(item, {}).get(b"auxC", b"")
            if kind == b"auxl" and self.primary in targets and any(urn in role for urn in _ALPHA):
                return item
        return None

    def image(self, item: int, colours: bytes = b"") -> np.ndarray:
        width, height = struct.unpack_from(">II", self.properties[item][b"ispe"], 4)
        check_pixels(self._path, height, width)
        colours = colours or self.properties[item].get(b"nclx", b"")
        if item not in self._grids:
            return self._decoded(item, colours)[:height, :width]
        tiles = self._references[b"dimg", item]
        pixels = np.empty((height, width, 3), np.float32)
        top = left = 0
        for tile in (self.image(tile, colours) for tile in tiles):
            place = pixels[top : top + tile.shape[0], left : left + tile.shape[1]]
            if not place.size:
                raise LookupError("a tile lies outside the picture")
            place[:] = tile[: place.shape[0], : place.shape[1]]
            left += tile.shape[1]
            top, left = (top, left) if left < width else (top + tile.shape[0], 0)
        if top < height:
            raise LookupError("tiles are missing")
        return pixels

    def _decoded(self, item: int, colours: bytes) -> np.ndarray:
        stream = self._streams[item]
        entry = stream.index_entries[0]
        with self._path.open("rb") as file:
            file.seek(entry.pos)
            data = file.read(entry.size)
        if not stream.codec_context or len(data) < entry.size:
            raise LookupError("a tile cannot be decoded")
        stream.codec_context.thread_count = 1
        frame = [*stream.decode(av.Packet(data)), *stream.decode(None)][0]
        stream.codec_context.flush_buffers()  # a grid may use one tile twice
        if colours:
            frame.colorspace, flags = struct.unpack_from(">HB", colours, 8)
            frame.color_range = ColorRange.JPEG if flags & 0x80 else ColorRange.MPEG
        if frame.colorspace == UNSPECIFIED:  # unlike video, at any size
            frame.colorspace = BT601
        self.bits = max(self.bits, frame.format.components[0].bits)
        return Converter(View())(frame, frame.height, frame.width)


def _transformed(pixels: np.ndarray, properties: dict[bytes, bytes]) -> np.ndarray:
    for kind, body in properties.items():
        if kind == b"irot":
            pixels = np.rot90(pixels, body[0] & 3)
        elif kind == b"imir":
            pixels = np.flip(pixels, body[0] & 1)
        elif kind == b"clap":
            terms = struct.unpack_from(">4IiIiI", body)
            width, height, right, down = (terms[i] / terms[i + 1] for i in range(0, 8, 2))
            top = max(0, math.floor((pixels.shape[0] - height) / 2 + down))
            left = max(0, math.floor((pixels.shape[1] - width) / 2 + right))
            pixels = pixels[top : top + round(height), left : left + round(width)]
    return pixels


def _boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 0
    while at + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        header = 8
        if size == 1:
            (size,), header = struct.unpack_from(">Q", data, at + 8), 16
        size = size or len(data) - at
        yield kind, data[at + header : at + size]
        at += max(size, header)


def _grids(item_infos: bytes) -> Iterator[int]:
    for _, entry in _boxes(item_infos[8 if item_infos[0] else 6 :]):
        item, kind = struct.unpack_from(">I2x4s" if entry[0] > 2 else ">H2x4s", entry, 4)
        if kind == b"grid":
            yield item


def _references(references: bytes) -> Iterator[tuple[tuple[bytes, int], list[int]]]:
    code = "I" if references[0] else "H"
    for kind, body in _boxes(references[4:]):
        source, count = struct.unpack_from(f">{code}H", body)
        yield (kind, source), list(struct.unpack_from(f">{code}H{count}{code}", body)[2:])


def _properties(item_properties: bytes) -> dict[int, dict[bytes, bytes]]:
    """Each item's properties, in the order in which they apply."""
    boxes = list(_boxes(item_properties))
    # A colour property is either a matrix (nclx) or a profile, and an item may have both.
    pool = [
        (body[:4] if kind == b"colr" else kind, body) for kind, body in _boxes(dict(boxes)[b"ipco"])
    ]
    properties = {}
    for table in (body for kind, body in boxes if kind == b"ipma"):
        head = ">IB" if table[0] else ">HB"
        code, mask = ("H", 0x7FFF) if table[3] & 1 else ("B", 0x7F)
        at = 8
        for _ in range(int.from_bytes(table[4:8])):
            item, count = struct.unpack_from(head, table, at)
            layout = f"{head}{count}{code}"
            places = [place & mask for place in struct.unpack_from(layout, table, at)[2:]]
            properties[item] = dict(pool[place - 1] for place in places if place)
            at += struct.calcsize(layout)
    return properties

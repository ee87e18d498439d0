"""Cameras on HTTP: MJPEG, snapshots, HLS and other streams. FFmpeg opens no address itself."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from typing import cast

import av
import httpx

from veilcam.media.cameras._connection import (
    MAX_PICTURE_BYTES,
    Connection,
    Picture,
    StreamError,
    Video,
    check_size,
)
from veilcam.media.cameras._demux import PROBING, decoded, limit, video_of
from veilcam.media.cameras._jpeg import JPEG_START, Part, jpeg_parts
from veilcam.media.cameras._web_client import WebClient, WebFile
from veilcam.media.video._container import open_container

_PNG_START, _PLAYLIST_START = b"\x89PNG", b"#EXTM3U"
_SNAPSHOT_EVERY_S = 1 / 15
_REPEAT_EVERY_S = 0.5  # an unchanged snapshot is no new frame, but shows that the camera is there
_OPTIONS = PROBING | {"protocol_whitelist": "none"}


@contextmanager
def open_web(connection: Connection) -> Iterator[Video]:
    with closing(WebClient(connection)) as client:
        response = client.get(client.url)
        rest, head = client.chunks(response), b""
        while len(head) < len(_PLAYLIST_START) and (more := next(rest, b"")):
            head += more
        chunks = chain([head], rest)
        kind = response.headers.get("Content-Type", "").lower()
        if "multipart" in kind or head.lstrip().lower().startswith((b"--", b"content-")):
            yield Video(_pictures(jpeg_parts(chunks), "mjpeg", connection))
        elif head.startswith((JPEG_START, _PNG_START)):
            codec = "png" if head.startswith(_PNG_START) else "mjpeg"
            yield Video(_pictures(_snapshots(client, chunks, codec, connection), codec, connection))
        elif "html" in kind and head.lstrip().startswith(b"<"):
            raise StreamError("it is a web page: give the address of the stream or the snapshot")
        else:
            with _stream(client, response, chunks, head, connection) as video:
                yield video


def _pictures(parts: Iterable[Part], codec: str, connection: Connection) -> Iterator[Picture]:
    decoder = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
    limit(decoder, err_detect="explode")  # or half a picture would pass for a whole one
    for index, part in enumerate(parts):
        arrived_s = connection.clock()
        if not index:  # later, a wrong size is only damage
            check_size(*part.size)
        packet = av.Packet(part.content)
        packet.is_keyframe = True  # or a PNG is added to the one before
        for frame in decoded(decoder, packet):
            yield Picture(frame, part.stamp_s, arrived_s)


def _snapshots(
    client: WebClient, chunks: Iterable[bytes], codec: str, connection: Connection
) -> Iterator[Part]:
    """Ask again whenever an answer ends. One that never ends is MJPEG without boundaries."""
    last, given_s = b"", -math.inf
    while True:
        asked_s = connection.clock()
        for part in _whole(chunks) if codec == "png" else jpeg_parts(chunks):
            if part.content != last or connection.clock() - given_s >= _REPEAT_EVERY_S:
                last, given_s = part.content, connection.clock()
                yield part
        if connection.closed.wait(max(0, asked_s + _SNAPSHOT_EVERY_S - connection.clock())):
            return
        chunks = client.chunks(client.get(client.url))


def _whole(chunks: Iterable[bytes]) -> Iterator[Part]:
    content = bytearray()
    for chunk in chunks:
        content += chunk
        if len(content) > MAX_PICTURE_BYTES:
            raise StreamError(f"it sends a picture of over {MAX_PICTURE_BYTES // 10**6} MB")
    if content:
        yield Part(bytes(content))


@contextmanager
def _stream(
    client: WebClient,
    response: httpx.Response,
    chunks: Iterator[bytes],
    head: bytes,
    connection: Connection,
) -> Iterator[Video]:
    file = WebFile(client, response.url)
    file.adopt(response, chunks)
    playlist = head.startswith(_PLAYLIST_START)
    # FFmpeg can reuse only connections that are its own.
    options = _OPTIONS | ({"http_persistent": "0", "http_multiple": "0"} if playlist else {})

    def checked(pictures: Iterator[Picture]) -> Iterator[Picture]:
        yield from pictures
        if client.failure:
            raise client.failure

    try:
        with open_container(
            file,
            options,
            "hls" if playlist else None,
            connection.timeout_s,
            lambda address, _flags, asked: WebFile(client, address, int(asked.get("offset", 0))),
        ) as container:
            # A live stream may state a duration too, but only a file has a size.
            recorded = bool(container.duration and (file.size or playlist))
            video = video_of(container, connection, recorded)
            yield video._replace(pictures=checked(video.pictures))
    except (av.FFmpegError, StreamError) as error:
        raise client.failure or error from None

"""Cameras as they really behave, each a small server on loopback."""

import base64
import hashlib
import io
import os
import re
import socket
import socketserver
import ssl
import struct
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from fractions import Fraction
from itertools import chain, count, islice, repeat
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

import veilcam
from veilcam.formats.watch import CameraSettings
from veilcam.media import Frame, list_webcams
from veilcam.media.cameras import _webcam
from veilcam.watch.sources import _reader, _readings, _stream
from veilcam.watch.sources._stream import Lost, Source

PASSWORD = "zq#zq/zq?"
BASIC = "Basic " + base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
MODEL = SimpleNamespace(settings=SimpleNamespace(patterns=0, working_side=64, max_fps=30))
GREYS = [np.full((48, 64, 3), 20 + 4 * index, np.uint8) for index in range(50)]
SDP = "v=0\r\ns=-\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:track\r\n"


def jpeg(pixels):
    return cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 98])[1].tobytes()


def h264(pictures):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width = pictures[0].shape[:2]
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, 15)
    encoder.options = {"tune": "zerolatency", "preset": "ultrafast", "g": "5", "qp": "8"}
    frames = map(av.VideoFrame.from_ndarray, pictures)
    return [bytes(encoder.encode(frame)[0]) for frame in frames]


def paced(items, fps):
    begun = time.monotonic()
    for index, item in enumerate(items):
        time.sleep(max(0, begun + index / fps - time.monotonic()))
        yield item


def rtp_payloads(picture):
    """RFC 6184: a NAL unit whole, or in fragments."""
    for unit in re.split(b"\0?\0\0\1", picture)[1:]:
        starts = range(1, len(unit), 1200)
        for at in starts:
            flags = 0x80 * (at == 1) | 0x40 * (at == starts[-1]) | unit[0] & 31
            fragment = bytes([unit[0] & 0xE0 | 28, flags]) + unit[at : at + 1200]
            yield fragment if len(starts) > 1 else unit


class Peer(socketserver.StreamRequestHandler):
    """One connection, as text: RTSP and HTTP are alike in that."""

    def next_request(self):
        text = "".join(iter(lambda: self.rfile.readline().decode().strip("\r\n") + "\n", "\n"))
        self.server.heard.append(text)
        self.headers = dict(re.findall(r"(?m)^([\w-]+): (.*)", text))
        return text.split()[:2]

    def answer(self, status, *headers, body=b""):
        rtsp = self.headers.get("CSeq")
        lines = [f"RTSP/1.0 {status} X\r\nCSeq: {rtsp}" if rtsp else f"HTTP/1.0 {status} X"]
        lines += [*headers, *[f"Content-Length: {len(body)}"] * bool(body)]
        self.wfile.write("\r\n".join([*lines, "", ""]).encode() + body)

    def handle(self):
        self.server.talk(self)


@pytest.fixture
def listen():
    servers = []

    class Server(socketserver.ThreadingTCPServer):
        daemon_threads = True

        def finish_request(self, request, address):
            with suppress(OSError, ValueError):  # the client has gone
                secured = self.tls.wrap_socket(request, server_side=True) if self.tls else request
                with secured:
                    Peer(secured, address, self)

    def start(talk, certificate=None):
        server = Server(("127.0.0.1", 0), Peer)
        server.talk, server.heard, server.tls = talk, [], None
        server.at = f"127.0.0.1:{server.server_address[1]}"
        if certificate:
            server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            server.tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def rtsp(play, *, refuse_tcp=None, challenge=None, then=lambda peer: None):
    """`play()` gives (timestamp, H.264 picture) at its own pace."""

    def talk(peer):
        port = None
        while (method := peer.next_request()[0]) != "PLAY":
            transport = peer.headers.get("Transport", "")
            if challenge and method != "OPTIONS" and peer.headers.get("Authorization") != BASIC:
                peer.answer(401, f"WWW-Authenticate: {challenge}")
            elif "TCP" in transport and refuse_tcp:
                peer.answer(refuse_tcp)
            elif method == "SETUP":
                port = refuse_tcp and int(re.search(r"client_port=(\d+)", transport)[1])
                peer.answer(200, "Session: 1", f"Transport: {transport}")
            else:
                peer.answer(200, body=SDP.encode() * (method == "DESCRIBE"))
        peer.answer(200, "Session: 1")
        numbers = count(1)
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            for stamp_s, picture in play():
                payloads, ticks = list(rtp_payloads(picture)), round((stamp_s + 100) * 90000)
                for index, payload in enumerate(payloads, 1):
                    kind = 96 | 0x80 * (index == len(payloads))
                    packet = struct.pack(">BBHII", 0x80, kind, next(numbers), ticks, 7) + payload
                    if port:
                        udp.sendto(packet, ("127.0.0.1", port))
                    else:
                        peer.wfile.write(b"$\0" + len(packet).to_bytes(2) + packet)
        then(peer)

    def guarded(peer):
        with suppress(IndexError):  # a connection without a request
            talk(peer)

    return guarded


def greys():
    return enumerate_at(h264(GREYS), 15)


def enumerate_at(items, fps):
    return ((index / fps, item) for index, item in enumerate(items))


def esp32(play, login=False):
    """As its firmware sends them: in chunks, with a boundary after each part and none before."""

    def talk(peer):
        peer.next_request()
        if login and peer.headers.get("Authorization") != BASIC:
            peer.answer(401, 'WWW-Authenticate: Basic realm="camera"')
            return
        peer.wfile.write(
            b"HTTP/1.1 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=1234\r\n"
            b"Transfer-Encoding: chunked\r\n\r\n"
        )
        for picture in play():
            head = b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(picture)
            for chunk in (head, picture, b"\r\n--1234\r\n"):
                peer.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    return talk


def page(content):
    """Answers with `content(path)`: a status, headers and a body."""

    def talk(peer):
        if request := peer.next_request():
            status, *headers, body = content(request[1])
            peer.answer(status, *headers, body=body)

    return talk


def items(address, clock=time.monotonic, **settings):
    source = Source(CameraSettings(source=address, **settings), MODEL, None, clock)
    return closing(source.frames(threading.Event()))


def first(address, **settings):
    with items(address, **settings) as stream:
        return next(stream)


def until_lost(stream):
    frames = []
    for item in stream:
        if isinstance(item, Lost):
            return frames, item.reason
        frames.append(item)
    raise AssertionError("it ended in silence")


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(_stream, "_FIRST_WAIT_S", 0.05)
    monkeypatch.setattr(_reader, "POLL_S", 0.01)


def test_a_fall_is_caught_at_its_true_time_on_every_kind_of_camera(fall, filmed, listen):
    film = filmed([fall[0]] * 8 + fall + [fall[-1]] * 30)
    pictures = [np.rint(pixels * 255).astype(np.uint8) for pixels in film]
    coded, jpegs, begun = h264(pictures), [jpeg(pixels) for pixels in pictures], {}

    def playing(name, frames):
        begun.setdefault(name, time.time())
        return paced(frames, 7.5)

    def stamped(name, stamp, **options):
        def play():
            return playing(name, ((stamp(at), one) for at, one in enumerate_at(coded, 7.5)))

        return f"rtsp://{listen(rtsp(play, **options)).at}/room"

    def snapshot(_path):
        index = int((time.time() - begun.setdefault("snapshot", time.time())) * 7.5)
        return 200, "Content-Type: image/jpeg", jpegs[min(index, len(jpegs) - 1)]

    sources = {
        "standing": stamped("standing", lambda at: min(at, (at + 3) // 4 * 4 - 1.7)),
        "back": stamped("back", lambda at: at - 3 * (round(at * 7.5) % 15 == 14)),
        "jumping": stamped("jumping", lambda at: at + 8 * int(at * 2)),
        "udp": stamped("udp", lambda at: at, refuse_tcp=461),
        "esp32": f"http://{listen(esp32(lambda: playing('esp32', jpegs))).at}/stream",
        "snapshot": f"http://{listen(page(snapshot)).at}/capture",
    }
    cameras = [{"name": name, "source": source} for name, source in sources.items()]
    fell = {}
    with closing(veilcam.run_watch("webcam", camera=cameras, page=False)) as events:
        for event in events:
            assert event.label != "stream-lost", (event, fell)
            if event.label == "fall":
                assert event.time <= time.time() + 0.01
                fell.setdefault(event.camera, event.time - begun[event.camera])
            if len(fell) == len(sources):
                break
    assert all(3 < after_s < 8 for after_s in fell.values()), fell


def test_times_neither_gain_nor_go_back_across_a_reconnect(listen):
    def play():
        return paced(((at + 8 * min(8, int(at * 15) // 2), one) for at, one in greys()), 100)

    with items(f"rtsp://{listen(rtsp(play)).at}/") as stream:
        times, losses = [], 0
        while losses < 2:
            if isinstance(item := next(stream), Lost):
                losses += 1
                assert times
            else:
                assert item.time <= time.monotonic()
                times.append(item.time)
    assert (np.diff(times) > 0).all()


def test_frames_that_a_camera_had_buffered_keep_their_spacing(listen):
    with items(f"rtsp://{listen(rtsp(greys)).at}/") as stream:
        times = [frame.time for frame in until_lost(stream)[0]]
    assert len(times) > 45 and times[-1] <= time.monotonic()
    assert np.median(np.diff(times)) == pytest.approx(1 / 15, abs=1e-3)


def transport_stream(pictures, sound_s=0):
    file = io.BytesIO()
    with av.open(file, "w", "mpegts") as container:
        video = container.add_stream("libx264", 15, {"tune": "zerolatency", "preset": "ultrafast"})
        video.height, video.width = 48, 64
        sound = container.add_stream("mp2", 48000, layout="mono") if sound_s else None
        for pixels in pictures:
            container.mux(video.encode(av.VideoFrame.from_ndarray(pixels)))
        for index in range(sound_s):
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 48000), np.int16), layout="mono")
            silence.sample_rate, silence.pts = 48000, 48000 * index
            container.mux(sound.encode(silence))
    return file.getvalue()


def playlist(segment, ending=""):
    head = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n"
    return f"{head}#EXTINF:1,\n{segment}\n{ending}".encode()


def test_hls_segments_keep_their_spacing_and_lie_in_the_past(listen):
    segment, asked = transport_stream(GREYS[:15]), count()

    def content(path):
        more = "#EXTINF:1,\nb.ts\n" * bool(path.endswith("m3u8") and next(asked))
        return 200, segment if path.endswith(".ts") else playlist("a.ts", more)

    with items(f"http://{listen(page(content)).at}/live.m3u8") as stream:
        times = [(frame.time, time.monotonic()) for frame in islice(stream, 25)]
    assert all(time_s <= now_s for time_s, now_s in times)
    assert np.diff([time_s for time_s, _ in times]) == pytest.approx(1 / 15, abs=1e-3)


@pytest.mark.parametrize("goes_on_with", ["nothing", "keep-alives", "rubbish", "sound"])
def test_a_stall_is_a_loss_after_one_timeout(listen, eventually, goes_on_with):
    over, started, looks = threading.Event(), threading.Event(), []

    def hurried():
        """Each look of the waiting thread finds it half a second later."""
        if threading.current_thread() is threading.main_thread() and started.is_set():
            looks.append(0.5)
        return time.monotonic() + sum(looks)

    def play():
        yield from greys()
        time.sleep(0.4)
        yield from islice(greys(), 3)
        while goes_on_with == "rubbish" and not over.wait(0.02):
            yield 2, b"\0\0\1\x41" + b"\xff" * 40

    def idle(peer):
        while not over.wait(0.02):
            report = b"$\1\0\x08\x80\xc9\0\1\0\0\0\7"
            peer.wfile.write(report * (goes_on_with == "keep-alives"))

    def with_sound(peer):
        peer.next_request()
        peer.answer(200)
        whole = transport_stream(GREYS[:40], sound_s=8)
        peer.wfile.write(whole[: -188 * 200])
        while not over.wait(0.02):
            peer.wfile.write(whole[-188 * 200 : -188 * 160])

    scheme, talk = ("http", with_sound) if goes_on_with == "sound" else ("rtsp", None)
    server = listen(talk or rtsp(play, then=idle))

    before = set(threading.enumerate())
    with items(f"{scheme}://{server.at}/", hurried, timeout_s=10) as stream:
        assert isinstance(next(stream), Frame)
        started.set()
        readers = [one for one in set(threading.enumerate()) - before if "_run" in one.name]
        seen = [(None, 0)]
        while not isinstance(seen[-1][0], Lost):
            seen.append((next(stream), sum(looks)))
    (_, last_frame_s), (lost, lost_s) = seen[-2:]
    assert lost.reason == "no picture for 10 s" and lost_s - last_frame_s <= 11
    if goes_on_with in ("rubbish", "sound"):  # the others end with FFmpeg's own timeout
        eventually(lambda: readers and not any(reader.is_alive() for reader in readers))
    over.set()


@pytest.fixture(scope="module")
def certificates(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")

    def make(name, subject, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        command = [program("openssl"), "req", "-x509", *key, *files, "-subj", subject, *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    make("issuer", "/CN=issuer")
    make("own", "/CN=192.168.1.64")
    make("impostor", "/CN=192.168.1.64", "-addext", "subjectAltName=IP:127.0.0.1")
    issued = ["-CA", "issuer.pem", "-CAkey", "issuer.key", "-addext", "basicConstraints=CA:FALSE"]
    make("named", "/CN=camera", *issued, "-addext", "subjectAltName=IP:127.0.0.1")
    make("misnamed", "/CN=other", *issued, "-addext", "subjectAltName=DNS:other.test")
    return lambda name: name and folder / f"{name}.pem"


@pytest.mark.parametrize("scheme", ["rtsps", "https"])
@pytest.mark.parametrize(
    ("shown", "ca_file", "system", "cause"),
    [
        ("own", None, None, "self-signed"),
        ("own", "own", None, None),
        ("impostor", "own", None, "self-signed"),
        ("named", "issuer", None, None),
        ("misnamed", "issuer", None, "names another host"),
        ("misnamed", "misnamed", None, None),
        ("named", None, "issuer", None),
        ("misnamed", None, "issuer", "names another host"),
        ("named", "own", "issuer", "issuer"),
    ],
)
def test_only_a_trusted_camera_gets_the_password(
    listen, certificates, monkeypatch, scheme, shown, ca_file, system, cause
):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates(system or "misnamed")))
    talks = {
        "rtsps": rtsp(greys, challenge='Basic realm="camera"'),
        "https": esp32(lambda: map(jpeg, GREYS), login=True),
    }
    server = listen(talks[scheme], certificates(shown))
    item = first(f"{scheme}://ann:{PASSWORD}@{server.at}/", ca_file=certificates(ca_file))
    if cause:
        assert cause in item.reason and "ca_file" in item.reason and not any(server.heard)
    else:
        assert isinstance(item, Frame), item


@pytest.mark.parametrize("way", ["redirect", "segment", "rtsp"])
@pytest.mark.parametrize("secure", [True, False])
def test_a_trusted_camera_cannot_lead_to_an_unverified_server(listen, certificates, way, secure):
    other = listen(page(lambda _: (401, b"")), certificates("impostor" if secure else None))
    target = f"{'rtsp' if way == 'rtsp' else 'http'}{'s' * secure}://{other.at}/a.ts"
    answer = (200, playlist(target)) if way == "segment" else (302, f"Location: {target}", b"")
    camera = listen(page(lambda _: answer), certificates("own"))
    address = f"{'rtsps' if way == 'rtsp' else 'https'}://ann:zq@{camera.at}/a.m3u8"
    cause = "redirects" if way == "rtsp" else "not trusted" if secure else "from https to http"
    assert cause in first(address, ca_file=certificates("own")).reason
    assert not any(other.heard)


def test_a_redirect_is_followed_without_the_password(listen):
    other = listen(esp32(lambda: map(jpeg, GREYS), login=True))
    camera = listen(page(lambda _: (302, f"Location: http://{other.at}/", b"")))
    assert "401" in first(f"http://ann:{PASSWORD}@{camera.at}/").reason
    assert other.heard and "Authorization" not in str(other.heard)


def test_what_cannot_work_is_refused_at_the_start(tmp_path):
    (tmp_path / "ca.pem").write_text("not a certificate")
    with pytest.raises(veilcam.InputError, match="holds no certificate"):
        first("rtsps://127.0.0.1/", ca_file=tmp_path / "ca.pem")
    with pytest.raises(veilcam.InputError, match="write # as %23") as refusal:
        first("rtsp://ann:4711#zq@127.0.0.1/")
    assert not re.search("4711|zq", str(refusal.value))


def test_sha_256_digest_is_named_over_rtsp_and_answered_over_http(listen):
    challenge = 'Digest realm="r", nonce="n", qop="auth", algorithm=SHA-256'
    server = listen(rtsp(greys, challenge=challenge))
    reason = first(f"rtsp://ann:{PASSWORD}@{server.at}/").reason
    assert "SHA-256" in reason and "MD5" in reason and "zq" not in reason + str(server.heard)

    def digest(*parts):
        return hashlib.sha256(":".join(parts).encode()).hexdigest()

    def talk(peer):
        path = peer.next_request()[1]
        said = dict(re.findall(r'(\w+)="?([^",]+)', peer.headers.get("Authorization", "")))
        middle = ["n", said.get("nc", ""), said.get("cnonce", ""), "auth"]
        if said.get("response") == digest(
            digest("ann", "r", PASSWORD), *middle, digest("GET", path)
        ):
            peer.answer(200, body=cv2.imencode(".png", GREYS[0])[1].tobytes())
        else:
            peer.answer(401, f"WWW-Authenticate: {challenge}")

    with items(f"http://ann:{PASSWORD}@{listen(talk).at}/snap") as stream:
        assert [frame.pixels.mean() for frame in islice(stream, 2)] == pytest.approx([20 / 255] * 2)


def test_udp_is_tried_however_tcp_is_refused(listen):
    server = listen(rtsp(lambda: paced(greys(), 30), refuse_tcp=400))
    assert isinstance(first(f"rtsp://{server.at}/"), Frame)


def test_damaged_jpegs_are_skipped_and_huge_ones_are_named(listen):
    noise = jpeg(np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8))
    huge = noise.replace(b"\x08\0\x30\0\x40", b"\x08\x70\0\x70\0")
    parts = [jpeg(GREYS[0]), noise[: len(noise) // 2], b"junk", huge, noise[:300], jpeg(GREYS[9])]
    server = listen(esp32(lambda: paced(parts, 20)))
    with items(f"http://{server.at}/", count(step=0.04).__next__, timeout_s=1000) as stream:
        frames, _ = until_lost(stream)
    assert [round(frame.pixels.mean() * 255) for frame in frames] == [20, 56]
    assert "28672 x 28672" in first(f"http://{listen(esp32(lambda: [huge])).at}/").reason


class Device:
    """Stands in for a webcam's driver, which gives out a real file's packets and its own faults."""

    def __init__(self, faults):
        self._file, self._faults = av.open(io.BytesIO(transport_stream(GREYS))), faults
        self._packets = list(self._file.demux())

    def __getattr__(self, name):
        return getattr(self._file, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._file.close()

    def demux(self):
        while self._packets:
            if fault := self._faults.pop(len(self._packets), None):
                yield fault(self._file.streams.video[0])
            yield self._packets.pop(0)


def test_a_corrupt_frame_of_a_webcam_is_skipped_without_a_reopen(monkeypatch):
    def packet(content):
        def make(stream):
            made = av.Packet(content)
            made.stream = stream
            return made

        return make

    device = Device({40: packet(b""), 30: packet(b"rubbish")})
    monkeypatch.setattr(_webcam, "open_container", lambda *_: device)
    with items("webcam") as stream:
        assert len(until_lost(stream)[0]) == len(GREYS)


def test_a_mac_gets_a_rate_that_it_supports_and_is_asked_again(monkeypatch):
    def not_yet(_stream):
        raise av.BlockingIOError(35, "Resource temporarily unavailable")

    def avfoundation(address, options, driver, _timeout_s):
        assert (address, driver) == ("1:none", "avfoundation")
        if options.get("framerate") != "25" or options.get("video_size") == "640x480":
            raise av.error.OSError(5, "Input/output error")
        return Device(dict.fromkeys(range(50), not_yet))

    monkeypatch.setattr(_webcam, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(_webcam, "open_container", avfoundation)
    with items("webcam:1") as stream:
        assert len(until_lost(stream)[0]) == len(GREYS)

    listed = [("0", "FaceTime", "video"), ("1", "Capture screen 0", "video"), ("0", "Mic", "audio")]
    devices = [SimpleNamespace(name=a, description=b, media_types=[c]) for a, b, c in listed]
    monkeypatch.setattr(av, "enumerate_input_devices", lambda _: devices)
    assert list_webcams() == [("webcam:0", "FaceTime")]


def test_a_reader_that_raises_or_hangs_is_a_loss_and_is_replaced(monkeypatch):
    released, attempts = threading.Event(), count()

    def driver(*_):
        if not next(attempts):
            raise KeyError(PASSWORD)
        released.wait()
        return Device({})

    monkeypatch.setattr(_webcam, "open_container", driver)
    monkeypatch.setattr(_stream, "_LONGEST_WAIT_S", 0.01)
    with items("webcam", count().__next__, timeout_s=2) as stream:
        reasons = [lost.reason for lost in islice(stream, 7)]
        released.set()
    assert reasons[:5] == ["reading it failed with KeyError", *["no picture for 2 s"] * 4]
    assert "hangs" in reasons[-1] and next(attempts) == 5
    with items("webcam") as stream:
        assert isinstance(next(stream), Frame)


def test_a_slow_optic_does_not_hold_up_the_reading(listen):
    """MJPEG's frames are timed by their arrival, so a reader that waits would bunch them."""
    jpegs, threads = [jpeg(pixels) for pixels in GREYS[:4]], set()

    def optic(frames, width, _name):
        for frame in frames:
            threads.add((threading.current_thread(), width))
            yield frame

    camera = CameraSettings(source=f"http://{listen(esp32(lambda: jpegs)).at}/stream")
    settings = SimpleNamespace(patterns=None, max_fps=30, working_side=32)
    with closing(
        Source(camera, SimpleNamespace(settings=settings), optic).frames(threading.Event())
    ) as stream:
        assert until_lost(stream)[0]
    assert threads == {(threading.current_thread(), 64)}


def test_slow_analysis_gets_the_newest_frames(monkeypatch):
    monkeypatch.setattr(_reader, "QUEUE_S", 0)
    reader = _reader.Reader(lambda to: [to.put(Frame(at, None)) for at in range(9)], 3, time.time)
    reader.thread.join()
    assert [frame.time for frame in iter(reader.take, None)] == [6, 7, 8]


@pytest.fixture
def piped(monkeypatch, tmp_path):
    def pipe(lines):
        (tmp_path / "lines").write_text("\n".join(lines))
        number = os.open(tmp_path / "lines", os.O_RDONLY)
        opened.append(number)
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(fileno=lambda: number))

    opened = []
    yield pipe
    for number in opened:
        os.close(number)


@pytest.mark.parametrize("line", ["1 2", "1"])
def test_readings_that_end_beside_another_camera_are_lost(piped, line):
    settings = SimpleNamespace(patterns=2, max_fps=30)
    model = SimpleNamespace(settings=settings, raw_values=2, calibrated=np.asarray)
    source = Source(CameraSettings(source="-"), model, None)
    piped(["1 2"] * 3)
    assert [frame.time for frame in source.frames(threading.Event())] == [0, 1 / 30, 2 / 30]
    piped([line] * 3)
    source.alone = False
    cause = "have ended" if line == "1 2" else "not 2 finite numbers"
    assert cause in list(source.frames(threading.Event()))[-1].reason


@pytest.mark.parametrize(
    "stamps",
    [repeat(5), count(5, 1e-7), count(500, -1), chain([5, 1e25], repeat(1e25))],
    ids=["stuck", "crawling", "backwards", "huge"],
)
def test_the_timestamps_of_readings_cannot_stop_their_timers(piped, stamps):
    piped(f"{stamp} 1 2" for stamp in islice(stamps, 300))
    frames = _readings.readings(CameraSettings(source="-"), 2, count(step=1 / 30).__next__)
    times = [frame.time for frame in frames]
    assert (np.diff(times) > 0).all() and times[-1] - times[0] == pytest.approx(10, abs=1.2)

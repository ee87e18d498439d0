"""A real RTSP server and a real broker, each of which is killed, as is `watch`."""

import re
import signal
import threading
import time
from collections import deque
from fractions import Fraction

import av
import httpx
import numpy as np
import pytest

import veilcam
from veilcam.media import resize

PASSWORD = "s3cret-word"


class Scene:
    """What a camera sees, in real time: a room in which nothing happens until it is told to."""

    def __init__(self, fall, filmed):
        pictures = filmed([fall[0]] * 20 + fall + [fall[-1]] * 20)
        self._before, self._fall, self._after = pictures[:20], pictures[20:-20], pictures[-20:]
        self._idle, self._queued = self._before, deque()
        self.size, self.over = (240, 320), threading.Event()

    def fall(self):
        self._queued.extend(self._before + self._fall)
        self._idle = self._after

    def pictures(self):
        begun, index = time.monotonic(), 0
        while not self.over.wait(max(0, begun + index / 7.5 - time.monotonic())):
            pixels = self._queued.popleft() if self._queued else self._idle[index % 20]
            yield np.rint(resize(pixels, *self.size) * 255).astype(np.uint8)
            index += 1

    def publish(self, url):
        """A new size takes a new encoder, on the same connection."""
        while not self.over.wait(0.2):
            try:
                with av.open(url, "w", "rtsp", {"rtsp_transport": "tcp"}, timeout=5) as container:
                    stream = container.add_stream("h264", 8)
                    stream.codec_context.height, stream.codec_context.width = self.size
                    encoder = None
                    for index, pixels in enumerate(self.pictures()):
                        if not encoder or encoder.height != len(pixels):
                            encoder = av.CodecContext.create("libx264", "w")
                            encoder.height, encoder.width = pixels.shape[:2]
                            encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(2, 15)
                            encoder.options = {"tune": "zerolatency", "g": "8", "crf": "12"}
                        frame = av.VideoFrame.from_ndarray(pixels)
                        frame.pts = index
                        for packet in encoder.encode(frame):
                            packet.stream = stream
                            container.mux(packet)
            except av.FFmpegError:
                pass


@pytest.fixture
def scene(fall, filmed):
    scene = Scene(fall, filmed)
    yield scene
    scene.over.set()


@pytest.fixture
def rtsp(program, serve, scene, free_port, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("rtsp"), free_port()
    (folder / "server.yml").write_text(
        f"rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\npaths: {{room: }}\n"
        + "".join(f"{other}: no\n" for other in ("rtmp", "hls", "webrtc", "srt"))
        + f"authInternalUsers: [{{user: ann, pass: {PASSWORD},"
        " permissions: [{action: publish}, {action: read}]}]\n"
    )
    server = serve([program("mediamtx"), "server.yml"], port, folder)
    server.url = f"rtsp://ann:{PASSWORD}@127.0.0.1:{port}/room"
    publisher = threading.Thread(target=scene.publish, args=(server.url,))
    publisher.start()
    yield server
    scene.over.set()
    publisher.join()


def test_no_alert_is_lost_whatever_is_killed(
    rtsp, scene, broker, subscribe, watching, eventually, tmp_path
):
    mosquitto = broker()
    hub = subscribe(mosquitto.port)
    (tmp_path / "home.toml").write_text(
        f'scores = true\npage.port = 0\nmqtt.url = "mqtt://127.0.0.1:{mosquitto.port}"\n'
        f'[camera]\nsource = "{rtsp.url}"\nevents.fall.cooldown_s = 0\n'
    )

    def sees(watch):
        """Waits until it judges windows."""
        count = len(watch.events)
        eventually(lambda: any(one["type"] == "scores" for one in watch.events[count:]))

    first = watching(tmp_path / "home.toml")
    sees(first)
    eventually(lambda: hub.on("/status") == ["online"])
    mosquitto.kill()
    scene.size = (360, 640)
    scene.fall()
    [alarm] = eventually(lambda: first.raised("fall"))
    assert abs(alarm["time"] - time.time()) < 20
    first.process.kill()
    first.process.wait()

    second = watching(tmp_path / "home.toml")
    sees(second)
    assert "fall is still open" in second.said
    rival = watching(tmp_path / "home.toml")
    assert rival.process.wait() == 2 and "another veilcam watch" in rival.said
    lost_before = len(second.raised("stream-lost", "end"))
    rtsp.kill()
    eventually(lambda: len(second.raised("stream-lost")) > lost_before)
    rtsp.start()
    mosquitto.start()
    eventually(lambda: len(second.raised("stream-lost", "end")) > lost_before)
    scene.fall()
    eventually(lambda: second.raised("fall"))

    page = re.search(r"http://\S+", second.said)[0]
    key = re.search(r'name="key" value="(.+?)"', httpx.get(page).text)[1]
    httpx.post(page + "clear", data={"key": key, "event": second.raised("fall")[-1]["id"]})
    eventually(lambda: second.raised("fall", "end"))
    raised = [one["id"] for one in first.events + second.events if one["type"] != "scores"]
    eventually(lambda: set(raised) <= {one["id"] for one in hub.events})
    assert {one["id"] for one in hub.events} == set(raised)  # alarms overtake lesser events
    eventually(lambda: hub.on("/fall/state")[-1] == "OFF")

    assert hub.on("/status")[-1] == "online"
    second.process.kill()
    eventually(lambda: hub.on("/status")[-1] == "offline")  # its will
    kept = [file.read_bytes() for file in (tmp_path / "state").rglob("*") if file.is_file()]
    sent = [message.payload for message in hub.messages]
    assert PASSWORD not in f"{first.said}{second.said}{second.events}{kept}{sent}"


def test_a_wrong_password_is_told_and_not_shown(rtsp, watching, eventually):
    watch = watching(rtsp.url.replace(PASSWORD, "letmein"), "--port", 0)
    [lost] = eventually(lambda: watch.raised("stream-lost"))
    assert "401" in lost["detail"]
    watch.process.send_signal(signal.SIGTERM)
    assert watch.process.wait(10) == 0
    assert "letmein" not in f"{watch.said}{watch.events}"


def remux(file, target, options):
    with av.open(file) as source, av.open(target, "w", options=options) as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                copy.mux(packet)


@pytest.mark.parametrize("index_first", [True, False])
def test_a_recording_on_a_web_server_is_read_whole_and_once(
    cli, covered_fall, web, tmp_path, index_first
):
    remux(covered_fall, tmp_path / "clip.mp4", {"movflags": "faststart"} if index_first else {})

    def file(request):
        start = int(re.sub(r"\D", "", request.headers.get("Range", "0")))
        body = (tmp_path / "clip.mp4").read_bytes()[start:]
        request.send_response(206 if start else 200)
        request.send_header("Content-Length", str(len(body)))
        request.send_header("Accept-Ranges", "none" if index_first else "bytes")
        request.end_headers()
        request.wfile.write(body)

    status, out, _ = cli("watch", web(file) + "/clip.mp4", "--port", 0)
    assert status == 0 and out.count("fall\tstart") == 1 and "stream-lost" not in out


def test_a_stream_that_states_a_duration_is_no_recording(covered_fall, web, tmp_path):
    remux(covered_fall, tmp_path / "live.mp4", {"movflags": "frag_keyframe+empty_moov"})

    def camera(request):
        request.send_response(200)
        request.end_headers()
        request.wfile.write((tmp_path / "live.mp4").read_bytes())

    events = veilcam.run_watch(f"{web(camera)}/live.mp4", page=False)
    assert "the stream ended" in next(one for one in events if one.label == "stream-lost").detail
    events.close()


def test_a_webcam_that_is_not_there_is_down(watching, eventually):
    watch = watching("webcam:99", "--port", 0)
    assert "No such file" in eventually(lambda: watch.raised("stream-lost"))[0]["detail"]

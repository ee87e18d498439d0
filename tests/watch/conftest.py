import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from veilcam.formats.watch import WatchSettings
from veilcam.media import Frame, write_frames
from veilcam.optics import create_optic
from veilcam.synth.episodes import draw_episode
from veilcam.watch.outputs._outbox import Outbox
from veilcam.watch.outputs._outputs import Outputs
from veilcam.watch.outputs._site import Site
from veilcam.watch.state._identity import receiver_keys

FPS = 7.5


def wait_for(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def unused_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def eventually():
    return wait_for


@pytest.fixture
def free_port():
    return unused_port


@pytest.fixture(autouse=True)
def scratch_state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1,localhost")
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")


def falling(number):
    """Clear pictures of someone who walks, falls at 2.6 s, and stays down. Never trained on."""
    episode = draw_episode(7, number)
    assert episode.kind == "fall"
    excerpt = replace(episode, begin_s=episode.begin_s + episode.landings_s[0] - 2.6, seconds=4.3)
    return [pixels for _, pixels in excerpt.frames(FPS, (96, 128))]


@pytest.fixture(scope="session")
def fall():
    return falling(149)


@pytest.fixture(scope="session")
def fall_to_the_floor():
    """For `person-down`. `fall` ends on a mat, where the starter is near its threshold."""
    return falling(191)


@pytest.fixture(scope="session")
def filmed():
    def film(pictures, spec="film:layers=10"):
        frames = (Frame(index / FPS, pixels) for index, pixels in enumerate(pictures))
        return [pixels for _, pixels in create_optic(spec).record(frames)]

    return film


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    def write(pictures):
        path = tmp_path_factory.mktemp("video") / "clip.mp4"
        write_frames(path, map(Frame, np.arange(len(pictures)) / FPS, pictures), fps=FPS)
        return path

    return write


@pytest.fixture(scope="session")
def covered_fall(fall, filmed, video):
    return video(filmed(fall))


class Server:
    """A real program on loopback, which a test may kill and start again."""

    def __init__(self, command, port, folder):
        self.command, self.port, self.folder, self.process = command, port, folder, None

    def start(self):
        with (self.folder / "output").open("a") as output:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, stdout=output, stderr=output
            )
        wait_for(self.listens)

    def listens(self):
        assert self.process.poll() is None, (self.folder / "output").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def serve():
    servers = []

    def start(command, port, folder):
        servers.append(Server(command, port, folder))
        servers[-1].start()
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def broker(program, serve, tmp_path_factory):
    def start(*settings):
        folder, port = tmp_path_factory.mktemp("broker"), unused_port()
        lines = [f"listener {port} 127.0.0.1", *(settings or ["allow_anonymous true"])]
        lines += ["user root"] * (os.getuid() == 0)  # or it could not read its files
        lines += ["persistence true", "autosave_on_changes true", "autosave_interval 1"]
        (folder / "broker.conf").write_text("\n".join(lines) + "\n")
        return serve([program("mosquitto"), "-c", "broker.conf"], port, folder)

    return start


class Subscriber:
    """The broker keeps its messages while it is away, as it does for a home's hub."""

    def __init__(self, port, prepare):
        self.messages, subscribed = [], threading.Event()
        self.client = Client(CallbackAPIVersion.VERSION2, f"hub{id(self)}", clean_session=False)
        self.client.reconnect_delay_set(0.2, 0.2)
        self.client.on_connect = lambda client, *_: client.subscribe("#", qos=1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = lambda _client, _data, message: self.messages.append(message)
        prepare(self.client)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        wait_for(subscribed.is_set)

    def on(self, ending):
        return [one.payload.decode() for one in self.messages if one.topic.endswith(ending)]

    @property
    def events(self):
        return [json.loads(body) for body in self.on("/events")]


@pytest.fixture
def subscribe():
    subscribers = []

    def connect(port, prepare=lambda client: None):
        subscribers.append(Subscriber(port, prepare))
        return subscribers[-1]

    yield connect
    for subscriber in subscribers:
        subscriber.client.disconnect()
        subscriber.client.loop_stop()


@pytest.fixture
def web():
    """Serves a function of the request on loopback, and gives its address."""
    servers = []

    def start(answer):
        methods = {"do_GET": answer, "do_POST": answer, "log_message": lambda *_: None}
        server = ThreadingHTTPServer(
            ("127.0.0.1", 0), type("H", (BaseHTTPRequestHandler,), methods)
        )
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


class Hook:
    def __init__(self):
        self.status, self.refused, self.taken, self.headers = 204, [], [], {}

    def answer(self, request):
        """`status` is a number, or a function of the body."""
        status = self.status
        body = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        status = status(body) if callable(status) else status
        (self.taken if status < 300 else self.refused).append(body | {"headers": request.headers})
        request.send_response(status)
        for name, value in {"Content-Length": "0", **self.headers}.items():
            request.send_header(name, value)
        request.end_headers()

    def of(self, kind):
        return [body for body in self.taken if body["type"] == kind]


@pytest.fixture
def hook(web):
    hook = Hook()
    hook.url = web(lambda request: hook.answer(request)) + "/hook"
    return hook


@pytest.fixture
def opened(tmp_path):
    """The outputs of a monitor called "home", with no cameras running. Its outbox outlasts it."""

    @contextmanager
    def open_outputs(labels=None, **values):
        kinds = {"fall": "alarm", "presence": "activity", "stream-lost": "health"}
        values = {"name": "home", "camera": {"source": "-"}, "page": False} | values
        settings = WatchSettings.checked(values, "test")
        file = tmp_path / f"{settings.name}.sqlite"
        with closing(Outbox(file, receiver_keys(settings))) as outbox:
            site = Site(settings.name, labels or {"Gran's <b>bath/#+": kinds}, outbox)
            outputs = Outputs(settings, site)
            try:
                yield outputs
            finally:
                outputs.close(0)

    return open_outputs


class Watching:
    """`veilcam watch` as a process of its own."""

    def __init__(self, arguments, folder, python=sys.executable, **options):
        self._out, self._err = folder / "out", folder / "err"
        command = [python, "-m", "veilcam", "watch", *map(str, arguments), "--json"]
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(command, stdout=out, stderr=err, **options)

    @property
    def said(self):
        return self._err.read_text()

    @property
    def events(self):
        return [json.loads(line) for line in self._out.read_text().split("\n")[:-1]]

    def raised(self, label, change="start"):
        return [one for one in self.events if (one.get("label"), one["type"]) == (label, change)]


@pytest.fixture
def watching(tmp_path_factory):
    started = []

    def start(*arguments, **options):
        started.append(Watching(arguments, tmp_path_factory.mktemp("watch"), **options))
        return started[-1]

    yield start
    for one in started:
        one.process.kill()
        one.process.wait()
        assert "Traceback" not in one.said, one.said

"""The guided set-up: in a phone's browser, and its checks, its map and its file on their own."""

import json
import re
import stat
import threading
import time
from contextlib import closing
from itertools import count

import cv2
import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

import veilcam
from veilcam._watching import _cameras
from veilcam.formats.watch import PageSettings
from veilcam.formats.watch.reading import read_settings
from veilcam.media import Frame
from veilcam.watch.detection._observer import Observation
from veilcam.watch.guide._checks import Checks
from veilcam.watch.guide._draft import Draft
from veilcam.watch.guide._motion_map import MotionMap
from veilcam.watch.guide._server import GuidePage
from veilcam.watch.guide._session import Session
from veilcam.watch.state._folder import State

FPS = 7.5
WAIT_MS = 40_000
PASSWORD, TOPIC = "s3cr#t/${HOME}", "unguessable-topic"


def read(file, document):
    return read_settings(file, {}, document)


def mode(file):
    return stat.S_IMODE(file.stat().st_mode)


@pytest.fixture(scope="module")
def clear():
    """A patterned room, in which a dark figure paces to and fro in the left half."""
    random = np.random.default_rng(0)
    octaves = [random.normal(0, 0.06, (3 * 2**n, 4 * 2**n)).astype(np.float32) for n in range(6)]
    room = 0.55 + sum(cv2.resize(octave, (128, 96)) for octave in octaves)
    pictures = []
    for index in range(40):
        picture, x = room.copy(), 14 + 2 * min(index, 40 - index)
        cv2.ellipse(picture, (x, 58), (7, 26), 0, 0, 360, 0.1, -1)
        pictures.append(np.dstack([picture.clip(0, 1)] * 3))
    return pictures


@pytest.fixture(scope="module")
def blurred(clear):
    return [cv2.GaussianBlur(picture, (0, 0), 5) for picture in clear]


def frames(pictures, fps=FPS, start_s=0):
    return [Frame(start_s + index / fps, pixels) for index, pixels in enumerate(pictures)]


@pytest.fixture
def camera(web, blurred):
    """MJPEG in real time. Its own stamps keep the frame rate on a busy machine."""
    jpegs = [cv2.imencode(".jpg", (255 * one).astype(np.uint8))[1].tobytes() for one in blurred]

    def answer(request):
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace;boundary=cut")
        request.end_headers()
        began_s = time.monotonic()
        for index in count():
            jpeg = jpegs[index % len(jpegs)]
            head = f"Content-Length: {len(jpeg)}\r\nX-Timestamp: {index / FPS:.4f}\r\n\r\n"
            request.wfile.write(f"--cut\r\nContent-Type: image/jpeg\r\n{head}".encode())
            request.wfile.write(jpeg + b"\r\n")
            time.sleep(max(0, began_s + (index + 1) / FPS - time.monotonic()))

    return f"{web(answer)}/stream"


def test_a_fitter_with_a_phone_sets_a_camera_up(
    browser, watching, eventually, camera, hook, tmp_path
):
    file, room = tmp_path / "Gran's home.toml", 'bath "<b>" ${HOME}'
    guide = watching(file, "--guide", "--port", 0)
    url = eventually(lambda: re.search(r"http://\S+", guide.said))[0]
    page = browser.new_page(viewport={"width": 390, "height": 844}, has_touch=True)
    page.set_default_timeout(WAIT_MS)
    answers, errors = [], []
    page.on("pageerror", lambda error: errors.append(error))

    def press(name, then=None):
        page.get_by_role("button", name=name, exact=True).click()
        if then:
            shows(then)

    def shows(text):
        expect(page.get_by_text(text).locator("visible=true").first).to_be_visible(timeout=WAIT_MS)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390

    def at(x, y):
        box = page.locator("#zone-map").bounding_box()
        return {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}

    def drag(start, end):
        page.mouse.move(**at(*start))
        page.mouse.down()
        page.mouse.move(**at(*end), steps=2)
        page.mouse.up()

    page.on("response", lambda reply: answers.append(reply))
    page.goto(url)
    shows("Find the camera")
    page.get_by_label("A network camera").check()
    page.get_by_label("Its address").fill(camera)
    page.get_by_label("User, if any").fill("ann")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("The room's name").fill(room)
    press("Connect", "The monitor can analyse this picture.")

    press("Next", "Mark screens and beds")
    drag((0.01, 0.01), (0.99, 0.99))
    shows("hardly any fall could raise an alarm")
    expect(page.locator("#zone-map .zone")).to_have_count(0)
    drag((0.9, 0.3), (0.7, 0.1))
    drag((0.8, 0.2), (0.85, 0.2))
    page.keyboard.press("Shift+ArrowDown")
    page.get_by_label("Resting place", exact=True).check()
    finger = page.context.new_cdp_session(page)
    for touch, points in (("Start", [at(0.6, 0.6)]), ("Move", [at(0.9, 0.9)]), ("End", [])):
        finger.send("Input.dispatchTouchEvent", {"type": f"touch{touch}", "touchPoints": points})
    press("Add a zone")
    expect(page.locator("#zone-map .zone")).to_have_count(3)
    page.keyboard.press("Delete")

    press("Next", "The monitor sees someone, at the ringed dot.")
    places = httpx.get(f"{url}state").json()["walk"]["visited"]
    assert places and all(x < 0.55 for x, _ in places)

    press("Next", "Where to send alerts")
    page.get_by_label("Where to send alerts").fill(f"{hook.url.replace('http', 'json')}/{TOPIC}")
    press("Send a test alert", "Did it arrive")
    [message] = hook.taken
    assert "This is a test" in message["message"] and room in message["message"]
    press("Yes")
    press("Next", "The test alert arrived.")
    page.get_by_label("not moved").fill("30")
    assert not file.exists()
    said = [(reply.headers["content-type"], reply.text()) for reply in list(answers)]
    press("Save", "Nothing is being watched yet")
    assert guide.process.wait(30) == 0
    assert page.locator("#command").inner_text() in guide.said
    page.close()

    settings = read_settings(file, {})
    [written] = settings.camera
    assert (written.name, written.no_movement_minutes) == (room, 30)
    assert written.source == camera.replace("//", "//ann:s3cr%23t%2F%24%7BHOME%7D@")
    assert np.allclose(written.mask, [(0.75, 0.1, 0.95, 0.32)], atol=0.01)
    assert np.allclose(written.ignore, [(0.6, 0.6, 0.9, 0.9)], atol=0.01)
    assert settings.notify[0].endswith(TOPIC) and mode(file) == 0o600
    assert 0.05 < State(settings).references()[room] < 0.25
    assert not errors

    for kind, body in [*said, ("text/plain", guide.said)]:
        assert "s3cr" not in body and TOPIC not in body
        assert not kind.startswith(("image/jpeg", "image/png", "video/", "multipart/"))
        if kind.startswith("application/json"):  # too short for a picture in any encoding
            cells = np.array(json.loads(body).get("map", []))
            assert len(body) < 3000 and cells.size <= 192 and set(cells.flat) <= {0, 1, 2, 3, 4}


def noisy(picture):
    random = np.random.default_rng(int(1000 * picture.sum()))
    return (picture + random.normal(0, 0.05, picture.shape[:2])[..., None]).astype(np.float32)


@pytest.mark.parametrize(
    ("spoil", "fps", "failing", "advice"),
    [
        (lambda clear, blurred: blurred, FPS, None, ""),
        (lambda clear, blurred: clear, FPS, "Film", "Add layers"),
        (lambda clear, blurred: blurred / 10, FPS, "Light", "Switch on the light"),
        (lambda clear, blurred: blurred * 0 + 0.5, FPS, "Light", "Uncover the lens"),
        (lambda clear, blurred: noisy(blurred), FPS, "Light", "too noisy"),
        (lambda clear, blurred: blurred, 3, "Frame rate", "3.0 pictures a second"),
    ],
)
def test_each_fault_fails_its_own_check(clear, blurred, spoil, fps, failing, advice):
    [camera] = _cameras(read_settings("webcam", {}))  # which is never opened
    checks = Checks(camera)
    for frame in frames(map(spoil, clear, blurred), fps):
        checks.add(camera.observe.cleaned(frame), camera.observe(frame))
    bad = {check.name: check.text for check in checks.verdicts() if check.status == "bad"}
    assert len(checks.verdicts()) == 4
    assert bad.keys() == ({failing, "Watching"} if failing else set())
    assert advice in bad.get(failing, "")
    assert (checks.reference is None) == (failing in ("Film", "Light"))


def test_the_reference_is_the_one_that_set_up_records(blurred, video):
    [camera] = _cameras(read_settings(video(blurred), {}))
    checks = Checks(camera)
    for frame in camera.source.frames(threading.Event()):
        checks.add(camera.observe.cleaned(frame), Observation(frame.time, {}))
    assert checks.reference == pytest.approx(camera.measure_sharpness(), abs=0.02)


def test_the_map_shows_where_things_move_and_nothing_of_a_still_room(blurred):
    moving, still = MotionMap(0.45), MotionMap(0.45)
    for frame in frames(blurred):
        moving.add(frame)
        still.add(Frame(frame.time, blurred[0] * (1 if frame.time < 2 else 0.6)))
    levels = np.array(moving.levels())
    assert levels.shape == (12, 16)
    assert levels[5:9, 2:6].all() and not levels[:, 10:].any() and not levels[:2].any()
    assert not np.any(still.levels())


@pytest.mark.parametrize("sharpest", [0.45, None, 100])
def test_the_map_is_withheld_without_film_and_keeps_nothing_of_that_time(clear, blurred, sharpest):
    found = MotionMap(sharpest)
    for frame in frames(blurred + [picture[:, ::-1].copy() for picture in clear]):
        found.add(frame)
    assert found.withheld and not np.any(found.levels())
    for frame in frames(blurred, start_s=80 / FPS):
        found.add(frame)
    assert np.any(found.levels()) and not np.array(found.levels())[:, 10:].any()


def test_any_name_survives_the_real_reader(tmp_path):
    random, letters = np.random.default_rng(0), [*"\"'\\\n\r\t\0\x1b\x7f#[]=é😀 ", "$", "${HOME}"]
    names = {"".join(letters[at] for at in random.choice(len(letters), 6)) for _ in range(12)}
    names, file = sorted(names | {"$${HOME}", "${HOME}"}), tmp_path / "home.toml"
    for name in names:
        Draft(file, read, camera={"name": name, "source": "webcam"}).write()
    assert [camera.name for camera in read_settings(file, {}).camera] == names
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(
    "cameras",
    [
        '[[camera]]  # by the door\nname = "hall"\nsource = "rtsp://ann:${WORD}@camera/1"\n',
        '[camera]  # by the door\r\nname = "hall"\r\nsource = "rtsp://ann:${WORD}@camera/1"\r\n',
        'camera = [{name = "hall", source = "rtsp://ann:${WORD}@camera/1"}]  # by the door\n',
        'camera = {name = "hall", source = "rtsp://ann:${WORD}@camera/1"}  # by the door\n',
    ],
)
def test_a_file_keeps_its_cameras_comments_and_variables(tmp_path, monkeypatch, cameras):
    monkeypatch.setenv("WORD", "from-the-environment")
    file = tmp_path / "home.toml"
    top, broker = 'notify = ["json://one"]  # Ann\n', '# the hub\n[mqtt]\nurl = "mqtt://hub"'
    file.write_bytes(f"{top}{cameras}{broker}".encode())
    file.chmod(0o644)
    assert not Draft(file, read, camera={"mask": [[0, 0, 0.2, 0.2]]}, existing="hall").write()
    assert mode(file) == 0o644
    assert Draft(file, read, {"notify": ["json://two"]}, {"name": "bed", "source": "0"}).write()
    assert mode(file) == 0o600

    settings, text = read_settings(file, {}), file.read_text()
    assert [(one.name, one.mask) for one in settings.camera] == [
        ("hall", ((0, 0, 0.2, 0.2),)),
        ("bed", ()),
    ]
    assert settings.notify == ("json://one", "json://two") and settings.mqtt
    assert all(kept in text for kept in ("# Ann", "# by the door", "# the hub", "${WORD}"))


@pytest.mark.parametrize(
    ("text", "options", "complaint"),
    [
        ("[camera", {}, "is not TOML"),
        ("[project]\nname = 'other'", {}, "project"),
        ("", {"notify": "nosuch://address"}, "Apprise cannot use"),
        ("keep_days = 3", {"keep_days": 5}, "sets keep_days already"),
        ("", {"page": {"host": "0.0.0.0", "token": "too short a one"}}, "needs a token"),
    ],
)
def test_what_could_not_be_written_is_refused_at_the_start(tmp_path, text, options, complaint):
    (file := tmp_path / "home.toml").write_text(text)
    with pytest.raises(veilcam.InputError, match=complaint):
        veilcam.guide_watch(file, **options)
    assert file.read_text() == text


def test_the_page_names_no_file_and_needs_its_key(tmp_path, camera):
    with closing(Session(Draft(tmp_path / "home.toml", read), None, _cameras)) as session:
        server = GuidePage(PageSettings(port=0), session)
        server.start()
        with httpx.Client(base_url=server.url, headers={"X-Key": server.key}) as client:
            for path, values, status in [
                ("save", {}, 400),
                ("camera/add", {"name": "hall", "source": str(tmp_path / "clip.mp4")}, 400),
                ("camera/add", {"name": "hall", "source": "-"}, 400),
                ("camera/add", {"name": "hall", "source": camera}, 200),
                ("camera/change", {"model": str(tmp_path)}, 400),
                ("camera/change", {"dark_hours": ["at night"]}, 400),
                ("contact/add", {"role": "log", "address": "json://127.0.0.1"}, 400),
                ("contact/add", {"role": "notify", "address": f"nosuch://{TOPIC}"}, 400),
            ]:
                reply = client.post(path, json=values)
                assert reply.status_code == status and TOPIC not in reply.text, reply.text
            assert client.post("save", headers={"X-Key": "wrong"}).status_code == 403
        server.stop()
    assert not list(tmp_path.glob("*.toml"))


def test_a_looped_video_without_film_behind_a_new_token(
    clear, video, tmp_path, monkeypatch, free_port, eventually, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("veilcam.watch.guide._run.is_loopback", lambda host: False)
    clip, port, written = video(clear[:2]), free_port(), []
    options = {"page": {"host": "127.0.0.1", "port": port}, "dark_hours": "22:00-07:00"}
    thread = threading.Thread(
        target=lambda: written.append(veilcam.guide_watch(clip, **options)), daemon=True
    )
    thread.start()
    token = eventually(lambda: re.search(r"the password (\w+)\n", capsys.readouterr().err))[1]
    with httpx.Client(base_url=f"http://127.0.0.1:{port}") as client:
        assert client.get("state").status_code == 401
        client.auth = ("", token)
        client.headers["X-Key"] = re.search(r'"key" content="(.+?)"', client.get("/").text)[1]
        client.post("camera/add", json={"name": "hall"}).raise_for_status()
        eventually(lambda: client.get("state").json()["withheld"])
        notes = " ".join(client.post("save").json()["result"]["notes"])
    thread.join(30)
    assert "--set-up" in notes and "is a video" in notes and "Nobody is told" in notes
    settings = read_settings(*written, {})
    assert (settings.camera[0].source, settings.page.token) == (str(clip), token)
    assert settings.camera[0].dark_hours == ("22:00-07:00",)
    assert not State(settings).references()

"""Cameras that cannot see, on a clock that the test moves: the fall, or a health event."""

import threading
from pathlib import Path
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

import veilcam
from veilcam.formats import Event
from veilcam.formats.watch import CameraSettings
from veilcam.media import Frame, Throttle, resize, to_grey
from veilcam.media.cameras._clock import FrameClock
from veilcam.watch import STARTER, Camera, LiveModel
from veilcam.watch.detection._overlay import OverlayRemover
from veilcam.watch.detection._quality import QualityMeter
from veilcam.watch.detection._repeats import Repeats
from veilcam.watch.sources._stream import Lost

FPS, LANDING_S = 7.5, 2.6  # of the clip with the fall
RATE = 5.0  # the most frames a second that a source passes on to the starter
SHAPE = (96, 128)
WINDOWED = Path(__file__).parents[1] / "stored" / "starter"  # that of 0.1.0, which does not stream


def saying(label):
    """Return a starter whose network gives the label that the function names, and sees nobody."""
    model = LiveModel(STARTER)
    labels, maps = np.array(model.settings.labels), np.zeros((3, 12, 16), np.float32)
    model.step = lambda *_: (np.where(labels == label(), 0.996, 0.001), maps, None)
    return model


@pytest.fixture(scope="module")
def model():
    return LiveModel(STARTER)


@pytest.fixture(scope="module")
def idle_model():
    """For long streams of an empty room, in which only health counts."""
    return saying(lambda: "still")


@pytest.fixture(scope="module")
def pictures(fall, filmed):
    return to_grey(np.array(filmed(fall)))


def playing(pictures):
    """The picture at a time, with fresh noise. The clip with the fall begins at `start_s`."""
    rng = np.random.default_rng(0)

    def picture(time_s, start_s=2.0, noise=0.003):
        index = np.clip(round((time_s - start_s) * FPS), 0, len(pictures) - 1)
        return pictures[index] + noise * rng.standard_normal(SHAPE, np.float32)

    return picture


@pytest.fixture
def room(pictures):
    return playing(pictures)


@pytest.fixture
def floor(fall_to_the_floor, filmed):
    return playing(to_grey(np.array(filmed(fall_to_the_floor))))


def ticks(seconds, fps=RATE, start_s=0):
    return (start_s + np.arange(round(seconds * fps)) / fps).tolist()


def as_bytes(pixels):
    return (255 * pixels).round().clip(0, 255).astype(np.uint8)


def with_clock(pixels, time_s, place=(8, 26)):
    """Drawn at 640 x 480, as a camera would."""
    text = np.zeros((480, 640), np.uint8)
    cv2.putText(text, f"2026-12-31 03:14:{int(time_s) % 60:02}", place, 0, 0.8, 255, 2)
    cover = resize(text / 255, *SHAPE)
    return pixels * (1 - cover) + cover


def grain(deviation, rng, blur_px=0):
    """With a blur, as compression leaves it."""
    noise = rng.standard_normal(SHAPE, np.float32)
    noise = cv2.GaussianBlur(noise, (0, 0), blur_px) if blur_px else noise
    return deviation * noise / noise.std()


class Rig:
    """A live camera, and what it has told. `fight` is on, so that a false one would show."""

    def __init__(self, model, source="rtsp://127.0.0.1/unused", still_open=(), **settings):
        self.now_s, self.events = 0.0, []
        settings = CameraSettings(source=source, events={"fight": {"enabled": True}}, **settings)
        self.camera = Camera(settings, model, None, lambda: self.now_s)
        self.camera.resume(None, list(still_open))

    def tell(self, item):
        if isinstance(item, Event):
            self.events.append(item.model_copy(update={"time": self.now_s}))

    def wait(self, until_s):
        """The main loop checks once a second."""
        for second in range(int(self.now_s) + 1, int(until_s) + 1):
            self.now_s = second
            self.camera.check(self.tell)
        self.now_s = until_s

    def play(self, script):
        """Each step is the time of arrival, and a picture, a frame or a loss."""

        def frames(_):
            for time_s, item in script:
                self.wait(time_s)
                yield Frame(time_s, item) if isinstance(item, np.ndarray) else item

        self.camera.source = SimpleNamespace(frames=frames)
        self.camera.run(self.tell, threading.Event())
        return self

    def told(self, kind=None):
        return [f"{one.label} {one.type}" for one in self.events if kind in (one.kind, None)]

    def first(self, label, change="start"):
        return next(one for one in self.events if (one.label, one.type) == (label, change))


@pytest.fixture
def mjpeg(model, web):
    """Plays a script over a socket. Each picture waits until the last one has been observed."""

    def play(script, **settings):
        observed, stop = threading.Semaphore(0), threading.Event()

        def answer(request):
            try:
                request.send_response(200)
                request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=b")
                request.end_headers()
                request.wfile.write(b"--b\r\n")
                for time_s, pixels in script:
                    rig.wait(time_s)
                    jpeg = cv2.imencode(".jpg", as_bytes(pixels))[1].tobytes()
                    head = f"Content-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                    request.wfile.write(head.encode() + jpeg + b"\r\n--b\r\n")
                    if not observed.acquire(timeout=30):
                        return
                played.append(True)
            finally:
                stop.set()

        def observe(frame):
            seen = inner(frame)
            observed.release()
            return seen

        rig, played = Rig(model, web(answer), **settings), []
        inner, rig.camera.observe = rig.camera.observe, observe
        rig.camera.run(rig.tell, stop)
        assert played
        return rig

    return play


def test_a_healthy_stream_gives_its_fall_and_no_health_event(mjpeg, room):
    rig = mjpeg((t, room(t)) for t in ticks(14))
    assert rig.told() == ["presence start", "fall start"]
    assert rig.camera.analysed_s > 13


def test_bursts_of_frames_are_not_watching(mjpeg, room):
    rig = mjpeg((t, room(t)) for t in ticks(20) if t % 3.5 < 1.1)
    assert rig.told("health") == ["slow start"] and rig.camera.analysed_s is None


def test_a_flickering_lamp_is_not_watching(mjpeg, room):
    rig = mjpeg((t, room(t) * (t % 1.2 >= 0.4)) for t in ticks(12))
    assert rig.told("health") == ["not-watching start"] and "fight start" not in rig.told()


def test_three_frames_a_second_are_too_few(mjpeg, room):
    assert mjpeg((t, room(t)) for t in ticks(7, 3)).told("health") == ["slow start"]


@pytest.mark.parametrize(
    ("folder", "fps", "told"),
    [(STARTER, 4, []), (STARTER, 5, []), (WINDOWED, 5, ["slow start"]), (WINDOWED, 7, [])],
)
def test_each_model_has_its_own_least_frame_rate(room, folder, fps, told):
    assert Rig(LiveModel(folder)).play((t, room(t)) for t in ticks(12, fps)).told("health") == told


def test_repeated_frames_do_not_pass_for_new_ones(model, room):
    pictures = [room(2 + 3 * (1 - abs(index % 4 / 2 - 1))) for index in range(14)]
    rig = Rig(model).play((t, pictures[int(2 * t)]) for t in ticks(7))
    assert rig.told("health") == ["not-watching start"]


def test_a_burnt_in_clock_does_not_keep_someone_moving(mjpeg, room):
    rig = mjpeg(((t, with_clock(room(t), t)) for t in ticks(15)), no_movement_minutes=0.1)
    assert rig.told() == ["presence start", "fall start", "no-movement start"]


def test_a_burnt_in_clock_is_no_light(mjpeg, room):
    rig = mjpeg((t, with_clock(room(t) * (t < 6), t)) for t in ticks(12))
    assert rig.told("health") == ["dark start"] and "fall end" not in rig.told()
    assert rig.first("dark").occupied and "Someone" in rig.first("dark").detail


def test_a_clock_over_an_unlit_sensors_noise_is_no_person(model):
    rng = np.random.default_rng(0)

    def picture(t):
        pixels = as_bytes(rng.normal(0.02, 0.008, (240, 320)))
        cv2.putText(pixels, f"2026-12-31 03:14:{int(t):02}", (4, 18), 0, 0.6, 255)
        jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
        return resize(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE) / np.float32(255), *SHAPE)

    assert Rig(model).play((t, picture(t)) for t in ticks(7)).told() == ["dark start"]


def test_failing_light_is_no_exit(room):
    rig = Rig(saying(lambda: "moving" if rig.now_s < 4 else "leaving"))
    rig.play((t, room(min(t, 3.5)) * (1 if t < 3.5 else 0.2)) for t in ticks(10))
    assert rig.told() == ["presence start", "dark start"] and rig.first("dark").occupied


@pytest.mark.parametrize(("window_s", "step_s", "fps"), [(8, 0.1, 7.5), (3, 0.25, 4)])
def test_another_models_own_pace_is_not_slow(room, window_s, step_s, fps):
    model = LiveModel(WINDOWED)
    timing = {"window_s": window_s, "step_s": step_s, "hop_s": window_s / 8}
    model.settings = model.settings.model_copy(update=timing)
    rig = Rig(model).play((t, room(0)) for t in ticks(10, fps))
    assert rig.told("health") == [] and rig.camera.analysed_s > 8


@pytest.mark.parametrize(("noise", "frozen"), [(1e-5, False), (0, True)])
def test_readings_are_frozen_only_if_they_repeat_exactly(room, noise, frozen):
    repeats, rng, still = Repeats(2, compressed=False), np.random.default_rng(0), room(0)
    for t in ticks(3):
        repeats.add(t, still + grain(noise, rng))
    assert repeats.frozen == frozen


@pytest.mark.parametrize("place", [(8, 26), (330, 470), (160, 240)])
def test_a_clock_is_painted_over_wherever_it_is(room, place):
    plain, remove = room(0), OverlayRemover()
    first, second = (remove(Frame(t, with_clock(plain, t, place))) for t in (1, 8))
    assert np.abs(with_clock(plain, 1, place) - plain).max() > 0.3
    assert np.abs(first - plain).max() < 0.1 and np.abs(first - second).max() < 0.005


def test_nothing_else_is_painted_over(fall, room):
    noisy = room(3) + grain(0.1, np.random.default_rng(0))
    for picture in (room(3), noisy, fall[20], with_clock(to_grey(fall[20]), 0)):
        assert OverlayRemover()(Frame(0, picture)) is picture


@pytest.mark.parametrize(
    ("level", "deviation", "blur_px"), [(0.03, 0.015, 0), (0.45, 0.08, 0), (0.45, 0.008, 2)]
)
def test_a_sensors_noise_alone_is_no_event(mjpeg, room, level, deviation, blur_px):
    rng = np.random.default_rng(1)
    rig = mjpeg(
        (t, room(0) if t < 2 else level + grain(deviation, rng, blur_px)) for t in ticks(8.5)
    )
    assert rig.told() == ["dark start"] and not rig.events[0].occupied


def test_noise_beside_a_person_is_no_fight(mjpeg, room):
    rng = np.random.default_rng(2)
    rig = mjpeg((t, room(t) + grain(0.012, rng, 2)) for t in ticks(8))
    assert rig.told("health") == ["noisy start"] and "fight start" not in rig.told()


def test_a_movement_that_fills_most_of_the_picture_is_no_noise(model, room):
    rng, moving = np.random.default_rng(2), np.arange(SHAPE[1]) < 80
    meter = QualityMeter(10, model.noisiest, with_sharpness=False)
    frames = (Frame(t, room(0) + moving * grain(0.03, rng, 2)) for t in ticks(1))
    assert not any(meter(frame).noisy for frame in frames)


def test_a_dim_room_is_told_and_its_fall_still_caught(mjpeg, room):
    assert {"dark start", "fall start"} <= {*mjpeg((t, 0.22 * room(t)) for t in ticks(7)).told()}


def test_the_switch_to_infrared_raises_nothing(mjpeg, room):
    rng, infrared = np.random.default_rng(3), np.linspace(0.7, 1.3, SHAPE[1], dtype=np.float32)

    def picture(t):
        if 3 <= t < 4.5:  # the exposure creeps up, and the codec mends one block after another
            blocks = np.kron(rng.normal(0, 0.003, (8, 8)), np.ones((12, 16)))
            return room(0) * (0.12 + 0.08 * (t - 3)) + blocks
        return room(0) * (infrared if t > 3 else 1)

    assert mjpeg((t, picture(t)) for t in ticks(9)).told() == []


@pytest.mark.parametrize(("live", "told"), [(False, ["frozen"]), (True, [])])
def test_key_frames_tell_a_frozen_picture_from_a_still_room(room, tmp_path, live, told):
    path, rng = tmp_path / "clip.mp4", np.random.default_rng(4)
    still = resize(room(0), 192, 256)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 8, {"crf": "30", "g": "8", "preset": "veryfast"})
        stream.thread_count = 1  # or its output depends on the machine
        stream.height, stream.width = still.shape
        for index in range(120):
            if live or not index:
                picture = as_bytes(still + rng.normal(0, 0.008, still.shape))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
        container.mux(stream.encode())
    assert [event.label for event in veilcam.run_watch(path, frozen_s=3)] == told


def dropping(room, times, start_s=0):
    for begin_s in start_s + 1.8 * np.arange(times):
        yield from ((t, room(0)) for t in ticks(0.25, start_s=begin_s))
        yield begin_s + 0.5, Lost("the stream ended")


def test_a_camera_that_drops_200_times_is_unstable_once(idle_model, room):
    rig = Rig(idle_model).play(dropping(room, 200))
    assert rig.told() == ["stream-lost start", "unstable start", "stream-lost end"]
    rig.wait(400)
    assert rig.told()[3:] == ["stream-lost start"] and "ended" in rig.events[-1].detail


def test_it_is_stable_again_after_a_steady_minute(idle_model, room):
    rig = Rig(idle_model).play([*dropping(room, 4), *((t, room(0)) for t in ticks(70, start_s=8))])
    assert rig.told()[3:] == ["unstable end"] and rig.events[-1].time > 65


def test_a_thread_that_hangs_or_dies_is_noticed(idle_model, room):
    rig = Rig(idle_model).play((t, room(0)) for t in ticks(3))
    rig.wait(30)
    assert rig.told() == ["not-watching start"]
    rig.play((t, room(0)) for t in ticks(24, start_s=30))
    assert rig.told() == ["not-watching start", "not-watching end"]


def test_frames_whose_times_stand_still_stop_no_timer(model, room):
    rig = Rig(model).play((t, Frame(1.0, room(0))) for t in ticks(30, 1))
    assert rig.told() == ["not-watching start"]


def test_faults_from_before_a_restart_last_until_disproved(model, room):
    was = [
        Event(type="start", label=label, score=1, time=0, camera="camera", kind="health")
        for label in ("stream-lost", "dark")
    ]
    rig = Rig(model, still_open=was)
    rig.wait(5)
    assert rig.told() == []
    rig.play((t, room(0)) for t in ticks(3, start_s=5))
    assert rig.told() == ["stream-lost end", "dark end"]


def test_whoever_is_down_when_the_camera_is_lost_is_told_of_and_stays_down(model, floor):
    rig = Rig(model).play([*((t, floor(t)) for t in ticks(12)), (12, Lost("the stream ended"))])
    rig.wait(60)
    assert rig.first("stream-lost").occupied and "lost sight" in rig.first("person-down").detail
    assert rig.first("person-down").time == pytest.approx(2 + LANDING_S + 30, abs=3)
    rig.play((t, 0.7 * floor(t)) for t in ticks(40, start_s=60))  # with another exposure
    assert rig.told("alarm") == ["fall start", "person-down start"]
    assert rig.told("activity") == ["presence start"] and rig.told()[-1] == "stream-lost end"


def test_after_a_restart_movement_on_the_floor_is_no_all_clear(model, floor):
    first = Rig(model).play((t, floor(t)) for t in ticks(40))
    assert first.told("alarm") == ["fall start", "person-down start"]
    # The end of the fall, played back and forth, is someone who tries in vain to rise.
    struggle = ((t, floor(2 + LANDING_S + 0.5 + 0.6 * np.cos(2 * t))) for t in ticks(30))
    again = Rig(model, still_open=first.events).play(struggle)
    again.play((t, floor(t)) for t in ticks(20, start_s=30))
    assert not {"person-down end", "fall end", "presence end", "up-again start"} & {*again.told()}


@pytest.mark.parametrize("seed", [*range(10), 14])  # in the last, timestamps jump in a stall
def test_every_planted_fall_is_caught_or_covered(model, room, seed):
    rng = np.random.default_rng(seed)
    landing_s = rng.uniform(5, 7)
    # Each trouble begins near the fall, where it can do harm. Every fifth stream has none.
    kinds = rng.choice(["stall", "jump", "dark", "slow"], rng.integers(1, 4) * (seed % 5 > 0))
    spells = [(kind, landing_s + rng.uniform(-3, 0.5), rng.uniform(2.5, 6)) for kind in kinds]
    jump_s, keep = rng.choice([-3600, -3, 8, 3600]), rng.choice([2, 3, 8])

    def script():
        clock, throttle = FrameClock(FPS), Throttle(RATE, FPS)
        for index, t in enumerate(ticks(16, FPS)):
            now = {kind for kind, start_s, length_s in spells if 0 <= t - start_s < length_s}
            if "stall" not in now and not ("slow" in now and index % keep):
                time_s = clock(t + jump_s * ("jump" in now), t)
                if throttle.admits(time_s):
                    yield t, Frame(time_s, room(t, landing_s - LANDING_S) * ("dark" not in now))

    rig = Rig(model).play(script())
    assert "fall start" in rig.told() or rig.told("health"), spells
    assert "fight start" not in rig.told(), spells
    if set(kinds) <= {"jump"}:
        assert rig.told() == ["presence start", "fall start"], spells

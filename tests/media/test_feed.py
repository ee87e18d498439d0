import threading
from fractions import Fraction
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain, pairwise, repeat

import cv2
import numpy as np
import pytest

from veilcam.core.addresses import split_login
from veilcam.media import Connection, StreamError, open_feed
from veilcam.media.cameras._clock import FrameClock
from veilcam.media.cameras._jpeg import jpeg_parts


@pytest.mark.filterwarnings("error")
def test_a_feed_is_shown_as_a_file_is_and_without_warnings(tmp_path, encode, counting):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    encode(tmp_path / "a.ts", counting(30), codec="libx264", pix_fmt="yuv420p", prepare=widen)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            connection = Connection(f"http://127.0.0.1:{server.server_port}/a.ts", 10)
            with open_feed(connection, 500, 30) as feed:
                assert (feed.width, next(feed.frames).pixels.shape) == (96, (32, 96, 3))
        finally:
            server.shutdown()


TRUE = 100 + np.arange(900) / 15
ELAPSED = TRUE - TRUE[0]
STAMPS = {
    "sound": ELAPSED,
    "standing still": np.where(ELAPSED % 4 > 1.3, ELAPSED // 4 * 4 + 1.3, ELAPSED),
    "standing, then racing": ELAPSED // 4 * 4 + np.maximum(0, ELAPSED % 4 - 2.7) * 4 / 1.3,
    "every 30th back": ELAPSED - 3 * (np.arange(900) % 30 == 29),
    "jumping": ELAPSED + 8 * (ELAPSED // 3),
    "starting again": ELAPSED % 7,
    "fast": ELAPSED * 1.5,
}


def timed(stamps, arrivals, backlog_s=0.0):
    return np.array(list(map(FrameClock(15, backlog_s), stamps, arrivals)))


@pytest.mark.parametrize("fault", STAMPS)
def test_frames_that_arrive_steadily_get_their_true_time(fault):
    arrivals = TRUE + np.random.default_rng(0).uniform(0, 0.02, len(TRUE))
    times = timed(STAMPS[fault], arrivals)
    assert (times <= arrivals).all() and (np.diff(times) > 0).all()
    assert times == pytest.approx(TRUE, abs=0.15)


@pytest.mark.parametrize("fault", ["sound", "every 30th back", "jumping", "starting again"])
@pytest.mark.parametrize("segment", [15, 90])
def test_bursts_keep_their_spacing(fault, segment):
    arrivals = np.repeat(TRUE[segment - 1 :: segment], segment)
    times = timed(STAMPS[fault], arrivals, arrivals[0] - TRUE[0])
    assert (times <= arrivals).all() and times == pytest.approx(TRUE, abs=0.01)


def test_a_slow_clock_is_not_left_behind_and_a_gap_stays_a_gap():
    assert (TRUE - timed(ELAPSED * 0.9, TRUE)).max() < 3
    kept = (ELAPSED < 10) | (ELAPSED > 13)
    assert timed(ELAPSED[kept], TRUE[kept]) == pytest.approx(TRUE[kept])


@pytest.mark.parametrize("jump_s", [-3600, 8, 3600])
def test_a_stall_stays_a_gap_though_the_timestamps_jump_in_it(jump_s):
    kept = (ELAPSED < 10) | (ELAPSED > 15)
    stamps = ELAPSED + jump_s * (ELAPSED > 12)
    assert timed(stamps[kept], TRUE[kept]) == pytest.approx(TRUE[kept])


@pytest.mark.parametrize("seed", range(20))
def test_no_timestamps_take_a_frame_into_the_future_or_back(seed):
    random = np.random.default_rng(seed)
    steps = random.choice([1 / 15, 0, 8, -3, 1e9, -1e9], 500, p=[0.75, *[0.05] * 5])
    stamps = [None if random.random() < 0.05 else stamp for stamp in steps.cumsum()]
    arrivals = random.choice([0, 1 / 15, 2], 500, p=[0.3, 0.67, 0.03]).cumsum()
    times = timed(stamps, arrivals)
    assert (times <= arrivals).all() and (np.diff(times) >= 0).all()
    assert (arrivals - times).max() < 15


@pytest.mark.parametrize("seed", range(5))
def test_jpegs_are_found_however_they_are_wrapped_and_cut(seed):
    random = np.random.default_rng(seed)
    first, thumbnail, last = (
        cv2.imencode(".jpg", random.integers(0, 256, (16, 24, 3), np.uint8))[1].tobytes()
        for _ in range(3)
    )
    nested = b"\xff\xd8\xff\xe1" + (len(thumbnail) + 2).to_bytes(2) + thumbnail + last[2:]
    stream = b"Content-Length: 5\r\n\r\n" + first + b"\r\n--x\r\nX-Timestamp: 7.250000\r\n\r\n"
    stream += nested + first[:-50] + last
    cuts = [0, *sorted(random.integers(0, len(stream), 400)), len(stream)]
    parts = list(jpeg_parts(stream[start:end] for start, end in pairwise(cuts)))
    assert [part.content for part in parts] == [first, nested, first[:-50], last]
    assert [part.stamp_s for part in parts] == [None, 7.25, None, None]
    assert {part.size for part in parts} == {(16, 24)}


def test_an_endless_picture_is_refused():
    with pytest.raises(StreamError, match="over 16 MB"):
        list(jpeg_parts(chain([b"\xff\xd8\xff\xda"], repeat(bytes(65536), 1000))))


@pytest.mark.parametrize(
    ("given", "address", "password"),
    [
        ("ann:a#b@cam/1", "cam/1", "a#b"),
        ("ann:/a?b@cam:554", "cam:554", "/a?b"),
        ("ann:p@ss@cam/1?x=2", "cam/1?x=2", "p@ss"),
        ("ann:a/b@c@cam/1", "cam/1", "a/b@c"),
        ("ann:a%2Fb+@[::1]:80/x@y", "[::1]:80/x@y", "a/b+"),
        ("cam:80/snap?user=a@b.org", "cam:80/snap?user=a@b.org", None),
        ("cam/a@b", "cam/a@b", None),
    ],
)
def test_a_login_is_split_off_where_it_has_one_reading(given, address, password):
    assert split_login(f"http://{given}") == (f"http://{address}", password and ("ann", password))


@pytest.mark.parametrize(
    "given", ["ann:123#zq@cam/1", "ann:zq@zq/zq@cam", "ann:z/q@cam/a?b=c@d", "ann:zq/cam"]
)
def test_no_part_of_a_password_is_taken_for_a_host(given):
    with pytest.raises(ValueError, match=r"(?i)password") as refusal:
        split_login(f"rtsp://{given}")
    assert "zq" not in str(refusal.value)

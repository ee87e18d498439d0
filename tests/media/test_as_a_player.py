"""A video's main track, crop, aspect, colours and clock."""

import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from av.stream import Disposition

from veilcam.core.errors import InputError, InputWarning
from veilcam.formats import Measurement
from veilcam.media import MEDIA_SUFFIXES, Frame, probe, read_frames, write_frames

pytestmark = pytest.mark.filterwarnings(
    "error::veilcam.core.errors.InputWarning", "error::DeprecationWarning"
)

H264 = {"codec": "libx264", "pix_fmt": "yuv420p"}


def times(path, **options):
    return [frame.time for frame in read_frames(path, **options)]


def mux(path, tracks, sound_s=0):
    """Write flat FFV1 or H.264 tracks at 10 fps, each (side, frame numbers, format, default)."""
    with av.open(path, "w") as container:
        streams = []
        for side, _, layout, default in tracks:
            codec = "libx264" if layout == "yuv420p" else "ffv1"
            stream = container.add_stream(codec, 10, options={"g": "5"})
            encoder = stream.codec_context
            encoder.width, encoder.height, encoder.pix_fmt = side, side, layout
            stream.disposition = Disposition.default if default else 0
            streams.append(stream)
        if sound_s:
            sound = container.add_stream("aac", 48000, layout="mono")
            samples = np.zeros((1, 48000 * sound_s), "f4")
            silence = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
            silence.sample_rate, silence.pts = 48000, 0
            container.mux([*sound.encode(silence), *sound.encode()])
        for stream, (side, numbers, *_) in zip(streams, tracks, strict=True):
            for number in numbers:
                frame = av.VideoFrame.from_ndarray(np.full((side, side, 3), 5 * number, "u1"))
                frame.pts, frame.time_base = number, Fraction(1, 10)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
    return path


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_poster_track_is_not_the_video(tmp_path, suffix):
    tracks = [(64, [0], "yuv420p", True), (32, range(20), "yuv420p", False)]
    info = probe(mux(tmp_path / f"a{suffix}", tracks))
    assert (info.width, info.frames) == (32, 20)


@pytest.mark.parametrize(
    ("other", "default"),
    [((16, "yuv420p", False), False), ((64, "gray16le", True), True), ((64, "bgr0", False), True)],
    ids=["preview", "depth", "not the default"],
)
def test_the_main_of_several_tracks(tmp_path, other, default):
    side, layout, other_default = other
    tracks = [(side, range(5), layout, other_default), (32, range(5), "yuv420p", default)]
    with pytest.warns(InputWarning, match="several video tracks"):
        assert probe(mux(tmp_path / "a.mkv", tracks)).width == 32


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_a_picture_that_starts_after_the_sound(tmp_path, suffix):
    path = mux(tmp_path / f"a{suffix}", [(32, range(15, 50), "yuv420p", True)], sound_s=5)
    info, delay = probe(path), 0.03  # of the sound's encoder, which only MP4 hides
    assert (info.start, info.duration) == pytest.approx((1.5, 5), abs=delay)
    assert times(path) == pytest.approx(info.start + np.arange(35) / 10)
    for start in (2, 4):
        frames = read_frames(path, start=start, end=start + 0.3)
        assert [round(f.pixels.mean() * 51) - 10 * start for f in frames] == [0, 1, 2]
    with pytest.raises(InputError, match=r"no picture before 1\.5"):
        times(path, end=1)


def test_the_delay_of_a_sound_encoder_is_not_a_late_start(tmp_path):
    assert times(mux(tmp_path / "a.ts", [(32, range(5), "yuv420p", True)], sound_s=1))[0] == 0


def test_a_saved_mjpeg_stream_is_whole(tmp_path):
    jpeg = cv2.imencode(".jpg", np.zeros((16, 16), "u1"))[1].tobytes()
    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
    (tmp_path / "a.mjpg").write_bytes((head + jpeg + b"\r\n") * 3 + b"--frame\r\n")
    (tmp_path / "a.json").write_text('{"fps": 2}')
    assert times(tmp_path / "a.mjpg") == [0, 0.5, 1]


@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.mkv", "a.webm", "a.npy", "a"])
def test_a_late_start_reads_back(tmp_path, name):
    path, wanted = tmp_path / name, 1.5 + np.arange(30) / 10
    frames = [Frame(time, np.zeros((16, 16, 3), "f4")) for time in wanted]
    written = write_frames(path, frames, fps=10, start=None)
    Measurement(output=name, spec="clean", seed=0, fps=10, times=written).save(tmp_path / "a.json")
    assert times(path) == pytest.approx(wanted)
    assert times(path, start=4) == pytest.approx(wanted[25:])
    assert (probe(path).start, probe(path).duration) == pytest.approx((1.5, 4.5))


def test_avi_says_that_it_cannot_start_late(tmp_path):
    frames = [Frame(time, np.zeros((16, 16, 3), "f4")) for time in (1.5, 1.6)]
    with pytest.warns(InputWarning, match=r"1\.5 s earlier"):
        written = write_frames(tmp_path / "a.avi", frames, fps=10, start=None)
    assert times(tmp_path / "a.avi") == pytest.approx(written) == [0, 0.1]


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".avi", ".webm"])
def test_what_is_written_states_its_colours(tmp_path, suffix):
    write_frames(tmp_path / f"a{suffix}", [Frame(0, np.zeros((16, 16, 3), "f4"))], fps=10)
    with av.open(tmp_path / f"a{suffix}") as container:
        frame = next(container.decode(video=0))
    assert (frame.colorspace, frame.color_range) == (1, 1)  # BT.709, limited


def test_a_raw_stream_runs_at_the_rate_that_it_states(tmp_path, encode, counting):
    path = encode(tmp_path / "a.h264", counting(20), **H264, fps=10).rename(tmp_path / "a.264")
    assert path.suffix in MEDIA_SUFFIXES
    assert times(path) == pytest.approx(np.arange(20) / 10)
    assert (probe(path).frames, probe(path).duration) == (20, 2)


def test_a_guessed_rate_is_said_and_can_be_given(tmp_path, encode, counting):
    path = encode(tmp_path / "a.mjpg", counting(6), codec="mjpeg", pix_fmt="yuvj420p", fps=12)
    with pytest.warns(InputWarning, match=r"25 fps is a guess.*a\.json"):
        assert probe(path).fps == 25
    (tmp_path / "a.json").write_text('{"fps": 12}')
    assert times(path) == pytest.approx(np.arange(6) / 12)
    np.save(tmp_path / "a.npy", np.zeros((6, 2, 2, 1), "u1"))
    assert probe(tmp_path / "a.npy").duration == pytest.approx(0.5)
    assert probe(encode(tmp_path / "a.mkv", counting(6), fps=20)).fps == 20


@pytest.mark.parametrize("suffix", [".mkv", ".mp4", ".ts", ".flv"])
@pytest.mark.parametrize("claimed", [5, 1000])
def test_rate_and_length_come_from_the_frames(tmp_path, encode, counting, suffix, claimed):
    stamps = np.cumsum(np.random.default_rng(claimed).integers(25, 42, 60)).tolist()
    path = encode(tmp_path / f"a{suffix}", counting(60), **H264, fps=claimed, times_ms=stamps)
    info, span_s = probe(path), (stamps[-1] - stamps[0]) / 1000
    assert (info.frames, info.fps) == (60, pytest.approx(59 / span_s))
    last_shown_s = 1 / claimed if suffix == ".mp4" else span_s / 59  # only MP4 stores it
    assert info.duration == pytest.approx(span_s + last_shown_s)


def test_one_frame_of_dv(tmp_path, encode):
    picture = np.zeros((576, 720, 3), "u1")
    info = probe(encode(tmp_path / "a.dv", [picture], codec="dvvideo", pix_fmt="yuv420p"))
    assert (info.frames, info.fps, info.duration) == (1, 25, pytest.approx(0.04))


def test_a_clock_that_starts_again_is_not_sought_in(tmp_path, encode, counting):
    frames = counting(200)
    parts = [encode(tmp_path / f"{at}.ts", frames[at : at + 100], **H264) for at in (0, 100)]
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert probe(tmp_path / "a.ts").duration == pytest.approx(8)
    with pytest.warns(InputWarning, match="damaged"):  # the packet counter jumps at the join
        levels = [next(read_frames(tmp_path / "a.ts", start=at)).pixels.mean() for at in (3, 7)]
    assert levels == pytest.approx([75 / 255, 175 / 255], abs=0.01)


@pytest.mark.parametrize(("degrees", "shape"), [(0, (32, 96)), (90, (96, 32))])
def test_pixels_that_are_not_square(tmp_path, encode, counting, degrees, shape):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(degrees)

    path = encode(tmp_path / "a.mp4", counting(2), **H264, prepare=widen)
    assert next(read_frames(path)).pixels.shape[:2] == shape


@pytest.mark.parametrize(("codec", "layout"), [("png", "rgb24"), ("libx264", "yuv444p")])
def test_the_clean_aperture(tmp_path, encode, noise, codec, layout):
    path = encode(tmp_path / "a.mov", [noise], codec=codec, pix_fmt=layout)
    [whole] = read_frames(path)
    # A window of 21 x 11, whose centre lies 4 pixels right of the frame's and 2 above.
    box = struct.pack(">I4s8i", 40, b"clap", 21, 1, 11, 1, 4, 1, -2, 1)
    data = bytearray(path.read_bytes())
    entry = data.rindex(b"stsd") + 12
    parents = [data.rindex(name) - 4 for name in b"moov trak mdia minf stbl stsd".split()]
    for at in (*parents, entry):
        struct.pack_into(">I", data, at, int.from_bytes(data[at : at + 4]) + len(box))
    data[entry + 86 : entry + 86] = box
    path.write_bytes(data)
    [cropped] = read_frames(path)
    np.testing.assert_array_equal(cropped.pixels, whole.pixels[9:20, 17:38])


@pytest.mark.parametrize(
    ("size", "kr", "kb"),
    [((1280, 720), 0.2126, 0.0722), ((720, 1280), 0.2126, 0.0722), ((720, 576), 0.299, 0.114)],
)
def test_an_untagged_matrix_follows_the_size(tmp_path, encode, size, kr, kb):
    red, green, blue = np.array([30, 200, 30]) / 255
    y = kr * red + (1 - kr - kb) * green + kb * blue
    codes = 16 + 219 * y, 128 + 112 * (blue - y) / (1 - kb), 128 + 112 * (red - y) / (1 - kr)
    frame = av.VideoFrame(*size, "yuv420p")
    for plane, code in zip(frame.planes, codes, strict=True):
        np.frombuffer(plane, np.uint8)[:] = round(code)
    [read] = read_frames(encode(tmp_path / "a.mkv", [frame], pix_fmt="yuv420p"), longest_side=16)
    np.testing.assert_allclose(read.pixels[2, 2], [red, green, blue], atol=0.006)


@pytest.mark.parametrize(("layout", "dtype", "step"), [("gray", "u1", 1), ("gray10le", "u2", 4)])
def test_grey_of_limited_range(tmp_path, encode, layout, dtype, step):
    frames = [av.VideoFrame(16, 16, layout) for _ in range(3)]
    for frame, code in zip(frames, (16, 89, 235), strict=True):
        np.frombuffer(frame.planes[0], dtype)[:] = code * step
        frame.color_range = 1

    def tag(stream):
        stream.codec_context.color_range = 1

    path = encode(tmp_path / "a.mkv", frames, pix_fmt=layout, prepare=tag)
    assert [f.pixels.mean() for f in read_frames(path)] == pytest.approx([0, 1 / 3, 1], abs=1e-4)

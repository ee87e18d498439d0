import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from veilcam.core.errors import InputError, InputWarning
from veilcam.media import _frame, probe, read_frames
from veilcam.media.video._stream import open_track

pytestmark = pytest.mark.filterwarnings(
    "error::veilcam.core.errors.InputWarning", "error::DeprecationWarning"
)

H264 = {"codec": "libx264", "pix_fmt": "yuv420p"}
MPEG4 = {"codec": "mpeg4", "pix_fmt": "yuv420p"}


def times(path, **options):
    return [frame.time for frame in read_frames(path, **options)]


def levels(path, **options):
    return [round(float(frame.pixels.mean()) * 255) for frame in read_frames(path, **options)]


def flat_planes(layout, values, dtype):
    frame = av.VideoFrame(16, 16, layout)
    for plane, value in zip(frame.planes, values, strict=True):
        np.frombuffer(plane, dtype)[:] = value
    return frame


def test_odd_sized_rgb_is_exact(tmp_path, encode, noise):
    path = encode(tmp_path / "a.mkv", [noise] * 5)
    frames = list(read_frames(path))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.08, 0.12, 0.16])
    assert frames[0].pixels.dtype == np.float32
    np.testing.assert_allclose(frames[4].pixels, noise / 255, atol=1e-7)
    info = probe(path)
    assert (info.height, info.width, info.fps, info.frames, info.still) == (33, 47, 25, 5, False)
    assert info.duration == pytest.approx(0.2)


@pytest.mark.parametrize("bits", [8, 10])
@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize(
    ("matrix", "kr", "kb"), [(1, 0.2126, 0.0722), (6, 0.299, 0.114), (9, 0.2627, 0.0593)]
)
def test_declared_matrix_and_range(tmp_path, encode, bits, full_range, matrix, kr, kb):
    step, top = 2 ** (bits - 8), 2**bits - 1
    codes = np.array([190, 100, 150]) * step
    if full_range:
        y, cb, cr = (codes - [0, 128 * step, 128 * step]) / top
    else:
        y, cb, cr = (codes / step - [16, 128, 128]) / [219, 224, 224]
    red, blue = y + 2 * (1 - kr) * cr, y + 2 * (1 - kb) * cb
    green = (y - kr * red - kb * blue) / (1 - kr - kb)

    def tag(target):
        target = getattr(target, "codec_context", target)
        target.colorspace, target.color_range = matrix, 2 if full_range else 1

    layout = "yuv420p" if bits == 8 else "yuv420p10le"
    frame = flat_planes(layout, codes, np.uint8 if bits == 8 else np.uint16)
    tag(frame)
    path = encode(tmp_path / "a.mkv", [frame], pix_fmt=layout, prepare=tag)
    for side in (None, 8):
        (read,) = read_frames(path, longest_side=side)
        np.testing.assert_allclose(read.pixels[4, 4], [red, green, blue], atol=4e-4)


def test_a_matrix_that_cannot_be_converted(tmp_path, encode):
    def tag(target):
        target = getattr(target, "codec_context", target)
        target.colorspace = 10  # constant-luminance BT.2020

    frame = flat_planes("yuv420p", (100, 128, 128), np.uint8)
    tag(frame)
    with pytest.raises(InputError, match="colours cannot be converted"):
        probe(encode(tmp_path / "a.mkv", [frame], pix_fmt="yuv420p", prepare=tag))


def test_every_ten_bit_step_is_kept(tmp_path, encode):
    codes = [64, 500, 501, 502, 503, 940]
    frames = [flat_planes("yuv420p10le", (code, 512, 512), np.uint16) for code in codes]
    path = encode(tmp_path / "a.mkv", frames, pix_fmt="yuv420p10le")
    read = [frame.pixels.mean() for frame in read_frames(path)]
    np.testing.assert_allclose(read, (np.array(codes) - 64) / 876, atol=1e-4)


@pytest.mark.parametrize(("layout", "bits"), [("gray", 8), ("gray10le", 10), ("gray16le", 16)])
def test_grey(tmp_path, encode, layout, bits):
    codes = [0, 101, 102, 2**bits - 1]
    frames = [flat_planes(layout, [code], np.uint8 if bits == 8 else np.uint16) for code in codes]
    path = encode(tmp_path / "a.mkv", frames, pix_fmt=layout)
    for frame, code in zip(read_frames(path), codes, strict=True):
        np.testing.assert_allclose(
            frame.pixels, np.full((16, 16, 3), code / codes[-1]), atol=0.1 / codes[-1]
        )


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation(tmp_path, encode, noise, degrees, mirrored):
    path = encode(
        tmp_path / "a.mov",
        [noise] * 2,
        codec="png",
        pix_fmt="rgb24",
        prepare=lambda stream: stream.set_display_rotation(degrees, hflip=mirrored),
    )
    shown = np.rot90(noise, degrees // 90)[:, :: -1 if mirrored else 1]
    np.testing.assert_allclose(list(read_frames(path))[1].pixels, shown / 255, atol=1e-7)
    assert (probe(path).height, probe(path).width) == shown.shape[:2]


def test_variable_rate_and_late_first_frame(tmp_path, encode, counting):
    path = encode(tmp_path / "a.mkv", counting(5), times_ms=[500, 510, 600, 1900, 1940])
    assert times(path) == pytest.approx([0, 0.01, 0.1, 1.4, 1.44])
    assert levels(path, start=0.1, end=1.44) == [2, 3]
    assert levels(path, start=1.2) == [3, 4]
    assert levels(path, max_fps=10) == [0, 2, 3]


@pytest.mark.parametrize(
    ("fps", "max_fps", "kept"),
    [(30, 30, 240), (Fraction(30000, 1001), 30, 240), (60, 30, 120), (50, 30, 144), (25, 10, 96)],
)
def test_max_fps(tmp_path, encode, counting, fps, max_fps, kept):
    path = encode(tmp_path / "a.mkv", counting(240), fps=fps)
    assert len(times(path, max_fps=max_fps)) == kept


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".avi", ".h264", ".flv"])
def test_a_late_start_gives_what_a_full_read_does(tmp_path, encode, counting, suffix):
    path = encode(tmp_path / f"a{suffix}", counting(200), **H264, options={"g": "60", "crf": "5"})
    whole = list(read_frames(path))
    assert [frame.time for frame in whole] == pytest.approx(np.arange(200) / 25)
    for first in (30, 119, 150, 199):
        part = list(read_frames(path, start=first / 25, end=(first + 10) / 25))
        for found, expected in zip(part, whole[first : first + 10], strict=True):
            assert found.time == pytest.approx(expected.time)
            np.testing.assert_array_equal(found.pixels, expected.pixels)


def test_a_late_start_skips_what_lies_before(tmp_path, encode, counting, monkeypatch):
    path = encode(tmp_path / "a.mp4", counting(250), **H264, options={"g": "10"})
    monkeypatch.setattr("veilcam.media._read.check_frames", lambda _, count: seen.append(count))
    seen = []
    assert len(times(path, start=9)) == 25
    assert max(seen) < 70


@pytest.mark.parametrize("span", [{"start": 9}, {"start": 0.01, "end": 0.02}, {"end": 0}])
def test_a_range_without_frames(tmp_path, encode, counting, span):
    with pytest.raises(InputError, match=r"a\.mkv: has no frames"):
        times(encode(tmp_path / "a.mkv", counting(5)), **span)


def test_shrinking_averages_and_never_grows(tmp_path, encode):
    stripes = np.zeros((60, 120, 3), np.uint8)
    stripes[:, ::4] = 255
    path = encode(tmp_path / "a.mkv", [stripes], pix_fmt="yuv444p")
    (small,) = read_frames(path, longest_side=30)
    np.testing.assert_allclose(small.pixels, np.full((15, 30, 3), 0.25), atol=0.01)
    assert next(read_frames(path, longest_side=500)).pixels.shape == (60, 120, 3)


def test_size_change_and_clock_reset(tmp_path, encode):
    parts = [
        encode(tmp_path / f"{side}.ts", [np.full((side, 64, 3), level, np.uint8)] * 10, **H264)
        for side, level in ((32, 50), (48, 200))
    ]
    path = tmp_path / "joined.ts"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    with pytest.warns(InputWarning, match="damaged"):  # the packet counter jumps at the join
        frames = list(read_frames(path))
    assert {frame.pixels.shape for frame in frames} == {(32, 64, 3)}
    assert [frame.time for frame in frames] == pytest.approx(np.arange(20) / 25)
    assert frames[-1].pixels.mean() == pytest.approx(200 / 255, abs=0.01)
    assert (probe(path).duration, probe(path).frames) == (pytest.approx(0.8), 20)


@pytest.mark.parametrize("claimed", [0, 3, 4_000_000_000])
@pytest.mark.filterwarnings("ignore::veilcam.core.errors.InputWarning")
def test_wrong_frame_count(tmp_path, encode, counting, claimed):
    path = encode(tmp_path / "a.avi", counting(20), **MPEG4)
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"avih") + 24, claimed)
    struct.pack_into("<I", data, data.index(b"strh") + 40, claimed)
    path.write_bytes(data)
    assert len(times(path)) == 20
    assert probe(path).duration == pytest.approx(0.8)


def test_missing_length(tmp_path, encode, counting):
    path = encode(tmp_path / "a.mkv", counting(20), muxer={"live": "1"})
    assert (probe(path).duration, probe(path).frames) == (pytest.approx(0.8), 20)
    assert levels(path) == list(range(20))


@pytest.mark.parametrize(
    ("suffix", "settings"),
    [(".mkv", {}), (".avi", MPEG4), (".mp4", {**H264, "muxer": {"movflags": "faststart"}})],
)
def test_damaged_tail(tmp_path, encode, suffix, settings):
    pictures = np.random.default_rng(0).integers(0, 256, (50, 32, 48, 3), np.uint8)
    path = encode(tmp_path / f"a{suffix}", pictures, **settings)
    whole = list(read_frames(path))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.warns(InputWarning, match="damaged or cut short") as warned:
        kept = list(read_frames(path))
    assert len(warned) == 1
    assert 15 < len(kept) < 50
    assert probe(path).frames == pytest.approx(len(kept), abs=1)
    np.testing.assert_array_equal(kept[10].pixels, whole[10].pixels)


def with_sound(path, video_frames):
    with av.open(path, "w") as container:
        sound = container.add_stream("aac", 8000, layout="mono")
        if video_frames:
            video = container.add_stream("mpeg4", 25, width=32, height=32)
            for _ in range(video_frames):
                container.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), "u1"))))
            container.mux(video.encode())
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 24000), "f4"), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux([*sound.encode(silence), *sound.encode()])
    return path


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_longer_sound_is_not_damage(tmp_path, suffix):
    assert len(times(with_sound(tmp_path / f"a{suffix}", 10))) == 10


@pytest.mark.parametrize("suffix", [".mp4", ".ts"])
def test_sound_is_not_decoded_even_to_examine_a_file(tmp_path, suffix):
    path = with_sound(tmp_path / f"a{suffix}", 10)
    with av.open(path) as container:
        assert container.streams.audio[0].codec_context.format.name == "fltp"
    with open_track(path) as track:  # the sample format is known only once a decoder has run
        assert track._container.streams.audio[0].codec_context.format is None


def test_metadata_that_is_not_utf8(tmp_path, encode, counting):
    path = encode(
        tmp_path / "a.avi",
        counting(3),
        prepare=lambda stream: [
            tags.update(title="cafe!") for tags in (stream.metadata, stream.container.metadata)
        ],
    )
    assert path.read_bytes().count(b"cafe!") == 2
    path.write_bytes(path.read_bytes().replace(b"cafe!", b"caf\xe9!"))
    assert levels(path) == [0, 1, 2]


def test_sound_alone(tmp_path):
    with pytest.raises(InputError, match="holds no video"):
        probe(with_sound(tmp_path / "a.mp4", 0))


def test_animated_gif(tmp_path):
    first, *rest = (Image.new("L", (8, 6), level) for level in (0, 100, 200))
    first.save(tmp_path / "a.gif", save_all=True, append_images=rest, duration=[100, 300, 100])
    assert times(tmp_path / "a.gif") == pytest.approx([0, 0.1, 0.4])
    assert levels(tmp_path / "a.gif") == [0, 100, 200]


def test_a_name_is_never_a_protocol(tmp_path, encode, counting, monkeypatch):
    encode(tmp_path / "b.mkv", counting(2))
    encode(tmp_path / "concat:b.mkv", counting(3))
    monkeypatch.chdir(tmp_path)
    assert levels("concat:b.mkv") == [0, 1, 2]


def test_a_playlist_is_not_followed(tmp_path, encode, counting):
    encode(tmp_path / "b.mkv", counting(2))
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile b.mkv\n")
    with pytest.raises(InputError, match="not a readable video"):
        probe(tmp_path / "a.mp4")


@pytest.mark.parametrize("name", ["a.mp4", "a.h264", "a.png", "a.npy", "a.txt"])
@pytest.mark.parametrize("content", [None, b"", b"some words\n" * 200])
def test_unreadable_files_are_named(tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        probe(tmp_path / name)


@pytest.mark.parametrize("limit", ["MAX_PIXELS", "MAX_FRAMES"])
def test_limits(tmp_path, encode, counting, monkeypatch, limit):
    path = encode(tmp_path / "a.mkv", counting(20))
    monkeypatch.setattr(_frame, limit, 10)
    with pytest.raises(InputError, match="over the limit of 10 "):
        probe(path)


def test_real_clip_with_reordered_frames(real_data):
    path = real_data / "ut-interaction/set1/0_1_4.avi"
    assert times(path) == pytest.approx(np.arange(108) / 30)


def test_a_large_video_read_small_is_the_mean_of_its_pixels(tmp_path, encode):
    blocks = np.random.default_rng(0).integers(60, 200, (24, 32, 3), np.uint8)
    picture = blocks.repeat(20, 0).repeat(20, 1)
    file = encode(tmp_path / "large.mkv", [picture], pix_fmt="yuv420p")
    [whole], [small] = read_frames(file), read_frames(file, longest_side=32)
    means = whole.pixels.reshape(24, 20, 32, 20, 3).mean((1, 3))
    assert np.abs(small.pixels - means).mean() < 0.02
    assert np.abs((small.pixels - means).mean()) < 0.003

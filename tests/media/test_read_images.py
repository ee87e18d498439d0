import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from veilcam.core.errors import InputError, InputWarning
from veilcam.formats import Measurement
from veilcam.media import probe, read_frames, resize

pytestmark = pytest.mark.filterwarnings("error::veilcam.core.errors.InputWarning")

DEEP = np.random.default_rng(1).integers(0, 65536, (5, 7, 3), np.uint16)
UPRIGHT = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a, -1),
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: np.rot90,
}


def still(path):
    (frame,) = read_frames(path)
    assert (frame.time, frame.pixels.dtype) == (0, np.float32)
    assert probe(path).still
    assert (probe(path).height, probe(path).width, 3) == frame.pixels.shape
    return frame.pixels


def exif(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags


def png(width, height, colour_type, rows, extra=()):
    """A 16-bit PNG, byte by byte."""
    header = struct.pack(">IIBBBBB", width, height, 16, colour_type, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in rows))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in [(b"IHDR", header), *extra, (b"IDAT", data), (b"IEND", b"")]
    )


def deep_tiff(orientation):
    tags = {256: 7, 257: 5, 258: 16, 259: 1, 262: 2, 273: 8, 274: orientation, 277: 3, 279: 210}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    directory = struct.pack("<H", len(tags)) + entries + bytes(4)
    return b"II*\0" + struct.pack("<I", 218) + DEEP.astype("<u2").tobytes() + directory


@pytest.mark.parametrize("orientation", UPRIGHT)
def test_exif_orientation(tmp_path, noise, orientation):
    upright = UPRIGHT[orientation]
    for name in ("a.png", "a.tif"):
        Image.fromarray(noise).save(tmp_path / name, exif=exif(orientation))
        np.testing.assert_allclose(still(tmp_path / name), upright(noise) / 255, atol=1e-7)
    Image.fromarray(noise[..., 0]).save(tmp_path / "a.jpg", exif=exif(orientation), quality=100)
    np.testing.assert_allclose(
        still(tmp_path / "a.jpg")[..., 1], upright(noise[..., 0]) / 255, atol=0.01
    )
    chunk = (b"eXIf", exif(orientation).tobytes()[6:])
    (tmp_path / "deep.png").write_bytes(png(7, 5, 2, DEEP, [chunk]))
    (tmp_path / "deep.tif").write_bytes(deep_tiff(orientation))
    for name in ("deep.png", "deep.tif"):
        np.testing.assert_allclose(still(tmp_path / name), upright(DEEP) / 65535, atol=1e-7)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pnm"])
@pytest.mark.parametrize("channels", [1, 3])
def test_sixteen_bits(tmp_path, name, channels):
    samples = DEEP[..., :channels]
    cv2.imwrite(str(tmp_path / name), samples[..., ::-1])
    expected = np.broadcast_to(samples, DEEP.shape) / 65535
    np.testing.assert_allclose(still(tmp_path / name), expected, atol=1e-7)


@pytest.mark.parametrize(("magic", "channels"), [(b"P5", 1), (b"P6", 3)])
def test_twelve_bit_netpbm(tmp_path, magic, channels):
    samples = DEEP[..., :channels] >> 4
    (tmp_path / "a.pnm").write_bytes(magic + b"\n7 5\n4095\n" + samples.astype(">u2").tobytes())
    np.testing.assert_allclose(still(tmp_path / "a.pnm")[..., :channels], samples / 4095, atol=1e-5)


def test_transparent_parts_are_black(tmp_path):
    rgba = np.array([[[255, 102, 0, 255], [255, 102, 0, 51], [255, 255, 255, 0]]], np.uint8)
    Image.fromarray(rgba).save(tmp_path / "a.png")
    (tmp_path / "deep.png").write_bytes(png(3, 1, 6, rgba.astype(int) * 257))
    for name in ("a.png", "deep.png"):
        expected = [[[1, 0.4, 0], [0.2, 0.08, 0], [0, 0, 0]]]
        np.testing.assert_allclose(still(tmp_path / name), expected, atol=1e-6)
    (tmp_path / "grey.png").write_bytes(png(1, 1, 4, np.array([[12345, 65535]])))
    np.testing.assert_allclose(still(tmp_path / "grey.png"), 12345 / 65535, atol=1e-7)


def test_palette(tmp_path):
    image = Image.frombytes("P", (2, 1), bytes([1, 0]))
    image.putpalette([255, 0, 0, 0, 51, 255])
    image.save(tmp_path / "a.png")
    np.testing.assert_allclose(still(tmp_path / "a.png"), [[[0, 0.2, 1], [1, 0, 0]]], atol=1e-7)


@pytest.mark.parametrize("side", [9000, 12_000, 100_000])
def test_a_huge_image_is_refused_by_its_header(tmp_path, side):
    (tmp_path / "a.png").write_bytes(png(side, side, 0, []))
    with pytest.raises(InputError, match="over the limit"):
        probe(tmp_path / "a.png")


@pytest.mark.filterwarnings("ignore")
@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.sampled_from(["png", "jpeg", "tiff", "bmp", "ppm", "npy"]), st.data())
def test_damage_gives_pixels_or_a_message(tmp_path_factory, kind, data):
    buffer = io.BytesIO()
    if kind == "npy":
        np.save(buffer, DEEP[None])
    else:
        Image.fromarray(DEEP.astype(np.uint8)).save(buffer, kind)
    content = bytearray(buffer.getvalue())
    position = st.integers(0, len(content) - 1)
    content[data.draw(position)] = data.draw(st.integers(0, 127))
    path = tmp_path_factory.getbasetemp() / f"damaged.{kind}"
    path.write_bytes(content[: data.draw(st.none() | position)])
    try:
        (frame,) = read_frames(path, longest_side=16)
    except InputError as error:
        assert path.name in str(error)
    else:
        assert 0 <= frame.pixels.min() <= frame.pixels.max() <= 1


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "clip").mkdir()
    for number in (1, 2, 10):
        Image.new("L", (4 * number, 3 * number), number).save(tmp_path / f"clip/f{number}.PNG")
    for name in ("._f1.PNG", "Thumbs.db", "notes.txt"):
        (tmp_path / "clip" / name).write_text("not a picture")
    return tmp_path / "clip"


def test_folder_of_frames(folder):
    frames = list(read_frames(folder))
    assert [frame.time for frame in frames] == pytest.approx([0, 1 / 30, 2 / 30])
    assert [frame.pixels.mean() * 255 for frame in frames] == pytest.approx([1, 2, 10])
    assert {frame.pixels.shape for frame in frames} == {(3, 4, 3)}
    assert probe(folder).duration == pytest.approx(0.1)


def test_folder_with_a_damaged_frame(folder):
    (folder / "f5.png").write_bytes(b"\x89PNG")
    with pytest.warns(InputWarning, match=r"f5\.png.*left out"):
        assert [frame.time for frame in read_frames(folder)] == pytest.approx([0, 1 / 30, 0.1])


def test_folder_without_frames(tmp_path):
    with pytest.raises(InputError, match="holds no images"):
        probe(tmp_path)


def test_times_come_from_the_json_beside(folder):
    sidecar = folder.parent / "clip.json"
    Measurement(spec="clean", seed=0, fps=10, times=[2, 2.1, 2.7]).save(sidecar)
    assert [frame.time for frame in read_frames(folder)] == pytest.approx([0, 0.1, 0.7])
    Measurement(spec="clean", seed=0, fps=10, times=[0, 5]).save(sidecar)
    with pytest.warns(InputWarning, match="do not fit"):
        assert [frame.time for frame in read_frames(folder)] == pytest.approx([0, 0.1, 0.2])
    sidecar.write_text('{"boxes": []}')
    with pytest.warns(InputWarning, match="30 fps"):
        assert probe(folder).fps == 30


@pytest.mark.parametrize(("dtype", "white"), [("f4", 1), ("f8", 1), ("u1", 255), (">u2", 65535)])
@pytest.mark.parametrize(("channels", "order"), [(1, "C"), (3, "F")])
def test_arrays(tmp_path, dtype, white, channels, order):
    array = (np.random.default_rng(0).random((4, 5, 6, channels)) * white).astype(dtype, order)
    np.save(tmp_path / "a.npy", array)
    read = np.stack([frame.pixels for frame in read_frames(tmp_path / "a.npy", start=0.05)])
    np.testing.assert_allclose(read, np.broadcast_to(array[2:], (2, 5, 6, 3)) / white, atol=1e-7)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((4, 2000)), "not a series of pictures"),
        (np.zeros((0, 4, 4, 3)), "not a series of pictures"),
        (np.zeros((1, 4, 4, 3), np.int64), "white level"),
        (np.full((1, 4, 4, 3), 200.0), "values from 200"),
        (np.full((1, 4, 4, 3), np.nan), "finite"),
        (np.array([{}], object), "not a whole array of numbers"),
    ],
)
def test_arrays_that_are_not_pictures(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=cause):
        probe(tmp_path / "a.npy")


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 4), st.integers(1, 4), st.sampled_from([(), (1,), (3,)]))
def test_shrinking_takes_the_mean_of_each_block(down, across, channels):
    pixels = np.random.default_rng(0).random((3 * down, 5 * across, *channels))
    blocks = pixels.reshape(3, down, 5, across, *channels).mean(axis=(1, 3))
    np.testing.assert_allclose(resize(pixels, 3, 5), blocks.astype("f4"), atol=1e-6, strict=True)


def test_one_side_shrinks_while_the_other_grows():
    pixels = np.array([[0, 0, 0, 0], [4, 0, 0, 0]], np.float32)
    np.testing.assert_allclose(resize(pixels, 4, 1)[:, 0], [0, 0.25, 0.75, 1])

import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps, features

from veilcam.core.errors import InputError, InputWarning
from veilcam.media import probe, read_frames, read_stored_image
from veilcam.media.images._still import read_image

pytestmark = pytest.mark.filterwarnings("error::veilcam.core.errors.InputWarning")

DEEP = np.random.default_rng(1).integers(0, 65536, (6, 8, 3), np.uint16)
ROWS, COLUMNS = np.mgrid[:101, :151]
RAMPS = np.dstack([COLUMNS * 1.6, ROWS * 2.5, 0 * ROWS + 60, 255 - ROWS]).astype(np.uint8)
# libheif's coding of RAMPS: 64-pixel tiles, a crop, a thumbnail, a quarter turn and a mirror.
GRID = Path(__file__).parent / "data/grid.heic"


def only_frame(path):
    [frame] = read_frames(path)
    assert probe(path).still
    return frame.pixels


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(
    "settings", [{}, {"compression": "lzw", "predictor": True}, {"tile": (16, 16), "bigtiff": True}]
)
def test_tiff_layouts(tmp_path, planar, settings):
    samples, layout = (DEEP.transpose(2, 0, 1), "separate") if planar else (DEEP, "contig")
    tifffile.imwrite(
        tmp_path / "a.tif", samples, photometric="rgb", planarconfig=layout, **settings
    )
    np.testing.assert_allclose(only_frame(tmp_path / "a.tif"), DEEP / 65535, atol=1e-7)


@pytest.mark.parametrize("bits", [4, 10, 12, 14])
def test_packed_tiff(tmp_path, bits):
    codes = DEEP[..., 0] >> (16 - bits)
    packed = np.packbits(codes[..., None] >> np.arange(bits)[::-1] & 1).tobytes()
    tifffile.imwrite(tmp_path / "a.tif", codes, metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        page = file.pages[0]
        page.tags["BitsPerSample"].overwrite(bits)
        page.tags["StripByteCounts"].overwrite(len(packed))
        file.filehandle.seek(page.dataoffsets[0])
        file.filehandle.write(packed)
    stored = read_stored_image(tmp_path / "a.tif")
    np.testing.assert_allclose(stored.pixels[..., 1], codes / (2**bits - 1), atol=1e-7)
    assert stored.bits == bits


@pytest.mark.parametrize("mode", ["1", "P", "LA", "RGBA", "CMYK", "YCbCr"])
def test_tiff_colour_models(tmp_path, mode):
    image = Image.fromarray(RAMPS if "A" in mode else RAMPS[..., :3]).convert(mode)
    image.save(tmp_path / "a.tif")
    rgba = np.asarray(image.convert("RGBA")) / 255
    shown = rgba[..., :3] * rgba[..., 3:]
    np.testing.assert_allclose(only_frame(tmp_path / "a.tif"), shown, atol=0.008)


def test_tiff_in_which_zero_is_white(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DEEP[..., 0], photometric="miniswhite")
    shown = 1 - DEEP[..., 0] / 65535
    np.testing.assert_allclose(only_frame(tmp_path / "a.tif")[..., 0], shown, atol=1e-6)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("photometric", ["rgb", "minisblack"])
def test_float_tiff(tmp_path, dtype, photometric):
    path, counts = tmp_path / "a.tif", (DEEP / 20 - 5).astype(dtype)
    tifffile.imwrite(path, counts[None], photometric=photometric)
    stored = read_stored_image(path)
    np.testing.assert_allclose(stored.pixels, counts, rtol=1e-6)
    assert stored.bits is None
    with pytest.raises(InputError, match="white level"):
        probe(path)
    tifffile.imwrite(path, counts / 3000, photometric=photometric)
    with pytest.warns(InputWarning, match="clipped"):
        np.testing.assert_allclose(only_frame(path), (counts / 3000).clip(0, 1), rtol=1e-6)


@pytest.mark.parametrize("nested", [False, True])
def test_a_tiff_thumbnail_is_not_the_picture(tmp_path, nested):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(DEEP[::2, ::2], subfiletype=1, subifds=int(nested), metadata=None)
        file.write(DEEP, metadata=None)
    np.testing.assert_allclose(only_frame(tmp_path / "a.tif"), DEEP / 65535, atol=1e-7)


def test_tiff_pages_are_frames_unless_they_are_channels(tmp_path):
    path, pages = tmp_path / "a.tif", DEEP.transpose(2, 0, 1)
    tifffile.imwrite(path, pages, imagej=True, metadata={"axes": "TYX"})
    read = [frame.pixels[..., 0] for frame in read_frames(path)]
    np.testing.assert_allclose(read, pages / 65535, atol=1e-7)
    with pytest.warns(InputWarning, match="only the first"):
        read_image(path)
    tifffile.imwrite(path, pages, imagej=True, metadata={"axes": "CYX"})
    with pytest.raises(InputError, match="channels"):
        probe(path)


@pytest.mark.parametrize("name", ["a.dng", "a.tif"])
def test_the_preview_in_a_raw_file_is_refused(tmp_path, name):
    with tifffile.TiffWriter(tmp_path / name) as file:
        file.write(DEEP, subfiletype=1, subifds=1, metadata=None)
        file.write(DEEP[..., 0], photometric="cfa", metadata=None)
    with pytest.raises(InputError, match="raw file"):
        probe(tmp_path / name)


@pytest.mark.parametrize("name", ["a.HEIC", "a.jpg"])
def test_heic_tiles_make_one_picture(tmp_path, name):
    shown = np.rot90(RAMPS[..., :3], 2).swapaxes(0, 1) / 255
    np.testing.assert_allclose(only_frame(shutil.copy(GRID, tmp_path / name)), shown, atol=0.05)


@pytest.mark.filterwarnings("ignore")
def test_damaged_heic_gives_pixels_or_a_message(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "a.heic"
    for place in rng.integers(12, 700, 60):
        content = bytearray(GRID.read_bytes())
        content[place] = rng.integers(0, 9)
        path.write_bytes(content)
        try:
            assert np.isfinite(read_image(path)).all()
        except InputError as error:
            assert "a.heic" in str(error)
    path.write_bytes(GRID.read_bytes()[:1400])
    with pytest.raises(InputError, match="HEIC"):
        probe(path)


@pytest.mark.skipif("avif" not in features.get_supported(), reason="Pillow cannot write AVIF")
@pytest.mark.parametrize("orientation", [1, 2, 4, 6])
def test_avif_with_alpha(tmp_path, orientation):
    tags = Image.Exif()
    tags[274] = orientation
    Image.fromarray(RAMPS).save(tmp_path / "a.avif", exif=tags, speed=10, max_threads=1)
    with Image.open(tmp_path / "a.avif") as image:
        rgba = np.asarray(ImageOps.exif_transpose(image)) / 255
    shown = rgba[..., :3] * rgba[..., 3:]
    np.testing.assert_allclose(only_frame(tmp_path / "a.avif"), shown, atol=0.02)


@pytest.mark.parametrize("name", ["a.apng", "a.png", "a.webp"])
def test_animations(tmp_path, name):
    first, *rest = (Image.new("RGB", (8, 6), (level,) * 3) for level in (0, 100, 200))
    settings = {"append_images": rest, "duration": [100, 300, 100], "lossless": True}
    first.save(tmp_path / name, save_all=True, **settings)
    frames = list(read_frames(tmp_path / name))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.1, 0.4])
    assert [round(frame.pixels.max() * 255) for frame in frames] == [0, 100, 200]
    assert probe(tmp_path / name).duration == pytest.approx(0.5)


def test_an_apng_poster_and_an_mpo_preview_are_not_frames(tmp_path):
    first, *rest = (Image.new("RGB", (8, 8), (level,) * 3) for level in (50, 100, 200))
    first.save(tmp_path / "a.png", save_all=True, append_images=rest, default_image=True)
    assert [round(f.pixels.max() * 255) for f in read_frames(tmp_path / "a.png")] == [100, 200]
    first.save(tmp_path / "a.mpo", save_all=True, append_images=rest)
    np.testing.assert_allclose(only_frame(tmp_path / "a.mpo"), 50 / 255, atol=0.01)

"""Each measurement against a closed form, and what is said of bad captures."""

import numpy as np
import pytest
from PIL import ExifTags, Image

import veilcam
from veilcam import InputError, InputWarning
from veilcam.media import Frame, write_frames

pytestmark = pytest.mark.filterwarnings("error::veilcam.InputWarning")


@pytest.mark.parametrize(("degrees", "shift"), [(5, 0), (170, 0.1), (97, -0.05), (-88, 0), (0, 0)])
def test_an_edge_is_found_wherever_and_however_it_lies(camera, degrees, shift):
    camera.save("edge.png", camera.edge(degrees, shift))
    profile = camera.measure()
    assert profile.mtf50.value == pytest.approx(camera.mtf50, rel=0.02)
    frequency, mtf = np.array(profile.mtf).T
    gaussian = np.exp(-2 * (np.pi * camera.sigma * frequency) ** 2)
    assert np.abs(mtf - gaussian)[frequency < 60].max() < 0.03
    assert profile.glare.value == pytest.approx(camera.veil, abs=0.005)
    assert (profile.transmittance, profile.psfs) == (None, {})


def test_a_bent_edge_and_a_disc_are_read_on_a_screen_that_leaves_a_dark_border(camera):
    screen = (np.abs(camera.x) < 0.42) & (np.abs(camera.y) < 0.31)
    camera.save("edge.png", screen * camera.edge(shift=0.3 * camera.y**2))
    camera.save("disc.png", screen * camera.disc())
    profile = camera.measure()
    assert profile.mtf50.value == pytest.approx(camera.mtf50, rel=0.02)
    assert profile.glare.value == pytest.approx(camera.veil, abs=0.005)


def test_white_takes_out_shading_and_dark_the_black_level(camera):
    shading = 1 - 3 * (camera.x**2 + camera.y**2) / 2
    camera.save("disc.png", camera.disc() * shading + 0.03)
    camera.save("white.png", 0.7 * shading + 0.03)
    camera.save("dark.png", camera.even(0.03))
    assert camera.measure().glare.value == pytest.approx(camera.veil, abs=0.006)


def test_a_dark_frame_at_a_higher_gain_is_not_subtracted(camera):
    camera.save("dark.png", np.random.default_rng(0).normal(0, 0.1, camera.x.shape))
    with pytest.warns(InputWarning, match="dark.png: not subtracted"):
        assert camera.measure().glare.value == pytest.approx(camera.veil, abs=0.005)


def test_a_video_is_averaged(camera):
    (camera.folder / "disc.png").unlink()
    # No single frame has the true glare.
    lights = [camera.disc() + offset for offset in (-0.1, 0.1, -0.05, 0.05)]
    frames = [Frame(index / 10, camera.coded(light) / 255) for index, light in enumerate(lights)]
    write_frames(camera.folder / "Disc.mkv", frames, fps=10)
    assert camera.measure().glare.value == pytest.approx(camera.veil, abs=0.005)


@pytest.mark.parametrize("tags", [("1ms", "4ms", "0.016s"), ("3", "1", "2")])
def test_exposures_fuse_into_the_psf_whether_stated_or_not(camera, tags):
    random = np.random.default_rng(0)
    hot = np.zeros(camera.x.shape)
    hot[52, 60] = 0.5
    for tag, gain in zip(tags, (0.5, 2, 8), strict=True):
        for place, point in {
            "center": camera.point(0.02, 0.01),
            "top_left": camera.point(-0.34, -0.22, widening=1.5),
        }.items():
            noise = random.normal(0.01, 0.002, hot.shape)
            camera.save(f"point_{place}_{tag}.png", gain * point + hot + noise)
        camera.save(f"dark_{tag}.png", hot + random.normal(0.01, 0.002, hot.shape))
    psfs = camera.measure().psfs

    assert (psfs["top-left"].x, psfs["top-left"].y) == pytest.approx((0.16, 0.207), abs=0.005)
    for spread, widening in ((psfs["centre"], 1), (psfs["top-left"], 1.5)):
        offsets = (np.arange(spread.side) - spread.side // 2) * spread.pitch
        along = np.exp(-((offsets / camera.sigma / widening) ** 2) / 2)
        assert np.abs(spread.kernel[1] - np.outer(along, along) / along.sum() ** 2).sum() < 0.06
        assert spread.mtf50.value == pytest.approx(camera.mtf50 / widening, rel=0.04)


def test_the_size_of_the_source_is_not_taken_for_blur(make_camera):
    camera = make_camera(sigma=0.003, width=640)
    spots = [(x, y) for x in np.arange(-5, 6) / 1e3 for y in np.arange(-5, 6) / 1e3]
    light = sum(camera.point(x, y) for x, y in spots if np.hypot(x, y) < 0.0051)
    camera.save("point-centre.png", 0.8 * light / light.max())
    assert camera.measure().psfs["centre"].mtf50.value == pytest.approx(camera.mtf50, rel=0.05)


def test_a_wrongly_stated_exposure_is_noticed(camera):
    camera.save("point-centre_1ms.png", 0.5 * camera.point())
    camera.save("point-centre_16ms.png", 2 * camera.point())
    with pytest.warns(InputWarning, match="are 4 times apart, not 16"):
        assert camera.measure().psfs["centre"].mtf50.value == pytest.approx(camera.mtf50, rel=0.04)


def test_transmittance_and_colour_allow_for_exif_exposures(camera):
    for name, seconds, iso, colour in (
        ("white.jpg", 0.02, 200, (0.8, 0.72, 0.48)),
        ("white-bare.jpg", 0.01, 100, (0.5, 0.6, 0.6)),
    ):
        exif = Image.Exif()
        exif[ExifTags.IFD.Exif] = {
            ExifTags.Base.ExposureTime: seconds,
            ExifTags.Base.ISOSpeedRatings: iso,
        }
        camera.save(name, camera.even(*colour), exif=exif)
    profile = camera.measure()
    assert profile.transmittance_rgb == pytest.approx((0.4, 0.3, 0.2), rel=0.025)
    assert profile.colour_shift == pytest.approx((4 / 3, 2 / 3), rel=0.03)


def test_whites_that_auto_exposure_made_alike_measure_nothing(camera):
    for name in ("white.png", "white-bare.png"):
        camera.save(name, camera.even(0.18))
    with pytest.warns(InputWarning, match="Lock the exposure"):
        assert camera.measure().transmittance is None


def test_clipping_is_told_and_kept_in_the_profile(camera):
    camera.save("edge.png", 2 * camera.edge())
    camera.save("disc.png", 2 * camera.disc())
    camera.save("point-centre.png", 5 * camera.point())
    with pytest.warns(InputWarning, match="clipped"):
        profile = camera.measure()
    names = [message.partition(":")[0] for message in profile.warnings]
    assert names == ["edge", "disc", "point-centre"]
    assert not profile.psfs


def test_every_problem_is_listed_at_once_and_nothing_is_written(camera):
    (camera.folder / "disc.png").rename(camera.folder / "edge.png")
    (camera.folder / "white.jpg").write_text("not a picture")
    camera.save("point-centre.png", np.random.default_rng(0).random(camera.x.shape) / 50)
    camera.save("point-top-left.png", camera.edge())
    camera.save("point-top-right.png", camera.point()[:200] / 2)
    with pytest.raises(InputError) as refusal:
        camera.measure()
    for problem in (
        "disc: is missing",
        "edge.png: no straight edge",
        "white.jpg: not a readable image",
        "point-centre.png: no single point",
        "point-top-left.png: no single point",
        "point-top-right.png: is 320 x 200",
    ):
        assert problem in str(refusal.value)
    assert list(camera.folder.parent.iterdir()) == [camera.folder]


@pytest.mark.parametrize("kind", ["black", "white", "shaded", "noise"])
def test_pictures_of_nothing_are_refused(camera, kind):
    light = {
        "black": camera.even(0),
        "white": camera.even(1),
        "shaded": 0.8 - camera.x**2 - camera.y**2,
        "noise": np.random.default_rng(0).random(camera.x.shape),
    }[kind]
    for name in ("edge.png", "disc.png", "point-centre.png"):
        camera.save(name, light)
    with pytest.raises(InputError, match=r"(?s)no straight edge.*no black disc.*no single point"):
        camera.measure()


@pytest.mark.parametrize("name", ["camera.json", "camera.plots.png"])
def test_no_file_of_the_user_is_replaced(camera, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="would replace"):
        veilcam.calibrate(camera.folder, out=tmp_path / "camera.json")
    assert (tmp_path / name).read_text() == "{}"


def test_retakes_are_fused_only_if_the_camera_stayed_put(camera):
    camera.save("edge (2).png", 0.7 * camera.edge())
    assert camera.measure().mtf50.value == pytest.approx(camera.mtf50, rel=0.02)
    camera.save("edge (2).png", camera.edge(shift=0.01))
    with pytest.raises(InputError, match="same place"):
        veilcam.calibrate(camera.folder, out=camera.profile.with_stem("moved"))

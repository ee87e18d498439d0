"""The steps after the sensor: the codec against PyAV's own files, and motion against NumPy."""

import io

import av
import numpy as np
import pytest
import torch
from scipy import ndimage

import veilcam
from veilcam.core.errors import InputError
from veilcam.media import Frame, resize
from veilcam.optics import create_optic
from veilcam.optics.processing._h264 import RoundTrip


@pytest.fixture(scope="module")
def clip():
    """Six seconds at 10 frames a second, of a texture that drifts and changes."""
    draws = np.random.default_rng(0).normal(size=(60, 64, 96, 1))
    smooth = ndimage.gaussian_filter(draws, (1, 1.5, 1.5, 0))
    return np.float32((0.5 + 0.15 * smooth / smooth.std()).clip(0, 1) * [1, 0.9, 0.8])


def psnr(found, truth):
    return -10 * np.log10(np.mean((found - truth) ** 2))


def through_a_file(levels, kbps):
    with av.open(file := io.BytesIO(), "w", format="mp4") as container:
        stream = container.add_stream("libx264", 10, {"tune": "zerolatency", "threads": "1"})
        stream.height, stream.width, stream.bit_rate = *levels.shape[1:3], 1000 * kbps
        for frame in [*(av.VideoFrame.from_ndarray(pixels, "rgb24") for pixels in levels), None]:
            container.mux(stream.encode(frame))
    with av.open(io.BytesIO(file.getvalue())) as container:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode()]) / 255


def test_the_stream_has_its_rate_and_the_quality_of_pyavs_own_file(clip, record):
    levels, qualities = np.uint8(np.rint(clip * 255)), []
    for kbps in (15, 40, 100):
        codec = RoundTrip(64, 96, 10, kbps)
        decoded = np.stack([codec(frame) for frame in levels]) / 255
        assert 8 * codec.bytes_sent / 6000 == pytest.approx(kbps, rel=0.2)
        recorded = record(create_optic(f"h264:kbps={kbps}"), clip)
        np.testing.assert_allclose(recorded, decoded, atol=1e-6)
        qualities.append(psnr(recorded, clip))
        assert qualities[-1] == pytest.approx(psnr(through_a_file(levels, kbps), clip), abs=2)
    assert np.diff(qualities).min() > 2


def test_on_shrunk_frames_the_rate_falls_with_the_root_of_the_width(clip, record):
    optic = create_optic("h264:kbps=120")
    shrunk = record(optic.at_source_width(16 * 96), clip[:8])
    np.testing.assert_array_equal(shrunk, record(create_optic("h264:kbps=30"), clip[:8]))
    assert psnr(shrunk, clip[:8]) < psnr(record(optic, clip[:8]), clip[:8]) - 3


@pytest.mark.parametrize("size", [(1, 1), (7, 9), (33, 20)])
@pytest.mark.parametrize("times", [[0.0], [0.5, 0.51, 0.9, 3.0], [0.0, 1000.0]])
def test_any_size_and_times_are_kept(size, times):
    pixels = np.full((*size, 3), [0.7, 0.5, 0.2], np.float32)
    frames = list(create_optic("clean+h264").record(Frame(time, pixels) for time in times))
    assert [frame.time for frame in frames] == times
    for frame in frames:
        np.testing.assert_allclose(frame.pixels, pixels, atol=0.012)


def test_the_codec_follows_the_sensor_and_passes_gradients_straight_through(clip):
    frames = torch.tensor(clip[:4]).movedim(3, 1).requires_grad_()
    plain = veilcam.CameraModel("film:layers=1")(frames, seed=0)
    coded = veilcam.CameraModel("film:layers=1+h264:kbps=50")(frames, seed=0)
    assert torch.equal(coded, veilcam.CameraModel("h264:kbps=50")(plain))
    assert not torch.equal(coded, plain)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), frames) for y in (plain, coded)))


@pytest.mark.parametrize("spec", ["film+h264:kbps=20", "sensor:pixels=6"])
def test_a_smaller_recording_is_the_whole_one_resized(spec, clip):
    optic, frames = create_optic(spec), [Frame(n / 10, pixels) for n, pixels in enumerate(clip[:3])]
    small = optic.record_resized(frames, (16, 24))
    for found, whole in zip(small, optic.record(frames), strict=True):
        np.testing.assert_array_equal(found.pixels, resize(whole.pixels, 16, 24))


def test_differences_are_numpys_across_batches(clip, record):
    change = np.diff(clip, axis=0, prepend=clip[:1])
    fine = record(create_optic("difference:limit=1,levels=4001"), clip)
    np.testing.assert_allclose(2 * fine - 1, change, atol=3e-4)
    coarse = record(create_optic("difference:limit=0.125,levels=3"), clip)
    np.testing.assert_array_equal(2 * coarse - 1, np.sign(change) * (np.abs(change) > 0.0625))


def test_a_slow_change_adds_up_to_an_event(record):
    logs = np.log(0.2) + np.array([0, 0.06, 0.12, 0.18, 0.2, 0.1, 0])
    coded = 1.055 * (np.exp(logs) - 0.01) ** (1 / 2.4) - 0.055
    frames = np.float32(coded)[:, None, None, None] * np.ones((200, 200, 3), np.float32)
    assert list(record(create_optic("events"), frames)[:, 0, 0, 0]) == [0.5] * 3 + [1, 0.5, 0.5, 0]


@pytest.mark.parametrize("spec", ["film+difference", "sensor:grey=1+events"])
def test_the_first_frame_is_blank_and_a_still_is_refused(spec, clip, record):
    assert (record(create_optic(spec), clip[:2])[0] == 0.5).all()
    with pytest.raises(InputError, match="still"):
        record(create_optic(spec), clip[:1])


def test_solvers_invert_what_precedes_a_codec_and_refuse_motion(clip, tmp_path):
    source, recorded, out = (tmp_path / f"{name}.npy" for name in ("in", "recorded", "out"))
    np.save(source, clip[:2])
    veilcam.simulate(source, recorded, spec := "blur:sigma=2+h264:kbps=2000")
    veilcam.reconstruct(recorded, out, spec, "wiener")
    assert psnr(np.load(out), clip[:2]) > psnr(np.load(recorded), clip[:2]) + 2
    with pytest.raises(InputError, match="does not apply"):
        veilcam.reconstruct(recorded, tmp_path / "other.npy", "film+events", "tv")


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("single-pixel+h264", "Leave h264 out"),
        ("h264+film", "film cannot follow h264"),
        ("sensor+single-pixel", "cannot follow sensor"),
        ("h264+events", "cannot follow"),
        ("difference+events", "cannot follow"),
        ("h264:kbps=0", "kbps"),
        ("difference:levels=4", "odd"),
    ],
)
def test_a_camera_that_cannot_exist_is_refused(spec, cause):
    with pytest.raises(InputError, match=cause):
        create_optic(spec)

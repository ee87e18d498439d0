"""The patterns against SciPy and NumPy, and the recording."""

import json

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import linalg, ndimage

from veilcam import InputError
from veilcam.optics import create_optic, sensing_matrix, simulate

BASES = ["speckle", "hadamard", "hadamard,order=cake-cutting", "fourier", "haar", "haar,key=1"]
QUIET = "noise=0,gain=0,offset=0,drift=0"


def camera(size, count, basis, seed=0):
    return create_optic(f"single-pixel:size={size},patterns={count},basis={basis}", seed=seed)


def matrix(size, count, basis, seed=0):
    optic = camera(size, count, basis, seed)
    return sensing_matrix(optic, size, size, torch.device("cpu")).flatten(1).numpy()


def sign_changes(rows):
    return (np.diff(np.sign(rows)) != 0).sum(-1)


def test_sequency_order_is_scipys_hadamard_matrix_by_sign_changes():
    rows = linalg.hadamard(64)
    expected = rows[sign_changes(rows).argsort()] / 8
    np.testing.assert_allclose(matrix(8, 64, "hadamard,order=sequency"), expected, atol=1e-6)


def test_cake_cutting_rises_in_pieces_and_zig_zag_in_sign_changes():
    cake = matrix(8, 64, "hadamard,order=cake-cutting").reshape(-1, 8, 8)
    pieces = [ndimage.label(pattern > 0)[1] + ndimage.label(pattern < 0)[1] for pattern in cake]
    assert pieces == sorted(pieces) and pieces[-1] == 64
    zig_zag = matrix(8, 10, "hadamard").reshape(-1, 8, 8)
    assert sign_changes(zig_zag[:, 0]).tolist() == [0, 1, 0, 0, 1, 2, 3, 2, 1, 0]
    assert sign_changes(zig_zag[:, :, 0]).tolist() == [0, 0, 1, 2, 1, 0, 0, 1, 2, 3]


def test_fourier_readings_are_numpys_lowest_frequencies(noise):
    scene = noise(1, 1, 9, 9)
    spectrum = np.fft.fft2(scene[0, 0].numpy(), norm="ortho")
    lowest = np.array([spectrum[0, 1], spectrum[1, 0]], complex).view(float) * 2**0.5
    found = camera(9, 5, "fourier").transmit(scene)[0]
    np.testing.assert_allclose(found, [spectrum[0, 0].real, *lowest], atol=1e-5)


@pytest.mark.parametrize(("wavelet", "sign"), [("rising", -1), ("falling", 1)])
def test_haar_readings_are_sums_and_differences_in_mallats_layout(wavelet, sign, noise):
    scene = noise(1, 1, 8, 8)
    layout = scene[0, 0].numpy().copy()
    for side in (8, 4):
        for part in (layout[:side, :side], layout[:side, :side].T):
            part[:] = np.vstack([part[::2] + part[1::2], sign * (part[::2] - part[1::2])]) / 2**0.5
    optic = camera(8, 64, f"haar,levels=2,wavelet={wavelet}")
    expected = optic.bucket.library.from_layout(layout[None])
    np.testing.assert_allclose(optic.transmit(scene), expected, atol=1e-5)


@pytest.mark.parametrize("basis", BASES[1:])
@pytest.mark.parametrize("size", [2, 7, 10])
def test_a_basis_of_any_size_is_orthonormal_with_zero_mean_after_its_first(basis, size):
    rows = matrix(size, size**2, basis)
    np.testing.assert_allclose(rows @ rows.T, np.eye(size**2), atol=1e-5)
    np.testing.assert_allclose(rows[1:].sum(1), 0, atol=1e-5)


def test_hadamard_patterns_of_the_papers_size_have_two_levels():
    np.testing.assert_allclose(np.abs(matrix(320, 40, "hadamard")), 1 / 320, rtol=1e-5)


def test_speckle_is_the_bits_of_its_seed():
    words = np.random.PCG64([5, 0]).random_raw(6).astype("<u8")
    bits = np.unpackbits(words.view(np.uint8)).reshape(3, 128)[:, :81]
    np.testing.assert_allclose(matrix(9, 3, "speckle", seed=5), (2.0 * bits - 1) / 9, rtol=1e-6)


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("shape", [(12, 17), (70, 90)])
def test_transmission_is_the_matrix_on_pillows_resampling(basis, shape, noise):
    scene, rows, optic = noise(1, 1, *shape), matrix(50, 300, basis), camera(50, 300, basis)
    square = Image.fromarray(scene[0, 0].numpy()).resize((50, 50), Image.Resampling.BILINEAR)
    readings = optic.transmit(scene)
    np.testing.assert_allclose(readings[0], rows @ np.ravel(square), atol=1e-4)
    np.testing.assert_allclose(
        optic.adjoint(readings).ravel(), readings[0].numpy() @ rows, atol=1e-4
    )


@pytest.mark.parametrize("basis", BASES)
def test_fewer_patterns_give_the_start_of_the_same_readings(basis, noise, record):
    clip = noise(3, 9, 11, 3)
    few, many = (record(camera(12, count, basis), clip) for count in (17, 100))
    np.testing.assert_allclose(few, many[:, :17], atol=1e-5)


def test_readings_are_of_linear_luminance(record):
    green = np.full((1, 5, 6, 3), (0, 0.5, 0), np.float32)
    [[reading]] = record(camera(10, 1, f"hadamard,{QUIET}"), green)
    assert reading == pytest.approx(10 * 0.7152 * 0.21404, rel=1e-4)


def test_each_error_has_its_size_and_its_rhythm(noise, record):
    clip = noise(1, 8, 8, 3).expand(600, -1, -1, -1)
    ideal = record(camera(20, 400, f"speckle,{QUIET}"), clip)
    noisy, gained, shifted, drifting = (
        record(camera(20, 400, "speckle," + QUIET.replace(f"{key}=0", f"{key}=0.1")), clip)
        for key in ("noise", "gain", "offset", "drift")
    )
    assert (noisy - ideal).std(0).mean() == pytest.approx(0.1, rel=0.02)
    for fixed in (gained / ideal, shifted - ideal):
        assert fixed.std(1).mean() == pytest.approx(0.1, rel=0.15) and fixed.std(0).max() < 1e-3
    lamp = (drifting * ideal).sum(1) / (ideal**2).sum(1)
    assert (lamp.min(), lamp.max()) == pytest.approx((0.9, 1.1), abs=1e-3)


def test_own_masks_are_modulated_with_their_complements(tmp_path, noise):
    masks, scene = (noise(30, 6, 6) < 0.5).numpy(), noise(1, 1, 6, 6, seed=1)
    np.save(tmp_path / "masks.npy", masks)
    spec = f"single-pixel:size=6,patterns=20,file={tmp_path / 'masks.npy'}"
    lit, rest = ((shown[:20] * scene[0].numpy()).sum((1, 2)) for shown in (masks, ~masks))
    np.testing.assert_allclose(create_optic(spec).transmit(scene)[0], (lit - rest) / 6, atol=1e-5)
    alone = create_optic(f"{spec},complementary=0").transmit(scene)[0]
    np.testing.assert_allclose(alone, lit / masks[0].sum() ** 0.5, atol=1e-5)
    with pytest.raises(InputError, match=r"masks.npy.*\(30, 6, 6\).*31 rows"):
        create_optic(spec.replace("patterns=20", "patterns=31"))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("single-pixel+film", "Put it last"),
        ("single-pixel:size=10", "2000 patterns .* 100 pixels"),
        ("single-pixel:order=zig-zag", "basis=hadamard"),
        ("single-pixel:levels=2", "basis=haar"),
        ("single-pixel:basis=file", "file=PATH"),
        ("single-pixel:patterns=100000", "512 MB"),
        ("single-pixel:dark=none.csv", "none.csv: no such file"),
    ],
)
def test_a_bad_spec_names_its_fix(spec, cause):
    with pytest.raises(InputError, match=cause):
        create_optic(spec)


def test_simulate_writes_readings_with_their_basis_and_nothing_else(tmp_path, noise):
    clip, spec = noise(70, 6, 9, 3), f"single-pixel:size=8,patterns=20,basis=hadamard,{QUIET}"
    np.save(tmp_path / "clip.npy", clip.round())
    for name in ("out.mp4", "out"):
        with pytest.raises(InputError, match=r"Name a \.npy"):
            simulate(tmp_path / "clip.npy", tmp_path / name, spec)
    simulate(tmp_path / "clip.npy", tmp_path / "out.npy", spec)
    written, stored = np.load(tmp_path / "out.npy"), json.loads((tmp_path / "out.json").read_text())
    expected = create_optic(spec).transmit(clip.round().permute(0, 3, 1, 2))
    np.testing.assert_allclose(written, expected, atol=1e-5)
    assert written.dtype == np.float32
    assert (stored["basis"], stored["order"], len(stored["times"])) == ("hadamard", "zig-zag", 70)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("side", [12, 70])
def test_cuda_has_the_same_patterns(basis, side, noise):
    optic, scene = camera(50, 300, basis), noise(2, 3, side, side)
    here, there = (optic.adjoint(optic.transmit(light)).cpu() for light in (scene, scene.cuda()))
    torch.testing.assert_close(there, here, atol=1e-4, rtol=1e-4)

"""A real single-pixel camera's files, and their calibration."""

import numpy as np
import pytest
import torch
from scipy.io import savemat

from veilcam import InputError, InputWarning
from veilcam.optics import create_optic, dark_noise, read_readings, sensing_matrix

SPEC = "single-pixel:size=4,patterns=4"
VALUES = np.array([[1.5, -2, 30, 4.25], [5, 6.5, -7, 8], [9, 1, 2, 0.5]])


def read(path, spec=SPEC):
    return np.stack([frame.pixels for frame in read_readings(path, create_optic(spec))])


def rows_of(spec):
    return sensing_matrix(create_optic(spec), 4, 4, torch.device("cpu")).flatten(1).double().numpy()


def saved(folder, **arrays):
    """The keys that name them."""
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    return "".join(f",{name}={folder / name}.npy" for name in arrays)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2,30,4.25\n5,6.5,-7,8\n9,1,2,.5",
        "\ufeffRun 3;;;\r\na;b;c;d\r\n1,5;-2;30;4,25\r\n;;;\r\n5;6,5;-7;8\r\n9;1;2;0,5\r\n",
        ",0,1,2,3\n0,1.5,-2,30,4.25\n1,5,6.5,-7,8\n2,9,1,2,0.5\n",
        "0,1,2,3\n1.5,-2,30,4.25\n5,6.5,-7,8\n9,1,2,0.5\n",
        "# counts\n  1.5e0  -2  30 4.25\n 5 6.5 -7 8\n9 1 2 0.5\n",
    ],
)
def test_tables_as_people_save_them(text, tmp_path):
    (tmp_path / "a.csv").write_bytes(text.encode())
    np.testing.assert_array_equal(read(tmp_path / "a.csv"), VALUES)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"5,2,3,4\n5,2,3\n", "line 2: 3 cells"),
        ("a.csv", b"5,,3,4\n5,2,3,4\n", "line 1: ''"),
        ("a.csv", b"NA,,NA,4\n5,2,3,4\n", "line 1: 'NA'"),
        ("a.csv", b",0,1,2\n0,5,2,7\n", "1 x 3.* 4 patterns"),
        ("a.csv", b"1.234;2;3;4\n", "'1.234'"),
        ("a.csv", b"7,5\n2,25\n3,5\n4,5\n", "one number or two"),
        ("a.csv", b"5,2,3,4,5,6,7,8\n", "1 x 8.* 4 patterns"),
        ("a.csv", b"", "no rows"),
        ("a.csv", b"\xff\xfe1\x00", "UTF-8"),
        ("a.mat", b"MATLAB", "save -v7"),
        ("a.npy", b"1,2,3,4", "numpy.save"),
        ("a.png", b"", r"\.npy, \.csv or \.mat"),
    ],
)
def test_a_bad_file_names_its_cause(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(tmp_path / name)


def test_nan_is_refused(tmp_path):
    saved(tmp_path, a=np.where(VALUES == 8, np.nan, VALUES))
    with pytest.raises(InputError, match="frame 2 holds NaN"):
        read(tmp_path / "a.npy")


def test_a_matlab_variable_is_named_or_the_only_one_that_fits(tmp_path):
    savemat(tmp_path / "one.mat", {"y": VALUES, "n": 4, "note": "text"})
    savemat(tmp_path / "two.mat", {"y": VALUES, "z": -VALUES, "columns": VALUES.T})
    np.testing.assert_array_equal(read(tmp_path / "one.mat"), VALUES)
    np.testing.assert_array_equal(read(tmp_path / "two.mat:z"), -VALUES)
    with pytest.warns(InputWarning, match="columns"):
        np.testing.assert_array_equal(read(tmp_path / "two.mat:columns"), VALUES)
    for name, cause in (("two.mat", "y and z.*two.mat:y"), ("two.mat:w", "one of y, z")):
        with pytest.raises(InputError, match=cause):
            read(tmp_path / name)


def test_a_fourier_layout_must_be_zero_where_nothing_was_measured(tmp_path, noise):
    spec, scene = "single-pixel:size=4,patterns=5,basis=fourier", noise(4, 4).numpy()
    spectrum = np.fft.fft2(scene, norm="ortho")
    frequency = np.abs(np.fft.fftfreq(4, 1 / 4))
    saved(tmp_path, whole=spectrum, part=spectrum * (frequency[:, None] + frequency <= 1))
    found = read(tmp_path / "part.npy", spec)[0]
    np.testing.assert_allclose(found, rows_of(spec) @ scene.ravel(), atol=1e-5)
    with pytest.raises(InputError, match="zero beyond"):
        read(tmp_path / "whole.npy", spec)


@pytest.mark.parametrize("basis", ["speckle", "haar"])
def test_raw_pairs_lose_their_gains_offsets_and_lamp(basis, tmp_path):
    spec, random = f"single-pixel:size=4,patterns=8,basis={basis}", np.random.default_rng(0)
    rows, scenes = rows_of(spec), random.random((3, 16))
    masks = (1 + rows / np.abs(rows).max(1, keepdims=True)) / 2
    shown = np.stack([masks, 1 - masks], 1).reshape(16, 16)
    gains, offsets = random.uniform(-120, -80, 16), random.uniform(500, 900, 16)
    lamp = np.linspace(0.8, 1.2, 8).repeat(2)
    saved(tmp_path, raw=gains * lamp * (scenes @ shown.T) + offsets)
    keys = saved(tmp_path, dark=offsets, reference=gains * shown.sum(1) + offsets)
    found = read(tmp_path / "raw.npy", f"{spec},pairs=1{keys}")
    np.testing.assert_allclose(found, scenes @ rows.T, atol=1e-5)


def test_differences_take_a_common_gain_and_a_drifting_offset(tmp_path):
    spec = f"{SPEC},basis=hadamard"
    drift = 10 + 6 * (np.arange(3)[:, None] + np.linspace(0, 1, 4)) / 3
    saved(tmp_path, raw=50 * VALUES + drift)
    keys = saved(tmp_path, dark=[10] * 4, dark_after=[16] * 4, reference=[210, 10, 10, 10])
    np.testing.assert_allclose(read(tmp_path / "raw.npy", spec + keys), VALUES, atol=1e-5)
    saved(tmp_path, reference=[10] * 4)
    with pytest.raises(InputError, match=r"reference\.npy: shows no light"):
        read(tmp_path / "raw.npy", spec + keys)


def test_dark_frames_give_the_noises_covariance(tmp_path):
    covariance = np.diag([1.0, 4, 0.25, 2]) + 1
    dark = np.random.default_rng(0).multivariate_normal([7] * 4, covariance, 4000)
    variances, shared = dark_noise(create_optic(SPEC + saved(tmp_path, dark=dark)))
    np.testing.assert_allclose(np.diag(variances) + shared.T @ shared, covariance, rtol=0.12)


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (",0,1,2,3\n0,1.5,-2,30,4.25\n", ""),
        (",0\n0,1.5\n1,-2\n2,30\n3,4.25\n", ""),
        (",0,1\n0,7,1\n1,1,9\n2,121,1\n3,18,1\n", ",pairs=1"),
    ],
)
def test_one_frame_as_pandas_saves_it(text, keys, tmp_path):
    (tmp_path / "a.csv").write_text(text)
    np.testing.assert_array_equal(read(tmp_path / "a.csv", SPEC + keys), VALUES[:1])


def test_either_half_of_a_fourier_layout_is_enough(tmp_path, noise):
    spec, scene = "single-pixel:size=4,patterns=16,basis=fourier", noise(4, 4).numpy()
    saved(tmp_path, half=np.fft.fft2(scene, norm="ortho") * [1, 1, 1, 0])
    found = read(tmp_path / "half.npy", spec)[0]
    np.testing.assert_allclose(found, rows_of(spec) @ scene.ravel(), atol=1e-5)


def test_raw_pairs_of_a_faint_mask_stay_in_proportion(tmp_path, noise):
    masks, scene = (noise(4, 16) < 0.5).double().numpy(), noise(16, seed=1).numpy()
    masks[1] = 0.4 + 0.2 * masks[1]
    spec = SPEC + saved(tmp_path, file=masks)
    saved(tmp_path, raw=np.stack([masks @ scene, (1 - masks) @ scene], 1))
    found = read(tmp_path / "raw.npy", f"{spec},pairs=1")[0]
    np.testing.assert_allclose(found, rows_of(spec) @ scene, atol=1e-5)


def test_dark_frames_that_do_not_fit_are_refused_before_any_work(tmp_path):
    with pytest.raises(InputError, match=r"dark\.npy.*3 x 7"):
        create_optic(SPEC + saved(tmp_path, dark=np.zeros((3, 7))))

"""What every registered optic must do, and the specs and files around them."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from veilcam._errors import InputError
from veilcam.media import Frame, read_frames
from veilcam.optics import ELEMENTS, create_optic, simulate


@pytest.fixture(scope="module", params=[*ELEMENTS, "film:layers=1+film:layers=30"])
def spec(request, tmp_path_factory):
    if request.param != "psf":
        return request.param
    file = tmp_path_factory.mktemp("psf") / "a+b, c.npy"
    np.save(file, np.outer(*[[1, 3, 9, 3, 1]] * 2))
    return f"psf:file={file},span=0.1"


@settings(derandomize=True, max_examples=15, deadline=None)
@given(height=st.integers(1, 70), width=st.integers(1, 70))
def test_transmission_is_linear_and_makes_no_light(spec, height, width):
    transmit = create_optic(spec).transmit
    a, b = torch.rand(2, 1, 3, height, width, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(transmit(2 * a - b), 2 * transmit(a) - transmit(b))
    flat = transmit(torch.ones_like(a))
    assert flat.shape == a.shape
    assert 0 < flat.min() <= flat.max() <= 1 + 1e-5


def test_a_point_stays_in_place(spec):
    scene = torch.zeros(1, 3, 45, 63)
    scene[..., 15, 40] = 1
    peak = np.unravel_index(create_optic(spec).transmit(scene)[0, 1].numpy().argmax(), (45, 63))
    assert np.abs(np.subtract(peak, (15, 40))).max() <= 1


def test_the_resolved_spec_rebuilds_the_same_hardware(spec):
    optic = create_optic(spec, seed=7)
    assert create_optic(optic.spec, seed=8) == optic


def test_recording_streams(spec):
    def endless():
        for index in range(10**9):
            yield Frame(index / 10, np.full((90, 160, 3), 0.5, np.float32))

    frame = next(create_optic(spec).record(endless()))
    assert frame.pixels.shape == (90, 160, 3)
    assert frame.pixels.dtype == np.float32


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("flim", "'flim' is unknown"),
        ("", "is unknown"),
        ("film:10", "not key=value"),
        ("film:layer=10", "takes .*layers"),
        ("film:layers=-1", "layers: .*greater"),
        ("film:layers=2.5", "layers: .*integer"),
        ("film:age_days=nan", "finite"),
        ("film:layers=1,layers=2", "twice"),
    ],
)
def test_a_bad_spec_names_its_cause(spec, cause):
    with pytest.raises(InputError, match=cause):
        create_optic(spec)


def test_specs_may_have_spaces_and_exponents():
    assert create_optic(" film: layers = 8, electrons=1e+4 ") == create_optic(
        "film:electrons=10000,layers=8"
    )


@pytest.fixture
def clip(tmp_path):
    frames = np.random.default_rng(0).random((4, 21, 33, 3), np.float32)
    np.save(tmp_path / "clip.npy", frames)
    return tmp_path / "clip.npy"


def test_simulate_writes_the_frames_and_their_settings(clip, tmp_path):
    simulate(clip, tmp_path / "same.npy", "clean")
    np.testing.assert_array_equal(np.load(tmp_path / "same.npy"), np.load(clip))

    simulate(clip, tmp_path / "film.npy", "film:layers=8", seed=3)
    simulate(clip, tmp_path / "video.mkv", "film:layers=8", seed=3)
    stored = json.loads((tmp_path / "film.json").read_text())
    assert (stored["format"], stored["spec"]) == (1, "film:layers=8")
    assert "seed=3" in stored["resolved_spec"]
    decoded = [frame.pixels for frame in read_frames(tmp_path / "video.mkv")]
    np.testing.assert_allclose(decoded, np.load(tmp_path / "film.npy"), atol=1e-3)


def test_simulate_replaces_neither_its_input_nor_a_foreign_json(clip, tmp_path):
    (tmp_path / "notes.json").write_text('{"mine": 1}')
    for output in (clip, tmp_path / "notes.npy"):
        with pytest.raises(InputError, match="replace"):
            simulate(clip, output, "film")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clip.npy", "notes.json"]

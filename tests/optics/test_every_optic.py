"""What every registered optic must do, and the specs and files around them."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, signal, sparse

from veilcam.core.errors import InputError
from veilcam.formats import PhaseMask
from veilcam.media import Frame, read_frames
from veilcam.optics import CameraModel, create_optic, linear_physics, simulate
from veilcam.optics._optic import clip_seed
from veilcam.optics._registry import ELEMENTS

CHAINS = [
    "film:layers=1+film:layers=30",
    "blur:sigma=1+dypp+lowres:factor=2",
    "sensor:pixels=40+difference+h264",
]
BUCKETS = [
    "film+single-pixel:size=16,patterns=90",
    *(
        f"single-pixel:size=14,patterns=90,basis={basis}"
        for basis in ("hadamard", "fourier", "haar")
    ),
]
CONVOLUTIONS = {"psf", "coded-aperture", "diffuser", "dypp", "zernike"}
CONDITIONS = {"low-light", "backlight", "moving-background", "shake", "objects"}
WITHOUT_A_KEY = {"clean", "captured", "blur", "lowres", "zernike", "filter"} | CONDITIONS
WITHOUT_A_KEY |= {"sensor", "difference", "events", "h264", "sensor+difference+h264"}


@pytest.fixture(scope="module", params=[*ELEMENTS, *CHAINS, *BUCKETS])
def spec(request, tmp_path_factory):
    if request.param == "profile":
        return f"profile:file={request.getfixturevalue('profile_file')}"
    if request.param == "single-pixel":
        return "single-pixel:size=20,patterns=90"
    if request.param == "zernike":
        file = tmp_path_factory.mktemp("mask") / "mask.json"
        PhaseMask(terms_um=[0, 0, 0, 8, 2]).save(file)
        return f"zernike:file={file}"
    if request.param != "psf":
        return request.param
    file = tmp_path_factory.mktemp("psf") / "a+b, c.npy"
    np.save(file, np.outer(*[[1, 3, 9, 3, 1]] * 2))
    return f"psf:file={file},span=0.1"


@pytest.fixture
def name(spec):
    return "+".join(element.name for element in create_optic(spec).elements)


@pytest.fixture
def imaging(spec):
    if not create_optic(spec).imaging:
        pytest.skip("its readings are no picture")


def scene_shape(optic, channels, height, width):
    """The adjoint of a single-pixel camera leads to a grey scene of its own size."""
    return (channels, height, width) if optic.imaging else (1, optic.bucket.size, optic.bucket.size)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(height=st.integers(1, 70), width=st.integers(1, 70), channels=st.sampled_from([1, 3]))
def test_transmission_is_linear_and_makes_no_light(spec, height, width, channels):
    transmit = create_optic(spec).transmit
    a, b = torch.rand(2, 1, channels, height, width, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(transmit(2 * a - b), 2 * transmit(a) - transmit(b))
    if not create_optic(spec).imaging:
        return
    flat = transmit(torch.ones_like(a))
    assert flat.shape == a.shape
    assert 0 < flat.min() <= flat.max() <= 1 + 1e-5


def test_an_even_field_keeps_the_stated_share_of_its_light(spec, name, imaging):
    if name == "profile":
        pytest.skip("its share is measured, and tested with the profile")
    shares = {"film": 0.92**10, "film+film": 0.92**31, "coded-aperture": 0.5}
    # A tenth of DyPP's rays miss the sensor.
    share, slack = (0.9, 0.05) if "dypp" in name else (shares.get(name, 1.0), 0.02)
    middle = create_optic(spec).transmit(torch.ones(1, 3, 55, 75))[..., 27, 37].mean()
    assert middle == pytest.approx(share, rel=slack)


def test_a_point_stays_in_place(spec, name, imaging):
    scene = torch.zeros(24 if "dypp" in name else 1, 3, 45, 63)
    scene[..., 19, 35] = 1
    response = create_optic(spec).transmit(scene).mean((0, 1)).numpy()
    if name in ("coded-aperture", "diffuser"):
        # A pattern has no peak. It is the frame's size, so its edges move as the point does.
        rows, columns = (response > 0.05 * response.max()).nonzero()
        place = (rows.max() - 22, columns.min() + 31)
    else:
        place = ndimage.center_of_mass(response * (response > response.max() / 2))
    assert place == pytest.approx((19, 35), abs=1)


@pytest.mark.parametrize("channels", [1, 3])
def test_the_adjoint_is_the_transpose(spec, channels, noise):
    optic = create_optic(spec)
    x, other = noise(2, 2, *scene_shape(optic, channels, 23, 38)) - 0.5
    # Near A x, so that the product is no small difference of large numbers.
    y = optic.transmit(x + other / 2)
    forward, backward = (optic.transmit(x) * y).sum(), (x * optic.adjoint(y)).sum()
    assert abs(forward - backward) / abs(forward) < 1e-4


def test_gradients_agree_with_differences_even_after_use_in_inference_mode(spec, noise):
    optic = create_optic(spec)
    scenes = noise(2, 1, 3, 19, 27)
    measured = scenes if optic.imaging else noise(2, 1, optic.bucket.patterns)
    for apply, (x, step) in ((optic.transmit, scenes), (optic.adjoint, measured)):
        with torch.inference_mode():
            ahead, behind = (apply(x + sign * step).square().sum().item() for sign in (1, -1))
        scene = x.clone().requires_grad_()
        [gradient] = torch.autograd.grad(apply(scene).square().sum(), scene)
        assert (gradient * step).sum() == pytest.approx((ahead - behind) / 2, rel=1e-3)


def test_grey_is_the_luminance_of_the_same_scene_in_colour(spec, noise, imaging):
    optic, grey = create_optic(spec), noise(1, 1, 21, 33)
    red, green, blue = optic.transmit(grey.repeat(1, 3, 1, 1))[0]
    luminance = 0.2126 * red + 0.7152 * green + 0.0722 * blue
    torch.testing.assert_close(optic.transmit(grey)[0, 0], luminance)


def test_scipy_gives_the_same_from_the_responses_to_points(spec, name, noise, imaging):
    optic, scene = create_optic(spec), noise(3, 9, 14).numpy()

    def response(row, column):
        point = torch.zeros(1, 3, 9, 14)
        point[..., row, column] = 1
        return optic.transmit(point)[0].numpy()

    if name in CONVOLUTIONS:
        # Points in the four corners show every offset that stays within the frame.
        spread = np.zeros((3, 17, 27))
        for row, column in ((0, 0), (0, 13), (8, 0), (8, 13)):
            spread[:, 8 - row : 17 - row, 13 - column : 27 - column] = response(row, column)
        expected = [signal.convolve2d(*pair, "same") for pair in zip(scene, spread, strict=True)]
    else:
        matrices = np.stack([response(*place).reshape(3, -1) for place in np.ndindex(9, 14)], -1)
        expected = (sparse.block_diag(matrices) @ scene.ravel()).reshape(scene.shape)
    np.testing.assert_allclose(optic.transmit(torch.tensor(scene)[None])[0], expected, atol=1e-5)


def test_the_seed_fixes_the_recording_and_a_key_changes_the_hardware(spec, name, noise, record):
    optic, scene, clip = create_optic(spec), noise(1, 3, 45, 63), noise(2, 21, 33, 3)
    np.testing.assert_array_equal(record(optic, clip), record(create_optic(spec), clip))
    same = torch.equal(optic.transmit(scene), optic.rekeyed(1).transmit(scene))
    assert same == (name in WITHOUT_A_KEY)
    assert optic.fixed == ("dypp" not in name)


@pytest.mark.parametrize("channels", [1, 3])
def test_deepinvs_least_squares_solver_explains_the_measurement(spec, channels, noise):
    physics = linear_physics(spec, seed=1)
    scene = noise(1, *scene_shape(create_optic(spec), channels, 13, 18))
    measured = physics(scene)
    torch.testing.assert_close(measured, create_optic(spec, seed=1).transmit(scene))
    found = physics.A_dagger(measured)
    assert (physics(found) - measured).norm() < 0.01 * measured.norm()


def test_deepinvs_total_variation_solver_does_as_it_does_with_its_own_blur():
    from deepinv import optim, physics

    scene = torch.zeros(1, 1, 32, 32)
    scene[..., 10:20, 10:23] = 1
    spread = ndimage.gaussian_filter(signal.unit_impulse((17, 17), "mid"), 2, mode="constant")
    own = physics.BlurFFT((1, 32, 32), torch.tensor(spread).float()[None, None])
    blurred = own(scene)
    found, expected = (
        optim.HQS(
            data_fidelity=optim.L2(),
            prior=optim.TVPrior(n_it_max=30),
            lambda_reg=1e-3,
            stepsize=100.0,
            max_iter=8,
        )(blurred, operator)
        for operator in (linear_physics("blur:sigma=2"), own)
    )
    assert (found - expected).norm() < 0.1 * (blurred - expected).norm()
    assert (found - scene).norm() < (blurred - scene).norm()


def test_light_of_another_shape_is_refused():
    with pytest.raises(InputError, match="1 or 3"):
        create_optic("blur").transmit(torch.zeros(1, 8, 8, 3))


@pytest.mark.parametrize(
    ("spec", "hides"),
    [
        ("blur:sigma=50", False),  # of a frame that may be thousands of pixels wide
        ("blur:sigma=10,width=1920", False),
        ("blur:sigma=10,width=180", True),
        ("lowres:factor=50", False),
        ("lowres:factor=8,width=640", False),
        ("lowres:factor=16,width=180", True),
        ("dypp:amplitude_um=0.1", False),
        ("dypp", True),
    ],
)
def test_only_strong_settings_count_as_hiding_detail(spec, hides):
    assert create_optic(spec).hides_detail == hides


def test_the_resolved_spec_rebuilds_the_same_hardware(spec):
    optic = create_optic(spec, seed=7)
    assert create_optic(optic.spec, seed=8) == optic


def test_recording_streams(spec):
    def endless():
        for index in range(10**9):
            yield Frame(index / 10, np.full((90, 160, 3), 0.5, np.float32))

    frame = next(create_optic(spec).record(endless()))
    assert frame.pixels.shape == ((90,) if "single-pixel" in spec else (90, 160, 3))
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


def test_the_module_records_what_simulate_writes(spec, clip, tmp_path):
    simulate(clip, tmp_path / "out.npy", spec, seed=2)
    first, second, *_ = read_frames(clip)
    camera = CameraModel(spec, seed=2, fps=1 / (second.time - first.time))
    frames = torch.from_numpy(np.load(clip)).movedim(-1, 1).requires_grad_()
    recorded = camera(frames, seed=clip_seed(first, 2, clip.name))
    values = recorded.detach().movedim(1, -1)
    np.testing.assert_allclose(values, np.load(tmp_path / "out.npy"), atol=1e-6)
    recorded.square().sum().backward()
    assert frames.grad.isfinite().all() and frames.grad.any()


def test_the_modules_gradients_agree_with_differences(spec, noise):
    optic = create_optic(spec)
    if optic.steps:
        pytest.skip("gradients pass straight through its rounding")
    if optic.sensor:
        quiet = optic.elements[-1].model_copy(update={"noise": 0, "bits": 16})
        optic = type(optic)((*optic.elements[:-1], quiet))
    camera, (scene, step) = CameraModel(optic, fps=2), noise(2, 3, 3, 19, 27)
    scene = (0.3 + 0.3 * scene).requires_grad_()
    recorded = camera(scene, seed=0)
    ahead, behind = (camera(scene.detach() + sign * 0.02 * step, seed=0) for sign in (1, -1))
    # Clipped pixels are left out, as gradients pass straight through them.
    weights = (ahead - behind) * (recorded.detach() < 0.95)
    [gradient] = torch.autograd.grad((recorded * weights).sum(), scene)
    expected = ((ahead - behind) * weights).sum().item() / 0.04
    assert (gradient * step).sum().item() == pytest.approx(expected, rel=0.01)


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

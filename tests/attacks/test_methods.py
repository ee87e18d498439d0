import itertools
import pathlib

import huggingface_hub
import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from scipy import ndimage

from veilcam import InputError
from veilcam.attacks import METHODS, create_method, restore
from veilcam.attacks.reconstruction._restormer import build_restormer
from veilcam.media import Frame
from veilcam.optics import create_optic, to_linear, to_srgb

FILM = create_optic("film:layers=10")
SOLVING = [name for name in METHODS if name != "restormer" and METHODS[name].applies_to(FILM)]


def scene(height=48, width=64, shift=0):
    """Bars and blocks, mid-grey on average, so that auto-exposure changes little."""
    light = np.full((height, width, 3), 0.17, np.float32)
    light[:, : width // 5] = 0.02
    light[height // 6 : height // 2, width // 3 : -width // 8] = (0.5, 0.45, 0.4)
    for bar in range(3):
        light[-height // 3 : -2, width // 3 + 6 * bar + shift :][:, :3] = 0.02
    return to_srgb(torch.from_numpy(light)).numpy()


def clip(pictures):
    return [Frame(index / 10, picture) for index, picture in enumerate(pictures)]


def psnr(frame, picture):
    return -10 * np.log10(np.mean((frame.pixels - picture) ** 2))


def attack(spec, optic, pictures):
    measured = list(optic.record(clip(pictures)))
    return measured, list(create_method(spec, optic).rebuild(measured))


@pytest.mark.parametrize(
    ("optic", "method", "gain_db"),
    [
        ("film", "blind-wiener", 4),
        ("film", "deglare", 6),
        ("film", "wiener", 12),
        ("film", "richardson-lucy", 12),
        ("film", "tv", 14),
        ("blur:sigma=2", "wiener", 4),
        ("lowres:factor=4", "tv", 0.3),
        ("coded-aperture", "wiener", 10),
        ("diffuser", "richardson-lucy", 6),
        ("diffuser", "tv", 12),
        ("dypp", "wiener", 0.5),
        ("film:layers=4+blur:sigma=1", "wiener", 16),
    ],
)
def test_attacks_come_nearer_to_the_scene(optic, method, gain_db):
    (measured,), (rebuilt,) = attack(method, create_optic(optic), [scene()])

    assert psnr(rebuilt, scene()) > psnr(measured, scene()) + gain_db


@pytest.mark.parametrize("name", SOLVING)
def test_one_method_takes_clips_of_any_size_and_content(name):
    method = create_method(name, FILM)
    assert list(method.rebuild([])) == []
    for shape, level in itertools.product([(1, 1, 3), (2, 5, 3), (17, 13, 3)], (0, 1)):
        frames = clip(np.full((3, *shape), level, np.float32))
        rebuilt = list(method.rebuild(frames))
        assert [frame.time for frame in rebuilt] == [frame.time for frame in frames]
        for _, pixels in rebuilt:
            assert pixels.shape == shape and pixels.dtype == np.float32
            assert pixels.min() >= 0 and pixels.max() <= 1


@pytest.mark.parametrize("name", SOLVING)
def test_an_endless_clip_is_streamed(name):
    (measured,) = FILM.record(clip([scene()]))
    read = itertools.count()
    next(create_method(name, FILM).rebuild(Frame(next(read), measured.pixels) for _ in range(999)))
    assert next(read) < (999 if torch.cuda.is_available() else 100)


@pytest.mark.parametrize("name", ["blind-wiener", "wiener:k=0.01"])
def test_exposure_holds_still_when_a_lamp_comes_on(name):
    optic = create_optic("film:auto_exposure=false")
    lit = scene()
    lit[2:8, -8:-2] = 1
    _, rebuilt = attack(name, optic, [scene()] * 20 + [lit] * 20)
    before, after = (rebuilt[index].pixels[12:22, 24:40].mean() for index in (0, -1))
    assert after == pytest.approx(before, abs=0.01)


def test_a_bright_object_in_a_dark_room_does_not_clip():
    picture = np.full((48, 64, 3), 0.1, np.float32)
    picture[16:32, 16:32], picture[16:32, 32:48] = 0.9, 0.7
    _, (rebuilt,) = attack("tv", FILM, [picture])
    assert rebuilt.pixels[20:28, 20:28].mean() > rebuilt.pixels[20:28, 36:44].mean() + 0.15


def test_averaging_beats_noise():
    noisy = create_optic("film:electrons=5")
    single, averaged = (attack(name, noisy, [scene()] * 15)[1][7] for name in ("wiener", "average"))
    assert psnr(averaged, scene()) > psnr(single, scene()) + 2


def test_the_average_is_centred_on_each_frame():
    levels = np.random.default_rng(0).uniform(0.2, 0.8, 9).astype(np.float32)
    frames = clip(np.full((8, 8, 3), level) for level in levels)
    rebuilt = create_method("average:frames=5,k=0.01", create_optic("blur:sigma=0")).rebuild(frames)
    light = to_linear(torch.from_numpy(levels))
    expected = to_srgb(torch.stack([light[max(0, at - 2) : at + 3].mean() for at in range(9)]))
    np.testing.assert_allclose([frame.pixels.mean() for frame in rebuilt], expected, atol=1e-4)


def test_k_follows_the_noise_and_is_stated():
    chosen = []
    for noise in (0.0005, 0.05):
        optic = create_optic(f"blur:sigma=2,noise={noise}")
        method = create_method("wiener", optic)
        list(method.rebuild(optic.record(clip([scene()]))))
        chosen.append(float(method.description.split("K = ")[1].split(",")[0]))
    assert chosen[1] > 100 * chosen[0]


def test_a_large_frame_is_rebuilt_at_its_own_size():
    picture = ndimage.zoom(scene(16, 64), (8, 8, 1), order=0)
    (measured,), (rebuilt,) = attack("wiener", create_optic("film"), [picture])
    assert psnr(rebuilt, picture) > psnr(measured, picture) + 10


@pytest.mark.parametrize(
    ("spec", "optic", "message"),
    [
        ("weiner", "film", "Use one of blind-wiener"),
        ("wiener:k=0", "film", "wiener takes k"),
        ("wiener:k=nan", "film", "finite"),
        ("wiener:k=1,k=2", "film", "given twice"),
        ("tv:5", "film", "not key=value"),
        ("deglare:k=1", "film", "takes no keys"),
        ("tv", "captured", "profile:file=PATH"),
        ("wiener", "clean", "blind-wiener"),
        ("restormer:weights=missing.pth", "film", "no such weights file"),
    ],
)
def test_bad_specs_are_refused_at_once(spec, optic, message):
    with pytest.raises(InputError, match=message):
        create_method(spec, create_optic(optic))


@pytest.fixture(scope="module")
def network():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return build_restormer(4, (1, 2, 1, 1), 2, (1, 1, 2, 4)).eval()


@pytest.mark.parametrize("name", ["a.safetensors", "plain.pth", "authors.pth", "hub"])
def test_restormer_gives_what_the_saved_network_gives(name, network, tmp_path, monkeypatch):
    state, path = network.state_dict(), tmp_path / name
    if name.endswith("safetensors"):
        save_file(state, path)
    else:
        torch.save(state if name == "plain.pth" else {"params": state}, path)
    files = {("deepinv/restormer", "single_image_defocus_deblurring.pth"): path}
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *asked: files[asked])
    method = create_method("restormer" if name == "hub" else f"restormer:weights={path}", FILM)
    (rebuilt,) = method.rebuild(clip([scene()]))
    with torch.no_grad():
        expected = network(torch.from_numpy(scene()).permute(2, 0, 1)[None])[0].permute(1, 2, 0)
    np.testing.assert_allclose(rebuilt.pixels, expected.clamp(0, 1), atol=2e-3)


def test_tiles_of_an_odd_large_frame_join_up():
    pointwise, sizes = torch.nn.Conv2d(3, 3, 1, groups=3, bias=False), []
    torch.nn.init.constant_(pointwise.weight, 0.5)
    pointwise.register_forward_hook(lambda _, given, __: sizes.extend(given[0].shape[2:]))
    picture = np.random.default_rng(0).random((403, 771, 3), np.float32)
    (rebuilt,) = restore(pointwise, clip([picture]))
    np.testing.assert_allclose(rebuilt.pixels, picture / 2, atol=1e-5)
    assert max(sizes) <= 384 and not any(side % 8 for side in sizes)


def test_weights_that_cannot_be_used_are_refused(network, tmp_path, monkeypatch):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(InputError, match="restormer:weights=FILE"):
        create_method("restormer", FILM)
    torch.save({"params": network.state_dict(), "home": pathlib.Path()}, tmp_path / "object.pth")
    torch.save({"weight": torch.ones(1)}, tmp_path / "other.pth")
    (tmp_path / "cut.safetensors").write_bytes(b"cut short")
    for name, cause in [
        ("object.pth", "more than tensors"),
        ("other.pth", "does not hold a Restormer"),
        ("cut.safetensors", "damaged"),
    ]:
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            create_method(f"restormer:weights={tmp_path / name}", FILM)

"""The optic that simulates a profile."""

import json
import os

import numpy as np
import pytest
import torch

from veilcam import InputError
from veilcam.formats import CameraProfile, PointSpread
from veilcam.optics import create_optic


def spread_at(optic, row, column):
    """The green core's standard deviations down and across, in frame widths."""
    scene = torch.zeros(1, 3, 180, 320)
    scene[..., row, column] = 1
    patch = optic.transmit(scene)[0, 1, row - 24 : row + 25, column - 24 : column + 25].numpy()
    patch = patch - patch[0].mean()
    squares = (np.arange(-24, 25) / 320) ** 2
    return np.sqrt([patch.sum(axis) @ squares / patch.sum() for axis in (1, 0)])


def edited(profile_file, path, **changes):
    CameraProfile.load(profile_file).model_copy(update=changes).save(path)
    return create_optic(f"profile:file={path}")


@pytest.mark.parametrize("width", [200, 1280])
def test_charts_show_the_profiles_figures_at_any_size(profile_file, bench, width):
    mtf50, glare, passed = bench["truth"](f"profile:file={profile_file}", width)
    assert mtf50 == pytest.approx(0.1874 / 0.012, rel=0.03)
    assert (glare, passed) == pytest.approx((0.5, 0.6), abs=0.01)


def test_each_place_has_its_own_core_and_another_key_turns_it(profile_file):
    optic = create_optic(f"profile:file={profile_file}")
    centre, corner = spread_at(optic, 90, 160), spread_at(optic, 36, 48)
    assert corner / centre == pytest.approx((14 / 12, 18 / 12), rel=0.04)
    turned = spread_at(optic.rekeyed(1), 36, 48)
    assert turned[1] / turned[0] < 0.95 * corner[1] / corner[0]


@pytest.mark.parametrize("size", [(1, 1), (2, 70), (45, 3), (600, 801)])
def test_an_even_field_takes_the_films_colour_and_passes_gradients(profile_file, size):
    light = torch.ones(1, 3, *size, requires_grad=True)
    seen = create_optic(f"profile:file={profile_file}").transmit(light)
    colour = torch.tensor([0.63, 0.6, 0.54])
    torch.testing.assert_close(seen, colour.view(1, 3, 1, 1).expand_as(seen))
    seen.sum().backward()
    torch.testing.assert_close(light.grad.mean((0, 2, 3)), colour, rtol=1e-4, atol=0)


def test_one_sharp_corner_shows_detail(profile_file, tmp_path):
    profile = CameraProfile.load(profile_file)
    bare = PointSpread.of(np.ones((3, 1, 1)), x=0.85, y=0.8, mtf50=profile.mtf50, pitch=0.002)
    assert create_optic(f"profile:file={profile_file}").hides_detail
    assert not edited(profile_file, tmp_path / "a.json", psfs={"bottom-right": bare}).hides_detail


def test_a_file_that_was_measured_again_is_read_again(profile_file, tmp_path):
    for level in (0.5, 0.25):
        optic = edited(profile_file, tmp_path / "a.json", transmittance_rgb=(level,) * 3)
        assert optic.transmit(torch.ones(1, 3, 4, 4)).mean().item() == pytest.approx(level)
        os.utime(tmp_path / "a.json", (0, 0))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda stored: stored.update(format=2), "newer veilcam"),
        (lambda stored: stored["edge_psf"].update(samples="AAAA"), "damaged"),
        (lambda stored: stored.update(transmittance_rgb=[2, 1, 1]), "damaged"),
    ],
)
def test_a_bad_file_is_refused_with_the_spec(profile_file, tmp_path, change, cause):
    stored = json.loads(profile_file.read_text())
    change(stored)
    (tmp_path / "bad.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=f"bad.json: .*{cause}"):
        create_optic(f"profile:file={tmp_path / 'bad.json'}")

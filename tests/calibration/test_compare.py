"""Drift between two profiles."""

import json

import pytest

import veilcam
from veilcam import InputError, InputWarning
from veilcam.formats import ModelSettings
from veilcam.optics import create_optic

pytestmark = pytest.mark.filterwarnings("error::veilcam.InputWarning")


@pytest.fixture
def measured(make_camera):
    def measure(name, corner=1.0, **optics):
        camera = make_camera(name, **optics)
        camera.save("point-centre.png", 0.8 * camera.point())
        camera.save("point-top-left.png", 0.8 * camera.point(-0.35, -0.22, corner))
        camera.measure()
        return camera.profile

    return measure


def test_one_camera_at_two_resolutions_has_not_drifted(measured):
    drift = veilcam.compare_profiles(measured("old"), measured("new", width=500))
    assert not any(change.drifted for change in drift.changes.values())
    assert drift.psf_similarity["centre"] > 0.95
    assert drift.psf_similarity["top-right"] is None


@pytest.mark.parametrize(
    ("change", "sign"),
    [({"sigma": 0.007}, "mtf50"), ({"veil": 0.26}, "glare"), ({"corner": 0.5}, "mtf50_top-left")],
)
def test_only_drift_towards_clearer_is_warned_of(measured, change, sign):
    old, new = measured("old"), measured("new", **change)
    with pytest.warns(InputWarning, match=rf"clearer than .*\({sign}\)"):
        assert veilcam.compare_profiles(old, new).clearer
    back = veilcam.compare_profiles(new, old)
    assert back.changes[sign].drifted
    assert not back.clearer
    if "corner" in change:
        # Round Gaussians, one twice as wide, cross where 4^(-1/3) and 4^(-4/3) lie outside.
        overlap = 1 - 4 ** (-1 / 3) + 4 ** (-4 / 3)
        assert back.psf_similarity["top-left"] == pytest.approx(overlap, abs=0.04)


def model_with(optic, folder):
    folder.mkdir()
    ModelSettings(
        model="small",
        task="identity",
        optic=optic,
        resolved_optic=create_optic(optic).pack(folder),
        seed=0,
        mirror=False,
        steps=1,
        version="0",
    ).save(folder / "model.json")
    return folder


def test_a_script_can_check_a_model_against_its_camera(cli, profile_file, camera, tmp_path):
    model = model_with(f"profile:file={profile_file}", tmp_path / "model")
    status, printed, _ = cli("calibrate", "compare", model, profile_file)
    assert status == 0
    assert "within error" in printed

    camera.measure()
    status, printed, said = cli("calibrate", "compare", model, camera.profile, "--json")
    assert status == 1
    assert json.loads(printed)["changes"]["glare"]["old"] == 0.5
    assert "is clearer" in said
    assert "lacks transmittance" in said


def test_a_model_without_a_profile_is_refused(profile_file, tmp_path):
    with pytest.raises(InputError, match="Name the profile"):
        veilcam.compare_profiles(model_with("film", tmp_path / "model"), profile_file)

"""An optic's cache key, and the form of its spec that is shared."""

import numpy as np
import pytest

from veilcam.core.shareable import shareable_spec
from veilcam.formats import CameraProfile, PhaseMask
from veilcam.optics import create_optic

BUCKET = "single-pixel:size=2,patterns=4"


@pytest.mark.parametrize(
    "spec",
    [
        "psf:file=a.npy",
        "film+psf:file=a.npy",
        f"{BUCKET},file=a.npy",
        f"{BUCKET},dark=a.npy",
        f"{BUCKET},dark=b.npy,dark_after=a.npy",
        f"{BUCKET},basis=hadamard,reference=a.npy",
        "zernike:file=mask.json",
        "profile:file=camera.json",
    ],
)
def test_the_key_follows_a_files_content_and_not_its_place(spec, tmp_path, profile_file):
    def key(place, version):
        (folder := tmp_path / place).mkdir(exist_ok=True)
        np.save(folder / "a.npy", np.eye(4) + version)
        np.save(folder / "b.npy", np.eye(4))
        PhaseMask(terms_um=[0, 0, 0, version]).save(folder / "mask.json")
        profile = CameraProfile.load(profile_file)
        profile.model_copy(update={"width": 640 + version}).save(folder / "camera.json")
        return create_optic(spec, folder=folder).key

    assert key("there", 1) == key("here", 1) != key("here", 2)


@pytest.mark.parametrize(
    ("typed", "shared"),
    [
        ("film:layers=10+blur", "film:layers=10+blur"),
        ("psf:file=masks/m.tif", "psf:file=masks/m.tif"),
        ("psf: file = /home/ann/a+b, c/m.tif ,span=1+film", "psf: file =m.tif ,span=1+film"),
        ("psf:file=/a/m.tif+zernike:file=b/z.json", "psf:file=m.tif+zernike:file=b/z.json"),
        ("single-pixel:file=~ann/p.npy,dark=/b/d.npy", "single-pixel:file=p.npy,dark=d.npy"),
        (r"psf:file=C:\Users\ann\m.tif", "psf:file=m.tif"),
        ("mspnet:/home/ann/clip", "mspnet:clip"),
        ("mspnet:/home/ann/clip/", "mspnet:clip/"),
        ("mspnet:google/siglip", "mspnet:google/siglip"),
    ],
)
def test_a_shared_spec_holds_no_absolute_path(typed, shared):
    assert shareable_spec(typed) == shared == shareable_spec(shared)

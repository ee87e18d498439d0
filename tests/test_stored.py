"""What earlier releases wrote, from rendered scenes. The files in `stored` never change."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import veilcam
from veilcam.formats import AuditResults, CameraProfile, Results

STORED = Path(__file__).parent / "stored"
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.fixture
def inputs(tmp_path):
    """A dark bar that crosses a grey picture, as a clip and as a still."""
    clip = np.full((20, 24, 32, 3), 0.6, np.float32)
    for number in range(20):
        clip[number, 8:20, 4 + number : 8 + number] = 0.2
    np.save(tmp_path / "clip.npy", clip)
    Image.fromarray(np.uint8(255 * clip[7])).save(tmp_path / "still.png")
    return tmp_path


def moved(name, folder):
    """A copy of a model, told where its backbone is now, as the release's message advised."""
    settings = shutil.copytree(STORED / name, folder / name) / "model.json"
    settings.write_text(settings.read_text().replace("/srv", STORED.resolve().as_posix()))
    return settings.parent


@pytest.mark.parametrize(
    ("model", "scores"),
    [
        ("mspnet-small", {"fall": 0.2759, "walk": 0.5951, "wave": 0.1290}),
        ("hardened", {"walk": 0.6871, "wave": 0.3129}),
    ],
)
def test_a_released_model_gives_the_scores_that_it_gave(model, scores, inputs):
    [found] = veilcam.predict(STORED / model, inputs / "clip.npy", allow_sharp=True)
    assert found.scores == pytest.approx(scores, abs=1e-3)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_released_model_gives_the_same_at_every_surface(name, inputs):
    expected, model = EXPECTED[name], moved(name, inputs)
    # The language model runs in bfloat16 on some processors, and in float32 on others.
    tolerance = 0.05 if name == "describe" else 2e-3
    [found] = veilcam.predict(model, inputs / expected["input"], simulate=True)
    assert found.label == expected["label"]
    assert found.scores == pytest.approx(expected["scores"], abs=tolerance)
    assert (found.yaw, found.pitch) == pytest.approx((expected["yaw"], expected["pitch"]), abs=0.01)

    (inputs / "labels.csv").write_text(f"path\n{expected['input']}\n")
    for surface, stored in expected["surfaces"].items():
        veilcam.tap(model, inputs / "labels.csv", surface, out=inputs / "tap.npy", simulate=True)
        values = np.load(inputs / "tap.npy")
        assert (list(values.shape), values.dtype.str) == (stored["shape"], stored["dtype"])
        some = values.ravel()[np.linspace(0, values.size - 1, len(stored["values"])).astype(int)]
        assert some.tolist() == pytest.approx(stored["values"], abs=tolerance), surface


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("results/study.json", Results),
        ("results/harden.json", Results),
        ("results/audit.json", AuditResults),
        ("profile.json", CameraProfile),
    ],
)
def test_released_results_and_profiles_open_whole(name, kind):
    opened = kind.load(STORED / name).model_dump(mode="json", round_trip=True, exclude_unset=True)
    assert opened == json.loads((STORED / name).read_text())


def test_a_released_policy_keeps_its_rate_and_its_epsilon():
    policy = veilcam.output_policy(STORED / "hardened")
    published = [policy.publish("walk", time_s) is not None for time_s in (0, 0.1, 0.3)]
    assert (published, policy.epsilon_spent) == ([True, False, True], 16)

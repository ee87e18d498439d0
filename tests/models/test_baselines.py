"""Other libraries' models, a user's own, and the detector of the Double pipeline."""

import shutil
from importlib.metadata import EntryPoint

import numpy as np
import pytest
import torch
from transformers import AutoModelForVideoClassification

import veilcam
from veilcam import InputError
from veilcam.core.registry import REGISTERED
from veilcam.formats import ModelSettings
from veilcam.media import Frame, read_frames
from veilcam.nn._hub import locate
from veilcam.tasks.action.architectures import MODELS
from veilcam.tasks.action.networks import _libraries
from veilcam.tasks.action.options import ActionOptions
from veilcam.tasks.action.plan import plan_action
from veilcam.tasks.base import detector as _detector


def built(**options):
    plan = plan_action(ActionOptions(**options), rows=3)
    settings = ModelSettings.model_construct(labels=["a", "b"], **plan.settings)
    network = plan.shape.build(settings, plan.shape).eval()
    network.load_pretrained()
    return network, plan.encoder


def test_a_transformers_model_keeps_its_published_features(tiny_backbone):
    network, _ = built(model=f"videomae:{tiny_backbone('videomae')}")
    theirs = AutoModelForVideoClassification.from_pretrained(tiny_backbone("videomae")).eval()
    clips = torch.rand(2, 3, 4, 32, 32)
    expected = theirs(clips.transpose(1, 2)).logits
    torch.testing.assert_close(theirs.classifier(network.body(clips)), expected)


def test_a_stored_baseline_opens_without_its_backbone(scenes, tiny_backbone, tmp_path):
    shutil.copytree(tiny_backbone("timesformer"), tmp_path / "backbone")
    model = f"timesformer:{tmp_path / 'backbone'}"
    veilcam.train(scenes, "clean", out=tmp_path / "model", measure=False, steps=2, model=model)
    clip = next(scenes.glob("walk/*"))
    before = veilcam.predict(tmp_path / "model", clip)
    shutil.rmtree(tmp_path / "backbone")
    assert veilcam.predict(tmp_path / "model", clip) == before


def test_without_downloads_a_default_from_transformers_is_its_base_model():
    encoder = plan_action(
        ActionOptions(model="videomae", pretrained=False, resolution=16), 3
    ).encoder
    assert (encoder.pretrained, encoder.features, encoder.config["image_size"]) == (False, 768, 16)


def test_a_torchvision_model_keeps_its_published_features(tmp_path, monkeypatch):
    from torchvision.models.video import mc3_18

    theirs = mc3_18().eval()
    torch.save(theirs.state_dict(), tmp_path / "weights.pth")
    monkeypatch.setattr(_libraries, "torchvision_file", lambda _: tmp_path / "weights.pth")
    network, encoder = built(model="r3d:mc3_18", resolution=16)
    clips = torch.rand(1, 3, 8, 16, 16)
    assert (encoder.pretrained, encoder.features) == (True, 512)
    torch.testing.assert_close(theirs.fc(network.body(clips)), theirs(clips))


def small_network():
    layers = [torch.nn.Conv3d(3, 8, 3, 2), torch.nn.ReLU(), torch.nn.AdaptiveMaxPool3d(1)]
    tied = torch.nn.Linear(8, 8)
    return torch.nn.Sequential(*layers, torch.nn.Flatten(), tied, tied)


@pytest.fixture
def registry():
    yield
    REGISTERED[MODELS.group].clear()


def test_a_users_own_module_trains_and_predicts(scenes, tmp_path, registry, monkeypatch):
    veilcam.register_model("mine", small_network)
    options = {"measure": False, "steps": 3, "resolution": 24}
    veilcam.train(scenes, "clean", out=tmp_path / "model", model="mine", **options)
    clip = next(scenes.glob("walk/*"))
    [first] = veilcam.predict(tmp_path / "model", clip)

    del REGISTERED[MODELS.group]["mine"]
    with pytest.raises(InputError, match="register your own"):
        veilcam.predict(tmp_path / "model", clip)
    point = EntryPoint("mine", f"{__name__}:small_network", "veilcam.models")
    monkeypatch.setattr("veilcam.core.registry.entry_points", lambda **_: [point])
    assert veilcam.predict(tmp_path / "model", clip) == [first]


def test_other_starting_weights_make_another_model(registry):
    start = [0.0]

    def build():
        network = small_network()
        network[0].bias.data.fill_(start[0])
        return network

    veilcam.register_model("mine", build)
    first, again = (plan_action(ActionOptions(model="mine"), 3) for _ in range(2))
    start[0] = 1.0
    assert first == again != plan_action(ActionOptions(model="mine"), 3)


@pytest.mark.parametrize(
    ("name", "build", "cause"),
    [
        ("tsm", small_network, "free name"),
        ("a:b", small_network, "free name"),
        ("mine", torch.nn.Flatten(), "Give a function"),
        ("mine", dict, "no torch module"),
        ("mine", torch.nn.Identity, "Pool its output"),
        ("mine", lambda: torch.nn.Conv2d(3, 3, 3), "fails on a clip"),
    ],
)
def test_an_unusable_module_is_refused(name, build, cause, registry):
    with pytest.raises(InputError, match=cause):
        veilcam.register_model(name, build)
        plan_action(ActionOptions(model=name), 3)


def test_the_crop_glides_with_the_detections_and_outlasts_a_miss(monkeypatch):
    def frame(number):
        pixels = np.zeros((40, 80, 3), np.float32)
        pixels[16:24, 10 + 2 * number : 18 + 2 * number] = number > 0
        return Frame(number / 8, pixels)

    def find(pixels, *_):
        columns = np.flatnonzero(pixels.any((0, 2)))
        if len(columns) and columns[0] < 38:
            return np.array([(columns[0] + 4) / 80, 0.5, 10 / 80, 10 / 40])
        return None

    monkeypatch.setattr(_detector, "find_person", find)
    found = []
    crops = list(_detector.follow_person(map(frame, range(15)), ("", ""), found))
    assert found == [False, True, True, True, False]
    assert [crop.time for crop in crops] == [number / 8 for number in range(15)]
    assert crops[0].pixels.shape == (40, 80, 3)
    for crop in crops[4:13]:
        np.testing.assert_allclose(crop.pixels[..., 0], np.pad(np.ones((8, 8)), 2), atol=1e-4)
    assert crops[14].pixels[6, :, 0].argmax() == 6  # the crop stayed, and the square went on


def test_detr_finds_a_real_person_and_nobody_on_a_bare_wall(real_data):
    detector = locate("facebook/detr-resnet-50", True)
    frames = [frame.pixels for frame in read_frames(real_data / "weizmann/jack/daria_jack.avi")]
    x, y, _, height = _detector.find_person(frames[10], *detector)
    rows, columns = np.nonzero(np.ptp(frames, axis=0).mean(2) > 0.25)
    assert (x, y) == pytest.approx((columns.mean() / 180, rows.mean() / 144), abs=0.1)
    assert 0.3 < height < 0.8
    assert _detector.find_person(frames[10][:, -45:], *detector) is None

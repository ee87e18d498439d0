"""The models of Tables III and IV that are built from timm's parts, and their frames' size."""

import json
from functools import partial

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file
from torch import nn

import veilcam
from veilcam import InputError
from veilcam.data import load_dataset
from veilcam.formats import ModelSettings
from veilcam.nn import seeded
from veilcam.optics import create_optic
from veilcam.tasks.action.experiment import ActionExperiment
from veilcam.tasks.action.networks import BackboneConfig
from veilcam.tasks.action.networks.baselines import (
    RelationNetwork,
    SlowResNet,
    SpaceOnlyTimeSformer,
    VideoMAEV2,
)
from veilcam.tasks.action.options import ActionOptions
from veilcam.tasks.action.plan import plan_action
from veilcam.tasks.base.artifacts import ArtifactCache

FROM_SCRATCH = BackboneConfig(pretrained=False, resolution=32)
random_clips = partial(torch.rand, generator=torch.Generator().manual_seed(0))


def body_of(library, backbone):
    encoder = library.describe(backbone, FROM_SCRATCH)
    with seeded(0):
        return library.body(encoder).eval(), encoder


def image_model(backbone):
    with seeded(0):
        return timm.create_model(backbone, num_classes=0).eval()


@pytest.mark.parametrize(
    ("library", "backbone", "weights"),
    [  # as PyTorchVideo's slow_r50 and slowfast_r50, and timm's ViT-B, less their classifiers
        (SlowResNet(), "resnet50", 31_634_496),
        (SlowResNet(fast=True), "resnet50", 33_644_488),
        (SpaceOnlyTimeSformer(), "vit_base_patch16_224", 85_798_656),
    ],
)
def test_each_has_its_published_number_of_weights(library, backbone, weights):
    with torch.device("meta"):
        body, _ = body_of(library, backbone)
    assert sum(weight.numel() for weight in body.parameters()) == weights


@pytest.mark.parametrize("fast", [False, True])
@torch.no_grad()
def test_the_slow_pathway_starts_as_its_image_model_and_can_learn_order(fast, monkeypatch):
    published = partial(timm.create_model, "resnet14t", num_classes=0, zero_init_last=False)
    monkeypatch.setattr(SlowResNet, "image_model", lambda *_: published())
    body, encoder = body_of(SlowResNet(fast=fast), "resnet14t")
    with seeded(0):
        theirs = published().eval()
    clips = random_clips(2, 3, encoder.frames, 32, 32)
    expected = [theirs(clip[:, :: encoder.frames // 8].transpose(0, 1)).mean(0) for clip in clips]
    torch.testing.assert_close(body(clips)[:, :2048], torch.stack(expected))

    with seeded(1):
        for weight in body.parameters():
            weight += 0.01 * torch.randn_like(weight)
    features = body(clips)
    torch.testing.assert_close(body(clips[1:]), features[1:], atol=1e-4, rtol=1e-4)
    assert not torch.allclose(body(clips.flip(2)), features, atol=1e-3)
    if fast:  # a frame that the slow pathway skips reaches it through the lateral connections
        clips[:, :, 1] = 0
        assert not torch.allclose(body(clips)[:, :2048], features[:, :2048], atol=1e-5)


@torch.no_grad()
def test_timesformer_attends_over_space_only():
    body, encoder = body_of(SpaceOnlyTimeSformer(), "test_vit")
    clip = random_clips(1, 3, 3, encoder.resolution, encoder.resolution)
    theirs, before_norm = image_model("test_vit"), []
    theirs.norm.register_forward_pre_hook(lambda _, tokens: before_norm.append(tokens[0][:, 0]))
    for frame in clip.unbind(2):
        theirs(frame)
    torch.testing.assert_close(
        body(clip), theirs.norm(torch.stack(before_norm, 1).mean(1)[None])[0]
    )


@torch.no_grad()
def test_relations_tell_the_order_of_frames_and_do_not_vary_in_use():
    body, _ = body_of(RelationNetwork(), "test_resnet")
    clips = random_clips(2, 3, 8, 32, 32) * torch.arange(8.0)[:, None, None]
    features = body(clips)
    assert features.shape == (2, 7 * 256) and torch.equal(body(clips), features)
    torch.testing.assert_close(body(clips[1:]), features[1:])
    assert not torch.allclose(body(clips.flip(2)), features, atol=1e-3)


@pytest.fixture
def videomae_v2(tmp_path):
    """A folder in the published layout, and the same model made of torch's own layers."""
    with seeded(0):
        patches, norm = nn.Conv3d(3, 16, (2, 8, 8), (2, 8, 8)), nn.LayerNorm(16, 1e-6)
        layer = nn.TransformerEncoderLayer(16, 2, 64, 0, "gelu", 1e-6, True, True).eval()
        for weight in (*layer.parameters(), *norm.parameters()):
            nn.init.normal_(weight, std=0.3)
    attention = layer.self_attn
    q_bias, _, v_bias = attention.in_proj_bias.chunk(3)  # a bias on the keys changes nothing
    weights = {"qkv.weight": attention.in_proj_weight, "q_bias": q_bias, "v_bias": v_bias}
    weights = {f"blocks.0.attn.{name}": value for name, value in weights.items()}
    parts = {"attn.proj": attention.out_proj, "mlp.fc1": layer.linear1, "mlp.fc2": layer.linear2}
    parts |= {"norm1": layer.norm1, "norm2": layer.norm2}
    parts = {f"blocks.0.{name}": part for name, part in parts.items()}
    for name, part in (parts | {"patch_embed.proj": patches, "fc_norm": norm}).items():
        weights |= part.state_dict(prefix=f"{name}.")
    stored = {f"model.{name}": value.detach().clone() for name, value in weights.items()}
    save_file(stored, tmp_path / "model.safetensors")
    shape = {"embed_dim": 16, "depth": 1, "num_heads": 2, "patch_size": 8, "img_size": 16}
    (tmp_path / "config.json").write_text(json.dumps({"model_config": shape | {"num_frames": 4}}))

    def forward(clips):
        angles = np.arange(8)[:, None] / 10_000 ** (2 * (np.arange(16) // 2) / 16)
        positions = np.where(np.arange(16) % 2, np.cos(angles), np.sin(angles))
        return norm(layer(patches(clips).flatten(2).mT + torch.tensor(positions).float()).mean(1))

    return tmp_path, forward


@torch.no_grad()
def test_videomae_v2_keeps_its_published_features(videomae_v2):
    folder, theirs = videomae_v2
    plan = plan_action(ActionOptions(model=f"videomae-v2:{folder}"), rows=3)
    settings = ModelSettings.model_construct(labels=["a", "b"], **plan.settings)
    network = plan.shape.build(settings, plan.shape).eval()
    network.load_pretrained()
    clips = random_clips(2, 3, 4, 16, 16)
    torch.testing.assert_close(network.body(clips), theirs(clips))


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"model_config": {"embed_dim": 16, "depth": 2, "num_heads": 2}}, "missing or do not fit"),
        ({"model_type": "videomae"}, "or the model videomae"),
    ],
)
def test_other_weights_are_refused_as_videomae_v2(videomae_v2, config, cause):
    (videomae_v2[0] / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match=cause):
        VideoMAEV2("default").plan(str(videomae_v2[0]), BackboneConfig())


@pytest.mark.parametrize(
    ("model", "cause"),
    [("slowfast:test_resnet", "such as resnet50"), ("timesformer-space:test_resnet", "is no ViT")],
)
def test_a_backbone_of_another_family_is_refused(model, cause):
    with pytest.raises(InputError, match=cause):
        plan_action(ActionOptions(model=model, pretrained=False), rows=3)


@pytest.mark.parametrize("model", ["trn:test_resnet", "slowfast:resnet14t"])
def test_each_trains_and_predicts(model, scenes, tmp_path):
    options = {"steps": 2, "batch": 2, "resolution": 32, "pretrained": False, "measure": False}
    veilcam.train(scenes, "clean", out=tmp_path / "model", model=model, **options)
    clip = next(scenes.glob("walk/*"))
    first, again = (veilcam.predict(tmp_path / "model", clip) for _ in range(2))
    assert first == again and sum(first[0].scores.values()) == pytest.approx(1)


@pytest.mark.parametrize("upright", [False, True])
def test_wide_footage_keeps_every_line_that_the_backbone_can_see(upright, tmp_path):
    """Lines that alternate are lost if the short side is shrunk and then stretched again."""
    clip = np.zeros((3, 112, 200, 3), np.float32)
    clip[:, 1::2] = 1
    clip = clip.swapaxes(1, 2) if upright else clip
    for number in range(2):
        np.save(tmp_path / f"{number}.npy", clip)
    (tmp_path / "labels.csv").write_text("path,label\n0.npy,a\n1.npy,b")
    options = ActionOptions(model="tsn:test_resnet", resolution=112, pretrained=False)
    optic, artifacts = create_optic("clean"), ArtifactCache(tmp_path / "work")
    experiment = ActionExperiment(load_dataset(tmp_path), "clean", optic, options, artifacts)
    np.testing.assert_allclose(experiment.sensor_through(optic)[0, 0], clip[0], atol=0.01)

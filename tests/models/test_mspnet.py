"""`mspnet` against transformers' own models, and as users train and use it."""

import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer

import veilcam
from veilcam import InputError
from veilcam.formats import ModelSettings
from veilcam.models import load_model
from veilcam.tasks.action.networks import TunedMSPNet
from veilcam.tasks.action.options import ActionOptions
from veilcam.tasks.action.plan import check_labels, plan_action

LABELS = ["walk", "sitting down", "fall"]


def untrained(backbone, **options):
    """On plain frames, so that it gets what transformers' model gets."""
    options = {"recipe": "authors", "without": "ifns"} | options
    plan = plan_action(ActionOptions(model="mspnet", backbone=backbone, **options), rows=3)
    network = TunedMSPNet(ModelSettings.model_construct(labels=LABELS, **plan.settings)).eval()
    network.load_pretrained()
    side = plan.encoder.resolution
    shape = (2, plan.encoder.frames, 3, side, side)
    clips = torch.rand(shape, generator=torch.Generator().manual_seed(0))
    mean, std = (torch.tensor(rgb).view(3, 1, 1) for rgb in (plan.encoder.mean, plan.encoder.std))
    return network.requires_grad_(False), clips, (clips - mean) / std


def reference(backbone):
    model = AutoModel.from_pretrained(backbone, attn_implementation="eager").eval()
    length = model.config.text_config.max_position_embeddings
    text = AutoTokenizer.from_pretrained(backbone)(
        LABELS, padding="max_length", max_length=length, return_tensors="pt"
    )
    return model.requires_grad_(False), text["input_ids"]


@pytest.mark.parametrize("frozen", [0, 2])
def test_an_x_clip_checkpoint_gives_transformers_outputs(tiny_backbone, frozen):
    network, clips, pixels = untrained(tiny_backbone("xclip"), frozen=frozen)
    model, text = reference(tiny_backbone("xclip"))
    expected = model(input_ids=text, pixel_values=pixels)
    video = torch.nn.functional.normalize(network.embed(clips)[:, :12])
    torch.testing.assert_close(video, expected.video_embeds, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(network(clips), expected.logits_per_video, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("frozen", [0, 2, 3])
@pytest.mark.parametrize("family", ["clip", "siglip"])
def test_untrained_it_has_the_backbones_features_and_scores(tiny_backbone, family, frozen):
    network, clips, pixels = untrained(tiny_backbone(family), frozen=frozen)
    model, text = reference(tiny_backbone(family))
    expected = model.get_image_features(pixels.flatten(0, 1)).pooler_output.unflatten(0, (2, 8))
    found, _ = network.frame_vectors(network.stem(clips))
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-4)

    # Every frame alike, so that the clip is one picture.
    logits = model(input_ids=text, pixel_values=pixels[:, 0]).logits_per_image
    still = network(clips[:, :1].expand_as(clips))
    torch.testing.assert_close(still.softmax(1), logits.softmax(1), atol=1e-4, rtol=1e-3)


@pytest.mark.slow  # it downloads 800 MB
def test_the_published_siglip_is_matched_too():
    name = "google/siglip-base-patch16-224"
    network, clips, pixels = untrained(name)
    model, text = reference(name)
    found, _ = network.frame_vectors(network.stem(clips[:1, :2]))
    expected = model.get_image_features(pixels[0, :2]).pooler_output
    torch.testing.assert_close(found[0], expected, atol=1e-3, rtol=1e-3)
    torch.testing.assert_close(
        network.classes[:1], model.get_text_features(text[:1]).pooler_output, atol=1e-3, rtol=1e-3
    )


def test_an_open_gate_lets_frames_inform_one_another(tiny_backbone):
    network, clips, _ = untrained(tiny_backbone("siglip"))
    changed = torch.cat([1 - clips[:, :1], clips[:, 1:]], 1)

    def moved():
        before, after = (
            network.frame_vectors(network.stem(batch))[0] for batch in (clips, changed)
        )
        return (after - before)[:, 1:].abs().max()

    assert moved() < 1e-6
    network.tower.blocks[0].gate.fill_(1)
    assert moved() > 1e-4


def test_the_heat_map_is_the_class_tokens_attention_over_the_heads(tiny_backbone):
    network, clips, pixels = untrained(tiny_backbone("clip"))
    model, _ = reference(tiny_backbone("clip"))
    last = model.vision_model(pixels.flatten(0, 1), output_attentions=True).attentions[-1]
    expected = last[:, :, 0, 1:].mean(1).reshape(2, 8, 4, 4)
    torch.testing.assert_close(network.attention(clips)[1], expected, atol=1e-5, rtol=1e-4)


def test_smaller_pictures_take_the_middle_positions_and_larger_ones_interpolate(tiny_backbone):
    model, _ = reference(tiny_backbone("clip"))
    table = model.vision_model.embeddings.position_embedding.weight
    small, _, _ = untrained(tiny_backbone("clip"), resolution=16)
    torch.testing.assert_close(small.tower.positions.data, table[[0, 6, 7, 10, 11]])
    large, clips, pixels = untrained(tiny_backbone("clip"), resolution=48)
    expected = model.get_image_features(pixels[0], interpolate_pos_encoding=True).pooler_output
    found, _ = large.frame_vectors(large.stem(clips[:1]))
    torch.testing.assert_close(found[0], expected, atol=1e-5, rtol=1e-4)


@pytest.fixture(scope="module")
def tuned(scenes, tiny_backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    shutil.copytree(tiny_backbone("siglip"), folder / "backbone")
    options = {"model": "mspnet", "backbone": str(folder / "backbone"), "learning_rate": 1e-3}
    veilcam.train(scenes, "clean", out=folder / "model", measure=False, steps=160, **options)
    return folder


def test_training_tunes_the_upper_layers_alone_and_learns(tuned, scenes):
    published = load_file(tuned / "backbone" / "model.safetensors")
    learned = load_file(tuned / "model" / "weights.safetensors")
    kept = [
        torch.equal(
            learned[f"tower.blocks.{place}.feed_forward.1.weight"],
            published[f"vision_model.encoder.layers.{place}.mlp.fc1.weight"],
        )
        for place in range(3)
    ]
    assert kept == [True, False, False]
    assert learned["tower.blocks.2.gate"].abs().min() > 0
    clips = sorted(scenes.glob("*/*.mp4"))
    found = veilcam.predict(tuned / "model", clips)
    assert (
        np.mean(
            [answer.label == clip.parent.name for answer, clip in zip(found, clips, strict=True)]
        )
        > 0.55
    )


def test_cached_frozen_layers_give_what_prediction_computes(tuned, scenes, tmp_path):
    clip = next(scenes.glob("walk/*"))
    (tmp_path / "one.csv").write_text(f"path\n{clip}\n")
    for _ in ("written", "read"):
        veilcam.tap(tuned / "model", tmp_path / "one.csv", "scores", out=tmp_path / "scores.npy")
        [found] = veilcam.predict(tuned / "model", clip)
        expected = list(found.scores.values())
        np.testing.assert_allclose(np.load(tmp_path / "scores.npy")[0], expected, atol=2e-3)


def test_labels_are_text(tuned, scenes, trained, cli):
    clip, model = next(scenes.glob("wave/*")), tuned / "model"
    [own] = veilcam.predict(model, clip)
    [other] = veilcam.predict(model, clip, labels="wave, sitting down ,walk,wave")
    assert list(other.scores) == ["wave", "sitting down", "walk"]
    odds = [answer.scores["wave"] / answer.scores["walk"] for answer in (own, other)]
    assert odds[0] == pytest.approx(odds[1], rel=1e-3)

    status, out, _ = cli("predict", model, clip, "--labels", "sitting down,a b", "--json")
    assert (status, json.loads(out)["label"] in ("sitting down", "a b")) == (0, True)
    for folder, labels, cause in (
        (model, "wave,", "at least two"),
        (model, "跌倒,行走", "alike"),
        (trained, "a,b", "no text encoder"),
    ):
        status, _, error = cli("predict", folder, clip, "--labels", labels)
        assert (status, cause in error) == (2, True)


@pytest.mark.filterwarnings("error::veilcam.InputWarning")
def test_labels_that_are_codes_get_a_warning(tiny_backbone):
    plan = plan_action(ActionOptions(model="mspnet", backbone=tiny_backbone("clip")), 9)
    check_labels(plan, ["walk", "A013"])
    with pytest.warns(veilcam.InputWarning, match="are codes.*A013"):
        check_labels(plan, ["A013"])


def test_a_model_needs_its_backbone_only_for_new_labels(tuned, scenes, tmp_path):
    shutil.copytree(tuned / "model", tmp_path / "model")
    settings = json.loads((tmp_path / "model" / "model.json").read_text())
    settings["encoder"]["backbone"] = str(tmp_path / "gone")
    (tmp_path / "model" / "model.json").write_text(json.dumps(settings))
    assert load_model(tmp_path / "model").settings.labels == ["fall", "walk", "wave"]
    with pytest.raises(InputError, match="no such folder"):
        veilcam.predict(tmp_path / "model", next(scenes.glob("wave/*")), labels="a,b")


@pytest.mark.parametrize(
    ("family", "options", "cause"),
    [
        ("videomae", {}, "Use CLIP, SigLIP or X-CLIP"),
        ("clip", {"resolution": 20}, "multiple of 8"),
        ("clip", {"frozen": 4}, "has 3 layers"),
        ("clip", {"model": "videomae"}, "classifies video"),
        ("videomae", {"model": "videomae", "resolution": 64}, "only 32 pixels"),
        ("videomae", {"model": "videomae", "frozen": 1}, "for the model mspnet"),
        ("clip", {"model": "mspnet-small"}, "no backbone"),
        ("clip", {"model": "mspnet:other"}, "already"),
        ("clip", {"model": "tsn"}, "timm.list_models"),
        ("clip", {"model": "r3d"}, "swin3d_b"),
        ("clip", {"without": ["previous", "next", "mean"]}, "nothing is left"),
    ],
)
def test_a_model_that_cannot_be_built_is_refused_at_once(tiny_backbone, family, options, cause):
    with pytest.raises(InputError, match=cause):
        plan_action(
            ActionOptions(**{"model": "mspnet", "backbone": tiny_backbone(family)} | options), 9
        )

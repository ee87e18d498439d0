"""Cached tokens, a shared opening and our own decoding, against transformers' plain way."""

import shutil

import pytest
import torch

import veilcam
from veilcam.data import QUESTIONS, Exchange
from veilcam.nn._hub import locate
from veilcam.tasks.describe import _backbone
from veilcam.tasks.describe._backbone import load_backbone
from veilcam.tasks.describe._dialogue import answer, answer_loss

SIZE = 64


@pytest.fixture(scope="module", params=["smolvlm", "qwen"])
def backbone(request, backbones):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_backbone, "fast_dtype", lambda: torch.float32)
        name = str(backbones[request.param])
        return load_backbone.__wrapped__(name, locate(name, False)[1])


@pytest.fixture(params=[1, 2], ids=["still", "clip"])
def clips(request):
    return torch.rand(3, request.param, 3, SIZE, SIZE, generator=torch.Generator().manual_seed(1))


def tokens_of(backbone, clips):
    return backbone.see(clips.flatten(0, 1)).tokens.unflatten(0, clips.shape[:2])


def plain_inputs(backbone, clip, question, said=None):
    backbone.prompt.__wrapped__(backbone, question, len(clip), SIZE)  # sets the tokens a picture
    text = backbone.chat(question, len(clip), said)
    inputs = backbone.processor(text=[text], images=[list(clip)], **backbone._unresized(SIZE))
    return inputs.to(backbone.model.device)


def test_free_answers_are_those_of_generate(backbone, clips):
    questions = [QUESTIONS["scene"], "Where is the lamp?"]
    ours = answer(backbone, tokens_of(backbone, clips)[:, None], SIZE, questions, 6)
    for question, said in zip(questions, ours, strict=True):
        for clip, one in zip(clips, said, strict=True):
            inputs = plain_inputs(backbone, clip, question)
            whole = backbone.model.generate(**inputs, max_new_tokens=6, do_sample=False)
            new = whole[0, inputs["input_ids"].shape[1] :]
            assert one.text == backbone.processor.tokenizer.decode(new, skip_special_tokens=True)
    assert len({one.text for said in ours for one in said}) > 1


@torch.no_grad()
def test_typed_answers_follow_the_next_word(backbone, clips):
    questions = [QUESTIONS["anomaly"], QUESTIONS["count"]]
    anomalies, counts = answer(backbone, tokens_of(backbone, clips)[:, None], SIZE, questions, 6)
    ids = backbone.processor.tokenizer.convert_tokens_to_ids
    for clip, anomaly, count in zip(clips, anomalies, counts, strict=True):
        first, second = (
            backbone.model(**plain_inputs(backbone, clip, one)).logits[0, -1] for one in questions
        )
        yes = first[ids(["No", "Yes"])].softmax(0)[1].item()
        assert anomaly == ("yes" if yes > 0.5 else "no", pytest.approx(yes, abs=1e-4))
        shares, digits = second[ids(list("0123456789"))].softmax(0).cpu(), torch.arange(10)
        expected_errors = (digits[:, None] - digits).abs().float() @ shares
        assert count.text == str(expected_errors.argmin().item())


def test_views_vote_with_the_mean_of_their_probabilities(backbone, clips):
    tokens, asked = tokens_of(backbone, clips), [QUESTIONS["anomaly"]]
    [alone], [[voted]] = (
        answer(backbone, one, SIZE, asked, 1) for one in (tokens[:, None], tokens[None])
    )
    assert voted.probability == pytest.approx(sum(one.probability for one in alone) / 3, abs=1e-5)


def test_the_loss_is_that_of_the_library_on_the_answer_alone(backbone, clips):
    exchanges = [
        Exchange("activity", QUESTIONS["activity"], "nobody is there"),
        Exchange("anomaly", QUESTIONS["anomaly"], "yes"),
        Exchange("free", "Where is the lamp?", "left"),
    ]
    expected = 0.0
    for clip, one, spoken in zip(clips, exchanges, ["nobody is there", "Yes", "left"], strict=True):
        inputs, length = plain_inputs(backbone, clip, one.question, spoken), len(spoken.split()) + 1
        labels = inputs["input_ids"].clone()
        labels[:, :-length] = -100
        expected += length * backbone.model(**inputs, labels=labels).loss.item() / 3
    found = answer_loss(backbone, tokens_of(backbone, clips), SIZE, exchanges)
    assert found.item() == pytest.approx(expected, rel=1e-4)


def test_a_lora_acts_only_while_it_is_lent_the_backbone(backbone, clips):
    tokens = tokens_of(backbone, clips)[:, None]

    def probability():
        return answer(backbone, tokens, SIZE, [QUESTIONS["anomaly"]], 1)[0][0].probability

    before, device = probability(), backbone.model.device
    lora = {
        name: torch.nn.Parameter(torch.full(shape, 0.1, device=device))
        for name, shape in backbone.lora_shapes.items()
    }
    assert len(lora) == 2 * 4 * 2  # layers, attention's projections, A and B
    with backbone.adapted(lora):
        assert abs(probability() - before) > 1e-3
    assert probability() == before


def test_a_picture_of_mid_grey_is_not_taken_for_padding(backbone):
    assert backbone.see(torch.full((2, 3, SIZE, SIZE), 0.5)).tokens.isfinite().all()


def test_a_small_picture_takes_the_central_positions():
    table = torch.nn.Embedding(16, 1)
    assert _backbone._central_positions(table, (torch.tensor([[0, 2, 8, 10]]),))[0].tolist() == [
        [5, 6, 9, 10]
    ]
    whole = (torch.arange(16)[None],)
    assert _backbone._central_positions(table, whole) is whole


def test_other_models_and_lost_folders_are_named(tmp_path):
    with pytest.raises(veilcam.InputError, match="no such folder"):
        load_backbone(str(tmp_path / "gone"), "")
    with pytest.raises(veilcam.InputError, match="cannot be loaded"):
        load_backbone(str(tmp_path), locate(str(tmp_path), False)[1])
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(
        veilcam.InputError, match=r"bert model\. Use one of the SmolVLM or Qwen3-VL"
    ):
        load_backbone(str(tmp_path), locate(str(tmp_path), False)[1])


def test_a_folder_whose_weights_were_replaced_is_refused(backbones, tmp_path):
    folder = shutil.copytree(backbones["smolvlm"], tmp_path / "backbone")
    revision = locate(str(folder), False)[1]
    assert revision == locate(str(backbones["smolvlm"]), False)[1]
    weights = bytearray((folder / "model.safetensors").read_bytes())
    weights[-4] ^= 1
    (folder / "model.safetensors").write_bytes(weights)
    with pytest.raises(veilcam.InputError, match="other weights"):
        load_backbone(str(folder), revision)

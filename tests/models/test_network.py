import numpy as np
import pytest
import torch
from scipy.signal import correlate2d
from torchvision.models.video import r3d_18

from veilcam import CFSA, IFNS
from veilcam.formats import ModelSettings
from veilcam.media import Clip, sample
from veilcam.nn import InterFrameBlock, Layer, pick_device, seeded
from veilcam.tasks.action.architectures import MODELS
from veilcam.tasks.action.model import residuals_of
from veilcam.tasks.action.networks._libraries import temporal_shift
from veilcam.tasks.action.networks._motion_crop import MotionCrop
from veilcam.tasks.action.networks._preprocessing import Preprocessing
from veilcam.tasks.action.options import ActionOptions
from veilcam.tasks.action.plan import plan_action


@pytest.fixture(autouse=True)
def repeatable():
    with seeded(0):
        yield


def test_ifns_and_cfsa_are_equations_3_and_4():
    video = torch.rand(12, 9, 7)
    p, t, s = 2, 3, 7
    cfsa = CFSA()
    torch.nn.init.normal_(cfsa.convolution.weight)
    residuals = IFNS()(video[t], video[p], video[s], video.mean(0))
    found = cfsa(residuals, torch.tensor(t - p), torch.tensor(s - t)).detach()

    f = video.numpy()
    stacked = [
        (s - t) / (s - p) * abs(f[t] - f[p]),
        (t - p) / (s - p) * abs(f[t] - f[s]),
        abs(f[t] - f.sum(0) / 12),
    ]
    expected = [
        sum(
            correlate2d(plane, kernel, "same")
            for plane, kernel in zip(stacked, kernels, strict=True)
        )
        for kernels in cfsa.convolution.weight.detach().numpy()
    ]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_ifns_removes_whatever_does_not_move():
    frames, haze = torch.rand(4, 8, 8), torch.rand(8, 8)
    torch.testing.assert_close(IFNS()(*(frames + haze)), IFNS()(*frames))


def test_they_can_precede_another_backbone():
    current, previous, subsequent = torch.rand(3, 2, 4, 32, 32)
    cfsa, gaps = CFSA(), torch.ones(2, 4)
    mixed = cfsa(IFNS()(current, previous, subsequent, current.mean(1, keepdim=True)), gaps, gaps)
    r3d_18(num_classes=5)(mixed.transpose(1, 2)).square().sum().backward()
    assert cfsa.convolution.weight.grad.abs().min() > 0


def test_messages_cross_frames_but_not_clips():
    block, tokens = InterFrameBlock(Layer(16, 2, 32)), torch.randn(2, 3, 5, 16)
    changed = tokens.clone()
    changed[0, 0, 0] = torch.randn(16)
    moved = (block(changed) - block(tokens)).abs().amax(-1)
    assert moved[0].min() > 0
    assert moved[1].max() == 0


def test_focus_follows_a_moving_blob_whatever_its_contrast():
    y, x = torch.meshgrid(torch.arange(48.0), torch.arange(64.0), indexing="ij")
    blobs = torch.stack([torch.exp(-((x - at) ** 2 + (y - 20) ** 2) / 18) for at in (16, 32, 48)])
    residuals = blobs[None, :, None].expand(1, 3, 3, 48, 64)
    crops, drift = MotionCrop(33).eval()(residuals)
    peaks = np.array(np.unravel_index(crops[0, :, 0].flatten(1).argmax(1).numpy(), (33, 33)))
    assert np.abs(peaks - 16).max() <= 3
    assert drift[0, 0] < drift[0, 1] < drift[0, 2]
    preprocess = Preprocessing((33, 33), ()).eval().preprocess
    torch.testing.assert_close(
        preprocess(residuals / 4)[0], preprocess(residuals)[0], atol=0.02, rtol=0.02
    )


def test_each_ablation_removes_its_own_part():
    clip = Clip(np.arange(12) / 10, np.random.default_rng(0).random((12, 5, 6), np.float32))
    window = sample(clip, np.array([0.2, 0.9]), 0.3)

    def residuals(*without):
        return residuals_of([torch.from_numpy(field)[None] for field in window], without)[0].numpy()

    plain = np.abs(window.current[:, None] - np.stack(np.broadcast_arrays(*window[1:4]), 1))
    np.testing.assert_allclose(residuals("cfsa"), plain)
    np.testing.assert_allclose(residuals()[0, 0], plain[0, 0] * 0.75, rtol=1e-5)  # 1 back, 3 on
    for channel, name in enumerate(["previous", "next", "mean"]):
        expected = residuals()
        expected[:, channel] = 0
        np.testing.assert_array_equal(residuals(name), expected)
    assert not list(Preprocessing((8, 8), ["cfsa"]).parameters())


def test_the_temporal_shift_moves_an_eighth_of_the_channels_each_way():
    maps = torch.arange(1.0, 7).view(6, 1, 1, 1).expand(-1, 8, 1, 1)  # two clips of three frames
    shifted = temporal_shift(maps, 3)[..., 0, 0]
    assert shifted[:, 0].tolist() == [2, 3, 0, 5, 6, 0]
    assert shifted[:, 1].tolist() == [0, 1, 2, 0, 4, 5]
    assert torch.equal(shifted[:, 2:], maps[:, 2:, 0, 0])


@pytest.mark.filterwarnings("ignore::veilcam.InputWarning")
@pytest.mark.parametrize("name", list(MODELS))
def test_every_model_scores_clips_independently_and_trains_every_weight(name, tiny_backbone):
    of_one_size = name in ("mspnet-small", "live-small", "causal-small", "mvit")
    small = {"pretrained": False} | ({} if of_one_size else {"resolution": 32})
    if name in ("mspnet", "timesformer", "videomae"):
        small = {"backbone": tiny_backbone("clip" if name == "mspnet" else name)}
    if name == "timesformer-space":  # a ViT has one size, so a tiny one stands in
        small = {"pretrained": False, "backbone": "test_vit"}
    plan = plan_action(ActionOptions(model=name, **small), rows=3)
    if name == "mvit" and not torch.cuda.is_available():
        assert (plan.encoder.features, plan.encoder.frames) == (768, 16)
        pytest.skip("it has one size, which is too slow to train here")
    settings = ModelSettings.model_construct(model=name, labels=["a", "b", "c"], **plan.settings)
    network = plan.shape.build(settings, plan.shape).to(pick_device())
    network.load_pretrained()
    residuals = torch.rand(3, plan.shape.frames, 3, *plan.shape.input_size) ** 8
    residuals[2] = 0
    residuals, truth = residuals.to(pick_device()), torch.arange(3, device=pick_device())
    torch.nn.functional.cross_entropy(network(residuals), truth).backward()
    assert all(
        weight.grad.isfinite().all() for weight in network.parameters() if weight.requires_grad
    )
    with torch.no_grad():
        scores = network.eval()(residuals)
        assert scores.shape == (3, 3)
        torch.testing.assert_close(network(residuals[1:2]), scores[1:2], atol=2e-3, rtol=2e-3)
        # TSN alone is blind to the order of the frames.
        if name in ("tsn", "tsm"):
            for norm in network.modules():  # timm starts each residual branch switched off
                if isinstance(norm, torch.nn.BatchNorm2d):
                    norm.weight.fill_(1)
            change = (network.embed(residuals.flip(1)) - network.embed(residuals)).abs().max()
            assert (change > 1e-3) == (name == "tsm")


def test_the_first_tokens_alone_are_those_of_the_whole_block():
    torch.manual_seed(0)
    block, tokens = InterFrameBlock(Layer(16, heads=4, hidden=8)), torch.randn(2, 3, 5, 16)
    for weight in block.parameters():
        weight.data += 0.2 * torch.randn_like(weight)
    torch.testing.assert_close(block.first_tokens(tokens), block(tokens)[:, :, 0])

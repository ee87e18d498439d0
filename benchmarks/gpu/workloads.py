"""What is run: the sizes, the optics, the solvers and the networks, all with made-up content."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import Tensor, nn

from veilcam import solvers
from veilcam.formats import ModelSettings
from veilcam.nn import seeded
from veilcam.optics import create_optic, to_srgb
from veilcam.tasks.action.options import ActionOptions
from veilcam.tasks.action.plan import plan_action

LABELS = ["walk", "fall"]


@dataclass(frozen=True)
class Sizes:
    side: int  # of a frame, in pixels
    frames: int  # in one call of an operator
    width: int  # of MSPNet's transformer
    depth: int
    people: int  # each is rendered once for each label
    batch: int
    seconds: float  # for each timing, though it takes two turns at least
    optics: tuple[str, ...]
    models: tuple[str, ...]


_OPTICS = ("film:layers=10", "coded-aperture", "single-pixel:basis=hadamard,size=32,patterns=300")
FULL = Sizes(
    224, 32, 768, 12, 16, 64, 2.0, (*_OPTICS, "diffuser", "dypp"), ("mspnet-small", "mspnet")
)
SMALL = Sizes(32, 2, 64, 1, 2, 2, 0.0, _OPTICS, ("mspnet",))


def clip(sizes: Sizes) -> Tensor:
    """(frames, 3, side, side) in sRGB: a picture with a photograph's statistics, which drifts."""
    picture = to_srgb(solvers.dead_leaves(sizes.side, sizes.side))[0]
    return torch.stack([picture.roll(shift, -1) for shift in range(sizes.frames)])


def solver_jobs(sizes: Sizes, device: torch.device) -> dict[str, Callable[[], Tensor]]:
    """Each solver on one frame from behind a coded aperture, calibrated on `device`."""
    optic, size = create_optic("coded-aperture"), (sizes.side, sizes.side)
    response = solvers.measure_response(optic.transmit, size, device)
    given = response.deglare(optic.transmit(solvers.dead_leaves(*size).to(device))), response.blur
    return {
        "wiener": partial(solvers.wiener, *given, 1e-3),
        "richardson-lucy": partial(solvers.richardson_lucy, *given, 20),
        "tv": partial(solvers.total_variation, *given, 1e-5, 20),
    }


def random_backbone(folder: Path, sizes: Sizes) -> Path:
    """Write X-CLIP with random weights: B/16 at full size, but for its idle text tower."""
    words, wide = ["<pad>", "<unk>", *LABELS], sizes.width
    joint = wide * 2 // 3 // 8 * 8
    text = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    text |= {"num_hidden_layers": 1, "vocab_size": len(words), "max_position_embeddings": 4}
    text |= {"pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 2}
    vision = {"hidden_size": wide, "intermediate_size": 4 * wide, "num_attention_heads": wide // 64}
    vision |= {"num_hidden_layers": sizes.depth, "image_size": sizes.side, "patch_size": 16}
    vision |= {"mit_hidden_size": joint, "mit_intermediate_size": 4 * joint}
    config = transformers.XCLIPConfig(text_config=text, vision_config=vision, projection_dim=joint)
    with seeded(0):
        transformers.XCLIPModel(config).save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    fast = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>")
    fast.save_pretrained(folder)
    return folder


def model_options(model: str, backbone: Path) -> dict[str, str]:
    """The default model as it comes, and MSPNet at the paper's size."""
    papers = {"backbone": str(backbone), "recipe": "authors"}
    return {"model": model} | (papers if model == "mspnet" else {})


def network_and_input(model: str, backbone: Path) -> tuple[nn.Module, Tensor]:
    """An action network in evaluation mode, and the residuals of one clip, both on the CPU."""
    plan = plan_action(ActionOptions(**model_options(model, backbone)), rows=len(LABELS))
    settings = ModelSettings.model_construct(model=model, labels=LABELS, **plan.settings)
    with seeded(0):
        network = plan.shape.build(settings, plan.shape)
        network.load_pretrained()
        return network.eval(), torch.rand(1, plan.shape.frames, 3, *plan.shape.input_size) ** 8


def synchronised_clock(device: torch.device) -> float:
    """The time in seconds, once the device has done all that it was given."""
    torch.get_device_module(device).synchronize()
    return time.perf_counter()


def median_seconds(job: Callable[[], object], device: torch.device, seconds: float) -> float:
    job()  # makes the plans, and chooses the kernels
    times: list[float] = []
    while len(times) < 2 or sum(times) < seconds:
        start = synchronised_clock(device)
        job()
        times.append(synchronised_clock(device) - start)
    return statistics.median(times)

"""A training run on disk, from which it goes on exactly as if it had never stopped."""

import json
import time
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn
from torch.optim import Optimizer

from veilcam.core.files import staged
from veilcam.training._sampler import EpochSampler

_EVERY_S = 120.0


@dataclass
class Checkpoint:
    """Weights, optimiser moments and random states, in one safetensors file.

    Attributes:
        file: Where it is kept.
        sampler: What draws the batches, unless torch's own random numbers do. One that is read
            ahead is left out, and its owner skips the batches of `resumed_steps`.
        resumed_steps: The steps that `resume` found done.
    """

    file: Path
    sampler: EpochSampler | None = None
    resumed_steps: int = field(default=0, init=False)
    saved_s: float = field(default_factory=time.monotonic)

    def resume(self, network: nn.Module, optimiser: Optimizer) -> int:
        """Restore whatever was saved, and return the number of steps already done."""
        try:
            with safe_open(self.file, "pt") as stored:
                progress = json.loads(stored.metadata()["progress"])
                tensors = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
        except (FileNotFoundError, SafetensorError):
            return 0
        parts: dict[str, dict[str, torch.Tensor]] = {}
        for name, tensor in tensors.items():
            part, _, rest = name.partition("/")
            parts.setdefault(part, {})[rest] = tensor
        network.load_state_dict(parts.pop("network"), strict=False)
        random_states = parts.pop("chance")
        torch.set_rng_state(random_states["cpu"])
        if "cuda" in random_states and torch.cuda.is_available():
            torch.cuda.set_rng_state(random_states["cuda"])
        moments = {int(index): values for index, values in parts.items()}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        if self.sampler:
            self.sampler.restore(progress["draws"])
        self.resumed_steps = int(progress["done"])
        return self.resumed_steps

    def save_if_due(self, network: nn.Module, optimiser: Optimizer, done: int) -> None:
        if time.monotonic() - self.saved_s < _EVERY_S:
            return
        frozen = {name for name, weight in network.named_parameters() if not weight.requires_grad}
        random_states = {"cpu": torch.get_rng_state()}
        if torch.cuda.is_available():
            random_states["cuda"] = torch.cuda.get_rng_state()
        parts = optimiser.state_dict()["state"] | {
            "network": {
                name: value for name, value in network.state_dict().items() if name not in frozen
            },
            "chance": random_states,
        }
        tensors = {
            f"{part}/{name}": tensor.cpu().clone(memory_format=torch.contiguous_format)
            for part, named in parts.items()
            for name, tensor in named.items()
        }
        progress = json.dumps({"done": done, "draws": self.sampler and self.sampler.state()})
        with staged(self.file) as draft:
            draft.write_bytes(save(tensors, {"format": "1", "progress": progress}))
        self.saved_s = time.monotonic()

"""A training run on disk, from which it goes on exactly as if it had never stopped."""

import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from veilcam.core.files import staged

_EVERY_S = 120.0


class Draws(Protocol):
    """The chance that picks training examples, as JSON."""

    @property
    def state(self) -> Any: ...

    def restore(self, state: Any) -> None: ...


@dataclass
class Checkpoint:
    file: Path
    draws: Draws
    saved_s: float = field(default_factory=time.monotonic)

    def resume(self, network: nn.Module, optimiser: torch.optim.Optimizer) -> int:
        """The number of steps already done."""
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
        chance = parts.pop("chance")
        torch.set_rng_state(chance["cpu"])
        if "cuda" in chance and torch.cuda.is_available():
            torch.cuda.set_rng_state(chance["cuda"])
        moments = {int(place): values for place, values in parts.items()}
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        self.draws.restore(progress["draws"])
        return int(progress["done"])

    def save_if_due(self, network: nn.Module, optimiser: torch.optim.Optimizer, done: int) -> None:
        if time.monotonic() - self.saved_s < _EVERY_S:
            return
        frozen = {name for name, one in network.named_parameters() if not one.requires_grad}
        chance = {"cpu": torch.get_rng_state()}
        if torch.cuda.is_available():
            chance["cuda"] = torch.cuda.get_rng_state()
        parts = optimiser.state_dict()["state"] | {
            "network": {
                name: one for name, one in network.state_dict().items() if name not in frozen
            },
            "chance": chance,
        }
        tensors = {
            f"{part}/{name}": tensor.cpu().clone(memory_format=torch.contiguous_format)
            for part, named in parts.items()
            for name, tensor in named.items()
        }
        progress = json.dumps({"done": done, "draws": self.draws.state})
        with staged(self.file) as draft:
            draft.write_bytes(save(tensors, {"format": "1", "progress": progress}))
        self.saved_s = time.monotonic()

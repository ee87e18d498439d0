"""Train the gaze system: masked autoencoding, gaze, and the three 8-D representations."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilcam.core.memmap import to_memmap
from veilcam.formats import Recipe
from veilcam.nn import seeded
from veilcam.tasks.gaze._autoencoder import MaskedAutoencoder
from veilcam.tasks.gaze.model import GazeModel
from veilcam.tasks.gaze.network import normalise
from veilcam.training import Checkpoint, ProcessGroup, optimise, shared_loss

_BATCH = 64
_LEARNING_RATE, _LEARNING_RATE_DEEP = 4e-3, 3e-4
# As fractions of the gaze training's steps.
_AUTOENCODER_STEPS, _SEPARATE_STEPS, _FROZEN_STEPS = 0.15, 0.6, 0.3
_ZOOM, _SHIFT, _TILT_RAD, _GAMMA = 0.18, 0.16, 0.12, 0.5
_ROWS_FOR_COMPONENTS = 20_000


def default_gaze_steps(rows: int) -> int:
    return round(29 * math.sqrt(rows))


def steps_of_all_stages(steps: int) -> int:
    return round(steps * (1 + _AUTOENCODER_STEPS + _SEPARATE_STEPS + _FROZEN_STEPS))


def fit_gaze(
    model: GazeModel,
    prepared: np.ndarray,
    gaze: np.ndarray,
    rows: np.ndarray,
    *,
    upright: bool,
    seed: int,
    description: str,
    progress: Callable[[str], Path],
    process_group: ProcessGroup,
) -> None:
    """Train on `rows` of the prepared images and their gaze, (yaw, pitch) in degrees.

    `upright` says that the images show the scene itself, so that they may be turned and zoomed.
    `progress` gives the checkpoint file of each stage, from which a stopped run resumes.
    """
    network, settings = model.network, model.settings
    targets = torch.from_numpy(gaze[rows].astype(np.float32)).to(model.device)
    rate = _LEARNING_RATE if len(network.encoder.blocks) < 6 else _LEARNING_RATE_DEEP
    shared, checkpoints = partial(shared_loss, process_group, _BATCH), list[Checkpoint]()

    def load(chosen: np.ndarray) -> Tensor:
        return torch.from_numpy(np.array(prepared[rows[chosen]], np.float32)).to(model.device)

    def draw() -> tuple[Tensor, Tensor]:
        chosen = torch.randint(len(rows), (_BATCH,))
        drawn, angles = load(chosen.numpy()), targets[chosen]
        if upright:
            drawn, angles = augment_eyes(drawn, angles, settings.mirror)
        return normalise(drawn), angles

    def gaze_loss(
        predict: Callable[[Tensor], Tensor], inputs: Tensor, angles: Tensor
    ) -> Iterator[Tensor]:
        return shared(lambda part: _gaze_loss(predict, inputs[part], angles[part]))

    def train_stage(
        name: str,
        part: nn.Module,
        loss: Callable[[], Iterator[Tensor]],
        fraction: float,
        rate: float,
    ) -> None:
        checkpoints.append(Checkpoint(progress(name)))
        optimise(
            part,
            loss,
            steps=max(1, round(fraction * settings.steps)),
            recipe=Recipe(learning_rate=rate),
            seed=seed,
            description=f"{description}, {name}",
            checkpoint=checkpoints[-1],
            process_group=process_group,
        )

    with seeded(seed):
        autoencoder = MaskedAutoencoder(network.encoder, network.channels).to(model.device)
    train_stage(
        "autoencoder",
        autoencoder,
        lambda: shared(partial(autoencoder, draw()[0])),
        _AUTOENCODER_STEPS,
        rate,
    )
    train_stage(
        "gaze",
        nn.ModuleList([network.encoder, network.head]),
        lambda: gaze_loss(lambda drawn: network.head(network.encoder(drawn)[:, 0]), *draw()),
        1,
        rate,
    )
    separate = network.separate
    train_stage(
        "separate bottleneck",
        separate,
        lambda: gaze_loss(separate, *draw()),
        _SEPARATE_STEPS,
        _LEARNING_RATE,
    )

    # The principal components and GazeSplit's bins are fitted in closed form.
    with torch.no_grad():
        parts = np.array_split(np.arange(len(rows)), math.ceil(len(rows) / _BATCH))
        embeddings = to_memmap(network.embed(normalise(load(part))).cpu().numpy() for part in parts)
        subsample = torch.from_numpy(
            np.array(embeddings[:: math.ceil(len(rows) / _ROWS_FOR_COMPONENTS)])
        )
        axes = torch.linalg.eigh(subsample.T.cov(correction=0)).eigenvectors.flip(1)
        network.components.centre.copy_(subsample.mean(0))
        network.components.axes.copy_(axes[:, : network.components.axes.shape[1]])
        network.split.low.copy_(targets.amin(0))
        network.split.high.copy_(targets.amax(0))

    heads = nn.ModuleList([network.components, network.bottleneck])

    def frozen_loss() -> Iterator[Tensor]:
        chosen = torch.randint(len(rows), (_BATCH,))
        drawn = torch.from_numpy(np.array(embeddings[chosen.numpy()])).to(model.device)
        for head in heads:
            yield from gaze_loss(head, drawn, targets[chosen])

    train_stage("frozen backbone", heads, frozen_loss, _FROZEN_STEPS, _LEARNING_RATE)
    # Only now, since a run that stops in a later stage resumes the earlier ones too.
    for checkpoint in checkpoints:
        checkpoint.file.unlink(missing_ok=True)


def _gaze_loss(predict: Callable[[Tensor], Tensor], inputs: Tensor, targets: Tensor) -> Tensor:
    """Return the mean angular distance in degrees, smoothed within a degree (Charbonnier loss)."""
    return ((predict(inputs) - targets).square().sum(1) + 1).sqrt().mean()


def augment_eyes(images: Tensor, gaze: Tensor, mirror: bool) -> tuple[Tensor, Tensor]:
    """Zoom, tilt, shift, tone and perhaps mirror each image. Mirroring reverses its yaw."""
    draws = (2 * torch.rand(6, len(images)) - 1).to(images.device)
    zoom, tilt, shift_x, shift_y, gamma, side = draws
    side = side.sign() if mirror else torch.ones_like(side)
    scale = (_ZOOM * zoom).exp()
    cos, sin = scale * (_TILT_RAD * tilt).cos(), scale * (_TILT_RAD * tilt).sin()
    view = torch.stack([side * cos, -sin, _SHIFT * shift_x, side * sin, cos, _SHIFT * shift_y], 1)
    grid = functional.affine_grid(view.view(-1, 2, 3), list(images.shape), align_corners=False)
    moved = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
    toned = (moved + 0.01) ** (_GAMMA * gamma).exp().view(-1, 1, 1, 1)
    return toned, gaze * torch.stack([side, torch.ones_like(side)], 1)

import numpy as np
import pytest
import torch

from veilcam.media import Frame


@pytest.fixture
def noise():
    def draw(*shape, seed=0):
        return torch.rand(shape, generator=torch.Generator().manual_seed(seed))

    return draw


@pytest.fixture
def point_spread():
    """Of each frame and colour, for a point in the middle."""

    def measure(optic, height, width, frames=1):
        scene = torch.zeros(frames, 3, height, width)
        scene[..., height // 2, width // 2] = 1
        return optic.transmit(scene).numpy()

    return measure


@pytest.fixture
def record():
    def run(optic, images, **options):
        frames = [Frame(index / 10, np.asarray(image)) for index, image in enumerate(images)]
        return np.stack([frame.pixels for frame in optic.record(frames, **options)])

    return run

"""What earlier releases wrote, from rendered scenes. The files in `stored` never change."""

from pathlib import Path

import numpy as np
import pytest

import veilcam

STORED = Path(__file__).parent / "stored"


def test_a_released_model_gives_the_scores_that_it_gave(tmp_path):
    clip = np.full((20, 24, 32, 3), 0.6, np.float32)
    for number in range(20):
        clip[number, 8:20, 4 + number : 8 + number] = 0.2
    np.save(tmp_path / "clip.npy", clip)
    [found] = veilcam.predict(STORED / "mspnet-small", tmp_path / "clip.npy")
    assert found.scores == pytest.approx({"fall": 0.2759, "walk": 0.5951, "wave": 0.1290}, abs=1e-3)

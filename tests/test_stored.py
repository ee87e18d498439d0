"""What earlier releases wrote, from rendered scenes. The files in `stored` never change."""

from pathlib import Path

import numpy as np
import pytest

import veilcam

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize(
    ("model", "scores"),
    [
        ("mspnet-small", {"fall": 0.2759, "walk": 0.5951, "wave": 0.1290}),
        ("hardened", {"walk": 0.6871, "wave": 0.3129}),
    ],
)
def test_a_released_model_gives_the_scores_that_it_gave(model, scores, tmp_path):
    clip = np.full((20, 24, 32, 3), 0.6, np.float32)
    for number in range(20):
        clip[number, 8:20, 4 + number : 8 + number] = 0.2
    np.save(tmp_path / "clip.npy", clip)
    [found] = veilcam.predict(STORED / model, tmp_path / "clip.npy")
    assert found.scores == pytest.approx(scores, abs=1e-3)


def test_a_released_policy_keeps_its_rate_and_its_epsilon():
    policy = veilcam.output_policy(STORED / "hardened")
    published = [policy.publish("walk", time_s) is not None for time_s in (0, 0.1, 0.3)]
    assert (published, policy.epsilon_spent) == ([True, False, True], 16)

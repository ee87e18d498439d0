"""The optic's inverse, against the scene that was recorded."""

import numpy as np
import pytest

from veilcam.media import Frame
from veilcam.optics import create_optic
from veilcam.tasks.base.undoing import linear_undo

SIZE = (24, 32)


def scene():
    """Coloured blocks, and a dark bar that crosses them."""
    blocks = np.random.default_rng(0).uniform(0.25, 0.65, (4, 4, 1)) + np.array([0.05, 0, -0.05])
    frames = np.repeat(blocks.repeat(6, 0).repeat(8, 1)[None], 7, 0).astype(np.float32)
    for time, frame in enumerate(frames):
        frame[4:20, 4 * time : 4 * time + 4] = 0.1
    return frames


def recorded_and_undone(spec):
    optic = create_optic(spec, seed=0).at_source_width(SIZE[1])
    frames = optic.record(Frame(time / 15, pixels) for time, pixels in enumerate(scene()))
    recorded = np.stack([frame.pixels for frame in frames])
    return recorded, linear_undo(optic, SIZE)(recorded)


def likeness(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def test_glare_is_removed():
    recorded, undone = recorded_and_undone("film:layers=10")
    assert recorded.std() < 0.5 * scene().std()
    assert undone.std() == pytest.approx(scene().std(), rel=0.25)
    assert likeness(undone, scene()) > 0.9


def test_a_lensless_measurement_becomes_an_image():
    recorded, undone = recorded_and_undone("diffuser")
    assert likeness(recorded, scene()) < 0.4
    assert likeness(undone, scene()) > 0.7


def test_readings_become_images():
    recorded, undone = recorded_and_undone("single-pixel:size=16,patterns=128")
    assert recorded.ndim == 2
    assert likeness(undone, scene()) > 0.6


def test_differences_add_up_to_the_figure():
    recorded, undone = recorded_and_undone("difference:limit=1")
    figure = scene() - np.median(scene(), axis=0)
    assert likeness(recorded, figure) < 0.8
    assert likeness(undone, figure) > 0.99


@pytest.mark.parametrize(
    "spec",
    [
        "filter:red=0,green=0,blue=0",
        "lowres:factor=64",
        "shake+film",
        "film+sensor:pixels=4,grey=1,bits=1",
        "film+h264:kbps=50",
        "diffuser+events",
    ],
)
def test_any_camera_gives_images(spec):
    _, undone = recorded_and_undone(spec)
    assert undone.shape == scene().shape
    assert 0 <= undone.min() <= undone.max() <= 1


def test_there_is_nothing_to_undo_without_a_simulated_optic():
    assert linear_undo(create_optic("captured", seed=0), SIZE) is None

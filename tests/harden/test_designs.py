"""Designed optics: their physics, their limits and their files."""

import numpy as np
import pytest
import torch
from PIL import Image

from veilcam.formats import PhaseMask
from veilcam.harden._designing import SIZE, DesignClips, design
from veilcam.harden._designs import MOST_SAG_UM, MOST_SLOPE, Mask, Patterns
from veilcam.nn import seeded
from veilcam.optics import create_optic, to_linear, wavefront


def test_defocus_spreads_a_point_over_the_disc_of_geometry(tmp_path):
    """W = a √3 (2r² - 1) has the slope 4 √3 a at the rim, and a disc's RMS radius is R / √2."""
    PhaseMask(terms_um=[0, 0, 0, 20]).save(tmp_path / "mask.json")
    scene = torch.zeros(1, 1, 201, 201)
    scene[..., 100, 100] = 1
    psf = create_optic("zernike:file=mask.json", folder=tmp_path).transmit(scene)[0, 0].numpy()
    radius_px = 2 * 2 * 4 * np.sqrt(3) * 20 * 201 / 7500
    squares = np.square(np.indices(psf.shape) - 100).sum(0)
    assert psf.sum() == pytest.approx(1, rel=1e-3)
    assert np.sqrt((psf * squares).sum()) == pytest.approx(radius_px / np.sqrt(2), rel=0.01)


def test_the_wavefront_has_nolls_terms():
    y, x = np.random.default_rng(0).uniform(-0.7, 0.7, (2, 20))
    squared = x**2 + y**2
    terms = {2: 2 * x, 3: 2 * y, 5: np.sqrt(24) * x * y, 8: np.sqrt(8) * (3 * squared - 2) * x}
    for number, expected in terms.items():
        np.testing.assert_allclose(wavefront(np.eye(9)[number - 1], y, x), expected, atol=1e-9)


def test_a_mask_is_exported_within_what_can_be_made_and_as_it_was_learnt(tmp_path):
    with seeded(0):
        mask = Mask()
    mask.weights.data *= 100
    mask.write(tmp_path)
    mask.write_for_fabrication(tmp_path)
    heights = np.array(Image.open(tmp_path / "heights.tif"))
    heights[np.hypot(*(np.indices(heights.shape) - 511.5)) > 512] = np.nan
    steepest = np.nanmax(np.hypot(*np.gradient(heights, 4000 / 1024)))
    assert 0.9 * MOST_SLOPE < steepest <= MOST_SLOPE
    assert np.nanmax(heights) <= MOST_SAG_UM

    light = 0.1 + 0.2 * torch.rand(1, 3, *SIZE, generator=torch.Generator().manual_seed(0))
    built = create_optic(mask.spec(""), folder=tmp_path).transmit(light)
    learnt = to_linear(mask(light).detach())
    assert np.corrcoef(built.flatten(), learnt.flatten())[0, 1] > 0.97


def test_the_frames_for_a_dmd_give_the_readings_of_the_spec(tmp_path):
    with seeded(0):
        patterns = Patterns()
    patterns.write(tmp_path)
    patterns.write_for_fabrication(tmp_path)
    frames = [Image.open(file) for file in sorted((tmp_path / "dmd").iterdir())]
    assert {(frame.mode, frame.size) for frame in frames} == {("1", (1024, 768))}
    scene = np.random.default_rng(0).random((32, 32), np.float32)
    buckets = np.array(
        [(np.array(frame) * scene.repeat(24, 0).repeat(32, 1)).sum() for frame in frames]
    )
    optic = create_optic(patterns.spec(""), folder=tmp_path)
    readings = optic.transmit(torch.from_numpy(scene)[None, None])[0]
    np.testing.assert_allclose((buckets[::2] - buckets[1::2]) / (24 * 32 * 32), readings, atol=2e-3)


def scenes(paint):
    """A bar moves across or down the left half; `paint` marks the person."""
    classes, people = np.arange(48) % 2, np.arange(48) // 2 % 4
    light = 0.2 + 0.01 * torch.rand(48, 4, 3, *SIZE, generator=torch.Generator().manual_seed(0))
    for clip, kind, person in zip(light, classes, people, strict=True):
        for time, frame in enumerate(clip):
            frame[:, :, :16].transpose(1, 1 + kind)[:, 3 * time : 3 * time + 3] = 0.6
        paint(clip, person)
    return DesignClips(light, classes, people, np.arange(48))


@pytest.mark.slow
def test_the_search_finds_the_filter_that_blocks_who_it_is():
    def paint(clip, person):
        clip[:, 0, 6 * person : 6 * person + 6] += 0.1
        clip[:, 1, :, 8 * person : 8 * person + 8] += 0.1

    assert design("film", scenes(paint), 0, 60, "").spec("").startswith("filter:red=0,green=0+")


def test_patterns_learn_to_look_away_from_who_it_is(tmp_path):
    def paint(clip, person):
        clip[:, :, 8:16, 20:28] += 0.1 * person

    def response(patterns):
        patterns.write(tmp_path)
        return np.linalg.norm(np.load(tmp_path / "patterns.npy")[..., 11:21, 20:28].sum((1, 2)))

    with seeded(0):
        untrained = Patterns()
    assert response(design("patterns", scenes(paint), 0, 100, "")) < 0.5 * response(untrained)

"""Film against the paper's figures, measured as a lab would: on charts, in linear light."""

import numpy as np
import pytest
import torch
from PIL import Image

from veilcam.optics import create_optic, simulate

HEIGHT, WIDTH = 1080, 1920
PAPER = {0: (0.0729, 0.0991), 10: (0.0069, 0.7104)}


def photograph(chart, spec, folder):
    Image.fromarray(chart.astype(np.uint8) * 255).save(folder / "chart.png")
    simulate(folder / "chart.png", folder / "shot.npy", spec)
    coded = np.load(folder / "shot.npy")[0].astype(float)
    light = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
    return light @ [0.2126, 0.7152, 0.0722]


def mtf50(profile, width):
    middle, reach = len(profile) // 2, width // 10
    spread = np.diff(profile[middle - reach : middle + reach])
    mtf = np.abs(np.fft.rfft(spread, 16384)) / abs(spread.sum())
    return np.argmax(mtf < 0.5) / 16384


def transmit(spec, scene):
    return create_optic(spec).transmit(torch.as_tensor(scene).float().expand(1, 3, -1, -1))[0]


def point_spread(spec, row=270, column=480):
    scene = torch.zeros(540, 960)
    scene[row, column] = 1
    patch = transmit(spec, scene)[:, row - 50 : row + 51, column - 50 : column + 51].numpy()
    patch = patch - np.median(patch[:, 0], axis=1)[:, None, None]
    return patch / patch.sum((1, 2), keepdims=True)


@pytest.mark.parametrize(("layers", "seed"), [(0, 0), (10, 0), (10, 1)])
def test_simulated_charts_match_the_paper(layers, seed, tmp_path):
    spec = f"film:layers={layers},seed={seed}"
    y, x = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    radius = np.hypot(x - WIDTH / 2, y - HEIGHT / 2)
    upright = photograph(x > WIDTH / 2, spec, tmp_path).mean(0)
    level = photograph(y > HEIGHT / 2, spec, tmp_path)[:, 480:-480].mean(1)
    disc = photograph(radius > WIDTH / 10, spec, tmp_path)

    sharpness, glare = PAPER[layers]
    assert mtf50(upright, WIDTH) == pytest.approx(sharpness, rel=0.08)
    assert mtf50(level, WIDTH) == pytest.approx(sharpness, rel=0.08)
    assert disc[radius < 20].mean() / disc[radius > 300].mean() == pytest.approx(glare, abs=0.01)


def test_each_layer_blurs_more_and_blur_is_a_share_of_the_frame():
    def sharpness(layers, width):
        edge = (torch.arange(width) >= width // 2).expand(width * 9 // 16, width)
        return width * mtf50(transmit(f"film:layers={layers}", edge)[1].mean(0).numpy(), width)

    sweep = [sharpness(layers, 640) for layers in (0, 1, 2, 5, 8, 10, 12, 30)]
    assert sweep == sorted(sweep, reverse=True)
    assert sharpness(10, 160) == pytest.approx(sharpness(10, 1280), rel=0.04)


def test_thirty_days_cost_the_papers_share_of_the_light_and_yellow_the_film():
    new, old = (transmit(f"film:age_days={days}", torch.ones(9, 16)) for days in (0, 30))
    red, green, blue = (old / new).mean((1, 2))
    assert green == pytest.approx(1 - 0.266, abs=1e-4)
    assert red > green > blue


def test_the_core_is_heavy_tailed_speckled_and_wider_in_blue():
    red, green, blue = point_spread("film")
    squared = np.add.outer(*[np.arange(-50, 51) ** 2] * 2)
    variance = (green * squared).sum()
    # The radial fourth moment of any round Gaussian is twice its squared variance.
    assert (green * squared**2).sum() / variance**2 > 2.5
    assert np.abs(green - green[::-1, ::-1]).sum() > 0.2
    assert (red * squared).sum() < variance < (blue * squared).sum()


def test_the_core_changes_with_place_age_and_seed_only():
    centre = point_spread("film")

    def change(*where):
        return np.abs(point_spread(*where) - centre).sum() / 3

    assert change("film:seed=0") == 0
    assert change("film", 272, 484) < 0.05
    assert change("film", 70, 70) > 0.2
    assert change("film:age_days=30") > 0.2
    assert change("film:seed=1") > 0.2


def test_an_even_field_stays_even_to_the_edges():
    flat = transmit("film:layers=30", torch.ones(23, 41))
    torch.testing.assert_close(flat, flat[..., :1, :1].expand_as(flat))

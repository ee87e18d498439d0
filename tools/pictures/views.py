"""One rendered scene through each optic, and what an attacker rebuilds of it."""

import numpy as np
from matplotlib.figure import Figure

import veilcam
from tools.pictures.saving import save_figure
from veilcam.synth.examples import example_room

HEIGHT, WIDTH, SHOWN = 180, 240, 6  # the last is the frame that is shown
OPTICS = [
    "clean",
    "film:layers=1",
    "film:layers=10",
    "blur:sigma=6",
    "lowres:factor=12",
    "coded-aperture",
    "diffuser",
    "dypp",
    "single-pixel:patterns=300",
    "sensor:pixels=16,grey=1",
    "sensor:pixels=16+difference",
    "events",
]
ATTACKS = {"film:layers=10": "wiener", "diffuser": "wiener", "single-pixel:patterns=3000": "tv"}


def scene(folder, earlier=0):
    """Return a file with a frame of a mannequin's walk, after so many earlier ones."""
    frames = example_room(HEIGHT, WIDTH, moving=True)[SHOWN - earlier : SHOWN + 1]
    np.save(file := folder / "scene.npy", np.stack([frame.pixels for frame in frames]))
    return file


def recorded(folder, optic, earlier=0):
    veilcam.simulate(scene(folder, earlier), file := folder / "recorded.npy", optic)
    return file


def last_frame(file):
    return np.load(file)[-1]


def optics(folder, target):
    figure = Figure(figsize=(10, 6.5), layout="constrained")
    for axes, optic in zip(figure.subplots(3, 4).flat, OPTICS, strict=True):
        _show(axes, last_frame(recorded(folder, optic, earlier=SHOWN)), optic)
    save_figure(figure, target)


def reconstruction(folder, target):
    figure = Figure(figsize=(10, 4.3), layout="constrained")
    grid = figure.add_gridspec(2, 4)
    _show(figure.add_subplot(grid[:, 0]), last_frame(scene(folder)), "the scene")
    for column, (optic, method) in enumerate(ATTACKS.items(), 1):
        measurement, rebuilt = recorded(folder, optic), folder / "rebuilt.npy"
        veilcam.reconstruct(measurement, rebuilt, optic, method)
        _show(figure.add_subplot(grid[0, column]), last_frame(measurement), optic)
        _show(figure.add_subplot(grid[1, column]), last_frame(rebuilt), f"rebuilt by {method}")
    save_figure(figure, target)


def _show(axes, values, title):
    if values.ndim == 1:  # a single pixel gives readings, and no image
        axes.plot(values, linewidth=0.4, color="#37474f")
    else:
        axes.imshow(values.clip(0, 1), cmap="gray", vmin=0, vmax=1, aspect="auto")
    axes.set(xticks=[], yticks=[], box_aspect=HEIGHT / WIDTH)
    axes.set_title(title, fontsize=10)

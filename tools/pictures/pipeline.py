"""The action task's pipeline, with what each surface holds for one rendered clip."""

import json

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

import veilcam
from tools.pictures import study
from veilcam.media import read_frames

CLIP = "scenes/wave/p01-01.mp4"
# Each surface, with the stage that makes it.
STAGES = {
    "sensor": "optic",
    "residual": "subtract\nframes",
    "embedding": "encoder",
    "scores": "head",
    "label": "largest",
}
INK, ACCENT, TINT = "#263238", "#b3401f", "#fdf1ec"
WIDTH, HEIGHT = 11.6, 2.5  # in inches, as are all the lengths here
LEFT, PITCH, PANEL, BOTTOM = 0.15, 2.0, (1.2, 0.9), 0.95


def surfaces(folder):
    """Return the labels, and the row of each surface for one clip."""
    out = study.run(folder)
    [model] = (
        each.model for each in veilcam.load_results(out).settings if each.optic == study.FILM
    )
    (table := folder / "one-clip.csv").write_text(f"path\n{CLIP}\n")
    rows = {}
    for name in STAGES:
        veilcam.tap(out / model, table, name, out=(file := folder / f"{name}.npy"), simulate=True)
        rows[name] = np.load(file)[0]
    return json.loads(file.with_suffix(".json").read_text())["labels"], rows


def draw(folder, target):
    labels, rows = surfaces(folder)
    figure = Figure(figsize=(WIDTH, HEIGHT))
    sheet = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(0, HEIGHT))
    sheet.axis("off")
    panels = {name: _panel(sheet, place, name) for place, name in enumerate(["scene", *STAGES])}
    panels["scene"].imshow(_middle(list(read_frames(folder / CLIP))).pixels, aspect="auto")
    panels["sensor"].imshow(_middle(rows["sensor"]), aspect="auto")
    residual = _middle(rows["residual"]).mean(-1)
    panels["residual"].imshow(residual, cmap="gray", aspect="auto")
    panels["embedding"].imshow(rows["embedding"].reshape(8, -1), cmap="cividis", aspect="auto")
    panels["scores"].barh(range(len(labels)), rows["scores"], color="#90a4ae")
    panels["scores"].set(xlim=(0, 1.05), yticks=[])
    for place, label in enumerate(labels):
        panels["scores"].text(0.06, place, label, va="center", color=INK, size=9)
    label = labels[int(rows["label"].item())]
    panels["label"].text(0.5, 0.5, label, ha="center", va="center", color=INK, size=15)
    words = "Each surface could be stored, sent or stolen, so the audit attacks each one."
    sheet.text(LEFT + 3 * PITCH + PANEL[0] / 2, 0.25, words, ha="center", color=ACCENT, size=11)
    with rc_context({"svg.fonttype": "path", "svg.hashsalt": "veilcam"}):
        figure.savefig(target, facecolor="white", metadata={"Date": None, "Creator": None})


def _middle(frames):
    return frames[len(frames) // 2]


def _panel(sheet, place, name):
    left, middle = LEFT + place * PITCH, BOTTOM + PANEL[1] / 2
    centre, colour = left + PANEL[0] / 2, ACCENT if place else INK
    sheet.text(centre, 2.0, name, ha="center", color=colour, size=13, weight="bold")
    if place:
        box = {"boxstyle": "round,pad=0.06", "facecolor": TINT, "edgecolor": "none"}
        sheet.add_patch(FancyBboxPatch((left, BOTTOM), PANEL[0], 1.3, **box))
        start, arrow = left - PITCH + PANEL[0], {"arrowstyle": "-|>", "color": INK}
        sheet.annotate("", (left - 0.06, middle), (start + 0.06, middle), arrowprops=arrow)
        sheet.text((start + left) / 2, middle + 0.1, STAGES[name], ha="center", color=INK, size=8.5)
        attack = {"arrowstyle": "-|>", "color": ACCENT, "linestyle": "--"}
        sheet.annotate("", (centre, BOTTOM - 0.06), (centre, 0.45), arrowprops=attack)
    bounds = (left, BOTTOM, *PANEL)
    return sheet.inset_axes(bounds, transform=sheet.transData, xticks=[], yticks=[])

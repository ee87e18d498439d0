"""A small, real study of rendered scenes, and the frontier that it finds."""

import shutil

import pandas as pd

import veilcam
from tools.pictures.saving import save_figure

SCENES = {"people": 14, "actions": ["walk", "wave", "fall"], "rooms": 2}
FILM = "film:layers=10"
COARSE = "sensor:pixels=16,grey=1+difference:levels=3,limit=0.02"
STUDY = {"steps": 100, "folds": 2, "pretrained": False}


def run(folder):
    """Return the study's folder. A finished one is kept as it is, since it takes minutes."""
    out = folder / "study"
    if not (out / "report.html").exists():
        labels = veilcam.synth(folder / "scenes", **SCENES)
        # The pictures show identity alone, so the attributes need no audit.
        table = pd.read_csv(labels, dtype=str).filter(regex="^(?!attr_)")
        table["path"] = "scenes/" + table["path"]
        table.to_csv(folder / "labels.csv", index=False)
        veilcam.run_study(folder / "labels.csv", ["clean", FILM, COARSE], out=out, **STUDY)
    return out


def film_alone(folder):
    """Return a study of film alone, whose report shows surfaces that leak. It reuses the work."""
    out = folder / "film"
    if not (out / "report.html").exists():
        shutil.copytree(run(folder) / "work", out / "work", dirs_exist_ok=True)
        veilcam.run_study(folder / "labels.csv", FILM, out=out, **STUDY)
    return out


def frontier(folder, target):
    save_figure(veilcam.load_results(run(folder)).plot_frontier(["sensor", "label"]), target, 130)

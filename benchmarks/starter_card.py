"""Measure a starter model on real footage behind simulated film, and store that in its watch.json.

    python benchmarks/starter_card.py MODEL DATA

DATA holds urfall, ut-interaction and weizmann. Odd and even recordings are scored apart, since only
the odd ones may be looked at while the renderer or the recipe is changed.
"""

import csv
import re
import sys
import tempfile
from pathlib import Path

import veilcam
from veilcam.data import load_dataset
from veilcam.formats import LIVE_SETTINGS, LiveSettings
from veilcam.report import print_live_scores

OPTIC = "film:layers=10"
MEANINGS = {"urfall": {}, "ut-interaction": {"fight": "kick,punch,push"}}


def scored(model, data, name, half, scratch):
    table = scratch / "labels.csv"
    with table.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["path", "label", "group"])
        for row in load_dataset(data / name).rows:
            number = re.search(r"\d+", row.path.name if name == "urfall" else row.group)
            if ("even", "odd")[int(number[0]) % 2] == half:
                writer.writerow([row.path.resolve(), row.label, row.group])
    scores = veilcam.score_model(table, model=model, simulate=OPTIC, labels=MEANINGS[name])
    scores = scores.model_copy(update={"data": f"{name}, {half}"})
    print_live_scores(scores)
    return scores


def leakage(model, data, scratch):
    features = scratch / "scores.npy"
    veilcam.tap(model, data, surface="scores", out=features, simulate=True)
    return veilcam.audit_features(features, data / "labels.csv").leakage


def main(model, data):
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        found = {
            "measured": [
                scored(model, data, name, half, scratch)
                for name in MEANINGS
                for half in ("odd", "even")
            ],
            "leakage": leakage(model, data / "weizmann", scratch),
            "leakage_data": "Weizmann behind simulated film",
        }
    print(found["leakage"]["scores"]["subject"])
    LiveSettings.load(model / LIVE_SETTINGS).model_copy(update=found).save(model / LIVE_SETTINGS)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

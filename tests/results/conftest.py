"""Studies with planted results, stored as a real study stores its own."""

from pathlib import Path

import numpy as np
import pytest

import veilcam
from veilcam.data import Dataset, Row, data_digest
from veilcam.formats import RowScores, RunRecord
from veilcam.results import write_predictions
from veilcam.study.conclusions._paired import estimate_of

RELEASED = Path(__file__).parents[1] / "stored" / "results"


@pytest.fixture
def released():
    return RELEASED


@pytest.fixture
def plant(tmp_path):
    """Store a study of gaze. `errors` and `named` are (people, clips), for `people` in order."""

    def store(name, errors, named=None, *, people=None, seed=0, optic="film", **changes):
        errors = np.asarray(errors, float)
        named = np.zeros(errors.shape) if named is None else np.asarray(named, float)
        people = range(len(errors)) if people is None else people
        site, ids = changes.pop("site", "home"), changes.pop("ids", "{}")
        places = [(place, clip) for place in range(len(errors)) for clip in range(errors.shape[1])]
        if changes.pop("shuffled", False):
            places = np.random.default_rng(1).permutation(places).tolist()
        folder, rows = tmp_path / "data" / name, []
        folder.mkdir(parents=True, exist_ok=True)
        for line, (place, clip) in enumerate(places):
            path = folder / f"{people[place]}-{clip}.png"
            path.write_text(f"{site} {people[place]} {clip}")
            rows.append(Row(line, path, path.name, subject=ids.format(people[place])))
        dataset = Dataset(folder / "labels.csv", name, tuple(rows))

        index, (person, clip) = np.arange(len(rows)), np.array(places).T
        gazes = np.stack([clip + changes.pop("yaw", 0.0), clip], 1)
        error = estimate_of(
            RowScores(index, errors[person, clip], person, worst=180, truth=gazes, predicted=gazes)
        )
        hits = estimate_of(RowScores(index, named[person, clip], index, person))
        results = veilcam.load_results(RELEASED / "study.json")
        setting = results.settings[0]
        utility = setting.utility.model_copy(
            update=dict(error) | {"metric": "degrees", "labels": [], "confusion": []}
        )
        leak = setting.leakage["sensor"]["subject"].model_copy(
            update=dict(hits) | {"classes": len(errors), "baseline": 1 / len(errors)}
        )
        leak = leak.model_copy(update=changes.pop("leak", {}))
        setting.optic, setting.utility = optic, utility.with_row_scores(error.row_scores)
        setting.leakage = {"sensor": {"subject": leak.with_row_scores(hits.row_scores)}}
        results.task, results.settings = changes.pop("task", "gaze"), [setting]
        results.data.rows, results.data.people = len(rows), len(errors)
        results.method = results.method.model_copy(update={"seed": seed, **changes})
        results.run = RunRecord(
            version=results.method.version,
            seed=seed,
            options={"seed": seed, "optic": [optic]},
            data_digest=data_digest(dataset),
            command=None,
        )
        out = tmp_path / name
        results.save(out / "results.json")
        write_predictions(out / "private-predictions.json", results, dataset)
        return out

    return store

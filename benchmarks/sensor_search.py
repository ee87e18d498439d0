"""Is there a sensor whose own stream keeps the action and hides the person?

    python benchmarks/sensor_search.py DATA [--steps N] [--seed N] [--no-action] [OPTIC ...]

For each optic it prints the action model's accuracy on unseen people, and `person_only` at the
sensor under the whole attacker suite. The folds and attackers are a study's own, but there is no
final model, and no other surface or control. Confirm a choice with `veilcam study`.

Without OPTIC it tries the candidates listed below. The target is 90% of actions with `person_only`
under twice chance. For a designed phase mask, give `zernike:file=mask.json` with the file that
`veilcam harden` writes. That mask was designed on all rows, so on the same data it has seen the
tested people. A sensor that these figures chose must be tried again on other people.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from veilcam.audit import Tally
from veilcam.core.cache_folder import temporary_frames
from veilcam.data import load_dataset
from veilcam.study._objects import audit_for, named_optics
from veilcam.tasks import TASKS, task_options
from veilcam.tasks.base.artifacts import ArtifactCache

OPTICS = [
    "film:layers=20",
    "film:layers=10+h264:kbps=300,width=1920",
    "film:layers=10+sensor:grey=1",
    "sensor:pixels=16,grey=1",
    "sensor:pixels=8,grey=1",
    "film:layers=10+sensor:pixels=32,grey=1,bits=3",
    "events",
    "film:layers=10+sensor:pixels=32,grey=1+difference:levels=3,limit=0.02",
    "sensor:pixels=16,grey=1+difference:levels=3,limit=0.02",
    "single-pixel:basis=hadamard,patterns=64",
    "single-pixel:basis=hadamard,patterns=16",
]


def action(experiment):
    split = experiment.split()
    tested = np.flatnonzero(split.problem.tested)
    hits = experiment.hits(lambda: experiment.fold_models(split), split, experiment.optic, tested)
    return Tally.of(hits, split.problem.units[tested]).estimate()


def person_only(experiment):
    audit = audit_for(experiment, {})
    controls = audit.image_controls(experiment.audit_artifacts(audit).arrays)
    return controls.figure("person_only", [experiment.sensor_surface()])


def in_words(estimate):
    if estimate is None:
        return "not measured"
    low, high = estimate.interval
    return f"{estimate.value:.0%} ({100 * low:.0f}-{100 * high:.0f})"


@temporary_frames()
def main(arguments, folder):
    options = task_options({"steps": arguments.steps, "seed": arguments.seed}, "study")
    task = TASKS["action"].experiment_class
    dataset = load_dataset(arguments.data, require=task.COLUMNS)
    for spec in arguments.optics or OPTICS:
        [camera] = named_optics([spec], options).items()
        experiment = task(dataset, *camera, options, ArtifactCache(folder))
        figures = None if arguments.no_action else action(experiment), person_only(experiment)
        print(
            f"{spec}: action {in_words(figures[0])}, person_only {in_words(figures[1])}", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("optics", nargs="*")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-action", action="store_true")
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_intermixed_args(), Path(folder))

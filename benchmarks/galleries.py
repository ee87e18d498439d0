"""Table 1 of the SP-VLM paper: the galleries of a study file, without the rest of the audit.

    python benchmarks/galleries.py studies/galleries.toml DATA OUT [KEY=JSON ...]

The figures are those that `veilcam study` gives for the galleries. Keys override the file, as in
'galleries=[100]' or 'attacks=["tv"]'. Running it again resumes.

On LFW, each person has one enrolled picture and four probes. Speckle patterns of 320 x 320 are read
with the default noise, rebuilt by `tikhonov`, and shown to dlib. The row `stock` is the authors'
attacker, and `stock-placed` cuts an undetected face from its usual place. The authors used colour
pictures, a commercial recogniser and a reconstruction that they do not specify, so this tests their
conclusion and does not repeat their experiment. No recogniser is trained on reconstructions, and
one that is may do better.
"""

import json
import sys
from pathlib import Path

from veilcam.attacks import load_recogniser
from veilcam.data import load_dataset
from veilcam.formats import Setting
from veilcam.optics import create_optic
from veilcam.report.terminal._galleries import print_galleries
from veilcam.report.terminal._printer import Printer
from veilcam.study._study_file import read_study_file
from veilcam.study.reconstruction._galleries import plan_galleries
from veilcam.study.reconstruction._measure import ReconstructionStudy
from veilcam.study.reconstruction._plan import plan_attacks
from veilcam.tasks.base.artifacts import ArtifactCache
from veilcam.tasks.identity.experiment import IdentitySensing


def main(file, data, out, *changes):
    stated = {key: json.loads(value) for key, value in (text.split("=", 1) for text in changes)}
    specs = stated.pop("optics", None)
    _, listed, options = read_study_file(Path(file), stated)
    specs, dataset = specs or listed, load_dataset(Path(data), require=("subject",))
    recogniser = load_recogniser(options.faces) if options.faces else None
    artifacts, galleries, found = ArtifactCache(Path(out) / "work"), None, []
    for spec in specs:
        optic = create_optic(spec, seed=options.seed)
        sensing = IdentitySensing(dataset, spec, optic, options, artifacts)
        study = ReconstructionStudy(sensing, plan_attacks(sensing), recogniser)
        galleries = galleries or plan_galleries(sensing, recogniser)
        unaudited = Setting(
            optic=spec,
            model=None,
            simulated=optic.simulated,
            utility=None,
            leakage={},
            identity="not measured",
        )
        setting = galleries.added_to(unaudited, study)
        print_galleries(Printer(), setting)
        found.append(setting.model_dump(include={"optic", "galleries"}))
        (Path(out) / "galleries.json").write_text(json.dumps(found, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])

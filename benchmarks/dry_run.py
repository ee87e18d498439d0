"""How close a dry run's estimates are: plan a study, run it, and print estimate / measured.

    python benchmarks/dry_run.py DATA --optic clean --optic film:layers=10 --workers 1
    python benchmarks/dry_run.py --demo

Each starts in a new process with an empty cache. Time is wall time, so keep the machine idle.
Memory is resident memory, summed over the processes. The audit's temporary arrays have no name, so
they are measured as the files that the processes map.

The manual's ratios are from Weizmann with two optics, the demo, UT-Interaction with one optic, and
ORL behind a single pixel. Those studies ran on one core of a Xeon, apart from their dry runs. One
constant of the memory estimate was set from the Weizmann study, and only UT-Interaction played no
part in the estimates' development.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

import veilcam
from veilcam.formats import StudyPlan
from veilcam.study._demo import DEMO_SCENES, DEMO_STUDY

SAMPLE_EVERY_S = 1.0
STUDY = """
import json, sys, veilcam
result = veilcam.run_study(**json.loads(sys.argv[1]))
if isinstance(result, veilcam.formats.StudyPlan):
    print(result.model_dump_json())
"""


def folder_bytes(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total


def sample(root: psutil.Process, temporary: Path) -> Counter[str]:
    found = Counter[str]()
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.Error):
            found["memory"] += process.memory_info().rss
            maps = (entry for entry in process.memory_maps() if str(temporary) in entry.path)
            found["the audit's arrays"] += sum(entry.size for entry in maps)
    return found


def compare(arguments: dict[str, object], scratch: Path) -> None:
    cache, temporary, out = scratch / "cache", scratch / "tmp", scratch / "out"
    temporary.mkdir()
    environment = os.environ | {"VEILCAM_CACHE": str(cache), "TMPDIR": str(temporary)}

    def command(dry_run: bool) -> list[str]:
        given = json.dumps(arguments | {"out": str(out), "dry_run": dry_run})
        return [sys.executable, "-c", STUDY, given]

    started = time.monotonic()
    plan = StudyPlan.model_validate_json(subprocess.check_output(command(True), env=environment))
    print(f"The dry run took {time.monotonic() - started:.0f} s: {plan}")

    started, peaks = time.monotonic(), Counter[str]()
    study = psutil.Popen(command(False), env=environment)
    while study.poll() is None:
        with suppress(psutil.Error):
            peaks |= sample(study, temporary)
        time.sleep(SAMPLE_EVERY_S)
    if study.returncode:
        sys.exit("The study failed.")
    seconds = time.monotonic() - started
    peaks |= Counter({"the frame cache": folder_bytes(cache), "the output": folder_bytes(out)})

    sizes = {"memory": plan.memory} | {use.purpose: use.needed for use in plan.disk}
    rows = [("time, s", plan.seconds, seconds)]
    rows += [(f"{name}, MB", size / 1e6, peaks[name] / 1e6) for name, size in sizes.items()]
    print("| | estimate | measured | ratio |\n| --- | --- | --- | --- |")
    for name, estimate, measured in rows:
        ratio = f"{estimate / measured:.2f}" if measured else ""
        print(f"| {name} | {estimate:,.0f} | {measured:,.0f} | {ratio} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?")
    parser.add_argument("--optic", action="append", dest="optics")
    parser.add_argument("--task")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--demo", action="store_true", help="The demo's scenes and study.")
    given = vars(parser.parse_args())
    is_demo = given.pop("demo")
    arguments = {name: value for name, value in given.items() if value is not None}
    with tempfile.TemporaryDirectory() as scratch:
        if is_demo:
            scenes = Path(scratch, "scenes")
            veilcam.synth(scenes, **DEMO_SCENES)
            arguments = {"data": str(scenes), **DEMO_STUDY, **arguments}
        compare(arguments, Path(scratch))


if __name__ == "__main__":
    main()

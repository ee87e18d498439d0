"""What `study --quick` saves and what it misses, beside two full studies of the same clips.

    python benchmarks/quick.py weizmann scratch

It runs the quick study, today's full study and that of the first release, each on one thread and
from an empty cache. The optic is simulated. The folder keeps a copy of the source, and each study's
output and processor time. So the same command goes on after an interruption, from the start of the
study that was cut short. Give a new folder to measure changed source.
"""

import argparse
import compileall
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[1]
RELEASE = "e0dde24"
STUDIES = {"quick": ("current", ["--quick"]), "full": ("current", []), "release": (RELEASE, [])}
MOST_TIME, MOST_POINTS = 0.2, 5


def snapshot(version: str, folder: Path) -> Path:
    """Return the folder of a copy of the source, which later edits do not reach."""
    source = folder / f"source-{version}"
    if not source.exists():
        with tempfile.TemporaryDirectory(dir=folder) as draft:
            if version == RELEASE:
                archive = subprocess.check_output(
                    ["git", "archive", RELEASE, "src"], cwd=REPOSITORY
                )
                with tarfile.open(fileobj=io.BytesIO(archive)) as files:
                    files.extractall(draft, filter="data")
            else:
                shutil.copytree(REPOSITORY / "src", Path(draft, "src"))
            Path(draft, "src").rename(source)
    compileall.compile_dir(source, quiet=1)  # as installing does
    return source


def run_study(name: str, data: Path, optic: str, folder: Path) -> tuple[float, dict[str, Any]]:
    """Return a study's processor seconds and its one setting. It runs unless it has finished."""
    (version, flags), own = STUDIES[name], folder / name
    arguments = ["study", str(data), "--optic", optic, "--workers", "1", *flags]
    record = own / "time.json"
    if not record.exists():
        shutil.rmtree(own, ignore_errors=True)  # a resumed study's time would be too short
        own.mkdir()
        print(f"Running the {name} study. Its messages go to {own / 'log.txt'}.", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=own) as cache, (own / "log.txt").open("w") as log:
            environment = os.environ | {"OMP_NUM_THREADS": "1", "VEILCAM_CACHE": cache}
            environment["PYTHONPATH"] = str(snapshot(version, folder))
            command = [sys.executable, "-m", "veilcam", *arguments, "--out", "out"]
            before = os.times()
            subprocess.run(command, cwd=own, env=environment, stdout=log, stderr=log, check=True)
            after = os.times()
        seconds = after.children_user + after.children_system
        seconds -= before.children_user + before.children_system
        record.write_text(json.dumps({"arguments": arguments, "processor_s": seconds}))
    stored = json.loads(record.read_text())
    if stored["arguments"] != arguments:
        sys.exit(f"{folder}: holds a study of other data or another optic. Give a new folder.")
    [setting] = json.loads((own / "out" / "results.json").read_text())["settings"]
    return stored["processor_s"], setting


def sensor_verdicts(setting: dict[str, Any]) -> dict[str, str]:
    """Return the verdict on each target at the sensor, and on each of its risks that has one."""
    verdicts = {}
    for target, leak in setting["leakage"]["sensor"].items():
        verdicts[target] = leak["verdict"]
        for name, risk in leak.get("risks", {}).items():
            verdicts[f"{target}: {name}"] = risk["verdict"]
    return {name: verdict for name, verdict in verdicts.items() if verdict}


def print_targets(seconds: dict[str, float], settings: dict[str, dict[str, Any]]) -> bool:
    """Print the quick study against its three targets, and return whether it meets them all."""
    quick, full = (sensor_verdicts(settings[name]) for name in ("quick", "full"))
    print("\n| at the sensor | quick | full |\n| --- | --- | --- |")
    for name in full | quick:
        print(f"| {name} | {quick.get(name, 'not tested')} | {full.get(name, 'not tested')} |")
    found, wanted = ({name for name in side if side[name] == "leaks"} for side in (quick, full))
    ratio = seconds["quick"] / seconds["release"]
    points = 100 * (settings["quick"]["utility"]["value"] - settings["full"]["utility"]["value"])
    rows = [
        (f"time over the release's, at most {MOST_TIME}", f"{ratio:.3f}", ratio <= MOST_TIME),
        (
            "the full study's `leaks` verdicts at the sensor",
            f"{len(found & wanted)} of {len(wanted)}, and {len(found - wanted)} more",
            found == wanted,
        ),
        (
            f"accuracy within {MOST_POINTS} points of the full study's",
            f"{points:+.1f}",
            abs(points) <= MOST_POINTS,
        ),
    ]
    print("\n| target | measured | |\n| --- | --- | --- |")
    for target, measured, met in rows:
        print(f"| {target} | {measured} | {'met' if met else '**missed**'} |")
    return all(met for _, _, met in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path, help="Keeps the studies, so that a run can resume.")
    parser.add_argument("--optic", default="film:layers=10")
    parser.add_argument("--only", choices=STUDIES, help="Run just this study for now.")
    given = parser.parse_args()
    data, folder = given.data.resolve(), given.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)

    seconds, settings = {}, {}
    for name in [given.only] if given.only else STUDIES:
        seconds[name], settings[name] = run_study(name, data, given.optic, folder)
    print("| study | processor s | action | identity at the sensor |\n| --- | --- | --- | --- |")
    for name, setting in settings.items():
        accuracy, leak = setting["utility"]["value"], setting["leakage"]["sensor"]["subject"]
        identity = f"{leak['value']:.1%}, {leak['verdict']}"
        print(f"| {name} | {seconds[name]:.0f} | {accuracy:.1%} | {identity} |")
    if not (given.only or print_targets(seconds, settings)):
        sys.exit(1)


if __name__ == "__main__":
    main()

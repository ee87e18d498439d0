"""How the audit's time and memory grow with the number of rows.

    python benchmarks/many_rows.py [ROWS ...]

Runs `veilcam audit` on 192 numbers a row, with 50 people and 25 rows in each group. POSIX only.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

WIDTH, PEOPLE, GROUP_ROWS = 192, 50, 25


def measure(rows, folder):
    random = np.random.default_rng(0)
    group = np.arange(rows) // GROUP_ROWS
    person = group % PEOPLE
    means, offsets, values = (
        random.standard_normal((count, WIDTH), np.float32)
        for count in (PEOPLE, group[-1] + 1, rows)
    )
    np.save(folder / "features.npy", values + 0.5 * offsets[group] + 0.2 * means[person])
    table = np.stack([person, group], 1)
    np.savetxt(folder / "labels.csv", table, "%d", ",", header="subject,group", comments="")

    command = [sys.executable, "-m", "veilcam", "audit", "features.npy", "--labels", "labels.csv"]
    started = time.monotonic()
    done = subprocess.run([*command, "--json"], cwd=folder, capture_output=True, check=True)
    return time.monotonic() - started, json.loads(done.stdout)["subject"]["value"]


if __name__ == "__main__":
    first_s = None
    for rows in sorted(map(int, sys.argv[1:])) or (10_000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            seconds, found = measure(rows, Path(folder))
        first_s = first_s or seconds
        peak_gb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
        growth = seconds / first_s
        print(f"{rows} rows: {seconds:.0f} s ({growth:.1f}x), {peak_gb:.1f} GB, {found:.0%} found")

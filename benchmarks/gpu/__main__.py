"""Check a GPU's results against the CPU's, and then time it. Nothing is downloaded.

    python benchmarks/gpu [--small]

It exits with 1 if there is no GPU or if a result disagrees. A missed target is only shown, since
times depend on the machine. `--small` shrinks every part and runs without a GPU too, which tests
this script and measures nothing of use.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import torch
from agreement import agreements
from operators import operator_times
from training import latencies, throughputs
from workloads import FULL, SMALL, random_backbone

from veilcam.nn import fast_dtype, pick_device


def print_table(title: str, columns: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> None:
    print(f"\n## {title}\n")
    for cells in (columns, ("---",) * len(columns)):
        print("|", " | ".join(cells), "|")
    for cells in rows:
        print("|", " | ".join(cells), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true")
    sizes, device = SMALL if parser.parse_args().small else FULL, pick_device()
    if device.type == "cuda":
        print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, {fast_dtype()}")
    elif sizes is SMALL:
        print("There is no GPU. The CPU stands in for it, so these figures say nothing of CUDA.")
    else:
        sys.exit(
            "There is no GPU that torch can use, so nothing was measured. "
            "`python benchmarks/gpu --small` tries this script on the CPU."
        )
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["VEILCAM_CACHE"] = str(folder / "cache")
        backbone = random_backbone(folder / "backbone", sizes)
        checks = list(agreements(device, sizes, backbone))
        columns = ("result", "relative error", "limit", "verdict")
        print_table("Correctness", columns, (check.cells for check in checks))
        columns = ("work on one frame", "device", "CPU", "faster by")
        print_table("Operators", columns, operator_times(device, sizes))
        columns = ("model", "clips a second", "device busy", "target")
        print_table("Training", columns, throughputs(device, sizes, backbone, folder))
        columns = ("precision", "one clip", "target")
        print_table("MSPNet's latency", columns, latencies(device, sizes, backbone))
    print(f"\nThis took {time.perf_counter() - start:.0f} s.")
    return 0 if all(check.passed for check in checks) else 1


if __name__ == "__main__":  # the loader's workers may import this file
    sys.exit(main())

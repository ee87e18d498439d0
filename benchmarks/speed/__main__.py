"""Time veilcam beside its peers, and check that their results agree.

    python benchmarks/speed [--threads N] [NAME ...]

Both sides of a row take turns in one process, with the same threads. It exits with 1 if any two
disagree; a missed target is only shown, since times depend on the machine.
"""

import argparse
import os
import sys
import tempfile

import cv2
import torch
from contest import Contest
from decoding import decoding
from probing import probes, tuned_probes
from recognising import model, start_up
from sensing import film, hadamard, lensless
from solving import total_variation
from threadpoolctl import threadpool_limits

ROWS = (film, lensless, hadamard, total_variation, decoding, model, probes, tuned_probes, start_up)


def described(contest: Contest) -> list[str]:
    ours_s, peer_s = contest.timed()
    target = contest.target
    verdict = f"{target:.3g}x, {'met' if peer_s / ours_s >= target else 'missed'}" if target else ""
    times = [f"{1000 * one:,.{2 if one < 0.01 else 0}f} ms" for one in (ours_s, peer_s)]
    return [contest.artifacts, *times, f"{peer_s / ours_s:.3g}x", verdict]


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> int:
    rows = {row.__name__: row for row in ROWS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(rows))
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(rows):
        parser.error(f"no such row: {', '.join(unknown)}")
    torch.set_num_threads(arguments.threads)
    cv2.setNumThreads(arguments.threads)
    print_row("work", "veilcam", "peer", "ratio", "target", "agreement")
    print_row(*["---"] * 6)
    agreed = True
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(arguments.threads):
        os.environ["VEILCAM_CACHE"] = scratch
        for name in arguments.names or rows:
            contest = rows[name]()
            same, how = contest.agreement()
            print_row(*described(contest), how if same else f"DISAGREE: {how}")
            agreed &= same
    return 0 if agreed else 1


os.environ["CUDA_VISIBLE_DEVICES"] = ""  # some peers have no use for a GPU
sys.exit(main())

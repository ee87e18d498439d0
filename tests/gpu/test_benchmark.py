import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "gpu"


def without_gpu(*arguments):
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, SCRIPT, *arguments]
    return subprocess.run(command, env=hidden, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_without_a_gpu_it_says_so_and_fails():
    done = without_gpu()
    assert (done.returncode, done.stdout) == (1, "")
    assert "There is no GPU" in done.stderr


def test_every_part_runs_at_a_small_size_and_claims_nothing_of_cuda():
    done = without_gpu("--small")
    assert done.returncode == 0, done.stderr
    opening, *tables = done.stdout.split("\n## ")
    assert "There is no GPU" in opening
    assert len(tables) == 4 and all("\n| `" in table or " ms" in table for table in tables)
    assert not any(word in done.stdout for word in ("nan", ", met", "| 0%"))

import subprocess
import sys

import veilcam


def test_every_public_name_exists():
    assert all(callable(getattr(veilcam, name)) for name in veilcam.__all__)


def test_help_does_not_load_torch():
    command = [sys.executable, "-X", "importtime", "-m", "veilcam", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "study" in done.stdout
    assert "typer" in done.stderr
    assert "torch" not in done.stderr

"""A whole study on rendered scenes, with nothing to download."""

from pathlib import Path
from typing import Any

from veilcam.results import StudyResults
from veilcam.study._run import run_study
from veilcam.synth import synth

DEMO_SCENES: dict[str, Any] = {
    "people": 16,
    "actions": ["walk", "sit", "wave", "fall", "fight"],
    "rooms": 2,
}
DEMO_STUDY: dict[str, Any] = {
    "optics": ["film:layers=1", "film:layers=10"],
    "steps": 150,
    "folds": 2,
    "pretrained": False,
    "show_clear": True,  # the images are of mannequins, so there is nobody to hide
}


def demo(out: str | Path = "veilcam-demo") -> StudyResults:
    """Render mannequins, and study them behind thin and thick film.

    Args:
        out: The folder that gets the rendered `scenes`, and what `run_study` writes.

    Returns:
        The study's results.
    """
    scenes = Path(out) / "scenes"
    # Every time: scenes that are there may be another version's, or hold real footage by now.
    synth(scenes, **DEMO_SCENES)
    return run_study(scenes, out=out, dry_run=False, **DEMO_STUDY)

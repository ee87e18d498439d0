"""The guided set-up: a page that checks one camera, step by step, and writes its settings file."""

from veilcam.watch.guide._run import run_guide

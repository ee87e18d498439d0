"""Tiny commands that have every kind of long job, for tests of resuming and of workers.

Run as `long_jobs.py FOLDER RAY_ADDRESS`, it runs each alone and on that cluster, and compares them.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

import veilcam
from veilcam.audit import _plan, attacker_suite
from veilcam.core.registry import REGISTERED
from veilcam.tasks.action.architectures import MODELS

# What does the long work of each kind of job.
WORK = {
    "model": "veilcam.tasks.action.experiment.ActionExperiment._train",
    "attack": "veilcam.audit._evidence.SurfaceAttack._attack",
    "control": "veilcam.audit._image_controls.attack",
    "video attacker": "veilcam.tasks.action.attacker.fit_network",
    "paired network": "veilcam.attacks.Paired.fit",
    "gallery": "veilcam.study.reconstruction._galleries.Galleries._on_vectors",
    "table attack": "veilcam.papers._attack.attack",
    "policy": "veilcam.harden._policy.PolicySearch.best",
}
_BRIEF = {"steps": 2, "folds": 2, "pretrained": False}
_TINY_MODEL = {"models": "tiny", "resolution": 16, "batch": 4}


def make_cheap(patch):
    """Keep two attackers and no risks, and register a tiny model. Workers are sent all that."""

    def build():
        layers = [torch.nn.Conv3d(3, 8, 4, 4), torch.nn.ReLU(), torch.nn.AdaptiveAvgPool3d(1)]
        return torch.nn.Sequential(*layers, torch.nn.Flatten())

    few = {name: attacker_suite(False)[name] for name in ("nearest", "lookup")}
    patch.setattr(_plan, "attacker_suite", lambda _: few)
    patch.setattr(_plan, "Audit", partial(_plan.Audit, measures_risks=False))
    patch.setattr("veilcam.report._exports.charts_of", lambda _: [])
    patch.setattr("veilcam.report.html._page.frontier_panels", lambda _: [])
    patch.setitem(REGISTERED, MODELS.group, {})
    veilcam.register_model("tiny", build)


def write_clips(folder):
    """Four people, each with a faint texture, who dim or brighten in two clips of noise."""
    random, lines = np.random.default_rng(0), ["path,label,subject"]
    for person in range(4):
        texture = np.kron(random.normal(0, 0.02, (4, 4, 3)), np.ones((4, 4, 1)))
        for label, change in {"dim": -0.02, "brighten": 0.02}.items():
            light = 0.5 + change * np.arange(8)[:, None, None, None]
            clip = light + texture + random.normal(0, 0.1, (8, 16, 16, 3))
            np.save(folder / f"{person}-{label}.npy", clip.clip(0, 1).astype(np.float32))
            lines.append(f"{person}-{label}.npy,{label},p{person}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder / "labels.csv"


def study(clips, out, **executor):
    options = {"attacks": ["wiener", "paired:steps=1"], "galleries": [3], "pretrained": False}
    options |= {"attackers": "tiny", "attacker_steps": 2, "task": "identity"}
    results = veilcam.run_study(clips, "blur:sigma=1", out=out, **options, **executor)
    return results.model_dump(exclude={"run"})


def table(clips, out, **executor):
    results = veilcam.run_table(4, clips, out=out, **_BRIEF, **_TINY_MODEL, **executor)
    return results.model_dump(exclude={"run"})


def table_of_reconstructions(clips, out, **executor):
    options = _BRIEF | _TINY_MODEL | {"attacks": ["wiener"]}
    return veilcam.run_table(7, clips, out=out, **options, **executor).model_dump(exclude={"run"})


def harden(clips, out, **executor):
    options = _BRIEF | {"encoders": "code:width=2,levels=2", "design": "none"}
    results = veilcam.harden_camera(clips, "blur:sigma=1", out=out, **options, **executor)
    return results.model_dump(exclude={"run"})


def _compare_with_ray(folder, address):
    import ray

    def refuse(*_, **__):
        raise AssertionError("long work was left to the driver")

    make_cheap(pytest.MonkeyPatch())
    clips = write_clips(folder)
    ray.init(address, log_to_driver=False)  # once, so that its workers import torch only once
    for command in (study, table, table_of_reconstructions, harden):
        with pytest.MonkeyPatch.context() as patch:
            for target in WORK.values():
                patch.setattr(target, refuse)
            shared = command(clips, folder / "ray" / command.__name__, ray=address)
        alone = command(clips, folder / "alone" / command.__name__, workers=1)
        np.testing.assert_equal(shared, alone, command.__name__)


if __name__ == "__main__":
    _compare_with_ray(Path(sys.argv[1]), sys.argv[2])

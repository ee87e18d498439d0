"""The exported default model beside X-CLIP, and the command line's start beside torch's."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from contest import Contest
from transformers import XCLIPConfig, XCLIPModel

import veilcam
from veilcam.data import load_dataset
from veilcam.media import windows
from veilcam.models import load_model
from veilcam.tasks.base.footage import Footage
from veilcam.watch import LiveModel


def model() -> Contest:
    """X-CLIP gets its cheapest use: only the video's features, with no text and no prompts."""
    folder = Path(os.environ["VEILCAM_CACHE"], "recognising")
    veilcam.synth(folder / "clips", people=2, actions=["walk", "fall"])
    veilcam.train(folder / "clips", "film", out=folder / "model", measure=False, steps=20)
    veilcam.export_model(folder / "model", out=folder / "live")
    trained, live = load_model(folder / "model"), LiveModel(folder / "live")
    row = load_dataset(folder / "clips", require=()).rows[0]
    clip = Footage(row, trained.optic, trained.architecture, 0).input
    window = next(windows(clip, trained.settings.window_s, 1))
    frames = trained.architecture.frames
    vision = {"patch_size": 16, "num_frames": frames}
    xclip = XCLIPModel(XCLIPConfig(vision_config=vision)).eval()
    pixels = torch.rand(1, frames, 3, 224, 224)

    @torch.inference_mode()
    def peer() -> object:
        return xclip.get_video_features(pixel_values=pixels)

    def agreement() -> tuple[bool, str]:
        peer()
        error = np.abs(
            live.probabilities(window) - trained.window_scores(zip(*window, strict=True))[0]
        ).max()
        return bool(error < 1e-3), f"shares within {error:.0e} of torch's"

    artifacts = f"{trained.settings.model}, exported, {frames} frames"
    return Contest(artifacts, lambda: live.probabilities(window), peer, 200, agreement)


def start_up() -> Contest:
    def output(*command: str | Path) -> str:
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def ours() -> str:
        return output(Path(sys.executable).with_name("veilcam"), "--help")

    def peer() -> str:
        return output(sys.executable, "-c", "import torch")

    def agreement() -> tuple[bool, str]:
        peer()
        return "study" in ours(), "lists the commands"

    return Contest("`veilcam --help`", ours, peer, 4, agreement)

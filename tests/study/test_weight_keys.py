"""Finished work is not reused once a file beside a model's weights has changed."""

import shutil

import numpy as np

from veilcam.attacks import fingerprint
from veilcam.attacks.faces import _onnx as _faces_onnx
from veilcam.data import load_dataset
from veilcam.optics import create_optic
from veilcam.tasks.action.attacker import video_attacker
from veilcam.tasks.action.experiment import ActionExperiment
from veilcam.tasks.action.options import ActionOptions
from veilcam.tasks.base.artifacts import ArtifactCache


def test_a_backbones_tokenizer_counts(scenes, tiny_backbone, tmp_path):
    folder = shutil.copytree(tiny_backbone("clip"), tmp_path / "backbone")
    options, dataset = ActionOptions(model=f"mspnet:{folder}"), load_dataset(scenes)

    def keys():
        experiment = ActionExperiment(
            dataset, "clean", create_optic("clean"), options, ArtifactCache(folder)
        )
        return experiment.artifacts.depends_on, video_attacker(options, 10)[1].settings

    before = keys()
    assert keys() == before
    with (folder / "tokenizer_config.json").open("a") as file:
        file.write("\n")
    assert all(new != old for new, old in zip(keys(), before, strict=True))


def test_the_face_detectors_weights_count(tmp_path, monkeypatch):
    class Session:
        def __init__(self, *_):
            pass

        def get_inputs(self):
            return [None]

    monkeypatch.setattr("onnxruntime.InferenceSession", Session)
    monkeypatch.setattr(_faces_onnx, "_load_yunet", lambda _: None)
    monkeypatch.setattr(_faces_onnx.OnnxRecogniser, "_run", lambda *_: np.ones((1, 128)))
    model, detector = tmp_path / "sface.onnx", tmp_path / "yunet.onnx"
    model.write_bytes(b"embeds")
    found = set()
    for weights in (b"finds", b"finds better"):
        detector.write_bytes(weights)
        found.add(fingerprint(_faces_onnx.OnnxRecogniser(model, detector)))
    assert len(found) == 2

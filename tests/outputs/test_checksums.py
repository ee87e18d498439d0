"""Damaged weights are refused, and folders without checksums still open."""

import json
import os
import shutil

import pytest

from veilcam import InputError
from veilcam.models import load_model
from veilcam.watch import STARTER, LiveModel
from veilcam.watch.detection import _exported

LOADERS = [
    (load_model, "model.json", "weights.safetensors"),
    (LiveModel, "watch.json", "model.onnx"),
]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STARTER, tmp_path / "model")


def flip_a_bit(file):
    """Among the numbers, where the file still parses. Its size and time stay the same."""
    before, data = file.stat(), bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def edit(file, **changes):
    settings = json.loads(file.read_text()) | changes
    file.write_text(json.dumps({name: settings[name] for name in settings if settings[name] != {}}))


@pytest.mark.parametrize(("load", "settings", "weights"), LOADERS)
def test_damage_is_refused_wherever_there_is_a_checksum(folder, load, settings, weights):
    edit(folder / settings, version="edited")
    assert load(folder).settings.version == "edited"
    whole = (folder / weights).read_bytes()
    (folder / weights).write_bytes(whole[:-1])
    with pytest.raises(InputError, match=f"{weights}: is damaged"):
        load(folder)
    (folder / weights).write_bytes(whole)
    flip_a_bit(folder / weights)
    with pytest.raises(InputError, match=f"{weights}: is damaged"):
        load(folder)
    edit(folder / settings, checksums={})
    assert load(folder).settings.version == "edited"


def test_the_weights_of_another_model_are_refused(tmp_path):
    model = load_model(STARTER)
    model.save(tmp_path / "first")
    next(model.network.parameters()).data += 1
    model.save(tmp_path / "second")
    load_model(tmp_path / "second")
    shutil.copy(tmp_path / "first/weights.safetensors", tmp_path / "second")
    with pytest.raises(InputError, match="belongs to another model"):
        load_model(tmp_path / "second")


def test_the_cached_export_follows_the_content(folder, tmp_path, monkeypatch):
    made = []
    monkeypatch.setenv("VEILCAM_CACHE", str(tmp_path))
    monkeypatch.setattr(
        _exported, "_export", lambda _, out: made.append(shutil.copytree(STARTER, out))
    )
    (folder / "watch.json").unlink()
    first = _exported.exported(folder)
    (folder / "model.json").touch()
    assert _exported.exported(folder) == first
    assert made == [first]
    flip_a_bit(first / "model.onnx")
    LiveModel(_exported.exported(folder))
    flip_a_bit(folder / "weights.safetensors")
    assert _exported.exported(folder) != first

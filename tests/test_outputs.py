"""Outputs replace only veilcam's own files, and are refused before the long work."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import veilcam
from veilcam.core.errors import InputError, InputWarning, noting_warnings
from veilcam.core.files import write_text
from veilcam.data import load_dataset
from veilcam.media import Frame, probe, write_frames
from veilcam.models import load_model
from veilcam.optics import create_optic, simulate
from veilcam.study import data_summary
from veilcam.study._output import audit_output, study_output
from veilcam.study._study_file import read_study_file
from veilcam.tasks.base.artifacts import ArtifactCache
from veilcam.tasks.base.model import Model


def record(path, count=4):
    frames = [Frame(index / 10, np.full((16, 16, 3), index / 20)) for index in range(count)]
    write_frames(Path(path), frames, fps=10)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record("v.mp4")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Trained behind a PSF, which its folder holds."""
    data = tmp_path_factory.mktemp("classes")
    for name in ("walk/a.mp4", "wave/a.mp4"):
        record(data / name, 12)
    np.save(data / "psf.npy", np.pad([[1.0]], 7))
    veilcam.train(data, f"psf:file={data / 'psf.npy'}", out=data / "model", measure=False, steps=1)
    return data / "model"


def test_simulate_replaces_only_its_own_folder():
    record("mine")
    simulate("v.mp4", "mine.npy", "clean")
    Path("mine.npy").unlink()
    for _ in ("beside another output's JSON", "beside none"):
        with pytest.raises(InputError, match="holds other files"):
            simulate("v.mp4", "mine", "clean")
        Path("mine.json").unlink(missing_ok=True)
    for _ in range(2):
        simulate("v.mp4", "frames", "clean")
    Path("frames/000099.png").touch()
    with pytest.raises(InputError, match="000099"):
        simulate("v.mp4", "frames", "clean")


def test_a_sidecar_belongs_to_one_output():
    for _ in range(2):
        simulate("v.mp4", "v.npy", "clean")
    for source in ("v.mp4", "v.npy"):
        with pytest.raises(InputError, match=r"describes v\.npy"):
            simulate(source, "v.mkv", "clean")
    record("v")
    assert (probe(Path("v.npy")).fps, probe(Path("v")).fps) == (10, 30)
    for suffix in (".npy", ".json"):
        Path(f"v{suffix}").rename(f"renamed{suffix}")
    assert probe(Path("renamed.npy")).fps == 10


@pytest.mark.parametrize("out", ["out", "runs/may/first", "walk", "."])
def test_outputs_inside_the_data_are_not_classes(out, model):
    for name in ("walk/a.mp4", "work/a"):
        record(name)
    Path("v.mp4").unlink()
    before = load_dataset(Path()).rows
    Path(out, "work").mkdir(parents=True, exist_ok=True)
    assert load_dataset(Path()).rows == before
    for name in (f"{out}/work/0123", f"{out}/models/psf", "trained"):
        shutil.copytree(model, name)
    for name in (f"{out}/results.json", "audits/first/results.json"):
        write_text(Path(name), "{}")
    with noting_warnings() as said:
        assert load_dataset(Path()).rows == before
    assert not said


def test_an_unwritable_output_is_refused_first():
    with pytest.raises(InputError, match="cannot write here"):
        veilcam.train("no data", "clean", out="v.mp4/in/model")
    with pytest.raises(InputError, match="cannot write here"):
        audit_output(Path("v.mp4/audit"))
    audit_output(Path("new/audit"))
    assert list(Path().iterdir()) == [Path("v.mp4")]


def test_the_current_folder_is_not_replaced(tmp_path, monkeypatch):
    Path("empty").mkdir()
    monkeypatch.chdir("empty")
    with pytest.raises(InputError, match="current folder"):
        veilcam.train("no data", "clean", out=".")
    with pytest.raises(InputError, match="current folder"):
        simulate(tmp_path / "v.mp4", ".", "clean")


def test_a_model_replaces_only_the_files_that_it_names(model):
    loaded = load_model(model)
    for _ in range(2):
        loaded.save(Path("model"))
    Path("model/optic-notes.txt").touch()
    with pytest.raises(InputError, match=r"such as optic-notes\.txt"):
        Model.output(Path("model"))


def test_output_goes_through_a_link(model):
    Path("disk").mkdir()
    Path("link").symlink_to("disk")
    load_model(model).save(Path("link"))
    assert Path("link").is_symlink()
    assert Path("disk/model.json").is_file()


def test_damaged_work_is_done_again(model):
    loaded, artifacts = load_model(model), ArtifactCache(Path("work"))
    artifacts.model(("fold",), type(loaded), lambda: loaded)
    next(Path("work").glob("*/model.json")).write_text("{")
    assert artifacts.model(("fold",), type(loaded), lambda: loaded) is loaded
    artifacts.model(("fold",), type(loaded), pytest.fail)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8():
    odd = Path(os.fsdecode(b"caf\xe9"))
    for folder in (odd, "walk"):
        record(odd / folder / f"{odd}.mp4", 12)
    (odd / "empty").mkdir()
    with pytest.warns(InputWarning, match=r"caf\\xe9/empty"):
        dataset = load_dataset(odd)
    assert (dataset.name, data_summary(dataset).name) == (r"caf\xe9", "2 rows")
    (odd / "empty").rmdir()
    veilcam.train(odd, "clean", out=odd / "model", measure=False, steps=1)
    assert load_model(odd / "model").settings.labels == [r"caf\xe9", "walk"]
    for _ in range(2):
        simulate("v.mp4", f"{odd}.npy", "clean")


def test_a_tilde_that_names_no_home_is_part_of_the_name():
    np.save("~psf.npy", np.pad([[1.0]], 7))
    assert create_optic("psf:file=~psf.npy").files == [Path("~psf.npy").absolute()]
    Path("s.toml").write_text('data = "~x"\noptics = ["clean"]')
    assert read_study_file(Path("s.toml"), {})[0] == Path("~x")


def test_rows_without_labels_count_none():
    Path("labels.csv").write_text("path,yaw,pitch\nv.mp4,1,2\n")
    assert data_summary(load_dataset(Path(), require=())).labels == 0


def test_simulate_does_not_destroy_a_recording():
    record("b.avi", 6)
    recording = Path("b.avi").read_bytes()
    with pytest.raises(InputError, match=r"b\.avi: the output would replace this file"):
        simulate("v.mp4", "b.avi", "clean")
    simulate("v.mp4", "c.avi", "clean")
    Path("c.avi").write_bytes(recording)
    with pytest.raises(InputError, match=r"c\.avi: was changed"):
        simulate("v.mp4", "c.avi", "clean")
    assert Path("b.avi").read_bytes() == Path("c.avi").read_bytes() == recording


@pytest.mark.parametrize("manifest", [True, False])
def test_a_shorter_rerun_leaves_no_stale_frame(manifest, recwarn):
    record("short.mp4", 2)
    simulate("v.mp4", "frames", "clean")
    if not manifest:
        next(Path().glob(".veilcam-manifest*")).unlink()
    simulate("short.mp4", "frames", "clean")
    assert sorted(path.name for path in Path("frames").iterdir()) == ["000000.png", "000001.png"]
    assert len(list(Path().glob(".veilcam-backup*/frames/000003.png"))) == (not manifest)
    assert any("no checksums" in str(said.message) for said in recwarn) == (not manifest)


def test_an_error_names_the_output_and_not_its_draft():
    with pytest.raises(InputError, match=r"^new/still\.png: an image holds one frame"):
        simulate("v.mp4", "new/still.png", "clean")


def test_edited_labels_of_synth_are_kept():
    options = {"people": 2, "actions": ["walk"], "fps": 2, "width": 32, "height": 32}
    for _ in range(2):
        table = veilcam.synth("scenes", **options)
    with noting_warnings() as said:
        assert len(load_dataset(Path("scenes")).rows) == 2
    assert not said
    table.write_text(edited := table.read_text().replace(",walk,", ",stroll,"))
    with pytest.raises(InputError, match=r"labels\.csv: was changed"):
        veilcam.synth("scenes", **options)
    assert table.read_text() == edited


def test_a_study_removes_its_stale_models_and_nothing_of_the_user(model):
    for folders in (["models/a", "models/b"], ["models/a"]):
        with study_output(Path("out"), folders).writing() as draft:
            for folder in folders:
                load_model(model).write(draft / folder)
        Path("out/models/notes.txt").touch()
    assert sorted(path.name for path in Path("out/models").iterdir()) == ["a", "notes.txt"]


def test_no_output_holds_an_absolute_path(model):
    psf = model.parent / "psf.npy"
    optic = f"psf:file={psf},span=1"
    simulate(Path("v.mp4").absolute(), Path("out/m.npy").absolute(), optic)
    veilcam.reconstruct(Path("out/m.npy").absolute(), "out/r.npy", optic, "wiener")
    for file in (*Path("out").iterdir(), *model.iterdir()):
        assert os.fsencode(Path.cwd().parent) not in file.read_bytes(), file

"""The rules of docs/guide/outputs.md, on outputs of a few bytes."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from veilcam.core.errors import InputError, InputWarning, Notice, shareable
from veilcam.outputs import PRIVATE_WARNINGS, Output, not_newer_than, write_private_warnings

OUT = Path("out")
FIRST = {"about.json": "1", "a/1.png": "one", "a/2.png": "two", "b/c/3.png": "three"}
SECOND = {"about.json": "2", "a/1.png": "eins", "d/4.png": "vier"}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write(files, names=(".",), command="test", **options):
    with Output.folder(OUT, command, names, **options).writing() as draft:
        put(draft, files)


def contents(folder=OUT):
    """All but the manifest, so that a draft which was left behind shows."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): path.read_text()
        for path in files
        if not path.name.startswith(".veilcam-manifest")
    }


def mode(path):
    return Path(path).stat().st_mode & 0o777


def test_a_rerun_leaves_nothing_stale_and_keeps_permissions():
    write(FIRST)
    modes = {"out": 0o750, "out/a": 0o700, "out/a/1.png": 0o400, "out/about.json": 0o664}
    for name, bits in modes.items():
        Path(name).chmod(bits)
    write(SECOND)
    assert contents() == SECOND
    assert {name: mode(name) for name in modes} == modes
    assert not Path("out/b").exists()
    assert list(Path().iterdir()) == [OUT]


def test_a_new_output_has_the_usual_permissions():
    write(FIRST)
    put(Path("plain"), FIRST)
    assert (mode("out"), mode("out/about.json")) == (mode("plain"), mode("plain/about.json"))


def test_an_edit_is_refused_first_though_size_and_time_are_the_same():
    write(FIRST)
    file = Path("out/a/2.png")
    before = file.stat()
    file.write_text("owt")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(InputError, match=r"2\.png: was changed"):
        Output.folder(OUT, "test")
    file.unlink()
    write(SECOND)


@pytest.mark.parametrize("name", ["about.json", "d/4.png"])
def test_a_file_that_changes_or_appears_during_the_run_is_kept(name):
    write(FIRST, names=["about.json"])
    with pytest.raises(InputError, match=name):
        output = Output.folder(OUT, "test", ["about.json"])
        with output.writing() as draft:
            put(draft, SECOND)
            put(OUT, {name: "mine"})
    assert contents() == FIRST | {name: "mine"}


def test_no_sequence_of_runs_and_edits_loses_a_file_of_the_user():
    names = ["r.json", "m/a/w", "m/b/w", "m/b/x", "notes", "m/.keep"]
    for seed in range(25):
        rng, mine, ours = random.Random(seed), {}, {}
        shutil.rmtree(OUT, ignore_errors=True)
        for step in range(10):
            name, action = rng.choice(names), rng.choice(["run", "run", "edit", "delete"])
            if action == "edit":
                mine[name] = f"mine {step}"
                put(OUT, {name: mine[name]})
            elif action == "delete":
                (OUT / name).unlink(missing_ok=True)
                mine.pop(name, None)
                ours.pop(name, None)
            else:
                files = dict.fromkeys(rng.sample(names[:4], 2), f"run {step}")
                if mine.keys() & {*files, *ours}:
                    with pytest.raises(InputError):
                        write(files, list(files))
                else:
                    write(ours := files, list(files))
            assert contents() == ours | mine


@pytest.mark.parametrize("earlier", ["none", "with a manifest", "without"])
@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.filterwarnings("ignore::veilcam.InputWarning")
def test_a_run_may_be_stopped_at_any_step(earlier, killed, monkeypatch):
    """A copy of the disk stands for what SIGKILL leaves; SystemExit is what SIGTERM raises."""

    def recognise():
        return list(FIRST) if contents().get("about.json") == "1" else []

    def visible():
        return {name: text for name, text in contents().items() if not name.startswith(".")}

    def stopping(function):
        def step(*arguments, **options):
            if next(steps) == stop_at:
                shutil.copytree(".", "../killed")
                raise SystemExit
            return function(*arguments, **options)

        return step

    top = Path.cwd()
    for stop_at in count():
        (top / f"{stop_at}/run").mkdir(parents=True)
        monkeypatch.chdir(top / f"{stop_at}/run")
        if earlier != "none":
            write(FIRST) if earlier == "with a manifest" else put(OUT, FIRST)
        before, steps = visible(), count()
        with monkeypatch.context() as patch:
            for name in ("replace", "unlink"):
                patch.setattr(Path, name, stopping(getattr(Path, name)))
            try:
                write(SECOND, recognise=recognise)
                break
            except SystemExit:
                pass
        if killed:
            monkeypatch.chdir("../killed")
            assert visible().items() <= before.items() or visible().items() <= SECOND.items()
            write(SECOND, recognise=recognise)
        assert visible() in ([SECOND] if killed else [before, SECOND])
        assert not list(Path().rglob(".veilcam-partial*"))
        if earlier == "without":
            assert set(FIRST.values()) <= set(contents().values())
    assert stop_at > (1 if earlier == "none" else 6)


def test_two_runs_do_not_write_one_output_at_once():
    with Output.folder(OUT, "test").writing() as draft:
        put(draft, FIRST)
        with pytest.raises(InputError, match="another run"):
            write(SECOND)
    assert contents() == FIRST


def test_commands_share_a_folder_but_not_a_file():
    write({"a.json": "a"}, ["a.json"], "one")
    write({"b.json": "b"}, ["b.json"], "other")
    with pytest.raises(InputError, match="did not write"):
        write({"a.json": "b"}, ["a.json"], "other", recognise=lambda: ["a.json"])
    assert contents() == {"a.json": "a", "b.json": "b"}


def test_an_input_is_not_replaced_though_it_is_ours():
    write(FIRST)
    with pytest.raises(InputError, match="would replace the input"):
        write(SECOND, ["about.json"], inputs=[Path("out/b/c/3.png")])


def test_a_link_in_place_of_our_file_keeps_its_target():
    write(FIRST)
    Path("out/a/2.png").rename("mine.png")
    Path("out/a/2.png").symlink_to("../../mine.png")
    with pytest.raises(InputError, match="was changed"):
        write(SECOND)


def test_a_manifest_is_relative_and_names_nothing_outside():
    write(FIRST)
    [path] = OUT.glob(".*")
    manifest = json.loads(path.read_text())
    assert (manifest["format"], set(manifest["files"])) == (1, set(FIRST))
    shutil.copy("out/about.json", "mine.json")
    manifest["files"]["../mine.json"] = manifest["files"]["about.json"]
    path.write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="outside its folder"):
        write(SECOND)
    shutil.move(OUT, "moved")
    del manifest["files"]["../mine.json"]
    Path("moved", path.name).write_text(json.dumps(manifest))
    Output.folder(Path("moved"), "test")


def test_files_without_checksums_get_a_backup_unless_they_are_the_same():
    put(OUT, FIRST)
    with pytest.warns(InputWarning, match="Delete it unless you need it"):
        write(SECOND | {"a/2.png": "two"}, recognise=lambda: list(FIRST))
    [backup] = OUT.glob(".veilcam-backup-*")
    assert contents(backup) == {name: FIRST[name] for name in FIRST if name != "a/2.png"}
    assert mode(backup) == 0o700


def test_a_file_that_is_newer_than_its_sidecar_is_not_recognised():
    put(OUT, FIRST)
    os.utime("out/a/2.png", (2e9 + 60, 2e9 + 60))
    os.utime("out/about.json", (2e9, 2e9))
    with pytest.raises(InputError, match=r"a/2\.png"):
        write(SECOND, recognise=lambda: not_newer_than(OUT / "about.json", FIRST))


def test_private_warnings_are_numbered_as_shared_ones_and_stay_private():
    def run(notices):
        with Output.folder(OUT, "test").writing() as draft:
            put(draft, {"results.json": "\n".join(shareable(notices))})
            write_private_warnings(draft / PRIVATE_WARNINGS, notices)

    plain = Notice("Few people.")
    notices = [plain, Notice("is short.", "/d/ann.avi"), Notice("is dark.", "/d/bo.avi", "See bo.")]
    for _ in range(2):
        run(notices)
        assert mode(OUT / PRIVATE_WARNINGS) == 0o600
        (OUT / PRIVATE_WARNINGS).chmod(0o644)
    assert "File 2: is dark." in contents()["results.json"]
    assert "File 2: is dark.\n  /d/bo.avi\n  See bo." in contents()[PRIVATE_WARNINGS]
    run([plain])
    assert list(contents()) == ["results.json"]


_STOPPED = """
import os, signal, sys
from pathlib import Path
from veilcam.cli._main import app, main
from veilcam.outputs import Output

@app.command()
def stopped(number: int):
    with Output.folder(Path("out"), "test").writing() as draft:
        (draft / "frame").touch()
        try:
            signal.raise_signal(number)
        finally:
            signal.raise_signal(number)
            print("cleaned up")

if sys.argv[2:]:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
main(["stopped", sys.argv[1]])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")
@pytest.mark.parametrize(("name", "nohup"), [("SIGTERM", 0), ("SIGHUP", 0), ("SIGHUP", 1)])
def test_a_signal_unwinds_the_command_line(name, nohup):
    number = int(signal.Signals[name])
    command = [sys.executable, "-c", _STOPPED, str(number), *["nohup"] * nohup]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    )
    assert (done.stdout, done.stderr) == ("cleaned up\n", "")
    assert done.returncode == (0 if nohup else 128 + number)
    assert list(Path().iterdir()) == [OUT] * nohup

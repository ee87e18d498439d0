"""What a study and an audit write can be shared: it shows nobody, and names nobody."""

import base64
import io
import json
import re
import stat
import warnings

import numpy as np
import pytest
from PIL import Image

import veilcam
from veilcam.audit import _plan, attacker_suite
from veilcam.report.plots._data import _ranked, _without_rare

pytestmark = pytest.mark.usefixtures("brief_inversion")

HEIGHT, WIDTH = 24, 32
MARKER = "zqxjkv"  # too long to occur in weights by chance


@pytest.fixture(scope="module", autouse=True)
def quick_attackers():
    """These tests are about what is written, not about how hard it was attacked."""
    attackers = {name: attacker_suite(False)[name] for name in ("nearest", "lookup")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_plan, "attacker_suite", lambda _: attackers)
        yield


def signal(seed):
    """Blocks of black and white, so large that they show through any film."""
    blocks = np.random.default_rng(seed).permutation(48).reshape(6, 8) % 2
    return np.kron(blocks, np.ones((4, 4)))


def footage(folder, pattern, frames):
    """Four people's takes, in all of which the pattern blinks."""
    folder.mkdir(parents=True)
    random, lines = np.random.default_rng(0), ["path,subject,label,yaw,pitch"]
    for take in range(8):
        blinking = np.linspace(0.9, 0.3, frames)[:, None, None, None] * pattern[..., None]
        clip = blinking + 0.05 * random.random((frames, HEIGHT, WIDTH, 3))
        name = f"{take}.npy" if frames > 1 else f"{take}.png"
        if frames > 1:
            np.save(folder / name, clip.astype(np.float32))
        else:
            Image.fromarray((255 * clip[0]).astype(np.uint8)).save(folder / name)
        lines.append(f"{name},p{take // 2},{'ab'[take % 2]},{5 * take},{take}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder


def embedded_images(out):
    """Every bitmap of the report, also those inside its charts."""
    text = (out / "report.html").read_text()
    for chart in re.findall(r"data:image/svg\+xml;base64,([^\"]+)", text):
        text += base64.b64decode(chart).decode()
    return [
        base64.b64decode(png) for png in re.findall(r"data:image/(?!svg)\w+;base64,([^\"]+)", text)
    ]


def likeness(png, pattern):
    grey = Image.open(io.BytesIO(png)).convert("L").resize((8, 6), Image.Resampling.BOX)
    values = np.asarray(grey, float).ravel()
    return abs(np.corrcoef(values, pattern[::4, ::4].ravel())[0, 1]) if values.std() else 0


@pytest.mark.parametrize(
    ("optic", "frames", "options"),
    [
        ("film:layers=6", 4, {"task": "action", "steps": 1, "folds": 2}),
        ("lowres:factor=2", 1, {"task": "gaze", "steps": 1, "folds": 2}),
        ("film:layers=6", 1, {"task": "identity", "attacks": ["deglare", "paired:steps=1"]}),
        ("single-pixel:patterns=200,size=16", 1, {"task": "identity", "attacks": ["tikhonov"]}),
    ],
    ids=["action", "gaze", "attacks", "single-pixel"],
)
def test_a_report_shows_the_users_frames_only_when_asked(
    optic, frames, options, tmp_path, no_audit
):
    def report(data, name, **more):
        out = tmp_path / name
        veilcam.run_study(data, optic, out=out, pretrained=False, workers=1, **options, **more)
        return embedded_images(out)

    planted = signal(1)
    data = footage(tmp_path / "data", planted, frames)
    shown = report(data, "out")
    assert len(set(shown)) >= 2
    assert max(likeness(png, planted) for png in shown) < 0.5
    # Vectors and networks can give frames away less visibly, so no pixel may depend on them.
    assert report(footage(tmp_path / "other", signal(2), frames), "other-out") == shown
    assert max(likeness(png, planted) for png in report(data, "out", show_clear=True)) > 0.7


def shared_files(out):
    """Those that others could read, and all of work/, which is copied with the rest."""
    files = [file for file in out.rglob("*") if file.is_file()]
    return [file for file in files if file.stat().st_mode & stat.S_IROTH or "work" in file.parts]


def marked(out, *more):
    """The shared files whose name or content holds a marker, with the text around it."""
    wanted = "|".join(re.escape(str(text)) for text in (MARKER, *more))
    found = {}
    for file in shared_files(out):
        content = re.sub(r"<wbr>|data:image/png[^\"]*", "", file.read_text("latin-1"))
        for chart in re.findall(r"data:image/svg\+xml;base64,([^\"]+)", content):
            content = content.replace(chart, base64.b64decode(chart).decode())
        text = f"{file.relative_to(out)} {content}"
        if match := re.search(wanted, text, re.IGNORECASE):
            found[str(file.relative_to(out))] = text[max(0, match.start() - 60) : match.end() + 40]
    return found


@pytest.fixture
def clinic(tmp_path):
    """Every id, rare value, file and folder is marked, and much is odd enough for a warning."""
    folder = tmp_path / f"{MARKER}-clinic"
    (folder / f"{MARKER}-ward").mkdir(parents=True)
    random = np.random.default_rng(0)
    lines = ["path,label,subject,group,recording,split,attr_diagnosis,attr_room"]
    for take in range(15):
        person = take // 2  # the last appears only once
        path = f"{MARKER}-ward/{MARKER}-take{take}.npy"
        np.save(folder / path, 1.05 * random.random((4, 12, 16, 3), np.float32))  # too bright
        diagnosis = ["none", "mild"][person % 2] if person < 6 else f"{MARKER}-disease{person}"
        side = "test" if take in (0, 1, 2, 5) else "train"
        ids = [f"{MARKER}-{kind}{number}" for kind, number in [("person", person), ("group", take)]]
        cells = [path, "ab"[take % 2], *ids, f"{MARKER}-visit{take}", side, diagnosis]
        lines.append(",".join([*cells, f"{MARKER}-room{person}"]))
    (folder / f"{MARKER}-labels.csv").write_text("\n".join(lines))
    return folder / f"{MARKER}-labels.csv"


@pytest.mark.parametrize("task", ["action", "identity"])
def test_a_study_names_nobody_and_no_place(task, clinic, tmp_path):
    optics = []
    for number in (1, 2):
        psf = clinic.parent / f"{MARKER}-lab{number}" / "psf.npy"
        psf.parent.mkdir()
        np.save(
            psf, np.pad(np.ones((number, number), np.float32), ((5, 7 - number), (7, 9 - number)))
        )
        optics.append(f"psf:file={psf}+film:layers=1")
    options = {"task": task, "pretrained": False, "workers": 1}
    if task == "action":
        other = optics.pop()
        options |= {"steps": 1, "batch": 2, "test_on": other, "augment": other}
    else:
        optics.append(optics[0].replace("layers=1", "layers=3"))  # a sweep names its family
        options |= {"attacks": ["deglare"], "analyses": ["protocols"]}
    with warnings.catch_warnings(record=True, action="always") as said:
        results = veilcam.run_study(clinic, optics, out=tmp_path / "out", **options)
    told = " ".join(str(warning.message) for warning in said)
    assert f"{MARKER}-person7" in told
    assert f"{MARKER}-disease6" in told
    assert f"{MARKER}-take14" in told
    assert sum("are clipped" in warning for warning in results.warnings) == 15
    assert len({setting.name for setting in results.settings}) == len(optics)
    assert results.safe_intervals or results.settings[0].utility.elsewhere
    assert {"results.json", "report.html"} <= {file.name for file in shared_files(tmp_path / "out")}
    assert marked(tmp_path / "out", tmp_path) == {}


def test_an_audit_names_nobody_and_no_place(clinic, tmp_path):
    features = np.random.default_rng(0).normal(size=(15, 4))
    features[3, 1] = np.nan
    np.savez(file := clinic.with_name(f"{MARKER}-features.npz"), embedding=features)
    with warnings.catch_warnings(record=True, action="always") as said:
        veilcam.audit_features(file, clinic, out=tmp_path / "out", analyses=["all"])
    assert any(f"{MARKER}-disease6" in str(warning.message) for warning in said)
    assert len(json.loads((tmp_path / "out" / "results.json").read_text())["warnings"]) >= 4
    assert marked(tmp_path / "out", tmp_path) == {}


def test_the_plot_of_a_data_set_names_no_person_and_no_rare_value(clinic, tmp_path):
    with warnings.catch_warnings(action="ignore"):
        found = veilcam.summarise_data(clinic, out=tmp_path / "out")
    assert list(_ranked(found.subjects)) == list("12345678")
    diagnoses = found.attributes["attr_diagnosis"]
    diagnoses["none"].people = 5
    assert list(_without_rare(diagnoses)) == ["none", *(f"(rare value {n})" for n in (1, 2, 3))]
    assert marked(tmp_path / "out", tmp_path) == {}

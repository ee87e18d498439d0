import json
import shutil

import numpy as np
import pytest

import veilcam
from veilcam.audit import _plan, attacker_suite
from veilcam.formats import Results
from veilcam.media import Frame, resize
from veilcam.media.images._still import read_image
from veilcam.study.conclusions._warnings import readable_image_warnings
from veilcam.tasks.describe._recording import spread_frames
from veilcam.tasks.describe.model import DescribeModel

pytestmark = pytest.mark.usefixtures("brief_inversion")

CAMERA = "single-pixel:patterns=256,basis=hadamard,size=64"


@pytest.fixture(scope="module", autouse=True)
def few_attackers():
    few = {name: attacker_suite(False)[name] for name in ("nearest", "bag")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_plan, "attacker_suite", lambda _: few)
        yield


def options(backbone, **more):
    return {"task": "describe", "backbone": str(backbone), "size": 64, "pretrained": False} | more


@pytest.fixture(scope="module")
def out(planted, backbones, few_attackers, tmp_path_factory):
    out = tmp_path_factory.mktemp("described")
    veilcam.run_study(planted, CAMERA, out=out, **options(backbones["smolvlm"], steps=400))
    return out


@pytest.fixture(scope="module")
def setting(out):
    return Results.load(out / "results.json").settings[0]


@pytest.fixture(scope="module")
def model(out, setting):
    return out / setting.model


def test_tuning_beats_both_baselines_on_every_question(setting):
    scores = setting.utility.questions
    assert list(scores) == ["anomaly", "count", "scene", "activity"]
    assert setting.utility.value == scores["anomaly"].tuned.value > 0.9
    assert scores["count"].tuned.value < 0.3 < scores["count"].untuned.value
    for kind in ("anomaly", "scene", "activity"):
        assert scores[kind].tuned.value > 0.9 > 0.8 > scores[kind].untuned.value


def test_the_commonest_answers_score_what_the_design_says(setting):
    found = {kind: one.commonest.value for kind, one in setting.utility.questions.items()}
    # Always "1" among 1, 2 and 3 people; and "light room" shares a word with "dark room".
    assert found == pytest.approx({"anomaly": 0.5, "count": 1, "scene": 0.75, "activity": 0.5})
    assert {one.answers for one in setting.utility.questions.values()} == {24}


def test_every_surface_is_audited_and_reported(setting, out):
    assert list(setting.leakage) == ["sensor", "reconstruction", "embedding", "scores", "text"]
    assert "bag" in setting.leakage["text"]["subject"].ladder
    controlled = [name for name, leaks in setting.leakage.items() if leaks["subject"].clear]
    assert controlled == ["sensor", "reconstruction"]
    page = (out / "report.html").read_text()
    assert "count, MAE" in page
    assert "The built-in scene, not your data." in page
    assert "<b>reconstruction, embedding, scores, text</b>" in page  # fitted, so not shown
    assert "Which scene is this?" not in page


def test_the_report_in_a_browser(out, check_report):
    check_report(out)


@pytest.mark.parametrize("verdict", ["within-limit", "leaks"])
def test_a_reconstruction_never_passes_without_a_warning(setting, verdict):
    leak = setting.leakage["reconstruction"]["subject"]
    update = {"verdict": verdict, "value": leak.baseline, "risks": {}}
    judged = {"subject": leak.model_copy(update=update)}
    found = readable_image_warnings(
        [setting.model_copy(update={"leakage": {"reconstruction": judged}})]
    )
    assert [CAMERA in text for text in found] == [True] * (verdict == "within-limit")


def test_answers_are_typed(model, planted, cli):
    replies = [
        veilcam.ask(model, planted / "83.png", question, simulate=True)
        for question in ("anomaly", "How many people?", "scene", "activity")
    ]
    assert [one.answer for one in replies] == [True, 3, "dark room", "fighting"]
    assert [type(one.answer) for one in replies] == [bool, int, str, str]
    assert [one.probability is None for one in replies] == [False, True, True, True]
    status, printed, _ = cli("ask", model, planted / "72.png", "anomaly", "--simulate", "--json")
    assert status == 0 and json.loads(printed)["answer"] is False
    assert json.loads(printed)["probability"] < 0.5 < replies[0].probability
    assert cli("ask", model, planted / "72.png", "count", "--simulate")[1] == "1\n"


def test_readings_clips_predict_and_tap_agree_with_ask(model, planted, tmp_path):
    still = planted / "83.png"
    share = pytest.approx(veilcam.ask(model, still, "anomaly", simulate=True).probability, abs=0.03)
    veilcam.simulate(still, tmp_path / "readings.npy", CAMERA)
    assert veilcam.ask(model, tmp_path / "readings.npy", "anomaly").probability == share
    np.save(tmp_path / "clip.npy", np.stack([read_image(still)] * 6))
    assert veilcam.ask(model, tmp_path / "clip.npy", "anomaly", simulate=True).probability == share
    [found] = veilcam.predict(model, still, simulate=True)
    assert (found.label, found.score) == ("abnormal", share)
    (tmp_path / "one.csv").write_text(f"path\n{still}\n")
    for surface in ("sensor", "reconstruction", "embedding", "scores", "text"):
        veilcam.tap(
            model, tmp_path / "one.csv", surface, out=tmp_path / f"{surface}.npy", simulate=True
        )
    assert np.load(tmp_path / "scores.npy")[0, 1] == share
    assert " ".join(np.load(tmp_path / "text.npy")[0]).split() == [
        "yes",
        "3",
        "dark",
        "room",
        "fighting",
    ]


def test_the_reconstruction_is_the_scene(model, planted, tmp_path):
    (tmp_path / "one.csv").write_text(f"path\n{planted / '83.png'}\n")
    veilcam.tap(
        model, tmp_path / "one.csv", "reconstruction", out=tmp_path / "r.npy", simulate=True
    )
    assert np.abs(np.load(tmp_path / "r.npy")[0, 0] - read_image(planted / "83.png")).mean() < 0.05


def test_an_untaught_question_goes_to_the_published_backbone(model, planted):
    with pytest.warns(veilcam.InputWarning, match="neither measured nor audited"):
        reply = veilcam.ask(model, planted / "83.png", "Where is the lamp?", simulate=True)
    assert (reply.kind, reply.tuned, reply.probability) == ("free", False, None)


def test_the_folder_holds_no_backbone_and_can_move(model, planted, backbones, tmp_path):
    moved = shutil.copytree(model, tmp_path / "moved")
    assert {file.name for file in moved.iterdir()} == {"model.json", "weights.safetensors"}
    parts = {name.split(".")[0] for name in DescribeModel.load(moved).network.state_dict()}
    assert parts == {"restorer", "shortcut", "lora"}
    assert veilcam.ask(moved, planted / "83.png", "count", simulate=True).answer == 3


@pytest.mark.parametrize(
    ("question", "flags", "message"),
    [
        (" ", ["--simulate"], "1 to 500 characters"),
        ("Is <image> open?", ["--simulate"], "the model's own mark"),
        ("anomaly", [], "83.png"),
    ],
)
def test_bad_questions_are_refused(model, planted, cli, question, flags, message):
    status, _, error = cli("ask", model, planted / "83.png", question, *flags)
    assert status == 2 and message in error


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"size": 100}, "multiple of 64"),
        ({"backbone": "nobody/nothing"}, "downloads are off"),
        ({"task": "action"}, "size is for the task describe or identity"),
        ({"model": "gaze-small"}, "smolvlm-256m, qwen3-vl-8b"),
    ],
)
def test_bad_settings_are_refused_before_any_work(planted, backbones, tmp_path, changes, message):
    with pytest.raises(veilcam.InputError, match=message):
        veilcam.run_study(
            planted, "clean", out=tmp_path / "out", **options(backbones["smolvlm"]) | changes
        )
    assert not (tmp_path / "out").exists()


def test_one_picture_never_sits_on_both_sides(planted, backbones, tmp_path):
    rows = [f"{planted / '0.png'},{group},Where is the lamp?,left" for group in "ab"]
    (tmp_path / "labels.csv").write_text("\n".join(["path,group,question,answer", *rows]))
    with pytest.raises(veilcam.InputError, match="give them one `group`"):
        veilcam.run_study(tmp_path, "clean", out=tmp_path / "out", **options(backbones["smolvlm"]))


@pytest.mark.slow
def test_qwen_learns_own_questions_about_clips_and_their_text_leaks(backbones, tmp_path):
    """Each of two people keeps the lamp on one side, so the answer tells who it is."""
    lines, random = ["path,subject,split,question,answer"], np.random.default_rng(0)
    for number in range(40):
        side, clip = ("left", "right")[number % 2], 0.2 * random.random((5, 32, 48, 3), np.float32)
        clip[:, :16, slice(0, 16) if side == "left" else slice(16, 48)] += 0.7
        np.save(tmp_path / f"{number}.npy", clip)
        row = f"{number}.npy,{side}-handed,{'test' if number >= 30 else 'train'}"
        lines += [f"{row},Where is the lamp?,{side}", f"{row},Which scene?,dark room"]
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    chosen = options(backbones["qwen"], model="qwen3-vl-8b", steps=60, learning_rate=2e-3)
    with pytest.warns(veilcam.InputWarning, match="same people on both sides"):
        [found] = veilcam.run_study(tmp_path, "clean", out=tmp_path / "out", **chosen).settings
    assert found.utility.questions["free"].tuned.value == 1
    assert found.utility.questions["free"].commonest.value == 0.5
    assert "scores" not in found.leakage
    leak = found.leakage["text"]["subject"]
    assert (leak.value, leak.verdict) == (1, "leaks")
    model = tmp_path / "out" / found.model
    assert veilcam.ask(model, tmp_path / "39.npy", "Where is the lamp?").answer == "right"
    with pytest.raises(veilcam.InputError, match="veilcam ask"):
        veilcam.predict(model, tmp_path / "39.npy")


def test_wide_footage_from_a_lensless_camera_is_rebuilt(planted, backbones, tmp_path):
    for number in range(4):
        np.save(tmp_path / f"{number}.npy", read_image(planted / f"{number}.png")[None, 8:44])
    (tmp_path / "labels.csv").write_text("path,people\n0.npy,1\n1.npy,1\n2.npy,2\n")
    chosen = options(backbones["smolvlm"], steps=2, measure=False)
    veilcam.train(tmp_path, "diffuser", out=tmp_path / "model", **chosen)
    veilcam.simulate(tmp_path / "3.npy", tmp_path / "coded.npy", "diffuser")
    (tmp_path / "one.csv").write_text("path\ncoded.npy\n")
    veilcam.tap(tmp_path / "model", tmp_path / "one.csv", "reconstruction", out=tmp_path / "r.npy")
    scene = resize(np.load(tmp_path / "3.npy")[0], 64, 64).ravel()
    assert np.corrcoef(scene, np.load(tmp_path / "r.npy")[0, 0].ravel())[0, 1] > 0.8


def test_answers_that_need_no_picture_are_no_achievement(planted, backbones, tmp_path):
    lines = ["path,split,abnormal,question,answer"]
    for number in range(8):
        row = f"{planted / f'{number}.png'},{'train,' if number < 4 else f'test,{number % 2}'}"
        lines += [f"{row},Where is the lamp?,left", f"{row},Where is the room?,right"]
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    chosen = options(backbones["smolvlm"], steps=2)
    with pytest.warns(veilcam.InputWarning, match="No training row answers the anomaly"):
        [found] = veilcam.run_study(tmp_path, "clean", out=tmp_path / "out", **chosen).settings
    assert list(found.utility.questions) == ["free"]
    assert found.utility.baseline == found.utility.static_control == 1


def test_frames_are_spread_by_time_not_by_number():
    frames = [Frame(time, np.zeros(1)) for time in (0, 0.1, 0.2, 0.3, 1, 3, 5, 7, 8)]
    assert [time for time, _ in spread_frames(lambda: frames, 4)] == [1, 3, 5, 7]
    assert [time for time, _ in spread_frames(lambda: frames[:1], 4)] == [0] * 4

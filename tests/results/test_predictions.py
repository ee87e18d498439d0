"""Each clip's prediction, from a real study to a paired comparison."""

import os
import shutil
import stat

import numpy as np
import pandas as pd
import pytest

import veilcam
from veilcam import InputError, load_results
from veilcam.audit import _plan
from veilcam.formats import Results
from veilcam.outputs import Output

pytestmark = [
    pytest.mark.filterwarnings("ignore::veilcam.InputWarning"),
    pytest.mark.usefixtures("brief_inversion"),
]
FILE = "private-predictions.json"


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    """Each of four people has a colour. A clip of label 007 grows brighter."""
    folder = tmp_path_factory.mktemp("studied")
    random, lines = np.random.default_rng(0), ["path,label,subject"]
    for number in range(16):
        clip = random.uniform(0.3, 0.4, (4, 16, 16, 3)).astype(np.float32)
        clip[..., number // 4 % 3] += 0.1 * (1 + number // 4)
        clip[2:] += 0.1 * (number % 2)
        np.save(folder / f"{number}.npy", clip)
        lines.append(f"{number}.npy,{['1', '007'][number % 2]},0{number // 4}")
    (folder / "labels.csv").write_text("\n".join(lines))
    suite = {name: _plan.attacker_suite(False)[name] for name in ("nearest", "lookup")}
    options = {"steps": 2, "folds": 2, "pretrained": False, "workers": 1}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_plan, "attacker_suite", lambda _: suite)
        optics = ["clean", "blur:sigma=3"]
        return veilcam.run_study(folder / "labels.csv", optics, out=folder / "out", **options)


def test_a_study_returns_what_is_loaded(studied):
    loaded = load_results(studied.file.parent)
    assert studied == loaded == Results.load(studied.file)
    pd.testing.assert_frame_equal(studied.to_frame(), loaded.to_frame())
    pd.testing.assert_frame_equal(studied.predictions(), loaded.predictions())
    assert stat.S_IMODE(studied.file.with_name(FILE).stat().st_mode) == 0o600


def test_the_predictions_add_up_to_the_results(studied):
    frame = studied.predictions()
    for setting in studied.settings:
        own = frame[frame.setting == setting.name]
        assert own["clip"].tolist() == [f"{number}.npy" for number in range(16)]
        assert own.group.tolist() == own["clip"].tolist()
        assert own.person.tolist() == [f"0{number // 4}" for number in range(16)]
        assert own.true.tolist() == ["1", "007"] * 8
        assert own.score.tolist() == (own.true == own.predicted).tolist()
        assert own.score.mean() == pytest.approx(setting.utility.value)
        counts = studied.confusion_matrix(setting.name).stack()
        assert own.value_counts(["true", "predicted"]).to_dict() == counts[counts > 0].to_dict()
        for surface, leaks in setting.leakage.items():
            balanced = own.groupby("person")[f"identified_{surface}"].mean().mean()
            assert balanced == pytest.approx(leaks["subject"].value)


def test_compare_finds_the_difference_that_the_study_found_in_memory(studied):
    clean, blur = (load_results(studied.file) for _ in range(2))
    clean.settings, blur.settings = clean.settings[:1], blur.settings[1:]
    compared = veilcam.compare_results({"clean": clean, "blur": blur})
    found = {pair.figure: pair.difference for pair in compared.differences if pair.paired}
    [own] = studied.differences
    sign = 1 if own.against == "clean" else -1
    identity = "person_only" if own.identity_figure == "person_only" else "identity"
    for figure, expected in (("utility", own.utility), (identity, own.identity)):
        assert found[figure].interval == pytest.approx(sorted(sign * np.array(expected.interval)))


def test_gaze_is_given_as_angles(plant):
    frame = load_results(plant("a", [[1, 2], [3, 4]], yaw=10.0)).predictions()
    assert frame.true_yaw.tolist() == [10, 11, 10, 11]
    assert frame.true_pitch.tolist() == [0, 1, 0, 1]
    assert frame.score.tolist() == [1, 2, 3, 4]


def test_the_file_is_private_from_its_creation_and_after_a_second_run(plant, tmp_path):
    mask = os.umask(0)
    try:
        source = plant("a", [[1, 2], [3, 4]]) / FILE
    finally:
        os.umask(mask)
    for _ in range(2):
        with Output.folder(tmp_path / "out", "study", [FILE]).writing() as draft:
            shutil.copy(source, draft)
        assert stat.S_IMODE((tmp_path / "out" / FILE).stat().st_mode) == 0o600
        (tmp_path / "out" / FILE).chmod(0o644)


def test_predictions_that_are_missing_damaged_or_of_another_run_are_refused(plant):
    own, other = plant("a", [[1, 2], [3, 4]]), plant("b", [[1, 2], [3, 5]])
    results, text = load_results(own), (own / FILE).read_text()
    for content, said in (
        ((other / FILE).read_text(), "from another run"),
        (text[:-40], "damaged"),
        (text.replace('"rows":[0,', '"rows":[9,'), "not among the clips"),
        (text.replace('"rows":[0,', '"rows":['), "differ in length"),
    ):
        (own / FILE).write_text(content)
        with pytest.raises(InputError, match=f"{FILE}: .*{said}"):
            results.predictions()
    (own / FILE).unlink()
    with pytest.raises(InputError, match="no such file"):
        results.predictions()

import pytest

import veilcam
from veilcam.study.planning import _timing


@pytest.mark.filterwarnings("ignore::veilcam.InputWarning")
def test_a_dry_run_rehearses_the_describe_task(planted, backbones, tmp_path, monkeypatch):
    monkeypatch.setattr(_timing, "attack_slowness", lambda: 1.0)
    options = {"task": "describe", "backbone": str(backbones["smolvlm"]), "pretrained": False}
    plan = veilcam.run_study(planted, "clean", out=tmp_path, size=64, dry_run=True, **options)
    assert not any("failed" in sentence for sentence in plan.not_estimated)
    assert plan.utility.best_lower_end == pytest.approx(0.025 ** (1 / 2))  # two people are tested
    assert "train and attack fold 1 of 1" in [job.title for job in plan.jobs]
    assert not list(tmp_path.iterdir())

import os
import shutil
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest

import veilcam
from veilcam.cli import main
from veilcam.formats import CameraProfile, PointSpread, Reading

pytest.register_assert_rewrite(f"{__package__}.browser_checks")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("VEILCAM_DATA")
    if not folder:
        pytest.skip("VEILCAM_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VEILCAM_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def without_attributes():
    """Cut a rendered table down to path, label and subject: each attribute is one more audit."""

    def cut(table):
        lines = table.read_text().splitlines()
        table.write_text("\n".join(",".join(line.split(",")[:3]) for line in lines))
        return table

    return cut


@pytest.fixture
def no_audit(monkeypatch):
    """A study in this process attacks nothing, for tests that read no leakage."""
    monkeypatch.setattr("veilcam.audit.Audit.run", lambda *_: {})
    monkeypatch.setattr("veilcam.audit.Audit.run_part", lambda *_: None)
    monkeypatch.setattr("veilcam.study._phases._control_phases", lambda *_: iter(()))


@pytest.fixture(scope="module")
def brief_inversion():
    """The neural decoder trains only briefly, for tests that are not about inversion."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("veilcam.audit.risks._decoders._EPOCHS", 10)
        yield


@pytest.fixture(scope="module")
def few_attackers(brief_inversion):
    """For tests of what a study does with its findings, and not of how hard it attacks."""
    from veilcam.audit import attacker_suite

    few = {name: attacker_suite(False)[name] for name in ("nearest", "lookup", "bag")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("veilcam.audit._plan.attacker_suite", lambda _: few)
        yield


@pytest.fixture(scope="module")
def without_figures():
    """Reports leave their figures out, for tests that are not about them: each takes seconds."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("veilcam.report._exports.charts_of", lambda _: [])
        patch.setattr("veilcam.report.html._page.frontier_panels", lambda _: [])
        yield


@pytest.fixture(scope="session")
def program():
    """The path of a program that a test needs. Outside CI, the test skips without it."""

    def find(name):
        path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
        if path is None and "CI" not in os.environ:
            pytest.skip(f"{name} is not on PATH")
        assert path, f"CI needs {name} on PATH"
        return path

    return find


@pytest.fixture(scope="module")
def browser(program):
    from playwright.sync_api import sync_playwright

    quiet = ["background-networking", "component-update", "sync", "quic"]
    flags = [*(f"--disable-{name}" for name in quiet), "--no-first-run"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=flags)


@pytest.fixture
def check_report(browser):
    """Checks a folder's report on a phone, in the dark, in print and against its results."""
    from . import browser_checks

    return partial(browser_checks.check_report, browser)


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """Six rendered people who each walk, wave and fall."""
    folder = tmp_path_factory.mktemp("rendered") / "scenes"
    actions = ["walk", "wave", "fall"]
    veilcam.synth(folder, people=6, actions=actions, fps=10, width=64, height=48, rooms=1)
    return folder


@pytest.fixture(scope="session")
def trained(scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    veilcam.train(scenes, "film:layers=10", out=folder, measure=False, steps=60)
    return folder


@pytest.fixture(scope="session")
def tiny_backbone(tmp_path_factory):
    """The folder of a very small model of a family in transformers, with random weights."""
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    layers = {"hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 2}
    layers |= {"num_hidden_layers": 3}
    vision = layers | {"image_size": 32, "patch_size": 8}
    words = ["<pad>", "<unk>", "walk", "wave", "fall", "a", "b", "c", "sitting", "down", "<end>"]
    text = layers | {"vocab_size": len(words), "max_position_embeddings": 6}
    text |= {"pad_token_id": 0, "bos_token_id": 0, "eos_token_id": len(words) - 1}
    fusion = {"mit_hidden_size": 12, "mit_intermediate_size": 20, "mit_num_attention_heads": 3}
    towers = {"text_config": text, "vision_config": vision}
    settings = {
        "clip": towers | {"projection_dim": 12},
        "siglip": towers,
        "xclip": towers
        | {"vision_config": vision | fusion | {"num_frames": 4}}
        | {"projection_dim": 12, "prompt_num_attention_heads": 4},
        "timesformer": vision | {"num_frames": 4, "attention_type": "space_only"},
        "videomae": vision | {"num_frames": 4},
    }

    @cache
    def make(family):
        folder = tmp_path_factory.mktemp(family)
        config = transformers.AutoConfig.for_model(family, **settings[family])
        video = "text_config" not in settings[family]
        kind = transformers.AutoModelForVideoClassification if video else transformers.AutoModel
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            model = kind.from_config(config)
            for weight in model.parameters():  # so that no norm or bias is left neutral
                weight.data += 0.1 * torch.randn_like(weight)
        model.save_pretrained(folder)
        tokenizer = Tokenizer(models.WordLevel({w: n for n, w in enumerate(words)}, "<unk>"))
        tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
        ending = [("<end>", len(words) - 1)]
        tokenizer.post_processor = processors.TemplateProcessing("$A <end>", special_tokens=ending)
        fast = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>")
        fast.save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def profile_file(tmp_path_factory):
    """A camera whose blur is Gaussian at the centre, and wider and oblong at the top left."""

    def spread(x, y, sigma_x, sigma_y):
        along_x, along_y = (
            np.exp(-((np.arange(-16, 17) * 0.005 / sigma) ** 2) / 2) for sigma in (sigma_x, sigma_y)
        )
        mtf50 = Reading(value=0.1874 / sigma_x, error=1)
        kernel = np.stack([np.outer(along_y, along_x)] * 3)
        return PointSpread.of(kernel, x=x, y=y, mtf50=mtf50, pitch=0.005)

    centre = spread(0.5, 0.5, 0.012, 0.012)
    path = tmp_path_factory.mktemp("profile") / "camera.json"
    CameraProfile(
        width=640,
        height=360,
        mtf50=centre.mtf50,
        glare=Reading(value=0.5, error=0.01),
        glare_rgb=(0.46, 0.5, 0.55),
        transmittance=Reading(value=0.6, error=0.02),
        transmittance_rgb=(0.63, 0.6, 0.54),
        edge_psf=centre,
        psfs={"centre": centre, "top-left": spread(0.15, 0.2, 0.018, 0.014)},
    ).save(path)
    return path


@pytest.fixture
def cli(capsys):
    """Run the command line; returns its exit status, stdout and stderr."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code, *capsys.readouterr()

    return run

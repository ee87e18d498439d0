"""A user's own optic is simulated as it was given, or the user is told."""

import sys
import warnings
from collections.abc import Callable
from functools import cached_property

import numpy as np
import pytest
import torch
from torch import nn
from torch.func import functional_call

import veilcam
from veilcam import CameraModel, InputError, InputWarning, LinearOptic
from veilcam.core.errors import noting_warnings
from veilcam.core.registry import REGISTERED
from veilcam.optics import OPTICS, create_optic, resolve_optic

WHITE = torch.ones(1, 3, 4, 4)


class Applied(LinearOptic):
    function: Callable

    def transmit(self, light):
        return self.function(light)


class Derived(LinearOptic):
    gain: float = 1.0

    def __init__(self, **fields):
        super().__init__(**fields)
        self._gain = self.gain / (1 + self.seed)

    def transmit(self, light):
        return light * self._gain


class CachedMask(LinearOptic):
    logits: torch.Tensor

    @cached_property
    def _mask(self):
        return self.logits.sigmoid()

    def transmit(self, light):
        return light * self._mask


class PrivateMask(LinearOptic):
    logits: torch.Tensor

    def model_post_init(self, context):
        self._mask = self.logits.sigmoid()

    def transmit(self, light):
        return light * self._mask


@pytest.fixture(autouse=True)
def no_registrations(monkeypatch):
    monkeypatch.setitem(REGISTERED, OPTICS.group, {})


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda light: light * torch.nan, "NaN"),
        (lambda light: light / 0, "infinite"),
        (lambda light: light[..., ::2], r"shape \(1, 3, 4, 2\)"),
        (lambda light: None, "NoneType"),
    ],
)
def test_unusable_output_is_refused(function, cause, tmp_path):
    np.save(tmp_path / "in.npy", WHITE.permute(0, 2, 3, 1))
    with pytest.raises(InputError, match=f"'Applied'.*{cause}"):
        veilcam.simulate(tmp_path / "in.npy", tmp_path / "out.npy", Applied(function=function))


def test_black_output_warns_only_for_a_lit_scene():
    camera = CameraModel(Applied(function=torch.zeros_like))
    with warnings.catch_warnings(action="error"):
        camera(0 * WHITE)
    with pytest.warns(InputWarning, match="'Applied'.*black"):
        camera(WHITE)


@pytest.mark.parametrize("function", [torch.square, lambda light: light + 0.1])
def test_a_nonlinear_optic_records_silently_and_warns_once_when_inverted(function):
    optic = resolve_optic(Applied(function=function))[0]
    with noting_warnings() as notices:
        CameraModel(optic)(WHITE)
        resolve_optic(Applied(function=lambda light: light.cumsum(-1)))[0].adjoint(WHITE)
    assert not notices
    with pytest.warns(InputWarning, match="'Applied'.*not linear") as caught:
        optic.adjoint(optic.transmit(WHITE))
    assert len(caught) == 1


def test_what_the_constructor_derives_follows_the_fields():
    veilcam.register_optic("derived", Derived())
    optic = create_optic("derived:gain=0.5")
    assert optic.transmit(WHITE).mean() == 0.5
    assert optic.rekeyed(1).transmit(WHITE).mean() == 0.25
    assert optic.rekeyed(1).spec.startswith("derived:")
    assert resolve_optic(Derived(), seed=7)[0].transmit(WHITE).mean() == 0.125


def test_private_state_that_the_fields_do_not_give_is_refused():
    class Network(Derived):
        def model_post_init(self, context):
            self._network = nn.Conv2d(3, 3, 1)

    edited = Derived()
    edited._gain = 0.5
    veilcam.register_optic("edited", edited)
    for optic, name in ((edited, "_gain"), ("edited", "_gain"), (Network(), "_network")):
        with pytest.raises(InputError, match=f"its {name} differs.*as a field"):
            resolve_optic(optic)


@pytest.mark.parametrize("kind", [CachedMask, PrivateMask])
def test_what_is_derived_from_a_parameter_follows_it(kind):
    logits = nn.Parameter(torch.zeros(1))
    camera = CameraModel(kind(logits=logits))
    optic = camera.optic
    with torch.no_grad():
        camera(WHITE), optic.transmit(WHITE)
    for run in (camera, camera, optic.transmit, optic.transmit):
        logits.grad = None
        run(WHITE).sum().backward()
        assert logits.grad > 0

    def check(recorded, logit):
        expected = 1.055 * (1 / (1 + np.exp(-logit))) ** (1 / 2.4) - 0.055
        assert recorded.mean().item() == pytest.approx(expected, abs=1e-4)

    check(functional_call(camera, {"logits_0": torch.ones(1)}, WHITE), 1)
    for logit, assign in ((-1.0, False), (2.0, True)):
        camera.load_state_dict({"logits_0": torch.tensor([logit])}, assign=assign)
        check(camera(WHITE), logit)


def test_a_bare_psf_cannot_be_learned():
    with pytest.raises(InputError, match="field of a subclass"):
        CameraModel(nn.Parameter(torch.eye(3)))


def test_the_key_follows_an_import_inside_transmit(tmp_path, monkeypatch):
    class Lazy(LinearOptic):
        def transmit(self, light):
            import lazy_helper

            return light * lazy_helper.GAIN

    def key(helper, gain):
        (tmp_path / "lazy_helper.py").write_text(f"from lazy_gain import GAIN  # {helper}")
        (tmp_path / "lazy_gain.py").write_text(f"GAIN = {gain}")
        return resolve_optic(Lazy())[0].key

    monkeypatch.syspath_prepend(tmp_path)
    before = key("", 1)
    Lazy().transmit(WHITE)
    after = key("", 1)
    del sys.modules["lazy_helper"], sys.modules["lazy_gain"]
    assert before == after
    assert len({before, key("edited", 1), key("", 0.5)}) == 3

"""Optics given as objects and arrays: their identity, their names, and models that store them."""

import pickle
import subprocess
import sys
import warnings
from collections.abc import Callable

import cloudpickle
import numpy as np
import pytest
import torch
from scipy import signal

import veilcam
from veilcam import InputError, InputWarning
from veilcam.core.registry import REGISTERED
from veilcam.optics import OPTICS, create_optic, resolve_optic
from veilcam.optics._resolve import GIVEN_CLASSES

CELL = """
import numpy as np, torch, veilcam
GAINS = np.array([0.5, 0.7])
def shifted(light):
    return light.roll(1, -1)
class Masked(veilcam.LinearOptic):
    mask: torch.Tensor = torch.ones(5, 7)
    def transmit(self, light):
        return shifted(light) * self.mask * GAINS[0] if "a" in {"a", "b", "c"} else light
"""


class Mixed(veilcam.LinearOptic):
    mask: np.ndarray
    gains: torch.Tensor = torch.ones(3, 1, 1)
    shifts: tuple[int, int] = (0, 0)
    note: str = "a, b=c+film"
    limit: float | None = 1.0
    flip: Callable = torch.positive

    def transmit(self, light):
        return self.flip(light.roll(self.shifts, (-2, -1))) * torch.tensor(self.mask) * self.gains


@pytest.fixture(autouse=True)
def no_registrations(monkeypatch):
    monkeypatch.setitem(REGISTERED, OPTICS.group, {})


def from_notebook(cell):
    namespace = {"__name__": "__main__"}
    exec(compile(cell, "<cell>", "exec"), namespace)
    return namespace["Masked"]


def key_of(optic):
    return resolve_optic(optic)[0].key


@pytest.mark.parametrize(
    ("old", "new"),
    [("0.5", "0.6"), ("roll(1", "roll(2"), ("* self.mask", "/ self.mask"), ("ones", "zeros")],
)
def test_an_edit_in_a_notebook_changes_the_key_and_a_rerun_does_not(old, new):
    key = key_of(from_notebook(CELL)())
    assert key == key_of(from_notebook(f"\n\nmask = 'unrelated'{CELL}")())
    assert key != key_of(from_notebook(CELL.replace(old, new))())


def test_another_process_agrees_on_the_key_and_can_run_a_notebooks_class():
    optic = resolve_optic(from_notebook(CELL)())[0]
    script = f"""{CELL}
import pickle, sys
from veilcam.optics import resolve_optic
sent = pickle.load(sys.stdin.buffer)
print(resolve_optic(Masked())[0].key, sent.key, sent.transmit(torch.ones(1, 3, 5, 7)).mean().item())
"""
    sent = cloudpickle.dumps(optic)
    done = subprocess.run([sys.executable, "-c", script], input=sent, capture_output=True)
    assert done.stdout.decode().split() == [optic.key, optic.key, "0.5"], done.stderr


def test_every_value_of_a_large_array_counts():
    array = np.zeros((65, 65))
    array[32, 32] = 1
    veilcam.register_optic("spot", array)
    optics = [array, torch.from_numpy(array), Mixed(mask=array), "spot"]
    before = list(map(key_of, optics))
    assert before == list(map(key_of, optics))
    array[30, 31] = 0.01
    assert not set(before) & set(map(key_of, optics))


def test_an_object_takes_the_seed_unless_it_has_one_and_derives_its_hardware_again(noise):
    class Speckled(veilcam.LinearOptic):
        def model_post_init(self, context):
            self._mask = noise(4, 4, seed=self.seed)

        def transmit(self, light):
            return light * self._mask

    for optic, seed in ((Speckled(), 3), (Speckled(seed=5), 5)):
        camera, light = resolve_optic(optic, seed=3)[0], torch.ones(1, 3, 4, 4)
        assert torch.equal(camera.transmit(light)[0, 0], noise(4, 4, seed=seed))
        assert torch.equal(camera.rekeyed(1).transmit(light)[0, 0], noise(4, 4, seed=seed + 1))


@pytest.mark.parametrize("side", [3, 5])
@pytest.mark.parametrize(
    "given",
    [
        np.asarray,
        torch.tensor,
        lambda psf: torch.tensor(psf)[None],
        lambda psf: np.stack([psf] * 3, 0 if len(psf) > 3 else -1),
        lambda psf: torch.tensor(psf, requires_grad=True).expand(1, 3, -1, -1),
    ],
)
def test_a_small_array_acts_pixel_for_pixel(given, side, noise):
    psf, scene = noise(side, side).numpy(), noise(1, 3, 20, 30, seed=1)
    expected = [signal.convolve2d(plane, psf / psf.sum(), "same") for plane in scene[0]]
    passed = resolve_optic(given(psf))[0].transmit(scene)
    np.testing.assert_allclose(passed[0], expected, atol=1e-5)


def test_an_arrays_scale_is_stated_as_a_files_is(noise, tmp_path):
    psf, scene = np.eye(40), noise(1, 3, 48, 64)
    np.save(tmp_path / "psf.npy", psf)
    np.save(tmp_path / "in.npy", scene.permute(0, 2, 3, 1))
    with pytest.raises(InputError, match=r"scale is unclear.*psf_optic"):
        resolve_optic(psf)[0].transmit(scene)
    veilcam.register_optic("line", psf)
    optics = [f"psf:file={tmp_path}/psf.npy,span=0.2", "line:span=0.2"]
    recorded = []
    for optic in (*optics, veilcam.psf_optic(psf, span=0.2)):
        veilcam.simulate(tmp_path / "in.npy", tmp_path / "out.npy", optic)
        recorded.append(np.load(tmp_path / "out.npy"))
    np.testing.assert_array_equal(recorded[1:], [recorded[0]] * 2)


def test_a_stored_array_needs_no_registration(noise, tmp_path):
    veilcam.register_optic("mine", noise(5, 5))
    optic, scene = create_optic("mine"), noise(1, 3, 9, 9)
    spec = optic.pack(tmp_path)
    REGISTERED[OPTICS.group].clear()
    assert torch.equal(create_optic(spec, folder=tmp_path).transmit(scene), optic.transmit(scene))


def test_a_stored_object_names_its_class_and_is_rebuilt_from_data(noise, tmp_path):
    given = Mixed(mask=noise(5, 7).numpy(), gains=noise(3, 1, 1), shifts=(1, 2), limit=None)
    optic = resolve_optic(given, seed=4)[0]
    spec = optic.pack(tmp_path)
    assert create_optic(spec, folder=tmp_path) == optic  # this process has met the class
    with pytest.raises(InputError, match="register_optic"):
        create_optic(f"{spec}0", folder=tmp_path)  # but none with this fingerprint
    GIVEN_CLASSES.clear()
    with pytest.raises(InputError, match=r"register_optic\('Mixed', Mixed\)"):
        create_optic(spec, folder=tmp_path)
    for registered in (Mixed, Mixed(mask=np.ones(1), limit=3)):
        veilcam.register_optic(registered)
        with warnings.catch_warnings(action="error"):
            loaded = create_optic(spec, folder=tmp_path)
        assert (loaded, loaded.key) == (optic, optic.key)
    assert pickle.loads(pickle.dumps(optic)) == optic


def test_a_field_that_is_no_data_must_come_from_the_registered_object(tmp_path):
    given = Mixed(mask=np.ones(1), flip=lambda light: light.flip(-1))
    spec = resolve_optic(given)[0].pack(tmp_path)
    veilcam.register_optic(Mixed)
    with pytest.raises(InputError, match="flip could not be stored"):
        create_optic(spec, folder=tmp_path)
    veilcam.register_optic(given)
    assert create_optic(spec, folder=tmp_path).elements[0].flip is given.flip


def test_loading_warns_that_the_class_was_edited(tmp_path):
    veilcam.register_optic("masked", from_notebook(CELL))
    spec = create_optic("masked").pack(tmp_path)
    veilcam.register_optic("masked", from_notebook(CELL.replace("roll(1", "roll(2")))
    with pytest.warns(InputWarning, match="other code"):
        create_optic(spec, folder=tmp_path)


def test_a_decorator_registers_under_either_name():
    @veilcam.register_optic("dim")
    @veilcam.register_optic
    class Dimmer(veilcam.LinearOptic):
        gain: float = 0.5

        def transmit(self, light):
            return light * self.gain

    veilcam.register_optic("dark", Dimmer(gain=0.25))
    chain = create_optic("Dimmer+dim:gain=0.5+dark")
    assert chain.transmit(torch.ones(1, 3, 1, 1)).mean() == 1 / 16
    assert resolve_optic(Dimmer(gain=0.2))[1] == "Dimmer:gain=0.2"


def test_what_is_no_optic_is_refused():
    class Impostor(Mixed):
        name = "blur"

    for given, cause in [
        (Mixed, "the class Mixed"),
        (Impostor(mask=np.ones(1)), "cannot be named 'blur'"),
        (np.full((3, 3), np.nan), "NaN"),
        (np.zeros((3, 3)), "no light"),
        (np.ones((4, 5, 6)), "a PSF is"),
    ]:
        with pytest.raises(InputError, match=cause):
            resolve_optic(given)
    with pytest.raises(InputError, match="no name"):
        veilcam.register_optic(np.eye(3))

"""The audit on real footage, where the data's known traps are the truth."""

import numpy as np
import pytest

from veilcam.audit import Audit, Surface, attacker_suite
from veilcam.data import load_dataset
from veilcam.optics import create_optic
from veilcam.tasks.action.architectures import MODELS
from veilcam.tasks.base.footage import Footage


@pytest.mark.filterwarnings("ignore::veilcam.InputWarning")
@pytest.mark.slow
def test_ten_layers_of_film_do_not_hide_who_is_in_weizmann(real_data):
    rows = load_dataset(real_data / "weizmann").rows
    film, shape = create_optic("film:layers=10"), MODELS["mspnet-small"]
    sensor = np.stack([Footage(row, film, shape, seed=0).sensor_stills() for row in rows])
    attackers = {name: one for name, one in attacker_suite(False).items() if name != "cnn"}
    leak = Audit(rows, attackers).run([Surface("sensor", [lambda: sensor])])["sensor"]["subject"]
    assert leak.value >= 0.8
    assert leak.verdict == "leaks"
    assert leak.shuffled.passed

"""The diagnostics of single-pixel patterns against dense algebra."""

import numpy as np
import pytest
import torch
from scipy import linalg

from veilcam import InputError, diagnose_patterns
from veilcam.optics import create_optic, sensing_matrix, to_linear

SPEC = "single-pixel:size=12,patterns=60"


def test_the_figures_are_those_of_the_matrix(tmp_path):
    rows = sensing_matrix(create_optic(SPEC), 12, 12, torch.device("cpu")).flatten(1).numpy()
    pictures = torch.rand(6, 12, 12, 1, generator=torch.Generator().manual_seed(0))
    np.save(tmp_path / "clip.npy", pictures)
    found = diagnose_patterns(SPEC, out=tmp_path / "out", pictures=tmp_path / "clip.npy")

    values = linalg.svdvals(rows)
    shares = values / values.sum()
    np.testing.assert_allclose(np.load(tmp_path / "out" / "gram.npy"), rows @ rows.T, atol=1e-5)
    np.testing.assert_allclose(found.singular_values, values, atol=1e-4)
    assert found.effective_rank == pytest.approx(np.prod(shares**-shares), rel=1e-4)
    light = to_linear(pictures).flatten(1).numpy()
    stretch = linalg.svdvals(rows @ linalg.orth((light[1:] - light[0]).T)) ** 2
    own = found.isometry[-1]
    assert (own.subspace, own.dimension) == ("pictures", 5)
    assert (own.c1[-1], own.c2[-1]) == pytest.approx((stretch[-1], stretch[0]), rel=1e-3)


def test_a_whole_basis_is_an_isometry_and_only_its_own_output_is_replaced(tmp_path, cli):
    spec = "single-pixel:size=6,patterns=36,basis=haar"
    for _ in range(2):
        status, out, _ = cli("calibrate", "patterns", "--optic", spec, "--out", tmp_path / "out")
        assert status == 0 and "36.0 of 36" in out and "16 dimensions: c1 1, c2 1" in out
    for optic, folder, cause in ((spec, "", "other files"), ("film", "new", "no patterns")):
        with pytest.raises(InputError, match=cause):
            diagnose_patterns(optic, out=tmp_path / folder)

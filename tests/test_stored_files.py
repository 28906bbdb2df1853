"""The files in references/format_1 stand for those that users hold. They are never written again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import phase_diagrams
import simulate
import theory
from theory.runtime import files

FOLDER = Path(__file__).parent / "references" / "format_1"
STORED = {
    theory: ("solution", "scheduled", "discrete", "threshold", "slow_growth", "escape"),
    simulate: ("runs", "descents", "scan"),
    phase_diagrams: ("diagram",),
}


@pytest.mark.parametrize(("package", "name"), [(package, name) for package in STORED for name in STORED[package]])
def test_a_stored_file_opens_whole(package, name):
    path, arrays = FOLDER / f"{name}.npz", {}
    description = files.encode(package.load(path), arrays)
    with np.load(path) as stored:
        assert json.dumps(description) == json.dumps(json.loads(stored["header"].tobytes())["result"])
        for key, array in arrays.items():
            np.testing.assert_array_equal(array, stored[key])


def test_a_stored_checkpoint_goes_on(tmp_path):
    model = theory.SpikedMatrixTensor.from_snr(3, snr=2.5, deltap=1)
    settings = {"m0": 0.1, "temperature": 0.5, "t_max": 5}
    resumed = theory.solve_dmft(model, **settings, checkpoint=shutil.copy(FOLDER / "solution.npz", tmp_path))
    fresh, stored = theory.solve_dmft(model, **settings), theory.load(FOLDER / "solution.npz")
    assert max(resumed.difference(fresh).values()) < 1e-5
    assert stored.C(1, 0.3) == pytest.approx(fresh.C(1, 0.3), abs=1e-5)
    assert stored.R(1, 0.3) == pytest.approx(fresh.R(1, 0.3), abs=1e-5)


def test_stored_thresholds_keep_their_meaning():
    assert theory.load(FOLDER / "threshold.npz").snr == pytest.approx(2, rel=1e-3)
    curve = phase_diagrams.load(FOLDER / "diagram.npz").curve("gradient_flow")
    np.testing.assert_allclose(curve.snr, theory.critical_snr("gradient_flow", 3, curve.deltap), rtol=1e-9)

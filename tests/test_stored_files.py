"""The files in references/format_* stand for those that users hold. They are never written again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import phase_diagrams
import simulate
import theory
from theory.runtime.io import archive
from theory.runtime.io.result import Result

FOLDER = Path(__file__).parent / "references" / "format_1"
STORED = {
    theory: "solution scheduled discrete threshold slow_growth escape sweep threshold_states recovered_state energies "
    "hessian state_evolution bayes_optimal precise_state",
    simulate: "runs descents scan spectrum halting_times moment_test scaling_scan",
    phase_diagrams: "diagram",
}
FILES = [(package, name) for package, names in STORED.items() for name in names.split()]
FILES += [(theory, f"../format_2/{name}") for name in ("equilibrium", "typical_points", "long_run", "inertia")]
FILES += [(theory, f"../format_2/{name}") for name in ("recovery", "asymptotics")]
FILES += [(theory, f"../format_2/{name}") for name in ("sampled", "critical_alpha")]


def assert_holds(opened, stored, arrays, stored_arrays):
    """Later formats may add fields to a result, and nothing else."""
    if isinstance(stored, dict) and "array" in stored:
        ours, theirs = arrays[opened["array"]], stored_arrays[stored["array"]]
        for column in theirs.dtype.names or [...]:  # a table may have gained columns
            np.testing.assert_array_equal(ours[column], theirs[column], strict=True)
    elif isinstance(stored, dict):
        for name in stored:
            assert_holds(opened[name], stored[name], arrays, stored_arrays)
    elif isinstance(stored, list):
        for pair in zip(opened, stored, strict=True):
            assert_holds(*pair, arrays, stored_arrays)
    else:
        assert json.dumps(opened) == json.dumps(stored)


@pytest.mark.parametrize(
    ("package", "name"),
    [*FILES, *((simulate, f"../format_2/{name}") for name in ("deep_fall", "discrete", "runs", "schedules"))],
)
def test_a_stored_file_opens_whole(package, name):
    path, arrays = FOLDER / f"{name}.npz", {}
    description = archive.encode(package.load(path), arrays)
    with np.load(path) as stored:
        assert_holds(description, json.loads(stored["header"].tobytes())["result"], arrays, stored)


def test_stored_optimizers_keep_their_states_and_their_lines():
    states = theory.load(FOLDER / "../format_2/optimizer_states.npz")
    assert states.chi == pytest.approx(theory.threshold_states(states.model, optimizer=states.optimizer).chi, rel=1e-5)
    curve = phase_diagrams.load(FOLDER / "../format_2/optimizer_diagram.npz").curve(theory.Optimizer(0.245))
    assert (curve.snr[0], curve.notes[0]) == (pytest.approx(2), "")
    assert theory.load(FOLDER / "threshold_states.npz").optimizer is None


def test_every_kind_of_result_has_a_stored_file():
    for package in theory, simulate, simulate.halting, simulate.phase_retrieval, phase_diagrams:
        for name in package.__all__:
            getattr(package, name)  # public names load on first use
    stored = {type(package.load(FOLDER / f"{name}.npz")) for package, name in FILES}
    assert stored == set(Result.__subclasses__())


def test_a_stored_precise_state_keeps_its_digits():
    energy = theory.load(FOLDER / "precise_state.npz").energy
    exact = theory.precise_state(theory.threshold_states(theory.SpikedMatrixTensor(3, delta2=0.4, deltap=1)), 60).energy
    assert abs(energy - exact) < 1e-38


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

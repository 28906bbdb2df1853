"""A stopping rule can hold where nothing was solved. No such time may enter a result under the defaults."""

import numpy as np
import pytest

from simulate import halting
from simulate.halting.experiments import cg as conjugate_gradient
from theory import SolverError
from theory.runtime.seeds import trial_rng


@pytest.mark.parametrize(("N", "M"), [(4, 6), (10, 10)])
def test_cg_halts_on_just_those_systems_that_have_a_solution(N, M):
    result, solvable = halting.cg(N, M, "PBE", eps=[1e6, 1e-10], trials=400, seed=0), []
    for rng in (trial_rng(0, n) for n in range(400)):
        rng.uniform(-1, 1, N)  # b comes first
        solvable.append(abs(np.linalg.det(conjugate_gradient._wishart(rng, N, M, "PBE")[0].astype(float))) > 0.5)
    assert 0 < sum(solvable) < 400
    assert np.isfinite(result.times[:, 1]).tolist() == solvable
    assert np.nanmax(result.accuracy[:, 1]) < 1e-8
    assert not result.times[:, 0].any()  # the true residual meets so loose an eps from the start


@pytest.mark.parametrize(("step", "batch"), [(0.02, 1), (0.02, 10), (0.02, 50), (0.005, 99)])
def test_sgd_learns_before_it_meets_its_default_tolerance(step, batch):
    result = halting.mnist(step=step, batch_size=batch, data="sample", trials=12, seed=0)
    assert result.accuracy.min() > 0.4  # chance is 0.1, and full training gives 0.75 ± 0.05


def test_each_rule_has_a_default_tolerance_that_asks_for_about_the_same():
    glass = [halting.spin_glass(30, step=0.02, stop=stop, trials=9, seed=0) for stop in ("gradient", "energy_change")]
    assert glass[1].times == pytest.approx(glass[0].times, rel=0.02)
    for stop in "gradient", "cost_change":
        assert halting.mnist(stop=stop, data="sample", trials=4, seed=0).accuracy.min() > 0.6


def test_no_run_halts_on_a_change_that_rounding_decides():
    with pytest.raises(ValueError, match="eps must be"):
        halting.spin_glass(30, stop="energy_change", eps=1e-14)
    with pytest.raises(SolverError, match="Rounding decides"):
        halting.mnist(step=1e-7, stop="cost_change", eps=1e-6, data="sample", trials=1)


def test_a_rule_that_an_experiment_lacks_is_refused():
    with pytest.raises(ValueError, match="stop must be"):
        halting.spin_glass(30, stop="cost")
    with pytest.raises(ValueError, match="stop, for SGD, must be"):
        halting.mnist(stop="gradient", batch_size=1, data="sample")

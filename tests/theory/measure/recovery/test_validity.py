import math

import numpy as np
import pytest
from matplotlib.figure import Figure

import theory
from theory import Optimizer, SpikedMatrixTensor, recovery


def spiked(snr, deltap):
    return SpikedMatrixTensor.from_snr(3, snr=snr, deltap=deltap)


def test_the_law_ends_soon_after_a_finite_run_has_stopped_aging():
    law = recovery(spiked(0.9, math.inf), N=10**4, level=0.2, t_max=1e3)
    # Exact flows on tridiagonal GOE matrices give 0.054, 0.106 and 0.143 at t = 100, 300 and 1000.
    assert law.probability([100, 300]) == pytest.approx([0.054, 0.106], abs=0.04)
    assert law.probability(law.known_until) < 0.143 + 0.05
    assert np.isnan([law.probability(1e3), law.quantile(0.25), law.mirror]).all()
    assert "stop aging" in repr(law)


def test_the_law_ends_where_the_mirror_state_lies_at_the_level(tmp_path):
    recovery(spiked(2.72, 1), N=10**4, t_max=45, optimizer=Optimizer(0.15)).save(tmp_path / "law.npz")
    law = theory.load(tmp_path / "law.npz")
    assert math.isnan(law.probability(45))  # simulations give 0.83, and the leading order 0.95
    assert "Lower the level" in law.note
    assert law.probability(law.quantile(0.3)) == pytest.approx(0.3)
    t, chance = theory.plot_recovery(law, Figure().add_subplot()).lines[0].get_data()
    assert t[-1] == law.known_until == law.t[-1]
    assert np.isfinite(chance).all()


def test_a_chance_that_is_complete_in_time_stays_whole():
    law = recovery(spiked(6, 1), N=1000, t_max=200, optimizer=Optimizer(0.1))
    assert (law.known_until, law.note) == (math.inf, "")
    assert law.probability(200) > 0.99

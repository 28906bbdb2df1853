import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st

import theory
from theory.equilibrium import grid
from theory.equilibrium.certificate import certificate
from theory.equilibrium.noise import Noise
from theory.equilibrium.parisi import Problem, Shape, solved, symmetric, thermodynamics

TWO_STEPS = {3: 0.5, 16: 1 / 32}


def test_the_certificate_exposes_one_step_where_two_are_needed():
    problem = Problem(Noise(TWO_STEPS), 0.0)
    state = solved(problem, Shape([0.0, 1.0], [False]))
    energy = thermodynamics(problem, state)[0]
    assert energy == pytest.approx(-1.287829, abs=1e-6)
    assert energy * (1 - certificate(problem, state).shortfall / 2) > -1.2876055305


@pytest.mark.parametrize("temperature", [0.3, 0.5, 0.58])
def test_the_certificate_bounds_the_error_of_a_supercooled_paramagnet(temperature):
    problem, true = Problem(Noise({3: 0.5}), temperature), theory.equilibrium(theory.MixedSpin({3: 0.5}), temperature)
    state = symmetric(problem)._replace(q=[0.0], chi=[1 / temperature])
    error = true.free_energy - thermodynamics(problem, state)[0]
    assert 0 < error < -true.energy * certificate(problem, state).shortfall / 2


def test_a_state_without_its_certificate_is_not_returned(monkeypatch):
    monkeypatch.setattr(grid, "ROUNDS", 0)
    with pytest.raises(theory.SolverError, match="No state could be certified"):
        theory.equilibrium(theory.MixedSpin(TWO_STEPS))


@given(st.integers(2, 1000), st.floats(0.6, 1), st.floats(-14, -0.5), st.booleans())
def test_differences_of_Q_keep_their_digits(k, high, log_width, rising):
    Q, low = Noise({k: 1.0}), high - 10**log_width
    start, q = (low, high) if rising else (high, low)
    with mpmath.workdps(60):
        a, b = mpmath.mpf(start), mpmath.mpf(q)
        secant = (b**k - a**k) / (b - a)
        remainder = (secant - k * a ** (k - 1)) / (b - a)
    assert Q.secant(low, high) == pytest.approx(float(secant), rel=1e-13, abs=0)
    assert Q.remainder(start, q) == pytest.approx(float(remainder), rel=1e-13, abs=0)

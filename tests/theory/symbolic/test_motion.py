"""The derivation with a mass, batches or a field."""

import math

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import theory
from theory import MixedSpin, dmft_equations
from theory.symbolic import notation
from theory.symbolic.notation import q, s, t

M, T = notation.mass, notation.temperature
MODEL = MixedSpin({3: 0.5}, {1: -0.5, 3: 0.25})


def assert_followed(series, run, time):
    for name in "m", "mu", "energy":
        summed = np.polynomial.polynomial.polyval(time, np.array(getattr(series, name), dtype=float))
        assert summed == pytest.approx(getattr(run, name)(time), abs=1e-8), name  # 10 tol


@settings(max_examples=2)
@given(st.sampled_from([0, 0.5, 3]), st.sampled_from([0.25, 0.6]), st.integers(0, 4), st.integers(-4, 4))
def test_the_solver_follows_the_series(mass, fraction, heat, start):
    optimizer = {"mass": mass, "batch_fraction": fraction, "persistence": 0.4}
    given = {"temperature": heat / 4, "m0": start / 5}
    run = theory.solve_dmft(MODEL, t_max=0.02, tol=1e-9, **optimizer, **given)
    assert_followed(dmft_equations(MODEL, **optimizer).series(8, **given), run, 0.02)


def test_also_from_equilibrium_in_a_loss_that_changes():
    model, optimizer = MixedSpin({3: 0.5}), {"mass": 1, "batch_fraction": 0.5, "persistence": 2}
    equations = dmft_equations(model, weights={3: sympy.cos}, thermal_start=True, **optimizer)
    # 0.7 lies above the static temperature of the data, and below that of a batch.
    run = theory.solve_dmft(model, weights={3: math.cos}, start_temperature=0.7, t_max=0.02, tol=1e-9, **optimizer)
    assert_followed(equations.series(8, start_temperature=0.7), run, 0.02)


def test_the_energy_of_a_heavy_ball_changes_only_by_friction_and_heat():
    series = dmft_equations(MODEL, mass=M).series(5, temperature=T, m0=0.5)
    for n in range(5):  # d(e + κ/2)/dt = (T − κ)/M
        rate = (n + 1) * (series.energy[n + 1] + series.kinetic[n + 1] / 2)
        assert sympy.expand(rate - ((T if n == 0 else 0) - series.kinetic[n]) / M) == 0


def test_a_field_alone_turns_the_point_as_on_a_circle():
    def series(**optimizer):
        return dmft_equations(covariance=lambda x: 0, signal=lambda x: x, **optimizer).series(5).m

    assert series() == tuple(sympy.tanh(t).series(t, 0, 6).coeff(t, n) for n in range(6))
    angle = sum(c * t**n for n, c in enumerate(series(mass=M)))  # m = sin θ, which is θ up to t⁵; M θ″ + θ′ = cos θ
    assert sympy.expand(M * angle.diff(t, 2) + angle.diff(t) - 1).as_poly(t).all_coeffs()[-4:] == [0] * 4


def test_the_batch_factor_is_that_of_the_discrete_batches():
    K = dmft_equations(MODEL, batch_fraction=0.2, persistence=3).batch_factor
    steps = theory.Batches("persistent", fraction=0.2, keep=math.exp(-1 / 3)).kernel(5, [0, 3, 5])
    assert [float(K.subs({t: 5, s: then})) for then in (0, 3, 5)] == pytest.approx(steps, rel=1e-13)


def test_no_mass_and_all_the_data_are_langevin_dynamics():
    plain = dmft_equations()
    assert dmft_equations(mass=0.0, batch_fraction=1.0, persistence=2) == plain
    assert not plain.steps().keys() & {"batch_factor", "kick", "kinetic"}


def test_the_stationary_limit_of_a_heavy_ball_in_a_field_is_the_static_state():
    model = MixedSpin({3: 0.5}, {1: 2})
    limit = dmft_equations(model, mass=M).stationary_limit()
    assert limit.stability is None
    state = theory.recovered_state(model, temperature=0.1)
    values = {q: state.q, notation.overlap: state.m, notation.chi: (1 - state.q) / 0.1, T: 0.1}
    for equation in limit.overlap, limit.self_overlap:
        assert float((equation.lhs - equation.rhs).subs(values)) == pytest.approx(0, abs=1e-10)
    assert dmft_equations(signal=lambda x: x**2 + x**notation.p).stationary_limit().stability is not None


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"mass": -1}, "mass must"),
        ({"mass": "1"}, "mass must"),
        ({"mass": math.inf}, "mass must"),
        ({"mass": 1 + sympy.Symbol("t")}, "not depend on time"),
        ({"batch_fraction": 1.5, "persistence": 1}, "batch_fraction must"),
        ({"batch_fraction": 0.5, "persistence": 0}, "persistence must"),
        ({"batch_fraction": notation.batch_fraction}, "persistence must come"),
        ({"thermal_start": True}, "False in a field"),
        ({"persistence": 1}, "would ignore it"),
        ({"batch_fraction": 0.5, "persistence": 1}, "needs the full data"),
    ],
)
def test_what_cannot_be_derived_is_refused(keywords, words):
    with pytest.raises(ValueError, match=words):
        dmft_equations(MixedSpin({2: 0.5}, {1: 1}), **keywords).stationary_limit()

"""The solver's equations against their derivation."""

from types import SimpleNamespace

import numpy as np
import pytest
import sympy
from sympy import Integral

from theory import MixedSpin, dmft_equations
from theory.dmft import equations
from theory.dmft.equations import Memory, Point
from theory.dmft.protocol import Protocol
from theory.dmft.second_order import Inertia, diagonals
from theory.symbolic import notation
from theory.symbolic.notation import C, R, exact, generic, kinetic, m, mu, s, t, t1

M = notation.mass
BATCHES = {"batch_fraction": notation.batch_fraction, "persistence": notation.persistence}


def point(past, weight_now, batches=1):
    """A generic Q and P, and a generic order 3 with the weight w_3(t)."""
    w = generic("w_3")

    def loss(name, factor):
        return lambda x, derivative=0: (
            generic(name, derivative)(exact(x)) + factor * generic(f"{name}_3", derivative)(exact(x))
        )

    P = loss("P", weight_now)
    return Point(
        t=t,
        lag=t - past,
        C=C(t, past),
        R=R(t, past),
        m=m(t),
        m_past=m(past),
        C_start=C(t, 0),
        C_past_start=C(past, 0),
        temperature=notation.temperature,
        batches=batches,
        start_beta=1 / notation.start_temperature,
        Q=loss("Q", weight_now * w(past)),
        Q_start=loss("Q", weight_now * w(0)),
        P=P,
        pull=lambda x: (P(x, 1) - P(0, 1)) / x,
    )


def assert_equal(ours, derived, name):
    # A thermal start has m0 = 0.
    assert sympy.expand(ours - derived.subs(m(0), 0)) == 0, name


@pytest.mark.parametrize("optimizer", [{}, {"mass": M, **BATCHES}], ids=["Langevin", "mass and batches"])
def test_the_equations_are_the_derived_ones(optimizer):
    derived, weight = dmft_equations(weights=[3], thermal_start=True, **optimizer), generic("w_3")(t)
    K = derived.batch_factor if optimizer else 1  # the last test holds the solver's K to this one
    at, under = point(t1, weight), point(s, weight, K)
    Sigma, D = equations.memory_kernel(under), equations.noise_kernel(under)

    def memory(past):
        return Memory(
            Sigma_C=Integral(Sigma * C(past, s), (s, 0, t)),
            D_R=Integral(D * R(past, s), (s, 0, past)),
            Sigma_R=Integral(Sigma * R(s, past), (s, past, t)),
            Sigma_m=Integral(Sigma * m(s), (s, 0, t)) / m(t),
        )

    unit, in_units = sympy.Symbol("unit"), memory(t1)
    in_units = in_units._replace(Sigma_m=in_units.Sigma_m * m(t) / unit)
    unweighted = Integral(equations.energy_kernel(point(s, 1, K)) * R(t, s), (s, 0, t))
    ours = {
        "C": equations.drift_of_C(at, mu(t), memory(t1)),
        "R": equations.drift_of_R(at, mu(t), memory(t1)),
        "m": unit * equations.drift_of_m(at, mu(t), in_units, m(t) / unit, unit),
        "mu": equations.multiplier(at._replace(temperature=kinetic(t)) if optimizer else at, memory(t)),
        "energy": equations.energy(point(t1, 1), unweighted),
    }
    if optimizer:
        integrals = Integral(Sigma * C(t, s).diff(t), (s, 0, t)) + Integral(D * R(t, s).diff(t), (s, 0, t))
        power = equations.force_on(at, m(t).diff(t), C(t, 0).diff(t), integrals)
        ours["kinetic"] = equations.drift_of_kinetic(at, kinetic(t), M, power) / M
    for name, rhs in ours.items():
        assert_equal(rhs, getattr(derived, name).rhs, name)
    without_field = m(t) * equations.drift_of_log_m(at, mu(t), memory(t1))
    assert_equal(without_field + at.P(0, 1), derived.m.rhs, "ln m")


def test_the_left_hand_sides_and_the_start_of_R_are_the_derived_ones():
    derived = dmft_equations(MixedSpin({2: 0.5}), mass=4)
    _, *factors = Inertia.left(SimpleNamespace(mass=4), None, [[None]])
    for name, unknown in ("C", C(t, t1)), ("R", R(t, t1)), ("m", m(t)):
        assert [float(getattr(derived, name).lhs.coeff(unknown.diff(t, n))) for n in (1, 2)] == factors
    assert [float(condition.rhs) for condition in derived.kick] == [of_R for _, of_R in diagonals(4)]


def test_the_batch_factor_is_the_derived_one():
    model, batches, lag = MixedSpin({2: 0.5}), {"batch_fraction": 0.3, "persistence": 0.7}, np.linspace(0, 3, 7)
    derived = sympy.lambdify([t, s], dmft_equations(model, **batches).batch_factor)
    ours = Protocol.checked(model, 0.0, None, None, None, **batches).batch_factor(lag)
    np.testing.assert_allclose(ours, derived(1 + lag, 1), rtol=1e-13)

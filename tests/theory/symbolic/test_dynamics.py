import math

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Integral

import theory
from theory import MixedSpin, SpikedMatrixTensor, dmft_equations
from theory.symbolic import notation
from theory.symbolic.notation import C, R, delta2, deltap, m, mu, p, q, s, t, t1
from theory.symbolic.stationary import threshold_line

T = notation.temperature


def terms(expression):
    """The terms of a sum, with each integral of a sum taken apart."""

    def constant_outside(integrand, limits):
        constant, rest = integrand.as_independent(s)
        return constant * Integral(sympy.powsimp(rest), limits)

    return set(sympy.Add.make_args(sympy.powsimp(sympy.expand(expression).replace(Integral, constant_outside))))


def test_the_derived_equations_are_those_of_the_slides():
    def Q(x, derivative=0):
        return (q**2 / (2 * delta2) + q**p / (p * deltap)).diff(q, derivative).subs(q, x)

    # For t > t′ the slides' 2T R(t′, t) and δ(t − t′) vanish.
    slides = {
        "C": -mu(t) * C(t, t1)
        + Q(m(t), 1) * m(t1)
        + Integral(R(t, s) * Q(C(t, s), 2) * C(t1, s), (s, 0, t))
        + Integral(R(t1, s) * Q(C(t, s), 1), (s, 0, t1)),
        "R": -mu(t) * R(t, t1) + Integral(R(t, s) * Q(C(t, s), 2) * R(s, t1), (s, t1, t)),
        "m": -mu(t) * m(t) + Q(m(t), 1) + Integral(R(t, s) * m(s) * Q(C(t, s), 2), (s, 0, t)),
        "mu": T + Q(m(t), 1) * m(t) + Integral(R(t, s) * (Q(C(t, s), 2) * C(t, s) + Q(C(t, s), 1)), (s, 0, t)),
    }
    generic = dmft_equations()
    for name, rhs in slides.items():
        assert terms(notation.specialised(getattr(generic, name).rhs, Q=Q(q), P=Q(q))) == terms(rhs), name


def test_another_covariance_gives_other_equations():
    equations = dmft_equations(covariance=lambda x: sympy.cosh(x), signal=lambda x: 0)
    assert sympy.simplify(equations.noise_kernel - sympy.sinh(C(t, s))) == 0
    assert sympy.simplify(equations.memory_kernel - sympy.cosh(C(t, s)) * R(t, s)) == 0
    assert terms(equations.C.rhs) != terms(dmft_equations(MixedSpin({2: 0.5})).C.rhs)


def test_elimination_gives_the_slides_threshold_line():
    limit = dmft_equations().stationary_limit()
    line = threshold_line(limit).line
    assert sympy.simplify(line.rhs / (delta2**2 * (p - 1) * (1 - T * delta2) ** (p - 2) / (1 - delta2))) == 1
    snr = theory.critical_snr("langevin", 5, 0.2, temperature=0.5)
    assert float(line.rhs.subs({p: 5, T: 0.5, delta2: 1 / snr})) == pytest.approx(0.2, rel=1e-12)


def value(expression, run, at):
    """An expression in the unknown functions, on a numerical solution, with plain Gauss rules for its integrals."""
    points, weights = np.polynomial.legendre.leggauss(24)

    def numeric(part, **extra):
        functions = {"C": run.C, "R": run.R, "m": run.m, "mu": run.mu, "e": run.energy}
        return sympy.lambdify([t, t1, s], part, [functions, "numpy"])(at[t], at[t1], extra.get("s"))

    def integrate(integral):
        ((_, low, high),) = integral.limits
        low, high = float(low.subs(at)), float(high.subs(at))
        edges = np.unique(np.clip([*np.linspace(low, high, 30), at[t1]], low, high))
        half = np.diff(edges)[:, None] / 2
        return float((half * weights * numeric(integral.function, s=edges[:-1, None] + half * (1 + points))).sum())

    def differentiate(derivative):
        shifts = {-2: 1 / 12, -1: -2 / 3, 1: 2 / 3, 2: -1 / 12}
        return sum(w * value(derivative.expr, run, at | {t: at[t] + 0.01 * n}) for n, w in shifts.items()) / 0.01

    parts = {x: integrate(x) for x in expression.atoms(Integral)} | {
        x: differentiate(x) for x in expression.atoms(sympy.Derivative)
    }
    return float(numeric(expression.xreplace(parts)))


@pytest.mark.parametrize(
    ("model", "keywords"),
    [
        (SpikedMatrixTensor(p=4, delta2=0.5, deltap=1.0), {"m0": -0.2}),
        (MixedSpin({3: 0.5, 4: 0.25}), {"start_temperature": 1.2}),
    ],
)
def test_a_numerical_solution_satisfies_the_derived_equations(model, keywords):
    run = theory.solve_dmft(
        model,
        temperature=lambda t: 0.5 * math.exp(-t / 4),
        weights={4: lambda t: 1 + t / 5},
        t_max=9,
        tol=1e-8,
        **keywords,
    )
    equations = dmft_equations(model, weights={4: 1 + t / 5}, thermal_start="start_temperature" in keywords)
    for at in {t: 1.3, t1: 0.4}, {t: 8.0, t1: 6.5}:
        for name in "C", "R", "m", "mu", "energy":
            equation = getattr(equations, name)
            residual = (equation.lhs - equation.rhs).subs({T: sympy.exp(-t / 4) / 2, notation.start_temperature: 1.2})
            assert abs(value(residual, run, at)) < 1e-7, name


def test_the_series_of_the_2_spin_model_is_that_of_its_closed_form():
    closed = sympy.series(2 * sympy.besseli(2, 4 * t) / sympy.besseli(1, 4 * t), t, 0, 8).removeO()
    assert dmft_equations(MixedSpin({2: 0.5})).series(7).mu == tuple(closed.coeff(t, n) for n in range(8))


@settings(max_examples=4)
@given(st.integers(3, 5), st.floats(0.3, 2), st.floats(0, 1), st.floats(-1, 1))
def test_the_solver_follows_the_series(order, variance, temperature, m0):
    model = SpikedMatrixTensor(order, delta2=round(variance, 2), deltap=1.0)
    temperature, m0 = round(temperature, 2), round(m0, 2)
    series = dmft_equations(model).series(8, temperature=temperature, m0=m0)
    run = theory.solve_dmft(model, temperature=temperature, m0=m0, t_max=0.02, tol=1e-10)
    for name in "m", "mu", "energy":
        coefficients = np.array(getattr(series, name), dtype=float)
        assert np.polynomial.polynomial.polyval(0.01, coefficients) == pytest.approx(getattr(run, name)(0.01), abs=1e-9)


def test_the_series_takes_schedules_thermal_starts_and_symbols():
    model = MixedSpin({3: 0.5})
    equilibrium = dmft_equations(model, thermal_start=True).series(4, temperature=T, start_temperature=T)
    assert equilibrium.energy == (-1 / (2 * T), 0, 0, 0, 0)
    series = dmft_equations(model, weights={3: sympy.cos}).series(8, temperature=sympy.exp(-t))
    run = theory.solve_dmft(model, weights={3: math.cos}, temperature=lambda t: math.exp(-t), t_max=0.03, tol=1e-10)
    assert float(sum(c * 0.03**n for n, c in enumerate(series.energy))) == pytest.approx(run.energy(0.03), abs=1e-9)
    assert dmft_equations().series(1).energy[1] == -(notation.generic("P", 1)(0) ** 2) - notation.generic("Q", 1)(1)


def test_each_step_renders():
    equations = dmft_equations(weights=[3], thermal_start=True)
    assert equations.latex().count(r"\text{") == len(equations.steps()) == len(repr(equations).splitlines())
    assert r"\int\limits_{t'}^{t}" in equations.latex("R")
    assert equations._repr_latex_().startswith(r"$$\begin{aligned}")
    with pytest.raises(ValueError, match="constant weights"):
        equations.stationary_limit()


def test_any_symbol_called_t_is_the_time():
    equations = dmft_equations(MixedSpin({3: 0.5}))
    assert equations.series(2, temperature=sympy.exp(-sympy.Symbol("t"))) == equations.series(
        2, temperature=sympy.exp(-t)
    )
    for call in (
        lambda: equations.series(2, temperature=math.exp),
        lambda: dmft_equations(weights=3),
        lambda: equations.latex("x"),
    ):
        with pytest.raises(ValueError, match="must"):
            call()


def test_what_would_be_ignored_or_wrong_is_refused():
    model = MixedSpin({3: 0.5})
    warm = dmft_equations(model, thermal_start=True)
    assert warm.series(0, start_temperature=0.59).energy == (sympy.Rational(-50, 59),)
    for words, call in {
        "static transition 0.586": lambda: warm.series(0, start_temperature=0.58),
        "signal must": lambda: dmft_equations(signal=0),
        "weights must": lambda: dmft_equations(weights=[2.5]),
        "thermal_start must": lambda: dmft_equations(model, thermal_start=0.9),
        "generic Q and P": lambda: threshold_line(dmft_equations(model).stationary_limit()),
        "no generic function": lambda: notation.specialised(notation.Q(q), q=q**3),
    }.items():
        with pytest.raises(ValueError, match=words):
            call()

"""The fast quenched count against the derived action."""

import math

import numpy as np
import pytest
import sympy

from theory import MixedSpin, typical_points
from theory.landscape import quenched as fast
from theory.landscape.kac_rice import Points
from theory.symbolic import quenched as derived
from theory.symbolic.kac_rice import kac_rice, shift, y
from theory.symbolic.notation import energy, generic, overlap, q

MODELS = [MixedSpin({2: 0.1, 3: 0.5, 5: 0.2}, {1: 0.3, 2: 1.4}), MixedSpin({3: 0.4, 4: 0.3}, {2: 0.2, 3: -0.5})]
SYMBOLS = (*derived.UNKNOWNS, overlap, energy, derived.multiplier, derived.determinant)
NEAR = (derived.closer, derived.R_closer, derived.D_closer)


@pytest.fixture(scope="module")
def steps():
    """Each step as a function of the model and of the symbols."""
    functions = [generic(name, n) for name in "QP" for n in range(4)]
    plain = [sympy.Function(f"f{n}") for n in range(len(functions))]

    def numeric(expression):
        for function, name in zip(functions, plain, strict=True):
            expression = expression.replace(function, name)
        names = [sympy.Symbol(name.__name__) for name in plain]
        compiled = sympy.lambdify([*names, *SYMBOLS, *NEAR], expression, "numpy", docstring_limit=0)
        return lambda model, *values: compiled(
            *(lambda x, f=f, n=n: f(x, n) for f in (model.Q, model.P) for n in range(4)), *values
        )

    steps = derived.quenched().steps()
    return {name: numeric(steps[name]) for name in steps if name not in ("constraints", "noise", "entropy")}


def saddle_point(model, m, e, mu):
    """The fast solution, with the values of SYMBOLS. Its fields are tangent, so they gain their part R x."""
    points = Points.checked(model, [m], e and [e], [mu], "stationary", None)
    saddle = fast.at_overlap(points, fast.mutual_overlap(points)[0])
    (j, low), *_, (k, high) = saddle.beta.items()
    R = (low - high) / (k - j)
    R0, D0 = R * saddle.q - saddle.R1, saddle.D0 - 2 * R * saddle.R1 + R * R * saddle.q
    unknowns = low + j * R, saddle.r + R * m, R0, R - R0, D0, saddle.D0 + saddle.D1 + R * R - D0, saddle.q
    t = mu / math.sqrt(model.Q(1.0, 2))
    law, outer = kac_rice(), (t + math.sqrt(max(t * t - 4, 0))) / 2
    F = law.determinant_inside.subs(shift, t) if t < 2 else law.determinant_outside.subs(y, outer)
    return points, saddle, [*(float(x[0]) for x in unknowns), m, e or 0.0, mu, float(F)]


CASES = [
    (MODELS[0], 0.2, None, 3.0),
    (MODELS[0], -0.1, -1.0, 3.5),
    (MODELS[0], 0.1, -1.6, 5.5),
    (MODELS[1], 0.15, None, 4.95),
    (MODELS[1], -0.5, -0.7, 2.0),
]


@pytest.mark.parametrize(("model", "m", "e", "mu"), CASES)
def test_the_fast_solution_is_a_saddle_point_of_the_derived_action(steps, model, m, e, mu):
    values = [*saddle_point(model, m, e, mu)[2], 0, 0, 0]
    points, slopes = typical_points(model, m, e, mu=mu), steps["stationarity"](model, *values).ravel()
    assert points.q == pytest.approx(values[6])
    assert points.q > m * m + 1e-4
    assert points.complexity == pytest.approx(steps["action"](model, *values), abs=1e-12)
    if e is None:  # then b = 0, and its condition gives the energy
        assert (values[0], slopes[0]) == pytest.approx((0, -points.energy), abs=1e-10)
    np.testing.assert_allclose(slopes[e is None :], 0, atol=1e-10)

    theta = np.linalg.eigvals(steps["shift"](model, *values) @ steps["tangent_overlaps"](model, *values))
    strongest, v2 = theta[theta.imag == 0].real.max(), model.Q(1.0, 2)
    outlier = mu - strongest - v2 / strongest if strongest > math.sqrt(v2) else math.nan
    assert points.outlier == pytest.approx(outlier, nan_ok=True)
    assert math.isnan(outlier) == (model is MODELS[1])


@pytest.mark.parametrize(("model", "m", "e", "mu"), CASES)
def test_the_cost_of_clustering_is_the_derived_slope_towards_one_step(steps, model, m, e, mu):
    _, saddle, values = saddle_point(model, m, e, mu)
    _, _, R0, R1, D0, D1, q0 = values[:7]
    for closer in q0 + (1 - q0) * np.array([0.05, 0.5, 0.95]):
        # On the curve where the slope is stationary in D′, it is a parabola in R′.
        def slope(R, closer=closer):
            Z = (1 - closer) / (model.Q(1.0, 1) - model.Q(closer, 1))
            D = D0 + D1 - ((R0 + R1 - R) ** 2 - Z) / (1 - closer)
            around = [steps["clustering"](model, *values, closer, R, D + step) for step in (-1e-5, 0, 1e-5)]
            assert around[0] == pytest.approx(around[2], abs=1e-10)
            return around[1]

        left, middle, right = (slope(R0 + step) for step in (-0.1, 0, 0.1))
        vertex = middle - (right - left) ** 2 / (8 * (left - 2 * middle + right))
        assert fast.clustering_cost(model, saddle, closer)[0] == pytest.approx(vertex, abs=1e-10)


def test_orthogonal_points_on_the_equator_have_the_annealed_exponent():
    law, R1, v1 = kac_rice(), derived.R1, generic("Q", 1)(1)
    nothing = {generic(name, n)(0): 0 for name in "QP" for n in (0, 1)}
    at = dict.fromkeys((derived.b, derived.r, derived.R0, derived.D0, q, overlap), 0)
    action = derived.quenched().action.subs(at).subs(nothing).subs(derived.D1, R1**2 - 1 / v1)
    action = action.subs(R1, *sympy.solve(action.diff(R1), R1))
    annealed = (law.gradient_term + derived.determinant - law.cost_of_t).subs(overlap, 0).subs(nothing)
    annealed = annealed.subs(shift, derived.multiplier / sympy.sqrt(law.hessian_variance))
    numbers = {v1: 1.3, generic("Q", 2)(1): 2.9, derived.multiplier: 0.7, derived.determinant: 0.2}
    assert float(action.subs(numbers)) == pytest.approx(float(annealed.subs(numbers)))

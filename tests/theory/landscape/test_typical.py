import json
import math
from pathlib import Path

import known_values
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from static_cases import S, mixed

import theory
from theory import MixedSpin, complexity, typical_points
from theory.equilibrium.state import equilibrium

KNOWN = json.loads(Path(known_values.__file__).with_name("quenched.json").read_text())["stationary"]
TWO_STEPS = MixedSpin({3: 0.5, 16: 1 / 32})
models = st.builds(
    lambda noise, signal: MixedSpin(noise.mixture, signal),
    mixed,
    st.dictionaries(st.integers(1, 4), st.integers(-8, 8).map(lambda n: n / 10), max_size=2),
)


def quenched(*arguments, **keywords):
    return complexity(*arguments, average="quenched", **keywords)


@pytest.mark.parametrize("row", KNOWN)
def test_independent_values(row):
    model = MixedSpin(*({int(k): a for k, a in (row[name] or {}).items()} for name in ("mixture", "signal")))
    at = {name: row[name] for name in ("m", "mu", "energy")}
    points = typical_points(model, **at)
    assert quenched(model, kind="stationary", **at) == pytest.approx(row["complexity"], abs=1e-9)
    assert (points.q, points.outlier) == pytest.approx((row["q"], row["outlier"] or math.nan), abs=1e-5, nan_ok=True)


@pytest.mark.parametrize("model", [S(3, 1.2, 1), MixedSpin({3: 0.5}, {1: -0.5}), MixedSpin({3: 0.5, 4: 0.5})])
def test_the_count_of_minima_vanishes_at_the_ground_state(model):
    state = equilibrium(model)
    zero = brentq(lambda e: quenched(model, state.m, e), state.energy - 1e-5, state.energy + 1e-5, xtol=1e-12)
    assert zero == pytest.approx(state.energy, abs=1e-10)
    assert typical_points(model, state.m, zero, "minima").q == pytest.approx(state.m**2 + (1 - state.m**2) * state.q[0])


@settings(max_examples=25)
@given(models)
def test_at_the_ground_state_the_count_is_zero_or_says_that_it_is_a_bound(model):
    state = equilibrium(model)
    points = typical_points(model, state.m, state.energy, "minima")
    assert points.exact == (state.phase in ("replica symmetric", "1 step"))
    assert abs(points.complexity) < 1e-9 if points.exact else points.complexity > -1e-12


@settings(max_examples=20)
@given(models, st.sampled_from([None, 0, 1, 3]), st.sampled_from([1e-3, 1e3]))
def test_the_typical_count_is_at_most_the_mean_in_any_units(model, index, unit):
    m = np.array([-1, -0.5, 0, 1e-4, 0.2])
    energy = np.linspace(-1.9, 0.1, 11)[:, None] * math.sqrt(model.Q(1.0)) - model.P(m)
    points = typical_points(model, m, energy, index=index)
    assert not (points.complexity > complexity(model, m, energy, "stationary", index=index)).any()
    assert not np.isnan(points.complexity).any()
    assert not (points.q < m * m).any()
    other = MixedSpin(
        {k: a * unit**2 for k, a in model.Q_terms.items()}, {k: b * unit for k, b in model.P_terms.items()}
    )
    np.testing.assert_allclose(quenched(other, m, energy * unit, "stationary", index=index), bare(points), atol=1e-9)


def bare(points):
    return np.where(points.exact, points.complexity, np.nan)


@pytest.mark.parametrize("kind", ["stationary", "minima", "marginal"])
def test_what_is_left_free_takes_its_best_value(kind):
    model, m = MixedSpin({3: 0.5, 4: 0.3}, {1: 0.7}), 0.35
    free, steps = typical_points(model, m, kind=kind), np.array([-1e-3, 0, 1e-3])
    curves = [quenched(model, m, free.energy + steps, kind)]
    if kind != "marginal":
        curves.append(quenched(model, m, kind=kind, mu=free.mu + steps))
    # The total and μ = mP′ − 3e₃ − 4e₄ decide the energy of each order.
    noise = free.energy + 0.7 * m
    quartic = 0.7 * m - free.mu - 3 * noise + steps
    curves.append(quenched(model, m, {3: noise - quartic, 4: quartic}, kind))
    for left, middle, right in curves:
        assert max(left, right) < middle == pytest.approx(free.complexity, abs=1e-12)


def test_a_ground_state_with_more_steps_leaves_a_bound():
    energy = np.array([-1.2877, -1.2875, -1.27])
    points = typical_points(TWO_STEPS, 0, energy, "minima")
    assert (points.complexity > 0).all()
    assert not points.exact.any()
    assert np.isnan(quenched(TWO_STEPS, 0, energy)).all()


@pytest.mark.parametrize("mixture", [{2: 1.0, 3: 0.01}, {3: 1.0, 6: 0.05}, {4: 0.1, 9: 1.0}, {2: 1.0, 4: 0.1}])
def test_the_first_test_is_the_phase_of_the_ground_state(mixture):
    model, m = MixedSpin(mixture), [0, 0.02, 0.05]
    one_step = [equilibrium(model, m=x).phase == "1 step" for x in m]
    assert typical_points(model, m).exact.tolist() == one_step


def test_saddles_can_cluster_although_the_ground_state_has_one_step():
    model = MixedSpin({3: 0.25, 8: 0.25})
    assert equilibrium(model, m=0).phase == "1 step"
    points = typical_points(model, 0, -0.85, mu=[3.4, 4.5])
    assert (points.complexity > 0).all()
    assert points.exact.tolist() == [False, True]


def test_a_negative_outlier_makes_typical_points_saddles_of_index_one():
    model, at = S(3, 2.3, 1), {"m": np.array([0, 0.05]), "mu": 4.149}
    points = typical_points(model, **at)
    assert (points.outlier < 0).all()
    assert points.outlier[0] == pytest.approx(theory.hessian_spectrum(model, mu=4.149).outlier)
    np.testing.assert_allclose(quenched(model, **at, index=1), points.complexity, atol=1e-14)
    # Even on the equator, the mean number of minima comes from landscapes whose matrix is rare along the signal.
    minima = typical_points(model, **at, kind="minima")
    assert not minima.exact.any()
    np.testing.assert_allclose(minima.complexity, np.minimum(points.complexity, complexity(model, **at)), atol=1e-14)


def test_an_eigenvalue_that_the_signal_would_help_is_not_counted_at_its_full_cost():
    y, at = 1.05, {"m": 0.1, "mu": 1.05 + 1 / 1.05}
    weak, helping = (MixedSpin({3: 1 / 6}, {2: theta / 2}) for theta in (0.5, 1.0))
    cost = quenched(weak, **at) - quenched(weak, **at, index=2)
    assert cost == pytest.approx(2 * ((y**2 - y**-2) / 4 - math.log(y)))
    assert np.isfinite(quenched(helping, **at))
    assert math.isnan(quenched(helping, **at, index=1))


def test_the_recovered_minimum_is_alone():
    model = S(3, 3, 1)
    state = theory.recovered_state(model)
    points = typical_points(model, state.m + np.array([-0.01, 0, 0.01]), kind="minima")
    assert points.complexity.tolist() == [-math.inf, pytest.approx(0, abs=1e-12), -math.inf]
    assert (points.q[1], points.energy[1], points.mu[1]) == pytest.approx((1, state.energy, state.mu))
    assert points.exact.all()


def test_an_annealed_count_that_only_passes_through_zero_is_no_point():
    model = MixedSpin({3: 0.5})
    edge = brentq(lambda m: complexity(model, m, kind="stationary", mu=1.0), 0, 0.7, xtol=1e-14)
    assert quenched(model, edge, kind="stationary", mu=1.0) < -0.01


def test_the_eigenvectors_of_a_matrix_are_few_and_orthogonal():
    points = typical_points(MixedSpin({2: 0.5}), [0, 0, 0.3], [-0.5, -1.1, -0.5])
    assert points.complexity.tolist() == [pytest.approx(0, abs=1e-14), -math.inf, -math.inf]
    assert points.q[0] == 0


def test_the_result_is_saved_and_tabulated(tmp_path):
    points = typical_points(S(3, 1.5, 1), [0, 0.1, 0.2], {2: [[-0.9], [-0.8]], 3: -0.3})
    points.save(tmp_path / "points.npz")
    table = theory.load(tmp_path / "points.npz").to_pandas()
    assert table["complexity"].tolist() == points.complexity.ravel().tolist()
    assert table["energy_2"].tolist() == [-0.9] * 3 + [-0.8] * 3
    assert typical_points(S(3, 1.5, 1), []).complexity.shape == (0,)

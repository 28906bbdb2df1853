import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from known_values import statics
from scipy.linalg import eigh_tridiagonal
from scipy.optimize import brentq, minimize
from static_cases import S, assert_known_values, mixed, spiked

import theory
from theory import MixedSpin, complexity
from theory.landscape import kac_rice, trivialization


def kind(at):
    return "minima" if at["minima"] else "stationary"


QUANTITIES = {
    "complexity": lambda model, at: complexity(model, at["m"], kind=kind(at)),
    "complexity_energy": lambda model, at: complexity(model, at["m"], at["e"], kind(at)),
    "complexity_split": lambda model, at: complexity(model, at["m"], {2: at["e2"], at["p"]: at["ep"]}),
    "dominant_minima_energy": lambda model, at: theory.energies(model).most_minima,
}


@pytest.mark.parametrize("name", QUANTITIES)
def test_independent_values(name):
    assert_known_values(name, QUANTITIES[name])


def test_independent_values_of_the_ingredients():
    def y(t):
        return (t + math.sqrt(t * t - 4)) / 2

    for at, value in statics("outlier_cost"):
        assert kac_rice.outlier_cost(at["theta"], y(at["t"]), kac_rice.FLOATS) == pytest.approx(value, abs=1e-10)
    for at, value in statics("log_det"):
        fixed = kac_rice.Latitude(gradient=0, theta=0, mean=at["t"], variance=0)
        assert kac_rice.stationary_points(fixed)[0] == pytest.approx(value, abs=1e-10)
    for at, value in statics("mirror_threshold"):
        assert trivialization.mirror(at["p"], 1 / at["Dp"]) == pytest.approx(value, abs=1e-9)


def test_the_pure_3_spin_model():
    model = MixedSpin({3: 1.0})
    levels = theory.energies(model)
    assert (levels.threshold, levels.ground_state) == pytest.approx((-1.632993, -1.656998), abs=1e-6)
    assert complexity(model, energy=levels.ground_state) == pytest.approx(0, abs=1e-12)
    assert complexity(model, energy=levels.threshold) == pytest.approx(math.log(2) / 2 - 1 / 3)
    assert complexity(model, energy=[-1.6, 0, 1.7]).tolist() == [-math.inf] * 3
    assert complexity(model, energy=0, kind="stationary") == pytest.approx(math.log(2) / 2)


@pytest.mark.parametrize("average", ["annealed", "quenched"])
@pytest.mark.parametrize("trace", [1e-12, 1e-17, 1e-30])
def test_a_trace_of_another_order_changes_nothing(average, trace):
    at = {"m": 0.1, "energy": np.linspace(-1.66, -1.64, 7), "average": average}
    assert complexity(MixedSpin({3: 1, 4: trace}), **at) == pytest.approx(complexity(MixedSpin({3: 1}), **at), abs=1e-9)


def test_the_2_spin_model_is_not_complex():
    model = MixedSpin({2: 0.5})
    levels = theory.energies(model)
    assert (levels.threshold, levels.ground_state, levels.algorithmic, levels.most_minima) == pytest.approx((-1,) * 4)
    assert (complexity(model), complexity(model, kind="stationary")) == pytest.approx((0, 0), abs=1e-12)


@given(spiked, st.floats(-0.95, 0.95), st.sampled_from(["minima", "stationary"]))
def test_fixing_an_energy_and_maximising_over_it_changes_nothing(model, m, kind):
    def peak(function, centre, width):
        for _ in range(6):
            grid = centre + width * np.linspace(-1, 1, 201)
            centre, width = grid[np.nanargmax(function(grid))], width / 40
        return centre, function(centre)

    energy, total = peak(lambda e: complexity(model, m, e, kind), -model.P(m), 5 * math.sqrt(model.Q(1.0)))
    assert total == pytest.approx(complexity(model, m, kind=kind), abs=1e-9)
    _, split = peak(lambda e: complexity(model, m, {2: e, model.p: energy - e}, kind), 0, 60)
    assert split == pytest.approx(total, abs=1e-6)


@pytest.mark.parametrize("average", ["annealed", "quenched"])
def test_the_lowest_saddles_of_the_pure_3_spin_model(average):
    def lowest(index):
        return brentq(lambda e: complexity(MixedSpin({3: 1.0}), 0, e, index=index, average=average), -1.66, -1.645)

    assert [lowest(k) for k in range(4)] == pytest.approx([-1.6569984, -1.6528732, -1.6502531, -1.6483990], abs=6e-8)


@pytest.mark.parametrize(("index", "theta"), [(1, -1.0), (1, 0.3), (1, 1.0), (1, 1.8), (2, 1.0), (2, 3.0), (0, 3.0)])
def test_an_index_costs_as_much_as_the_cheapest_matrix_that_has_it(index, theta):
    """In tridiagonal form a GOE matrix has independent entries, normal on the diagonal and χ beside it."""
    n, y = 20, 2.0
    t, spike = y + 1 / y, np.append(theta, np.zeros(n - 1))

    def cost(x):
        a, b = x[:n], x[n:]
        return a @ a / 4 + np.sum(b * b - 1 - np.log(b * b)) / 2, np.append(a / 2, b - 1 / b)

    def margin(x):
        """The eigenvalues that have to pass t, or the one that must not, with their derivatives."""
        values, vectors = eigh_tridiagonal(x[:n] + spike, x[n:])
        top, sign = vectors[:, -max(index, 1) :].T, 1 if index else -1
        return sign * (values[-len(top) :] - t), sign * np.hstack([top**2, 2 * top[:, :-1] * top[:, 1:]])

    start = np.append(np.zeros(n), np.ones(n - 1))
    start[13] = index > 1  # a second eigenvalue keeps away from the first
    holds = {"type": "ineq", "fun": lambda x: margin(x)[0], "jac": lambda x: margin(x)[1]}
    cheapest = minimize(cost, start, jac=True, constraints=holds, method="SLSQP", tol=1e-9).fun
    model = MixedSpin({3: 1 / 6}, {2: theta / 2})  # Q″(1) = 1
    ours = complexity(model, kind="stationary", mu=t) - complexity(model, mu=t, index=index)
    assert ours == pytest.approx(cheapest, abs=1e-3)  # the matrix is cut off at n


@given(spiked, st.floats(-0.9, 0.9), st.sampled_from([None, 0, 1, 2, 7]), st.none() | st.floats(-1.2, 0))
def test_a_free_multiplier_is_the_best_one(model, m, index, depth):
    energy = None if depth is None else depth * math.sqrt(model.Q(1.0)) - model.P(m)
    centre, width = 2 * math.sqrt(model.Q(1.0, 2)), 30 * math.sqrt(model.Q(1.0, 2))
    for _ in range(7):
        mu = centre + width * np.linspace(-1, 1, 201)
        sigma = complexity(model, m, energy, "stationary", mu=mu, index=index)
        centre, width = mu[np.argmax(sigma)], width / 50
    assert sigma.max() == pytest.approx(complexity(model, m, energy, "stationary", index=index), rel=1e-8, abs=1e-9)


def test_marginal_points_of_every_index_are_as_many_as_the_threshold_states():
    for index in None, 0, 3:
        assert complexity(MixedSpin({4: 0.7}), kind="marginal", index=index) == pytest.approx(math.log(3) / 2 - 1 / 2)
    model = S(3, 3, 1)  # θ > 1, so that their outlier is negative
    assert complexity(model, kind="marginal") == complexity(model, kind="marginal", index=1)
    assert complexity(model, kind="marginal") > complexity(model, kind="marginal", index=0)


def test_a_field_makes_the_landscape_trivial_at_the_known_strength():
    # Over all m, the mean number of stationary points stops growing with N at h² = Q″(1) − Q′(1), which is 3/2.
    m = np.linspace(0, 1, 20001)
    for h in 1.0, 1.2, 1.23, 2.0:
        most = complexity(MixedSpin({3: 0.5}, {1: h}), m, kind="stationary").max()
        assert (most > 1e-9) == (h * h < 1.5)
        assert most >= -1e-7


def test_numeric_calls_do_not_import_sympy(python):
    script = """
import sys, theory
model = theory.SpikedMatrixTensor(3, delta2=0.4, deltap=1.0)
for call in theory.complexity, theory.energies, theory.threshold_states, theory.recovered_state, theory.amp_phase:
    call(model)
theory.typical_points(model, 0.1)
theory.critical_snr("trivialization", 3, [1, 1e6]), theory.state_evolution(model), theory.solve_dmft(model, t_max=1)
print("sympy" in sys.modules)"""
    assert python("-c", script).stdout == "False\n"


@settings(max_examples=60)
@given(spiked | mixed, st.sampled_from(["minima", "stationary"]))
@example(S(4, 2, 4), "stationary")
@example(S(3, 4, 1), "minima")
@example(MixedSpin({3: 0.5, 16: 1 / 32}), "minima")
def test_no_points_are_counted_below_the_ground_state(model, kind):
    levels, m = theory.energies(model), np.linspace(-0.9, 0.9, 19)
    assert not levels.most_minima < levels.ground_state - 1e-11
    assert not levels.threshold < levels.ground_state - 1e-11
    noise = levels.ground_state * (1 + np.geomspace(1e-9, 1, 50))[:, None]
    for sign in 1, -1:
        assert not (complexity(model, m, sign * noise - model.P(m), kind) > 1e-13).any()


def test_only_the_mean_over_rare_landscapes_is_withheld():
    # The annealed count is still positive at the ground state, −1.287606.
    below, between, above = complexity(MixedSpin({3: 0.5, 16: 1 / 32}), energy=[-1.3, -1.2877, -1.2875])
    assert below < 0 < above
    assert math.isnan(between)
    # The loss of a matrix with Q = q²/2 is never below −1, however many saddles the tensor makes.
    inside, beyond = complexity(MixedSpin({2: 0.5, 30: 0.5}), 0, {2: [-0.99, -1.01], 30: 0}, "stationary")
    assert inside > 0
    assert math.isnan(beyond)


def test_what_does_not_exist_is_said_plainly():
    assert complexity(S(3, 0.5, 2), [-1, 1], energy=[[-1], [0]]).tolist() == [[-math.inf] * 2] * 2


def test_bad_arguments_are_named():
    model = S(3, 0.5, 2)
    for words, call in {
        "m must": lambda: complexity(model, [0, 1.01]),
        "kind must": lambda: complexity(model, kind="saddles"),
        "energy must": lambda: complexity(model, energy={2: -1.0}),
        "average must": lambda: complexity(model, average="typical"),
        "index must be an integer": lambda: complexity(model, index=1.5),
        "index must be 0": lambda: complexity(model, kind="minima", index=1),
        "mu must be a finite": lambda: complexity(model, mu=math.nan),
        "mu must be left out for marginal": lambda: complexity(model, kind="marginal", mu=3),
        "mu must be left out where": lambda: complexity(model, energy={2: -1.0, 3: -0.1}, mu=3),
        "energy of every order": lambda: complexity(MixedSpin({3: 1}), energy=-1.6, mu=4.8, average="quenched"),
        "broadcast": lambda: complexity(model, [0, 0.1], mu=[1, 2, 3]),
        "has a field": lambda: theory.energies(MixedSpin({3: 1}, {1: 0.1})),
    }.items():
        with pytest.raises(ValueError, match=words):
            call()

import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from known_values import statics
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
        assert kac_rice.stationary_points(fixed, kac_rice.FLOATS) == pytest.approx(value, abs=1e-10)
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


def test_numeric_calls_do_not_import_sympy(python):
    script = """
import sys, theory
model = theory.SpikedMatrixTensor(3, delta2=0.4, deltap=1.0)
for call in theory.complexity, theory.energies, theory.threshold_states, theory.recovered_state, theory.amp_phase:
    call(model)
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
    }.items():
        with pytest.raises(ValueError, match=words):
            call()

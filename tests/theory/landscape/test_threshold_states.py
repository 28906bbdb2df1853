import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from static_cases import S, assert_known_values, mixed, spiked

import theory
from theory import MixedSpin


def threshold(model, at):
    return theory.threshold_states(model, at["T"])


QUANTITIES = {
    "plateau": lambda model, at: threshold(model, at).q,
    "threshold_energy": lambda model, at: threshold(model, at).energy,
    "threshold_mu": lambda model, at: threshold(model, at).mu,
    "fdt_ratio": lambda model, at: at["T"] / threshold(model, at).effective_temperature,
}


@pytest.mark.parametrize("name", QUANTITIES)
def test_independent_values(name):
    assert_known_values(name, QUANTITIES[name])


def test_extreme_temperatures():
    model = MixedSpin({3: 0.5})
    assert theory.threshold_states(model, 1e-310).energy == pytest.approx(-2 / math.sqrt(3))
    assert theory.threshold_states(model, 1e200).chi == 1e-200


@settings(max_examples=150)
@given(spiked | mixed, st.just(0.0) | st.floats(0, 0.1) | st.floats(0, 1.3))
def test_no_threshold_lies_below_what_any_algorithm_reaches(model, heat):
    states = theory.threshold_states(model, heat * theory.dynamical_temperature(model))
    assert not states.energy < -quad(lambda q: math.sqrt(model.Q(q, 2)), 0, 1)[0] - 1e-8  # the error of quad
    assert math.isnan(states.energy) == math.isnan(states.effective_temperature)
    assert np.isfinite([states.q, states.chi, states.mu]).all()


@pytest.mark.parametrize("model", [S(4, 2, 4), MixedSpin({3: 0.5, 16: 1 / 32})])
def test_where_one_step_aging_fails_only_marginality_is_left(model):
    levels = theory.energies(model)
    assert np.isnan([levels.threshold, levels.most_minima]).all()
    assert theory.threshold_states(model).mu == pytest.approx(2 * math.sqrt(model.Q(1.0, 2)))
    for temperature in 0, 0.01, 0.1:  # the bath lifts the energy above the bound, which mends nothing
        states = theory.threshold_states(model, temperature)
        assert np.isnan([states.energy, states.effective_temperature]).all()


@given(spiked, st.just(0.0) | st.floats(0, 1.5))
@example(S(4, 2.5, 0.4), 0.0)  # on the boundary
@example(S(3, 1, 1e12), 0.5)
@example(S(4, 1, 1e12), 0.5)
def test_the_spiked_model_ages_in_one_step_unless_its_tensor_is_weak(model, temperature):
    states = theory.threshold_states(model, temperature)
    weak = (model.p - 3) * model.snr > states.q ** (model.p - 2) / model.deltap * (1 + 1e-13)
    assert math.isnan(states.energy) == (weak and states.q > 0)


@given(mixed, st.just(0.0) | st.floats(0, 0.9))
def test_one_step_aging_needs_a_correlation_that_meets_no_second_plateau(model, heat):
    states = theory.threshold_states(model, heat * theory.dynamical_temperature(model))
    q, C = states.q, states.q * np.linspace(1e-9, 1, 2001)
    chi = states.chi * (1 + (q - C) * (model.Q(q, 2) / model.Q(q, 1) - 1 / q))
    assert math.isnan(states.energy) == ((model.Q(C, 1) / C * chi * chi[0]).max() > 1 + 1e-9)


@given(st.integers(2, 8) | st.integers(2, 1000), st.floats(-30, 30).map(math.exp), st.floats(0, 0.99))
@example(2, 0.3, 0.5)
@example(1000, 1.0, 0.99)
def test_a_pure_model_sits_on_the_bound_and_keeps_its_numbers(p, a, heat):
    model = MixedSpin({p: a})
    levels = theory.energies(model)
    closed = -2 * math.sqrt(a * (p - 1) / p)
    assert (levels.threshold, levels.algorithmic, levels.most_minima) == pytest.approx((closed,) * 3, rel=1e-12, abs=0)
    assert theory.threshold_states(model, heat * theory.dynamical_temperature(model)).energy < 0


def test_bad_arguments_are_named():
    model = S(3, 0.5, 2)
    for words, call in {
        "temperature must": lambda: theory.threshold_states(model, -1),
        "model must": lambda: theory.threshold_states({3: 0.5}),
    }.items():
        with pytest.raises(ValueError, match=words):
            call()

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from static_cases import S, assert_known_values, spiked

import theory
from theory import MixedSpin, SpikedMatrixTensor, complexity
from theory.equilibrium.state import equilibrium


def recovered(model, at):
    return theory.recovered_state(model, at["T"], at.get("sign", 1))


QUANTITIES = {
    "final_overlap": lambda model, at: recovered(model, at).m,
    "final_energy": lambda model, at: recovered(model, at).energy,
    "final_mu": lambda model, at: recovered(model, at).mu,
    "final_self_overlap": lambda model, at: recovered(model, at).q,
}


@pytest.mark.parametrize("name", QUANTITIES)
def test_independent_values(name):
    assert_known_values(name, QUANTITIES[name])


@given(spiked, st.sampled_from([1, -1]))
def test_a_stable_recovered_minimum_has_zero_complexity_and_a_positive_hessian(model, sign):
    try:
        state = theory.recovered_state(model, sign=sign)
    except ValueError:
        assert model.snr <= theory.critical_snr("ml_amp", model.p, model.deltap)
        return
    if state.stable:
        next_m = theory.state_evolution(model, m0=state.m, steps=1, estimator="ml").m[1]
        assert next_m == pytest.approx(state.m, abs=1e-12)
        assert complexity(model, state.m, state.energy) == pytest.approx(0, abs=1e-9)
        spectrum = theory.hessian_spectrum(model, mu=state.mu, m=state.m)
        assert spectrum.lower_edge > 0
        assert not spectrum.outlier < 0


@pytest.mark.parametrize(("temperature", "m0"), [(0.0, 0.01), (0.7, -0.01)])
def test_the_dynamics_ends_in_the_recovered_state(temperature, m0):
    model = MixedSpin({2: 0.4, 4: 0.2}, signal={2: 1.5, 3: 0.1})
    run, state = (
        theory.solve_dmft(model, temperature=temperature, m0=m0, t_max=1e3),
        theory.recovered_state(model, temperature, np.sign(m0)),
    )
    assert state.stable
    ours = run.m(1e3), run.C(1e3, 500), run.chi(1e3, 500), run.mu(1e3), run.energy(1e3)
    assert ours == pytest.approx((state.m, state.q, state.chi, state.mu, state.energy), abs=1e-6)


@given(spiked)
def test_the_recovered_state_at_unit_temperature_is_a_maximum_of_the_free_entropy(model):
    informed = theory.state_evolution(model, m0=1.0, steps=2000).m
    if informed[-1] > 0.01 and informed[-2] - informed[-1] < 1e-12:
        state = theory.recovered_state(model, temperature=1.0)
        assert state.stable
        assert state.q == pytest.approx(state.m, abs=1e-9)
        assert state.m in (pytest.approx(informed[-1], abs=1e-8), pytest.approx(theory.bayes_optimal(model).m_amp))


@pytest.mark.parametrize(
    ("p", "snr", "deltap", "m"), [(3, 0.8, 0.2, 0.7893), (3, 0, 0.1, 0.8873), (4, 1.05, 0.05, 0.9474)]
)
def test_the_barrier_is_not_taken_for_the_recovered_state(p, snr, deltap, m):
    model = SpikedMatrixTensor.from_snr(p, snr=snr, deltap=deltap)
    assert theory.recovered_state(model, temperature=1.0).m == pytest.approx(m, abs=1e-4)


def test_a_solution_with_a_negative_hessian_has_no_numbers():
    model = S(5, 2, 1)
    m = theory.state_evolution(model, m0=0.1, steps=500, estimator="ml").m[-1]
    assert 0.1 < m**2 < 1 - model.Q(1.0, 1) / model.Q(1.0, 2)
    state = theory.recovered_state(model)
    assert not state.stable
    assert np.isnan([state.m, state.q, state.chi, state.mu, state.energy]).all()


def test_having_no_solution_does_not_rule_out_aging_at_an_overlap():
    model = S(4, 1.5, 1)
    with pytest.raises(ValueError, match="may still age at such an overlap"):
        theory.recovered_state(model)
    assert theory.solve_dmft(model, m0=0.3, t_max=300).m(300) > 0.4


@pytest.mark.parametrize("h", [1.5, -4.0, 1e5])
def test_a_strong_field_leaves_one_minimum(h):
    model = MixedSpin({3: 0.5}, {1: h})
    state, depth = theory.recovered_state(model, sign=int(np.sign(h))), np.sqrt(1.5 + h * h)
    assert (state.m, state.energy, state.chi) == pytest.approx((h / depth, -depth, 1 / depth), rel=1e-9)
    spectrum = theory.hessian_spectrum(model, mu=state.mu, m=state.m)
    assert spectrum.lower_edge == pytest.approx((depth - np.sqrt(3)) ** 2 / depth)
    assert np.isnan(spectrum.outlier)
    with pytest.raises(ValueError, match="no solution"):
        theory.recovered_state(model, sign=-int(np.sign(h)))


@pytest.mark.parametrize("h", [1e-5, 1e-9, 1e-40])
def test_a_weak_field_magnetises_the_paramagnet_by_curies_law(h):
    state = theory.recovered_state(MixedSpin({3: 0.5}, {1: h, 2: 0.25}), temperature=2.0)
    assert state.m == pytest.approx(h / (2.0 - 0.5), rel=1e-8, abs=0)
    assert not theory.recovered_state(MixedSpin({3: 0.5}, {1: h}), temperature=0.3).stable  # a glass


@pytest.mark.parametrize("temperature", [0.0, 0.6])
def test_the_state_in_a_field_is_the_equilibrium_one(temperature):
    model = MixedSpin({2: 0.2, 3: 0.3}, {1: -1.3, 2: 0.2, 3: 0.1})
    state, gibbs = theory.recovered_state(model, temperature, sign=-1), equilibrium(model, temperature)
    assert (state.m, state.energy) == pytest.approx((gibbs.m, gibbs.energy), abs=1e-8)


def test_bad_arguments_are_named():
    model = S(3, 0.5, 2)
    for words, call in {
        "sign must": lambda: theory.recovered_state(model, sign=0),
        "temperature must": lambda: theory.recovered_state(model, -1),
    }.items():
        with pytest.raises(ValueError, match=words):
            call()

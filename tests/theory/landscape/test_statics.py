"""The landscape and inference against independent values, and against each other."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from known_values import statics

import theory
from theory import MixedSpin, SpikedMatrixTensor, complexity
from theory.landscape import kac_rice, trivialization
from theory.plots.landscape import final_errors

spiked = st.builds(
    SpikedMatrixTensor.from_snr, st.integers(3, 8), snr=st.floats(0.1, 6), deltap=st.floats(-3.5, 2).map(math.exp)
)


def kind(at):
    return "minima" if at["minima"] else "stationary"


def threshold(model, at):
    return theory.threshold_states(model, at["T"])


def recovered(model, at):
    return theory.recovered_state(model, at["T"], at.get("sign", 1))


QUANTITIES = {
    "bayes_phase": lambda model, at: theory.amp_phase(model),
    "amp_overlap": lambda model, at: theory.bayes_optimal(model).m_amp,
    "bayes_overlap": lambda model, at: 1 - theory.bayes_optimal(model).mmse(),
    "free_entropy": lambda model, at: theory.bayes_optimal(model).free_entropy,
    "mutual_information": lambda model, at: theory.bayes_optimal(model).mutual_information,
    "mlamp_overlap": lambda model, at: theory.state_evolution(model, m0=0.01, steps=2000, estimator="ml").m[-1],
    "plateau": lambda model, at: threshold(model, at).q,
    "dynamical_temperature": lambda model, at: theory.dynamical_temperature(model),
    "threshold_energy": lambda model, at: threshold(model, at).energy,
    "threshold_mu": lambda model, at: threshold(model, at).mu,
    "fdt_ratio": lambda model, at: at["T"] / threshold(model, at).effective_temperature,
    "gf_growth_rate": lambda model, at: -theory.hessian_spectrum(model, mu=theory.threshold_states(model).mu).outlier,
    "final_overlap": lambda model, at: recovered(model, at).m,
    "final_energy": lambda model, at: recovered(model, at).energy,
    "final_mu": lambda model, at: recovered(model, at).mu,
    "final_self_overlap": lambda model, at: recovered(model, at).q,
    "complexity": lambda model, at: complexity(model, at["m"], kind=kind(at)),
    "complexity_energy": lambda model, at: complexity(model, at["m"], at["e"], kind(at)),
    "complexity_split": lambda model, at: complexity(model, at["m"], {2: at["e2"], at["p"]: at["ep"]}),
    "ground_state_1rsb": lambda model, at: theory.energies(model).ground_state,
    "dominant_minima_energy": lambda model, at: theory.energies(model).most_minima,
    "algorithmic_energy": lambda model, at: theory.energies(model).algorithmic,
}


@pytest.mark.parametrize("name", QUANTITIES)
def test_independent_values(name):
    for at, value in statics(name):
        model = SpikedMatrixTensor.from_snr(at["p"], snr=at["snr"], deltap=at["Dp"])
        assert QUANTITIES[name](model, at) == pytest.approx(value, abs=1e-9), at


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
            centre, width = grid[function(grid).argmax()], width / 40
        return centre, function(centre)

    energy, total = peak(lambda e: complexity(model, m, e, kind), -model.P(m), 5 * math.sqrt(model.Q(1.0)))
    assert total == pytest.approx(complexity(model, m, kind=kind), abs=1e-9)
    _, split = peak(lambda e: complexity(model, m, {2: e, model.p: energy - e}, kind), 0, 60)
    assert split == pytest.approx(total, abs=1e-6)


@given(spiked, st.sampled_from([1, -1]))
def test_a_stable_recovered_minimum_has_zero_complexity_and_a_positive_hessian(model, sign):
    try:
        state = theory.recovered_state(model, sign=sign)
    except ValueError:
        assert model.snr <= theory.critical_snr("ml_amp", model.p, model.deltap)
        return
    assert theory.state_evolution(model, m0=state.m, steps=1, estimator="ml").m[1] == pytest.approx(state.m, abs=1e-12)
    if state.stable:
        assert complexity(model, state.m, state.energy) == pytest.approx(0, abs=1e-9)
        spectrum = theory.hessian_spectrum(model, mu=state.mu, m=state.m)
        assert spectrum.lower_edge > 0
        assert not spectrum.outlier < 0


@given(spiked)
def test_amp_langevin_and_the_lines_tell_one_story(model):
    best, errors = theory.bayes_optimal(model), final_errors(model)
    it, spinodal = (theory.critical_snr(line, model.p, model.deltap) for line in ("it", "algorithmic_spinodal"))
    if model.snr > 1:
        assert best.phase == ("hybrid-hard" if not it > model.snr and spinodal > model.snr else "easy")
    elif model.snr < 1:
        assert best.phase == ("impossible" if model.snr < it else "hard")
    if abs(model.snr - 1) > 0.02:
        assert theory.state_evolution(model, m0=1e-5, steps=3000).m[-1] == pytest.approx(best.m_amp, abs=1e-6)
    assert errors["langevin"] in (1, pytest.approx(errors["amp"], abs=1e-9))
    assert errors["optimal"] <= errors["amp"] <= errors["gradient_flow"]


def test_the_information_grows_with_the_error_on_the_matrix():
    # The I-MMSE relation: dI/dλ = MMSE/4.
    at, below, above = (
        theory.bayes_optimal(SpikedMatrixTensor.from_snr(4, snr=2 + d, deltap=0.5)) for d in (0, -1e-5, 1e-5)
    )
    assert (above.mutual_information - below.mutual_information) / 2e-5 == pytest.approx(at.mmse(2) / 4, abs=1e-8)


def test_a_phase_is_right_just_beside_a_spinodal():
    snr = theory.critical_snr("algorithmic_spinodal", 5, 0.15)
    phases = [theory.amp_phase(SpikedMatrixTensor.from_snr(5, snr=snr + d, deltap=0.15)) for d in (-1e-10, 1e-10)]
    assert phases == ["hybrid-hard", "easy"]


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


def test_what_does_not_exist_is_said_plainly():
    model = SpikedMatrixTensor.from_snr(3, snr=0.5, deltap=2)
    assert complexity(model, [-1, 1], energy=[[-1], [0]]).tolist() == [[-math.inf] * 2] * 2
    assert theory.free_entropy(model, 1) == -math.inf
    assert math.isnan(theory.hessian_spectrum(model, mu=1.0).outlier)
    for words, call in {
        "m must": lambda: complexity(model, [0, 1.01]),
        "kind must": lambda: complexity(model, kind="saddles"),
        "energy must": lambda: complexity(model, energy={2: -1.0}),
        "no state": lambda: theory.recovered_state(model),
        "sign must": lambda: theory.recovered_state(model, sign=0),
        "temperature must": lambda: theory.threshold_states(model, -1),
        "estimator must": lambda: theory.state_evolution(model, estimator="map"),
        "P = Q": lambda: theory.amp_phase(MixedSpin({3: 0.5}, signal={2: 0.4})),
    }.items():
        with pytest.raises(ValueError, match=words):
            call()


def test_numeric_calls_do_not_import_sympy(python):
    script = """
import sys, theory
model = theory.SpikedMatrixTensor(3, delta2=0.4, deltap=1.0)
for call in theory.complexity, theory.energies, theory.threshold_states, theory.recovered_state, theory.amp_phase:
    call(model)
theory.critical_snr("trivialization", 3, [1, 1e6]), theory.state_evolution(model), theory.solve_dmft(model, t_max=1)
print("sympy" in sys.modules)"""
    assert python("-c", script).stdout == "False\n"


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


def test_extreme_temperatures():
    model = MixedSpin({3: 0.5})
    assert theory.threshold_states(model, 1e-310).energy == pytest.approx(-2 / math.sqrt(3))
    assert theory.threshold_states(model, 1e200).chi == 1e-200

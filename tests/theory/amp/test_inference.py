import math

import pytest
from hypothesis import given
from static_cases import S, assert_known_values, spiked

import theory
from theory import MixedSpin, SpikedMatrixTensor
from theory.plots.landscape import final_errors

QUANTITIES = {
    "bayes_phase": lambda model, at: theory.amp_phase(model),
    "amp_overlap": lambda model, at: theory.bayes_optimal(model).m_amp,
    "bayes_overlap": lambda model, at: 1 - theory.bayes_optimal(model).mmse(),
    "free_entropy": lambda model, at: theory.bayes_optimal(model).free_entropy,
    "mutual_information": lambda model, at: theory.bayes_optimal(model).mutual_information,
    "mlamp_overlap": lambda model, at: theory.state_evolution(model, m0=0.01, steps=2000, estimator="ml").m[-1],
}


@pytest.mark.parametrize("name", QUANTITIES)
def test_independent_values(name):
    assert_known_values(name, QUANTITIES[name])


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


def test_a_perfect_overlap_has_no_entropy():
    assert theory.free_entropy(S(3, 0.5, 2), 1) == -math.inf


def test_bad_arguments_are_named():
    model = S(3, 0.5, 2)
    for words, call in {
        "estimator must": lambda: theory.state_evolution(model, estimator="map"),
        "P = Q": lambda: theory.amp_phase(MixedSpin({3: 0.5}, signal={2: 0.4})),
    }.items():
        with pytest.raises(ValueError, match=words):
            call()

import math

import pytest
import sympy
from known_values import statics
from static_cases import S

import theory
from theory import SpikedMatrixTensor, precise_snr, precise_state
from theory.landscape import kac_rice
from theory.lines import LINES

MODEL = SpikedMatrixTensor(p=3, delta2=0.4, deltap=0.5)


@pytest.mark.parametrize("line", LINES)
def test_lines_agree_between_30_and_50_digits_and_with_the_fast_ones(line):
    for p, deltap, heat in (3, 0.3, 0.5), (3, 0.2, 1.5), (4, 0.26, 1), (4, 0.4, 1), (5, 0.3, 0.9), (5, 0.05, 2):
        temperature = heat if "langevin" in line else None
        fast = theory.critical_snr(line, p, deltap, temperature=temperature)
        thirty, fifty = (precise_snr(line, p, deltap, temperature=temperature, digits=digits) for digits in (30, 50))
        if math.isnan(fast):
            assert thirty is sympy.nan
        else:
            assert abs(thirty - fifty) < 1e-28
            assert float(fifty) == pytest.approx(fast, rel=1e-11)


def test_many_digits_are_right_where_closed_forms_exist():
    root = sympy.sqrt
    for found, closed in [
        (precise_snr("gradient_flow", 4, "0.2", digits=60), (1 + root(61)) / 2),
        (precise_snr("ml_amp", 5, 1 / 3, digits=60), (1 + root(13)) / 2),
        (precise_snr("dynamic_spinodal", 3, 0.5, digits=60), 2 * root(2) - 2),
        (precise_snr("langevin_reentrance", 3, 0.2, temperature=1.5, digits=60), 3 * root(5) - 5),
        (precise_state(theory.bayes_optimal(SpikedMatrixTensor(3, delta2=0.5, deltap=1.0)), 60).m, (root(5) - 1) / 2),
        (precise_state(theory.recovered_state(SpikedMatrixTensor(3, delta2=1 / 3, deltap=1.0), 1), 60).m, root(3) - 1),
    ]:
        assert abs(found - closed).n(70) < 1e-58


def test_precise_states_match_independent_values():
    for name, field, make in [
        ("threshold_energy", "energy", theory.threshold_states),
        ("threshold_mu", "mu", theory.threshold_states),
        ("final_energy", "energy", theory.recovered_state),
        ("final_mu", "mu", theory.recovered_state),
    ]:
        for at, value in statics(name):
            state = precise_state(make(SpikedMatrixTensor.from_snr(at["p"], snr=at["snr"], deltap=at["Dp"]), at["T"]))
            assert float(getattr(state, field)) == pytest.approx(value, abs=1e-10)


def test_digits_survive_where_floats_round_them_away():
    b = 1 / sympy.Rational("0.99999999")
    assert abs(precise_snr("dynamic_spinodal", 3, "0.99999999") - 2 * sympy.sqrt(b) + b).n(40) < 1e-29
    assert float(precise_snr("langevin", 3, 1e20, temperature=0, digits=40) - 1) == pytest.approx(
        2e-20, rel=1e-12, abs=0
    )
    assert float(precise_snr("langevin", 20, 1, temperature=0.9, digits=50) - 1) == pytest.approx(
        1.9e-17, rel=1e-12, abs=0
    )
    assert 0 < 1 - precise_snr("it", 3, "0.999999") < 1e-12
    for make in theory.threshold_states, theory.recovered_state:
        cold, frozen = (precise_state(make(MODEL, temperature)).energy for temperature in (1e-200, 0))
        assert abs(cold - frozen) < 1e-28
    for deltap in math.inf, "1/0":
        with pytest.raises(ValueError, match="deltap must"):
            precise_snr("it", 3, deltap)


def test_trivialization_owes_only_its_first_guess_to_the_typed_formula(monkeypatch):
    # On the equator, with ρ = v₂/v₁: ½ ln ρ − (ρ − 1)/(ρ + 1) = θ²/4 − θ + ¾ + ½ ln θ, and λ = θ²ρ(p − 2)/(p − 1 − ρ).
    rho, theta = sympy.Integer(2), sympy.Symbol("theta")
    balance = sympy.log(rho / theta) / 2 - (rho - 1) / (rho + 1) - theta**2 / 4 + theta - sympy.Rational(3, 4)
    snr = 4 * sympy.nsolve(balance, 1.4, prec=50) ** 2  # at p = 4, where also 1/Δₚ = λ
    band = precise_snr("trivialization", 3, 1)

    typed = kac_rice.outlier_cost
    monkeypatch.setattr(kac_rice, "outlier_cost", lambda *arguments: typed(*arguments) + 1e-9)
    assert abs(precise_snr("trivialization_equator", 4, str(1 / snr), digits=45) - snr) < 1e-42
    assert abs(precise_snr("trivialization", 3, 1) - band) < 1e-28


def test_a_nan_stays_one_at_any_precision(tmp_path):
    states = precise_state(theory.threshold_states(S(4, 2, 4)), 40)
    assert (states.energy, states.effective_temperature) == (sympy.nan, sympy.nan)
    assert abs(states.mu - sympy.sqrt(11)).n(50) < 1e-38
    assert precise_state(theory.recovered_state(S(5, 2, 1))).m is sympy.nan
    states.save(tmp_path / "states.npz")
    assert math.isnan(theory.load(tmp_path / "states.npz").energy)


def test_a_temperature_that_would_be_ignored_is_refused():
    assert precise_snr("gradient_flow", 3, 1, temperature="0") == sympy.Float(2, 30)
    for line in "gradient_flow", "it":
        with pytest.raises(ValueError, match="temperature must"):
            precise_snr(line, 3, 1, temperature="1/2")


def test_an_optimizer_has_no_more_digits():
    optimizer = theory.Optimizer(0.1, temperature=0.3)
    with pytest.raises(ValueError, match="line must be a name"):
        theory.precise_snr(optimizer, 3, 1)
    with pytest.raises(ValueError, match="that of an optimizer"):
        theory.precise_state(theory.threshold_states(theory.MixedSpin({3: 1.0}), optimizer=optimizer))

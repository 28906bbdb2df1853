import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from known_values import statics

from theory import SpikedMatrixTensor, complexity, critical_snr
from theory.amp.boundaries import critical_point
from theory.lines import LINES

NAMES = {
    "it_threshold": "it",
    "mlamp_threshold": "ml_amp",
    "threshold": "langevin",
    "reentrant_edge": "langevin_reentrance",
    **{name: name for name in LINES if "spinodal" in name or "trivialization" in name},
}
orders = st.integers(3, 12)
noises = st.floats(-4, 3).map(math.exp)


@pytest.mark.parametrize("name", NAMES)
def test_lines_match_independent_values(name):
    for at, value in statics(name):
        snr = critical_snr(NAMES[name], p=at["p"], deltap=at["Dp"], temperature=at.get("T"))
        assert snr == pytest.approx(value, abs=1e-9), at


def test_gradient_flow_is_langevin_at_zero_temperature():
    for at, value in statics("threshold"):
        if at["T"] == 0:
            assert critical_snr("gradient_flow", at["p"], at["Dp"]) == pytest.approx(value, abs=1e-9)
            assert critical_snr("langevin", at["p"], at["Dp"], temperature=1e-9) == pytest.approx(value, abs=1e-8)


def test_lines_end_where_they_should():
    for at, deltap in statics("it_Dp_pure_tensor"):
        below, above = critical_snr("it", at["p"], [deltap - 1e-10, deltap + 1e-10])
        assert math.isnan(below)
        assert 0 < above < 1e-8
    for at, deltap in statics("it_Dp_triple_point"):
        assert critical_snr("it", at["p"], deltap) == pytest.approx(1, abs=1e-9)
    for (at, deltap), (_, snr) in zip(statics("cusp_Dp"), statics("cusp_snr"), strict=True):
        assert critical_point(at["p"]) == pytest.approx((deltap, snr), abs=1e-10)
        for line in ("dynamic_spinodal", "it", "algorithmic_spinodal"):
            before, after = critical_snr(line, at["p"], [deltap - 1e-11, deltap + 1e-11])
            assert before == pytest.approx(snr, abs=1e-9)
            assert after == 1 if line == "it" else math.isnan(after)


def test_the_reentrant_window_of_p4_spans_a_quarter_to_four_ninths():
    top = critical_snr("langevin_reentrance", 4, [0.2499, 0.2501, 4 / 9 - 1e-9, 4 / 9 + 1e-9])
    np.testing.assert_allclose(top, [np.nan, 1, 1.5, np.nan], atol=1e-3)


def grows(p, deltap, temperature, snr):
    """λχ > 1, with the plateau from a brute-force search of W."""
    gap = np.geomspace(1e-4, 1, 200_001)
    W = temperature**2 / gap - snr * (1 - gap) - (1 - gap) ** (p - 1) / deltap
    return snr * gap[W.argmin()] > temperature


@given(orders, st.floats(-3.5, 0.5).map(math.exp), st.floats(0.05, 2.5) | st.floats(0.8, 1.0) | st.just(1.0))
def test_the_langevin_lines_bound_the_set_of_growth(p, deltap, temperature):
    bottom, top, last = (
        critical_snr(line, p, deltap, temperature=temperature)
        for line in ("langevin_reentrance_bottom", "langevin_reentrance", "langevin")
    )
    edges = np.array([edge for edge in (bottom, top, last) if edge > 0])
    for snr in [*np.geomspace(0.9, 1.5 * last, 8), *edges * 1.001, *edges / 1.001]:
        if abs(snr / edges - 1).min() > 5e-4:
            assert grows(p, deltap, temperature, snr) == (snr > last or bottom < snr < top)


@given(orders, st.floats(0.55, 0.98))
def test_the_optimal_overlap_jumps_on_the_it_line(p, nearness):
    deltap = nearness * critical_point(p)[0]
    snr, m = critical_snr("it", p, deltap), np.linspace(0, 0.9999, 100_001)

    def best(snr):
        return m[np.argmax(snr * m**2 / 2 + m**p / (p * deltap) + m + np.log1p(-m))]

    assert best(snr + 1e-6) - best(snr - 1e-6) > 0.01


@given(orders, noises)
def test_the_thresholds_come_in_order(p, deltap):
    lines = ("amp", "langevin", "gradient_flow", "trivialization_equator", "trivialization", "trivialization_complete")
    snr = [critical_snr(line, p, deltap) for line in lines]
    assert snr == sorted(snr)
    assert 1 < critical_snr("ml_amp", p, deltap) < snr[2]


@given(orders, noises)
def test_no_spurious_minima_outlive_complete_trivialization(p, deltap):
    def most(snr):
        model = SpikedMatrixTensor.from_snr(p, snr=snr, deltap=deltap)
        fractions = np.append(np.linspace(-1, 1, 2001), np.geomspace(1e-6, 1e-2, 200) - 1)  # the last band is narrow
        return complexity(model, fractions * math.sqrt(1 - model.Q(1.0, 1) / model.Q(1.0, 2))).max()

    snr = critical_snr("trivialization_complete", p, deltap)
    assert most(snr * 1.002) < 0 < most(snr / 1.01)


def test_trivialization_keeps_its_digits_at_extreme_noise():
    # For a weak tensor λ − 1 ∝ 1/Δₚ. For a strong one the band's peak nears Q″(m) = 0, where Σ = Σ_pure − λ⁴Δₚ³/32.
    weak = np.array([1e5, 1e7, 1e9])
    assert np.ptp((critical_snr("trivialization", 3, weak) - 1) * weak) < 2e-4
    strong = (32 * (math.log(2) / 2 - 1 / 3)) ** 0.25 * 1e9
    assert critical_snr("trivialization", 3, 1e-12) == pytest.approx(strong, rel=3e-3)


@pytest.mark.parametrize("line", LINES)
def test_every_line_takes_arrays_and_a_missing_tensor(line):
    deltap = np.array([[0.2, 0.27], [3.0, math.inf]])
    snr = critical_snr(line, p=4, deltap=deltap)
    np.testing.assert_array_equal(snr, [[critical_snr(line, 4, x) for x in row] for row in deltap])
    np.testing.assert_equal(snr[1, 1], math.nan if "spinodal" in line or "reentrance" in line else 1)


@pytest.mark.parametrize(
    ("name", "value"), [("line", "sgd"), ("p", 2), ("deltap", [1, 0]), ("deltap", math.nan), ("temperature", -1)]
)
def test_bad_arguments_are_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must"):
        critical_snr(**{"line": "langevin", "p": 3, "deltap": 1.0} | {name: value})


@pytest.mark.parametrize("line", [line for line in LINES if "langevin" not in line])
def test_a_temperature_that_would_be_ignored_is_refused(line):
    for temperature in 0.5, 1.0:
        with pytest.raises(ValueError, match=f"^temperature must .* for {line}"):
            critical_snr(line, 3, 1.0, temperature=temperature)


def test_gradient_flow_is_cold_and_langevin_is_bayesian_unless_told():
    assert critical_snr("gradient_flow", 3, 1.0, temperature=0) == 2
    assert critical_snr("langevin", 3, 1.0) == pytest.approx(math.sqrt(2))


def test_the_langevin_line_keeps_its_branch_at_the_highest_order():
    """On it q = 1 − T/λ is marginal. The rounding of q^999 must not hide that it is the plateau."""
    snr = critical_snr("langevin", 1000, 0.01, temperature=0.1)
    assert snr * (snr - 1) == pytest.approx(99900 * (1 - 0.1 / snr) ** 998)

"""The solver against values that it had no part in."""

import math

import known_values
import numpy as np
import pytest
import two_spin
import uniform_grid
from hypothesis import given, settings
from hypothesis import strategies as st
from sampling import plane_points, random_run

from theory import MixedSpin, SpikedMatrixTensor, solve_dmft

SHORT = [name for name, case in known_values.DYNAMICS.items() if case["values"][-1]["t"] < 10]


@pytest.mark.parametrize("name", known_values.DYNAMICS)
def test_known_runs(name):
    case = known_values.DYNAMICS[name]
    rows = [row for row in case["values"] if row["t"] <= 1e4]
    run = solve_dmft(**known_values.settings(name), t_max=rows[-1]["t"])
    for row in rows:
        assert max(known_values.errors(run, row).values()) < 1e-5, row["t"]
    if "time_to_m_0.5" in case:
        assert run.time_to(0.5) == pytest.approx(case["time_to_m_0.5"]["value"], rel=1e-6)


@pytest.mark.parametrize("name", SHORT)
def test_a_tight_tolerance_is_met(name):
    (row,) = known_values.DYNAMICS[name]["values"]
    run = solve_dmft(**known_values.settings(name), t_max=row["t"], tol=1e-9)
    assert max(known_values.errors(run, row).values()) < 1e-8


@pytest.mark.parametrize(
    ("snr", "m0", "t_max"),
    [(1, 0, 1e4), (1.2, 1e-3, 1e4), (2, -1e-300, 1e4), (5, 0.9, 100), (50, 1e-10, 1e4), (50, 1e-300, 100)],
)
def test_the_two_spin_model_over_the_whole_plane(snr, m0, t_max):
    run = solve_dmft(SpikedMatrixTensor.from_snr(3, snr=snr, deltap=math.inf), m0=m0, t_max=t_max)
    t, s = plane_points(run)
    m = np.sign(m0) * np.exp(two_spin.log_m(snr, m0, t)) if m0 else 0
    mu = two_spin.mu(snr, m0, t)
    gaps = run.C(t, s) - two_spin.C(snr, m0, t, s), run.R(t, s) - two_spin.R(snr, m0, t, s)
    assert abs(np.array([*gaps, run.m(t) - m, run.mu(t) - mu, run.energy(t) + mu / 2])).max() < 1e-5
    if m0:
        np.testing.assert_allclose(run.log_m(t), two_spin.log_m(snr, m0, t), rtol=1e-5, atol=0)


@settings(max_examples=12)
@given(
    st.dictionaries(st.integers(2, 7), st.floats(0.05, 0.4), min_size=1, max_size=3),
    st.dictionaries(st.integers(2, 5), st.floats(-0.3, 0.6), max_size=2),
    st.floats(0, 1.5),
    st.floats(-1, 1),
)
def test_any_mixture_and_signal_agree_with_a_uniform_grid(mixture, signal, temperature, m0):
    run = solve_dmft(MixedSpin(mixture, signal), temperature=temperature, m0=m0, t_max=1.5)
    ours = run.m(1.5), run.mu(1.5), run.energy(1.5), run.C(1.5, 0), run.C(1.5, 0.75), run.R(1.5, 0.75), run.chi(1.5, 0)
    np.testing.assert_allclose(
        ours, uniform_grid.extrapolated(mixture, signal, temperature, m0, 1.5), atol=2e-6, rtol=0
    )


# An escape, a mirror state, a stiff paramagnet whose correlation lingers on a plateau, a warm glass.
@pytest.mark.parametrize("seed", [7, 18, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (22, 39))])
def test_a_tighter_run_agrees(seed):
    run, tighter = (solve_dmft(**random_run(seed), t_max=1e3, tol=tol) for tol in (1e-6, 1e-8))
    assert max(run.difference(tighter).values()) < 1e-5


def test_a_decaying_overlap_keeps_its_logarithm_or_says_that_it_cannot():
    # In a paramagnet, R̂(z) = 1/(z + μ − λR̂) once μ has settled, and m has its pole at λR̂ = 1.
    snr, temperature = 2.0, 8.0
    model = MixedSpin({2: 0.05}, signal={2: snr / 2})
    run = solve_dmft(model, temperature=temperature, m0=1e-200, t_max=1e3)
    rate = snr + 0.1 / snr - (temperature + 0.1 / temperature)
    assert run.log_m(3.4) - run.log_m(3.0) == pytest.approx(0.4 * rate, abs=2e-4)  # the bulk has not quite died away
    assert run.m(1e3) == 0
    with pytest.raises(ValueError, match="decayed too far"):
        run.log_m(1e3)


def test_a_paramagnet_ends_in_equilibrium():
    model = SpikedMatrixTensor(p=4, delta2=1.0, deltap=0.5)
    run = solve_dmft(model, temperature=2.0, m0=-0.9, t_max=1e4)
    assert run.energy(1e4) == pytest.approx(-model.Q(1.0) / 2, abs=1e-6)
    assert run.chi(1e4, 0) == pytest.approx(1 / 2, abs=1e-6)


@pytest.mark.parametrize(
    ("model", "temperature"),
    [
        (MixedSpin({3: 0.5}), 0.0),
        (SpikedMatrixTensor.from_snr(4, snr=1.865, deltap=0.4), 1.0),  # Newton is sensitive in a warm glass
        (SpikedMatrixTensor.from_snr(7, snr=0.5, deltap=0.08), 1.96),  # a zone tied to the step would stall here
    ],
)
def test_the_number_of_strips_grows_with_log_t(model, temperature):
    run = solve_dmft(model, temperature=temperature, t_max=4e3)
    assert (run.t > 40).sum() < 20


@pytest.mark.parametrize("scale", [1e-60, 1e-4, 1e4, 1e60])
def test_the_unit_of_time_does_not_matter(scale):
    (row,) = known_values.DYNAMICS["langevin"]["values"]
    model = MixedSpin({2: scale**2, 3: scale**2 / 3}, signal={2: scale, 3: scale / 3})
    run, t = solve_dmft(model, temperature=scale, m0=0.1, t_max=5 / scale), 5 / scale
    assert (run.m(t), run.mu(t) / scale, run.C(t, 0)) == pytest.approx((row["m"], row["mu"], row["C(t,0)"]), abs=1e-6)

"""Aging, and what is read off it."""

import math
import threading

import known_values
import numpy as np
import pytest
import two_spin
from sampling import plane_points
from threadpoolctl import threadpool_limits

import theory
from theory import MixedSpin, SolverError, SpikedMatrixTensor, solve_dmft
from theory.dmft import stepper
from theory.dmft.collocation import memory
from theory.dmft.collocation.layout import mesh

PURE = MixedSpin({3: 0.5})


@pytest.fixture(scope="module")
def old_glass():
    return solve_dmft(PURE, t_max=1e6)


@pytest.mark.xdist_group("old glass")
def test_the_pure_model_to_a_million(old_glass):
    rows = {row["t"]: row for row in known_values.DYNAMICS["aging_pure_3"]["values"]}
    for t, bound in (1e4, 1e-5), (1e5, 1e-4), (1e6, 2e-3):
        errors = known_values.errors(old_glass, rows[t])
        assert errors["energy"] < 1e-6
        assert max(errors["C(t,0)"], errors["C(t,t/2)"]) < bound
    assert old_glass.tolerance(1e4) == 1e-6 < old_glass.tolerance(1e6) <= 1e-4


@pytest.mark.xdist_group("old glass")
def test_the_energy_tends_to_the_threshold_as_a_power(old_glass):
    t = np.array([1e4, 1e5, 1e6])
    excess = old_glass.energy(t) + 2 / math.sqrt(3)
    np.testing.assert_allclose(np.diff(np.log10(excess)), -2 / 3, atol=1e-3)


@pytest.mark.xdist_group("old glass")
def test_the_effective_temperature_is_that_of_the_threshold_states(old_glass):
    # T_eff = √Q″(1)/(p − 2). The correction falls as t^(−1/3).
    assert old_glass.effective_temperature(1e6) == pytest.approx(math.sqrt(3), rel=0.02)
    assert theory.threshold_states(PURE).effective_temperature == pytest.approx(math.sqrt(3))


@pytest.mark.slow
def test_the_two_spin_closed_form_holds_at_a_hundred_million():
    run = solve_dmft(SpikedMatrixTensor.from_snr(3, snr=1, deltap=math.inf), t_max=1e8)
    early = np.geomspace(1e-2, 5e7, 100)
    s = np.concatenate([early, 1e8 - early])
    np.testing.assert_allclose(run.C(1e8, s), two_spin.C(1, 0, 1e8, s), atol=1e-6, rtol=0)
    np.testing.assert_allclose(run.R(1e8, s), two_spin.R(1, 0, 1e8, s), atol=1e-6, rtol=0)
    assert (2 - run.mu(1e8)) * 1e8 == pytest.approx(3 / 4, rel=0.01)


@pytest.mark.xdist_group("old glass")
@pytest.mark.slow
def test_self_similar_strips_keep_the_power_law_and_agree_with_adaptive_ones(old_glass):
    run = solve_dmft(PURE, t_max=1e7)
    np.testing.assert_allclose(run.t[-5:] / run.t[-6:-1], mesh.RATIO)
    t = np.array([1e5, 1e7])
    early, late = t ** (2 / 3) * (run.energy(t) + 2 / math.sqrt(3))
    assert late == pytest.approx(early, rel=1e-3)
    assert run.C(1e6, 5e5) == pytest.approx(old_glass.C(1e6, 5e5), abs=1e-4)


@pytest.mark.slow
def test_a_warm_glass_ages_to_a_hundred_million():
    run, t = solve_dmft(PURE, temperature=0.42, t_max=1e8), np.geomspace(1e6, 1e8, 9)
    states = theory.threshold_states(PURE, temperature=0.42)
    exponents = np.diff(np.log(run.energy(t) - states.energy)) / np.diff(np.log(t))
    assert np.ptp(exponents) < 2e-3
    assert run.C(1e8, 1e8 - 3e4) == pytest.approx(states.q, abs=0.01)  # on the plateau
    assert run.effective_temperature(1e8) == pytest.approx(states.effective_temperature, rel=0.01)


@pytest.mark.slow
def test_so_does_a_mixture_and_it_agrees_with_a_shorter_run():
    long, short = (solve_dmft(MixedSpin({3: 0.5, 4: 0.5}), temperature=0.1, t_max=t_max) for t_max in (1e8, 3e7))
    assert long.energy(3e7) == pytest.approx(short.energy(3e7), abs=1e-8)
    assert long.C(3e7, 1e7) == pytest.approx(short.C(3e7, 1e7), abs=1e-4)


def test_a_second_thread_changes_no_digit(monkeypatch):
    names, integrate = set(), memory.integrate
    monkeypatch.setattr(memory, "integrate", lambda *job: names.add(threading.current_thread().name) or integrate(*job))
    runs = []
    for threads in 1, 2:
        with threadpool_limits(threads):
            runs.append(solve_dmft(PURE, temperature=0.2, t_max=1500))
        assert len(names) == threads
    np.testing.assert_array_equal(*(run.history.plane.F for run in runs))


def test_a_run_that_noise_would_ruin_stops_with_its_valid_part(monkeypatch):
    monkeypatch.setattr(stepper, "COLLAPSE", 10)  # the real thing takes t = 1e8 and a minute
    monkeypatch.setattr(stepper, "MAX_NOISE", 1e-15)
    with pytest.raises(SolverError, match="noise") as failure:
        solve_dmft(PURE, t_max=1e4)
    assert failure.value.solution.energy(10) == pytest.approx(-1.08159876698, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "temperature", "sign"), [("p=3, Dp=1, snr=3, T=0.5", 0.5, 1), ("p=3, Dp=1, snr=4, T=0, sign=-1", 0, -1)]
)
def test_a_recovered_run_ends_at_the_static_fixed_point(name, temperature, sign):
    model = SpikedMatrixTensor.from_snr(3, snr=3 if sign > 0 else 4, deltap=1)
    run = solve_dmft(model, temperature=temperature, m0=sign * 1e-3, t_max=1e5)
    assert run.m(1e5) == pytest.approx(known_values.STATICS[f"final_overlap({name})"], abs=1e-6)
    assert math.isnan(run.effective_temperature(1e5))


def test_an_infinitesimal_overlap_follows_the_linear_theory():
    run, t = (
        solve_dmft(SpikedMatrixTensor.from_snr(3, snr=4, deltap=math.inf), infinitesimal=True, t_max=1e3),
        np.geomspace(0.1, 1e3, 20),
    )
    np.testing.assert_allclose(run.log_growth(t), two_spin.log_spike(4, t) - two_spin.log_bulk(4, 2 * t) / 2, rtol=1e-6)
    assert run.log_growth(1e3) > 1000  # more than a float could hold
    assert run.m(1e3) == 0


def test_the_overlap_grows_as_a_power_below_the_threshold():
    for snr, exponent in (1.28, -0.017), (1.35, 0.031), (1.6, 0.398):
        run = solve_dmft(SpikedMatrixTensor.from_snr(3, snr=snr, deltap=1), infinitesimal=True, t_max=3e4)
        assert run.exponent(3e4) == pytest.approx(exponent, abs=5e-4)


@pytest.mark.slow
def test_the_line_of_slow_growth_is_where_the_exponent_changes_sign():
    line = theory.slow_growth(3, 1.0, t=350)
    assert line.snr == pytest.approx(1.35, abs=0.01)
    assert line.snr - line.drift == pytest.approx(theory.slow_growth(3, 1.0, t=35).snr, rel=3e-4)
    for factor in 0.999, 1.001:
        run = solve_dmft(SpikedMatrixTensor.from_snr(3, snr=factor * line.snr, deltap=1), m0=1e-30, t_max=350)
        assert (run.m(350) > run.m(175)) == (factor > 1)


def test_a_difference_between_runs_is_their_error():
    model = SpikedMatrixTensor.from_snr(3, snr=3, deltap=math.inf)
    rough, fine = (solve_dmft(model, m0=1e-6, t_max=50, tol=1e-3, extra_order=extra) for extra in (0, 3))
    t, s = plane_points(rough)
    error = abs(rough.C(t, s) - two_spin.C(3, 1e-6, t, s)).max()
    assert 0.3 * error < rough.difference(fine)["C"] < 3 * error

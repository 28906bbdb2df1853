"""Schedules, jumps and thermal starts."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import theory
from theory import MixedSpin, SolverError, SpikedMatrixTensor, solve_dmft

PURE = MixedSpin({3: 0.5})
SPIKED = SpikedMatrixTensor.from_snr(3, snr=1.8, deltap=1.0)


@pytest.mark.parametrize(("model", "temperature"), [(PURE, 0.65), (MixedSpin({2: 0.1, 4: 0.5}), 0.9)])
def test_equilibrium_is_stationary_and_obeys_the_fluctuation_dissipation_theorem(model, temperature):
    run, lag = (
        solve_dmft(model, temperature=temperature, start_temperature=temperature, t_max=300),
        np.geomspace(0.01, 100, 30),
    )
    np.testing.assert_allclose(run.energy([0, 1, 300]), -model.Q(1.0) / temperature, atol=1e-6)
    np.testing.assert_allclose(run.C(200 + lag, 200), run.C(lag, 0), atol=2e-6)
    C, chi = run.fluctuation_dissipation(30)
    np.testing.assert_allclose(chi, (1 - C) / temperature, atol=2e-6)
    assert run.effective_temperature(2.0) == pytest.approx(temperature, rel=1e-4)


def test_a_weight_is_a_change_of_model():
    # Constant weights scale the loss; only the energy still refers to the unweighted one.
    weighted = solve_dmft(PURE, weights={3: lambda t: 2.0}, temperature=1.4, start_temperature=1.5, t_max=5)
    scaled = solve_dmft(MixedSpin({3: 2.0}), temperature=1.4, start_temperature=1.5, t_max=5)
    assert (weighted.C(5, 1), weighted.mu(5), 2 * weighted.energy(5)) == pytest.approx(
        (scaled.C(5, 1), scaled.mu(5), scaled.energy(5)), abs=1e-6
    )


def test_a_weight_on_everything_is_a_change_of_clock():
    def clock(t):
        return t + 0.5 * (1 - math.cos(t)) if t < 4 else clock(np.nextafter(4, 0)) + 3 * (t - 4)

    def rate(t):
        return 1 + 0.5 * math.sin(t) if t < 4 else 3.0

    plain = solve_dmft(SPIKED, temperature=0.4, m0=0.05, t_max=clock(9))
    run = solve_dmft(
        SPIKED, temperature=lambda t: 0.4 * rate(t), weights={2: rate, 3: rate}, breakpoints=[4], m0=0.05, t_max=9
    )
    for t, s in (3, 1), (4.01, 3.99), (9, 2), (9, 5):
        u, v = clock(t), clock(s)
        ours = run.m(t), run.energy(t), run.mu(t) / rate(t), run.C(t, s), run.R(t, s)
        assert ours == pytest.approx((plain.m(u), plain.energy(u), plain.mu(u), plain.C(u, v), plain.R(u, v)), abs=2e-6)


@settings(max_examples=5)
@given(st.floats(0.3, 40), st.floats(0, 2), st.floats(0.01, 2))
def test_an_undeclared_jump_gives_the_declared_result(when, before, rise):
    when = round(when, 4)
    keywords = {"temperature": lambda t: before + rise * (t > when), "m0": 0.01, "t_max": 2 * when}
    found, declared = solve_dmft(SPIKED, **keywords), solve_dmft(SPIKED, breakpoints=[when], **keywords)
    assert found.breakpoints.tolist() == [when]
    assert max(found.difference(declared).values()) < 1e-5
    assert found.mu(when * (1 + 1e-9)) - found.mu(when) == pytest.approx(rise, abs=1e-5)


@pytest.mark.parametrize(
    ("temperature", "breaks"),
    [
        (lambda t: 2.0 if 300 < t < 300.5 else 0.1, [300, 300.5]),
        (lambda t: max(0, 1 - t / 100), [100]),
        (lambda t: 0.1 + math.exp(-((t - 300) ** 2)), []),
        (lambda t: 0.01 * math.sqrt(t), []),
    ],
    ids=["pulse", "ramp", "smooth pulse", "root"],
)
def test_no_feature_of_a_schedule_is_stepped_over(temperature, breaks):
    run, t = solve_dmft(PURE, temperature=temperature, t_max=400), np.linspace(0, 400, 3001) * 0.999
    assert run.breakpoints.tolist() == breaks
    np.testing.assert_allclose(run.temperature_at(t), [temperature(time) for time in t], atol=1e-5)


def test_annealing_finds_the_signal_where_langevin_stays_stuck():
    model, keywords = (
        SpikedMatrixTensor.from_snr(3, snr=1.5, deltap=0.1),
        {"temperature": 1.0, "m0": 1e-4, "t_max": 1500},
    )
    annealed = solve_dmft(model, weights=theory.tensor_annealing(model, strength=100, tau=40), **keywords)
    m = annealed.m(1500)
    assert m > 0.9
    assert m == pytest.approx(model.Q(m, 1) / (1 + model.Q(m, 1)), abs=1e-5)  # the fixed point of AMP
    assert abs(solve_dmft(model, **keywords).m(1500)) < 1e-3


def test_an_overlap_survives_a_hot_stage_or_the_run_says_that_it_cannot_tell():
    def run(hot, **keywords):
        return solve_dmft(
            SPIKED.from_snr(3, snr=4, deltap=1), temperature=lambda t: 9.0 * (t < hot), m0=0.1, t_max=400, **keywords
        )

    brief = run(6)
    assert brief.log_m(6) < -25
    assert brief.m(400) > 0.8
    assert max(brief.difference(run(6, extra_order=1)).values()) < 1e-5
    with pytest.raises(SolverError, match="decayed too far"):
        run(30, tol=1e-4)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"temperature": lambda t: 1 - t / 5}, "temperature at t = 5.05"),
        ({"temperature": lambda t: None}, "temperature at t = 0"),
        ({"weights": {3: lambda t: math.nan}}, r"weights\[3\] at t = 0"),
        ({"weights": {4: 1.0}}, "weights has the order 4"),
        ({"weights": abs}, "weights must map"),
        ({"breakpoints": [-1]}, "breakpoints must"),
        ({"start_temperature": 1.0, "m0": 0.1}, "start_temperature needs m0 = 0"),
        ({"start_temperature": 0.58}, "static transition 0.586"),
        ({"start_temperature": 1.0, "weights": {3: 2}}, "static transition 1.172"),
        ({"infinitesimal": True, "m0": 0.1}, "m0 must be 0"),
    ],
)
def test_bad_protocols_are_refused(keywords, words):
    with pytest.raises(ValueError, match=words):
        solve_dmft(PURE, t_max=10, **keywords)


@pytest.mark.parametrize("gap", [2e-16, 3e-14, 7e-14, 3e-13, 2e-12, 1e-9])
def test_times_that_almost_coincide_do_no_harm(gap, tmp_path):
    keywords, near = {"temperature": lambda t: 1.0 * (t < 0.3), "m0": 0.1}, 0.3 * (1 + gap)
    plain = solve_dmft(SPIKED, **keywords, breakpoints=np.array(0.3), t_max=1)
    for t_max, breakpoints in (1, [0.3, near]), (near, [0.3]), (near, None):
        assert solve_dmft(SPIKED, **keywords, breakpoints=breakpoints, t_max=t_max).m(t_max) == pytest.approx(
            plain.m(t_max)
        )
    for t_max in 0.3, near, 1:
        run = solve_dmft(SPIKED, **keywords, t_max=t_max, checkpoint=tmp_path / "run.npz")
    assert run.m(1) == pytest.approx(plain.m(1))

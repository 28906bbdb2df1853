"""Schedules, jumps and thermal starts."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import theory
from theory import MixedSpin, SpikedMatrixTensor, solve_dmft
from theory.dmft.solve import prepare

PURE = MixedSpin({3: 0.5})
SPIKED = SpikedMatrixTensor.from_snr(3, snr=1.8, deltap=1.0)
DEFAULTS = {"m0": 0, "infinitesimal": False, "extra_order": 0}
DEFAULTS |= dict.fromkeys(("stop_at_m", "weights", "breakpoints", "start_temperature"))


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


def test_a_kink_on_which_a_strip_happens_to_end_is_found():
    # The first step is τ₀ = 1/2.
    keywords = {"weights": {2: lambda t: 1 - max(t - 0.5, 0) / 4}, "t_max": 3}
    found, declared = (solve_dmft(MixedSpin({2: 0.5}), **keywords, breakpoints=times) for times in (None, [0.5]))
    assert found.breakpoints.tolist() == [0.5]
    assert max(found.difference(declared).values()) < 1e-9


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


def test_a_brief_pulse_in_a_long_run_is_found():
    # By t = 200 the run is in its recovered state, and a pulse does there what it does at any later time.
    model = SpikedMatrixTensor(3, delta2=0.3, deltap=1)
    early, late = (
        solve_dmft(model, temperature=lambda t, at=at: 0.1 + 3 * (at < t < at + 2), m0=0.5, t_max=t_max, tol=1e-4)
        for at, t_max in ((200, 202), (40_000, 1e5))
    )
    assert late.breakpoints.tolist() == [40_000, 40_002]
    assert late.m(40_001.9) == pytest.approx(early.m(201.9), abs=1e-4)
    assert late.m(40_001.9) == pytest.approx(0.391, abs=1e-3)


def test_a_run_too_long_to_probe_asks_for_breakpoints():
    settings = {"temperature": lambda t: 2.0 + (5e7 < t < 5e7 + 1), "t_max": 1e8, "tol": 1e-3}
    with pytest.raises(ValueError, match="breakpoints must be given"):
        solve_dmft(PURE, **settings)
    assert prepare(PURE, **DEFAULTS | settings | {"breakpoints": []})[1].declared_breakpoints == ()
    annealing = {"weights": theory.tensor_annealing(SPIKED, strength=1, tau=1), "temperature": 0.0}
    assert prepare(SPIKED, **DEFAULTS | settings | annealing)[1].weighted_orders == (3,)


@pytest.mark.parametrize("unit", [1e-7, 1e7])
@pytest.mark.parametrize("through", ["model", "weights"])
def test_the_units_of_a_schedule_do_not_matter(unit, through):
    def run(unit):
        scaled = {"model": MixedSpin({3: 0.5 * unit**2}), "weights": {3: lambda t: 1 + t * unit / 20}}
        if through == "weights":
            scaled = {"model": PURE, "weights": {3: lambda t: unit * (1 + t * unit / 20)}}
        return solve_dmft(**scaled, temperature=lambda t: unit * (0.8 if t * unit < 5 else 0.1), t_max=20 / unit)

    ours, twin, t = run(unit), run(1.0), 20 / unit
    energy = ours.energy(t) / (unit if through == "model" else 1)
    assert ours.breakpoints * unit == pytest.approx([5])
    assert (ours.C(t, t / 10), ours.mu(t) / unit, energy) == pytest.approx(
        (twin.C(20, 2), twin.mu(20), twin.energy(20)), abs=1e-5
    )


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
        ({"stop_at_m": 0.5}, "stop_at_m must come with an m0"),
        ({"infinitesimal": "no"}, "infinitesimal must be True or False"),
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

"""Reading a run, and what happens when a run cannot be had."""

import math
import pickle

import numpy as np
import pytest
from scipy.integrate import quad

import theory
from theory import MixedSpin, SolverError, SpikedMatrixTensor, solve_dmft
from theory.dmft import stepper
from theory.dmft.collocation import gauss, reading
from theory.dmft.collocation.newton import sweep

MODEL = SpikedMatrixTensor(p=3, delta2=0.5, deltap=1.0)


@pytest.fixture(scope="module")
def run():
    return solve_dmft(MODEL, temperature=0.5, m0=-0.01, t_max=30)


def test_the_run_starts_where_it_was_told(run):
    assert (run.m(0), run.log_m(0), run.C(0, 0), run.R(0, 0), run.chi(0, 0)) == (-0.01, math.log(0.01), 1, 1, 0)
    assert run.energy(0) == pytest.approx(-MODEL.P(-0.01), abs=1e-6)
    assert run.t[-1] == 30


def test_two_time_functions_broadcast(run):
    t = np.linspace(0, 30, 7)
    C, R = run.C(t[:, None], t), run.R(t[:, None], t)
    assert C.shape == R.shape == run.chi(t[:, None], t).shape == (7, 7)
    assert (C == C.T).all()
    assert (np.triu(R) == np.eye(7)).all()
    assert C[5, 2] == run.C(25, 10)
    assert isinstance(run.C(25, 10), float)
    assert run.m([]).shape == run.C([], 1).shape == (0,)


def test_chi_integrates_the_response(run):
    for t, s in (30, 0), (30, 29.9), (7.3, 2):
        assert run.chi(t, s) == pytest.approx(
            quad(lambda u, t=t: run.R(t, u), s, t, epsabs=1e-7, limit=200)[0], abs=1e-6
        )
    assert run.chi(1, 2) == 0


def test_time_to_inverts_the_overlap(run):
    assert run.m(run.time_to(0.1)) == pytest.approx(-0.1, abs=1e-12)
    assert (run.time_to(0.005), run.time_to(0.99)) == (0, math.inf)


def test_a_run_stops_once_it_has_reached_an_overlap(run):
    short = solve_dmft(MODEL, temperature=0.5, m0=-0.01, t_max=1e4, stop_at_m=0.1)
    assert short.t[-2] < short.time_to(0.1) <= short.t[-1]
    assert short.time_to(0.1) == pytest.approx(run.time_to(0.1), rel=1e-6)


def test_a_level_that_is_crossed_and_left_within_a_strip_stops_the_run():
    model = SpikedMatrixTensor.from_snr(3, snr=3, deltap=1)
    settings = {"temperature": lambda t: 3 * (t / 20) ** 2, "m0": 0.1, "t_max": 8}
    whole, t = solve_dmft(model, **settings), np.linspace(3, 4, 100_001)
    m = whole.m(t)
    for level in 0.843488, m.max() - 1e-10:
        short = solve_dmft(model, **settings, stop_at_m=level)
        assert short.t[-2] < short.time_to(level) < short.t[-1] < 8
        assert short.time_to(level) == pytest.approx(t[np.argmax(m >= level)], abs=2e-5)
    assert whole.time_to(m.max() + 1e-9) == math.inf


def test_two_runs_are_not_compared_across_a_jump():
    settings = {"temperature": lambda t: 3.0 * (t < math.pi / 7), "t_max": 1}
    found, declared = solve_dmft(MODEL, **settings), solve_dmft(MODEL, **settings, breakpoints=[math.pi / 7])
    assert max(found.difference(declared).values()) < 1e-5


def test_a_run_becomes_a_dataset_and_a_table(run):
    data, table = run.to_xarray(), run.to_pandas()
    assert (data["m"].sel(t=30), data["C"].sel(t=30, s=0)) == (run.m(30), run.C(30, 0))
    assert (data.attrs["temperature"], data.attrs["model"]) == (0.5, repr(MODEL))
    assert list(table) == ["t", "m", "log_m", "mu", "energy", "tolerance"]
    np.testing.assert_allclose(table["log_m"], run.log_m(run.t))
    assert len(run.to_pandas("C", "R")) == data["C"].size


def test_no_overlap_stays_none():
    run = solve_dmft(MODEL, t_max=5)
    assert (run.m(5), run.log_m(5), run.time_to(0.1)) == (0, -math.inf, math.inf)


@pytest.mark.parametrize("t_max", [1e-12, 1e-3])
def test_very_short_runs(t_max):
    run = solve_dmft(MODEL, temperature=2.0, m0=1.0, t_max=t_max)
    assert run.m(t_max) == pytest.approx(1 - 2 * t_max, abs=10 * t_max**2 + 1e-14)


@pytest.mark.parametrize("t", [-1e-9, 30.001, math.nan, [1, 31]])
def test_times_outside_the_run_are_refused(run, t):
    for read in (
        run.m,
        run.log_m,
        run.mu,
        run.energy,
        lambda t: run.C(t, 0),
        lambda t: run.R(1, t),
        lambda t: run.chi(t, 0),
    ):
        with pytest.raises(ValueError, match=r"^[ts] "):
            read(t)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("model", {3: 0.5}),
        ("temperature", -0.1),
        ("temperature", math.nan),
        ("temperature", math.inf),
        ("m0", 1.01),
        ("m0", math.nan),
        ("t_max", 0),
        ("t_max", math.inf),
        ("t_max", 1e30),
        ("tol", 1e-15),
        ("tol", 0.5),
        ("stop_at_m", 2),
    ],
)
def test_bad_arguments_are_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must"):
        solve_dmft(**{"model": MODEL, "t_max": 1e4} | {name: value})


def test_a_failed_run_raises_and_keeps_only_its_valid_part(run, monkeypatch):
    monkeypatch.setattr(stepper, "MAX_STRIPS", 8)
    with pytest.raises(SolverError, match="stops at t = ") as failure:
        solve_dmft(MODEL, temperature=0.5, m0=-0.01, t_max=30)
    valid = pickle.loads(pickle.dumps(failure.value)).solution
    assert valid.m(valid.t[-1]) == run.m(run.t[7])
    with pytest.raises(ValueError, match="outside the run"):
        valid.m(30)


def test_a_saved_run_comes_back_whole(run, tmp_path):
    run.save(tmp_path / "run.npz")
    loaded, t = theory.load(tmp_path / "run.npz"), np.linspace(0, 30, 50)
    assert (loaded.model, loaded.temperature, loaded.m0, loaded.tol) == (MODEL, 0.5, -0.01, 1e-6)
    assert repr(loaded) == repr(run)
    assert (loaded.R(30, t) == run.R(30, t)).all()
    assert (loaded.m(t) == run.m(t)).all()


def test_one_compilation_serves_every_model():
    for p in range(3, 23):
        solve_dmft(
            MixedSpin({p: 0.1}, {2: 1}), m0=p % 2 / 10, temperature=p % 3, t_max=0.5, tol=10.0 ** -(4 + p % 4)
        ).chi(0.5, 0)
    kernels = gauss.integrate, gauss.integrate_amplitude, reading.evaluate, reading._integrate_causal
    assert [len(kernel.signatures) for kernel in kernels] == [1] * 4
    assert len([types for types in sweep.sweep.signatures if str(types[-1]) == "none"]) == 1

import math

import pytest

import theory
from theory import SolverError, SpikedMatrixTensor, critical_snr, measure_threshold, solve_dmft
from theory.measure.fast_response import fast_response


@pytest.mark.parametrize(
    ("p", "deltap", "temperature"),
    [(3, 1, 0), (3, 1, 1), (4, 7.05, 0.906)]
    + [
        pytest.param(*case, marks=pytest.mark.slow)
        for case in [(5, 0.2, 0), (4, 0.2, 1), (5, 1, 0.5), (3, 0.3, 1.5), (8, 1.76, 1)]
    ],
)
def test_the_measured_threshold_meets_the_analytic_line(p, deltap, temperature):
    measured = measure_threshold(p=p, deltap=deltap, temperature=temperature)
    exact = critical_snr("langevin", p, deltap, temperature=temperature)
    assert abs(measured.snr - exact) < min(
        measured.error, (3e-3 if temperature == 0.906 else 3e-4 if temperature else 1e-4) * exact
    )  # 0.906 is at a nose
    assert measured.error < 3e-3 * exact
    assert {(run.model.p, run.model.deltap, run.temperature) for run in measured.runs} == {(p, deltap, temperature)}


@pytest.mark.parametrize(
    ("p", "deltap", "snr", "temperature"),
    [(12, 0.6271, 1.003, 0.5441), (12, 0.297, 1.007, 0.604), (20, 0.832, 1.007, 0.371), (6, 4.264, 1.0038, 1.0)],
)
def test_the_error_of_chi_covers_a_glass_that_still_ages_like_the_two_spin_model(p, deltap, snr, temperature):
    model = SpikedMatrixTensor.from_snr(p, snr=snr, deltap=deltap)
    found = fast_response(solve_dmft(model, temperature=temperature, t_max=1e4))
    assert abs(found.chi / theory.threshold_states(model, temperature).chi - 1) < found.error < 0.01


@pytest.mark.parametrize("deltap", [1.8, 1.98])  # λχ touches 1 at λ = 1, below the threshold √(2/Δₚ)
@pytest.mark.slow
def test_it_declines_near_the_dynamical_temperature(deltap):
    with pytest.raises(SolverError, match="cannot be measured reliably"):
        measure_threshold(p=3, deltap=deltap, temperature=1.0)


def test_a_slow_paramagnet_is_not_taken_for_a_glass():
    # T_d² = max (1 − q)(λ + bq) = (λ + b)²/(4b) for p = 3.
    model = SpikedMatrixTensor.from_snr(3, snr=1.6, deltap=0.2)
    run = solve_dmft(model, temperature=1.002 * 6.6 / math.sqrt(20), t_max=1e4)
    assert fast_response(run).error == math.inf


def test_a_measurement_resumes_and_saves(tmp_path):
    first = measure_threshold(3, 1.0, temperature=3.0, store=tmp_path / "store")
    stamps = {path: path.stat().st_mtime_ns for path in (tmp_path / "store").iterdir()}
    again = measure_threshold(3, 1.0, temperature=3.0, store=tmp_path / "store")
    assert stamps == {path: path.stat().st_mtime_ns for path in (tmp_path / "store").iterdir()}
    again.save(tmp_path / "threshold.npz")
    loaded = theory.load(tmp_path / "threshold.npz")
    assert (loaded.snr, loaded.error, len(loaded.runs)) == (first.snr, first.error, len(stamps))


@pytest.mark.parametrize(("name", "value"), [("p", 2), ("deltap", 0), ("temperature", -1), ("n_jobs", 0)])
def test_bad_arguments_are_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must"):
        measure_threshold(**{"p": 3, "deltap": 1.0} | {name: value})


def test_the_threshold_of_an_optimizer_is_measured_from_its_long_runs():
    optimizer = theory.Optimizer(0.1, batches=theory.Batches("fresh", fraction=0.25))
    measured = measure_threshold(3, 1.0, optimizer=optimizer)
    assert abs(measured.snr - 1.826698) < measured.error < 1e-3 * measured.snr  # from the stationary state, by FFT
    assert {run.optimizer for run in measured.runs} == {measured.optimizer}


@pytest.mark.parametrize(
    ("keywords", "temperature"),
    [({"batches": theory.Batches("cyclic")}, 0), ({"momentum": "t/(t+3)"}, 0), ({"step": abs}, 0), ({}, 1)],
)
def test_an_optimizer_without_one_steady_state_is_refused(keywords, temperature):
    with pytest.raises(ValueError, match="^temperature must" if temperature else "^optimizer must"):
        measure_threshold(3, 1.0, temperature=temperature, optimizer=theory.Optimizer(**keywords))

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from single_index_runs import DESCENTS, LOSSES, STEPS, square_loss

import theory
from theory import Optimizer, PhaseRetrieval, SingleIndex, SolverError

solve = partial(theory.solve_discrete, samples=2**12, seed=0)
RETRIEVAL = PhaseRetrieval(6, a0=1), Optimizer(0.01)


@pytest.mark.parametrize("case", DESCENTS)
def test_phase_retrieval_has_its_reference_values(case):
    run = solve(PhaseRetrieval(**case["model"]), Optimizer(case["step"]), m0=case["m0"], steps=50, samples=2**15)
    for name in "m", "energy":
        (values, errors), own = np.array(case[name])[:, :2], run.error(name)[STEPS[:2]]
        assert np.all(abs(getattr(run, name)[STEPS[:2]] - values) < 4 * np.hypot(errors, own))
        assert np.all(own < 0.015 * values)


@settings(max_examples=6)
@given(
    alpha=st.floats(0.1, 20),
    m0=st.floats(-1, 1),
    momentum=st.floats(0, 0.8),
    nesterov=st.booleans(),
    constraint=st.sampled_from(["tangent", "plain", "soft"]),
)
def test_the_square_loss_follows_marchenko_and_pastur(alpha, m0, momentum, nesterov, constraint):
    optimizer = Optimizer(lambda t: 0.02 / (1 + t / 9), momentum=momentum, nesterov=nesterov, constraint=constraint)
    run = solve(SingleIndex(alpha, loss="(h - y)**2/2"), optimizer, m0=m0, steps=12, samples=1024)
    m, energy = square_loss(alpha, optimizer, m0, 12)
    # Matched moments leave no sampling error here, only that of the directions that are left out.
    np.testing.assert_allclose([run.m, run.energy / alpha], [m, energy / alpha], atol=1e-4)


def test_the_errors_cover_the_directions_that_are_left_out():
    optimizer = Optimizer(0.1, momentum=0.9)  # it rings, so that a delay shows
    run = solve(SingleIndex(0.8, loss="(h - y)**2/2"), optimizer, steps=100, samples=2**16)
    for name, exact in zip(("m", "energy"), square_loss(0.8, optimizer, 0, 100), strict=True):
        assert np.all(abs(getattr(run, name) - exact)[1:] < 2 * run.error(name)[1:])
    assert run.error("m").max() < 2e-3


def test_the_advice_on_the_step_follows_the_edge_of_marchenko_and_pastur():
    with pytest.raises(SolverError, match=r"below 0\.2,"):  # 0.9 × 2/(1 + √α)²
        solve(SingleIndex(4, loss="(h - y)**2/2"), Optimizer(1.0), steps=40)


def test_a_tiny_step_feels_the_whole_force():
    run = solve(SingleIndex(3, loss="(h - y)**2/2"), Optimizer(1e-7), steps=30, samples=1024)
    energy = square_loss(3, Optimizer(1e-7), 0, 30)[1]
    assert run.energy[-1] - run.energy[0] == pytest.approx(energy[-1] - energy[0], rel=0.03)  # single precision


def test_the_units_of_the_loss_only_set_the_step():
    usual, large = (
        solve(SingleIndex(3, loss=f"{unit}*(tanh(h) - y)**2"), Optimizer(0.1 / unit), steps=8) for unit in (1, 1e50)
    )
    np.testing.assert_allclose([large.m, large.energy / 1e50], [usual.m, usual.energy], atol=1e-5)


@pytest.mark.parametrize("model", [RETRIEVAL[0], SingleIndex(6, **LOSSES["even in h"][0])])
def test_a_small_overlap_is_followed_in_proportion(model):
    none, tiny, small = (solve(model, Optimizer(0.01), m0=m0, steps=8) for m0 in (0, 1e-200, 1e-4))
    assert not none.m.any()
    np.testing.assert_allclose(tiny.m / 1e-200, small.m / 1e-4, rtol=1e-3)
    np.testing.assert_allclose(tiny.error("m")[1:] / 1e-200, small.error("m")[1:] / 1e-4, rtol=0.1)
    assert small.m[-1] > 1.05e-4


def test_the_errors_are_the_scatter():
    runs = [solve(*RETRIEVAL, m0=0.2, steps=4, seed=seed) for seed in range(16)]
    for name, at in ("m", 4), ("energy", 4), ("C", (4, 0)):
        scatter = np.std([getattr(run, name)[at] for run in runs], ddof=1)
        assert 0.5 < np.mean([run.error(name)[at] for run in runs]) / scatter < 2  # 16 seeds fix the scatter to 20%


@pytest.mark.parametrize(
    ("alpha", "optimizer"),
    [(1e4, Optimizer(temperature=1)), (2, Optimizer(batches=theory.Batches("fresh", fraction=1e-3)))],
)
def test_a_population_that_could_not_hold_the_noise_is_refused(alpha, optimizer):
    with pytest.raises(ValueError, match="samples = 4096 is too few"):
        solve(PhaseRetrieval(alpha), optimizer, steps=2)


def test_a_store_repeats_a_run(tmp_path):
    first, stored, again = (solve(*RETRIEVAL, m0=0.2, steps=2, store=store) for store in (None, tmp_path, tmp_path))
    assert first.to_xarray().identical(stored.to_xarray())
    assert first.to_xarray().identical(again.to_xarray())


@pytest.mark.parametrize(
    ("model", "optimizer", "check_step", "words"),
    [
        (PhaseRetrieval(4), Optimizer(0.1), True, "oscillates"),
        (PhaseRetrieval(4), Optimizer(0.1), False, "rarest samples diverge"),
        (SingleIndex(4, loss="(h - y)**2/2"), Optimizer(0.3), True, "oscillates"),
        (SingleIndex(4, loss="exp(h) - y*h"), Optimizer(5.0, constraint="soft"), False, "diverges"),
    ],
)
def test_a_step_that_is_too_long_raises(model, optimizer, check_step, words):
    with pytest.raises(SolverError, match=words):
        solve(model, optimizer, m0=0.2, steps=40, check_step=check_step)


def test_an_escape_that_only_noise_can_start_raises():
    # There is no symmetry to hold m = 0, but the signal's mean pull E[z y] vanishes.
    model = SingleIndex(30, loss="(tanh(h)**2 - y)**2 + 0.01*h*y", label="tanh(z)**2 + 0.01*(z**3 - 3*z)")
    with pytest.raises(SolverError, match="noise decides"):
        solve(model, Optimizer(0.03), steps=40)


@pytest.mark.parametrize(
    ("model", "keywords", "words"),
    [
        (RETRIEVAL[0], {"tol": 1e-3}, "^tol is only"),
        (RETRIEVAL[0], {"checkpoint": "run.npz"}, "^checkpoint is only"),
        (RETRIEVAL[0], {"samples": 10}, "^samples must"),
        (RETRIEVAL[0], {"m0": 1e-300}, "^m0 must"),
        (RETRIEVAL[0], {"steps": 10**9}, "GB"),
        (SingleIndex(4, loss="(abs(h) - abs(y))**2"), {"m0": 1e-9}, "slope may jump"),
        (theory.MixedSpin({3: 1}), {"seed": 0}, "^seed is only"),
        (theory.MixedSpin({3: 1}), {"samples": 2000}, "^samples is only"),
        (theory.MixedSpin({3: 1}), {"n_jobs": 2}, "^n_jobs is only"),
        ("phase retrieval", {}, "^model must"),
    ],
)
def test_a_bad_or_idle_argument_is_named(model, keywords, words):
    with pytest.raises(ValueError, match=words):
        theory.solve_discrete(model, Optimizer(0.01), **{"steps": 2} | keywords)

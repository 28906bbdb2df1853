"""Runs of an optimizer on strips, against its exact recursion and against closed forms at a million steps."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

import theory
from theory import Batches, MixedSpin, Optimizer, SolverError, SpikedMatrixTensor, solve_discrete
from theory.dmft.collocation.sums import quadrature
from theory.runtime.jit.compiled import kernel
from theory.runtime.jit.lanes import store

SPIKED = SpikedMatrixTensor.from_snr(3, snr=2.5, deltap=1.0)
CASES = {
    "escape": (SPIKED, Optimizer(0.1, temperature=0.3), -1e-4),
    "heavy ball": (SPIKED, Optimizer(0.04, momentum=0.6, constraint="plain"), 1e-3),
    "persistent": (SPIKED, Optimizer(0.05, batches=Batches("persistent", fraction=0.5, keep=0.8)), 0.0),
    "soft Nesterov": (SPIKED, Optimizer(0.02, momentum=0.5, nesterov=True, constraint="soft", temperature=0.1), 0.01),
    "high power": (MixedSpin({20: 0.5}), Optimizer(0.01), 0.0),
    "long plain step": (SPIKED, Optimizer(5.0, constraint="plain"), 0.1),
    "field": (MixedSpin({3: 5e5}, {1: 300.0}), Optimizer(1e-4), -0.5),
    "schedule": (
        SPIKED,
        Optimizer(lambda t: 0.1 if t < 250 and t != 77 else 0.04, temperature=lambda t: 0.99**t),
        1e-3,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_strips_follow_the_exact_recursion(case, tmp_path):
    model, optimizer, m0 = CASES[case]
    run = solve_discrete(model, optimizer, m0=m0, steps=400, checkpoint=tmp_path / "run.npz")
    exact, unit = solve_discrete(model, optimizer, m0=m0, steps=400), math.sqrt(model.Q(1.0))
    assert run.history.z.size < 400  # the nodes in time
    for name, scale in {"t": 1, "m": 1, "cosine": 1, "energy": unit, "mu": unit, "multiplier": unit}.items():
        np.testing.assert_allclose(getattr(run, name), getattr(exact, name), rtol=0, atol=3e-6 * scale, err_msg=name)
    np.testing.assert_allclose(run.C[::7, ::11], exact.C[::7, ::11], rtol=0, atol=1e-5)
    np.testing.assert_allclose(run.chi[::7, ::11], exact.chi[::7, ::11], rtol=0, atol=1e-5 / unit)


def test_a_million_steps_on_a_matrix_are_its_power_iteration():
    # The plain rule gives x_t ∝ (1 + ηJ)^t x_0, for J with the semicircle law on [−2, 2].
    step, angles = 1e-3, np.pi * np.arange(1, 4000) / 4000
    run = solve_discrete(MixedSpin({2: 0.5}), Optimizer(step, constraint="plain"), steps=10**6)

    def log_moment(n):
        return logsumexp(n * np.log1p(2 * step * np.cos(angles)), b=np.sin(angles) ** 2)

    for t, s in (10**6, 0), (10**6, 654_321), (10**6, 999_990), (5_000, 17):
        exact = math.exp(log_moment(t + s) - (log_moment(2 * t) + log_moment(2 * s)) / 2)
        assert run.C[t, s] == run.C[s, t] == pytest.approx(exact, abs=1e-6)
    energy = (1 - math.exp(log_moment(2 * 10**6 + 1) - log_moment(2 * 10**6))) / (2 * step)
    assert run.energy[-1] == pytest.approx(energy, abs=1e-6)
    with pytest.raises(ValueError, match="index fewer"):
        np.asarray(run.C)
    assert run.to_xarray()["C"].size <= 200**2


def test_a_checkpoint_goes_on_and_refuses_another_run(tmp_path):
    keywords = {"m0": 0.01, "checkpoint": tmp_path / "run.npz", "tol": 1e-5}
    first = solve_discrete(SPIKED, Optimizer(0.05), steps=100, **keywords)
    longer = solve_discrete(SPIKED, Optimizer(0.05), steps=200, **keywords)
    np.testing.assert_array_equal(longer.m[:101], first.m)
    np.testing.assert_allclose(longer.m, solve_discrete(SPIKED, Optimizer(0.05), m0=0.01, steps=200).m, atol=1e-5)
    np.testing.assert_array_equal(theory.load(tmp_path / "run.npz").C[-1], longer.C[200])
    np.testing.assert_array_equal(2 * first.C.diagonal(), np.diag(first.C + first.C.T))
    with pytest.raises(ValueError, match="another step"):
        solve_discrete(SPIKED, Optimizer(lambda t: 0.05 if t < 50 else 0.04), steps=200, **keywords)
    with pytest.raises(ValueError, match=r"^checkpoint must be left out"):
        solve_discrete(SPIKED, Optimizer(0.05, batches=Batches("cyclic")), steps=200, **keywords)


def test_a_step_that_only_the_recovered_state_cannot_bear_is_refused():
    # The glass has μ + 2√Q″(1) = 4√8 = 11.3, and the recovered state 13.1.
    model = SpikedMatrixTensor.from_snr(3, snr=6.0, deltap=1.0)
    with pytest.raises(SolverError, match="oscillates") as error:
        solve_discrete(model, Optimizer(0.165), m0=1e-100, steps=20_000, tol=1e-4)
    assert error.value.solution.m[-1] > 0.1


@pytest.mark.parametrize(
    ("optimizer", "keywords", "words"),
    [
        (Optimizer(0.01, momentum="t/(t+3)"), {}, "The exact recursion"),
        (Optimizer(lambda t: 0.01 * (1 + t % 2)), {}, "The exact recursion"),
        (Optimizer(), {"tol": 0}, "The exact recursion"),
        (Optimizer(), {"tol": 0.5}, "tol must"),
    ],
)
def test_what_cannot_be_long_is_refused(optimizer, keywords, words):
    with pytest.raises(ValueError, match=words):
        solve_discrete(SPIKED, optimizer, steps=300_000, **keywords)


@kernel
def sum_rule(length, out):
    points, weights = quadrature(1, length)
    store(out, 0, points)
    store(out, 1, weights)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(1, 300) | st.integers(1, 10**5), st.integers(0, 15))
def test_a_rule_for_sums_is_exact_to_the_degree_fifteen(length, degree):
    sum_rule(float(length), rule := np.empty((2, 8)))
    assert rule[1] @ rule[0] ** degree == pytest.approx(
        ((np.arange(length) / length) ** degree).sum(), rel=1e-10, abs=1e-14
    )

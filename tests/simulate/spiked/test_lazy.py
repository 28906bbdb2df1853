"""Long lazy descents, which leave out the directions that do not matter."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simulate
import theory
from simulate.spiked import lazy_sizes
from simulate.spiked.cubic import CubicAlongPath
from simulate.spiked.lazy import LazySpace
from simulate.tensor import PackedTensor, weigh
from theory import Batches, MixedSpin, Optimizer, SpikedMatrixTensor
from theory.step_check import moves

MODEL = SpikedMatrixTensor.from_snr(3, snr=2.6, deltap=1.0)


@pytest.mark.parametrize(
    ("model", "optimizer", "steps"),
    [
        (MixedSpin({3: 0.5e6}), Optimizer(2e-4), 400),
        (MixedSpin({2: 0.5, 4: 0.25}, signal={1: 0.1}), Optimizer(lambda t: 0.02 + 0.02 * (t > 50)), 210),
        (MODEL, Optimizer(0.01, momentum=0.7, nesterov=True, constraint="soft"), 300),
    ],
)
def test_a_long_descent_follows_the_theory(model, optimizer, steps):
    runs = simulate.descend(model, optimizer, N=10**15, m0=0.01, steps=steps, seed=0)
    exact = theory.solve_discrete(model, optimizer, m0=0.01, steps=steps)
    assert runs.tolerance == pytest.approx(1e-8 * steps)
    assert runs.energy[0] == pytest.approx(exact.energy, abs=2e-5 * math.sqrt(model.Q(1.0, 1)))
    assert runs.m[0] == pytest.approx(exact.m, abs=2e-5)


def test_an_overlap_far_below_the_tolerance_grows_at_the_right_rate_in_few_directions():
    optimizer, N, m0 = Optimizer(0.1), 10**20, 1e-7
    size = lazy_sizes.LazySize(queries=900, directions=10, tolerance=1e-4)  # it must grow its room many times
    space = LazySpace(MODEL, N, np.random.default_rng(0), optimizer, size)
    path = moves(MODEL, optimizer, space, m0 * space.signal + space.random, steps=900, check_step=True)
    m = [space.overlap(move.x) for move in path]
    exact = theory.solve_discrete(MODEL, optimizer, m0=m0, steps=900).m
    assert exact[-1] > 1e4 * m0
    assert m == pytest.approx(exact[1:], rel=0.01)
    assert space.d < 900 / 4


def test_the_response_is_as_good_as_the_tolerance():
    runs = simulate.descend(MODEL, Optimizer(0.05), N=10**15, m0=0.3, steps=60, response_from=5, tolerance=1e-3, seed=0)
    assert runs.chi[0] == pytest.approx(simulate.prediction(runs)["chi"], abs=2e-3)


def test_short_or_noisy_runs_are_exact_by_default():
    for optimizer, steps in (Optimizer(0.1), 200), (Optimizer(0.1, temperature=lambda t: 0.1 * (t == 3)), 210):
        assert simulate.descend(MODEL, optimizer, N=20, steps=steps, method="lazy", seed=0).tolerance == 0


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"tolerance": 0.1}, "tolerance must"),
        ({"tolerance": 1e-5, "method": "dense", "N": 20}, "would be ignored"),
        ({"tolerance": 1e-5, "optimizer": Optimizer(temperature=0.1)}, "would be ignored"),
        ({"tolerance": 1e-5, "optimizer": Optimizer(batches=Batches("fresh"))}, "cannot serve batches"),
        ({"steps": 1500, "optimizer": Optimizer(temperature=0.1)}, "1503 directions, and its limit of 8 GB"),
        ({"steps": 10**5}, "limit of 8 GB"),
        ({"steps": 10**12, "optimizer": Optimizer(lambda t: 1 / 0)}, "GB"),
    ],
)
def test_refusals(keywords, words):
    with pytest.raises(ValueError, match=words):
        simulate.descend(**{"model": MODEL, "optimizer": Optimizer(0.1), "N": 10**12} | keywords)


def test_a_run_that_outgrows_its_limit_is_refused(monkeypatch):
    for module in "lazy", "lazy_sizes":
        monkeypatch.setattr(f"simulate.spiked.{module}.most_directions", lambda *orders: 12)
    size = lazy_sizes.LazySize(queries=50, directions=10, tolerance=1e-6)
    space = LazySpace(MODEL, 10**6, np.random.default_rng(0), Optimizer(0.1), size)
    with pytest.raises(ValueError, match="needs 13 directions"):
        list(moves(MODEL, Optimizer(0.1), space, space.random, steps=50, check_step=True))


@settings(max_examples=10)
@given(seed=st.integers(0, 1000), d=st.integers(5, 20))
def test_the_hessians_of_a_cubic_give_its_gradient_as_it_grows(seed, d):
    rng, tensor = np.random.default_rng(seed), PackedTensor(3, d + 1, float)
    weigh(rng.standard_normal(out=tensor.c), 3, (0, d + 1), np.ones(d + 1), 0.5)
    cubic, (u, v) = CubicAlongPath(tensor, limit=1e-10), rng.standard_normal((2, d))
    cubic.gradient(u), cubic.gradient(v), cubic.extend(d)
    y = np.append(2 * u - v, 0) + 1e-6 * rng.uniform(-1, 1, d + 1)
    assert cubic.gradient(y) == pytest.approx(tensor.gradient(y), abs=1e-9)
    assert cubic.count == 2


def test_the_time_to_a_level_lies_between_two_steps():
    runs = simulate.descend(MODEL, Optimizer(0.5), N=10, steps=2, trials=6, check_step=False, seed=0)
    nan = math.nan
    rows = [[0, 0.4, 0.8], [0.2, -0.8, 0], [0.5, 0, 0], [0, 0.1, 0.49], [0, nan, 0.9], [0, 1, nan]]
    np.testing.assert_allclose(replace(runs, cosine=np.array(rows)).time_to(0.5), [0.625, 0.35, 0, math.inf, nan, 0.25])
    for level in 0, 1, nan, "half", [0.5]:
        with pytest.raises(ValueError, match="level must"):
            runs.time_to(level)

import math

import numpy as np
import pytest
from known_values import DISCRETE

from theory.single_index.hessian import Law, bbp_threshold, spectrum
from theory.single_index.loss import Loss


def test_the_thresholds_of_a_random_start():
    for case in DISCRETE["phase_retrieval"]:
        a0, alpha = case["parameters"]["a0"], case["values"]["alpha_bbp_at_random_start"]
        assert bbp_threshold(a0=a0) == pytest.approx(alpha, abs=1e-6)
        assert spectrum(Law.random_start(), alpha, a0=a0).strength == pytest.approx(1, abs=1e-5)
    sample = Law(*np.random.default_rng(0).standard_normal((2, 200_000)))
    assert bbp_threshold(sample, a0=0.1) == pytest.approx(2.167, rel=0.03)


def test_a_large_a0_has_the_threshold_a0_over_2():
    # The bulk then ends at g = 1/4, where u → (3h² − y²)/a0 and α = 1/E[u (1 − y²)] = a0/2.
    assert bbp_threshold(a0=1e5) == pytest.approx(5e4, rel=1e-3)


def test_the_outlier_at_an_overlap_is_that_of_a_real_hessian():
    N, alpha, m, loss = 400, 30, 0.6, Loss(1.0)
    inputs = np.random.default_rng(0).standard_normal((alpha * N, N))  # w is the first axis
    h, tangent = inputs[:, 0], inputs[:, 1:]
    y = m * h + math.sqrt(1 - m * m) * tangent[:, 0]
    values, vectors = np.linalg.eigh((tangent.T * loss.curvature(h, y)) @ tangent / N)
    found = spectrum(Law(y, h, loss=loss, alpha=alpha, m=m))
    gap = found.lower_edge - found.outlier
    assert found.outlier == pytest.approx(values[0] - h @ loss.slope(h, y) / N, abs=0.15 * gap)
    assert found.outlier_overlap == pytest.approx((1 - m * m) * vectors[0, 0] ** 2, abs=0.04)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (bbp_threshold, "a0 must be given"),
        (lambda: spectrum(Law.random_start(), 10), "a0 must be given"),
        (lambda: spectrum(Law.random_start(), a0=1), "alpha must be given"),
        (lambda: bbp_threshold(0.01), "law must"),
        (lambda: Law([1], [0], loss=0.1), "loss must"),
        (lambda: Law([1], [0], m=1), "m must"),
        (lambda: Law([1], [0], unbounded="no"), "unbounded must"),
    ],
)
def test_what_is_missing_or_wrong_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()

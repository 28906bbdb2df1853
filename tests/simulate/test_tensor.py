import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulate import tensor
from simulate.tensor import PackedTensor, storage, weigh


def packed(full, dtype):
    result = PackedTensor(full.ndim, len(full), dtype)
    result.c[:] = 1
    weigh(result.c, full.ndim, (0, len(full)), np.ones(len(full)), 1.0, full.ravel())
    return result


@given(st.integers(2, 5), st.integers(1, 37), st.sampled_from([np.float32, np.float64]), st.integers(0, 5))
def test_gradient_and_hessian_are_those_of_the_full_array(order, size, dtype, unused):
    rng, size = np.random.default_rng(size), min(size, {4: 19, 5: 10}.get(order, size))
    noise = rng.standard_normal((size + unused * (order < 4),) * order)
    full = sum(noise.transpose(axes) for axes in permutations(range(order))) / math.factorial(order)
    x, matrix = rng.standard_normal(size), full[(slice(size),) * order]
    for _ in range(order - 2):
        matrix = matrix @ x
    ours, slack = packed(full, dtype), 3e3 * np.finfo(dtype).eps * abs(matrix).max()
    np.testing.assert_allclose(ours.gradient(x), order * matrix @ x, atol=slack)
    np.testing.assert_allclose(ours.hessian(x), order * (order - 1) * matrix, atol=slack)
    assert ours.c.nbytes <= storage(order, len(full), dtype)


@pytest.mark.parametrize("order", [2, 3])
def test_threads_change_no_digit(order, monkeypatch):
    rng, ours = np.random.default_rng(0), PackedTensor(order, 70, np.float32)
    rng.random(dtype=np.float32, out=ours.c)
    weigh(ours.c, order, (0, 70), np.ones(70), 0.5)
    x = rng.standard_normal(70)
    whole = ours.gradient(x)
    monkeypatch.setattr(tensor, "CHUNK", 13)
    assert len(ours.chunks(70)) > 10
    assert (ours.gradient(x, threads=3) == ours.gradient(x)).all()
    np.testing.assert_allclose(ours.gradient(x), whole, atol=1e-3)

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simulate
import theory
from theory.runtime import checks

MODEL, OPTIMIZER = theory.SpikedMatrixTensor(3, delta2=0.5, deltap=1), theory.Optimizer(0.1)


@given(st.integers(309, 6000), st.sampled_from([1, -1]))
def test_a_number_beyond_every_float_is_refused_by_name_and_briefly(digits, sign):
    huge = sign * 10**digits
    for value in huge, [1, huge], Fraction(huge, 1):
        with pytest.raises(ValueError, match=r"^size must be .{,150}$"):
            checks.numbers("size", value, infinite=True)
    with pytest.raises(ValueError, match=rf"^size must be an integer .*, not -?1\.00e\+{digits}\.$"):
        checks.integer("size", huge, least=0)


def test_large_integers_are_numbers_and_ragged_lists_are_not():
    assert checks.numbers("x", [10**20, Fraction(1, 2)]).tolist() == [1e20, 0.5]
    for value in [[1], [1, 2]], True, [None, 1], "1":
        with pytest.raises(ValueError, match="x must be a real number"):
            checks.numbers("x", value)


@pytest.mark.parametrize("huge", [2**53, 2**63, 10**200, 10**5000], ids=["2^53", "2^63", "1e200", "1e5000"])
@pytest.mark.parametrize(
    "call",
    [
        lambda n: theory.solve_discrete(MODEL, OPTIMIZER, steps=n),
        lambda n: theory.state_evolution(MODEL, steps=n),
        lambda n: theory.sweep(abs, {"x": [1]}, n_jobs=n),
        lambda n: simulate.descend(MODEL, OPTIMIZER, N=10, m0=0.3, steps=n),
        lambda n: simulate.descend(MODEL, OPTIMIZER, N=10, m0=0.3, steps=2, trials=n),
        lambda n: simulate.amp(MODEL, N=10, m0=0.3, steps=n),
        lambda n: simulate.halting.cg(10, trials=n),
    ],
)
def test_a_huge_count_is_refused(call, huge):
    with pytest.raises(ValueError, match=r"steps|n_jobs|trials"):
        call(huge)


def test_a_seed_may_be_large(tmp_path):
    seed = np.random.SeedSequence(10**200).entropy
    simulate.halting.cg(10, trials=2, seed=seed).save(tmp_path / "times.npz")
    assert simulate.load(tmp_path / "times.npz").seed == 10**200


def test_a_value_just_beyond_its_bound_is_not_shown_as_the_bound():
    with pytest.raises(ValueError, match=r"at most 0\.01, not 0\.010000000000000002\."):
        checks.number("tol", 0.1**2, most=0.01)

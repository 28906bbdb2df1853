"""Halving from 1 falls below 0.01 in seven steps, in every trial."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pytest
from scipy import stats

import simulate
from simulate import halting


def halving(problem, x0=None):
    x = problem if x0 is None else x0
    while True:
        yield x[0]
        x[0] /= 2


@dataclass
class Start:
    x: np.ndarray

    def __call__(self, rng):
        return self.x


def nothing(rng):
    return None


def times(algorithm, ensemble, trials=4, **settings):
    return halting.experiment(algorithm, ensemble, eps=0.01, trials=trials, seed=0, **settings).times.tolist()


@pytest.mark.parametrize("start", [lambda: np.ones(1), lambda: [1.0], lambda: {0: 1.0}])
def test_no_trial_sees_what_another_did_to_its_start(start):
    x0 = start()
    assert times(halving, nothing, x0=x0) == [7] * 4
    assert times(partial(halving, x0=x0), nothing) == [7] * 4
    assert times(lambda problem, x=x0: halving(x), nothing) == [7] * 4
    assert times(halving, Start(x0)) == [7] * 4
    assert times(halving, lambda rng: x0) == [7] * 4
    assert times(halving, lambda rng, load=cache(start): load()) == [7] * 4  # noqa: B008
    assert times(lambda problem: halving(problem[0]), lambda rng: (x0, (n for n in "uncopyable"), np)) == [7] * 4
    assert x0[0] == 1


def test_a_view_of_shared_data_is_copied_and_a_fresh_problem_is_not():
    table = np.ones((2, 1))
    assert times(halving, lambda rng: table[rng.integers(2)]) == [7] * 4

    def linked(rng):
        x = np.ones(2)
        return x, x[:1]

    def through_the_view(problem):
        return (problem[1][0] for _ in halving(problem[0]))

    assert times(through_the_view, linked, max_steps=9) == [7] * 4


def test_an_algorithm_that_changes_an_array_of_its_own_is_refused():
    class Algorithm:
        x0 = np.ones(1)

        def __call__(self, problem):
            return halving(self.x0)

    x0, config = np.ones(1), Start(np.ones(1))
    for algorithm in lambda problem: halving(x0), lambda problem: halving(config.x), Algorithm():
        with pytest.raises(ValueError, match=r"^algorithm holds an array of shape \(1,\) that a call changes in place"):
            times(algorithm, nothing)


def test_two_methods_keep_their_one_object():
    class Both:
        def draw(self, rng):
            self.x = [1.0]

        def run(self, problem):
            return halving(self.x)

    both = Both()
    assert times(both.run, both.draw) == [7] * 4


def test_a_copied_problem_keeps_its_random_streams():
    shared = [stats.uniform()]

    def drawing(problem):
        rng, (law,) = problem
        yield 0.0, rng.random() + 10 * round(1e6 * law.rvs())

    drawn = halting.experiment(drawing, lambda rng: (rng, shared), eps=1, trials=3, seed=5).accuracy
    expected = [np.random.default_rng(np.random.SeedSequence(5, spawn_key=(n,))).random() for n in range(3)]
    assert drawn % 10 == pytest.approx(expected, abs=1e-8)
    assert np.unique(drawn // 10).size == 3


def test_a_store_tells_options_apart_and_the_result_opens(tmp_path):
    def scaled(problem, f, start):
        return map(f, halving(start.x))

    for f, expected in (lambda x: x, 7), (lambda x: x / 4, 5), (lambda x: x, 7):
        result = halting.experiment(
            scaled, nothing, eps=0.01, trials=2, seed=0, store=tmp_path, key="v1", f=f, start=Start(np.ones(1))
        )
        assert result.times.tolist() == [expected] * 2
    assert len(list(tmp_path.iterdir())) == 2
    result.save(tmp_path / "times.npz")
    assert simulate.load(tmp_path / "times.npz").settings["options"] == {"f": "<lambda>", "start": "Start"}

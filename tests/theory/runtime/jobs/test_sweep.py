import csv
import math
import os
import threading
from collections import namedtuple
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial

import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import simulate
import theory

GRID = {"x": np.array([4.0, -1.0, 9.0]), "scale": [1, 2], "word": "=fixed"}


def roots(x, scale, word):
    return {"root": scale * math.sqrt(x), "pair": np.array([x, scale]), "word": word, "turned": 1j * x}


@given(st.lists(st.lists(st.integers(-9, 9), min_size=1, max_size=4), min_size=3, max_size=3))
def test_each_value_lands_on_its_own_point(axes):
    found = theory.sweep(lambda a, b, c: a + 100 * b + 10**4 * c, dict(zip("abc", axes, strict=True)))
    a, b, c = np.meshgrid(*axes, indexing="ij")
    np.testing.assert_array_equal(found.array(), a + 100 * b + 10**4 * c)


@pytest.mark.parametrize(
    "value",
    [
        pd.DataFrame({"a": [1, 2], "b": [3, 4]}),
        pd.Series([1, 2]),
        pd.Series([1, 2]).to_xarray(),
        sparse.eye_array(2),
        namedtuple("Pair", "a b")(1, 2),
        bytearray(b"ab"),
        np.array(1.0),
        {"a": 1},
    ],
    ids=lambda value: type(value).__name__,
)
def test_only_a_list_a_tuple_a_range_or_an_array_is_an_axis(value):
    axes = {"a": [1, 2], "b": (1,), "c": range(3), "d": np.ones((1, 5))}
    found = theory.sweep(lambda fixed, **point: type(fixed), axes | {"fixed": value})
    assert (found.shape, set(found.values)) == ((2, 1, 3, 1), {type(value)})


def test_a_failed_point_keeps_its_place_and_its_message_in_every_form(tmp_path):
    theory.sweep(roots, GRID).save(tmp_path / "sweep.npz")
    found = theory.load(tmp_path / "sweep.npz")
    np.testing.assert_array_equal(found.array("root"), [[2, 4], [np.nan, np.nan], [3, 6]])
    assert found.array("pair")[2].tolist() == [[9, 1], [9, 2]]
    assert (found.array("word")[:, 0].tolist(), found.array("turned")[0, 0]) == (["=fixed", "", "=fixed"], 4j)
    assert [message.split(":")[0] for message in found.failures[:, 1]] == ["", "ValueError", ""]
    assert "2 failed" in repr(found)
    found.to_csv(tmp_path / "sweep.csv")
    rows = list(csv.reader((tmp_path / "sweep.csv").read_text().splitlines()))
    assert rows[0] == ["x", "scale", "root", "pair[0]", "pair[1]", "word", "turned", "failure"]
    assert rows[2] == ["4.0", "2", "4.0", "4.0", "2.0", "'=fixed", "4j", ""]
    assert rows[3][:3] == ["-1.0", "1", "nan"]


def test_results_and_models_can_be_values_and_parameters(tmp_path):
    grid = {"model": [theory.MixedSpin({3: 1.0}), theory.MixedSpin({4: 1.0})]}
    for _ in "computed", "stored":
        found = theory.sweep(theory.energies, grid, store=tmp_path, key="v1")
        assert found.array("threshold") == pytest.approx([-2 * math.sqrt(2 / 3), -math.sqrt(3)])
    with pytest.raises(ValueError, match="ground_state"):
        found.array()


def test_stored_work_serves_only_the_same_function_key_and_point(tmp_path, capsys):
    def power(n, x):
        print(x, end="")
        return x**n

    def run(n, xs, key="v1"):
        values = theory.sweep(partial(power, n), {"x": xs}, store=tmp_path, key=key).array().tolist()
        return values, capsys.readouterr().out

    assert (run(2, [2, 3]), run(2, [4, 3, 2])) == (([4, 9], "23"), ([16, 9, 4], "4"))
    assert (run(3, [2]), run(2, [2], "v2")) == (([8], "2"), ([4], "2"))


def test_a_function_may_keep_a_log_and_a_cache():
    calls, known = [], {}

    def double(x):
        calls.append(x)
        return known.setdefault(x, 2 * x)

    assert (theory.sweep(double, {"x": [1, 2, 1]}).values, calls) == ((2, 4, 2), [1, 2, 1])


class Scaled:
    def __init__(self, a):
        self.a = a

    def __call__(self, q):
        return self.a * q


def class_with(a):
    class Local:
        def __call__(self, q):
            return a * q

    return Local()


@pytest.mark.parametrize(
    "make",
    [
        lambda a: theory.SpikedMatrixTensor.from_snr(3, snr=a, deltap=1.0).Q,
        lambda a: lambda q: a * q,
        lambda a: lambda q, a=a: a * q,
        lambda a: lambda q, *, a=a: a * q,
        lambda a: (lambda q: 3 * q) if a == 3 else (lambda q: 4 * q),
        lambda a: eval("lambda q: a * q", {"a": a}),
        lambda a: np.vectorize(lambda q: a * q, otypes=[float]),
        lambda a: cache(lambda q: a * q),
        lambda a: partial(lambda f, q: f(q), lambda q: a * q),
        lambda a: Scaled(np.ma.array([1.0, 1.0], mask=[0, a == 3])),
        Scaled,
        class_with,
    ],
)
def test_a_store_tells_functions_of_one_name_apart(tmp_path, make):
    for a in 3, 4, 3:
        function = make(a)
        for _ in range(2):
            found = theory.sweep(function, {"q": [0.5]}, store=tmp_path, key="v1").array()[0]
            np.testing.assert_array_equal(found, np.ma.filled(function(0.5), np.nan))
    assert len(list(tmp_path.iterdir())) == 2


def test_a_function_that_cannot_be_looked_into_is_computed_again(tmp_path):
    for a in 3, 4:
        function = Scaled(a)
        function.lock = threading.Lock()
        with pytest.warns(UserWarning, match="cannot resume"):
            assert theory.sweep(function, {"q": [1]}, store=tmp_path, key="v1").values == (a,)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_no_point_sees_what_another_did_to_the_arguments(n_jobs):
    def add(own, a, row, fixed):
        for array in own, row, fixed["x"]:
            array += a
        return own[0], row[0], fixed["x"][0]

    grid = {"a": [1, 2, 3], "row": np.zeros((1, 2)), "fixed": [{"x": np.zeros(n)} for n in (2, 200_000)]}
    found = theory.sweep(partial(add, np.zeros(1)), grid, n_jobs=n_jobs)
    assert found.array()[:, 0, 0].tolist() == [[1] * 3, [2] * 3, [3] * 3]
    assert all("read-only" in message for message in found.failures[:, 0, 1])
    found = theory.sweep(partial(add, np.zeros(1)), grid | {"fixed": grid["fixed"][0]}, n_jobs=n_jobs)
    assert found.array(2).ravel().tolist() == [1, 2, 3]


def test_a_large_fixed_array_is_not_copied():
    large = np.zeros(200_000)
    found = theory.sweep(lambda n, fixed: np.shares_memory(fixed["x"], large), {"n": [1], "fixed": {"x": large}})
    assert found.values == (True,)
    assert large.flags.writeable


def test_resumed_and_loaded_values_are_the_fresh_ones(tmp_path):
    def point(x):
        masked = np.ma.masked_greater([1, 2], x[0])
        return {"masked": masked, "list": [masked[1], 7], "single": np.float32(0.1), "pid": [os.getpid()]}

    def seen(found):
        found.to_csv(tmp_path / "sweep.csv")
        np.testing.assert_array_equal(found.array("masked"), [[1, np.nan], [1, 2]])
        np.testing.assert_array_equal(found.array("list"), [[np.nan, 7], [2, 7]])
        return repr(found), [*map(type, found.values[1].values())], (tmp_path / "sweep.csv").read_text()

    fresh, resumed = (
        theory.sweep(point, {"x": np.array([[4, 1], [7, 2]]) / 3}, store=tmp_path, key="v1") for _ in "12"
    )
    fresh.save(tmp_path / "sweep.npz")
    assert seen(fresh) == seen(resumed) == seen(theory.load(tmp_path / "sweep.npz"))
    assert f'"{[4 / 3, 1 / 3]}",1,nan,nan,7' in seen(fresh)[2]


def test_a_sweep_of_simulations_is_stored_and_saved(tmp_path):
    def run():
        grid = {"N": 10, "M": [12, 14], "trials": 10, "seed": 0}
        return theory.sweep(simulate.halting.cg, grid, store=tmp_path / "store", key="v1")

    run().save(tmp_path / "sweep.npz")
    pieces = {path.stat().st_ino for path in tmp_path.glob("store/*")}
    for found in run(), simulate.load(tmp_path / "sweep.npz"):
        np.testing.assert_array_equal(found.array("times")[1], simulate.halting.cg(10, 14, trials=10, seed=0).times)
    assert {path.stat().st_ino for path in tmp_path.glob("store/*")} == pieces
    with pytest.raises(ValueError, match="another package's load"):
        theory.load(tmp_path / "sweep.npz")


def array_of(values, *names):
    return theory.sweep(lambda n: values[n], {"n": range(len(values))}).array(*names)


@pytest.mark.parametrize(
    ("values", "names", "expected"),
    [
        ([mpmath.mpf(0.5), Fraction(1, 4), None, 10**30], (), [0.5, 0.25, np.nan, 1e30]),
        ([[1, None], None], (), [[1, np.nan], [np.nan, np.nan]]),
        ([{"a": {"b": 1}}, None], ("a", "b"), [1, np.nan]),
        ([namedtuple("Pair", "a b")(1, 2)], (0,), [1]),
        ([{"a": 1, "b": 2}, {"b": 4, "a": 3}], (0,), [1, 3]),
        ([(1, 2)], (np.int64(1),), [2]),
    ],
)
def test_any_kind_of_number_makes_an_array(values, names, expected):
    np.testing.assert_array_equal(array_of(values, *names), expected)


@pytest.mark.parametrize(
    ("values", "names", "words"),
    [
        ([1.0, "none"], (), "mix text and numbers"),
        ([(1.0, "none")], (), "mix text and numbers"),
        ([{"a": {"b": 1}}], ("a",), "not a dict with the parts 'b'"),
        ([{1: 5}], (0,), "has no 0"),
        ([[1], [1, 2]], (), "differ in shape"),
    ],
)
def test_values_that_make_no_array_are_refused(values, names, words):
    with pytest.raises(ValueError, match=words):
        array_of(values, *names)


@dataclass
class Own:
    x: float


@pytest.mark.parametrize(
    ("function", "grid", "key", "words"),
    [
        (Own, {"x": [1]}, None, "key must name"),
        (Own, {"x": [1]}, "v1", "Own cannot be stored"),
        (lambda x: print, {"x": [1]}, "v1", "cannot be stored"),
        (Own, {"x": []}, "v1", "from 1 to"),
        (Own, {"x": {1, 2}}, "v1", "in order"),
        (Own, {"x": range(10**200)}, "v1", "points"),
        (Own, {"x": iter([1, 2])}, "v1", "in order"),
        (Own, [1, 2], "v1", "grid must map"),
        (Own, {"x": range(10**5), "y": range(10**5)}, "v1", "points"),
    ],
)
def test_bad_sweeps_are_refused_and_store_nothing(tmp_path, function, grid, key, words):
    with pytest.raises(ValueError, match=words):
        theory.sweep(function, grid, store=tmp_path, key=key)
    assert not list(tmp_path.iterdir())


def test_a_sweep_in_which_everything_failed_gives_no_array():
    with pytest.raises(theory.SolverError, match="unexpected keyword"):
        theory.sweep(Own, {"y": [1]}).array()

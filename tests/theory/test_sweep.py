import csv
import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import theory

GRID = {"x": np.array([4.0, -1.0, 9.0]), "scale": [1, 2], "word": "=fixed"}


def roots(x, scale, word):
    return {"root": scale * math.sqrt(x), "pair": np.array([x, scale]), "word": word, "turned": 1j * x}


@given(st.lists(st.lists(st.integers(-9, 9), min_size=1, max_size=4), min_size=3, max_size=3))
def test_each_value_lands_on_its_own_point(axes):
    found = theory.sweep(lambda a, b, c: a + 100 * b + 10**4 * c, dict(zip("abc", axes, strict=True)))
    a, b, c = np.meshgrid(*axes, indexing="ij")
    np.testing.assert_array_equal(found.array(), a + 100 * b + 10**4 * c)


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


def test_stored_work_serves_only_the_same_function_key_and_point(tmp_path):
    calls = []

    def power(n, x):
        calls.append(x)
        return x**n

    def run(n, xs, key="v1"):
        return theory.sweep(partial(power, n), {"x": xs}, store=tmp_path, key=key).array().tolist()

    assert (run(2, [2, 3]), run(2, [4, 3, 2]), calls) == ([4, 9], [16, 9, 4], [2, 3, 4])
    assert (run(3, [2]), run(2, [2], "v2"), calls[3:]) == ([8], [4], [2, 2])


@dataclass
class Own:
    x: float


@pytest.mark.parametrize(
    ("function", "grid", "key", "words"),
    [
        (Own, {"x": [1]}, None, "key must name"),
        (Own, {"x": [1]}, "v1", "Own cannot be stored"),
        (lambda x: print, {"x": [1]}, "v1", "cannot be stored"),
        (Own, {"x": []}, "v1", "it has 0"),
        (Own, {"x": {1, 2}}, "v1", "in order"),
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

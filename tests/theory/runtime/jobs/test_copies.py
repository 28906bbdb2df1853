"""No point of a sweep sees another's state or draws, and a store knows a function in any process."""

import itertools
import os
import random
import sys
import threading
from functools import cache, partial, reduce
from importlib import import_module
from types import SimpleNamespace

import cloudpickle
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import theory
from simulate import halting
from theory.runtime.jobs.processes import portable


class Holder:
    __slots__ = ("held", "lock")

    def __init__(self, held):
        self.lock, self.held = threading.Lock(), held

    def __call__(self, *args, **keywords):
        return 0


def in_class(held):
    return type("Local", (), {"held": held})()


def in_array(held):
    array = np.empty((), object)
    array[()] = held
    return array


GENERATORS = [
    lambda: np.random.default_rng(0),
    lambda: np.random.default_rng(0).normal,
    lambda: np.random.RandomState(0),
    lambda: np.random.PCG64(0),
    lambda: np.random.SeedSequence(0),
    lambda: random.Random(0),
    lambda: random.Random(0).random,
    lambda: stats.rv_discrete(values=([0, 1], [0.5, 0.5]), seed=0)(),
    lambda: stats.qmc.Halton(1, rng=0),
    lambda: (n for n in range(9)),
    itertools.count,
]
HIDINGS = [
    lambda x: {"a": [x]},
    lambda x: frozendict(a=(x,)),
    lambda x: SimpleNamespace(a=x),
    lambda x: partial(print, x),
    lambda x: lambda: x,
    lambda x: lambda a=x: a,
    lambda x: lambda *, a=x: a,
    lambda x: eval("lambda: lambda: a", {"a": x}),
    lambda x: cache(lambda: x),
    lambda x: Holder(x).__call__,
    Holder,
    in_class,
    in_array,
]


def assert_refused(hidden):
    with pytest.raises(ValueError, match=r"^function holds a generator"):
        theory.sweep(Holder(hidden), {"i": [0, 1]})
    with pytest.raises(ValueError, match=r"rng'\] holds a generator|axis in order"):
        theory.sweep(Holder(0), {"i": [0, 1], "rng": hidden})
    with pytest.raises(ValueError, match=r"^noise holds a generator"):
        halting.experiment(Holder(0), Holder(0), eps=1, noise=hidden)


def test_every_kind_of_shared_generator_is_refused_in_every_hiding_place():
    for generator in GENERATORS:
        assert_refused(generator())
        assert_refused(Holder(generator()))
    for hide in HIDINGS:
        assert_refused(hide(np.random.default_rng(0)))


@given(st.sampled_from(GENERATORS), st.lists(st.sampled_from(HIDINGS), max_size=4))
def test_a_shared_generator_is_refused_however_deep_it_lies(generator, hidings):
    assert_refused(reduce(lambda hidden, hide: hide(hidden), hidings, generator()))


def test_generators_may_make_an_axis_if_each_reaches_one_point():
    def draw(rng, i=0):
        return rng.random()

    found = theory.sweep(draw, {"rng": np.random.default_rng(0).spawn(3)})
    assert found.values == tuple(rng.random() for rng in np.random.default_rng(0).spawn(3))
    for grid in (
        {"rng": np.random.default_rng(0).spawn(2), "i": [0, 1]},
        {"rng": [np.random.default_rng(0), np.random.default_rng(0)]},
    ):
        with pytest.raises(ValueError, match="holds a generator"):
            theory.sweep(draw, grid)


def test_the_global_generators_are_never_copied():
    law, uniform = stats.norm(), random.random
    found = theory.sweep(lambda i, own: [law.rvs(), own.rvs(), uniform()], {"i": range(20), "own": law})
    assert np.unique(found.array()).size == 60
    with portable():
        sent = cloudpickle.dumps(lambda: (law.rvs(), uniform()))
    assert len({draw for _ in range(2) for draw in cloudpickle.loads(sent)()}) == 4
    assert cloudpickle.loads(cloudpickle.dumps(law)).random_state is not law.random_state  # as before the block


def test_state_beside_a_lock_is_copied_all_the_same():
    def grown(i, holder):
        holder.held.append(i)
        return len(holder.held)

    assert theory.sweep(grown, {"i": [0, 1], "holder": Holder([])}).values == (1, 1)


@pytest.mark.parametrize("size", [1, 200_000])
def test_a_change_to_an_array_that_is_no_argument_is_refused(tmp_path, size):
    start, nested = np.ones(size), {"x": [np.ones(size)]}
    for function, name in [
        (lambda i: start.fill(0), "start"),
        (lambda i: nested["x"][0].fill(0), "nested"),
        (lambda i, x=np.ones(size): x.fill(0), "a default"),  # noqa: B008
        (eval("lambda i: X.fill(0)", {"X": np.ones(size)}), "X"),
    ]:
        with pytest.raises(ValueError, match=f"changes {name} in place"):
            theory.sweep(function, {"i": [0, 1]}, store=tmp_path, key="v1")
    assert not list(tmp_path.iterdir())


def test_a_store_follows_the_users_modules(tmp_path, monkeypatch):
    (tmp_path / "own_settings.py").write_text("scale = 2\ndef offset(): return 0")
    (tmp_path / "own_work.py").write_text(
        "import own_settings\ndef helper(x): return own_settings.scale * x + own_settings.offset()\n"
        "def work(x): return helper(x)"
    )
    monkeypatch.syspath_prepend(tmp_path)
    work, settings = import_module("own_work").work, sys.modules["own_settings"]

    def run():
        return theory.sweep(work, {"x": [1, 2]}, store=tmp_path / "store", key="v1").values

    assert run() == run() == (2, 4)
    assert len(list(tmp_path.glob("store/*"))) == 2
    settings.scale = 3
    assert run() == (3, 6)
    settings.offset = lambda: 1
    assert run() == (4, 7)
    settings.scale = random.Random(0)
    with pytest.raises(ValueError, match="holds a generator"):
        run()


SCRIPT = """
import dataclasses, enum, functools, numba, theory, own
from simulate import halting
lazy import xml.dom.minidom
lazy from fractions import Fraction
lazy from absent import thing

@dataclasses.dataclass
class Own:
    names: set

Mode, names, jitted = enum.Enum("Mode", "A B"), Own({"a", "b", "c", "d"}), numba.njit(lambda x: x)

@functools.cache
def cached(x):
    return x

def point(x, mode):
    if x in {"e", "f", "g"}:
        return thing, names, jitted, cached
    print("computed", end=" ")
    return float(Fraction(x, xml.dom.minidom.Node.TEXT_NODE))

def algorithm(x, f):
    yield from (f(x, Mode.A), 0)

stored = {"store": "store", "key": "v1"}
print(theory.sweep(point, {"x": [3, 6], "mode": Mode.A}, **stored).values, end=" ")
print(theory.sweep(own.half, {"x": [1]}, **stored).values, end=" ")
print(theory.sweep(lambda x: point(x, 0), {"x": [9]}, **stored).values)
algorithm = functools.partial(algorithm, f=point)
print(halting.experiment(algorithm, lambda rng: 3, eps=0.5, trials=1, seed=0, **stored).times)
"""


def test_a_script_with_lazy_imports_resumes_in_another_process(python, tmp_path):
    (tmp_path / "own.py").write_text(
        "lazy import wave\ndef half(x): return print('computed', end=' ') or wave and x / 2"
    )
    printed = []
    for seed in "12":
        (tmp_path / f"script{seed}.py").write_text("\n" * int(seed) + SCRIPT)
        done = python(f"script{seed}.py", env=os.environ | {"PYTHONHASHSEED": seed})
        assert not done.stderr
        printed.append(done.stdout)
    assert printed[0].count("computed") == 5
    assert printed[0].replace("computed ", "") == printed[1] == "(1.0, 2.0) (0.5,) (3.0,)\n[1.]\n"

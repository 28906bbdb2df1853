"""No point of a sweep sees another's state or draws, and a store knows a function in any process."""

import itertools
import os
import random
import sys
import threading
from functools import cache, partial, reduce
from importlib import import_module
from operator import call
from types import ModuleType, SimpleNamespace

import cloudpickle
import numpy as np
import pytest
from hypothesis import given, settings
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


def in_module(held):
    (module := ModuleType("own")).held = held
    return module


def in_array(held):
    array = np.empty((), object)
    array[()] = held
    return array


def counting():
    yield from range(9)


GENERATORS = [  # how to make each, and how to draw from it
    (lambda: np.random.default_rng(0), lambda x: x.random()),
    (lambda: np.random.default_rng(0), lambda x: x.spawn(1)),
    (lambda: np.random.default_rng(0).normal, call),
    (lambda: np.random.RandomState(0), lambda x: x.rand(624)),
    (lambda: np.random.PCG64(0), lambda x: x.random_raw()),
    (lambda: random.Random(0), lambda x: x.random()),
    (lambda: random.Random(0).random, call),
    (lambda: stats.qmc.Halton(1, rng=0), lambda x: x.random()),
    (lambda: iter([1, 2, 3]), next),
    (itertools.count, next),
]
HIDINGS = [  # how to hide a thing, and how to find it
    (lambda x: {"a": [x]}, lambda x: x["a"][0]),
    (lambda x: frozendict(a=(x,)), lambda x: x["a"][0]),
    (lambda x: SimpleNamespace(a=x), lambda x: x.a),
    (lambda x: partial(print, x), lambda x: x.args[0]),
    (lambda x: lambda: x, call),
    (lambda x: lambda a=x: a, call),
    (lambda x: lambda *, a=x: a, call),
    (lambda x: eval("lambda: (lambda: a)()", {"a": x}), call),
    (lambda x: cache(lambda: x), lambda x: x.__wrapped__()),
    (lambda x: Holder(x).__call__, lambda x: x.__self__.held),
    (Holder, lambda x: x.held),
    (in_class, lambda x: vars(type(x))["held"]),
    (in_module, lambda x: x.held),
    (in_array, lambda x: x[()]),
]


def hidden(thing, hidings):
    """The thing within all its hidings, and the function that takes it out."""
    for hide, _ in hidings:
        thing = hide(thing)
    return thing, lambda x: reduce(lambda inner, hiding: hiding[1](inner), reversed(hidings), x)


def assert_refused_once_drawn_from(generator, hidings):
    (thing, find), draw = hidden(generator[0](), hidings), generator[1]
    grid = {"i": [0, 1], "box": {"rng": thing}}
    assert theory.sweep(lambda i, box: find(box["rng"]) and i, grid).values == (0, 1)
    with pytest.raises(ValueError, match=r"^function holds a generator"):
        theory.sweep(lambda i: draw(find(thing)), {"i": [0, 1]})
    with pytest.raises(ValueError, match=r"box'\] holds a generator"):
        theory.sweep(lambda i, box: draw(find(box["rng"])), grid)
    with pytest.raises(ValueError, match=r"^noise holds a generator"):
        halting.experiment(lambda x, noise: [(draw(find(noise)), 0)[1]], Holder(0), eps=1, noise=thing)


def test_a_shared_generator_is_refused_only_once_it_is_drawn_from():
    for generator in GENERATORS:
        assert_refused_once_drawn_from(generator, [])
    for hiding in HIDINGS:
        assert_refused_once_drawn_from(GENERATORS[0], [hiding])


@settings(max_examples=10)
@given(st.sampled_from(GENERATORS), st.lists(st.sampled_from(HIDINGS), max_size=4))
def test_a_shared_generator_is_refused_however_deep_it_lies(generator, hidings):
    assert_refused_once_drawn_from(generator, hidings)


@pytest.mark.parametrize("make", [counting, lambda: itertools.cycle("ab")])
def test_an_iterator_that_hides_its_position_is_refused(make):
    with pytest.raises(ValueError, match="holds a generator"):
        theory.sweep(lambda i, box: next(box.held), {"i": [0, 1], "box": Holder(make())})


def test_generators_may_make_an_axis_if_each_reaches_one_point(tmp_path):
    def draw(rng):
        return rng.random()

    rngs = np.random.default_rng(0).spawn(3)
    assert theory.sweep(draw, {"rng": rngs}, store=tmp_path, key="v1").values == tuple(map(draw, rngs))
    for _ in "computed", "resumed":
        with pytest.raises(ValueError, match="holds a generator"):
            theory.sweep(draw, {"rng": np.random.default_rng(0).spawn(1) * 2}, store=tmp_path, key="v1")


def test_a_seed_sequence_is_a_seed_as_an_argument_and_a_generator_elsewhere():
    def draw(seed, i):
        return np.random.default_rng(seed.spawn(1)[0]).random()

    seeds = np.random.SeedSequence(5).spawn(2)
    assert theory.sweep(draw, {"seed": seeds, "i": [0, 1]}).array().tolist() == [[draw(x, 0)] * 2 for x in seeds]
    with pytest.raises(ValueError, match="holds a generator"):
        theory.sweep(lambda i: draw(seeds[0], i), {"i": [0, 1]})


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


@pytest.mark.filterwarnings("ignore:A store cannot resume")
@pytest.mark.parametrize("size", [1, 200_000])
def test_a_change_to_an_array_that_is_no_argument_is_refused(tmp_path, size):
    def refused(thing, find):
        with pytest.raises(ValueError, match=rf"array of shape \({size},\) that a call changes in place"):
            theory.sweep(lambda i: find(thing).fill(0), {"i": [0, 1]}, store=tmp_path, key="v1")

    for hiding in HIDINGS:
        refused(*hidden(np.ones(size), [hiding]))
    assert not list(tmp_path.iterdir())


def test_default_lists_and_arrays_are_copied_and_a_default_sentinel_is_not():
    unset = SimpleNamespace()

    def grown(i, seen=[], flag=unset, *, x=np.zeros(1)):  # noqa: B006, B008
        seen.append(i)
        x += 1
        return len(seen), x[0], flag is unset

    assert theory.sweep(grown, {"i": [0, 1]}).values == ((1, 1, True),) * 2


def test_a_store_sees_a_users_module_however_it_is_reached(tmp_path):
    own = in_module(0)
    exec("def f(i):\n class Local: x = own.held\n return Local.x", script := {"own": own})
    for function, fixed in [
        (lambda i, c: c.held, {"c": own}),
        (lambda i, c: c.held, {"c": [own]}),
        (lambda i: vars(own)["held"], {}),
        (lambda i, c=own: c.held, {}),
        (script["f"], {}),
    ]:
        for own.held in 1, 2, 1:
            assert theory.sweep(function, {"i": [0]} | fixed, store=tmp_path, key="v1").values == (own.held,)
    assert len(list(tmp_path.iterdir())) == 8  # the first two are the same point


def test_a_store_follows_the_users_modules(tmp_path, monkeypatch):
    (tmp_path / "own_settings.py").write_text("scale = 2\ndef offset(): return 0")
    (tmp_path / "own_work.py").write_text(
        "import own_settings\ndef helper(x): return own_settings.scale * x + own_settings.offset()\n"
        "def work(x): return helper(x)"
    )
    monkeypatch.syspath_prepend(tmp_path)
    work, config = import_module("own_work").work, sys.modules["own_settings"]

    def run():
        return theory.sweep(work, {"x": [1, 2]}, store=tmp_path / "store", key="v1").values

    assert run() == run() == (2, 4)
    assert len(list(tmp_path.glob("store/*"))) == 2
    config.scale = 3
    assert run() == (3, 6)
    config.offset = lambda: 1
    assert run() == (4, 7)
    config.offset = random.Random(0).random
    with pytest.raises(ValueError, match="holds a generator"):
        run()


SCRIPT = """
import dataclasses, enum, functools, numba, theory, own, config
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
        return thing, names, jitted, cached, config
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
    (tmp_path / "config.py").write_text(
        "from __future__ import annotations\nimport dataclasses, logging\nfrom numpy import *\nlazy import own\n"
        "log: object = logging.getLogger()\n@dataclasses.dataclass\nclass Sizes: N: int = 3"
    )
    printed = []
    for seed in "12":
        (tmp_path / f"script{seed}.py").write_text("\n" * int(seed) + SCRIPT)
        done = python(f"script{seed}.py", env=os.environ | {"PYTHONHASHSEED": seed})
        assert not done.stderr
        printed.append(done.stdout)
    assert printed[0].count("computed") == 5
    assert printed[0].replace("computed ", "") == printed[1] == "(1.0, 2.0) (0.5,) (3.0,)\n[1.]\n"

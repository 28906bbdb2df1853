import multiprocessing
import os
import runpy

import numba
import numpy as np
import pytest

import theory
from theory.runtime.jit.compiled import inlined
from theory.runtime.jit.lanes import WIDTH, at, load, read, read_as, store, total, transpose, write

CALLER = """
from theory.runtime.jit.compiled import kernel
from callee import answer

@kernel
def ask():
    return answer()

print(ask(), len(ask.stats.cache_hits))
"""
CALLEE = "from theory.runtime.jit.compiled import inlined\n@inlined\ndef answer():\n    return {}\n"


def test_compiled_lanes_do_what_their_python_bodies_say():
    def mix(table):
        a, b = load(table, 0), load(table, 1)
        c = (2 - a) * b / (1.5 + a * a) - 3 / b
        c += a
        store(table, 2, c)
        store(table, 0, 7.0)
        return total(c)

    plain = np.random.default_rng(0).normal(size=(3, WIDTH))
    compiled = plain.copy()
    assert numba.njit(mix)(compiled) == pytest.approx(mix(plain), rel=1e-13)
    np.testing.assert_allclose(compiled, plain, rtol=1e-13)


def test_a_step_is_compiled_once_for_all_constants_and_python_can_call_it():
    @inlined
    def triangle(n):
        result = 0
        for k in range(n + 1):
            result += k
        return result

    assert numba.njit(lambda n: triangle(3) + triangle(4) + triangle(n))(100) == 6 + 10 + 5050
    assert len(triangle.overloads) == 1
    assert triangle(100) == 5050


def test_so_do_those_that_stop_short_or_turn():
    def mix(table, singles, count):
        transpose(table, 0, table, 8)
        both = read(at(table, 1, 2), 1, 6) + read_as(at(singles, 20), 0, count, at(table, 0, 0))
        write(at(singles, 1), 2, 2 + count, both)
        write(at(table, 3, 1), 0, count, load(table, 9))
        return total(read(at(singles, 0), 1, 1 + count))

    rng, compiled_mix = np.random.default_rng(0), numba.njit(mix)
    for count in 0, 3, 8, 11:
        plain = rng.normal(size=(16, WIDTH)), rng.normal(size=40).astype(np.float32)
        compiled = [array.copy() for array in plain]
        assert compiled_mix(*compiled, count) == pytest.approx(mix(*plain, count), abs=1e-5)
        for ours, theirs in zip(compiled, plain, strict=True):
            np.testing.assert_array_equal(ours, theirs)


def test_a_cached_kernel_does_not_outlive_a_change_to_its_callee(python, tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    outputs = []
    for answer in 1, 1, 22:
        (tmp_path / "callee.py").write_text(CALLEE.format(answer))
        outputs.append(python("caller.py").stdout.split())
    assert outputs == [["1", "0"], ["1", "1"], ["22", "0"]]


def test_a_damaged_cache_is_compiled_again(tmp_path, monkeypatch):
    def run(x=2):
        double = runpy.run_path(str(tmp_path / "double.py"), run_name=__name__)["double"]
        return double(x), len(double.stats.cache_hits)

    def flipped(content):
        middle = len(content) // 2
        return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]

    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "double.py").write_text(
        "from theory.runtime.jit.compiled import kernel\n@kernel\ndef double(x): return 2 * x"
    )
    assert [run(), run()] == [(4, 0), (4, 1)]
    for suffix in "nbi", "nbc":
        (path,) = tmp_path.glob(f"__pycache__/*.{suffix}")
        for damage in flipped, lambda content: content[: len(content) // 2], lambda content: b"":
            path.write_bytes(damage(path.read_bytes()))
            assert [run(), run()] == [(4, 0), (4, 1)]
    for_integers = path.read_bytes()
    assert run(0.25) == (0.5, 0)
    next(tmp_path.glob("__pycache__/*.2.nbc")).write_bytes(for_integers)
    assert run(0.25) == (0.5, 0)


def test_a_kernel_runs_where_no_cache_can_be_written(python, tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(5))
    (tmp_path / "__pycache__").write_text("a file, so that not even root can make this folder")
    blocked = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "__pycache__"))
    assert python("caller.py", env=os.environ | blocked).stdout.split() == ["5", "0"]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_solve_works_in_a_fork_after_a_solve_in_the_parent():
    settings = {"model": theory.MixedSpin({3: 0.5}), "t_max": 5}
    here = theory.solve_dmft(**settings)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(theory.solve_dmft, kwds=settings).get(60).energy(5) == here.energy(5)


def test_importing_loads_nothing_heavy(python):
    heavy = {"numba", "numpy", "sympy", "matplotlib"}
    check = f"import sys, theory, simulate, phase_diagrams.cli; print({heavy} & set(sys.modules))"
    assert python("-c", check).stdout == "set()\n"

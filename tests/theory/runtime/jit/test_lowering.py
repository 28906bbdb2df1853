import weakref

import numba
import numpy as np

from theory.runtime.jit.pipeline import KernelCompiler


def test_a_borrowed_array_lives_as_long_as_a_view_of_it_and_no_longer():
    @numba.njit(pipeline_class=KernelCompiler)
    def tail(pair, count):
        for _ in range(count):
            pair = pair[1][1:], pair[0]
        return pair[0]

    @numba.njit(pipeline_class=KernelCompiler)
    def last(pair):
        return tail(pair, 3)[-1]

    pair = np.arange(4.0), np.arange(10.0, 14.0)
    alive = [weakref.ref(array) for array in pair]
    assert last(pair) == 13
    view = tail(pair, 3)
    del pair
    assert [reference() is not None for reference in alive] == [False, True]
    assert view.tolist() == [12, 13]
    del view
    assert alive[1]() is None

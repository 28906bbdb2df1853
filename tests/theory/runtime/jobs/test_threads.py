"""Each thread that asks has one BLAS thread, whichever scope a library's limit has, and gets its own limit back."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

from theory.runtime.jobs import threads


class Library:
    """A mock of MKL, whose limit is the thread's, or of BLIS, whose limit is the process's."""

    user_api, prefix, filepath = "blas", "mock", "mock"

    def __init__(self, state):
        self.state = state

    @property
    def num_threads(self):
        return getattr(self.state, "limit", 3)

    def set_num_threads(self, limit):
        self.state.limit = limit

    def info(self, debugging_info=False):
        return {"num_threads": self.num_threads, "user_api": self.user_api, "prefix": self.prefix}


@pytest.mark.parametrize("scope", ["thread", "process", "installed OpenBLAS"])
def test_a_limit_holds_in_two_threads_that_overlap(scope, monkeypatch):
    def limits(thread):
        return thread.submit(lambda: {library.num_threads for library in controller.lib_controllers}).result()

    controller = ThreadpoolController().select(internal_api="openblas")
    if scope != "installed OpenBLAS":
        controller.lib_controllers = [Library(threading.local() if scope == "thread" else SimpleNamespace())]
    monkeypatch.setattr(threads, "get_cached_controller", lambda: controller)
    early, late = ExitStack(), ExitStack()
    # The user's own limit makes this thread the only one that OpenBLAS heeds.
    with threadpool_limits(3), ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        first.submit(early.enter_context, threads.one_thread()).result()
        second.submit(late.enter_context, threads.one_thread()).result()
        both = limits(first), limits(second)
        first.submit(early.close).result()
        one = limits(first), limits(second)
        second.submit(late.close).result()
        assert (both, one) == (({1}, {1}), ({3 if scope == "thread" else 1}, {1}))
        assert (limits(first), limits(second)) == ({3}, {3})

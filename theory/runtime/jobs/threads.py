"""One BLAS thread for our own work: more of them slow small matrices down, and change the last digits.

threadpoolctl's limit holds for the whole process in some libraries, such as OpenBLAS on pthreads, and only for the
calling thread in others, such as MKL and OpenMP. So each thread sets a limit for itself, within one for the process.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context

import scipy.linalg  # noqa: F401  # SciPy brings its own BLAS, which must be loaded to be found
from threadpoolctl import OpenBLASController, ThreadpoolController, get_cached_controller

_lock, _of_process, _holders = threading.Lock(), ExitStack(), 0
_of_thread = threading.local()
_helper: ContextVar[ThreadPoolExecutor | None] = ContextVar("helper", default=None)


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit of the process lasts until the last thread that wants it is done."""
    global _holders
    controller, outer, own = get_cached_controller(), getattr(_of_thread, "controller", None), None
    if controller is outer:  # held already, and no library has been loaded since
        yield
        return
    try:
        with _lock:
            _holders += 1
            if any(library.num_threads != 1 for library in controller.lib_controllers):
                _for_the_process(lambda: _limit(controller))
                own = controller.limit(limits=1).__enter__()
        _of_thread.controller = controller
        yield
    finally:
        _of_thread.controller = outer
        with _lock:
            _holders -= 1
            if own is not None:
                own.__exit__(None, None, None)
            if not _holders:
                _of_process.close()


@contextmanager
def with_helper() -> Iterator[None]:
    """`one_thread`, and a second thread for `in_halves` if BLAS was allowed one.

    So OMP_NUM_THREADS, threadpoolctl and the cores of the allocation all apply, and a worker of a sweep has none.
    """
    libraries = get_cached_controller().select(user_api="blas").lib_controllers
    allowed = min((library.num_threads for library in libraries), default=1) > 1
    with one_thread(), ThreadPoolExecutor(1) as helper, _helper.set(helper if allowed else _helper.get()):
        yield


def in_halves(work: Callable[[int], object], *, large: bool) -> None:
    """Call ``work(0)`` and ``work(1)``: side by side if there is a helper and they are ``large`` enough to wake it."""
    if (helper := _helper.get()) is None or not large:
        work(0)
        work(1)
        return
    other = helper.submit(copy_context().run, one_thread()(work), 1)
    try:
        work(0)
    finally:
        other.result()


def _limit(controller: ThreadpoolController) -> None:
    _of_process.callback(_for_the_process, controller.limit(limits=1).restore_original_limits)


def _for_the_process(change: Callable[[], None]) -> None:
    """Made by a thread that then ends, a change lasts only in the libraries whose limit is that of the process."""
    OpenBLASController.clear_controlling_thread(force=True)  # OpenBLAS heeds only one living thread
    (passing := threading.Thread(target=change)).start()
    passing.join()

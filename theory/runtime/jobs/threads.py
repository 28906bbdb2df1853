"""One BLAS thread for our own work: more of them slow small matrices down, and change the last digits.

threadpoolctl's limit holds for the whole process in some libraries, such as OpenBLAS on pthreads, and only for the
calling thread in others, such as MKL and OpenMP. So each thread sets a limit for itself, within one for the process.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401  # SciPy brings its own BLAS, which must be loaded to be found
from threadpoolctl import OpenBLASController, ThreadpoolController, get_cached_controller

_lock, _of_process, _holders = threading.Lock(), ExitStack(), 0
_of_thread = threading.local()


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


def _limit(controller: ThreadpoolController) -> None:
    _of_process.callback(_for_the_process, controller.limit(limits=1).restore_original_limits)


def _for_the_process(change: Callable[[], None]) -> None:
    """Made by a thread that then ends, a change lasts only in the libraries whose limit is that of the process."""
    OpenBLASController.clear_controlling_thread(force=True)  # OpenBLAS heeds only one living thread
    (passing := threading.Thread(target=change)).start()
    passing.join()

"""Sending the package's work to a dask cluster."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

import joblib
from joblib._dask import DaskDistributedBackend

from theory.runtime.errors import SolverError

CONNECT_SECONDS = 10


class _Backend(DaskDistributedBackend):  # type: ignore[misc]
    """joblib's backend, made fit for a cluster whose workers come late and can die."""

    def effective_n_jobs(self, n_jobs: int) -> int:
        """With one worker joblib would do the work here, on the login node, and with none it would give up."""
        return max(2, sum(self.client.nthreads().values()))

    def submit(self, func: Any, callback: Callable[[Any], object]) -> Any:
        """joblib never hears of a task that dask gave up on, and would wait for ever."""
        future = super().submit(func, callback)
        future.add_done_callback(lambda done: done.exception() and callback(done.exception()))
        return future

    def retrieve_result_callback(self, out: Any) -> Any:
        if isinstance(out, BaseException):
            raise SolverError(
                f"The cluster could not finish a task: {type(out).__name__}: {' '.join(str(out).split())}"
            )
        return super().retrieve_result_callback(out)


@contextmanager
def cluster(scheduler: Any) -> Iterator[None]:
    """Within this block, every call that repeats work runs it on a dask cluster, whatever its ``n_jobs``.

    ``scheduler`` is an address, a dask ``Client``, or a cluster such as dask-jobqueue's. Work waits for workers that
    have not started yet, and that of a lost worker is done again. The workers need this release of the package.
    """
    if find_spec("distributed") is None:
        raise ValueError('scheduler needs dask; install the extra with pip install ".[cluster]" in the clone.')
    from distributed import Client

    if not scheduler:  # dask would start a cluster of its own
        raise ValueError(f"scheduler must be an address, a Client or a cluster, not {scheduler!r}.")
    with ExitStack() as stack:
        try:
            client = (
                scheduler
                if isinstance(scheduler, Client)
                else stack.enter_context(Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False))
            )
        except (OSError, ValueError, TypeError) as error:
            raise ValueError(f"scheduler: cannot reach a dask scheduler at {scheduler!r} ({error}).") from None
        if not client.nthreads():
            print("The cluster has no workers yet; the work waits for them.", file=sys.stderr)
        stack.enter_context(joblib.parallel_config(backend=_Backend(client=client)))
        yield

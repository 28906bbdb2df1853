"""Sending the package's work to a dask cluster."""

import pickle
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any

import joblib
from joblib._dask import DaskDistributedBackend
lazy from distributed import Client
lazy from distributed.protocol.pickle import dumps

from theory.runtime.errors import SolverError

CONNECT_SECONDS = 10
QUEUED = 512  # batches that a cluster gets at once, at least, so that workers which join late find some
BATCH_SECONDS, MAX_BATCH = 0.1, 200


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
        if isinstance(out, BaseException) and not isinstance(out, ValueError):  # a bad argument stays one
            raise SolverError(
                f"The cluster could not finish a task: {type(out).__name__}: {' '.join(str(out).split())}"
            )
        return super().retrieve_result_callback(out)


def in_batches(calls: Sequence[Callable[[], Any]]) -> Iterator[Any]:
    """The calls' values, in any order. dask spends milliseconds on a task, so calls that prove quick travel together.

    joblib's own batches never grow here, since it counts the wait in the queue as work.
    """
    left, seconds = dict(enumerate(calls)), BATCH_SECONDS

    def batches(numbers: list[int]) -> Iterator[Any]:
        start = 0
        while start < len(numbers):
            size = max(1, int(BATCH_SECONDS / max(seconds, BATCH_SECONDS / MAX_BATCH)))
            yield joblib.delayed(partial(_batch, dumps({n: calls[n] for n in numbers[start : start + size]})))()
            start += size

    while left:
        queued, seconds = max(QUEUED, 2 * joblib.effective_n_jobs(-1)), BATCH_SECONDS
        pool = joblib.Parallel(-1, return_as="generator_unordered", pre_dispatch=queued, batch_size=1)
        for values, spent in pool(batches(list(left))):
            seconds = max(spent / len(values), 0.9 * seconds)
            for n, value in values.items():
                del left[n]
                yield value


def _batch(pickled: bytes) -> tuple[dict[int, Any], float]:
    """If the calls turn out slow, the rest are left for the next round, and for other workers."""
    try:
        calls = pickle.loads(pickled)
    except (ImportError, AttributeError) as error:
        raise ValueError(
            f"The cluster's workers cannot import your function ({error}); install its module there, send it with "
            "Client.upload_file, or define the function in the script itself."
        ) from None
    values, start = {}, time.monotonic()
    for n, call in calls.items():
        values[n] = call()
        if time.monotonic() - start > 5 * BATCH_SECONDS:
            break
    return values, time.monotonic() - start


@contextmanager
def cluster(scheduler: Any) -> Iterator[None]:
    """Within this block, every call that repeats work runs it on a dask cluster, whatever its ``n_jobs``.

    ``scheduler`` is an address, a dask ``Client``, or a cluster such as dask-jobqueue's. Work waits for workers that
    have not started yet, and that of a lost worker is done again. The workers need this release of the package.
    """
    if find_spec("distributed") is None:
        raise ValueError('scheduler needs dask; install the extra with pip install ".[cluster]" in the clone.')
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

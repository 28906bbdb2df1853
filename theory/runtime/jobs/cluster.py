"""Sending the package's work to a dask cluster."""

import pickle
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

import cloudpickle
import joblib
from joblib._dask import DaskDistributedBackend
lazy from distributed import Client, KilledWorker, as_completed

from theory.runtime import checks
from theory.runtime.errors import SolverError

CONNECT_SECONDS = 10
WAIT_SECONDS = 3600.0
POLL_SECONDS, CENSUS_SECONDS = 0.01, 1.0  # between looks at the finished tasks, and at the workers
QUEUED = 512  # batches that a cluster gets at once, at least, so that workers which join late find some
BATCH_SECONDS, MAX_BATCH = 0.1, 200


def in_batches(calls: Iterable[Callable[[], Any]]) -> Iterator[Any]:
    """The calls' values, in any order. dask spends milliseconds on a task, so calls that prove quick travel together.

    joblib only names the client. It would compute here if the cluster had one thread, and would wait for ever for a
    task that dask gives up on.
    """
    backend = joblib.parallel.get_active_backend()[0]
    client, census = backend.client, _Census(backend.client, getattr(backend, "wait", WAIT_SECONDS))
    finished = as_completed(loop=client.loop, with_results=True, raise_errors=False)
    left, running, seconds = deque(enumerate(calls)), dict[Any, dict[int, Any]](), BATCH_SECONDS
    try:
        while left or running:
            queued = max(QUEUED, 2 * census.threads())
            while left and len(running) < queued:
                size = max(1, int(BATCH_SECONDS / max(seconds, BATCH_SECONDS / MAX_BATCH)))
                batch = dict(left.popleft() for _ in range(min(size, len(left))))
                finished.add(future := client.submit(_batch, cloudpickle.dumps(batch), pure=False))
                running[future] = batch
            time.sleep(POLL_SECONDS)
            for future, result in finished.next_batch(block=False):
                values, spent = _unwrapped(result)
                seconds = max(spent / len(values), 0.9 * seconds)
                left.extend(call for call in running.pop(future).items() if call[0] not in values)
                yield from values.values()
    finally:
        for future in running:
            future.release()


def _unwrapped(result: Any) -> Any:
    """dask hands over a task's value, the triple of its exception, or its own cancellation."""
    error = result if isinstance(result, BaseException) else result[1]
    if error is result or isinstance(error, KilledWorker):
        raise SolverError(
            f"The cluster could not finish a task: {type(error).__name__}: {' '.join(str(error).split())}"
        )
    if isinstance(error, BaseException):
        raise error.with_traceback(result[2])
    return result


class _Census:
    """Counts a cluster's threads, and ends the work once there have been none for ``wait`` seconds."""

    def __init__(self, client: Any, wait: float) -> None:
        self.client, self.wait, self.count = client, wait, 0
        self.asked, self.seen = -CENSUS_SECONDS, time.monotonic()

    def threads(self) -> int:
        if (now := time.monotonic()) - self.asked >= CENSUS_SECONDS:
            try:
                self.asked, self.count = now, sum(self.client.nthreads().values())
            except OSError as error:
                raise SolverError(f"The cluster's scheduler is gone ({error}); a store resumes the work.") from None
            self.seen = now if self.count else self.seen
            if now - self.seen > self.wait:
                raise SolverError(
                    f"The cluster has had no worker for {self.wait:g} s: its jobs have expired, failed or not started. "
                    "Submit more, or raise wait; a store resumes the work."
                )
        return self.count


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
def cluster(scheduler: Any, *, wait: float = WAIT_SECONDS) -> Iterator[None]:
    """Within this block, every call that repeats work runs it on a dask cluster, whatever its ``n_jobs``.

    The work of a lost worker is done again. The workers need this release of the package, and this program needs the
    extra ``cluster``.

    Parameters
    ----------
    scheduler : str, distributed.Client or cluster
        The scheduler's address, a client of it, or a cluster such as dask-jobqueue's.
    wait : float
        Seconds for which work waits while the cluster has no worker, as when its jobs are queued or have expired.
        It may be infinite.

    Returns
    -------
    context manager
        Leaving it closes neither the cluster nor a client of yours.

    Raises
    ------
    ValueError
        If dask is not installed, the scheduler does not answer, or ``wait`` is not positive.
    SolverError
        From a call in the block, if the wait runs out, the scheduler is lost, or a task kills its worker repeatedly.

    Examples
    --------
    >>> import theory
    >>> from distributed import LocalCluster
    >>> local = dict(host="127.0.0.1", dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"})
    >>> with LocalCluster(n_workers=1, processes=False, protocol="tcp", **local) as workers, theory.cluster(workers):
    ...     theory.sweep(lambda x: x**2, {"x": [2, 3]}).values
    (4, 9)
    """
    wait = checks.number("wait", wait, above=0, infinite=True)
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
            print(f"The cluster has no workers yet; the work waits up to {wait:g} s for them.", file=sys.stderr)
        backend = DaskDistributedBackend(client=client)
        backend.wait = wait
        stack.enter_context(joblib.parallel_config(backend=backend))
        yield

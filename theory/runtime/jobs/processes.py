"""Worker processes: what can be sent to them, and those of this machine, which end with their parent."""

import atexit
import gc
import os
import pkgutil
import random
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from multiprocessing import resource_tracker
from types import LazyImportType
from typing import Any

import cloudpickle
import joblib
import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from theory.runtime.errors import SolverError

WATCH_SECONDS = 0.2
# SciPy's distributions hold NumPy's. Each process has its own, unseeded, and a copy would repeat its draws.
GLOBAL_STREAMS = {id(pkgutil.resolve_name(name)): name for name in ("numpy.random.mtrand:_rand", "random:_inst")}


@contextmanager
def portable() -> Iterator[None]:
    """In this block cloudpickle sends the global generators by name, and an unresolved import as its statement."""
    reducers = dict.fromkeys((np.random.RandomState, random.Random, LazyImportType), _reduce)
    cloudpickle.Pickler.dispatch_table.maps.append(reducers)
    try:
        yield
    finally:
        cloudpickle.Pickler.dispatch_table.maps.remove(reducers)


def _reduce(part: Any) -> Any:
    if isinstance(part, LazyImportType):
        return _declared, repr(part).split("'")[1].rpartition(".")[::2]
    return (pkgutil.resolve_name, (name,)) if (name := GLOBAL_STREAMS.get(id(part))) else part.__reduce__()


def _declared(package: str, name: str) -> Any:
    exec(f"lazy from {package} import {name}" if package else f"lazy import {name}", variables := dict[str, Any]())
    return variables[name]


def in_processes[Value](
    calls: Iterable[Callable[[], Value]], count: int, cores: int, meanwhile: Callable[[], None]
) -> Iterator[Value]:
    """The calls' values, in any order. This process calls ``meanwhile`` as soon as the workers are under way."""
    size = min(cores, max(count, joblib.cpu_count()))  # joblib starts them all, and starts anew if the size changes
    pool = joblib.Parallel(size, return_as="generator_unordered", initializer=_start, initargs=(os.getpid(),))
    with warnings.catch_warnings(), ExitStack() as stack:
        warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # joblib's word on an early exit
        try:
            with _ctrl_c_held():
                results = stack.enter_context(closing(pool(joblib.delayed(call)() for call in calls)))
            meanwhile()
            yield from results
        except BrokenExecutor as error:
            raise SolverError("A worker process died or could not load its task; try fewer jobs, or 1.") from error


def _start(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends it here too; the parent stops us, and speaks for us
    threadpool_limits(1)  # for good, which spares each task the setting
    atexit.register(gc.freeze)  # or the parent would wait at its exit while we collect garbage
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(WATCH_SECONDS)
    os._exit(1)


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """Workers that start in this block inherit the hold, which covers their imports, before they can ignore it."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # starting it later would end the hold
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)

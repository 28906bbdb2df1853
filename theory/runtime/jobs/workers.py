"""Many independent tasks: in parallel, resumable, and with the same results for any number of workers."""

import json
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self, cast

import joblib
import numpy as np

from theory.runtime import checks
from theory.runtime.errors import SolverError
from theory.runtime.io import archive, files
from theory.runtime.jobs.processes import in_processes, portable
from theory.runtime.jobs.progress import reporting
from theory.runtime.jobs.threads import one_thread, with_helper
from theory.runtime.version import __version__
lazy from theory.runtime.jobs.cluster import in_batches

MAX_JOBS = 10**4
_NESTED = joblib.parallel.SequentialBackend(nesting_level=1)  # the work inside a task stays in its process


@dataclass(frozen=True)
class Outcome[Value]:
    """A task's value, or the message with which it failed and any part of its work that is valid."""

    value: Value | None
    failure: str = ""
    valid_part: Value | None = None

    def unwrap(self) -> Value:
        if self.failure:
            raise SolverError(self.failure)
        return cast(Value, self.value)


@dataclass(frozen=True, kw_only=True)
class Workers:
    """How to run tasks. Creating it checks the arguments, so do that before any long work."""

    n_jobs: int = 1  # −1 is every core that this process may use
    store: files.PathLike | None = None
    progress: bool = False
    local: bool = False  # stay on this machine even under joblib's dask backend

    def __post_init__(self) -> None:
        if self.n_jobs != -1:
            checks.integer("n_jobs", self.n_jobs, least=1, most=MAX_JOBS)
        checks.flag("progress", self.progress)
        if self.store is not None:
            files.writable_folder("store", self.store)

    @property
    def remote(self) -> bool:
        return not self.local and hasattr(joblib.parallel.get_active_backend()[0], "client")

    @property
    def cores(self) -> int:
        """Of this machine. A task on a cluster may count on one."""
        return 1 if self.remote else joblib.cpu_count() if self.n_jobs == -1 else self.n_jobs

    def at_most(self, processes: int) -> Self:
        return replace(self, n_jobs=min(self.cores, processes))

    def map[Value](
        self,
        function: Callable[..., Value],
        tasks: Sequence[Mapping[str, Any]],
        *,
        label: str,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> list[Outcome[Value]]:
        """``function(**task)`` for each task, in order. A task that raises SolverError keeps its place.

        A value in the store is used again only for the same label, task and release. Failures are not stored.
        ``meanwhile`` is called once, in this process: while the workers start, or else before the first task.
        """
        outcomes: dict[int, Outcome[Value]] = {}
        paths = [] if self.store is None else [Path(self.store, _name(label, task)) for task in tasks]
        for n, path in enumerate(paths):
            with suppress(FileNotFoundError, ValueError):  # a damaged piece is computed again
                outcomes[n] = Outcome(archive.load(path))
        left = [n for n in range(len(tasks)) if n not in outcomes]
        calls = (partial(_attempt, __version__, n, function, tasks[n]) for n in left)
        with reporting(label, self.progress) as report, closing(self._run(calls, len(left), meanwhile)) as finished:
            for n, outcome in finished:
                outcomes[n] = outcome
                if paths and not outcome.failure:
                    archive.save(paths[n], outcome.value, durable=False)
                report(len(outcomes) / len(tasks), f"{len(outcomes)} of {len(tasks)}")
        return [outcomes[n] for n in range(len(tasks))]

    def _run[Value](
        self, calls: Iterator[Callable[[], Value]], count: int, meanwhile: Callable[[], None]
    ) -> Generator[Value]:
        """In any order."""
        if min(self.cores, count) > 1:
            with portable():
                yield from in_processes(calls, count, self.cores, meanwhile)
            return
        meanwhile()
        with portable() if self.remote else with_helper() if self.cores > 1 else one_thread():
            yield from in_batches(calls) if self.remote else (call() for call in calls)


def checked_key(key: Any, store: files.PathLike | None) -> str | None:
    """We cannot see all that a user's function depends on, so the user has to say when its results change."""
    if not isinstance(key, str) and not (key is None and store is None):
        raise ValueError(f'key must name the version of your function for the store, such as key="v1"; not {key!r}.')
    return key


def name_of(function: Any) -> str:
    named = function if hasattr(function, "__qualname__") else type(function)
    return name_of(function.func) if isinstance(function, partial) else str(named.__qualname__)


def stacked(results: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """One array for each name, with a row for each result."""
    return {name: np.array([result[name] for result in results]) for name in results[0]}


def _attempt[Value](
    release: str, n: int, function: Callable[..., Value], task: Mapping[str, Any]
) -> tuple[int, Outcome[Value]]:
    if release != __version__:
        raise ValueError(f"A worker has release {__version__} of spiked-dmft, and this program has {release}.")
    with one_thread(), joblib.parallel_config(backend=_NESTED):
        try:
            return n, Outcome(function(**task))
        except SolverError as error:
            return n, Outcome(None, str(error), error.solution)


def _name(label: str, task: Mapping[str, Any]) -> str:
    settings = archive.encode(sorted(task.items()), arrays := dict[str, Any]())
    return f"{joblib.hash((json.dumps([label, __version__, settings]), arrays))}.npz"

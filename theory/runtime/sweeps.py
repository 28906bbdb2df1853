"""Many independent tasks: in parallel, resumable, and with the same results for any number of workers."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from theory.runtime import checks, files
from theory.runtime.errors import SolverError
from theory.runtime.progress import reporting
from theory.runtime.threads import one_thread
from theory.runtime.version import __version__

Value = TypeVar("Value")


@dataclass(frozen=True)
class Outcome(Generic[Value]):
    """A task's value, or the message with which it failed."""

    value: Value | None
    failure: str = ""

    def unwrap(self) -> Value:
        if self.value is None:
            raise SolverError(self.failure)
        return self.value


@dataclass(frozen=True, kw_only=True)
class Workers:
    """How to run tasks. Creating it checks the arguments, so do that before any long work."""

    n_jobs: int = 1  # −1 is every core that this process may use
    store: files.PathLike | None = None
    progress: bool = False

    def __post_init__(self) -> None:
        if self.n_jobs != -1:
            checks.integer("n_jobs", self.n_jobs, least=1)
        if self.store is not None:
            files.writable_folder("store", self.store)

    def map(
        self, function: Callable[..., Value], tasks: Sequence[Mapping[str, Any]], *, label: str, kinds: files.Kinds
    ) -> list[Outcome[Value]]:
        """``function(**task)`` for each task, in order. A task that raises SolverError keeps its place.

        A value in the store is used again only for the same label, task and release. Failures are not stored.
        """
        from joblib import Parallel, delayed, effective_n_jobs

        outcomes: dict[int, Outcome[Value]] = {}
        paths = [] if self.store is None else [Path(self.store, _name(label, task)) for task in tasks]
        for n, path in enumerate(paths):
            with suppress(FileNotFoundError, ValueError):  # a damaged piece is computed again
                outcomes[n] = Outcome(files.load(path, kinds))
        left = [n for n in range(len(tasks)) if n not in outcomes]
        pool = Parallel(min(effective_n_jobs(self.n_jobs), max(len(left), 1)), return_as="generator_unordered")
        with reporting(label, self.progress) as report:
            for n, outcome in pool(delayed(_attempt)(n, function, tasks[n]) for n in left):
                outcomes[n] = outcome
                if paths and not outcome.failure:
                    files.save(paths[n], outcome.value)
                report(len(outcomes) / len(tasks), f"{len(outcomes)} of {len(tasks)}")
        return [outcomes[n] for n in range(len(tasks))]


def stacked(results: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """One array for each name, with a row for each result."""
    return {name: np.array([result[name] for result in results]) for name in results[0]}


def _attempt(n: int, function: Callable[..., Value], task: Mapping[str, Any]) -> tuple[int, Outcome[Value]]:
    with one_thread():
        try:
            return n, Outcome(function(**task))
        except SolverError as error:
            return n, Outcome(None, str(error))


def _name(label: str, task: Mapping[str, Any]) -> str:
    arrays: dict[str, Any] = {}
    settings = files.encode(sorted(task.items()), arrays)
    digest = hashlib.sha256(json.dumps([label, __version__, settings]).encode())
    for array in arrays.values():
        digest.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()[:32] + ".npz"

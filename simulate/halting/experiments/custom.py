"""Halting times of the user's own algorithm on the user's own ensemble."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simulate.halting.statistics.result import HaltingTimes
from simulate.halting.trials import Experiment, Limits, first_passages
from theory.runtime.checks import FloatArray
from theory.runtime.io import archive, files
from theory.runtime.jobs.fingerprints import identity
from theory.runtime.jobs.workers import Workers, checked_key


def experiment(
    algorithm: Callable[..., Iterable[Any]],
    ensemble: Callable[[np.random.Generator], Any],
    *,
    eps: ArrayLike,
    trials: int = 1000,
    seed: int | None = None,
    label: str | None = None,
    max_steps: int = 100_000,
    n_jobs: int = 1,
    store: files.PathLike | None = None,
    key: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> HaltingTimes:
    """Each trial runs the generator ``algorithm(ensemble(rng), **settings)``.

    It yields its stopping criterion, or the pair (criterion, accuracy), before the first update and after each one.
    A run halts when the criterion is below eps. It is unhalted if it ends first, yields NaN or reaches ``max_steps``.
    An algorithm that needs random numbers takes them from an rng that the ensemble hands on. With a ``store``, ``key``
    names the version of your two functions.

    >>> def halving(x):
    ...     while True:
    ...         yield x
    ...         x /= 2
    >>> experiment(halving, lambda rng: 1.0, eps=[0.3, 2.0], trials=1).times.tolist()
    [[2.0, 0.0]]
    """
    for name, function in ("algorithm", algorithm), ("ensemble", ensemble):
        if not callable(function):
            raise ValueError(f"{name} must be a function, not {function!r}.")
    key, workers = checked_key(key, store), Workers(n_jobs=n_jobs, store=store, progress=progress)
    words = [_name(ensemble), *(f"{name} {value:g}" for name, value in settings.items() if isinstance(value, Real))]
    with identity((algorithm, ensemble), needed=store is not None) as digest:
        result = Experiment(
            name=_name(algorithm),
            label=label or ", ".join(words),
            accuracy_name="accuracy",
            trial=partial(_trial, algorithm, ensemble),
            settings={"functions": (digest, key), "options": settings},
            max_steps=max_steps,
            step_seconds=1e-6,
            trial_seconds=0.02,
        ).run(eps, trials, seed, max_steps, workers)
    # Only now, for a store must refuse options that a name does not tell apart.
    recorded = {
        "functions": {"algorithm": _name(algorithm), "ensemble": _name(ensemble), "key": key},
        "options": {name: _recorded(value) for name, value in settings.items()},
    }
    return replace(result, settings={**result.settings, **recorded})


def _recorded(option: Any) -> Any:
    """Itself if a file can hold it, and otherwise its name."""
    try:
        archive.encode(option, {})
    except ValueError:
        return _name(option)
    return option


def _name(function: Any) -> str:
    if isinstance(function, partial):
        words = [*map(repr, function.args), *(f"{name}={value!r}" for name, value in function.keywords.items())]
        return f"{_name(function.func)}({', '.join(words)})"
    return str(getattr(function, "__name__", type(function).__name__))


def _trial(
    algorithm: Callable[..., Iterable[Any]],
    ensemble: Callable[[np.random.Generator], Any],
    rng: np.random.Generator,
    limits: Limits,
    functions: Any,
    options: dict[str, Any],
) -> FloatArray:
    """``functions`` only tells stored trials apart."""
    states = algorithm(ensemble(rng), **options)
    if not isinstance(states, Iterable):
        raise ValueError(f"algorithm must yield its stopping criterion at every step; it returned {states!r}.")
    return first_passages(_Steps(iter(states)), limits)


class _Steps:
    def __init__(self, states: Iterator[Any]) -> None:
        self.states = states
        self._read()

    def _read(self) -> None:
        state = next(self.states, math.nan)
        try:
            self.criterion, self.quality = map(float, state if isinstance(state, tuple | list) else (state, math.nan))
        except TypeError, ValueError:
            raise ValueError(f"algorithm must yield a number or a pair (criterion, accuracy), not {state!r}.") from None

    def advance(self, eps: float, steps: int) -> tuple[int, float]:
        made = 0
        while made < steps and self.criterion >= eps:
            self._read()
            made += 1
        return made, self.criterion

    def accuracy(self) -> float:
        return self.quality

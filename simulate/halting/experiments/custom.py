"""Halting times of the user's own algorithm on the user's own ensemble."""

import copy
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simulate.halting.statistics.result import HaltingTimes
from simulate.halting.trials import Experiment, Limits, first_passages
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io import archive, files
from theory.runtime.jobs.copies import Copies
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
    """Halting times of your own algorithm: each trial runs the generator ``algorithm(ensemble(rng), **settings)``.

    The time is T = min{t : criterion after t updates < eps}. A run is unhalted if it ends first, yields NaN or reaches
    ``max_steps``. Each trial has its own problem, and its own copy of the settings and of a partial or a callable
    object, in which arrays over 1 MB are read-only.

    Parameters
    ----------
    algorithm : callable
        It yields its stopping criterion, or the pair (criterion, accuracy), before the first update and after each
        one. If it needs random numbers, it takes them from an rng that the ensemble hands on in the problem.
    ensemble : callable
        It draws a problem from the trial's NumPy generator.
    eps : float or array_like
        The tolerance, or a list of them, which one run serves.
    trials : int
        The number of problems.
    seed : int, optional
        Left out, one is drawn, and the result records it. A store needs one.
    label : str, optional
        The sample's name in tables and figures. Left out, it is the ensemble's name and the numeric settings.
    max_steps : int
        The most updates of one run.
    n_jobs : int
        Worker processes; −1 is every core.
    store : str or path, optional
        A folder that keeps finished trials, to resume from.
    key : str, optional
        The version of your two functions, which a store needs.
    progress : bool
        Report on stderr.
    **settings
        Keywords of the algorithm. The result records by name those that a file cannot hold.

    Returns
    -------
    HaltingTimes

    Raises
    ------
    ValueError
        If an argument is out of range, the algorithm yields anything else, or a trial advances a
        generator or changes an array that other trials get too.

    Examples
    --------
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
    if not isinstance(label, str | None):
        raise ValueError(f"label must be text, not {checks.shown(label)}.")
    parts = ("algorithm", algorithm), ("ensemble", ensemble), *settings.items()
    copies = [Copies(name, part, hashed=store is not None) for name, part in parts]
    numbers = {name: x for name, x in settings.items() if isinstance(x, Real)}
    words = [_name(ensemble), *(f"{name} {_written(value)}" for name, value in numbers.items())]
    result = Experiment(
        name=_name(algorithm),
        label=label or ", ".join(words),
        accuracy_name="accuracy",
        trial=_Trial(),
        settings={"functions": (copies, key)},
        max_steps=max_steps,
        step_seconds=1e-6,
        trial_seconds=0.02,
    ).run(eps, trials, seed, max_steps, workers)
    recorded = {
        "functions": {"algorithm": _name(algorithm), "ensemble": _name(ensemble), "key": key},
        "options": {name: _recorded(value) for name, value in settings.items()},
    }
    return replace(result, settings={**result.settings, **recorded})


def _written(number: Any) -> str:
    return checks.shown(number) if isinstance(number, int) and abs(number) > sys.float_info.max else f"{number:g}"


def _recorded(option: Any) -> Any:
    """Itself if a file can hold it, and otherwise its name."""
    try:
        archive.check_kinds(option)
        archive.encode(option, {})
    except ValueError:
        return _name(option)
    return option


def _name(function: Any) -> str:
    if isinstance(function, partial):
        words = [*map(repr, function.args), *(f"{name}={value!r}" for name, value in function.keywords.items())]
        return re.sub(r" at 0x\w+", "", f"{_name(function.func)}({', '.join(words)})")  # an address would never resume
    return str(getattr(function, "__name__", type(function).__name__))


class _Trial:
    """Problems are copied only if the ensemble hands out the same data again, as from a global or a cache.

    Otherwise a copy could only do harm: it parts an array from its views and from the closures that hold it.
    """

    copied: bool | None = None  # until the first trial here finds out, by drawing its problem twice

    def __call__(
        self, rng: np.random.Generator, limits: Limits, functions: tuple[list[Copies], str | None]
    ) -> FloatArray:
        """The key beside the functions only tells stored trials apart."""
        copies, twin = functions[0], copy.deepcopy(rng) if self.copied is None else rng
        memo: dict[int, Any] = {}  # one for all, since the two functions may be methods of one object
        options = {part.name: part.copy(memo) for part in copies}
        algorithm, ensemble = options.pop("algorithm"), options.pop("ensemble")
        problem = ensemble(rng)
        if self.copied is None:
            parts = _changeable(problem, rng)
            self.copied = bool(parts) and not parts.keys().isdisjoint(_changeable(copies[1].copy({})(twin), twin))
        states = algorithm(copy.deepcopy(problem, _uncopied(problem, rng)) if self.copied else problem, **options)
        if not isinstance(states, Iterable):
            raise ValueError(f"algorithm must yield its stopping criterion at every step; it returned {states!r}.")
        found = first_passages(_Steps(iter(states)), limits)
        for part in copies:
            part.check()
        return found


def _uncopied(problem: Any, rng: np.random.Generator) -> dict[int, Any]:
    """The memo with which deepcopy leaves generators alone, and whatever has no copy."""
    copies = Copies("problem", problem)
    return copies.memo | {id(rng): rng, id(copies): copies}  # the last keeps the ids in use


def _changeable(problem: Any, rng: np.random.Generator) -> dict[int, Any]:
    """The parts that an algorithm could change, by their ids. A view counts as the array behind it."""
    copy.deepcopy(problem, memo := _uncopied(problem, rng))
    parts = memo.get(id(memo), [])  # deepcopy lists there what it copied
    arrays = [x if x.base is None else x.base for x in parts if isinstance(x, np.ndarray) and x.flags.writeable]
    return {id(x): x for x in (*arrays, *(x for x in parts if isinstance(x, list | dict | set)))}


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

"""The time at which a descent from a uniform start recovers the signal, as a halting time."""

import math
from bisect import bisect_right
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simulate.halting.statistics.result import HaltingTimes
from simulate.halting.trials import Experiment, Limits
from simulate.spiked.lazy_sizes import MAX_READ, checked_tolerance, lazy_size, most_directions
from simulate.spiked.passage import checked_level, first_passage
from simulate.spiked.trials import Plan, checked_plan, opened, with_method
from theory.model import Model, checked_model
from theory.optimizer import Optimizer, checked_optimizer, tabulated
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io import files
from theory.runtime.jobs.workers import Workers
from theory.step_check import moves

# By default a run that does not recover is given up after so many steps, or once it may need so many directions, or so
# large a share of those that the limit of a lazy run holds. Any of these takes a few seconds.
STEPS, DIRECTIONS, SHARE = 2000, 400, 0.5


def recovery(
    model: Model,
    optimizer: Optimizer,
    *,
    N: int,
    level: ArrayLike = 0.5,
    trials: int = 1000,
    seed: int | None = None,
    max_steps: int | None = None,
    method: str | None = None,
    tolerance: float | None = None,
    n_jobs: int = 1,
    store: files.PathLike | None = None,
    progress: bool = False,
) -> HaltingTimes:
    """Times at which a descent from a uniform start first has |cosine| ≥ level. On the sphere the cosine is m.

    Above the threshold the overlap grows from Z/√N at a rate r, so T ≈ (½ ln N − ln|Z|)/r for a normal Z. T is a sum of
    steps and not their number, interpolated between two of them. It is the `Runs.time_to` of `simulate.descend` with
    the same seed and ``steps=max_steps``, but each run ends as it halts.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        The law of the landscapes; each trial draws its own.
    optimizer : theory.Optimizer
        The update rule, which may have schedules.
    N : int
        The size, from 3 to 1e15.
    level : float or array_like
        Between 0 and 1, or a list of levels, which one run serves. For odd p about half of the runs go to the mirror
        state, and stay unhalted if its |m| is below the level.
    trials : int
        The number of random problems.
    seed : int, optional
        By default one is drawn and recorded; a ``store`` needs one.
    max_steps : int, optional
        A run is unhalted after so many updates, up to 1e6. By default 2,000, or as many as a lazy run takes in a few
        seconds: at p = 3 with a temperature that is about 400.
    method : {"dense", "lazy"}, optional
        As for `simulate.descend`.
    tolerance : float, optional
        Of lazy runs, as for `simulate.descend`.
    n_jobs : int
        The number of processes; −1 takes all cores.
    store : str or path, optional
        A folder that keeps finished trials, so that the same call resumes.
    progress : bool
        Whether to report progress on stderr.

    Returns
    -------
    HaltingTimes
        Its ``eps`` is 1 − level. The accuracy is the cosine after the last step, which is negative on the mirror side.

    Raises
    ------
    ValueError
        If an argument is out of range, or a run would not fit in memory.
    SolverError
        If a descent diverges or oscillates.

    Examples
    --------
    On a matrix alone r = (√λ − 1)², here 4. So a million times the size costs about ln(1000)/4 = 1.7 more time.

    >>> import theory
    >>> model = theory.SpikedMatrixTensor(3, delta2=1 / 9, deltap=math.inf)
    >>> small, large = (recovery(model, Optimizer(0.02), N=N, trials=8, seed=0) for N in (10**6, 10**12))
    >>> round(large.mean - small.mean)
    2
    """
    levels = checks.numbers("level", level)
    if levels.ndim > 1 or not [checked_level(one) for one in levels.flat]:
        raise ValueError(f"level must be a number or a list of numbers, not {level!r}.")
    steps = STEPS if max_steps is None else checks.integer("max_steps", max_steps, least=1, most=MAX_READ)
    model, optimizer = checked_model(model, field=True), tabulated(checked_optimizer(optimizer), steps)
    plan = replace(
        checked_plan(model, optimizer, N, None, None, steps, seed, store), tolerance=checked_tolerance(tolerance)
    )
    plan, at_once = with_method(_shortened(plan) if max_steps is None else plan, method, None)
    return Experiment(
        name="recovery",
        label=f"N = {plan.N:g}, {described(optimizer)}",
        accuracy_name="cosine",
        trial=partial(_trial, plan),
        settings={"model": model, "optimizer": optimizer, "N": plan.N}
        | {"method": plan.method, "tolerance": plan.lazy.tolerance},
        max_steps=plan.steps,
        step_seconds=1e-4,
        trial_seconds=0.05,
    ).run(1 - levels, trials, plan.seed, None, Workers(n_jobs=n_jobs, store=store, progress=progress).at_most(at_once))


def described(optimizer: Optimizer) -> str:
    """Its step, and the other settings that are not the defaults."""
    plain, words = Optimizer(), []
    for name in (each.name for each in fields(optimizer)):
        value = getattr(optimizer, name)
        if callable(value):
            words.append(f"scheduled {name}")
        elif name == "step" or value != getattr(plain, name):
            words.append(name if value is True else f"{name} {value:{'g' if isinstance(value, float) else ''}}")
    return ", ".join(words)


def _shortened(plan: Plan) -> Plan:
    """Batches and a small N need no more directions with time."""
    model = checked_model(plan.model, field=True)

    def directions(steps: int) -> int:
        return lazy_size(model, plan.optimizer, plan.N, steps=steps, queries=steps, tolerance=plan.tolerance).directions

    most = min(DIRECTIONS, SHARE * most_directions(*model.Q_terms))
    if plan.optimizer.batches or directions(plan.steps) <= most:
        return plan
    return replace(plan, steps=max(1, bisect_right(range(1, plan.steps), most, key=directions)))


def _trial(plan: Plan, rng: np.random.Generator, limits: Limits, **settings: Any) -> FloatArray:
    """The settings only tell stored trials apart; the plan holds them too."""
    (space, x), levels = opened(plan, None, rng, threads=1), 1 - limits.eps
    path = moves(plan.model, plan.optimizer, space, x, steps=plan.steps, check_step=True)
    cosines, highest = [space.overlap(x)], levels.max()
    while abs(cosines[-1]) < highest and (move := next(path, None)):
        cosines.append(space.overlap(move.x) / math.sqrt(space.dot(move.x, move.x)))
    t, cosine, found = plan.optimizer.times(len(cosines) - 1), np.array(cosines), np.full((2, levels.size), np.nan)
    for n, level in enumerate(levels):
        if (reached := abs(cosine) >= level).any():
            found[:, n] = first_passage(t, cosine, level), cosine[reached.argmax()]
    return found

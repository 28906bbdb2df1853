"""Descent and AMP at finite N. Nothing here uses the equations that they are compared with."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from simulate.spiked.instance import Instance
from simulate.spiked.lazy_sizes import checked_tolerance
from simulate.spiked.runs import Runs
from simulate.spiked.spaces import Space
from simulate.spiked.trials import Plan, State, checked_plan, run_trials
from theory.model import Model, checked_model, matched_model
from theory.optimizer import Optimizer, checked_optimizer
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io import files
from theory.runtime.jobs.workers import Workers
from theory.single_index.model import SingleIndex
from theory.step_check import moves, spin_curvatures

# The force whose response is measured, over the random force √Q′(1). More is not linear, and less drowns in rounding.
NUDGE = 1e-3


def descend(
    model: Model | SingleIndex | Instance,
    optimizer: Optimizer,
    *,
    N: int | None = None,
    m0: float | None = None,
    steps: int = 100,
    trials: int = 1,
    seed: int | None = None,
    method: str | None = None,
    tolerance: float | None = None,
    start: FloatArray | None = None,
    response_from: int | None = None,
    hessian: bool = False,
    check_step: bool = True,
    n_jobs: int = 1,
    store: files.PathLike | None = None,
    progress: bool = False,
) -> Runs:
    """Run an optimizer at finite N: on a fresh landscape in each trial, or from fresh starts on one Instance.

    The update is that of `theory.Optimizer`, on a loss with the mean −N P(m) and the covariance N Q(⟨x, y⟩).
    A field, P = h m, is no part of the data: every batch feels all of it. A single-index model has the loss
    Σ ℓ(h, y) of αN samples, a number that is rounded.

    Parameters
    ----------
    model : SpikedMatrixTensor, MixedSpin, SingleIndex, PhaseRetrieval or Instance
        The law of the landscapes, or one landscape.
    optimizer : theory.Optimizer
        The update rule, which may have schedules.
    N : int
        The size, from 3 to 1e15. An Instance has its own.
    m0 : float, optional
        The signed overlap of the start. Left out, the start is uniform on the sphere.
    steps, trials : int
        The number of updates in a run, and the number of runs.
    seed : int, optional
        Left out, one is drawn and recorded in the result.
    method : {"dense", "lazy"}, optional
        "dense" holds all the data. "lazy" has the same law at a cost that depends on the steps and not on N, but
        serves neither batches nor the Hessian. For a single-index model its cost grows as N, and it serves batches but
        neither the Hessian nor the response. Left out, it is the cheaper one.
    tolerance : float, optional
        A lazy descent without a temperature leaves out a part of the force that is below this share of √Q′(1), and so
        needs about √steps directions in place of one for each step. From 0, which is exact, to 1e-3. Left out, it is 0
        up to 200 steps, and then 1e-8 times the steps, up to 1e-4. A single-index model sets its own.
    start : array (N,), optional
        For an Instance, the direction of the start, in place of ``m0``.
    response_from : int, optional
        Also measure the response to a force from this step on, with a twin run.
    hessian : bool
        Also give the Hessian's eigenvalues at the end.
    check_step : bool
        False allows a step past the edge of stability, and gives the oscillation itself.
    n_jobs : int
        The number of cores, or −1 for all. It changes no result.
    store : str or path, optional
        A folder that keeps finished trials, so that the same call resumes. It needs a seed.
    progress : bool
        Report on stderr.

    Returns
    -------
    Runs

    Raises
    ------
    ValueError
        If an argument is out of range or contradicts another, or the run would not fit in memory.
    SolverError
        If a descent diverges, or if it oscillates and ``check_step`` is on.

    Examples
    --------
    Descent on a matrix alone ends at its top eigenvector, where m² = 1 − Δ₂.

    >>> import theory
    >>> model = theory.SpikedMatrixTensor(3, delta2=0.25, deltap=math.inf)
    >>> runs = descend(model, Optimizer(0.1), N=10**10, m0=0.3, steps=100, seed=0)
    >>> round(float(runs.cosine[0, -1] ** 2), 3)
    0.75
    """
    plan = checked_plan(model, checked_optimizer(optimizer), N, m0, start, steps, seed, store)
    hessian, check_step = checks.flag("hessian", hessian), checks.flag("check_step", check_step)
    if response_from is not None:
        response_from = checks.integer("response_from", response_from, least=0, most=plan.steps - 1)
    plan = replace(plan, response_from=response_from, hessian=hessian, check_step=check_step)
    if tolerance is not None and isinstance(model, SingleIndex):
        raise ValueError("tolerance is only for a model with Q and P; a single-index model would ignore it.")
    plan = replace(plan, tolerance=checked_tolerance(tolerance))
    return run_trials(_descent, model, plan, method, trials, Workers(n_jobs=n_jobs, store=store, progress=progress))


def _descent(plan: Plan, space: Any, x: FloatArray) -> Iterator[State]:
    if isinstance(plan.model, SingleIndex):  # its force has no fixed scale, so the nudge is one that moves x little
        nudge, curvatures = NUDGE / plan.optimizer.times(plan.steps)[-1], space.samples.curvatures
    else:
        nudge, curvatures = NUDGE * math.sqrt(plan.model.Q(1.0, 1)), spin_curvatures

    def nudged(t: int, y: FloatArray) -> FloatArray:
        return np.asarray(space.force(t, y) + nudge * space.probe)

    yield State(x)
    twin = before = x
    path = moves(
        plan.model, plan.optimizer, space, x, steps=plan.steps, check_step=plan.check_step, curvatures=curvatures
    )
    for t, move in enumerate(path):
        apart = plan.response_from is not None and t >= plan.response_from
        twin, before = plan.optimizer.move(t, twin, before, nudged, space.dot).x if apart else move.x, twin
        yield State(move.x, space.dot(twin - move.x, space.probe) / nudge if apart else 0.0)


def amp(
    model: Model | Instance,
    *,
    N: int | None = None,
    m0: float | None = None,
    steps: int = 100,
    estimator: str = "bayes",
    trials: int = 1,
    seed: int | None = None,
    method: str | None = None,
    start: FloatArray | None = None,
    n_jobs: int = 1,
    store: files.PathLike | None = None,
    progress: bool = False,
) -> Runs:
    """Run approximate message passing at finite N.

    With B_t = f(x_t) − σ_t Q″(⟨x_t, x_{t−1}⟩) x_{t−1}, it takes x_{t+1} = σ_{t+1} B_t.

    Parameters
    ----------
    model : SpikedMatrixTensor, MixedSpin or Instance
        The law of the landscapes, or one landscape. It may not have a field.
    N : int
        The size, from 3 to 1e15. An Instance has its own.
    m0 : float, optional
        The signed overlap of the start; for "bayes", |m0| is also its squared length. Left out, the direction is
        uniform.
    steps, trials : int
        The number of updates in a run, and the number of runs.
    estimator : {"bayes", "ml"}
        "ml" has σ = 1/√⟨B, B⟩. "bayes" needs P = Q and has σ = 1/(1 + A), where A + A² = ⟨B, B⟩, and so stays inside
        the sphere. At N = ∞ that A is the usual Q′(⟨x, x⟩), which at any finite N oscillates when the tensor is strong.
    seed : int, optional
        Left out, one is drawn and recorded in the result.
    method : {"dense", "lazy"}, optional
        As for `descend`.
    start : array (N,), optional
        For an Instance, the start, in place of ``m0``. For "bayes" it keeps its length, up to 1.
    n_jobs : int
        The number of cores, or −1 for all. It changes no result.
    store : str or path, optional
        A folder that keeps finished trials, so that the same call resumes. It needs a seed.
    progress : bool
        Report on stderr.

    Returns
    -------
    Runs

    Raises
    ------
    ValueError
        If an argument is out of range or contradicts another, or the run would not fit in memory.

    Examples
    --------
    On a matrix alone the Bayes-optimal estimate has m = ⟨x, x⟩ = 1 − Δ₂.

    >>> import theory
    >>> runs = amp(theory.SpikedMatrixTensor(3, delta2=0.36, deltap=math.inf), N=10**10, m0=0.3, steps=30, seed=0)
    >>> round(float(runs.m[0, -1]), 3), round(float(runs.cosine[0, -1]), 3)
    (0.64, 0.8)
    """
    plan = checked_plan(model, checks.choice("estimator", estimator, ("bayes", "ml")), N, m0, start, steps, seed, store)
    checked_model(plan.model)  # state evolution, which these runs are there to test, has no field
    if estimator == "bayes":
        matched_model(plan.model)
    return run_trials(_amp, model, plan, method, trials, Workers(n_jobs=n_jobs, store=store, progress=progress))


def _amp(plan: Plan, space: Space, x: FloatArray) -> Iterator[State]:
    bayes, Q = plan.algorithm == "bayes", checked_model(plan.model, field=True).Q
    if bayes and plan.start is not None:
        x = x * min(math.hypot(*plan.start), 1.0)
    elif bayes:  # a random direction has a squared cosine of about 1/N, which is as long as the estimate may be
        x = x * math.sqrt(1 / plan.N if plan.m0 is None else abs(plan.m0))
    yield State(x)
    previous, gain = x, 0.0
    for t in range(plan.steps):
        field = space.force(t, x) - gain * Q(space.dot(x, previous), 2) * previous
        power = space.dot(field, field)
        gain = 1 / (0.5 + math.sqrt(0.25 + power)) if bayes else 1 / math.sqrt(power)
        x, previous = gain * field, x
        yield State(x)

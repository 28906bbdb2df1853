"""Descent and AMP at finite N. Nothing here uses the equations that they are compared with."""

import math
from collections.abc import Iterator
from dataclasses import replace

from simulate.spiked.instance import Instance
from simulate.spiked.runs import Runs
from simulate.spiked.spaces import Space
from simulate.spiked.trials import Plan, State, checked_plan, run_trials
from theory.model import Model, matched_model
from theory.optimizer import Optimizer, checked_optimizer
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io import files
from theory.runtime.jobs.workers import Workers

NUDGE = 1e-3  # the force whose response is measured, per component


def descend(
    model: Model | Instance,
    optimizer: Optimizer,
    *,
    N: int | None = None,
    m0: float | None = None,
    steps: int = 100,
    trials: int = 1,
    seed: int | None = None,
    method: str | None = None,
    start: FloatArray | None = None,
    response_from: int | None = None,
    hessian: bool = False,
    check_step: bool = True,
    n_jobs: int = 1,
    store: files.PathLike | None = None,
    progress: bool = False,
) -> Runs:
    """Run an optimizer on a fresh landscape in each trial, or from fresh starts on one Instance.

    m0: the signed overlap of the start; None is a uniform start. ``start`` is a vector instead, for an Instance.
    method: "dense" holds all the data. "lazy" has the same law at a cost that depends on the steps and not on N, but
        serves neither batches nor the Hessian. Left out, it is the cheaper one.
    response_from: also measure the response to a force from this step on, with a twin run.
    hessian: also give the Hessian's eigenvalues at the end.
    check_step: raise SolverError if the step is past the edge of stability.
    """
    plan = checked_plan(model, checked_optimizer(optimizer), N, m0, start, steps, seed, store)
    if response_from is not None:
        response_from = checks.integer("response_from", response_from, least=0, most=plan.steps - 1)
    plan = replace(plan, response_from=response_from, hessian=bool(hessian), check_step=bool(check_step))
    return run_trials(_descent, model, plan, method, trials, Workers(n_jobs=n_jobs, store=store, progress=progress))


def _descent(plan: Plan, space: Space, x: FloatArray) -> Iterator[State]:
    def nudged(t: int, y: FloatArray) -> FloatArray:
        return space.force(t, y) + NUDGE * space.field

    yield State(x)
    twin = before = x
    path = plan.optimizer.path(plan.model, x, space.force, space.dot, steps=plan.steps, check_step=plan.check_step)
    for t, move in enumerate(path):
        apart = plan.response_from is not None and t >= plan.response_from
        twin, before = plan.optimizer.move(t, twin, before, nudged, space.dot).x if apart else move.x, twin
        yield State(move.x, space.dot(twin - move.x, space.field) / NUDGE)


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
    """Approximate message passing, with the arguments of `descend`.

    With B_t = f(x_t) − σ_t Q″(⟨x_t, x_{t−1}⟩) x_{t−1}, it takes x_{t+1} = σ_{t+1} B_t. The estimator "ml" has
    σ = 1/√⟨B, B⟩. "bayes" has σ = 1/(1 + A), where A + A² = ⟨B, B⟩, and so stays inside the sphere. At N = ∞ that A
    is the usual Q′(⟨x, x⟩), which at any finite N oscillates when the tensor is strong. Its ``start`` keeps its length,
    up to 1.
    """
    plan = checked_plan(model, checks.choice("estimator", estimator, ("bayes", "ml")), N, m0, start, steps, seed, store)
    if estimator == "bayes":
        matched_model(plan.model)
    return run_trials(_amp, model, plan, method, trials, Workers(n_jobs=n_jobs, store=store, progress=progress))


def _amp(plan: Plan, space: Space, x: FloatArray) -> Iterator[State]:
    bayes, Q = plan.algorithm == "bayes", plan.model.Q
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

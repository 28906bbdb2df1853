"""What descent and AMP share: checking a request, choosing the method, and running its trials."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from simulate.single_index.sizes import chosen_method
from simulate.single_index.spaces import OUTSIDE, DenseInputs, Inputs, LazyInputs
from simulate.spiked.instance import Instance, dense_size, direction, drawn
from simulate.spiked.lazy import LazySpace
from simulate.spiked.lazy_sizes import MAX_BYTES, MAX_READ, LazySize, lazy_bytes, lazy_size, require_room
from simulate.spiked.runs import Runs
from simulate.spiked.spaces import DenseSpace, Space
from theory.model import Model, checked_model
from theory.optimizer import Optimizer, cosine_of, tabulated, temperatures_of
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.jobs.capacity import free_memory, require_memory
from theory.runtime.jobs.workers import Workers, stacked
from theory.runtime.seeds import checked_seed, trial_rng
from theory.single_index.model import SingleIndex

METHODS = ("dense", "lazy")
MAX_N, MAX_KEPT = 10**15, 200


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Everything that decides a trial, apart from its number and from a user's instance."""

    model: Model | SingleIndex
    algorithm: Optimizer | str
    N: int
    m0: float | None
    start: FloatArray | None
    steps: int
    seed: int
    method: str = "dense"
    response_from: int | None = None
    hessian: bool = False
    check_step: bool = True
    tolerance: float | None = 0.0  # None asks for the default
    lazy: LazySize = field(default_factory=LazySize)

    @property
    def optimizer(self) -> Optimizer:
        """For AMP, one without noise or batches and with a unit step."""
        return self.algorithm if isinstance(self.algorithm, Optimizer) else Optimizer(1.0)

    @property
    def queries(self) -> int:
        return self.steps + (0 if self.response_from is None else self.steps - self.response_from)

    @property
    def kept(self) -> Any:
        return np.unique(np.linspace(0, self.steps, min(self.steps, MAX_KEPT) + 1).round().astype(np.int64))


class State(NamedTuple):
    x: FloatArray
    chi: float = 0.0


type Algorithm = Callable[[Plan, Any, FloatArray], Iterator[State]]  # in a space, from a start on the sphere


def checked_plan(
    source: Any, algorithm: Optimizer | str, N: Any, m0: Any, start: Any, steps: Any, seed: Any, store: Any
) -> Plan:
    given = isinstance(source, Instance)
    descends_on_samples = isinstance(source, SingleIndex) and isinstance(algorithm, Optimizer)
    model = source.model if given else source if descends_on_samples else checked_model(source, field=True)
    if given and N not in (None, source.N):
        raise ValueError(f"N must be left out for an Instance, which has N = {source.N}.")
    if m0 is not None and given and source.signal is None:
        raise ValueError("m0 needs the instance's signal; give that to from_data, or leave m0 out.")
    if start is not None and (m0 is not None or not given):
        raise ValueError("start is for an Instance, in place of m0.")
    N = (
        source.N
        if given
        else checks.integer("N", int(N) if isinstance(N, float) and N.is_integer() else N, least=3, most=MAX_N)
    )
    if start is not None:
        direction("start", start, N)
    return Plan(
        model=model,
        algorithm=algorithm,
        N=N,
        m0=None if m0 is None else checks.number("m0", m0, least=-1, most=1),
        start=None if start is None else checks.numbers("start", start),
        steps=checks.integer("steps", steps, least=1),
        seed=checked_seed(seed, store),
    )


def run_trials(run: Algorithm, source: Any, plan: Plan, method: Any, trials: Any, workers: Workers) -> Runs:
    """Many trials go to processes. One trial, or a user's instance, stays here and uses threads."""
    instance, trials = source if isinstance(source, Instance) else None, checks.integer("trials", trials, least=1)
    if isinstance(plan.algorithm, Optimizer) and plan.steps <= MAX_READ:  # the size of a lazy run depends on the values
        plan = replace(plan, algorithm=tabulated(plan.algorithm, plan.steps))
    plan, at_once = with_method(plan, method, instance)
    per_trial = 8.0 * (5 * plan.steps + plan.kept.size**2 + (plan.N if instance or plan.hessian else 0) + 500)
    require_memory(f"The result of {trials} trials of {plan.steps} steps", 2 * trials * per_trial, "ask for fewer")
    if isinstance(plan.algorithm, Optimizer) and plan.steps > MAX_READ:  # only now, so that a refusal comes at once
        plan = replace(plan, algorithm=tabulated(plan.algorithm, plan.steps))
    workers = replace(workers, local=instance is not None)
    processes = 1 if instance else min(workers.cores, at_once, trials)
    data = instance.fingerprint() if instance and workers.store else None
    function = partial(_trial, run, instance, workers.cores // processes)
    tasks = [{"plan": plan, "trial": trial, "data": data} for trial in range(trials)]
    results = [outcome.unwrap() for outcome in workers.at_most(processes).map(function, tasks, label="Trials")]
    lazy_inputs = isinstance(plan.model, SingleIndex) and plan.method == "lazy"  # its largest share is recorded
    return Runs(
        **{
            name: getattr(plan, name)
            for name in ("model", "algorithm", "N", "m0", "start", "method", "seed", "kept", "response_from")
        },
        tolerance=OUTSIDE[1][-1] if lazy_inputs else plan.lazy.tolerance,
        t=plan.optimizer.times(plan.steps),
        **stacked(results),
    )


def with_method(plan: Plan, method: Any, instance: Instance | None) -> tuple[Plan, int]:
    """The plan with its method, and how many of its trials fit in memory at once."""
    if isinstance(plan.model, SingleIndex):
        measured = plan.hessian, plan.response_from is not None
        method, at_once = chosen_method(plan.model, plan.optimizer, plan.N, plan.steps, method, *measured)
        return replace(plan, method=method), at_once
    if plan.tolerance and (method := method or "lazy") != "lazy":
        raise ValueError(f'tolerance is for method="lazy", and would be ignored by {method!r}.')
    needs = (("an Instance", instance), ("batches", plan.optimizer.batches), ("hessian=True", plan.hessian))
    needs_dense = next((what for what, needed in needs if needed), None)
    sizes = lazy_size(
        plan.model, plan.optimizer, plan.N, steps=plan.steps, queries=plan.queries, tolerance=plan.tolerance
    )
    dense, lazy = dense_size(plan.model, plan.N), lazy_bytes(plan.model.Q_terms, sizes.directions)
    if method is None:
        # Time goes with the bytes that are read. Drawing a dense entry costs as much as reading it 80 times.
        method = "dense" if needs_dense or dense * (plan.queries + 80) < 1.5 * lazy * plan.queries else "lazy"
    if checks.choice("method", method, METHODS) == "lazy":
        if needs_dense:
            raise ValueError(f'method="lazy" cannot serve {needs_dense}; that needs every entry of the data.')
        return replace(plan, method=method, lazy=sizes), require_room(plan.model, sizes.directions)
    size = dense * ((not instance) + 2.8 * bool(plan.optimizer.batches)) + 8.0 * plan.N * (
        plan.kept.size + 6 * plan.N * plan.hessian
    )
    if lazy > min(free_memory(), MAX_BYTES):
        advice = "lower N; a lazy run of so many steps would not fit either, and theory.solve_discrete gives N = ∞"
    else:
        advice = 'method="lazy"' + (f" without {needs_dense}" if needs_dense else "") + " costs the same at any N"
    return replace(plan, method=method), require_memory(f"A dense run at N = {plan.N}", size, advice)


def opened(
    plan: Plan, given: Instance | None, rng: np.random.Generator, threads: int
) -> tuple[Space | Inputs, FloatArray]:
    """The landscape of a trial, and its start."""
    space, N = _space(plan, given, rng, threads), plan.N
    start = space.random if plan.start is None else direction("start", plan.start, N) * math.sqrt(N)
    if plan.start is None and space.signal is not None:
        along = rng.standard_normal()
        cosine = along / math.sqrt(along**2 + rng.chisquare(N - 1)) if plan.m0 is None else plan.m0
        if plan.algorithm == "bayes" and plan.m0 is not None:  # its estimate lies inside the sphere, at ⟨x, x⟩ = |m|
            cosine = math.copysign(math.sqrt(abs(cosine)), cosine)
        start = cosine * space.signal + math.sqrt(1 - cosine**2) * space.random
    return space, start


def _trial(
    run: Algorithm, given: Instance | None, threads: int, plan: Plan, trial: int, data: str | None
) -> dict[str, Any]:
    """``data`` only tells stored trials on different instances apart."""
    space, start = opened(plan, given, trial_rng(plan.seed, trial), threads)
    optimizer, N = plan.optimizer, plan.N
    rows, path, kept = [], [], set(plan.kept.tolist())
    temperatures = temperatures_of(optimizer, plan.steps)
    for t, (x, chi) in enumerate(run(plan, space, start)):
        energy, radial = _observed(space, x)
        rows.append((space.overlap(x), space.dot(x, x), energy, temperatures[t] + radial, chi))
        if t and plan.check_step and isinstance(space, Inputs) and isinstance(plan.model, SingleIndex):
            space.samples.check_thrown(plan.model, optimizer, space.predictions(x), energy - max(rows[0][2], 0))
        path += [x] * (t in kept)
    result = dict(zip(("m", "length", "energy", "mu", "chi"), np.transpose(rows), strict=True))
    result |= {"cosine": cosine_of(result["m"], result.pop("length")), "C": np.inner(path, path) / N}
    if plan.response_from is None:
        del result["chi"]
    if plan.hessian and isinstance(space, DenseSpace | DenseInputs):
        result["hessian"] = space.hessian(x)[0] if isinstance(space, Inputs) else space.instance.hessian_eigenvalues(x)
    return result | ({"x": x / math.sqrt(N)} if given else {})


def _space(plan: Plan, given: Instance | None, rng: np.random.Generator, threads: int) -> Space | Inputs:
    model, N, optimizer, dense = plan.model, plan.N, plan.optimizer, plan.method == "dense"
    if isinstance(model, SingleIndex):
        return DenseInputs(model, N, rng, optimizer) if dense else LazyInputs(model, N, rng, optimizer, plan.steps)
    if dense:
        return DenseSpace(given or Instance(model, *drawn(model, N, rng, threads)), rng, optimizer, threads)
    return LazySpace(model, N, rng, optimizer, plan.lazy)


def _observed(space: Space | Inputs, x: FloatArray) -> tuple[float, float]:
    """H/N and ⟨x, f⟩, on the full data."""
    if isinstance(space, Inputs):
        return space.observed(x)
    depths = space.depths(x)
    return -sum(depths.values()), sum(k * depth for k, depth in depths.items())

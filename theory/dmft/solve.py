"""The entry point of the DMFT solver."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from theory.dmft.checkpoint import Checkpoint
from theory.dmft.collocation.order import MAX_TOL, MIN_TOL, choose_order
from theory.dmft.history import History
from theory.dmft.protocol import Protocol, Schedule
from theory.dmft.solution import Solution
from theory.dmft.stepper import advance
from theory.dmft.strip import Problem
from theory.model import Model, checked_model, polynomial
from theory.runtime import checks
from theory.runtime.errors import SolverError
from theory.runtime.io import files
from theory.runtime.jobs.progress import reporting
from theory.runtime.jobs.threads import one_thread

MIN_SPAN, MAX_SPAN = 1e-100, 1e12  # t_max over the shortest time scale


def solve_dmft(
    model: Model,
    *,
    t_max: float,
    temperature: Schedule = 0.0,
    m0: float = 0.0,
    tol: float = 1e-6,
    weights: Mapping[int, Schedule] | None = None,
    breakpoints: Iterable[float] | None = None,
    start_temperature: float | None = None,
    infinitesimal: bool = False,
    stop_at_m: float | None = None,
    extra_order: int = 0,
    checkpoint: files.PathLike | None = None,
    progress: bool = False,
) -> Solution:
    """Integrate the DMFT equations of Langevin dynamics, or of gradient flow at zero temperature, up to ``t_max``.

    temperature: a number, or a function of t.
    m0: the signed overlap at t = 0. From exactly 0 it never moves; a random start has about N^(−1/2).
    tol: m, μ, the energy, C and R come out within 10 tol, and usually within tol.
    weights: {k: f} multiplies the order-k part of the loss by f(t) ≥ 0.
    breakpoints: times at which the temperature or a weight jumps or has a kink. Those left out are searched for.
    start_temperature: start from equilibrium at this temperature, with the weights of t = 0 and with m = 0.
    infinitesimal: with m0 = 0, follow the linear growth of an overlap too small to act back; see ``log_growth``.
    stop_at_m: end with the strip in which |m| first reaches this.
    extra_order: more nodes and a tolerance tighter by as many digits; see ``Solution.difference``.
    checkpoint: a file that keeps the run as it goes. The same call, or one with a larger t_max, goes on from it.

    Bad arguments raise ValueError. A run that cannot go on raises SolverError, whose ``solution`` is the valid part.

    >>> from theory import MixedSpin
    >>> round(float(solve_dmft(MixedSpin({3: 0.5}), t_max=10).energy(10)), 5)
    -1.0816
    """
    problem, run = prepare(
        model,
        t_max,
        temperature,
        m0,
        tol,
        weights,
        breakpoints,
        start_temperature,
        infinitesimal,
        stop_at_m,
        extra_order,
    )
    stop = math.inf if stop_at_m is None else math.log(stop_at_m)
    keeper = Checkpoint(checkpoint)
    run, t_max = keeper.resumed(run, problem.protocol), float(t_max)
    micro = run.history.micro
    try:
        with one_thread(), np.errstate(all="ignore"), reporting("DMFT", progress) as report:
            while run.history.end < t_max * (1 - 1e-12) and not (
                run.m0 and run.history.z.max(initial=-math.inf) >= stop
            ):
                run = replace(run, history=advance(problem, run.history, run.order, t_max))
                keeper.save_if_due(run)
                report(math.log1p(run.history.end / micro) / math.log1p(t_max / micro), f"t = {run.history.end:.4g}")
    except SolverError as error:
        end = run.history.end
        raise SolverError(f"The DMFT of {model} stops at t = {end:.6g}: {error}.", run if end else None) from None
    finally:
        keeper.save(run)
    return run


def prepare(
    model: Any,
    t_max: Any,
    temperature: Any,
    m0: Any,
    tol: Any,
    weights: Any,
    breakpoints: Any,
    start_temperature: Any,
    infinitesimal: bool,
    stop_at_m: Any,
    extra_order: Any,
) -> tuple[Problem, Solution]:
    """Check the arguments of `solve_dmft`, and set up a run that has no strips yet."""
    model = checked_model(model)
    t_max = checks.number("t_max", t_max, above=0)
    m0 = checks.number("m0", m0, least=-1, most=1)
    tol = checks.number("tol", tol, least=MIN_TOL, most=MAX_TOL)
    extra_order = checks.integer("extra_order", extra_order, least=0, most=3)
    checks.number("stop_at_m", 1 if stop_at_m is None else stop_at_m, above=0, most=1)
    protocol = Protocol.checked(model, temperature, weights, breakpoints, start_temperature)
    if protocol.start_beta and (m0 or infinitesimal):
        raise ValueError("start_temperature needs m0 = 0: the equilibrium that it starts from has no overlap.")
    if m0 and infinitesimal:
        raise ValueError(f"m0 must be 0 for an infinitesimal overlap, not {m0:g}.")
    micro = shortest_time(model, protocol, bool(m0), t_max)
    checks.number("t_max", t_max, least=MIN_SPAN * micro, most=MAX_SPAN * micro)
    order = choose_order(tol, t_max / micro, extra_order)
    log_m0 = math.log(abs(m0)) if m0 else 0.0 if infinitesimal else None
    return Problem(model=model, protocol=protocol, sign=float(np.sign(m0))), Solution(
        model=model,
        temperature=None if callable(protocol.temperature) else protocol.temperature,
        m0=m0,
        infinitesimal=bool(infinitesimal),
        tol=tol,
        extra_order=extra_order,
        weighted_orders=tuple(protocol.weights),
        declared_breakpoints=tuple(protocol.breakpoints.tolist()),
        start_temperature=math.inf if start_temperature is None else float(start_temperature),
        order=order,
        history=History.at_start(order, micro, log_m0, 1 + len(protocol.weights)),
    )


def time_scale(Q_terms: Mapping[int, float], P_terms: Mapping[int, float], temperature: float) -> float:
    """The shortest time on which anything relaxes: 1/(2√Q″(1) + |P|′(1) + T)."""
    pull = polynomial({k: abs(b) for k, b in P_terms.items()}, 1.0, 1)
    return float(1 / (2 * np.sqrt(polynomial(Q_terms, 1.0, 2)) + pull + temperature))


def shortest_time(model: Model, protocol: Protocol, planted: bool, t_max: float) -> float:
    """The time scale where the controls are largest. Sampling them also finds most bad values before any work."""
    t = np.append(np.linspace(0, t_max, 100), np.geomspace(1e-6 * t_max, t_max, 100))
    temperature, *largest = protocol.sample(np.sort(t)).max(axis=1)
    w = {k: weight or 1.0 for k, weight in zip(protocol.weights, largest, strict=True)}
    Q_terms = {k: a * w.get(k, 1) ** 2 for k, a in model.Q_terms.items()}
    return time_scale(Q_terms, {k: b * w.get(k, 1) * planted for k, b in model.P_terms.items()}, temperature)

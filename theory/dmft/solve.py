"""The entry point of the DMFT solver."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from theory.dmft.history import History
from theory.dmft.order import MAX_TOL, MIN_TOL, choose_order
from theory.dmft.protocol import Protocol, Schedule
from theory.dmft.solution import Solution
from theory.dmft.stepper import advance
from theory.dmft.strip import Problem
from theory.model import Model, checked_model, polynomial
from theory.runtime import checks
from theory.runtime.errors import SolverError
from theory.runtime.progress import reporting
from theory.runtime.threads import one_thread

MAX_SPAN = 1e12  # t_max over the shortest time scale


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
    stop_at_m: float | None = None,
    progress: bool = False,
    extra_order: int = 0,
) -> Solution:
    model = checked_model(model)
    t_max = checks.number("t_max", t_max, above=0)
    m0 = checks.number("m0", m0, least=-1, most=1)
    tol = checks.number("tol", tol, least=MIN_TOL, most=MAX_TOL)
    stop = math.inf if stop_at_m is None else math.log(checks.number("stop_at_m", stop_at_m, above=0, most=1))
    protocol = Protocol.checked(model, m0, temperature, weights, breakpoints, start_temperature)
    micro = shortest_time(model, protocol, bool(m0), t_max)
    checks.number("t_max", t_max, most=MAX_SPAN * micro)
    order = choose_order(tol, t_max / micro, extra_order)
    run = Solution(
        model=model,
        temperature=None if callable(protocol.temperature) else protocol.temperature,
        m0=m0,
        tol=tol,
        weighted_orders=tuple(protocol.weights),
        start_temperature=1 / protocol.start_beta if protocol.start_beta else math.inf,
        order=order,
        history=History.at_start(order, micro, m0, 1 + len(protocol.weights)),
    )
    problem = Problem(model=model, protocol=protocol, sign=float(np.sign(m0)))
    with one_thread(), np.errstate(all="ignore"), reporting("DMFT", progress) as report:
        while run.history.end < t_max and not (m0 and run.history.z.max(initial=-math.inf) >= stop):
            try:
                run = replace(run, history=advance(problem, run.history, order, t_max))
            except SolverError as error:
                end = run.history.end
                raise SolverError(
                    f"The DMFT of {model} stops at t = {end:.6g}: {error}.", run if end else None
                ) from None
            report(math.log1p(run.history.end / micro) / math.log1p(t_max / micro), f"t = {run.history.end:.4g}")
    return run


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

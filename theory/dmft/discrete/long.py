"""A long run of an optimizer, on the strips of `solve_dmft`."""

import math
from dataclasses import replace

import numpy as np

from theory.dmft.attempt import Problem
from theory.dmft.checkpoint import Checkpoint
from theory.dmft.collocation.order import choose_order
from theory.dmft.discrete.solution import LongSolution
from theory.dmft.discrete.system import DIAGONALS, OWN_AT_START, Recursion, StepProbes, Steps
from theory.dmft.history import NO_OVERLAP, History, Motion
from theory.dmft.solve import time_scale, unit
from theory.dmft.stepper import integrate
from theory.model import MixedSpin, Model
from theory.optimizer import Optimizer, temperatures_of
from theory.runtime.io import files


def on_strips(
    model: Model,
    optimizer: Optimizer,
    m0: float,
    steps: int,
    tol: float,
    checkpoint: files.PathLike | None,
    progress: bool,
) -> LongSolution:
    """For a `tabulated` optimizer whose batches are the same at every step."""
    problem, run = prepare(model, optimizer, m0, steps, tol)
    return integrate(problem, run, steps, Checkpoint(checkpoint), progress, lambda run: False)


def prepare(model: Model, optimizer: Optimizer, m0: float, steps: int, tol: float) -> tuple[Problem, LongSolution]:
    varies = optimizer.scheduled or isinstance(optimizer.momentum, str)
    count = steps if varies else 1
    table = np.array([temperatures_of(optimizer, steps)[:count], optimizer.step_sizes(count), optimizer.momenta(count)])
    temperature, step, momentum = table
    planted = bool(m0 or 1 in model.P_terms)
    shortest = time_scale(model.Q_terms, model.P_terms if planted else {}, temperature.max())
    pace = min(float((step / (1 - momentum)).max()), shortest)
    micro = shortest / pace
    order = choose_order(tol, (step / (1 - momentum)).mean() * steps / shortest, 0)

    log_m0 = math.log(abs(m0)) if m0 else NO_OVERLAP if planted else None
    motion = Motion.at_start(order, DIAGONALS, np.array([[np.sign(m0), *OWN_AT_START]] * 2))
    history = replace(History.at_start(order, micro, log_m0, len(table), grain=1), motion=motion)
    protocol = Steps(
        temperature=0.0,
        weights={},
        breakpoints=np.empty(0),
        vouched=True,
        start_beta=0.0,
        optimizer=optimizer,
        pace=pace,
        table=table,
    )
    rate = unit(shortest)
    units = np.array([rate * pace, rate, 0.0, 1.0])
    paced = MixedSpin(
        {k: a * pace**2 for k, a in model.Q_terms.items()}, {k: b * pace for k, b in model.P_terms.items()}
    )
    problem = Problem(
        model=paced,
        probes=StepProbes(
            protocol=protocol, rule=history.plane.in_time, micro=micro, units=units, thorough=True, plane=history.plane
        ),
        sign=float(planted),
        energy_unit=rate * pace,
        system=Recursion,
    )
    settings = {"m0": m0, "steps": steps, "tol": tol, "pace": pace, "order": order, "history": history}
    return problem, LongSolution(model=model, optimizer=optimizer, **settings)

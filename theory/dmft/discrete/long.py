"""A long run of an optimizer, on the strips of `solve_dmft`."""

import math
from dataclasses import fields, replace
from typing import Any, override

import numpy as np

from theory.dmft.attempt import Problem
from theory.dmft.checkpoint import Checkpoint
from theory.dmft.collocation.order import lattice_order
from theory.dmft.discrete.solution import LongSolution, at_each_step
from theory.dmft.discrete.system import CONTROLS, DIAGONALS, OWN_AT_START, Recursion, StepProbes, Steps
from theory.dmft.history import NO_OVERLAP, History, Motion
from theory.dmft.protocol import Probes
from theory.dmft.solve import time_scale, unit
from theory.dmft.stepper import integrate
from theory.model import MixedSpin, Model
from theory.optimizer import Move, Optimizer
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError
from theory.runtime.io import files
from theory.step_check import load, spin_curvatures, stiffest

ROUGH = 1e-5  # a sixth difference of a schedule, over its size, that only exact strips can follow
MOST_ROUGH = 1000  # steps; exact strips cost more than the exact recursion does for so few
CHECKED_START = 200  # steps whose stability the exact recursion tests


def suits_strips(optimizer: Optimizer, steps: int) -> bool:
    """Whether a run of a `tabulated` optimizer is smooth in time, but for a few events."""
    if isinstance(optimizer.momentum, str) or (
        optimizer.batches and optimizer.batches.kind in ("cyclic", "reshuffled")
    ):
        return False
    return _rough_steps(_controls(optimizer, steps)).size <= MOST_ROUGH


def on_strips(
    model: Model,
    optimizer: Optimizer,
    m0: float,
    steps: int,
    tol: float,
    checkpoint: files.PathLike | None,
    progress: bool,
) -> LongSolution:
    problem, run = _prepare(model, optimizer, m0, steps, tol)
    return integrate(problem, run, steps, _Checkpoint(checkpoint), progress, _check_step)


def _check_step(run: LongSolution) -> bool:
    """A polynomial in time would pass through an unstable state, where the optimizer cannot stay."""
    history, optimizer, t = run.history, run.optimizer, run.steps - 1
    assert history.motion
    a, size, _, multiplier = history.motion.last[0]
    shrink, length = (1.0, size) if optimizer.constraint == "soft" else (size, 1.0)
    move = Move(np.empty(0), multiplier / run.pace, shrink, length, history.controls[-1, 1, -1])
    m = a * math.exp(history.z_end) * history.has_overlap
    # No swing would show here, so the curvature along y takes an upper bound.
    top = stiffest(optimizer, move, spin_curvatures(run.model, move, m, 1.0)._replace(along=abs(move.multiplier)))
    if t >= CHECKED_START and (excess := load(move, *optimizer.inertia(t), top)) > 1:
        raise SolverError(f"the descent oscillates there; try a step below {0.9 * move.step / excess:.2g}")
    return False


class _Checkpoint(Checkpoint):
    @override
    def what_differs(self, stored: Any, fresh: Any, probes: Probes) -> str:
        if not isinstance(stored, LongSolution):
            return "something other than a long run of solve_discrete"
        for name in ("model", "m0", "tol"):
            if getattr(stored, name) != getattr(fresh, name):
                return f"a run with another {name}"
        steps = min(stored.steps, fresh.asked_steps)
        for name in (field.name for field in fields(Optimizer)):
            old, new = getattr(stored.optimizer, name), getattr(fresh.optimizer, name)
            if np.any(at_each_step(old, steps) != at_each_step(new, steps) if name in CONTROLS else old != new):
                return f"a run whose optimizer has another {name}"
        return ""

    @override
    def serves(self, stored: Any, fresh: Any, probes: Probes) -> bool:
        same_units = (stored.pace, stored.history.micro) == (fresh.pace, fresh.history.micro)
        guessed = stored.history.end > stored.asked_steps and not probes.protocol.constant  # its last controls
        return super().serves(stored, fresh, probes) and same_units and not guessed


def _controls(optimizer: Optimizer, steps: int) -> FloatArray:
    return np.array([at_each_step(getattr(optimizer, name), steps if optimizer.scheduled else 1) for name in CONTROLS])


def _rough_steps(table: FloatArray) -> FloatArray:
    rough = abs(np.diff(table, 6)) > ROUGH * table.max(axis=1, keepdims=True)
    return (np.flatnonzero(rough.any(axis=0)) + 3).astype(float)


def _prepare(model: Model, optimizer: Optimizer, m0: float, steps: int, tol: float) -> tuple[Problem, LongSolution]:
    temperature, step, momentum = table = _controls(optimizer, steps)
    planted = bool(m0 or 1 in model.P_terms)
    shortest = time_scale(model.Q_terms, model.P_terms if planted else {}, temperature.max())
    # Under the plain constraint Z exceeds 1 by about ημ, which acts as a friction.
    paces = step / (1 - momentum + (optimizer.constraint == "plain") * step / shortest)
    pace = float(paces.max())
    micro = shortest / pace
    order = lattice_order(tol, paces.mean() * steps / shortest)

    log_m0 = math.log(abs(m0)) if m0 else NO_OVERLAP if planted else None
    first = np.array([[np.sign(m0), *OWN_AT_START]] * 2)
    first[:, 1] += (optimizer.constraint == "plain") * step[0] / shortest / 2  # a guess at Z
    motion = Motion.at_start(order, DIAGONALS, first)
    history = replace(History.at_start(order, micro, log_m0, len(table), grain=1), motion=motion)
    protocol = Steps(
        temperature=0.0,
        weights={},
        breakpoints=_rough_steps(table[1:]),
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
    return problem, LongSolution(
        model=model, optimizer=optimizer, m0=m0, asked_steps=steps, tol=tol, pace=pace, order=order, history=history
    )

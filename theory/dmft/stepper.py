"""Step control: add one strip whose errors, in both directions of time, are within the tolerance."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from theory.dmft import overlap
from theory.dmft.attempt import Attempt, Errors, Problem, SecondOrderAttempt
from theory.dmft.checkpoint import Checkpoint, Stored
from theory.dmft.collocation.layout import bundles, mesh
from theory.dmft.collocation.layout.lattice import LatticeMesher
from theory.dmft.collocation.order import MAX_NOISE, Order, aging_noise
from theory.dmft.collocation.plane import CAUSAL, Cells
from theory.dmft.collocation.reading import values_at
from theory.dmft.history import History
from theory.dmft.protocol import NUDGE, Probes
from theory.dmft.system import products
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError
from theory.runtime.jobs.progress import reporting
from theory.runtime.jobs.threads import with_helper

MAX_ATTEMPTS = 25
MAX_NODES = 1400  # in a row; the work space grows as the square
MAX_STRIPS = 20_000
COLLAPSE = 0.03  # of the age; smooth aging takes steps ten times as long
SIMILAR_COLLAPSE = 0.25  # self-similar strips are long to the end, and the first short ones are off by over 1e-3
RINGING = 5.0  # masses for each e-fold of the tolerance: R rings as exp(−lag/2M), and half of the zone keeps its lag
YOUNG = 1e4  # the age, in shortest time scales, up to which a glass needs no self-similar strips
FRESH, AHEAD = 100.0, 1.25  # up to that age errors are not amplified, and steps may run so far ahead of the control
BUNDLING = 4  # strips between two searches for cells to bundle
FAILED = Errors(math.inf, math.inf, np.zeros(1))
REJECT_STEP, REJECT_CELL = 3.0, 3.0  # times the tolerances, which are aims for the next attempt


def integrate[Run: Stored](
    problem: Problem, run: Run, t_max: float, keeper: Checkpoint, progress: bool, stops: Callable[[Run], bool]
) -> Run:
    """Add strips to a run, or to the one that is kept, until it has reached t_max or ``stops``."""
    run = keeper.resumed(run, problem.probes)
    micro, clock = run.history.micro, "step" if run.history.plane.grain else "t ="
    try:
        with with_helper(), np.errstate(all="ignore"), reporting("DMFT", progress) as report:
            while not (run.history.end and stops(run)) and run.history.end < t_max * (1 - 1e-12):
                run = replace(run, history=advance(problem, run.history, run.order, t_max))
                keeper.save_if_due(run)
                end = min(run.history.end, t_max)
                report(math.log1p(end / micro) / math.log1p(t_max / micro), f"{clock} {end:.4g}")
    except SolverError as error:
        end = run.history.end
        message = f"The DMFT of {run.model} stops at {clock} {end:.6g}: {error}."
        raise SolverError(message, run if end else None) from None
    finally:
        keeper.save(run)
    return run


def advance(problem: Problem, past: History, order: Order, t_max: float) -> History:
    """The run, one strip longer. Raises SolverError if no attempt is good enough."""
    if len(past.z) >= MAX_STRIPS:
        raise SolverError(f"the run needs more than {MAX_STRIPS} strips; try a larger tol or a smoother schedule")
    room = min(past.end - past.jumps[-1], t_max - past.end)
    if room > 0 and problem.probes.jumps_at(past.end, past.controls[-1, :, -1], room, order.cell_tol):
        past = _restarted(past)
    fresh_noise = _aging_noise(past, order)
    noise = past.noise.max(initial=fresh_noise)
    even_step = _self_similar_step(past, t_max) if fresh_noise and order.quiet and not past.plane.grain else 0.0
    shortest = (SIMILAR_COLLAPSE if order.quiet else COLLAPSE) * (past.end - past.jumps[-1])
    order, protocol = order.loosened(noise), problem.probes.protocol
    least = past.plane.grain * order.time_nodes  # on a lattice so short a strip is exact
    past, mesher = _with_mesher(problem, past, order, self_similar=bool(even_step))
    h = min(even_step or past.next_step, mesher.longest_step())
    if problem.sign:
        h = min(h, overlap.longest_step(past, order.cell_tol))
    cells, most_growth = None, 2.5
    for _ in range(MAX_ATTEMPTS):
        if fresh_noise >= MAX_NOISE and h < min(shortest, even_step or math.inf):
            raise SolverError("aging has amplified the numerical noise so far that shorter steps would make it worse")
        if cells is None:
            end, at_break = (_end_on_lattice if least else _end_of_step)(problem.probes, past, order, h, t_max)
            step = end - past.end
            cells = mesher.cells(step)
        if cells.size * order.cell_nodes > MAX_NODES:
            raise SolverError(f"a row needs more than {MAX_NODES} nodes; try a larger tol or a smoother schedule")
        attempt = (SecondOrderAttempt if past.motion else Attempt)(problem, past, cells, end, noise)
        inner, outer, in_cells = attempt.errors(order) if attempt.solve(order.newton_tol) else FAILED
        in_time = max(inner, outer)
        if even_step and fresh_noise >= MAX_NOISE and in_time > 1:  # the errors are then tens of times the tails
            in_time = math.inf
        if in_time > REJECT_STEP and (step > least or in_time == math.inf):
            if step <= least:
                break
            if least and outer > inner:
                mesher = replace(mesher, zone_per_step=math.inf)
            h, cells, most_growth = _rescaled(step, in_time, order), None, 1.0
        elif in_cells.max() > REJECT_CELL:
            cells = mesher.split(cells, in_cells > REJECT_CELL / 2)
        else:
            full_step = _rescaled(step, in_time, order, math.inf)
            # On the way into an event the steps must go on shrinking, and after a start they may go on growing.
            ahead = AHEAD if end - past.jumps[-1] < FRESH * past.micro else 1.0
            trend = np.clip(full_step / (past.full_step or full_step), 0.4 if in_time > 0.1 else 1.0, ahead)
            proposal = min(full_step * trend, step * most_growth)
            done = replace(
                overlap.followed(attempt.history, order.cell_tol, constant=protocol.constant),
                next_step=max(proposal, h) if step < h and in_time < 1 else proposal,  # if only a stop cut it short
                full_step=full_step,
                zone_per_step=mesher.next_zone(cells, step, inner, outer),
            )
            return _restarted(done) if at_break else done
    advice = "or tol=0 for the exact recursion" if least else "and declare any jumps as breakpoints"
    raise SolverError(f"no step meets the tolerance; try a larger tol, {advice}")


def _with_mesher(problem: Problem, past: History, order: Order, *, self_similar: bool) -> tuple[History, mesh.Mesher]:
    """The run, with any new bundles, and what lays out its next strip."""
    protocol, bundled = problem.probes.protocol, None
    is_driven = past.jumps.size > 1 or not protocol.constant
    if is_driven and past.end and len(past.z) % BUNDLING == 0 and not past.plane.grain:
        plane, bundled = bundles.bundled(past.plane, partial(_last_row, problem, past), order.cell_tol)
        past = replace(past, plane=plane)
    kind: Any = partial(LatticeMesher, rough_steps=protocol.breakpoints) if past.plane.grain else mesh.Mesher
    return past, kind(
        past=past.pasts[0],
        last_row=partial(_last_row, problem, past),
        order=order,
        zone_per_step=past.zone_per_step,
        self_similar=self_similar,
        bundled=bundled,
        finest=protocol.finest,
        ringing=-math.log(order.cell_tol) * RINGING * protocol.mass,
    )


def _last_row(
    problem: Problem, past: History, cells: Cells, lag: FloatArray, then: FloatArray, t: FloatArray | None = None
) -> tuple[FloatArray, FloatArray]:
    """What the cells must resolve, now or at t, with its weights. The batches' factor may be rougher than C and R."""
    protocol = problem.probes.protocol
    rows, weights = map(list, overlap.last_row(past, cells, lag, then, t, constant=protocol.constant))
    if np.ndim(factor := protocol.batch_factor(lag)):
        rows.append(factor)
        weights.append(np.minimum(cells["width"] / past.micro, 1))
    if t is not None or cells["bundle"].any():  # a polynomial that holds the fields also holds their products
        for row, field in products(problem.model, protocol, past, lag, then, rows):
            if t is None:
                row[:, 0] = np.nan  # on the inner edge a weight may have jumped
            rows.append(row)
            weights.append(weights[field] * ((cells["bundle"] > 0) | (t is not None)))
    return np.array(rows), np.array(weights)


def _self_similar_step(past: History, t_max: float) -> float:
    """The step of a geometric sequence that ends on t_max; 0 while the glass is young, or needs much shorter steps.

    Aging is nearly invariant under a change of clock, so it amplifies whatever tells one strip from the next, by a
    factor of about 2 in each. When the strips are scaled copies, their errors are too, and there is little to amplify.
    """
    age = past.end - past.jumps[-1]
    final = t_max - past.jumps[-1]
    step = final / mesh.RATIO ** max(math.ceil(math.log(final / age, mesh.RATIO) - 1.2), 0) * (1 + 1e-12) - age
    return step if age > YOUNG * past.micro and past.next_step > 0.5 * step else 0.0


def _end_of_step(probes: Probes, past: History, order: Order, h: float, t_max: float) -> tuple[float, bool]:
    """Where a step of at most h ends if it is to resolve the schedules, and whether they jump or bend there."""
    start, protocol = past.end, probes.protocol
    apart = (protocol.breakpoints > start * (1 + NUDGE / 2)) & (protocol.breakpoints < t_max * (1 - NUDGE / 2))
    next_break = float(protocol.breakpoints[apart].min(initial=math.inf))  # times a rounding error apart are one time
    for _ in range(4 * MAX_ATTEMPTS):
        stop = min(next_break, t_max)
        end = stop if stop - start <= h else start + min(h, (stop - start) / 2)  # leave no sliver before the stop
        if end == start:
            break
        misfit = probes.misfit(start, end)
        if start == past.jumps[-1] and probes.is_singular(start, end):
            return end, end == next_break
        if misfit > order.cell_tol:
            if found := probes.find_break(start, end):
                next_break = found
            else:
                h = _rescaled(end - start, misfit / order.cell_tol, order)
        elif (hidden := probes.first_hidden(start, end, order.cell_tol)) is None:
            return end, end == next_break
        elif hidden[0] > start:
            return hidden[0], False
        else:
            h = hidden[1] - start  # short enough for one look
    raise SolverError("the schedule cannot be resolved there; declare its jumps as breakpoints")


def _end_on_lattice(probes: Probes, past: History, order: Order, h: float, t_max: float) -> tuple[float, bool]:
    """The same on a lattice, where exact strips step through whatever is rough. The last of them may pass t_max."""
    left = t_max - past.end
    step = left if left <= h else math.floor(min(h, left / 2))
    while step > order.time_nodes and probes.misfit(past.end, past.end + step) > order.cell_tol:
        step = math.floor(0.7 * step)
    return past.end + max(step, order.time_nodes), False


def _rescaled(h: float, error: float, order: Order, most: float = 1.0) -> float:
    return float(h * np.clip(0.9 * (error + 1e-30) ** (-1 / (order.time_nodes - 1)), 0.35, most))


def _restarted(past: History) -> History:
    return replace(past, jumps=np.append(past.jumps, past.end), next_step=past.micro, full_step=0.0)


def _aging_noise(past: History, order: Order) -> float:
    """The level of noise by the end of the next strip, or 0 if R has no part that ages."""
    age = past.end - past.jumps[-1]
    lag = past.plane.rounded(np.array([age / 4]))
    if not age or abs(lag * values_at(past.plane, past.end, lag, past.end - lag)[CAUSAL]).item() < 3e-3 * past.micro:
        return 0.0
    return aging_noise(1.5 * age / past.micro, order.quiet)

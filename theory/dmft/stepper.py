"""Step control: add one strip whose errors, in both directions of time, are within the tolerance."""

import math
from dataclasses import replace

import numpy as np

from theory.dmft import mesh
from theory.dmft.history import History
from theory.dmft.order import MAX_NOISE, Order, aging_noise
from theory.dmft.plane import values_at
from theory.dmft.predictor import growth_rate
from theory.dmft.strip import Problem, Strip
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError

MAX_ATTEMPTS = 25
MAX_NODES = 1400  # in a row; the work space grows as the square
MAX_STRIPS = 5000
REJECT_STEP, REJECT_CELL = 3.0, 5.0  # times the tolerances, which are aims for the next attempt


def advance(problem: Problem, past: History, order: Order, t_max: float) -> History:
    """The run, one strip longer. Raises SolverError if no attempt is good enough."""
    protocol, start, rule = problem.protocol, past.end, past.plane.in_time
    if len(past.z) >= MAX_STRIPS:
        raise SolverError(f"the run needs more than {MAX_STRIPS} strips; try a larger tol or a smoother schedule")
    if start > past.jumps[-1] and _jumps_at_end(problem, past):
        past = _restarted(past)
    noise = _noise(past)
    order = order.loosened(noise)
    mesher = mesh.Mesher(past, order)
    h = min(past.next_step, mesher.longest_step(), _overlap_step(problem, past, order))
    ahead = protocol.breakpoints[protocol.breakpoints > start]
    next_break, cells, shortened = ahead[0] if ahead.size else math.inf, None, False
    for _ in range(MAX_ATTEMPTS):
        if cells is None:
            stop = min(next_break, t_max)
            end = stop if stop - start <= h else start + min(h, (stop - start) / 2)  # leave no sliver before the stop
            if end == start:
                break
            misfit = protocol.misfit(start, end, rule, past.micro) * min(1, 10 * (end - start) / past.micro)
            if misfit > order.cell_tol:
                found = protocol.find_break(start, end, rule, past.micro)
                next_break, h = (
                    (next_break, _rescaled(end - start, misfit / order.cell_tol, order))
                    if found is None
                    else (found, h)
                )
                continue
            cells = mesher.cells(end - start)
        if cells.size * order.cell_nodes > MAX_NODES:
            raise SolverError(f"a row needs more than {MAX_NODES} nodes; try a larger tol or a smoother schedule")
        strip = Strip(problem, past, cells, end, noise)
        converged = strip.solve(max(order.newton_tol, 1e-3 * noise))
        inner, outer, in_cells = _errors(strip, order) if converged else (math.inf, math.inf, np.zeros(1))
        in_time = max(inner, outer)
        if in_time <= REJECT_STEP and in_cells.max() <= REJECT_CELL:
            proposal = _rescaled(end - start, in_time, order, most=1.0 if shortened else 2.5)
            done = replace(
                _follow_overlap(strip, order),
                next_step=proposal if end < t_max else max(proposal, h),
                zone_per_step=_zone_per_step(strip, inner, outer),
            )
            return _restarted(done) if end == next_break else done
        if noise >= MAX_NOISE:
            raise SolverError("aging has amplified the numerical noise beyond 1e-3, and shorter steps make that worse")
        if in_time > REJECT_STEP:
            h, cells, shortened = _rescaled(end - start, in_time, order), None, True
        else:
            cells = mesh.split(cells, in_cells > REJECT_CELL / 2)
    raise SolverError("no step meets the tolerance; try a larger tol, and declare any jumps as breakpoints")


def _rescaled(h: float, error: float, order: Order, most: float = 1.0) -> float:
    return float(h * np.clip(0.9 * (error + 1e-30) ** (-1 / (order.time_nodes - 1)), 0.35, most))


def _errors(strip: Strip, order: Order) -> tuple[float, float, FloatArray]:
    """Over their tolerances: the tails in t inside the zone and from its last cell on, and each cell's tail in t′."""
    plane, weights = strip.history.plane, strip.weights()
    last = plane.in_time.legendre[-1] / order.time_tol
    by_cell = (abs(last @ strip.F).reshape(2, strip.cells.size, -1).max(axis=2) * weights.max(axis=1)).max(axis=0)
    unit = max(0.3, 0.003 / strip.history.micro)  # μ and the energy: absolute errors, unless the model is very stiff
    scalars = np.array([strip.z - strip.z_start, strip.history.mu[-1] / unit, strip.history.energy[-1] / unit]) @ last
    edge = (strip.cells["speed"] < 1).sum() - 1
    inner, outer = by_cell[:edge].max(initial=abs(scalars).max()), by_cell[edge:].max()
    return float(inner), float(outer), mesh.tails(strip.F, plane.in_cell, weights) / order.cell_tol


def _zone_per_step(strip: Strip, inner: float, outer: float) -> float:
    """Widen the zone when the error sits at its far edge, and narrow it when an event is passing through it.

    In a fixed ratio to the step, the zone would make the error at its edge the same for every step, however short.
    """
    ratio = strip.cells["width"][strip.cells["speed"] < 1].sum() / strip.rows.dt[-1]
    return float(max(ratio * (1.4 if outer > max(2 * inner, 0.1) else 0.7), History.zone_per_step))


def _jumps_at_end(problem: Problem, past: History) -> bool:
    after = problem.protocol.within(past.end, past.end + past.micro, np.zeros(1))[:, 0]
    return past.end in problem.protocol.breakpoints or not np.allclose(after, past.controls[-1, :, -1], 1e-8, 1e-8)


def _restarted(past: History) -> History:
    return replace(past, jumps=np.append(past.jumps, past.end), next_step=past.micro)


def _noise(past: History) -> float:
    """The level of noise for the next strip. It grows only while R has a part that ages."""
    if not past.end:
        return 0.0
    lag = np.array([past.end - past.jumps[-1]]) / 4
    aging = abs(lag * values_at(past.plane, past.end, lag, past.end - lag)[1]).item() / past.micro
    return max(float(past.noise[-1]), aging_noise(6 * lag.item() / past.micro) if aging > 3e-3 else 0.0)


def _overlap_step(problem: Problem, past: History, order: Order) -> float:
    """The longest step in which a growing overlap cannot surprise the rest of the system."""
    rate, z = growth_rate(past), past.z_end
    if rate <= 0 or not problem.sign:
        return math.inf
    # m² is a spike at the end of a long step, which the step's quadrature counts for too long.
    unfelt = 0.5 * math.log(order.cell_tol / (1 + abs(z))) - 0.5
    return max(unfelt - z, -0.33 * z, 0.5) / rate


def _follow_overlap(strip: Strip, order: Order) -> History:
    """Give up an overlap that has decayed too far, and make sure that one given up cannot have come back."""
    history = strip.history
    depth = 7 - math.log(order.cell_tol) if strip.problem.protocol.constant else 100
    if history.has_overlap:
        fallen = max(history.z.max(), history.z_start) - history.z_end
        return replace(history, overlap_until=history.end) if fallen > depth else history
    if not history.overlap_until:
        return history
    regrowth = history.regrowth + max(strip.steady_growth().max(), 0) * strip.rows.dt[-1]
    if history.z_end + regrowth > math.log(order.cell_tol):
        raise SolverError(
            f"by t = {history.overlap_until:.6g} the overlap had decayed too far to be followed, and it may be growing "
            "again; shorten the stage in which it decays"
        )
    return replace(history, regrowth=regrowth)

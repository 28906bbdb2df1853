"""An operator D in t at fixed t′, applied cell by cell: the derivative, or on a lattice the step back.

A field's *powers* are U, DU and D²U. They are held as [power, field, start and time node, node].
"""

from typing import NamedTuple

import numpy as np

from theory.dmft.collocation.newton.linear import Factors, Jacobian, cell_residual, solve_block
from theory.dmft.collocation.plane import FIXED_PAST, coordinate, fraction
from theory.dmft.collocation.strip import Strip
from theory.runtime.checks import FloatArray
from theory.runtime.jit.compiled import inlined, kernel

POWERS = 3


class Clock(NamedTuple):
    """D U = along · U + speed × across · (mixed · U), where ``across`` starts from the edge of the cell."""

    along: FloatArray  # [cell, time, start and other time]
    mixed: FloatArray  # [time, start and other time]
    across: FloatArray  # [cell, edge and other node, node]
    speed: FloatArray  # [time, node]
    seen: FloatArray  # [power, time]: the share of each in the fields of the plane
    left: FloatArray  # and in the left-hand side


def in_time(strip: Strip, growth: float = 0.0) -> FloatArray:
    """D as [time, start and other time], for a function of one time that is held in units of exp(growth · t)."""
    dt, now = strip.rows.dt, np.eye(strip.t.size + 1)[1:]
    if not strip.plane.grain:
        return _from_start(strip.d_dt) + growth * now
    back = strip.in_time.closed_basis((dt - 1) / dt[-1])
    return np.asarray(np.exp(-growth) * (back - (dt[-1] > 2 * dt.size) * _from_start(strip.damping)))


def _from_start(on_rise: FloatArray) -> FloatArray:
    return np.column_stack([-on_rise.sum(axis=1), on_rise])


def clock_of(strip: Strip, seen: FloatArray) -> Clock:
    cells, rule, times = strip.cells, strip.plane.cell_rule(strip.cells), strip.t.size
    along = np.tile(in_time(strip), (cells.size, 1, 1))
    if strip.plane.grain:
        bend, width, in_zone = cells["bend"][:, None], cells["width"][:, None], cells["speed"] < FIXED_PAST
        across = rule.closed_basis(coordinate(bend, np.rint(fraction(bend, rule.nodes) * width) - 1, width))
        mixed, speed = along[0].copy(), np.tile(np.repeat(1.0 * in_zone, rule.nodes.shape[1]), (times, 1))
        along[in_zone] = 0
    else:
        mixed, across, speed = np.eye(times + 1)[1:], np.tile(rule.derivative, (cells.size, 1, 1)), strip.at.drift
    return Clock(along, mixed, across.swapaxes(1, 2).copy(), speed, seen, np.zeros(seen.shape))


def cell_powers(clock: Clock) -> FloatArray:
    """How each power in a cell depends on U there, as [power, cell, time, node, other time × node]."""
    (cells, _, per_cell), times = clock.across.shape, len(clock.mixed)
    speed = clock.speed.reshape(times, cells, per_cell)
    D = np.einsum("tcn,tu,cmn->ctnum", speed, clock.mixed[:, 1:], clock.across[:, 1:], order="C")
    np.einsum("ctnun->nctu", D)[:] += clock.along[..., 1:]
    D = D.reshape(cells, times * per_cell, -1)
    return np.array([np.broadcast_to(np.eye(D.shape[1]), D.shape), D, D @ D]).reshape(
        POWERS, cells, times, per_cell, -1
    )


@inlined
def _apply(clock: Clock, cell: int, U: FloatArray, edge: FloatArray, out: FloatArray, room: FloatArray) -> None:
    """out becomes D U in a cell. ``edge`` is mixed · U on the edge of the first cell."""
    per_cell = room.size - 1
    first = cell * per_cell
    for time in range(edge.size):
        result = out[time + 1, first : first + per_cell]
        room[0] = 0.0 if cell else edge[time]
        for node in range(per_cell):
            room[node + 1] = result[node] = 0.0
        for other in range(edge.size + 1):
            for node in range(0 if cell else 1, per_cell + 1):
                room[node] += clock.mixed[time, other] * U[other, first - 1 + node]
        for other in range(per_cell + 1):
            for node in range(per_cell):
                result[node] += clock.across[cell, other, node] * room[other]
        for node in range(per_cell):
            result[node] *= clock.speed[time, first + node]
        for other in range(edge.size + 1):
            for node in range(per_cell):
                result[node] += clock.along[cell, time, other] * U[other, first + node]


@inlined
def _combined(shares: FloatArray, powers: FloatArray, field: int, time: int, node: int) -> float:
    result = 0.0
    for power in range(POWERS):
        result += shares[power, time] * powers[power, field, time + 1, node]
    return result


@kernel
def raise_powers(
    clock: Clock, edges: FloatArray, powers: FloatArray, first: int, stop: int, seen: FloatArray, by_node: FloatArray
) -> None:
    """From U, fill in the other powers in some cells, and the fields that are seen, in the two layouts of `linear`."""
    times, nodes, per_cell = seen.shape[0], seen.shape[1] // 2, clock.across.shape[2]
    room = np.empty(per_cell + 1)
    for cell in range(first, stop):
        for field in range(2):
            for power in range(POWERS - 1):
                _apply(clock, cell, powers[power, field], edges[power, field], powers[power + 1, field], room)
            for time in range(times):
                for node in range(cell * per_cell, (cell + 1) * per_cell):
                    value = _combined(clock.seen, powers, field, time, node)
                    seen[time, field * nodes + node] = by_node[field, node * times + time] = value


@kernel
def sweep(
    J: Jacobian, clock: Clock, factors: Factors, rhs: FloatArray, edges: FloatArray, powers: FloatArray, from_zero: bool
) -> None:
    """`linear.sweep` for U, where J acts on the fields that are seen and the clock gives the left-hand side."""
    (times, nodes), cells, per_cell = clock.speed.shape, clock.across.shape[0], clock.across.shape[2]
    seen, by_node, block = np.zeros((times, 2 * nodes)), np.zeros((2, nodes * times)), np.empty(2 * times * per_cell)
    raise_powers(clock, edges, powers, cells if from_zero else 0, cells, seen, by_node)
    for cell in range(cells):
        first, stop = cell * per_cell, (cell + 1) * per_cell
        raise_powers(clock, edges, powers, cell, cell + 1, seen, by_node)
        cell_residual(J, rhs, seen, by_node, cell, stop if from_zero else nodes, block)
        for entry in range(block.size):
            time, field, node = entry // (2 * per_cell), entry // per_cell % 2, first + entry % per_cell
            block[entry] -= _combined(clock.left, powers, field, time, node)
        solve_block(factors.lu[cell], factors.pivots[cell], block)
        for entry in range(block.size):
            powers[0, entry // per_cell % 2, entry // (2 * per_cell) + 1, first + entry % per_cell] += block[entry]
        raise_powers(clock, edges, powers, cell, cell + 1, seen, by_node)

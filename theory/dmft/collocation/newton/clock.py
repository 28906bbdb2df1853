"""An operator D in t at fixed t′, applied cell by cell: the derivative, or on a lattice the step back.

A field's *powers* are U, DU and D²U. They are held as [power, field, start and time node, node].
"""

from typing import NamedTuple

import numpy as np

from theory.dmft.collocation.plane import coordinate, fraction
from theory.dmft.collocation.reading import filled
from theory.dmft.collocation.strip import Strip
from theory.runtime.checks import FloatArray
from theory.runtime.jit.compiled import borrowing, inlined, kernel
from theory.runtime.jit.lanes import WIDTH, Lanes, at, read, write

ZONE, PAST = 0, 1
POWERS = 3


class Clock(NamedTuple):
    """D U = along · U + speed × across · (mixed · U), where ``across`` starts from the edge of the cell."""

    along: FloatArray  # [zone or past, time, start and other time]
    mixed: FloatArray  # [time, start and other time]
    across: FloatArray  # [cell of the zone, edge and other node, node]
    speed: FloatArray  # [time, node of the zone]
    seen: FloatArray  # [power, time]: the share of each in the fields of the plane
    left: FloatArray  # and in the left-hand side
    powers: FloatArray  # on which it works
    edges: FloatArray  # [power, field, time]: mixed · U on the edge of the first cell
    room: FloatArray


def in_time(strip: Strip, growth: float = 0.0) -> FloatArray:
    """D as [time, start and other time], for a function of one time that is held in units of exp(growth · t)."""
    dt, now = strip.dt, np.eye(strip.t.size + 1)[1:]
    if not strip.plane.grain:
        return _from_start(strip.d_dt) + growth * now
    back = strip.in_time.closed_basis((dt - 1) / dt[-1])
    return np.asarray(np.exp(-growth) * (back - (dt[-1] > 2 * dt.size) * _from_start(strip.damping)))


def _from_start(on_rise: FloatArray) -> FloatArray:
    return np.column_stack([-on_rise.sum(axis=1), on_rise])


def clock_of(strip: Strip, seen: FloatArray, powers: FloatArray) -> Clock:
    cells, times, along = strip.cells[: strip.memory.zone_cells], strip.t.size, np.array([in_time(strip)] * 2)
    rule = strip.plane.cell_rule(cells)
    if strip.plane.grain:
        bend, width = cells["bend"][:, None], cells["width"][:, None]
        across = rule.closed_basis(coordinate(bend, np.rint(fraction(bend, rule.nodes) * width) - 1, width))
        mixed, speed, along[ZONE] = along[PAST], np.ones((times, strip.zone)), 0
    else:
        mixed, across = np.eye(times + 1)[1:], np.tile(rule.derivative, (cells.size, 1, 1))
        speed = strip.at.drift[:, : strip.zone].copy()
    edges, room = np.zeros((POWERS - 1, 2, times)), np.empty(across.shape[2] + WIDTH)
    return Clock(along, mixed, across.mT.copy(), speed, seen, np.zeros(seen.shape), powers, edges, room)


def within(clock: Clock, across: FloatArray, speed: FloatArray, part: int) -> FloatArray:
    """The seen fields and the left-hand side by U, as two of [cell, time × node, other time × node].

    ``across`` [cell, node, other node] and ``speed`` [time, cell, node] are for cells of any size.
    """
    (times, cells, size), along = speed.shape, clock.along[part, :, 1:]
    D = np.einsum("tcn,tu,cnm->ctnum", speed, clock.mixed[:, 1:], across, order="C")
    np.einsum("ctnun->nctu", D)[:] += along
    D = D.reshape(cells, times * size, -1)
    shares = np.repeat([clock.seen, clock.left], size, axis=2)[..., None, :, None]
    return np.asarray(shares[:, 0] * np.eye(times * size) + shares[:, 1] * D + shares[:, 2] * (D @ D))


@inlined
def combination(shares: FloatArray, powers: FloatArray, field: int, time: int, node: int, stop: int) -> Lanes:
    result = filled(0.0)
    for power in range(POWERS):
        result = result + read(at(powers, power, field, time + 1, 0), node, stop) * at(shares, power, time)[0]
    return result


@inlined
def _mixture(weights: FloatArray, time: int, rows: FloatArray, power: int, field: int, node: int, stop: int) -> Lanes:
    result = filled(0.0)
    for other in range(weights.shape[1]):
        result = result + read(at(rows, power, field, other, 0), node, stop) * at(weights, time, other)[0]
    return result


@inlined
def raise_nodes(clock: Clock, field: int, first: int, stop: int, seen: FloatArray) -> None:
    """From U, fill in its other powers and the field that is seen, in one cell of the zone or at nodes of the past."""
    (times, zone), per_cell, U, room = clock.speed.shape, clock.across.shape[2], clock.powers, at(clock.room, 0)
    along = clock.along[ZONE if first < zone else PAST]
    for power in range(POWERS - 1):
        for time in range(times):
            if first < zone:
                room[0] = clock.edges[power, field, time]
                for node in range(first - 1 if first else 0, stop, WIDTH):
                    mixed = _mixture(clock.mixed, time, U, power, field, node, stop)
                    write(room, node + 1 - first, clock.room.size, mixed)
            for node in range(first, stop, WIDTH):
                value = filled(0.0)
                if first < zone:
                    for other in range(per_cell + 1):
                        across = at(clock.across, first // per_cell, other, 0)
                        value += read(across, node - first, per_cell) * room[other]
                    value = value * read(at(clock.speed, time, 0), node, stop)
                value = value + _mixture(along, time, U, power, field, node, stop)
                write(at(U, power + 1, field, time + 1, 0), node, stop, value)
    for time in range(times):
        for node in range(first, stop, WIDTH):
            write(at(seen, field, time, 0), node, stop, combination(clock.seen, U, field, time, node, stop))


@kernel
@borrowing
def raise_powers(clock: Clock, seen: FloatArray) -> None:
    zone, per_cell = clock.speed.shape[1], clock.across.shape[2]
    for field in range(2):
        for first in range(0, zone + 1, per_cell):
            raise_nodes(clock, field, first, first + per_cell if first < zone else seen.shape[2], seen)

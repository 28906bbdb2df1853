"""The parts of the Jacobian that are formed as matrices, to be factored.

The letters: cell c; times t and u; fields e and f; kernel k; nodes i and j.
"""

from typing import NamedTuple

import numpy as np

from theory.dmft.collocation.gauss import A_G, A_S, B_G, KERNEL_A, KERNEL_B, PRODUCTS
from theory.dmft.collocation.memory import SINGLE
from theory.dmft.collocation.newton.clock import PAST, ZONE
from theory.dmft.collocation.newton.sweep import Jacobian
from theory.dmft.collocation.plane import CAUSAL, MEAN, SYMMETRIC, Plane
from theory.dmft.collocation.radau import radau
from theory.runtime.checks import FloatArray
from theory.runtime.jit.pool import Pool


def _through_kernels(row: FloatArray, share: FloatArray, kernels: FloatArray, multiplier: FloatArray) -> FloatArray:
    """The chain rule for the right-hand sides, with a new first axis for their field."""
    result = row[[A_S, A_G], None] * kernels[KERNEL_A]
    result[SYMMETRIC] += row[B_G] * kernels[KERNEL_B] + share * multiplier
    return np.asarray(result)


def of_zone(J: Jacobian, unit: float, pool: Pool) -> FloatArray:
    """How each cell depends on itself, as [cell, field × time × node, the same]."""
    M, per_cell, (times, _, zone) = J.memory.zone, J.across.shape[1], J.memory.up_column.shape
    cells, scale = zone // per_cell, J.memory.unit / unit

    def split(array: FloatArray) -> FloatArray:
        return array[..., :zone].reshape(*array.shape[:-1], cells, per_cell)

    blocks = pool.take("blocks", (cells, 2, times, per_cell, 2, times, per_cell), SINGLE)
    before = np.einsum("tcifcj->ctifj", M.before.reshape(times, cells, per_cell, 2, cells, per_cell))
    basis = (-scale * split(J.memory.past_basis)).astype(SINGLE)
    np.einsum("tuci,ctifj->ctifuj", basis, before, out=blocks[:, SYMMETRIC])
    blocks[:, CAUSAL] = 0
    between = scale * np.einsum("tcicx->ctix", M.between.reshape(times, cells, per_cell, cells, -1))
    np.einsum("cftifx->fctix", blocks.reshape(cells, 2, times, per_cell, 2, -1))[:] -= between
    np.einsum("cftifui->cfitu", blocks)[:] += J.time[ZONE] / unit

    row = np.einsum("ktcicj->ktcij", split(M.row).reshape(-1, times, cells, per_cell, cells, per_cell))
    same_time = _through_kernels(
        row, split(J.share)[..., None], split(J.kernels)[..., None, :], split(J.multiplier)[..., None, :]
    )
    np.einsum("eftcii->eftci", same_time)[:] += split(J.own)
    np.einsum("fftcij->ftcij", same_time)[:] -= split(J.drift)[..., None] * J.across[1:].T
    np.einsum("cetiftj->eftcij", blocks)[:] -= same_time / unit
    return blocks.reshape(cells, 2 * times * per_cell, -1)


def of_past(J: Jacobian) -> FloatArray:
    """How each field at each node depends on itself, as [field, node, time, other time]."""
    zone, row = J.memory.up_column.shape[2], np.einsum("ktii->kti", J.memory.past_by_past)
    own = J.own[..., zone:] + _through_kernels(row, J.share[:, zone:], J.kernels[..., zone:], J.multiplier[..., zone:])
    return np.asarray(J.time[PAST] - np.einsum("ffti->fit", own)[..., None] * np.eye(len(J.share)))


class Hats(NamedTuple):
    """Functions of t′ that are continuous, and of low degree in each cell."""

    values: FloatArray  # [node, hat]
    tests: FloatArray  # [hat, node]: weights that project onto them


def hats(plane: Plane, zone_cells: int, degree: int) -> Hats:
    """For the last strip: of a degree in the zone, and straight in the past. The last is 1 at t′ = 0."""
    cells, first = plane.last_cells, 0
    values = np.zeros((*(places := plane.places(cells)).shape, 1 + cells.size + (degree - 1) * zone_cells))
    for cell, x in enumerate(places):
        count = degree if cell < zone_cells else 1
        values[cell, :, first : first + count + 1], first = radau(count).closed_basis(x), first + count
    values = values.reshape(places.size, -1)[:, 1:]
    return Hats(values.copy(), values.T * plane.tests(cells)[:, MEAN].ravel())


def fill_of_hats(J: Jacobian, hats: Hats, times: range, out: FloatArray) -> None:
    """Project some rows of the Jacobian onto the hats a and b, as [field, time, hat, field, time, hat]."""
    M, (count, _, zone), per_cell, (Z, Y) = J.memory, J.memory.up_column.shape, J.across.shape[1], hats
    near = int(Z[:zone].any(axis=0).sum())  # the hats that reach into the zone
    in_zone, in_past, zone_hats = Y[:near, :zone], Y[:, zone:], Z[:zone, :near]
    past_by_past, F, row = in_past @ M.past_by_past[:, 0], in_past @ J.F[..., zone:].mT, np.empty((PRODUCTS, *Y.shape))
    inflow = np.vstack([np.zeros(near), zone_hats[per_cell - 1 : -1 : per_cell]])
    across = (J.across.T @ np.hstack([inflow[:, None], zone_hats.reshape(-1, per_cell, near)])).reshape(zone, near)
    overlaps = np.zeros((2, len(Y), len(Y)))
    overlaps[ZONE, :near, :near], overlaps[PAST] = in_zone @ zone_hats, in_past @ Z[zone:]
    for t in times:
        each_field = (J.time[:, t].T @ overlaps.reshape(2, -1)).reshape(count, len(Y), -1).swapaxes(0, 1)  # [a, u, b]
        between = (in_zone.astype(SINGLE) @ M.zone.between[t]).reshape(near, -1, count, per_cell).swapaxes(1, 2)
        each_field[:near, :, :near] -= (between.reshape(-1, zone) @ (M.unit * zone_hats)).reshape(near, count, near)
        rows = out[:, t]
        rows[SYMMETRIC, :, CAUSAL] = rows[CAUSAL, :, SYMMETRIC] = 0
        rows[SYMMETRIC, :, SYMMETRIC] = rows[CAUSAL, :, CAUSAL] = each_field

        basis = in_zone[:, None] * M.past_basis[t]  # [a, u, i]
        before = np.tile(J.before[:, t, zone:] @ Z[zone:], (zone, 1, 1))  # [i, f, b]
        before[..., :near] += (M.zone.before[t].reshape(-1, zone) @ (M.unit * zone_hats)).reshape(zone, 2, near)
        before = basis.reshape(-1, zone) @ before.reshape(zone, -1)
        rows[SYMMETRIC, :near] -= before.reshape(near, count, 2, -1).swapaxes(1, 2)

        row[..., zone:], row[B_G, :, :zone] = past_by_past, 0
        row[:B_G, :, :zone] = in_past @ M.past_by_zone[:, t] + F @ M.up_column[t]
        row[:, :near] += in_zone @ M.zone.row[:, t]
        row[:, :near, zone:] += (basis.sum(axis=2) @ M.diagonal.row[:, :, 0])[..., zone:]
        same_time = _through_kernels(row, Y @ J.share[t, :, None], J.kernels[:, :, t, None], J.multiplier[:, t, None])
        same_time = (same_time + Y * J.own[:, :, t, None]) @ Z
        np.einsum("ffab->fab", same_time)[:, :near, :near] -= in_zone * J.drift[t, :zone] @ across
        rows[..., t, :] -= same_time.swapaxes(1, 2)

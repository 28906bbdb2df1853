"""Newton's method on one strip."""

import numpy as np

from theory.dmft.collocation.newton.blocks import Hats, hats
from theory.dmft.collocation.newton.jacobian import Linearisation
from theory.dmft.collocation.newton.linear import Preconditioner, gmres
from theory.dmft.collocation.plane import CAUSAL
from theory.runtime.checks import FloatArray

MAX_STEPS = 10
DIVERGED = 10.0  # a weighted correction of this size, beyond the rise of z over the strip
LARGEST_MOVE = 0.5  # of a row in an exact strip
REFACTOR = 0.3  # after a larger correction the preconditioner is out of date
KEEP, KEEP_UP_TO = 0.003, 100.0  # after a smaller one the costliest derivatives still serve; less beyond that stiffness
SLOW = 0.01  # and only while each correction is below this share of the last
STIFF, VERY_STIFF = 1e3, 3e6  # from which quadratic hats pay, and from which cubic ones do
FAINT = 1e-4  # a weighted G at the end of the zone, below which the memory is too short to need them
MOST_HATS = 2500  # times the time nodes; their matrix is dense


def solve(linear: Linearisation, weights: FloatArray, tol: float) -> bool:
    """Correct the strip's unknowns until a correction is below ``tol``; returns whether that happened.

    ``weights`` [field, time node, cell] says what an error of the fields counts for.
    """
    strip = linear.strip
    of_fields = np.repeat(weights, strip.plane.in_cell.nodes.size)
    weight = np.concatenate([of_fields, np.repeat(linear.border_weights, strip.t.size)])
    sweep, previous, slow, setbacks = None, np.inf, False, 0
    for step in range(MAX_STEPS * (4 if strip.is_exact else 1)):
        residual = linear.update(previous * max(1, strip.stiffness / KEEP_UP_TO) > KEEP or slow)
        if not np.isfinite(residual).all():
            return False
        if sweep is None:
            sweep = Preconditioner(linear, _hats(linear, weights))
        forcing = _forcing(previous, strip.stiffness)
        change = gmres(sweep, residual, weight, forcing, tol * min(1, 1e3 * forcing))
        size = float(abs(change * weight).max())
        if not size < (np.inf if strip.is_exact else DIVERGED + abs(strip.z[-1] - strip.z_start)):
            return False
        fields, border = np.split(change, [of_fields.size])
        fields, border = fields.reshape(strip.F.shape), border.reshape(-1, strip.t.size)
        if strip.is_exact:  # no shorter strip can be tried; but its rows settle in turn, if the later ones wait
            moves = abs(fields).max(axis=2) / np.maximum(abs(strip.F).max(axis=2), 1)
            share = 1 / np.maximum(np.maximum.accumulate(moves.max(axis=0)) / LARGEST_MOVE, 1)
            fields, border = fields * share[:, None], border * share
        linear.correct(fields, border)
        if size < tol or (step and size * max(size / previous, forcing) < tol):  # the latter estimates the next one
            return True
        if (setbacks := setbacks + (size > previous)) > 1 and not strip.is_exact:
            return False
        if size >= REFACTOR:
            sweep = None
        previous, slow = size, slow or size > SLOW * previous
    return False


def _hats(linear: Linearisation, weights: FloatArray) -> Hats | None:
    """They pay in a long strip at whose end G has not died away."""
    strip, cells = linear.strip, linear.strip.memory.zone_cells
    far = abs(strip.F[CAUSAL, -1, strip.zone - 1]) * weights[CAUSAL, -1, cells - 1]
    degree = 2 if strip.stiffness < VERY_STIFF else 3
    fits = (strip.cells.size + (degree - 1) * cells) * strip.t.size <= MOST_HATS
    return (
        hats(strip.plane, cells, degree)
        if linear.has_coarse and strip.stiffness > STIFF and far > FAINT and fits
        else None
    )


def _forcing(previous: float, stiffness: float) -> float:
    """The relative residual at which GMRES stops. The stiffer the strip, the larger the error that it can hide."""
    return float(np.clip(min(max(previous**2, 1e-4), 0.3 / stiffness), 1e-5, 1e-2))

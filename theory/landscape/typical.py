"""The stationary points of a typical landscape, and where their replica-symmetric count is exact."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from theory.equilibrium.state import equilibrium
from theory.landscape import kac_rice, quenched
from theory.landscape.kac_rice import Points
from theory.model import MixedSpin, Model, checked_model
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result, Variable

BLOCK = 500  # points that are solved together; more would push their grids of overlaps out of the cache
ROUNDING = 1e-11  # of an exponent at the saddle point
ISOLATED = 1e-9  # an annealed Σ this near 0 stands for a single point; it lets m or the energy be off by about 1e-5
NEAR_EDGE = 1e-3  # so close to a smooth latitude, q can be nearer to 1 than the search for it goes


@dataclass(frozen=True, kw_only=True)
class TypicalPoints(Result):
    """Stationary points of a typical landscape. The numbers have the shape to which the arguments broadcast.

    Attributes
    ----------
    model : Model
        The model.
    kind : str
        As it was asked for.
    index : int or None
        Their number of negative eigenvalues; None for any.
    fixed : tuple of str
        Which of ``energy`` and ``mu`` were given. The others are those of most of the points.
    m : float or ndarray
        The overlap with the signal.
    energy : float, ndarray or dict
        It includes −P(m). It is a dict if it was given for each order.
    mu : float or ndarray
        The Lagrange multiplier, which is the centre of the Hessian's bulk.
    complexity : float or ndarray
        E[ln number]/N. If it is negative there are no such points, and it is −inf where the action has no saddle point.
    exact : bool or ndarray
        If not, ``complexity`` is only an upper bound, and the other numbers describe the replica-symmetric solution.
        Where the index is what fails, that solution counts all points whose bulk is positive.
    q : float or ndarray
        The overlap of two of the points. It is 1 for a point that is alone, and NaN where there is no saddle point.
    outlier : float or ndarray
        The eigenvalue that the signal and the other points detach below the bulk; NaN if there is none.

    Examples
    --------
    >>> import theory
    >>> points = theory.typical_points(theory.MixedSpin({3: 0.5, 16: 1 / 32}), energy=-1.2877)
    >>> points.complexity > 0, points.exact  # below the ground state, which has two steps of breaking
    (True, False)
    """

    model: Model
    kind: str
    index: int | None
    fixed: tuple[str, ...]
    m: Any
    energy: Any
    mu: Any
    complexity: Any
    exact: Any
    q: Any
    outlier: Any

    def _variables(self) -> dict[str, Variable]:
        split = isinstance(self.energy, Mapping)
        energy = {f"energy_{k}": part for k, part in self.energy.items()} if split else {"energy": self.energy}
        rest = {name: getattr(self, name) for name in ("mu", "complexity", "exact", "q", "outlier")}
        dimensions = tuple(f"axis_{n}" for n in range(np.ndim(self.m)))
        return {name: Variable(dimensions, values) for name, values in ({"m": self.m} | energy | rest).items()}

    def _settings(self) -> dict[str, Any]:
        return {"model": self.model, "kind": self.kind, "index": self.index, "fixed": " ".join(self.fixed)}


def typical_points(
    model: Model,
    m: ArrayLike = 0.0,
    energy: ArrayLike | Mapping[int, ArrayLike] | None = None,
    kind: str = "stationary",
    *,
    mu: ArrayLike | None = None,
    index: int | None = None,
) -> TypicalPoints:
    """The quenched complexity Σ = E[ln number of points]/N, their mutual overlap and their outlier.

    It is the replica-symmetric saddle point of the Kac-Rice formula, and is called exact if it passes three tests:

    1. The ground state at that m has at most one step of replica symmetry breaking.
    2. If Σ > 0, no point has more neighbours at a closer overlap than there are points.
    3. The index that is asked for needs no rare outlier. The signal and the other points shift the Hessian along
       directions that all points share, and a typical landscape cannot undo that as cheaply as a rare one.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        It may have a field.
    m, energy, mu, index
        As for `complexity`.
    kind : {"stationary", "minima", "marginal"}, default "stationary"
        Likewise.

    Returns
    -------
    TypicalPoints
        With ``exact`` false where its ``complexity`` is only an upper bound.

    Raises
    ------
    ValueError
        If an argument is out of range, or fixes what another has fixed.
    SolverError
        If a saddle point or a ground state cannot be found.

    Examples
    --------
    >>> import theory
    >>> points = theory.typical_points(theory.SpikedMatrixTensor.from_snr(3, snr=1.5, deltap=1), m=0.2, mu=2.0)
    >>> round(points.complexity, 6), round(points.q, 4), round(points.outlier, 3), points.exact
    (0.099695, 0.0759, -1.742, True)
    """
    points = Points.checked(checked_model(model, field=True), m, energy, mu, kind, index)
    shape, scale = points.shape, math.sqrt(model.Q(1.0, 2))
    flat = points.map(lambda x: np.broadcast_to(x, shape).ravel())
    with np.errstate(all="ignore"):  # an exponent that overflows is −inf
        blocks = [_solved(flat.take(slice(n, n + BLOCK))) for n in range(0, max(flat.m.size, 1), BLOCK)]
    found = _Found(*(np.concatenate(parts).reshape(shape) for parts in zip(*blocks, strict=True)))

    def shaped(values: Any, dtype: type = float) -> Any:
        array: Any = np.broadcast_to(values, shape).astype(dtype)
        return array if shape else array.item()

    total = found.noise - model.P(points.m) if energy is None else energy
    return TypicalPoints(
        model=model,
        kind=kind,
        index=points.index,
        fixed=tuple(name for name, value in (("energy", energy), ("mu", mu)) if value is not None),
        m=shaped(points.m),
        energy={k: shaped(total[k]) for k in model.Q_terms} if isinstance(total, Mapping) else shaped(total),
        mu=shaped(scale * (found.t if points.t is None else points.t) if mu is None else mu),
        complexity=shaped(found.sigma),
        exact=shaped(found.exact, bool),
        q=shaped(found.q),
        outlier=shaped(scale * (found.t - found.theta - 1 / found.theta)),
    )


class _Found(NamedTuple):
    """For points in one dimension."""

    sigma: FloatArray
    exact: NDArray[np.bool_]
    q: FloatArray
    t: FloatArray
    noise: FloatArray
    theta: FloatArray  # the strength behind the outlier, or NaN

    def put(self, rows: Any, *values: Any) -> None:
        for name, value in zip(self._fields, values, strict=True):
            getattr(self, name)[rows] = value


def _solved(points: Points) -> _Found:
    model, m, annealed = points.model, points.m, kac_rice.annealed(points)
    found = _Found(np.full(m.size, -np.inf), np.ones(m.size, bool), *np.full((4, m.size), np.nan))
    # From m² = 1 − v₁/v₂ on, a latitude is too narrow to be rough, and the annealed Σ is at most 0.
    edge = 1 - model.Q(1.0, 1) / model.Q(1.0, 2)
    rows = np.flatnonzero((annealed.sigma > -np.inf) & (m * m < edge))
    # Of the negative eigenvalues, none or one comes as a typical outlier. The last try, which pulls none, is a bound.
    for pulled in dict.fromkeys([points.index, points.index - 1, 0] if points.index else [points.index]):
        if rows.size:
            attempt, fits = _attempt(points.take(rows), pulled, annealed.sigma[rows])
            found.put(rows, *attempt)
            rows = rows[~fits]
    if not _always_one_step(model):
        for row in np.flatnonzero(found.exact & ~np.isnan(found.q)):
            found.exact[row] = _has_one_step(model.Q_terms, abs(m[row]))
    # Where it reaches 0 there, the point is alone. On the equator that takes a matrix, whose points are orthogonal.
    alone = np.isnan(found.q) & (abs(annealed.sigma) < ISOLATED) & (m * m >= edge * (1 - NEAR_EDGE * (1 - edge)))
    theta = kac_rice.spike_strength(model, m)
    values = annealed.sigma, alone, m != 0, annealed.t, annealed.noise, np.where(theta > 1, theta, np.nan)
    found.put(alone, *(value[alone] for value in values))
    return found


def _attempt(points: Points, pulled: int | None, ceiling: FloatArray) -> tuple[_Found, NDArray[np.bool_]]:
    """The count that pulls so many eigenvalues out of the bulk, and where that gives the index at the least cost."""
    wanted, points = points.index, replace(points, index=pulled)
    q, exists = quenched.mutual_overlap(points)
    saddle = quenched.at_overlap(points, q)
    count, theta, fits = saddle.exponent, np.full((q.size, 3), -np.inf), exists.copy()
    theta[exists] = quenched.shifts(points.take(exists), quenched.at_overlap(points.take(exists), q[exists]))
    if wanted is not None and pulled is not None:
        y = kac_rice.outside(count.t)[:, None]
        negative, helping = (theta > y).sum(axis=1), (theta > 1 / y).sum(axis=1)
        fits &= (negative + pulled == wanted) & ((helping == negative) | (pulled == 0))
    exists &= ~fits | (count.sigma < ceiling + ROUNDING)  # one above the annealed value is spurious
    stable = (count.sigma <= 0) | (quenched.least_clustering_cost(points, saddle) > -ROUNDING)
    sigma = np.minimum(count.sigma, ceiling)
    # A branch of minima ends at a negative Σ, and the action's flattest point carries that sign on.
    none = ~exists & ~(sigma > -ROUNDING)
    described = q, count.t, count.noise, np.where(theta[:, 0] > 1, theta[:, 0], np.nan)
    return _Found(
        np.where(exists, sigma, np.where(none, -np.inf, ceiling)),
        (exists & fits & stable) | none,
        *(np.where(exists, value, np.nan) for value in described),
    ), fits


def _always_one_step(model: Model) -> bool:
    """Whether the orders alone make 1/√Q″ convex, since no term of 3Q‴² − 2Q″Q⁗ is negative.

    The concave χ(q) then crosses it at most twice, which leaves room for one step at any m.
    """
    powers = [k - 2 for k in model.Q_terms]
    return all(3 * i * j >= i * (i - 1) + j * (j - 1) for i in powers for j in powers)


@lru_cache(maxsize=4096)  # a map has each m in every block, and a search for a root at every call
def _has_one_step(mixture: frozendict[int, float], m: float) -> bool:
    """Whether the ground state at that overlap has one step of breaking, or none."""
    return equilibrium(MixedSpin(mixture), 0.0, m).phase in ("replica symmetric", "1 step")

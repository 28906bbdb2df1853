"""How many minima a model has, and at which energies."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from theory.equilibrium.ground_state import algorithmic_energy, ground_state
from theory.landscape import kac_rice
from theory.landscape.aging import ROUNDING
from theory.landscape.kac_rice import Points
from theory.landscape.threshold_states import threshold_states
from theory.landscape.typical import typical_points
from theory.model import MixedSpin, Model, checked_model
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result

AVERAGES = ("annealed", "quenched")
NO_COMPLEXITY = 1e-14  # the rounding error of Σ, which is 0 at the ground state of a pure model


def complexity(
    model: Model,
    m: ArrayLike = 0.0,
    energy: ArrayLike | Mapping[int, ArrayLike] | None = None,
    kind: str | None = None,
    *,
    mu: ArrayLike | None = None,
    index: int | None = None,
    average: str = "annealed",
) -> FloatArray:
    """The complexity Σ of the stationary points at overlap m, by the Kac-Rice formula.

    The annealed Σ = ln E[number]/N is exact for the mean, which bounds the typical number from above. The quenched
    Σ = E[ln number]/N counts the points of a typical landscape. Either way, Σ < 0 says that there are none.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        It may have a field.
    m : array_like, default 0
        The overlap, from −1 to 1.
    energy : array_like or dict, optional
        The total energy, or that of each order of Q, like ``{2: matrix, 3: tensor}``. It broadcasts against ``m``. Left
        out, points of every energy count.
    kind : {"minima", "stationary", "marginal"}, optional
        Stationary points have any index. Marginal ones are those whose bulk touches 0, at μ = 2√Q″(1), with or without
        an outlier. Left out, it is minima, or the points of the given ``index``.
    mu : array_like, optional
        The Lagrange multiplier, which is the centre of the Hessian's bulk. It broadcasts likewise, and left out it is
        free. The energies of all orders fix it, and so does the total of a pure model.
    index : int, optional
        Count only the points with exactly so many negative eigenvalues.
    average : {"annealed", "quenched"}, default "annealed"
        Over the landscapes.

    Returns
    -------
    float or ndarray
        Σ. It is −inf at m = ±1, and for a finite index where the Hessian's bulk cannot be positive. The annealed Σ is
        NaN where the mean is exponentially large although the energy is beyond the ground state of the noise: only rare
        landscapes have such points. The quenched Σ is NaN where replica symmetry gives only a bound, which
        `typical_points` returns, and −inf where its action has no saddle point.

    Raises
    ------
    ValueError
        If an argument is out of range, fixes what another has fixed, or is a dict that does not match the orders of Q.
    SolverError
        If a saddle point or a ground state cannot be found.

    Examples
    --------
    >>> import theory
    >>> model = theory.MixedSpin({3: 1.0})
    >>> round(float(theory.complexity(model, kind="stationary")), 4)  # ½ ln(p − 1)
    0.3466
    >>> round(float(theory.complexity(model, kind="marginal", average="quenched")), 4)  # less (p − 2)/p
    0.0132
    """
    kind = kind_asked_for(kind, index)
    if checks.choice("average", average, AVERAGES) == "quenched":
        typical = typical_points(model, m, energy, kind, mu=mu, index=index)
        return np.where(typical.exact, typical.complexity, np.nan)[()]
    points = Points.checked(checked_model(model, field=True), m, energy, mu, kind, index)
    sigma = kac_rice.annealed(points).sigma
    if energy is not None and np.any(sigma > NO_COMPLEXITY):
        sigma = np.where((sigma > NO_COMPLEXITY) & _out_of_reach(model, points.noise), np.nan, sigma)
    return np.asarray(sigma)[()]


def kind_asked_for(kind: str | None, index: int | None) -> str:
    if kind is None:
        return "minima" if index is None else "stationary"
    return kind


def _out_of_reach(model: Model, noise: Any) -> Any:
    """Where the noise, or one order of it, would lie below its ground state or as far above 0."""
    if not isinstance(noise, Mapping):
        return abs(noise) > -ground_state(model)
    beyond = abs(sum(noise.values())) > -ground_state(model)
    for k, a in model.Q_terms.items():
        beyond = beyond | (abs(noise[k]) > -ground_state(MixedSpin({k: a})))
    return beyond


@dataclass(frozen=True, kw_only=True)
class Energies(Result):
    """Landmarks of the energy on the equator m = 0, at zero temperature.

    Attributes
    ----------
    model : Model
        The model.
    most_minima : float
        Where the annealed complexity of minima peaks. NaN where ``threshold`` is, and if the peak lies below the ground
        state, as it does once a strong signal has left no minima on the equator.
    threshold : float
        Where typical stationary points turn marginal. NaN where one-step aging fails; see `threshold_states`.
    algorithmic : float
        −∫₀¹√Q″. The best known algorithms reach it, and no descent passes it in a time of order 1.
    ground_state : float
        The least energy, at any level of replica symmetry breaking: that of `equilibrium` at m = 0.

    Examples
    --------
    >>> import theory
    >>> levels = theory.energies(theory.MixedSpin({3: 0.5, 16: 1 / 32}))
    >>> round(levels.ground_state, 6), levels.threshold
    (-1.287606, nan)
    """

    model: Model
    most_minima: float
    threshold: float
    algorithmic: float
    ground_state: float


def energies(model: Model) -> Energies:
    """The ground state, the threshold and two more landmarks of the energy at m = 0 and T = 0.

    The ground state is −½ min ∫₀¹(Q″χ + 1/χ) dq, over every positive χ(q) that is concave and falls. With v_n the n-th
    derivative of Q at 1, the threshold is −v₁/√v₂ − v₀(v₂ − v₁)/(v₁√v₂).

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        Its signal enters only ``most_minima``.

    Returns
    -------
    Energies
        With NaN for a landmark whose theory fails for this model.

    Raises
    ------
    ValueError
        If the model is none, or has a field: nothing then stays on the equator. `equilibrium` has its ground state.
    SolverError
        If the ground state cannot be certified.

    Examples
    --------
    >>> import theory
    >>> round(theory.energies(theory.MixedSpin({3: 1.0})).ground_state, 3)
    -1.657
    """
    peak = float(kac_rice.annealed(Points(checked_model(model), m=0.0, noise=None, t=None, index=0)).noise)
    threshold, lowest = threshold_states(model).energy, ground_state(model)
    return Energies(
        model=model,
        most_minima=math.nan if math.isnan(threshold) or peak < lowest * (1 + ROUNDING) else peak,
        threshold=threshold,
        algorithmic=algorithmic_energy(model),
        ground_state=lowest,
    )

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
from theory.landscape.kac_rice import ARRAYS, Latitude
from theory.landscape.threshold_states import threshold_states
from theory.model import MixedSpin, Model, checked_model
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result

KINDS = ("minima", "stationary")
NO_COMPLEXITY = 1e-14  # the rounding error of Σ, which is 0 at the ground state of a pure model


def complexity(
    model: Model, m: ArrayLike = 0.0, energy: ArrayLike | Mapping[int, ArrayLike] | None = None, kind: str = "minima"
) -> FloatArray:
    """The annealed complexity Σ = ln E[number of points]/N at overlap m, by the Kac-Rice formula.

    The mean number bounds the typical one from above, so Σ < 0 proves that there are no such points.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        The model.
    m : array_like, default 0
        The overlap, from −1 to 1.
    energy : array_like or dict, optional
        The total energy, or that of each order of Q, like ``{2: matrix, 3: tensor}``. It broadcasts against ``m``. Left
        out, points of every energy count.
    kind : {"minima", "stationary"}, default "minima"
        The latter counts points of every index.

    Returns
    -------
    float or ndarray
        Σ. It is −inf at m = ±1, and for minima where the energies fix a Hessian whose bulk is not positive. It is NaN
        where the mean is exponentially large although the energy is beyond the ground state of the noise: only rare
        landscapes have such points.

    Raises
    ------
    ValueError
        If an argument is out of range, or a dict of energies does not match the orders of Q.

    Examples
    --------
    >>> import theory
    >>> round(float(theory.complexity(theory.MixedSpin({3: 1.0}), kind="stationary")), 4)  # ½ ln(p − 1)
    0.3466
    """
    checks.choice("kind", kind, KINDS)
    at = conditioned(checked_model(model), m, energy)
    with np.errstate(over="ignore"):
        sigma = kac_rice.minima(at, ARRAYS)[0] if kind == "minima" else kac_rice.stationary_points(at, ARRAYS)
    if energy is not None and np.any(sigma > NO_COMPLEXITY):
        sigma = np.where((sigma > NO_COMPLEXITY) & _out_of_reach(model, m, energy), np.nan, sigma)
    return np.asarray(sigma)[()]


def _noise(model: Model, m: Any, energy: Any) -> Any:
    """The energy less its mean −P(m): the total, or that of each order."""
    if not isinstance(energy, Mapping):
        return checks.numbers("energy", energy) + model.P(m)
    orders = list(model.Q_terms)
    if set(energy) != set(orders):
        raise ValueError(f"energy must have one entry for each of the orders {orders}, not {list(energy)}.")
    return {k: checks.numbers(f"energy[{k}]", energy[k]) + model.P_terms.get(k, 0) * np.power(m, k) for k in orders}


def _out_of_reach(model: Model, m: Any, energy: Any) -> Any:
    """Where the noise, or one order of it, would lie below its ground state or as far above 0."""
    noise = _noise(model, np.asarray(m, dtype=float), energy)
    if not isinstance(noise, Mapping):
        return abs(noise) > -ground_state(model)
    beyond = abs(sum(noise.values())) > -ground_state(model)
    for k, a in model.Q_terms.items():
        beyond = beyond | (abs(noise[k]) > -ground_state(MixedSpin({k: a})))
    return beyond


def conditioned(model: Model, m: Any, energy: Any) -> Latitude:
    """The law at overlap m given the energies, whose own cost joins the gradient's."""
    m, terms = checks.numbers("m", m, least=-1, most=1), model.Q_terms
    v0, v1, v2 = (float(model.Q(1.0, n)) for n in range(3))
    with np.errstate(divide="ignore"):
        at = kac_rice.latitude(m, v1, v2, model.P(m, 1), model.P(m, 2), ARRAYS)
    if energy is None:
        return at
    # μ = −Σ k e_k, and the noise in each e_k has the variance a_k/N.
    noise = _noise(model, m, energy)
    if isinstance(noise, Mapping):
        cost, shift = sum(noise[k] ** 2 / (2 * terms[k]) for k in terms), sum(k * noise[k] for k in terms)
        variance = 0.0
    else:
        cost, shift = noise**2 / (2 * v0), noise * v1 / v0
        variance = sum(a * b * (j - k) ** 2 for j, a in terms.items() for k, b in terms.items()) / (2 * v0 * v2)
    return Latitude(at.gradient - cost, at.theta, at.mean - shift / math.sqrt(v2), variance)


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
        The least energy, at any level of replica symmetry breaking, to a certified relative error of 1e-10.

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
        If the model is none.
    SolverError
        If the ground state cannot be certified.

    Examples
    --------
    >>> import theory
    >>> round(theory.energies(theory.MixedSpin({3: 1.0})).ground_state, 3)
    -1.657
    """
    v1, v2 = (float(checked_model(model).Q(1.0, n)) for n in (1, 2))
    y = float(kac_rice.minima(conditioned(model, 0.0, None), ARRAYS)[1])
    peak = -v1 * math.sqrt(v2) * (y + 1 / y) / (v1 + v2)
    threshold, lowest = threshold_states(model).energy, ground_state(model)
    return Energies(
        model=model,
        most_minima=math.nan if math.isnan(threshold) or peak < lowest * (1 + ROUNDING) else peak,
        threshold=threshold,
        algorithmic=algorithmic_energy(model),
        ground_state=lowest,
    )

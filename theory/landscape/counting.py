"""How many minima a model has, and at which energies."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import quad

from theory.landscape import kac_rice
from theory.landscape.kac_rice import ARRAYS, Latitude
from theory.landscape.threshold_states import threshold_states
from theory.model import Model, checked_model, polynomial
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result
from theory.runtime.roots import root

KINDS = ("minima", "stationary")


def complexity(
    model: Model, m: ArrayLike = 0.0, energy: ArrayLike | Mapping[int, ArrayLike] | None = None, kind: str = "minima"
) -> FloatArray:
    """Σ = ln E[number of points]/N at overlap m. Being annealed, it bounds the typical number from above.

    ``energy`` is left out, or is the total, or gives each order of Q its own, like {2: matrix, 3: tensor}. Arguments
    broadcast. Σ is −inf at m = ±1, and for minima where the energies fix a Hessian whose bulk is not positive.

    >>> from theory import MixedSpin
    >>> round(float(complexity(MixedSpin({3: 1.0}), kind="stationary")), 4)  # ½ ln(p − 1)
    0.3466
    """
    checks.choice("kind", kind, KINDS)
    at = conditioned(checked_model(model), m, energy)
    with np.errstate(over="ignore"):
        return np.asarray(
            kac_rice.minima(at, ARRAYS)[0] if kind == "minima" else kac_rice.stationary_points(at, ARRAYS)
        )[()]


def conditioned(model: Model, m: Any, energy: Any) -> Latitude:
    """The law at overlap m given the energies, whose own cost joins the gradient's."""
    m, terms = checks.numbers("m", m, least=-1, most=1), model.Q_terms
    v0, v1, v2 = (float(model.Q(1.0, n)) for n in range(3))
    with np.errstate(divide="ignore"):
        at = kac_rice.latitude(m, v1, v2, model.P(m, 1), model.P(m, 2), ARRAYS)
    if energy is None:
        return at
    # μ = −Σ k e_k, and the noise in each e_k has the variance a_k/N.
    if isinstance(energy, Mapping):
        if set(energy) != set(terms):
            raise ValueError(f"energy must have one entry for each of the orders {list(terms)}, not {list(energy)}.")
        noise = {k: checks.numbers(f"energy[{k}]", energy[k]) + model.P_terms.get(k, 0) * m**k for k in terms}
        cost, shift, variance = (
            sum(noise[k] ** 2 / (2 * terms[k]) for k in terms),
            sum(k * noise[k] for k in terms),
            0.0,
        )
    else:
        total = checks.numbers("energy", energy) + model.P(m)
        cost, shift = total**2 / (2 * v0), total * v1 / v0
        variance = sum(a * b * (j - k) ** 2 for j, a in terms.items() for k, b in terms.items()) / (2 * v0 * v2)
    return Latitude(at.gradient - cost, at.theta, at.mean - shift / math.sqrt(v2), variance)


@dataclass(frozen=True, kw_only=True)
class Energies(Result):
    """Landmarks of the energy on the equator m = 0, at zero temperature."""

    model: Model
    most_minima: float  # where the annealed complexity of minima peaks
    threshold: float  # where typical stationary points turn marginal
    algorithmic: float  # −∫₀¹ √Q″, which the best known algorithms reach
    ground_state: float  # with one step of replica symmetry breaking: exact for pure models, otherwise a lower bound


def energies(model: Model) -> Energies:
    """The ground state is −(v₁ + z v₀)/√((1 + z) v₁), where (1 + z) ln(1 + z)/z² − 1/z = v₀/v₁.

    >>> from theory import MixedSpin
    >>> round(energies(MixedSpin({3: 1.0})).ground_state, 3)
    -1.657
    """
    v0, v1, v2 = (float(checked_model(model).Q(1.0, n)) for n in range(3))
    y = float(kac_rice.minima(conditioned(model, 0.0, None), ARRAYS)[1])

    def balance(z: float) -> float:
        """The energy is stationary in z, so the series need not be long."""
        return ((1 + z) * math.log1p(z) / z**2 - 1 / z if z > 1e-4 else 0.5 - z / 6 + z * z / 12) - v0 / v1

    z = root(balance, 0.0, (v1 / v0) ** 2 * 2)
    area = quad(lambda q: math.sqrt(polynomial(model.Q_terms, q, 2)), 0, 1, epsabs=0, epsrel=1e-11, limit=200)[0]
    return Energies(
        model=model,
        most_minima=-v1 * math.sqrt(v2) * (y + 1 / y) / (v1 + v2),
        threshold=threshold_states(model).energy,
        algorithmic=-area,
        ground_state=-(v1 + z * v0) / math.sqrt((1 + z) * v1),
    )

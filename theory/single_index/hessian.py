"""The Hessian Σ D a aᵀ − μ at a point with no overlap, from the joint law of labels and predictions.

D = ∂²ℓ/∂h². With u = gD/(1 + gD) and 0 < g < −1/min D, the lower part of the spectrum is z(g) = (α E[u] − 1)/g − μ.
The bulk ends where α E[u²] = 1. Before that, an outlier sits where α E[u (1 − y²)] = 1, if that happens.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result
from theory.runtime.roots import root
from theory.single_index.loss import Loss


@dataclass(frozen=True, eq=False)
class Law:
    """Pairs of a label and a prediction, with their weights; equal ones unless given."""

    y: FloatArray
    h: FloatArray
    weights: FloatArray | None = None
    unbounded: bool = False  # the pairs stand for a law in which y has no bound

    def __post_init__(self) -> None:
        y, h = checks.numbers("y", self.y).ravel(), checks.numbers("h", self.h).ravel()
        weights = np.ones(y.size) if self.weights is None else checks.numbers("weights", self.weights, least=0).ravel()
        if not y.size == h.size == weights.size or not weights.any():
            raise ValueError(f"y, h and weights need one length above 0, not {y.size}, {h.size} and {weights.size}.")
        for name, values in ("y", y), ("h", h), ("weights", weights / weights.sum()):
            object.__setattr__(self, name, values[weights > 0])

    @classmethod
    def random_start(cls) -> Self:
        """Independent standard normal y and h, as a quadrature that also resolves the small y of a small a0."""
        v = np.arange(0.02, 10.1, 0.04)
        x = 1e-3 * np.sinh(v)
        weights = np.cosh(v) * np.exp(-(x**2) / 2)
        y, h = np.meshgrid(x, x)
        return cls(y, h, np.outer(weights, weights), unbounded=True)

    def mean(self, values: FloatArray) -> float:
        return float(np.average(values, weights=self.weights))


def _resolvent(law: Law, loss: Loss) -> tuple[Callable[[float], FloatArray], float]:
    """u(g), and the largest g."""
    if not isinstance(law, Law):
        raise ValueError(f"law must be a phase_retrieval.Law, not {law!r}.")
    if law.unbounded and loss.a0 is None:
        raise ValueError("a0 must be given for a random start: the plain loss has an unbounded Hessian there.")
    D = loss.curvature(law.h, law.y)
    if D.min() >= 0:
        raise ValueError("The law has no negative curvature, so the Hessian has no direction of descent to study.")
    return lambda g: g * D / (1 + g * D), (1 - 1e-14) / (4 if law.unbounded else -D.min())


@dataclass(frozen=True, kw_only=True)
class Spectrum(Result):
    alpha: float
    a0: float | None
    lower_edge: float
    outlier: float  # NaN if there is none
    outlier_overlap: float  # squared, of its eigenvector with the signal
    strength: float  # α E[u (1 − y²)] at the edge; an outlier exists if it exceeds 1


def spectrum(law: Law, alpha: float, *, a0: float | None = None) -> Spectrum:
    """The lower end of the spectrum. It takes D to be independent of the other directions of the inputs.

    That is exact at a random start. At the end of a descent it is an assumption.
    """
    loss, alpha = Loss(a0), checks.number("alpha", alpha, above=0)
    u, top = _resolvent(law, loss)
    mu = alpha * law.mean(law.h * loss.slope(law.h, law.y))

    def strength(g: float) -> float:
        return alpha * law.mean(u(g) * (1 - law.y**2))

    def eigenvalue(g: float) -> float:
        return (alpha * law.mean(u(g)) - 1) / g - mu

    edge = root(lambda g: alpha * law.mean(u(g) ** 2) - 1, 0.0, top)
    found: dict[str, Any] = {"lower_edge": eigenvalue(edge), "strength": strength(edge)}
    if strength(edge) <= 1:
        return Spectrum(alpha=alpha, a0=loss.a0, **found, outlier=math.nan, outlier_overlap=0.0)
    g = root(lambda g: strength(g) - 1, 0.0, edge)
    room = 1 - alpha * law.mean(u(g) ** 2)
    return Spectrum(
        alpha=alpha,
        a0=loss.a0,
        **found,
        outlier=eigenvalue(g),
        outlier_overlap=room / (room + alpha * law.mean((u(g) * law.y) ** 2)),
    )


def bbp_threshold(law: Law | None = None, *, a0: float | None = None) -> float:
    """The α above which the Hessian has an outlier towards the signal, at a fixed law; by default, a random start's.

    It is infinite if no α will do. The plain loss has no lower edge at a random start, and so no threshold there.

    >>> round(bbp_threshold(a0=1.0), 3)
    1.135
    """
    law = Law.random_start() if law is None else law
    u, top = _resolvent(law, Loss(a0))

    def lead(g: float) -> float:
        return law.mean(u(g) * (1 - law.y**2)) / law.mean(u(g) ** 2) - 1

    if not lead(1e-12 * top) > 0:
        return math.inf
    return 1 / law.mean(u(root(lead, 1e-12 * top, top)) * (1 - law.y**2))  # without a root, the bulk ends at the top

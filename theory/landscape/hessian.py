"""The spectrum of the Hessian on the sphere."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from theory.model import Model, checked_model
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result


@dataclass(frozen=True, kw_only=True)
class HessianSpectrum(Result):
    """A semicircle, and at most one eigenvalue outside it."""

    model: Model
    m: float
    mu: float
    lower_edge: float
    upper_edge: float
    theta: float  # the strength of the signal's rank-one term; an outlier exists if |θ| > 1
    outlier: float  # NaN if there is none
    outlier_overlap: float  # squared overlap of its eigenvector with the tangent direction towards the signal

    def density(self, eigenvalue: ArrayLike) -> FloatArray:
        x, radius = checks.numbers("eigenvalue", eigenvalue) - self.mu, self.upper_edge - self.mu
        return np.asarray(2 * np.sqrt(np.maximum(radius**2 - x**2, 0)) / (np.pi * radius**2))[()]


def hessian_spectrum(model: Model, *, mu: float, m: float = 0.0) -> HessianSpectrum:
    """At a typical point with multiplier μ and overlap m: a bulk on μ ± 2√v₂, with v₂ = Q″(1).

    With θ = (1 − m²) P″(m)/√v₂, an eigenvalue detaches at μ − √v₂ (θ + 1/θ) if |θ| > 1: the BBP transition.

    >>> from theory import SpikedMatrixTensor
    >>> hessian_spectrum(SpikedMatrixTensor(3, delta2=0.25, deltap=float("inf")), mu=4.0).outlier
    -1.0
    """
    model, mu, m = checked_model(model), checks.number("mu", mu), checks.number("m", m, least=-1, most=1)
    scale = math.sqrt(model.Q(1.0, 2))
    theta = float((1 - m * m) * model.P(m, 2) / scale)
    detached = abs(theta) > 1
    return HessianSpectrum(
        model=model,
        m=m,
        mu=mu,
        lower_edge=mu - 2 * scale,
        upper_edge=mu + 2 * scale,
        theta=theta,
        outlier=mu - scale * (theta + 1 / theta) if detached else math.nan,
        outlier_overlap=1 - theta**-2 if detached else 0.0,
    )

"""The spectrum of the Hessian on the sphere."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from theory.landscape.kac_rice import spike_strength
from theory.model import Model, checked_model
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result


@dataclass(frozen=True, kw_only=True)
class HessianSpectrum(Result):
    """A semicircle, and at most one eigenvalue outside it.

    Attributes
    ----------
    model : Model
        The model.
    m, mu : float
        The overlap and the Lagrange multiplier of the point.
    lower_edge, upper_edge : float
        Of the semicircle.
    theta : float
        The strength of the signal's rank-one term. An outlier exists if |θ| > 1.
    outlier : float
        The detached eigenvalue; NaN if there is none.
    outlier_overlap : float
        The squared overlap of its eigenvector with the tangent direction towards the signal; 0 if there is none.

    Examples
    --------
    >>> import theory
    >>> spectrum = theory.hessian_spectrum(theory.MixedSpin({2: 0.5}), mu=3.0)
    >>> spectrum.lower_edge, spectrum.upper_edge, spectrum.outlier
    (1.0, 5.0, nan)
    """

    model: Model
    m: float
    mu: float
    lower_edge: float
    upper_edge: float
    theta: float
    outlier: float
    outlier_overlap: float

    def density(self, eigenvalue: ArrayLike) -> FloatArray:
        """The semicircle, normalised to 1.

        Parameters
        ----------
        eigenvalue : array_like
            Where to evaluate it.

        Returns
        -------
        float or ndarray
            In the shape of ``eigenvalue``, and 0 outside the edges.
        """
        x, radius = checks.numbers("eigenvalue", eigenvalue) - self.mu, self.upper_edge - self.mu
        return np.asarray(2 * np.sqrt(np.maximum(radius**2 - x**2, 0)) / (np.pi * radius**2))[()]


def hessian_spectrum(model: Model, *, mu: float, m: float = 0.0) -> HessianSpectrum:
    """The spectrum of the Hessian on the sphere, given a point's multiplier μ and overlap m. It is exact at N = ∞.

    The bulk lies on μ ± 2√v₂, with v₂ = Q″(1). With θ = (1 − m²) P″(m)/√v₂, an eigenvalue detaches at μ − √v₂ (θ + 1/θ)
    if |θ| > 1: the BBP transition. This is the law that the annealed `complexity` averages over, and that of a
    stationary point that is alone. Among exponentially many, the others move the outlier: see `typical_points`.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        It may have a field, which enters only through μ.
    mu : float
        The Lagrange multiplier −x·∇H/N.
    m : float, default 0
        The overlap, from −1 to 1.

    Returns
    -------
    HessianSpectrum
        The bulk and the outlier.

    Raises
    ------
    ValueError
        If an argument is out of range.

    Examples
    --------
    >>> import theory
    >>> theory.hessian_spectrum(theory.SpikedMatrixTensor(3, delta2=0.25, deltap=float("inf")), mu=4.0).outlier  # θ = 2
    -1.0
    """
    model, mu, m = checked_model(model, field=True), checks.number("mu", mu), checks.number("m", m, least=-1, most=1)
    scale = math.sqrt(model.Q(1.0, 2))
    theta = float(spike_strength(model, m))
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

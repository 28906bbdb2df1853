"""The Hessian Σ D a aᵀ − μ on the sphere, from the joint law of labels and predictions.

D = ∂²ℓ/∂h². With u = gD/(1 + gD) and 0 < g < −1/min D, the lower part of the spectrum is (α E[u] − 1)/g − μ. The bulk
ends where α E[u²] = 1. Before that, an outlier sits where α E[u (1 − z²)] = 1, if that happens. Here
z = (y − m h)/√(1 − m²) is the input along the tangent direction towards the signal; at no overlap it is y.
"""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result
from theory.runtime.roots import root
from theory.single_index.loss import Loss


@dataclass(frozen=True, eq=False)
class Law:
    """The joint law of a label and a prediction at one point, with whatever is known of the problem that it is from.

    `Descents.law` fills in everything.

    Parameters
    ----------
    y, h : array
        The labels and the predictions.
    weights : array, optional
        Of the pairs, in any normalisation; equal ones unless given.
    unbounded : bool
        The pairs stand for a law in which y has no bound.
    loss : Loss, optional
        The loss that was descended. `spectrum` and `bbp_threshold` then use it, and refuse another.
    alpha : float, optional
        The M/N of the data. `spectrum` then uses it, and refuses another.
    m : float
        The overlap of the point with the signal, strictly between −1 and 1.

    Raises
    ------
    ValueError
        If the arrays differ in length or are not finite, or a value is out of range.

    Examples
    --------
    >>> law = Law([1, 2], [0, 0], weights=[3, 1])
    >>> law.mean(law.y)
    1.25
    """

    y: FloatArray
    h: FloatArray
    weights: FloatArray | None = None
    unbounded: bool = False
    _: KW_ONLY
    loss: Loss | None = None
    alpha: float | None = None
    m: float = 0.0

    def __post_init__(self) -> None:
        y, h = checks.numbers("y", self.y).ravel(), checks.numbers("h", self.h).ravel()
        weights = np.ones(y.size) if self.weights is None else checks.numbers("weights", self.weights, least=0).ravel()
        if not y.size == h.size == weights.size or not weights.any():
            raise ValueError(f"y, h and weights need one length above 0, not {y.size}, {h.size} and {weights.size}.")
        for name, values in ("y", y), ("h", h), ("weights", weights / weights.sum()):
            object.__setattr__(self, name, values[weights > 0])
        checks.flag("unbounded", self.unbounded)
        if not isinstance(self.loss, Loss | None):
            raise ValueError(f"loss must be a phase_retrieval.Loss or None, not {self.loss!r}.")
        if self.alpha is not None:
            object.__setattr__(self, "alpha", checks.number("alpha", self.alpha, above=0))
        object.__setattr__(self, "m", checks.number("m", self.m))
        if not abs(self.m) < 1:
            raise ValueError(f"m must be strictly between -1 and 1, not {self.m:g}.")

    @classmethod
    def random_start(cls) -> Self:
        """Independent standard normal y and h, as a quadrature that also resolves the small y of a small a0.

        Returns
        -------
        Law
            It holds for every loss and every α, and so carries neither.
        """
        v = np.arange(0.02, 10.1, 0.04)
        x = 1e-3 * np.sinh(v)
        weights = np.cosh(v) * np.exp(-(x**2) / 2)
        y, h = np.meshgrid(x, x)
        return cls(y, h, np.outer(weights, weights), unbounded=True)

    def mean(self, values: FloatArray) -> float:
        """The weighted mean over the pairs.

        Parameters
        ----------
        values : array
            One for each pair.

        Returns
        -------
        float
        """
        return float(np.average(values, weights=self.weights))


def _loss_of(law: Any, a0: float | None) -> Loss:
    if not isinstance(law, Law):
        raise ValueError(f"law must be a phase_retrieval.Law, not {law!r}.")
    if law.loss is not None and a0 is not None and Loss(a0) != law.loss:
        raise ValueError(f"a0 = {a0:g} contradicts the law, which is from a run with a0 = {law.loss.a0}; leave it out.")
    return law.loss or Loss(a0)


def _alpha_of(law: Law, alpha: float | None) -> float:
    if law.alpha is None:
        if alpha is None:
            raise ValueError("alpha must be given, since the law is not from a run.")
        return checks.number("alpha", alpha, above=0)
    # A run rounds αN to whole samples, and the α that it was asked for still names it.
    if alpha is not None and abs(checks.number("alpha", alpha) / law.alpha - 1) * law.y.size > 0.5 + 1e-6:
        raise ValueError(
            f"alpha = {alpha:g} contradicts the law, which is from a run with alpha = {law.alpha:g}; leave it out, or "
            "vary it at a fixed law with dataclasses.replace(law, alpha=None)."
        )
    return law.alpha


def _towards_signal(law: Law) -> FloatArray:
    """z."""
    return (law.y - law.m * law.h) / math.sqrt(1 - law.m**2)


def _resolvent(law: Law, loss: Loss) -> tuple[Callable[[float], FloatArray], float]:
    """u(g), and the largest g."""
    if law.unbounded and loss.a0 is None:
        raise ValueError("a0 must be given for a random start: the plain loss has an unbounded Hessian there.")
    D = loss.curvature(law.h, law.y)
    if D.min() >= 0:
        raise ValueError("The law has no negative curvature, so the Hessian has no direction of descent to study.")
    return lambda g: g * D / (1 + g * D), (1 - 1e-14) / (4 if law.unbounded else -D.min())


@dataclass(frozen=True, kw_only=True)
class Spectrum(Result):
    """The lower end of the spectrum of phase retrieval's Hessian. `spectrum` returns it.

    Attributes
    ----------
    alpha : float
        The number of samples per dimension.
    a0 : float or None
        None for the plain loss.
    lower_edge : float
        Of the bulk.
    outlier : float
        The eigenvalue below the bulk; NaN if there is none.
    outlier_overlap : float
        The squared overlap of its eigenvector with the signal; 0 if there is none.
    strength : float
        α E[u (1 − z²)] at the edge. An outlier exists if it exceeds 1.

    Examples
    --------
    >>> round(spectrum(Law.random_start(), alpha=bbp_threshold(a0=1), a0=1).strength, 6)
    1.0
    """

    alpha: float
    a0: float | None
    lower_edge: float
    outlier: float
    outlier_overlap: float
    strength: float


def spectrum(law: Law, alpha: float | None = None, *, a0: float | None = None) -> Spectrum:
    """The lower edge and the outlier of the Hessian on the sphere, at N = ∞.

    With D = ∂²ℓ/∂h² and u = gD/(1 + gD), an eigenvalue is (α E[u] − 1)/g − α E[h ∂ℓ/∂h]. The edge is at α E[u²] = 1,
    and the outlier at α E[u (1 − z²)] = 1, where z = (y − m h)/√(1 − m²). This takes D to be independent of the other
    directions of the inputs. That is exact at a random start, and an assumption at the end of a descent.

    Parameters
    ----------
    law : Law
        The pairs of labels and predictions.
    alpha : float, optional
        M/N. Left out, it is the law's.
    a0 : float, optional
        Of the `Loss`. Left out, the loss is the law's, or the plain one if the law carries none.

    Returns
    -------
    Spectrum

    Raises
    ------
    ValueError
        If ``alpha`` or ``a0`` contradicts the law, if no pair has negative curvature, or for the plain loss at a
        random start, whose spectrum has no lower edge.

    Examples
    --------
    >>> round(spectrum(Law.random_start(), alpha=10, a0=1).outlier_overlap, 2)
    0.71
    """
    loss = _loss_of(law, a0)
    alpha, z = _alpha_of(law, alpha), _towards_signal(law)
    u, top = _resolvent(law, loss)
    mu = alpha * law.mean(law.h * loss.slope(law.h, law.y))

    def strength(g: float) -> float:
        return alpha * law.mean(u(g) * (1 - z**2))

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
        outlier_overlap=(1 - law.m**2) * room / (room + alpha * law.mean((u(g) * z) ** 2)),
    )


def bbp_threshold(law: Law | None = None, *, a0: float | None = None) -> float:
    """The α above which the Hessian has an outlier towards the signal, with the law held fixed.

    There α E[u²] = α E[u (1 − z²)] = 1, in the notation and under the assumption of `spectrum`.

    Parameters
    ----------
    law : Law, optional
        Left out, that of a random start.
    a0 : float, optional
        Of the `Loss`. Left out, the loss is the law's, or the plain one if the law carries none.

    Returns
    -------
    float
        Infinite if no α will do.

    Raises
    ------
    ValueError
        If ``a0`` contradicts the law, if no pair has negative curvature, or for the plain loss at a random start,
        whose spectrum has no lower edge.

    Examples
    --------
    >>> round(bbp_threshold(a0=1.0), 3)
    1.135
    """
    law = Law.random_start() if law is None else law
    u, top = _resolvent(law, _loss_of(law, a0))
    z = _towards_signal(law)

    def lead(g: float) -> float:
        return law.mean(u(g) * (1 - z**2)) / law.mean(u(g) ** 2) - 1

    if not lead(1e-12 * top) > 0:
        return math.inf
    return 1 / law.mean(u(root(lead, 1e-12 * top, top)) * (1 - z**2))  # without a root, the bulk ends at the top

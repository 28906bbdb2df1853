"""The models, and the one home of Q and its conventions.

On the sphere |x|² = N the loss H is a Gaussian field with covariance N Q(x·y/N) and mean −N P(m), where m is the
overlap of x with the signal.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from theory.runtime import checks
from theory.runtime.checks import FloatArray
lazy from theory.runtime.roots import with_extrema

MAX_ORDER = 1000


def polynomial(terms: Mapping[int, Any], x: ArrayLike, derivative: int = 0) -> FloatArray:
    """A derivative of Σ terms[k] x^k. The coefficients may be arrays that broadcast against x."""
    x = np.asarray(x, dtype=float)
    value = np.zeros(x.shape)
    for k, a in terms.items():
        if k >= derivative:
            value = value + math.perm(k, derivative) * a * x ** (k - derivative)
    return value[()]


class Model(ABC):
    """What every model offers: the polynomials Q and P."""

    @property
    @abstractmethod
    def Q_terms(self) -> frozendict[int, float]:
        """The non-zero coefficients of Q, by power."""

    @property
    @abstractmethod
    def P_terms(self) -> frozendict[int, float]:
        """The non-zero coefficients of P, by power."""

    def Q(self, q: ArrayLike, derivative: int = 0) -> FloatArray:
        """The covariance Q(q), or one of its derivatives.

        Parameters
        ----------
        q : array_like
            The overlap of two configurations.
        derivative : int, default 0
            How often to differentiate.

        Returns
        -------
        float or ndarray
            In the shape of ``q``.
        """
        return polynomial(self.Q_terms, q, derivative)

    def P(self, m: ArrayLike, derivative: int = 0) -> FloatArray:
        """The signal P(m), or one of its derivatives.

        Parameters
        ----------
        m : array_like
            The overlap with the signal.
        derivative : int, default 0
            How often to differentiate.

        Returns
        -------
        float or ndarray
            In the shape of ``m``.
        """
        return polynomial(self.P_terms, m, derivative)


@dataclass(frozen=True)
class SpikedMatrixTensor(Model):
    """A signal seen through a noisy matrix and a noisy tensor: P = Q = q²/(2Δ₂) + q^p/(pΔₚ).

    Parameters
    ----------
    p : int
        The order of the tensor, from 3 to 1,000.
    delta2, deltap : float
        The variances Δ₂ and Δₚ of the two noises, above 0. ``math.inf`` switches that channel off.

    Raises
    ------
    ValueError
        If an argument is out of range, or both channels are off.

    Examples
    --------
    >>> import theory
    >>> float(theory.SpikedMatrixTensor(p=4, delta2=0.5, deltap=1.0).Q(1.0))  # 1 + 1/4
    1.25
    """

    p: int
    _: KW_ONLY
    delta2: float
    deltap: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "p", tensor_order(self.p))
        for name in ("delta2", "deltap"):
            object.__setattr__(self, name, checks.number(name, getattr(self, name), above=0, infinite=True))
        if not self.Q_terms:
            raise ValueError("delta2 and deltap are both infinite, which leaves no data.")

    @classmethod
    def from_snr(cls, p: int, *, snr: float, deltap: float) -> Self:
        """The model with 1/Δ₂ = snr.

        Parameters
        ----------
        p : int
            The order of the tensor.
        snr : float
            λ = 1/Δ₂. At 0 there is no matrix.
        deltap : float
            The variance of the tensor's noise.

        Returns
        -------
        SpikedMatrixTensor
            The model.

        Raises
        ------
        ValueError
            If an argument is out of range.

        Examples
        --------
        >>> import theory
        >>> theory.SpikedMatrixTensor.from_snr(3, snr=4, deltap=1).delta2
        0.25
        """
        snr = checks.number("snr", snr, least=0)
        return cls(p, delta2=1 / snr if snr else math.inf, deltap=deltap)

    @property
    def snr(self) -> float:
        """λ = 1/Δ₂."""
        return 1 / self.delta2

    @property
    def Q_terms(self) -> frozendict[int, float]:
        """The non-zero coefficients of Q, by power."""
        channels = (2, self.delta2), (self.p, self.deltap)
        return frozendict({k: 1 / (k * delta) for k, delta in channels if delta < math.inf})

    @property
    def P_terms(self) -> frozendict[int, float]:
        """The non-zero coefficients of P, by power."""
        return self.Q_terms


@dataclass(frozen=True)
class MixedSpin(Model):
    """Any mixture Q = Σ a_k q^k, with any signal P = Σ b_k m^k. It keeps a frozen copy of its terms.

    Parameters
    ----------
    mixture : dict
        ``{k: a_k}``, with powers from 2 to 1,000 and a_k ≥ 0.
    signal : dict, optional
        ``{k: b_k}``, with powers from 1 to 1,000 and b_k of either sign. The power 1 is a uniform field along the
        signal. Left out, P = 0.

    Raises
    ------
    ValueError
        If a power or a coefficient is out of range, or no a_k is positive.

    Examples
    --------
    >>> import theory
    >>> float(theory.MixedSpin({3: 0.5, 4: 0.5}).Q(1.0, derivative=1))  # 3/2 + 4/2
    3.5
    """

    mixture: Mapping[int, float]
    signal: Mapping[int, float] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "mixture", _terms("mixture", self.mixture, lowest=2, least=0))
        if self.signal is not None:
            object.__setattr__(self, "signal", _terms("signal", self.signal, lowest=1) or None)
        if not self.mixture:
            raise ValueError("mixture needs at least one positive coefficient.")

    def __repr__(self) -> str:
        return f"MixedSpin(mixture={dict(self.mixture)}, signal={dict(self.signal) if self.signal else None})"

    @property
    def Q_terms(self) -> frozendict[int, float]:
        """The non-zero coefficients of Q, by power."""
        return frozendict(self.mixture)

    @property
    def P_terms(self) -> frozendict[int, float]:
        """The non-zero coefficients of P, by power."""
        return frozendict(self.signal or {})


def orders(model: Model) -> list[int]:
    """Those of the noise and of the signal together, rising."""
    return sorted(model.Q_terms | model.P_terms)


def glass_temperature(Q: Callable[..., Any], squared: Callable[[Any], Any]) -> float:
    """The largest T at which some overlap q has T² = squared(q), for a function that tends to Q″(0) at q = 0."""
    overlaps = -np.expm1(-np.geomspace(1e-4, 20, 400))
    return math.sqrt(max(squared(with_extrema(squared, overlaps)).max(), Q(0.0, 2)))


def static_transition(Q: Callable[..., Any]) -> float:
    """For any covariance that is called as `Model.Q` is."""
    return glass_temperature(Q, lambda q: (Q(0.0) - Q(q)) / (q + np.log1p(-q)))


def annealed_down_to(model: Model) -> float:
    """The lowest temperature at which the noise's partition function is typically as large as its mean."""
    return static_transition(model.Q)


def tensor_order(p: Any) -> int:
    return checks.integer("p", p, least=3, most=MAX_ORDER)


def checked_model(model: Any, *, field: bool = False) -> Model:
    """``field`` says that the caller's theory holds in a uniform field, in which m = 0 is no longer special."""
    if not isinstance(model, Model):
        raise ValueError(f"model must be a SpikedMatrixTensor or a MixedSpin, not {model!r}.")
    if 1 in model.P_terms and not field:
        raise ValueError(f"model has a field, signal[1] = {model.P_terms[1]:g}, and this call holds only without one.")
    return model


def matched_model(model: Any) -> Model:
    checked = checked_model(model)
    Q, P = checked.Q_terms, checked.P_terms
    if Q.keys() != P.keys() or not np.allclose(list(Q.values()), list(P.values()), rtol=1e-12, atol=0):
        raise ValueError(f"model must have P = Q for a Bayes-optimal result, which {model} does not.")
    return checked


def _terms(name: str, terms: Any, *, lowest: int, least: float | None = None) -> frozendict[int, float]:
    if not isinstance(terms, Mapping):
        raise ValueError(f"{name} must map powers to coefficients, like {{3: 0.5}}, not {terms!r}.")
    clean = {}
    for k, a in terms.items():
        power = checks.integer(f"Each power in {name}", k, least=lowest, most=MAX_ORDER)
        clean[power] = checks.number(f"{name}[{k}]", a, least=least)
    return frozendict({k: clean[k] for k in sorted(clean) if clean[k]})

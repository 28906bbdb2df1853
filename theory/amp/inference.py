"""What AMP and the best possible estimator achieve."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from theory.model import Model, checked_model, matched_model, polynomial
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result, Variable
from theory.runtime.roots import UNIT_GRID, rising_roots

ESTIMATORS = ("bayes", "ml")
MAX_STEPS = 10**6


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StateEvolution(Result):
    """The course of AMP at N = ∞.

    Attributes
    ----------
    model : Model
        The model.
    estimator : str
        "bayes" or "ml".
    m : ndarray
        The overlap of the estimate with the signal, from step 0 on.
    q : ndarray
        The estimate's squared length.

    Examples
    --------
    >>> import theory
    >>> theory.state_evolution(theory.SpikedMatrixTensor(3, delta2=0.5, deltap=1), m0=1, steps=1).q
    array([1.  , 0.75])
    """

    model: Model
    estimator: str
    m: FloatArray
    q: FloatArray

    def _variables(self) -> dict[str, Variable]:
        arrays = {"step": np.arange(self.m.size), "m": self.m, "q": self.q}
        return {name: Variable(("step",), values) for name, values in arrays.items()}

    def __repr__(self) -> str:
        path = f"m goes from {self.m[0]:.6g} to {self.m[-1]:.6g} in {self.m.size - 1} steps"
        return f"<State evolution of {self.estimator} AMP for {self.model}: {path}>"


def state_evolution(model: Model, m0: float = 0.2, steps: int = 50, estimator: str = "bayes") -> StateEvolution:
    """AMP at N = ∞. Its field is P′(m) x* plus a noise of variance Q′(q), and the estimate is σ times that.

    "bayes" starts from q = |m0| and takes σ = 1/(1 + A), where A + A² is the field's mean square. For m0 > 0 that is
    A = Q′(m) and m ← Q′(m)/(1 + Q′(m)). "ml" keeps q = 1, so that m ← P′(m)/√(P′(m)² + Q′(1)).

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        "bayes" needs P = Q.
    m0 : float, default 0.2
        The overlap at step 0, from −1 to 1.
    steps : int, default 50
        At most 1e6.
    estimator : {"bayes", "ml"}, default "bayes"
        Bayes-optimal or maximum-likelihood AMP.

    Returns
    -------
    StateEvolution
        m and q at each step.

    Raises
    ------
    ValueError
        If an argument is out of range, or "bayes" meets P ≠ Q.

    Examples
    --------
    >>> import theory
    >>> model = theory.SpikedMatrixTensor(3, delta2=0.5, deltap=1.0)
    >>> float(theory.state_evolution(model, m0=1.0, steps=1).m[1])  # Q′(1) = 3
    0.75
    """
    bayes = checks.choice("estimator", estimator, ESTIMATORS) == "bayes"
    model = matched_model(model) if bayes else checked_model(model)
    m0, steps = checks.number("m0", m0, least=-1, most=1), checks.integer("steps", steps, least=0, most=MAX_STEPS)
    m, q = np.full(steps + 1, m0), np.full(steps + 1, abs(m0) if bayes else 1.0)
    for n in range(steps):
        signal = model.P(m[n], 1)
        power = signal**2 + model.Q(q[n], 1)
        gain = 1 / (0.5 + np.sqrt(0.25 + power)) if bayes else 1 / np.sqrt(power)
        m[n + 1], q[n + 1] = gain * signal, gain**2 * power
    return StateEvolution(model=model, estimator=estimator, m=m, q=q)


def free_entropy(model: Model, m: ArrayLike) -> FloatArray:
    """Φ(m) = ½[Q(m) + m + ln(1 − m)]. Its stationary points are the fixed points of Bayes-optimal AMP.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        It needs P = Q.
    m : array_like
        The overlap, from 0 to 1.

    Returns
    -------
    float or ndarray
        In the shape of ``m``; −inf at m = 1.

    Raises
    ------
    ValueError
        If P ≠ Q, or ``m`` is out of range.

    Examples
    --------
    >>> import theory
    >>> model = theory.SpikedMatrixTensor(3, delta2=0.5, deltap=float("inf"))
    >>> round(float(theory.free_entropy(model, 0.5)), 4)  # (3/4 − ln 2)/2
    0.0284
    """
    model, m = matched_model(model), checks.numbers("m", m, least=0, most=1)
    with np.errstate(divide="ignore"):
        return np.asarray((model.Q(m) + m + np.log1p(-m)) / 2)[()]


@dataclass(frozen=True, kw_only=True)
class BayesOptimal(Result):
    """The optimal estimator, and AMP from an infinitesimal positive overlap.

    Attributes
    ----------
    model : Model
        The model.
    phase : str
        As `amp_phase` names it.
    m : float
        The optimal overlap: the global maximum of the free entropy Φ.
    m_amp : float
        AMP's overlap: the first local maximum of Φ.
    free_entropy : float
        Φ(m).
    mutual_information : float
        Between the signal and the data, divided by N.

    Examples
    --------
    >>> import theory
    >>> best = theory.bayes_optimal(theory.SpikedMatrixTensor(3, delta2=float("inf"), deltap=0.16))
    >>> best.phase, round(best.m, 12), best.m_amp  # m (1 − m) = Δₚ
    ('hard', 0.8, 0.0)
    """

    model: Model
    phase: str
    m: float
    m_amp: float
    free_entropy: float
    mutual_information: float

    def mmse(self, order: int = 1) -> float:
        """The least mean squared error on a tensor power of the signal: 1 − m^order.

        Parameters
        ----------
        order : int, default 1
            1 for the vector, up to its sign; 2 for the matrix; and so on.

        Returns
        -------
        float
            From 0 to 1.

        Raises
        ------
        ValueError
            If ``order`` is no positive integer.
        """
        return 1 - self.m ** checks.integer("order", order, least=1)


def bayes_optimal(model: Model) -> BayesOptimal:
    """What the best estimator and AMP achieve, from the maxima of `free_entropy`. It is exact at N = ∞.

    The mutual information is Q(1)/2 − max Φ.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        It needs P = Q.

    Returns
    -------
    BayesOptimal
        Both overlaps, the phase and the information.

    Raises
    ------
    ValueError
        If P ≠ Q.

    Examples
    --------
    >>> import theory
    >>> round(theory.bayes_optimal(theory.SpikedMatrixTensor(3, delta2=0.25, deltap=float("inf"))).mmse(), 12)  # Δ₂
    0.25
    """
    model = matched_model(model)
    pull = {k - 2: k * a for k, a in model.Q_terms.items()}
    maxima = [m for m in rising_roots(lambda m: 1 - (1 - m) * polynomial(pull, m), UNIT_GRID) if m]
    if pull.get(0, 0) <= 1:
        maxima.insert(0, 0.0)
    m = max(maxima, key=lambda m: float(free_entropy(model, m)))
    phase = ("easy" if m else "impossible") if m == maxima[0] else ("hybrid-hard" if maxima[0] else "hard")
    best = float(free_entropy(model, m))
    information = float(model.Q(1.0)) / 2 - best
    return BayesOptimal(
        model=model, phase=phase, m=m, m_amp=maxima[0], free_entropy=best, mutual_information=information
    )


def amp_phase(model: Model) -> str:
    """How AMP from an infinitesimal positive overlap compares with the optimal estimator, at N = ∞.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        It needs P = Q.

    Returns
    -------
    str
        "impossible" if the optimal overlap m is 0, "hard" if 0 = m_amp < m, "hybrid-hard" if 0 < m_amp < m, and "easy"
        if m_amp = m > 0.

    Raises
    ------
    ValueError
        If P ≠ Q.

    Examples
    --------
    >>> import theory
    >>> [theory.amp_phase(theory.SpikedMatrixTensor.from_snr(3, snr=snr, deltap=2)) for snr in (0.99, 1.01)]
    ['impossible', 'easy']
    """
    return bayes_optimal(model).phase

"""The equilibrium state of any model, at any level of replica symmetry breaking."""

import math
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike

from theory.equilibrium.noise import Noise
from theory.equilibrium.overlap import best_overlap
from theory.equilibrium.parisi import Problem, floor_of
from theory.equilibrium.solver import optimum
from theory.model import Model, checked_model
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result


@dataclass(frozen=True, kw_only=True)
class Equilibrium(Result):
    """The Gibbs measure at N = ∞, or its part at one overlap with the signal.

    Here q is the overlap of two replicas *across* the signal, from 0 to 1. Their whole overlap is m² + (1 − m²) q.

    Attributes
    ----------
    model : Model
        The model.
    temperature : float
        Of the bath.
    m_fixed : bool
        Whether the overlap was given. If not, it is the best one.
    m : float
        The overlap with the signal.
    free_energy : float
        −T ln⟨exp(−H/T)⟩/N, with the mean over the sphere. At T = 0 it is the ground state.
    energy : float
        It includes −P(m).
    entropy : float
        (energy − free_energy)/T, which is 0 for the whole sphere. It is −inf at T = 0 and at m = ±1.
    phase : str
        ``"replica symmetric"``, ``"1 step"``, ``"2 steps"`` and so on, ``"continuous"``, or a mix in the order of
        rising q, such as ``"continuous + 1 step"``.
    gap : float
        A certified bound on the error of ``free_energy``. If m was not fixed, it covers the search too: no overlap
        from −1 to 1 has a free energy below ``free_energy − gap``.
    q : tuple of float
        The overlaps at which x jumps, or starts or stops rising. The last is that within one state.
    continuous : tuple of bool
        Whether x rises from each of those to the next. If not, it is flat there, which is a step.
    responses : tuple of float
        χ at each of them.

    Examples
    --------
    >>> import theory
    >>> state = theory.equilibrium(theory.MixedSpin({3: 0.5, 16: 1 / 32}))
    >>> state.phase, state.steps, round(state.free_energy, 10)
    ('2 steps', 2, -1.2876055305)
    """

    model: Model
    temperature: float
    m_fixed: bool
    m: float
    free_energy: float
    energy: float
    entropy: float
    phase: str
    gap: float
    q: tuple[float, ...]
    continuous: tuple[bool, ...]
    responses: tuple[float, ...]

    @property
    def steps(self) -> int:
        """The number of steps of breaking, apart from any continuous part."""
        return self.continuous.count(False)

    def x(self, q: ArrayLike) -> FloatArray:
        """Parisi's function: the probability that two replicas have an overlap of at most q.

        Parameters
        ----------
        q : array_like
            From 0 to 1.

        Returns
        -------
        float or ndarray
            In the shape of ``q``. At T = 0 it is 0 below q = 1, and `y` holds the structure.

        Raises
        ------
        ValueError
            If q is out of range.

        Examples
        --------
        >>> import theory
        >>> theory.equilibrium(theory.MixedSpin({2: 0.5}), temperature=0.25).x([0.7, 0.8])  # one atom, at 1 − T
        array([0., 1.])
        """
        q = checks.numbers("q", q, least=0, most=1)
        below = self.temperature * self.y(q) if self.temperature else 0.0
        return np.where(q < self.q[-1], np.minimum(below, 1.0), 1.0)[()]

    def y(self, q: ArrayLike) -> FloatArray:
        """x(q)/T = −χ′(q), which has a limit at T = 0.

        Parameters
        ----------
        q : array_like
            From 0 to 1.

        Returns
        -------
        float or ndarray
            In the shape of ``q``. At T = 0 it is inf at q = 1.

        Raises
        ------
        ValueError
            If q is out of range.

        Examples
        --------
        >>> import theory
        >>> round(float(theory.equilibrium(theory.MixedSpin({3: 1.0})).y(0.5)), 3)  # the slope of Σ at the ground state
        0.625
        """
        q = checks.numbers("q", q, least=0, most=1)
        slopes = [
            0.0,
            *(-np.diff(self.responses) / np.diff(self.q)),
            1 / self.temperature if self.temperature else np.inf,
        ]
        value = np.array(np.maximum(slopes, 0.0)[np.searchsorted(self.q, q, side="right")])
        inside, whole = self._continuous_at(q)
        value[inside] = Noise(self.model.Q_terms).marginal_slope(whole)
        return value[()]

    def chi(self, q: ArrayLike) -> FloatArray:
        """χ(q) = ∫_q¹ x/T. The whole response of the spins, at their whole overlap, is 1 − m² times this.

        Parameters
        ----------
        q : array_like
            From 0 to 1.

        Returns
        -------
        float or ndarray
            In the shape of ``q``. At T = 0, χ(1) is the response within the ground state, and inf if m = ±1.

        Raises
        ------
        ValueError
            If q is out of range.

        Examples
        --------
        >>> import theory
        >>> theory.equilibrium(theory.MixedSpin({2: 0.5}), temperature=0.25).chi([0.0, 0.875]).round(12)
        array([1. , 0.5])
        """
        q = checks.numbers("q", q, least=0, most=1)
        value = np.array(np.interp(q, self.q, self.responses))
        if self.temperature:
            above = (q > self.q[-1]) | (q == 1)
            with np.errstate(over="ignore"):
                value[above] = (1 - q[above]) / self.temperature
        inside, whole = self._continuous_at(q)
        value[inside] = Noise(self.model.Q_terms).marginal(whole) / (1 - self.m**2)
        return value[()]

    def _continuous_at(self, q: FloatArray) -> tuple[np.ndarray, FloatArray]:
        """Which q lie where the breaking is continuous, and their whole overlaps."""
        inside = np.array([False, *self.continuous, False])[np.searchsorted(self.q, q, side="right")]
        return inside, self.m**2 + (1 - self.m**2) * q[inside]


def equilibrium(model: Model, temperature: float = 0.0, m: float | None = None) -> Equilibrium:
    """The equilibrium state, by the formula of Crisanti and Sommers. It is exact for every mixture, with no ansatz.

    At overlap m the noise has the covariance Q_m(q) = Q(m² + (1 − m²) q) − Q(m²), and

        f(m) = −P(m) − (T/2) ln(1 − m²) − ½ min {Q_m′(0) χ(0) + ∫₀¹ [Q_m″χ + 1/χ − T/(1 − q)] dq},

    over every χ(q) = ∫_q¹ x/T with a distribution function x.

    Parameters
    ----------
    model : SpikedMatrixTensor or MixedSpin
        It may have a field.
    temperature : float, default 0
        At least 0.
    m : float, optional
        The overlap with the signal, from −1 to 1. Left out, it is the one of least free energy, of either sign. If m
        and −m tie, it is the positive one.

    Returns
    -------
    Equilibrium
        With a ``gap`` of about 1e-13 of the energy at fixed m, and 1e-11 at the best one.

    Raises
    ------
    ValueError
        If an argument is out of range.
    SolverError
        If no state can be certified.

    Examples
    --------
    >>> import theory
    >>> state = theory.equilibrium(theory.MixedSpin({3: 0.5}, signal={1: 1.5}))
    >>> round(state.free_energy**2, 12), round(state.m**2, 12), state.phase  # Q′(1) + h², and h² over that
    (3.75, 0.6, 'replica symmetric')
    """
    model, temperature = checked_model(model, field=True), checks.number("temperature", temperature, least=0)
    if m is None:
        (overlap, problem, noise, _, _), gap = best_overlap(model, temperature)
    else:
        overlap = checks.number("m", m, least=-1, most=1)
        if abs(overlap) == 1:
            return _pole(model, temperature, overlap)
        problem = Problem(Noise(model.Q_terms), temperature, floor_of(overlap), (1 - overlap) * (1 + overlap))
        noise = optimum(problem)
        gap = noise.gap + 1e-15 * sum(abs(b * overlap**k) for k, b in model.P_terms.items())
    state, signal = noise.state, float(model.P(overlap))
    # The last point comes from 1 − q = Tχ, unless it is small. That keeps its digits next to |m| = 1.
    q = [(x - problem.floor) / problem.room for x in state.q]
    if problem.room < 0.5 or not temperature:
        q[-1] = max(1 - temperature * state.chi[-1] / problem.room, 0.0)
    return Equilibrium(
        model=model,
        temperature=temperature,
        m_fixed=m is not None,
        m=overlap,
        free_energy=noise.free_energy - signal,
        energy=noise.energy - signal,
        entropy=noise.entropy,
        phase=_phase(state.continuous),
        gap=gap,
        q=tuple(min(x, 1.0) for x in q),
        continuous=tuple(state.continuous),
        responses=tuple(chi / problem.room for chi in state.chi),
    )


def _pole(model: Model, temperature: float, m: float) -> Equilibrium:
    """The limit m → ±1, where the sphere has shrunk to a point."""
    energy = 0.0 - float(model.P(m))
    return Equilibrium(
        model=model,
        temperature=temperature,
        m_fixed=True,
        m=m,
        free_energy=math.inf if temperature else energy,
        energy=energy,
        entropy=-math.inf,
        phase=_phase([]),
        gap=0.0,
        q=(0.0 if temperature else 1.0,),
        continuous=(),
        responses=(1 / temperature if temperature else math.inf,),
    )


def _phase(continuous: list[bool]) -> str:
    runs = [(kind, len(list(links))) for kind, links in groupby(continuous)]
    names = ["continuous" if kind else "1 step" if count == 1 else f"{count} steps" for kind, count in runs]
    return " + ".join(names) or "replica symmetric"

"""The line of recovery at finite N and in a finite time."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import ndtri

from theory.measure.recovery.law import NEGLIGIBLE, Recovery, checked_dynamics, checked_size, law_of
from theory.measure.recovery.starts import chance_of, chance_of_paths
from theory.measure.recovery.validity import Limit
from theory.model import SpikedMatrixTensor, tensor_order
from theory.optimizer import Optimizer, temperatures_of
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError
from theory.runtime.io import files
from theory.runtime.jobs.workers import Workers

STRIDE, STEADY, MOST_STRIDES = 1.18, 4, 14  # the ratio of successive snr; after STEADY of them it squares each time
FAINTEST = 1e-3  # of the first snr; below it the search tries no matrix at all
PRECISION = 3e-4  # relative, of the snr, unless the chance is met first
MET, ROUGHLY = 0.003, 0.15  # the chance is met to within the first, and a guess at ln z to within the second


class Unknown(ValueError):
    """The leading order in N fails before the time allowed is over."""


def required_snr(
    p: int,
    deltap: ArrayLike,
    *,
    N: ArrayLike,
    t: float,
    probability: float = 0.5,
    level: float = 0.5,
    temperature: float | None = None,
    optimizer: Optimizer | None = None,
    n_jobs: int = 1,
    store: files.PathLike | None = None,
    progress: bool = False,
) -> FloatArray:
    """The 1/Δ₂ at which a run of size N recovers the signal by the time t with a given chance. It inverts `recovery`.

    For odd p the chance stays at 1/2 over a range of 1/Δ₂, in which all runs leave the equator but the mirror state
    lies below the level. For a probability of 1/2 the result is the start of that range, where the chance is 0.495.

    Parameters
    ----------
    p : int
        The order of the tensor, at least 3.
    deltap : float or array
        The noise Δₚ of the tensor; ``inf`` switches it off.
    N : int or array
        The size, from 1,000 to 1e30. It broadcasts against ``deltap``.
    t : float
        The time allowed. For an optimizer it is the sum of the steps.
    probability : float, default 0.5
        From 0.01 to 0.99.
    level : float, default 0.5
        The |m| that counts as recovery.
    temperature : float, optional
        Of Langevin dynamics. Left out, it is 0, which is gradient flow.
    optimizer : Optimizer, optional
        An update rule at finite step, in place of the temperature.
    n_jobs : int, default 1
        Worker processes, each with a point of its own; −1 is every core.
    store : str or path, optional
        A folder that keeps the finished points, and from which the same call resumes.
    progress : bool, default False
        Report on stderr.

    Returns
    -------
    float or array
        0 where the tensor alone is enough. Where the line is re-entrant, it is the crossing met from a high 1/Δ₂.
        NaN where the law at that 1/Δ₂ ends before t; see `Recovery.known_until`.

    Raises
    ------
    ValueError
        If an argument is bad, or `recovery` refuses a point on the way.
    SolverError
        If a run fails, as it does for a step that is too long for the 1/Δ₂ that is needed.

    Examples
    --------
    A descent with only the time 2 needs far more than the 1/Δ₂ = 2 of N = ∞.

    >>> round(float(required_snr(3, 1.0, N=10**4, t=2, probability=0.25, optimizer=Optimizer(0.1))))
    5
    """
    point = checked_point(p, t, probability, level, temperature, optimizer)
    noises, sizes = checks.numbers("deltap", deltap, above=0, infinite=True), checks.numbers("N", N)
    try:
        pairs = np.broadcast(noises, sizes)
    except ValueError:
        raise ValueError(
            f"deltap and N must broadcast, not have the shapes {noises.shape} and {sizes.shape}."
        ) from None
    tasks = [point | {"deltap": float(noise), "N": checked_size(size, level)[0]} for noise, size in pairs]
    outcomes = Workers(n_jobs=n_jobs, store=store, progress=progress).map(_snr_or_nan, tasks, label="Required snr")
    return np.reshape([outcome.unwrap() for outcome in outcomes], pairs.shape)[()]


def checked_point(p: Any, t: Any, probability: Any, level: Any, temperature: Any, optimizer: Any) -> dict[str, Any]:
    """The keywords of `snr_at`, but for deltap and N."""
    t = checks.number("t", t, above=0)
    temperature, optimizer = checked_dynamics(temperature, optimizer, t)
    return {
        "p": tensor_order(p),
        "t": t,
        "probability": checks.number("probability", probability, least=0.01, most=0.99),
        "level": checks.number("level", level, above=0),
        "temperature": temperature,
        "optimizer": optimizer,
    }


def chance_sought(p: int, deltap: float, probability: float) -> float:
    """With a mirror state, 1/2 stands for the start of the range in which the chance stays at 1/2."""
    return 0.5 - NEGLIGIBLE if p % 2 and deltap < math.inf and abs(probability - 0.5) < NEGLIGIBLE else probability


def _snr_or_nan(**point: Any) -> float:
    try:
        return snr_at(**point)
    except Unknown:
        return math.nan


def snr_at(p: int, deltap: float, N: int, t: float, probability: float, **settings: Any) -> float:
    """The paths alone give a guess from below, and the slope there. Few full laws are then needed."""
    mirrored = p % 2 and deltap < math.inf
    wanted = chance_sought(p, deltap, probability)
    ceiling = 0.5 if mirrored and wanted < 0.5 else 1.0

    def rarity(chance: Any) -> float:
        """ln z, for the normal start z that has this chance of being passed. It is nearly linear in the snr."""
        return math.log(-ndtri(min(max(chance / ceiling, 1e-9), 1 - 1e-9) / 2))

    @cache
    def solved(chance: Any, snr: float) -> tuple[Recovery, Limit]:
        return law_of(SpikedMatrixTensor.from_snr(p, snr=snr, deltap=deltap), N, t_max=t, chance=chance, **settings)

    @cache
    def surplus(chance: Any, snr: float) -> float:
        """In ln z."""
        law, _ = solved(chance, snr)  # on the way, the leading order need not hold
        if (early := float(law.quantile(wanted))) == math.inf:
            return rarity(wanted) - rarity(law.probability(t))
        # The chance saturates, but the time to spare does not.
        return (t / early - 1) * (rarity(law.probability(0.9 * early)) - rarity(wanted)) / 0.1

    optimizer = settings["optimizer"]
    heat = float(temperatures_of(optimizer, 0)[0]) if optimizer else settings["temperature"]
    first = max(heat, 1.0) + math.sqrt((p - 1) / deltap)  # the matrix outweighs the rest from about here on
    floor = FAINTEST * first * (deltap < math.inf)
    with_runs = partial(chance_of, least=wanted / 2)
    rough, full = partial(surplus, chance_of_paths), partial(surplus, with_runs)
    guess = max(_crossing(rough, first, STRIDE, floor, ROUGHLY), floor)
    slope = (rough(1.01 * guess) - rough(guess)) / 0.01
    stride = math.exp(min(abs(full(guess)) / slope, math.log(STRIDE))) if slope > 0 else STRIDE
    met = min(abs(rarity(wanted - MET) - rarity(wanted)), ROUGHLY)
    snr = _crossing(full, guess, max(stride, 1 + PRECISION), floor, met)
    law, limit = solved(with_runs, snr)
    if limit.t < (t if snr else law.quantile(wanted)):
        raise Unknown(limit.note)
    return snr


def _crossing(surplus: Callable[[float], float], snr: float, stride: float, floor: float, met: float) -> float:
    """The zero next to ``snr``, or 0 if the surplus is positive down to there."""

    def missed(snr: float) -> float:
        return math.asinh(surplus(snr)) if abs(surplus(snr)) > met else 0.0

    if not missed(snr):
        return snr
    for n in range(MOST_STRIDES):
        other = snr * stride if missed(snr) < 0 else snr / stride if snr / stride > floor else 0.0
        if missed(snr) * missed(other) <= 0:
            return float(brentq(missed, snr, other, rtol=PRECISION, xtol=PRECISION * floor + math.ulp(0)))
        if not other:
            return 0.0
        snr, stride = other, stride**2 if n >= STEADY else min(stride**2, STRIDE)
    raise SolverError(f"The chance does not pass the one asked for as far as snr = {snr:.3g}.")

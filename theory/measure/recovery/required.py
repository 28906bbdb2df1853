"""The line of recovery at finite N and in a finite time."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import ndtri

from theory.measure.recovery.law import ACCURACY, checked_dynamics, checked_size, recovery
from theory.model import SpikedMatrixTensor, tensor_order
from theory.optimizer import Optimizer, temperatures_of
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError
from theory.runtime.io import files
from theory.runtime.jobs.workers import Workers

STRIDE, STEADY, MOST_STRIDES = 1.18, 4, 10  # the ratio of successive snr; after STEADY of them it squares each time
FAINTEST = 1e-3  # of the first snr; below it the search tries no matrix at all
PRECISION = 3e-4  # relative, of the snr, unless the chance is met first
MET = 0.02  # of the chance's distance from 0, 1/2 or 1; at most 0.002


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

    For odd p the chance stays at 1/2 over a range of 1/Δ₂, in which all runs leave the equator but the mirror state lies
    below the level. For a probability of 1/2 the result is the start of that range, where the chance is 0.495.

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

    Raises
    ------
    ValueError
        If an argument is bad, or `recovery` refuses a point on the way.
    SolverError
        If a run fails, as it does for a step that is too long for the 1/Δ₂ that is needed.

    Examples
    --------
    A descent with only the time 3 needs far more than the 1/Δ₂ = 2 of N = ∞.

    >>> round(float(required_snr(3, 1.0, N=10**6, t=3, probability=0.25)), 1)
    5.3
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
    outcomes = Workers(n_jobs=n_jobs, store=store, progress=progress).map(snr_at, tasks, label="Required snr")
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


def snr_at(p: int, deltap: float, N: int, t: float, probability: float, **settings: Any) -> float:
    wanted = 0.5 - ACCURACY if p % 2 and deltap < math.inf and abs(probability - 0.5) < ACCURACY else probability
    ceiling = 0.5 if p % 2 and deltap < math.inf and wanted < 0.5 else 1.0

    def rarity(chance: float) -> float:
        """ln z, for the normal start z that has this chance of being passed. It is nearly linear in the snr."""
        return math.log(-ndtri(min(max(chance / ceiling, 1e-9), 1 - 1e-9) / 2))

    @cache
    def surplus(snr: float) -> float:
        law = recovery(SpikedMatrixTensor.from_snr(p, snr=snr, deltap=deltap), N=N, t_max=t, **settings)
        chance = float(law.probability(t))
        if abs(chance - wanted) < min(0.002, max(MET * min(wanted, ceiling - wanted), 5e-4)):
            return 0.0
        if chance < wanted:
            return rarity(wanted) - rarity(chance)
        # The chance saturates, but the time to spare does not.
        early = float(law.quantile(wanted))
        return math.log(t / early) * (rarity(float(law.probability(0.9 * early))) - rarity(wanted)) / 0.1

    optimizer = settings["optimizer"]
    heat = float(temperatures_of(optimizer, 0)[0]) if optimizer else settings["temperature"]
    # The matrix outweighs the rest from about here on.
    snr = first = max(heat, 1.0) + math.sqrt((p - 1) / deltap)
    stride = 1 / STRIDE if surplus(snr) > 0 else STRIDE
    for n in range(MOST_STRIDES + STEADY):
        other = snr * stride if snr * stride > FAINTEST * first or deltap == math.inf else 0.0
        if surplus(snr) * surplus(other) <= 0:
            return float(brentq(surplus, snr, other, rtol=PRECISION, xtol=PRECISION * FAINTEST * first))
        if not other:
            return 0.0
        snr, stride = other, stride ** (1 if n + 1 < STEADY else 2)
    raise SolverError(f"The chance does not pass {probability:g} as far as snr = {snr:.3g}.")

"""Where an overlap starts to grow as a power of t, below the threshold of exponential growth.

The aging part of the response feeds m too. The local exponent drifts with t, so the line on which it changes sign is
a numerical finding at a stated time.
"""

import math
from dataclasses import dataclass, field
from functools import partial

from scipy.optimize import brentq

from theory.dmft.solution import Solution
from theory.dmft.solve import solve_dmft
from theory.model import SpikedMatrixTensor, tensor_order
from theory.runtime import checks
from theory.runtime.errors import SolverError
from theory.runtime.io import files
from theory.runtime.io.result import Result
from theory.runtime.jobs.workers import Workers

MAX_STRIDES, PRECISION = 60, 1e-4


@dataclass(frozen=True, kw_only=True, eq=False)
class SlowGrowth(Result):
    """A point of the line that `slow_growth` finds.

    Attributes
    ----------
    p, deltap, temperature, t
        Where and when it was found.
    snr : float
        The 1/Δ₂ at which an infinitesimal overlap is as large at the time t as at t/2.
    drift : float
        How far that value has moved since t/10. It goes on moving.
    runs : tuple of Solution
        The runs that it took.

    Examples
    --------
    >>> line = slow_growth(3, deltap=1.0, t=3)
    >>> round(line.snr, 2), round(line.drift, 2)
    (1.1, 0.83)
    """

    p: int
    deltap: float
    temperature: float
    t: float
    snr: float
    drift: float
    runs: tuple[Solution, ...] = field(repr=False)


def slow_growth(
    p: int,
    deltap: float,
    *,
    temperature: float = 0.0,
    t: float = 1e4,
    store: files.PathLike | None = None,
    progress: bool = False,
) -> SlowGrowth:
    """The lowest 1/Δ₂ at which an overlap grows as a power of t, at a stated time.

    There the exponent d ln m/d ln t, averaged over [t/2, t], turns positive. It is found to a relative 1e-4.

    Parameters
    ----------
    p : int
        The order of the tensor, at least 3.
    deltap : float
        The noise Δₚ of the tensor; ``inf`` switches it off.
    temperature : float, default 0
        Of the Langevin dynamics; 0 is gradient flow.
    t : float, default 1e4
        The time at which the exponent is taken.
    store : str or path, optional
        A folder that keeps the finished runs, and from which the same call resumes.
    progress : bool, default False
        Report on stderr.

    Returns
    -------
    SlowGrowth

    Raises
    ------
    ValueError
        If an argument is bad.
    SolverError
        If a run fails, or the exponent never changes its sign.

    Examples
    --------
    >>> round(slow_growth(3, deltap=float("inf"), temperature=3, t=10).snr, 2)  # in a paramagnet, λ = T
    3.0
    """
    p, deltap = tensor_order(p), checks.number("deltap", deltap, above=0, infinite=True)
    temperature, t = checks.number("temperature", temperature, least=0), checks.number("t", t, above=0)
    workers, runs = Workers(store=store, progress=progress), dict[float, Solution]()

    def exponent(snr: float, time: float) -> float:
        """Compressed, since it is proportional to t wherever m grows or decays exponentially."""
        if snr not in runs:
            model = SpikedMatrixTensor.from_snr(p, snr=snr, deltap=deltap)
            task = {"model": model, "temperature": temperature, "t_max": time, "infinitesimal": True}
            runs[snr] = workers.map(solve_dmft, [task], label="DMFT run")[0].unwrap()
        return math.asinh(runs[snr].exponent(min(time, runs[snr].growth_known_until)))

    def zero(time: float, snr: float, stride: float) -> float:
        at_time = partial(exponent, time=time)
        stride = 1 / stride if at_time(snr) > 0 else stride
        for _ in range(MAX_STRIDES):
            if at_time(snr) * at_time(snr * stride) <= 0:
                return float(brentq(at_time, snr, snr * stride, rtol=PRECISION))
            snr *= stride
        raise SolverError(f"The exponent at t = {time:g} keeps its sign as far as snr = {snr:.3g}.")

    snr = zero(t, 0.95 * max(1.0, temperature), 1.3)
    drift = snr - zero(t / 10, snr, 1.05)
    return SlowGrowth(p=p, deltap=deltap, temperature=temperature, t=t, snr=snr, drift=drift, runs=tuple(runs.values()))

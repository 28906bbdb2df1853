"""The time at which the unshifted QR algorithm first deflates.

The iterate is A_j = Q_j* A Q_j. The last columns of Q_j follow inverse subspace iteration from the last unit vectors,
and they decide every split near the trailing corner. In the eigenbasis of A a step on such a *window* of m columns
costs N m². The window doubles until the spectrum rules out a deeper split; failing that, the whole matrix is iterated.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import eigvalsh_tridiagonal

from simulate.halting.experiments import quartic
from simulate.halting.experiments.eigenbasis import Eigenbasis
from simulate.halting.experiments.window import Window
from simulate.halting.statistics.result import HaltingTimes
from simulate.halting.trials import Experiment, Limits, first_passages
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io import files
from theory.runtime.jit.compiled import kernel
from theory.runtime.jobs.capacity import require_memory
from theory.runtime.jobs.workers import Workers

ENSEMBLES = ("BE", "GOE", "GUE", "QUE")
MAX_N = 20_000
FIRST_WINDOW, WIDEST_WINDOW = 6, 48
RISK = 1e-12  # the largest chance of a split below the window that we let pass
GENERIC = 20  # smaller ±1 matrices often have exact symmetries, which rounding in an eigenbasis would break


def qr(
    N: int = 150,
    ensemble: str = "GOE",
    *,
    eps: ArrayLike = 1e-10,
    trials: int = 1000,
    seed: int | None = None,
    max_steps: int | None = None,
    n_jobs: int = 1,
    store: files.PathLike | None = None,
    progress: bool = False,
) -> HaltingTimes:
    """Halting times of the unshifted QR algorithm on random Hermitian matrices.

    T is the first j with √(N(N − k)) max|A_j[k:, :k]| < eps for some k. A matrix whose eigenvalues all have one
    magnitude, as those of a small BE matrix may, is a fixed point and stays unhalted.

    Parameters
    ----------
    N : int
        The size of the matrix, up to 20,000, or 1,500 for QUE.
    ensemble : {"BE", "GOE", "GUE", "QUE"}
        BE has entries ±1. GOE and GUE are (G + G*)/√2, where the real and imaginary parts of G are standard normal.
        QUE has the density ∝ exp(−tr A⁴).
    eps : float or array_like
        The tolerance, or a list of them, which one run serves.
    trials : int
        The number of random problems.
    seed : int, optional
        By default one is drawn and recorded; a ``store`` needs one.
    max_steps : int, optional
        A run is unhalted after so many updates; by default 100,000.
    n_jobs : int
        The number of processes; −1 takes all cores.
    store : str or path, optional
        A folder that keeps finished trials, so that the same call resumes.
    progress : bool
        Whether to report progress on stderr.

    Returns
    -------
    HaltingTimes
        The accuracy is the Frobenius norm of the block that is dropped.

    Raises
    ------
    ValueError
        If an argument is out of range, or a trial would not fit in memory.

    Examples
    --------
    >>> qr(4, "BE", eps=2.1, trials=3, seed=0).times.tolist()  # √(4 · 1) · 1 < 2.1 from the start
    [0.0, 0.0, 0.0]
    """
    ensemble = checks.choice("ensemble", ensemble, ENSEMBLES)
    N = checks.integer("N", N, least=2, most=quartic.MAX_N if ensemble == "QUE" else MAX_N)
    cubic = ensemble in ("BE", "QUE")
    return Experiment(
        name="qr",
        label=ensemble,
        accuracy_name="norm of the dropped block",
        trial=_trial,
        settings={"N": N, "ensemble": ensemble},
        max_steps=100_000,
        step_seconds=1e-7 * N,
        trial_seconds=2e-4 + 2e-8 * N**2 + 2e-10 * N**3 * cubic,
        memory=48.0 * N * (N if cubic else 100),
    ).run(eps, trials, seed, max_steps, Workers(n_jobs=n_jobs, store=store, progress=progress))


def _trial(rng: np.random.Generator, limits: Limits, N: int, ensemble: str) -> FloatArray:
    if ensemble == "BE":
        signs = 2.0 * rng.integers(2, size=(N, N), dtype=np.int8) - 1
        return deflation_times(np.where(np.tri(N, dtype=bool), signs, signs.T), limits)
    beta = 1 if ensemble == "GOE" else 2
    if ensemble == "QUE":
        spectrum = quartic.eigenvalues(N, rng)
    else:  # the tridiagonal model of Dumitriu and Edelman
        diagonal, beside = math.sqrt(2) * rng.standard_normal(N), np.sqrt(rng.chisquare(beta * np.arange(N - 1, 0, -1)))
        spectrum = eigvalsh_tridiagonal(diagonal, beside, check_finite=False, lapack_driver="sterf")

    def haar_rows(first: int, last: int) -> NDArray[Any]:
        return rng.standard_normal((last - first, beta * N)).view(float if beta == 1 else complex)

    return _windowed(spectrum, haar_rows, limits)


def deflation_times(matrix: FloatArray, limits: Limits) -> FloatArray:
    """For a real symmetric matrix whose eigenvectors have no special relation to the axes."""
    if len(matrix) >= GENERIC:
        basis = Eigenbasis(matrix)
        if abs(basis.spectrum).min() > 1e-8 * abs(basis.spectrum).max():
            return _windowed(basis.spectrum, basis.last_rows, limits)
    return first_passages(_WholeMatrix(matrix), limits)


def _windowed(spectrum: FloatArray, rows: Callable[[int, int], NDArray[Any]], limits: Limits) -> FloatArray:
    """``rows`` gives the unit vectors in the eigenbasis, from the last one back."""
    N, start = spectrum.size, rows(0, min(FIRST_WINDOW, spectrum.size))
    by_size = spectrum[np.argsort(abs(spectrum))]
    while True:
        window, depth = Window(spectrum, start), len(start)
        found = first_passages(window, limits)
        times = np.fmin(found[0], limits.max_steps)
        if depth == N or (window.decided and _deeper_split_chance(by_size, depth, limits.eps, times) < RISK):
            return found
        if depth >= WIDEST_WINDOW:
            require_memory(f"So loose an eps at N = {N} takes the whole matrix, which", 96.0 * N**2, "lower N or eps")
            Q = np.linalg.qr(np.concatenate([start, rows(depth, N)]).T)[0][:, ::-1]
            return first_passages(_WholeMatrix((Q.conj().T * spectrum) @ Q), limits)
        start = np.concatenate([start, rows(depth, min(2 * depth, N))])


@kernel
def _deeper_split_chance(by_size: FloatArray, depth: int, eps: FloatArray, times: FloatArray) -> float:
    """An upper estimate of the chance that a split of ``depth`` or more rows has happened by these times.

    The block that such a split drops couples each smaller eigenvalue a to each larger one b by about
    |λ_b − λ_a| |λ_a/λ_b|^j times a random number, and its Frobenius norm is below eps. So all these numbers must have
    been small by luck. Among r eigenvalues on either side their scale is 1/√(2r), or 1/8 at the least.
    """
    N, chance, logs = by_size.size, 0.0, np.log(np.abs(by_size))
    enough = math.log(RISK / (10 * N * eps.size))
    for cut in range(depth, N):
        for n in range(eps.size):
            luck = 0.0  # its logarithm
            for apart in range(1, 32):
                for a in range(max(cut - apart, 0), min(cut, N - apart)):
                    gap, drift = abs(by_size[a + apart] - by_size[a]), times[n] * (logs[a + apart] - logs[a])
                    luck += min(0.0, math.log(8 * eps[n] / gap) + drift)
                if luck < enough:
                    break
            chance += math.exp(luck)
    return chance


class _WholeMatrix:
    """The iteration itself, which also serves singular matrices."""

    def __init__(self, matrix: FloatArray) -> None:
        self.matrix, self.cut = matrix, 0
        sizes = abs(np.linalg.eigvalsh(matrix))
        self.stuck = np.ptp(sizes) < 1e-14 * sizes.max()  # R is then a multiple of the identity, up to signs

    def advance(self, eps: float, steps: int) -> tuple[int, float]:
        N, made = len(self.matrix), 0
        scales = np.sqrt(N * np.arange(1, N))
        while True:
            corners = np.maximum.accumulate(np.maximum.accumulate(abs(self.matrix[:0:-1, :-1]), 0), 1)
            criteria = scales * corners[:, ::-1].diagonal()  # by depth
            if criteria.min() < eps or made == steps:
                self.cut = N - 1 - int(np.argmax(criteria < eps))
                return made, float(criteria.min())
            if self.stuck:
                return made, math.nan
            Q, R = np.linalg.qr(self.matrix)
            self.matrix, made = R @ Q, made + 1

    def accuracy(self) -> float:
        return float(np.linalg.norm(self.matrix[self.cut :, : self.cut]))

"""The halting time of the conjugate gradient method on A = XX*, for a random N × M matrix X.

A complex vector is two real ones, its *parts*, since the method's coefficients are real.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simulate.halting.statistics.result import HaltingTimes
from simulate.halting.trials import Experiment, Limits, first_passages
from simulate.tensor import packed_gradient, slab_starts, weigh
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io import files
from theory.runtime.jit import lanes
from theory.runtime.jit.compiled import kernel
from theory.runtime.jobs.workers import Workers

ENSEMBLES = ("PBE", "LOE", "LUE")
METHODS = ("dense", "tridiagonal")
MAX_SIDE = 2**24  # sums of so many ±1 are still exact in single precision
SINGULAR_UP_TO = 64  # N; a square ±1 matrix is singular with a chance near 2N²/2^N, which is then below 1e-15
TRIDIAGONAL_FROM = 200
TRIDIAGONAL_DOWN_TO = 1e-16  # eps; below it, round-off in the dense matrix widens the law


class Matrix(NamedTuple):
    """Either a real tridiagonal matrix, or the packed lower triangles of a Hermitian one. The other is empty."""

    diagonal: FloatArray
    beside: FloatArray
    real: NDArray[Any]
    imaginary: NDArray[Any]
    work: FloatArray


def scaling_width(N: int) -> int:
    """The paper's M = N + 2⌊√N⌋."""
    return N + 2 * math.isqrt(N)


def cg(
    N: int = 500,
    M: int | None = None,
    ensemble: str = "LOE",
    *,
    eps: ArrayLike = 1e-10,
    trials: int = 1000,
    seed: int | None = None,
    method: str | None = None,
    max_steps: int | None = None,
    n_jobs: int = 1,
    store: files.PathLike | None = None,
    progress: bool = False,
) -> HaltingTimes:
    """Halting times of conjugate gradients on Ax = b, with A = XX*, b uniform on (−1, 1) and x₀ = b.

    T is the first k at which the recursive residual is below eps. A singular A, which small ±1 matrices often give,
    leaves the system without a solution: such a run is unhalted at any eps that its true residual does not meet.

    Parameters
    ----------
    N : int
        The number of rows of X.
    M : int, optional
        The number of its columns, at least N; by default N + 2⌊√N⌋.
    ensemble : {"PBE", "LOE", "LUE"}
        The entries of X are ±1, real normal, or complex normal with E|X|² = 1.
    eps : float or array_like
        The tolerance, or a list of them, which one run serves.
    trials : int
        The number of random problems.
    seed : int, optional
        By default one is drawn and recorded; a ``store`` needs one.
    method : {"dense", "tridiagonal"}, optional
        The tridiagonal model costs N a step. It is allowed, and the default, only where round-off leaves it the law
        of the dense matrix: for LOE and LUE with N ≥ 200 and M ≥ N + 2⌊√N⌋, if no eps is below 1e-16.
    max_steps : int, optional
        A run is unhalted after so many updates; by default 1,000 + 100 N.
    n_jobs : int
        The number of processes; −1 takes all cores.
    store : str or path, optional
        A folder that keeps finished trials, so that the same call resumes.
    progress : bool
        Whether to report progress on stderr.

    Returns
    -------
    HaltingTimes
        The accuracy is the true residual |b − Ax|.

    Raises
    ------
    ValueError
        If an argument is out of range, or a trial would not fit in memory.

    Examples
    --------
    >>> cg(N=5, M=50, eps=1e-6, trials=3, seed=0).times.tolist()  # N steps solve the system
    [5.0, 5.0, 5.0]
    """
    N, ensemble = checks.integer("N", N, least=1, most=MAX_SIDE), checks.choice("ensemble", ensemble, ENSEMBLES)
    M = checks.integer("M", scaling_width(N) if M is None else M, least=N, most=MAX_SIDE)
    tightest = checks.numbers("eps", eps).min(initial=math.inf)
    large = N >= TRIDIAGONAL_FROM and scaling_width(N) <= M
    keeps_law = bool(ensemble != "PBE" and large and tightest >= TRIDIAGONAL_DOWN_TO)
    method = METHODS[keeps_law] if method is None else checks.choice("method", method, METHODS)
    if method == "tridiagonal" and not keeps_law:
        raise ValueError(
            f'method="tridiagonal" has the right law only for LOE and LUE with N ≥ {TRIDIAGONAL_FROM}, '
            f"M ≥ N + 2⌊√N⌋ and eps ≥ {TRIDIAGONAL_DOWN_TO:g}, not for {ensemble} with N = {N}, M = {M} and "
            f"eps = {tightest:g}."
        )
    parts, dense = 1 + (ensemble == "LUE"), method == "dense"
    step_seconds = 5e-11 * (parts * N) ** 2 if dense else 5e-10 * parts * N
    return Experiment(
        name="cg",
        label=f"{ensemble}, M = {M}",
        accuracy_name="true residual",
        trial=_trial,
        settings={"N": N, "M": M, "ensemble": ensemble, "method": method},
        max_steps=1000 + 100 * N,
        step_seconds=1e-7 + step_seconds,
        trial_seconds=1e-4 + step_seconds * (N + 0.5 * M * dense),
        memory=8.0 * parts * N * (2 * M + 4 * N if dense else 20),
    ).run(eps, trials, seed, max_steps, Workers(n_jobs=n_jobs, store=store, progress=progress))


def _trial(rng: np.random.Generator, limits: Limits, N: int, M: int, ensemble: str, method: str) -> FloatArray:
    b, parts = rng.uniform(-1, 1, N), 1 + (ensemble == "LUE")
    if method == "dense":
        real, imaginary = _wishart(rng, N, M, ensemble)
        found = first_passages(Iteration(packed(real, imaginary), np.array([b, 0 * b][:parts])), limits)
        unsolved = found[1] >= limits.eps
        if ensemble == "PBE" and N <= SINGULAR_UP_TO and unsolved.any() and _singular(real):
            found[:, unsolved] = np.nan  # only round-off took the recursive residual below eps
        return found
    # A is U B Bᵀ U* for a bidiagonal B and a Haar U, so in that basis b points anywhere (Dumitriu and Edelman).
    main, below = (rng.chisquare(parts * degrees) / parts for degrees in (M - np.arange(N), N - np.arange(1, N)))
    nothing, direction = np.empty((0, lanes.WIDTH)), rng.standard_normal((parts, N))
    matrix = Matrix(main + np.append(0, below), np.sqrt(main[:-1] * below), nothing, nothing, nothing)
    return first_passages(Iteration(matrix, direction * (np.linalg.norm(b) / np.linalg.norm(direction))), limits)


def _wishart(rng: np.random.Generator, N: int, M: int, ensemble: str) -> tuple[NDArray[Any], FloatArray | None]:
    """The real and the imaginary part of XX*."""
    if ensemble == "PBE":
        bits = np.unpackbits(rng.integers(256, size=(N, M // 8 + 1), dtype=np.uint8), axis=1, count=M)
        X = np.float32(2) * bits - np.float32(1)
    else:
        X = rng.standard_normal((N, M)) if ensemble == "LOE" else math.sqrt(0.5) * rng.standard_normal((N, 2 * M))
    if ensemble != "LUE":
        return X @ X.T, None
    cross = X[:, M:] @ X[:, :M].T  # the imaginary part of X times the real one
    return X @ X.T, cross - cross.T


def _singular(A: NDArray[Any]) -> bool:
    """A holds exact integers, so double precision tells a zero eigenvalue from a small one."""
    return bool(np.linalg.matrix_rank(A.astype(float), hermitian=True) < len(A))


def packed(real: NDArray[Any], imaginary: NDArray[Any] | None = None) -> Matrix:
    """A x is the gradient of the packed form x·Ax/2. The triangles keep the type of ``real``."""
    N = len(real)

    def triangle(full: NDArray[Any]) -> NDArray[Any]:
        c = lanes.table(int(slab_starts(2, N, lanes.WIDTH)[-1]), real.dtype, lanes.WIDTH)
        c[:] = 0.5
        weigh(c, 2, (0, N), np.ones(N), 1.0, full.ravel())
        return c

    other = np.empty((0, lanes.WIDTH), real.dtype) if imaginary is None else triangle(imaginary)
    return Matrix(np.empty(0), np.empty(0), triangle(real), other, lanes.table(N + N // lanes.WIDTH + 1))


class Iteration:
    def __init__(self, matrix: Matrix, b: FloatArray) -> None:
        """b has a row for each part."""
        parts, N = b.shape
        vectors = lanes.table(5 * parts * (N // lanes.WIDTH + 1)).reshape(5, parts, -1)
        self.matrix, self.N, (self.b, self.x, self.r, self.p, self.image) = matrix, N, vectors
        vectors[:2, :, :N] = b
        vectors[2:4] = self._residual()

    def _residual(self) -> FloatArray:
        _multiply(self.matrix, self.N, self.x, self.image)
        return np.asarray(self.b - self.image)

    def advance(self, eps: float, steps: int) -> tuple[int, float]:
        return _iterate(self.matrix, self.N, self.x, self.r, self.p, self.image, eps, steps)

    def accuracy(self) -> float:
        return float(np.linalg.norm(self._residual()))


@kernel
def _multiply(A: Matrix, N: int, vector: FloatArray, image: FloatArray) -> None:
    for part in range(len(vector)):
        v, out = vector[part], image[part]
        if A.diagonal.size:
            ahead, inner = v[1:], out[1:]
            out[0] = A.diagonal[0] * v[0]
            for i in range(N - 1):
                inner[i] = A.beside[i] * v[i] + A.diagonal[i + 1] * ahead[i]
            for i in range(N - 1):
                out[i] += A.beside[i] * ahead[i]
        else:
            packed_gradient(A.real, 2, 0, N, v.reshape(-1, lanes.WIDTH), A.work, out[:N])
    for part in range(len(vector) if len(A.imaginary) else 0):
        # For a triangle L the kernel gives (L + Lᵀ)v and leaves Lᵀv behind; the imaginary part is L − Lᵀ.
        both, transposed = np.empty(N), A.work[N:].ravel()
        packed_gradient(A.imaginary, 2, 0, N, vector[part].reshape(-1, lanes.WIDTH), A.work, both)
        for i in range(N):
            image[1 - part, i] += (1 - 2 * part) * (both[i] - 2 * transposed[i])


@kernel
def _dot(left: FloatArray, right: FloatArray) -> float:
    total = 0.0
    for i in range(left.size):
        total += left[i] * right[i]
    return total


@kernel
def _iterate(
    A: Matrix,
    N: int,
    solution: FloatArray,
    residual: FloatArray,
    direction: FloatArray,
    image: FloatArray,
    eps: float,
    steps: int,
) -> tuple[int, float]:
    x, r, p, Ap = solution.ravel(), residual.ravel(), direction.ravel(), image.ravel()
    made, square = 0, _dot(r, r)
    while made < steps and math.sqrt(square) >= eps:
        _multiply(A, N, direction, image)
        a = square / _dot(p, Ap)
        for i in range(r.size):
            r[i] -= a * Ap[i]
        before, square = square, _dot(r, r)
        b = square / before
        for i in range(r.size):
            x[i] += a * p[i]
            p[i] = r[i] + b * p[i]
        made += 1
    return made, math.sqrt(square)

"""A landscape whose every entry is in memory.

With |x|² = N, the order-k part of −H is Σ_a c_a x_i₁ ⋯ x_i_k over sorted indices. If n_a counts the orderings of a,

    c_a = b_k n_a N^(1−k) x*_i₁ ⋯ x*_i_k + √(a_k n_a) N^((1−k)/2) ξ_a

gives H the mean −N P(m) and the covariance N Q(⟨x, y⟩), exactly at every N. That needs the repeated indices.
A field has no noise and needs no tensor: it adds b₁ x·x* to −H.
"""

import hashlib
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from simulate.tensor import PackedTensor, in_threads, storage, weigh
from theory.model import Model, SpikedMatrixTensor, checked_model, orders
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.jobs.capacity import require_memory
from theory.runtime.seeds import checked_seed, trial_rng

PRECISION = np.float32  # half the memory and twice the speed; its rounding is far below N^(−1/2)
OWN_STREAM = 2**63  # no trial has this number, so a run with the same seed knows nothing of the instance


def _tensor_orders(model: Model) -> list[int]:
    return [k for k in orders(model) if k > 1]


def dense_size(model: Model, N: int) -> float:
    return sum(storage(k, N, PRECISION) for k in _tensor_orders(model))


def drawn(model: Model, N: int, rng: np.random.Generator, threads: int) -> tuple[tuple[PackedTensor, ...], FloatArray]:
    """The tensors and the signal of a random landscape."""
    signal, ones = rng.standard_normal(N), np.ones(N)
    signal /= np.linalg.norm(signal)

    def fill(job: tuple[PackedTensor, tuple[int, int], np.random.Generator]) -> None:
        tensor, slabs, stream = job
        k, c = tensor.order, tensor.slabs(*slabs)
        stream.standard_normal(dtype=PRECISION, out=c)
        weigh(c, k, slabs, ones * (model.Q_terms.get(k, 0) * float(N) ** (1 - k)) ** (0.5 / k), 0.5)
        if b := model.P_terms.get(k):
            spike = np.full_like(c, b * N)
            weigh(spike, k, slabs, signal / math.sqrt(N), 1.0)
            c += spike

    tensors = tuple(PackedTensor(k, N, PRECISION) for k in _tensor_orders(model))
    in_threads(fill, [(tensor, slabs, rng.spawn(1)[0]) for tensor in tensors for slabs in tensor.chunks(N)], threads)
    return tensors, signal


@dataclass(frozen=True, eq=False, repr=False)
class Instance:
    """One landscape, which `descend` and `amp` take in place of a model and N.

    Build it with `sample` or `from_data`.

    Attributes
    ----------
    model : Model
        The law of the landscape.
    tensors : tuple of PackedTensor
        The coefficients of −H for each order from 2, in single precision.
    signal : array (N,) or None
        Of unit length; None if it is not known.

    Examples
    --------
    >>> Instance.sample(SpikedMatrixTensor(3, delta2=0.5, deltap=1), N=20).signal.shape
    (20,)
    """

    model: Model
    tensors: tuple[PackedTensor, ...]
    signal: FloatArray | None

    @property
    def N(self) -> int:
        """The size."""
        return self.tensors[0].size

    @property
    def field(self) -> FloatArray:
        """The uniform force h x* of a model with ``signal={1: h}``, for |x*|² = N; zero for any other."""
        if self.signal is None:
            return np.zeros(self.N)
        return self.model.P_terms.get(1, 0.0) * math.sqrt(self.N) * self.signal

    def __repr__(self) -> str:
        return f"<Instance of {self.model} at N = {self.N}>"

    @classmethod
    def sample(cls, model: Model, N: int, seed: int | None = None) -> Self:
        """Draw a landscape with the mean −N P(m) and the covariance N Q(⟨x, y⟩), around a uniform signal.

        Parameters
        ----------
        model : SpikedMatrixTensor or MixedSpin
            The law of the landscape.
        N : int
            The size, at least 3.
        seed : int, optional
            Left out, each call gives another landscape.

        Returns
        -------
        Instance

        Raises
        ------
        ValueError
            If an argument is out of range, or the landscape would not fit in memory.
        """
        model, N = checked_model(model, field=True), checks.integer("N", N, least=3)
        require_memory(f"An instance at N = {N}", dense_size(model, N), 'descend and amp with method="lazy" need none')
        return cls(model, *drawn(model, N, trial_rng(checked_seed(seed, None), OWN_STREAM), threads=1))

    @classmethod
    def from_data(
        cls,
        model: SpikedMatrixTensor,
        *,
        matrix: ArrayLike | None = None,
        tensor: ArrayLike | None = None,
        signal: ArrayLike | None = None,
    ) -> Self:
        """Take your own symmetric arrays Y_k = x*^⊗k + √(kΔ_k/N) W_k, for a signal x* of unit length.

        W_k is an array of standard normal entries, averaged over the permutations of its indices.

        Parameters
        ----------
        model : SpikedMatrixTensor
            It gives p and the variances Δ_k.
        matrix, tensor : array, optional
            Y₂ and Y_p. Leave out the one whose variance is infinite.
        signal : array (N,), optional
            The direction of x*, if you know it. Without it the overlaps of a run are NaN.

        Returns
        -------
        Instance

        Raises
        ------
        ValueError
            If an array is missing, has the wrong shape, is not symmetric or finite, or is more than twice too large or
            too small for its variance.

        Examples
        --------
        >>> model = SpikedMatrixTensor(3, delta2=0.5, deltap=math.inf)
        >>> Instance.from_data(model, matrix=np.diag([2, 1, 0])).hessian_eigenvalues([1, 0, 0])  # the gaps over Δ₂
        array([2., 4.])
        """
        if not isinstance(model, SpikedMatrixTensor):
            raise ValueError(f"model must be a SpikedMatrixTensor, not {model!r}.")
        arrays: dict[int, FloatArray] = {}
        for name, k, given in ("matrix", 2, matrix), ("tensor", model.p, tensor):
            if (given is None) == (k in model.Q_terms):
                raise ValueError(f"{name} must be given exactly if its variance in {model} is finite.")
            if given is not None:
                arrays[k] = _symmetric(name, given, k, len(arrays[2]) if arrays else None)
                _check_scale(name, arrays[k], 1 / (k * model.Q_terms[k]))
        N, tensors = len(next(iter(arrays.values()))), []
        for k, array in arrays.items():
            tensors.append(packed := PackedTensor(k, N, PRECISION))
            packed.c[:] = model.Q_terms[k] * N  # 1/(kΔ_k) is the weight of the likelihood
            weigh(packed.c, k, (0, N), np.full(N, N**-0.5), 1.0, array.ravel())
        if signal is None:
            return cls(model, tuple(tensors), None)
        return cls(model, tuple(tensors), direction("signal", signal, N))

    def fingerprint(self) -> str:
        """A digest of the data, by which a store tells instances apart.

        Returns
        -------
        str
            SHA-256, in hexadecimal.
        """
        digest = hashlib.sha256(b"" if self.signal is None else self.signal.tobytes())
        for tensor in self.tensors:
            digest.update(tensor.c.data)
        return digest.hexdigest()

    def hessian_eigenvalues(self, x: ArrayLike) -> FloatArray:
        """Diagonalise the Hessian on the sphere through a point.

        Parameters
        ----------
        x : array (N,)
            The point, on the scale on which the unit sphere has |x|² = N. That is √N times ``Runs.x``.

        Returns
        -------
        array (N − 1,)
            The eigenvalues, in rising order.

        Raises
        ------
        ValueError
            If x is zero or has another shape.
        """
        direction("x", x, self.N)
        x = np.asarray(x, dtype=float)
        curvature = -sum(tensor.hessian(x) for tensor in self.tensors)
        mu = (x @ self.field + sum(x @ tensor.gradient(x) for tensor in self.tensors)) / (x @ x)
        tangent = np.linalg.qr(x[:, None], mode="complete")[0][:, 1:]
        return np.asarray(np.linalg.eigvalsh(tangent.T @ curvature @ tangent) + mu)


def direction(name: str, vector: Any, N: int) -> FloatArray:
    array = checks.numbers(name, vector)
    if array.shape != (N,) or not array.any():
        raise ValueError(f"{name} must be a non-zero vector of length {N}, and has the shape {array.shape}.")
    array = array / abs(array).max()
    return np.asarray(array / np.linalg.norm(array))


def _check_scale(name: str, array: FloatArray, variance: float) -> None:
    """Data in another normalisation would give AMP the wrong reaction term, and descent the wrong step."""
    N, k = len(array), array.ndim
    entries = math.comb(N + k - 1, k)
    ratio = math.sqrt(np.vdot(array, array) / (1 + k * variance * entries / N))
    if not 0 < ratio < math.inf or abs(math.log(ratio)) > math.log(2) + 6 / math.sqrt(entries):
        raise ValueError(
            f"{name} is {ratio:.3g} times as large as its variance in the model implies. Entries with distinct indices "
            f"should have the noise variance {variance / (math.factorial(k - 1) * N):.3g}, for a signal of unit length."
        )


def _symmetric(name: str, given: Any, order: int, N: int | None) -> FloatArray:
    array = np.asarray(given)
    side = N or (len(array) if array.ndim else 0)
    if array.shape != (side,) * order or side < 3 or array.dtype.kind not in "iuf":
        raise ValueError(
            f"{name} must be a real array of shape {(N or 'N',) * order}, N ≥ 3; not {array.dtype} {array.shape}."
        )
    # One swap and one cycle generate every permutation. Slab by slab, so that no copy of the whole is made.
    for i, slab in enumerate(array):
        if not np.isfinite(slab).all():
            raise ValueError(f"{name} must be finite, and is not at first index {i}.")
        if (
            max(abs(slab - other.astype(float)).max() for other in (array[:, i], array[..., i]))
            > 1e-5 * abs(slab).max()
        ):
            raise ValueError(f"{name} must be symmetric; average it over the permutations of its indices first.")
    return np.ascontiguousarray(array, dtype=float)

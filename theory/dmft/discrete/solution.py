"""The results of `solve_discrete`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from theory.dmft.collocation.order import Order
from theory.dmft.history import History
from theory.model import Model
from theory.optimizer import Optimizer, cosine_of, schedules_of, temperatures_of
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result, Variable
from theory.runtime.jobs.capacity import require_memory
lazy from theory.dmft.collocation.plane import SYMMETRIC
lazy from theory.dmft.collocation.reading import causal_integrals, values_at

type Steps = NDArray[np.intp]

MOST_TIMES = 200  # of C and chi in the Dataset of a long run
NESTEROV_TERMS = 54  # x is a mean of the earlier y, with weights that fall at least as 2⁻ᵏ


def at_each_step(setting: Any, steps: int) -> FloatArray:
    """A number or a schedule of a `tabulated` optimizer."""
    return np.asarray(setting.values[:steps]) if callable(setting) else np.broadcast_to(setting, steps)


class _Steps:
    """What both results share."""

    model: Model
    optimizer: Optimizer
    t: Any
    m: Any
    energy: Any
    multiplier: Any
    C: Any

    @property
    def cosine(self) -> FloatArray:
        """m/√C(t, t), the cosine of the angle to the signal. On the sphere it is m."""
        return cosine_of(self.m, self.C.diagonal())

    def _variables(self) -> dict[str, Variable]:
        series = {name: getattr(self, name) for name in ("t", "m", "cosine", "energy", "mu")}
        series |= schedules_of(self.optimizer, self.t.size - 1)
        return (
            {name: Variable(("t",), values) for name, values in series.items()}
            | {
                "multiplier": Variable(("t",), np.append(self.multiplier, np.nan)),
            }
            | self._two_times()
        )

    def _two_times(self) -> dict[str, Variable]:
        planes = {name: Variable(("t", "s"), getattr(self, name), apart=True) for name in ("C", "chi")}
        return planes | {"s": Variable(("s",), self.t)}

    def __repr__(self) -> str:
        length = f"to t = {self.t[-1]:g}" if callable(self.optimizer.step) else f"of {self.optimizer.step:g}"
        return (
            f"<Discrete DMFT of {self.model}; after {self.t.size - 1} steps {length}: "
            f"m = {self.m[-1]:.6g}, cosine = {self.cosine[-1]:.6g}, energy = {self.energy[-1]:.6g}>"
        )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DiscreteSolution(_Steps, Result):
    """An optimizer's run at N = ∞, over the steps 0 to n. `solve_discrete` returns it.

    Attributes
    ----------
    model : Model
        The law of the landscape.
    optimizer : Optimizer
        The update rule, with the values of any schedule in place of its function.
    m0 : float
        The overlap of the start.
    t : array (n + 1,)
        The sum of the steps so far.
    m : array (n + 1,)
        The overlap ⟨x, x*⟩. Under the soft constraint it may exceed 1; `cosine` is the measure of recovery.
    energy, mu : array (n + 1,)
        H/N and T_t + ⟨x, f⟩, both on the full data.
    C : array (n + 1, n + 1)
        ⟨x_t, x_s⟩.
    chi : array (n + 1, n + 1)
        At [t, s], the response of x_t to a force that is on from step s.
    multiplier : array (n,)
        λ_t of each update. In a table it is NaN at the last time, which has no update.

    Examples
    --------
    >>> import theory
    >>> run = theory.solve_discrete(theory.MixedSpin({2: 0.5}), theory.Optimizer(0.25), steps=1)
    >>> float(run.to_xarray()["C"].sel(t=0.25, s=0) ** -2)  # Z² = 1 + η² Q′(1)
    1.0625
    """

    model: Model
    optimizer: Optimizer
    m0: float
    t: FloatArray
    m: FloatArray
    energy: FloatArray
    mu: FloatArray
    C: FloatArray
    chi: FloatArray
    multiplier: FloatArray

    @property
    def steps(self) -> int:
        """The number of steps that the run has."""
        return self.t.size - 1

    @property
    def tolerance(self) -> float:
        """0, since every step is taken."""
        return 0.0


class Table(NDArrayOperatorsMixin):
    """A square array that computes the entries which are asked for. It is indexed as a NumPy array is."""

    ndim, dtype = 2, np.dtype(float)

    def __init__(self, size: int, entries: Callable[[Steps, Steps], FloatArray]) -> None:
        self.shape, self.size, self._entries = (size, size), size * size, entries

    def __getitem__(self, index: Any) -> FloatArray:
        steps = np.arange(len(self))
        rows = np.broadcast_to(steps[:, None], self.shape)
        return self._at(*(np.asarray(grid[index]) for grid in (rows, rows.T)))

    def __getattr__(self, name: str) -> Any:
        """Whatever else an array offers comes from the whole one."""
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"A Table has no attribute {name!r}.")
        return getattr(self[:], name)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> FloatArray:
        return np.asarray(self[:], dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *arguments: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*(x[:] if isinstance(x, Table) else x for x in arguments), **options)

    def __repr__(self) -> str:
        return f"<Table of {len(self)} × {len(self)} steps>"

    def diagonal(self) -> FloatArray:
        return self._at(np.arange(len(self)), np.arange(len(self)))

    def _at(self, t: Steps, s: Steps) -> FloatArray:
        require_memory(
            f"{t.size:,} entries of a two-time function", 200.0 * t.size, "index fewer, as in C[::1000, ::1000]"
        )
        return self._entries(t.ravel(), s.ravel()).reshape(t.shape)[()]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LongSolution(_Steps, Result):
    """A long run of `solve_discrete`. It has the attributes of `DiscreteSolution`, which it reads off polynomials.

    ``C`` and ``chi`` are tables: ``C[t, s]``, ``C[-1]`` or ``C[::1000, ::1000]`` give arrays, and ``C[:]`` the whole.
    In a Dataset they are given at up to 200 steps, on dimensions of their own.

    Attributes
    ----------
    model, optimizer, m0, tol
        As given to `solve_discrete`, with the values of any schedule in place of its function.
    asked_steps : int
        The ``steps`` that were given. The run in a checkpoint or in an error may have fewer; see `steps`.
    pace, order, history
        The solver's unit of time, its discretisation and its polynomials.

    Examples
    --------
    >>> import theory
    >>> run = theory.solve_discrete(theory.MixedSpin({2: 0.5}), theory.Optimizer(0.1), steps=3001, tol=1e-4)
    >>> round(float(run.energy[-1] + 1) * float(run.t[-1]), 1)  # 3/8t above the ground state
    0.4
    """

    model: Model
    optimizer: Optimizer
    m0: float
    asked_steps: int = field(repr=False)
    tol: float
    pace: float = field(repr=False)
    order: Order = field(repr=False)
    history: History = field(repr=False)

    @property
    def steps(self) -> int:
        """The number of steps that the run has."""
        return min(self.asked_steps, round(self.history.end))

    @property
    def tolerance(self) -> float:
        """``tol``, or the noise that long aging has raised above it by the end, which is at most 1e-4."""
        return max(self.tol, float(self.history.noise[-1]))

    @cached_property
    def t(self) -> FloatArray:
        """The sum of the steps so far."""
        return self.optimizer.times(self.steps)

    @cached_property
    def m(self) -> FloatArray:
        """The overlap."""
        history = self.history
        if not (self.m0 or 1 in self.model.P_terms):
            return np.zeros(self.steps + 1)
        m = self._each_step(self._own(0)) * np.exp(self._each_step(history.z))
        return np.append(self.m0, np.where(np.arange(self.steps) < history.overlap_until, m, 0.0))

    @cached_property
    def energy(self) -> FloatArray:
        """H/N."""
        return np.append(-self.model.P(self.m0), self._each_step(self.history.energy) / self.pace)

    @cached_property
    def mu(self) -> FloatArray:
        """T + ⟨x, f⟩."""
        force = np.append(self.m0 * self.model.P(self.m0, 1), self._each_step(self.history.mu) / self.pace)
        return force + temperatures_of(self.optimizer, self.steps)

    @cached_property
    def multiplier(self) -> FloatArray:
        """λ of each update."""
        return self._each_step(self._own(3)) / self.pace

    @property
    def C(self) -> Table:
        """⟨x_t, x_s⟩."""
        return Table(self.steps + 1, self._correlation)

    @property
    def chi(self) -> Table:
        """At [t, s], the response of x_t to a force that is on from step s."""
        return Table(self.steps + 1, self._response)

    @cached_property
    def _length(self) -> FloatArray:
        """⟨x, x⟩."""
        soft = self.optimizer.constraint == "soft"
        return np.append(1.0, self._each_step(self._own(1))) if soft else np.ones(self.steps + 1)

    def _own(self, function: int) -> FloatArray:
        assert self.history.motion
        return self.history.motion.series[:, 0, function]

    def _each_step(self, series: FloatArray) -> FloatArray:
        """The values after the steps 0 to n − 1."""
        plane, parts = self.history.plane, []
        for length, rule, values in zip(np.diff(plane.t), plane.time_rules, series, strict=True):
            coefficients = np.linalg.solve(np.polynomial.chebyshev.chebvander(2 * rule[0] - 1, values.size - 1), values)
            parts.append(np.polynomial.chebyshev.chebval(2 * np.arange(1, length + 1) / length - 1, coefficients))
        return np.concatenate(parts)[: self.steps]

    def _correlation(self, t: Steps, s: Steps) -> FloatArray:
        """The plane holds ⟨x_t, y_s⟩ for s < t, and x_s = (y_s + γ_s x_{s−1})/(1 + γ_s) with x_0 = y_0."""
        result, apart = self._length[t], t != s
        late, early, plane = np.maximum(t, s)[apart] + 0.0, np.minimum(t, s)[apart], self.history.past_of(0).plane
        gamma = at_each_step(self.optimizer.momentum if self.optimizer.nesterov else 0.0, self.steps)
        total, share = 0.0, np.ones(late.size)
        for _ in range(NESTEROV_TERMS if gamma.any() else 1):
            kept = gamma[early] / (1 + gamma[early]) * (early > 0)
            total += share * (1 - kept) * values_at(plane, late, late - early, early + 0.0)[SYMMETRIC]
            share, early = share * kept, np.maximum(early - 1, 0)
        result[apart] = total
        return result

    def _response(self, t: Steps, s: Steps) -> FloatArray:
        return causal_integrals(self.history.past_of(0).plane, np.maximum(t, 1.0), t - s + 0.0) * self.pace

    def _two_times(self) -> dict[str, Variable]:
        kept = np.unique(np.geomspace(1, self.steps + 1, MOST_TIMES).round().astype(int)) - 1
        planes = {name: getattr(self, name)[np.ix_(kept, kept)] for name in ("C", "chi")}
        times = {name: Variable((name,), self.t[kept]) for name in ("t_kept", "s")}
        return {name: Variable(("t_kept", "s"), plane, apart=True) for name, plane in planes.items()} | times

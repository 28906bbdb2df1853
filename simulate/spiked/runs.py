"""The results of many trials."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simulate.spiked.passage import checked_level, first_passage
from theory.model import Model
from theory.optimizer import Optimizer, cosine_of, schedules_of
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result, Variable
from theory.single_index.model import SingleIndex

DIMENSIONS = frozendict(  # of each observable in one trial
    m=("t",), cosine=("t",), energy=("t",), mu=("t",), chi=("t",), C=("t_kept", "s"), hessian=("rank",)
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Runs(Result):
    """The trials of `descend` or `amp`, one to a row, over the steps 0 to n.

    Attributes
    ----------
    model : Model or SingleIndex
        The law of the landscape.
    algorithm : Optimizer or str
        The optimizer, with the values of any schedule in place of its function; or AMP's estimator.
    N, seed : int
        The size, and the seed that was given or drawn.
    m0 : float or None
        The overlap of the start; None for a uniform start, or for a ``start``.
    start : array (N,) or None
        The user's own start.
    method : {"dense", "lazy"}
        How the landscapes were held.
    tolerance : float
        The share of the force that lazy runs may have left out; 0 if they are exact.
    t : array (n + 1,)
        The sum of the steps so far; for AMP, the step number.
    m : array (trials, n + 1)
        The overlap ⟨x, x*⟩, with its sign; NaN if the signal is not known.
    cosine : array (trials, n + 1)
        m/√⟨x, x⟩, the measure of recovery. It differs from m under the soft constraint and for Bayes-optimal AMP.
        For those, a file of format 1 gives it only at the steps in ``kept``, and NaN between them.
    energy, mu : array (trials, n + 1)
        H/N and T_t + ⟨x, f⟩, both on the full data.
    kept : array of int
        The steps between which C is known: all of them up to n = 200, then 201 evenly spaced.
    C : array (trials, kept, kept)
        ⟨x_t, x_s⟩. In a table its times are ``t_kept`` and ``s``.
    response_from : int or None
        The step from which the force of ``chi`` is on.
    chi : array (trials, n + 1) or None
        The response at each step to a force that is on from step ``response_from``.
    hessian : array (trials, N − 1) or None
        The eigenvalues at the end, by rising ``rank``.
    x : array (trials, N) or None
        For an Instance, the final estimates, on the scale of a signal of unit length.

    Examples
    --------
    >>> import simulate, theory
    >>> runs = simulate.descend(theory.MixedSpin({3: 0.5}), Optimizer(0.1), N=1000, m0=0.3, steps=5, trials=4)
    >>> runs.to_xarray()["m"].dims, round(float(runs.mean("m")[0]), 9)
    (('trial', 't'), 0.3)
    """

    model: Model | SingleIndex
    algorithm: Optimizer | str
    N: int
    m0: float | None
    start: FloatArray | None
    method: str
    tolerance: float = 0.0
    seed: int
    t: FloatArray
    m: FloatArray
    cosine: FloatArray = field(default_factory=lambda: np.empty(0))
    energy: FloatArray
    mu: FloatArray
    kept: NDArray[np.int64]
    C: FloatArray
    response_from: int | None = None
    chi: FloatArray | None = None
    hessian: FloatArray | None = None
    x: FloatArray | None = None

    def __post_init__(self) -> None:
        if not self.cosine.size:  # format 1 has no cosine, but has ⟨x, x⟩ on the diagonal of C
            length = np.full(self.m.shape, 1.0 if on_sphere(self.algorithm) else np.nan)
            length[:, self.kept] = self.C.diagonal(axis1=1, axis2=2)
            object.__setattr__(self, "cosine", cosine_of(self.m, length))

    def mean(self, name: str = "m") -> FloatArray:
        """The mean over the trials.

        Parameters
        ----------
        name : {"m", "cosine", "energy", "mu", "chi", "C", "hessian"}
            The observable.

        Returns
        -------
        array
            In the shape of one trial.

        Raises
        ------
        ValueError
            If there is no such observable, or it was not measured.
        """
        return np.asarray(self._observable(name).mean(axis=0))

    def error(self, name: str = "m") -> FloatArray:
        """The standard error of `mean`.

        Parameters
        ----------
        name : str
            As for `mean`.

        Returns
        -------
        array
            In the shape of one trial; NaN if there is only one.

        Raises
        ------
        ValueError
            If there is no such observable, or it was not measured.
        """
        values = self._observable(name)
        return (
            values.std(axis=0, ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.full(values.shape[1:], np.nan)
        )

    def time_to(self, level: float) -> FloatArray:
        """The time at which each trial's |cosine| first reaches a level. On the sphere that is |m|.

        Parameters
        ----------
        level : float
            Between 0 and 1.

        Returns
        -------
        array (trials,)
            Interpolated linearly between two steps. It is inf for a trial that never gets there, and NaN for one whose
            cosine is not known until then.

        Raises
        ------
        ValueError
            If the level is out of range.

        Examples
        --------
        Under a field h alone, m = tanh(ht), which is 1/2 at ht = 0.549.

        >>> import simulate, theory
        >>> model = theory.MixedSpin({2: 1e-9}, signal={1: 1.0})
        >>> simulate.descend(model, Optimizer(0.005), N=10**8, m0=0.0, steps=150).time_to(0.5).round(2)
        array([0.55])
        """
        level = checked_level(level)
        return np.array([first_passage(self.t, cosine, level) for cosine in self.cosine])

    @property
    def best(self) -> FloatArray:
        """The final estimate of lowest energy, for runs on an Instance."""
        if self.x is None:
            raise ValueError("Estimates are kept only for runs on an Instance.")
        return np.asarray(self.x[np.argmin(self.energy[:, -1])])

    @property
    def schedules(self) -> dict[str, FloatArray]:
        """Those of step, temperature and momentum that are functions, at each time; NaN where no update follows."""
        return {} if isinstance(self.algorithm, str) else schedules_of(self.algorithm, self.t.size - 1)

    def _variables(self) -> dict[str, Variable]:
        coordinates = {"trial": np.arange(len(self.m)), "t": self.t} | dict.fromkeys(DIMENSIONS["C"], self.t[self.kept])
        variables = {name: Variable((name,), values) for name, values in coordinates.items()}
        for name, dimensions in (DIMENSIONS | {"x": ("component",)}).items():
            if (values := getattr(self, name)) is not None:
                variables[name] = Variable(("trial", *dimensions), values, apart=dimensions != ("t",))
        variables |= {name: Variable(("t",), values) for name, values in self.schedules.items()}
        if self.start is not None:
            variables["start"] = Variable(("component",), self.start, apart=True)
        return variables

    def _observable(self, name: str) -> FloatArray:
        values: FloatArray | None = getattr(self, checks.choice("name", name, DIMENSIONS))
        if values is None:
            raise ValueError(f"{name} was not measured; ask descend for it with response_from= or hessian=True.")
        return values

    def __repr__(self) -> str:
        names = "m", "cosine", "energy"
        ends = ", ".join(f"{name} = {self.mean(name)[-1]:.5g} ± {self.error(name)[-1]:.1g}" for name in names)
        return f"<{len(self.m)} {self.method} runs of {self.model} at N = {self.N}; at t = {self.t[-1]:g}: {ends}>"


def on_sphere(algorithm: Optimizer | str) -> bool:
    """Whether the algorithm keeps ⟨x, x⟩ = 1."""
    return algorithm == "ml" if isinstance(algorithm, str) else algorithm.constraint != "soft"


def checked_runs(runs: Any) -> Runs:
    if not isinstance(runs, Runs):
        raise ValueError(f"runs must be a result of simulate.descend or simulate.amp, not {runs!r}.")
    return runs

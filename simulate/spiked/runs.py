"""The results of many trials."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from theory.model import Model
from theory.optimizer import Optimizer
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io.result import Result

OBSERVABLES = ("m", "energy", "mu", "C", "chi", "hessian")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Runs(Result):
    """Arrays with one row for each trial. Overlaps keep their sign, and are NaN if the signal is not known."""

    model: Model
    algorithm: Optimizer | str  # the optimizer, or AMP's estimator
    N: int
    m0: float | None
    start: FloatArray | None
    method: str
    seed: int
    t: FloatArray  # step number times step size; for AMP, the step number
    m: FloatArray
    energy: FloatArray  # H/N on the full data
    mu: FloatArray  # T + ⟨x, f⟩ on the full data
    kept: NDArray[np.int64]  # the steps between which C is known: all of them, up to 200
    C: FloatArray
    response_from: int | None = None
    chi: FloatArray | None = None  # the response at each step to a force that is on from step response_from
    hessian: FloatArray | None = None  # the N − 1 eigenvalues at the end
    x: FloatArray | None = None  # for an Instance, the final estimates, on the scale of a signal of unit length

    def mean(self, name: str = "m") -> FloatArray:
        return np.asarray(self._observable(name).mean(axis=0))

    def error(self, name: str = "m") -> FloatArray:
        """The standard error of the mean over the trials; NaN for a single one."""
        values = self._observable(name)
        return (
            values.std(axis=0, ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.full(values.shape[1:], np.nan)
        )

    @property
    def best(self) -> FloatArray:
        """The estimate of lowest energy. For odd p, half of all random starts end in a worse mirror state."""
        if self.x is None:
            raise ValueError("Estimates are kept only for runs on an Instance.")
        return np.asarray(self.x[np.argmin(self.energy[:, -1])])

    def _observable(self, name: str) -> FloatArray:
        values: FloatArray | None = getattr(self, checks.choice("name", name, OBSERVABLES))
        if values is None:
            raise ValueError(f"{name} was not measured; ask descend for it with response_from= or hessian=True.")
        return values

    def __repr__(self) -> str:
        ends = ", ".join(f"{name} = {self.mean(name)[-1]:.5g} ± {self.error(name)[-1]:.1g}" for name in ("m", "energy"))
        return f"<{len(self.m)} {self.method} runs of {self.model} at N = {self.N}; at t = {self.t[-1]:g}: {ends}>"

"""The halting time of descent on the spherical 3-spin glass, H = Σ J_ijk w_i w_j w_k/N with |w|² = N."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simulate.halting.experiments.couplings import LAWS, drawn, for_doubles
from simulate.halting.statistics.result import HaltingTimes
from simulate.halting.trials import Experiment, Limits, first_passages, matching_eps
from simulate.tensor import packed_gradient, storage
from theory.runtime import checks
from theory.runtime.checks import FloatArray
from theory.runtime.io import files
from theory.runtime.jit import lanes
from theory.runtime.jit.compiled import inlined, kernel
from theory.runtime.jobs.workers import Workers

FLOOR = -2 * math.sqrt(2 / 3)  # the paper's yardstick: the energy per spin of most minima, at unit variance and N = ∞
MAX_STEP = 10.0  # far past the edge of stability, near 0.2
SINGLE_DOWN_TO = 1e-5  # times N σ: single precision serves gradients down to this, some 100 times its rounding error
ENERGY_DOWN_TO = 1e-12  # times N: double precision serves changes of the energy down to this, 1,000 times its own
STOPS = ("gradient", "energy_change")
EPS = 0.3  # the paper's, for the gradient


def spin_glass(
    N: int = 400,
    couplings: str = "gaussian",
    *,
    step: float = 0.2,
    eps: ArrayLike | None = None,
    stop: str = "gradient",
    fields: int = 1,
    trials: int = 1000,
    seed: int | None = None,
    unit_variance: bool = False,
    tangent_step: bool = True,
    max_steps: int | None = None,
    n_jobs: int = 1,
    store: files.PathLike | None = None,
    progress: bool = False,
) -> HaltingTimes:
    """Halting times of descent on H = Σ J_ijk w_i w_j w_k/N, from a uniform start on the sphere |w|² = N.

    T is the number of steps w ← w − step g⊥, each rescaled to the sphere, until |g⊥| < eps. Here g⊥ is the part of ∇H
    along the sphere.

    Parameters
    ----------
    N : int
        The number of spins.
    couplings : {"gaussian", "bernoulli", "uniform"}
        The paper's laws of J: N(0, 1), ±1/√2, or uniform on ±(3/2)^(1/3).
    step : float
        The step size. At unit variance, the descent loses its stability a little above 0.2.
    eps : float or array_like, optional
        The tolerance, or a list of them, which one run serves. By default 0.3, or step × 0.3² for the energy.
    stop : {"gradient", "energy_change"}
        The second halts a run once a step changes H by less than eps, which must be at least 1e-12 N. A small step
        changes it by step × |g⊥|².
    fields : int
        With several, H is a sum of so many glasses of variance 1/fields. A sweep steps on each in turn, T counts
        sweeps, and a run halts once a sweep moves w by less than step × eps, or changes H by less than eps.
    trials : int
        The number of random problems.
    seed : int, optional
        By default one is drawn and recorded; a ``store`` needs one.
    unit_variance : bool
        Whether to rescale the couplings to the variance 1.
    tangent_step : bool
        If false, a step goes along all of ∇H.
    max_steps : int, optional
        A run is unhalted after so many updates; by default 4,000/min(step, 0.2).
    n_jobs : int
        The number of processes; −1 takes all cores.
    store : str or path, optional
        A folder that keeps finished trials, so that the same call resumes.
    progress : bool
        Whether to report progress on stderr.

    Returns
    -------
    HaltingTimes
        The accuracy is the energy over the floor −1.633 σN, where σ is the standard deviation of J.

    Raises
    ------
    ValueError
        If an argument is out of range, or a trial would not fit in memory.

    Examples
    --------
    >>> result = spin_glass(40, step=0.1, trials=20, seed=0)
    >>> int(result.unhalted), round(float(result.accuracy.mean()), 1)  # so small a glass ends above the floor
    (0, 0.9)
    """
    N, fields = checks.integer("N", N, least=2, most=10**6), checks.integer("fields", fields, least=1, most=10**6)
    step, couplings = (
        checks.number("step", step, least=1e-8, most=MAX_STEP),
        checks.choice("couplings", couplings, LAWS),
    )
    stop = checks.choice("stop", stop, STOPS)
    eps = matching_eps(EPS, stop, step) if eps is None else eps
    if stop == "energy_change":  # rounding alone would meet a smaller one
        checks.numbers("eps", eps, least=ENERGY_DOWN_TO * N)
    size = storage(3, N, np.float32)
    step_seconds = 1e-6 + 1.5e-11 * size * fields
    return Experiment(
        name="spin glass",
        label=f"{couplings}, step {step:g}" + f", {fields} fields" * (fields > 1) + f", {stop}" * (stop != "gradient"),
        accuracy_name="energy over the floor",
        trial=_trial,
        settings={"N": N, "couplings": couplings, "step": step, "fields": fields, "stop": stop}
        | {"unit_variance": checks.flag("unit_variance", unit_variance)}
        | {"tangent_step": checks.flag("tangent_step", tangent_step)},
        max_steps=math.ceil(4000 / min(step, 0.2)),
        step_seconds=step_seconds,
        trial_seconds=1e-4 + step_seconds * (200 + 40 / step),
        memory=size * (1.25 + fields),
    ).run(eps, trials, seed, max_steps, Workers(n_jobs=n_jobs, store=store, progress=progress))


def _trial(
    rng: np.random.Generator,
    limits: Limits,
    N: int,
    couplings: str,
    step: float,
    fields: int,
    stop: str,
    unit_variance: bool,
    tangent_step: bool,
) -> FloatArray:
    law, w = LAWS[couplings], rng.standard_normal(N)
    sd = 1.0 if unit_variance else law.sd
    landscape = Landscape.of(
        drawn(law, N, fields, rng), law.unit * sd / (law.sd * N * math.sqrt(fields)), N, np.float32
    )
    kind = Descent if stop == "gradient" else DescentByEnergy
    return first_passages(kind(landscape, sd, w * math.sqrt(N / (w @ w)), step, tangent_step), limits)


class Landscape(NamedTuple):
    tensors: NDArray[np.int16]
    scale: float
    x: NDArray[Any]  # room for w, in the precision of the arithmetic
    work: NDArray[Any]

    @classmethod
    def of(cls, tensors: NDArray[np.int16], scale: float, N: int, precision: type) -> Landscape:
        rows = N // tensors.shape[2] + 1
        return cls(tensors, scale, lanes.table(rows, precision), lanes.table(N + rows, precision))

    def in_doubles(self, N: int) -> Landscape:
        return Landscape.of(for_doubles(self.tensors, N), self.scale, N, np.float64)


class Descent:
    def __init__(self, landscape: Landscape, sd: float, w: FloatArray, step: float, tangent: bool) -> None:
        self.landscape, self.sd, self.w, self.step, self.tangent = landscape, sd, w, step, tangent
        self.criterion = math.inf

    def advance(self, eps: float, steps: int) -> tuple[int, float]:
        """The precision changes at a set gradient, so a time does not depend on the other tolerances asked for."""
        N, made = self.w.size, 0
        if self.landscape.x.dtype == np.float32:
            bar = max(eps, SINGLE_DOWN_TO * N * self.sd)
            made, self.criterion = _descend(self.landscape, self.w, self.step, self.tangent, self.criterion, bar, steps)
            if bar == eps or not self.criterion < bar:
                return made, self.criterion
            self.landscape = self.landscape.in_doubles(N)
        more, self.criterion = _descend(
            self.landscape, self.w, self.step, self.tangent, self.criterion, eps, steps - made
        )
        return made + more, self.criterion

    def accuracy(self) -> float:
        g = np.empty(self.w.size)
        radial = sum(_gradient(self.landscape, field, self.w, g) for field in range(len(self.landscape.tensors)))
        return radial / (3 * FLOOR * self.sd)


class DescentByEnergy(Descent):
    """It takes double precision throughout, since its criterion is a small difference of large numbers."""

    def advance(self, eps: float, steps: int) -> tuple[int, float]:
        if self.landscape.x.dtype == np.float32:
            self.landscape = self.landscape.in_doubles(self.w.size)
        made, self.criterion = _descend_by_energy(
            self.landscape, self.w, self.step, self.tangent, self.criterion, eps, steps
        )
        return made, self.criterion


@kernel
def _distance(w: FloatArray, factor: float, other: FloatArray) -> float:
    """|w − factor × other|."""
    square = 0.0
    for i in range(w.size):
        square += (w[i] - factor * other[i]) ** 2
    return math.sqrt(square)


@kernel
def _gradient(landscape: Landscape, field: int, w: FloatArray, g: FloatArray) -> float:
    """g becomes the gradient of one field. Returns g·w/N."""
    x, radial = landscape.x.ravel(), 0.0
    for i in range(w.size):
        x[i] = w[i]
    packed_gradient(landscape.tensors[field], 3, 0, w.size, landscape.x, landscape.work, g)
    for i in range(w.size):
        g[i] *= landscape.scale
        radial += g[i] * w[i]
    return radial / w.size


@inlined
def _step(w: FloatArray, step: float, g: FloatArray, radial: float) -> None:
    for i in range(w.size):
        w[i] -= step * (g[i] - radial * w[i])
    scale = math.sqrt(w.size) / _distance(w, 0.0, w)
    for i in range(w.size):
        w[i] *= scale


@kernel
def _descend(
    landscape: Landscape, w: FloatArray, step: float, tangent: bool, criterion: float, eps: float, steps: int
) -> tuple[int, float]:
    fields, g, before, made = len(landscape.tensors), np.empty(w.size), np.empty(w.size), 0
    while True:
        for field in range(fields):
            radial = _gradient(landscape, field, w, g)
            if fields == 1:
                criterion = _distance(g, radial, w)
            if field == 0 and (made == steps or not criterion >= eps):
                return made, criterion
            for i in range(w.size if field == 0 else 0):
                before[i] = w[i]
            _step(w, step, g, tangent * radial)
        criterion, made = _distance(w, 1.0, before) / step, made + 1


@kernel
def _descend_by_energy(
    landscape: Landscape, w: FloatArray, step: float, tangent: bool, criterion: float, eps: float, steps: int
) -> tuple[int, float]:
    fields, g, before, made = len(landscape.tensors), np.empty(w.size), 0.0, 0
    while True:
        energy = 0.0
        for field in range(fields - 1, -1, -1):  # which leaves the gradient for the first step
            radial = _gradient(landscape, field, w, g)
            energy += radial * w.size / 3
        if made:
            criterion = abs(energy - before)
        if made == steps or not criterion >= eps:
            return made, criterion
        for field in range(fields):
            if field:
                radial = _gradient(landscape, field, w, g)
            _step(w, step, g, tangent * radial)
        before, made = energy, made + 1

"""An optimizer's run on a single-index model at N = ∞, as the mean over independent populations."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from theory.optimizer import Optimizer, checked_optimizer, cosine_of, schedules_of, tabulated, temperatures_of
from theory.runtime import checks
from theory.runtime.basis import RESOLUTION
from theory.runtime.checks import FloatArray
from theory.runtime.errors import SolverError
from theory.runtime.io.files import PathLike
from theory.runtime.io.result import Result, Variable
from theory.runtime.jobs.capacity import require_memory
from theory.runtime.jobs.threads import one_thread
from theory.runtime.jobs.workers import Workers
from theory.runtime.seeds import checked_seed, trial_rng
from theory.single_index.model import SingleIndex, functions_of
from theory.single_index.population import Population
from theory.single_index.samples import expected_directions, is_noisy, thrown

SERIES = ("m", "cosine", "energy", "mu", "multiplier")
POPULATIONS = 16  # at least, and half as many for few samples; fewer have less bias, and a less certain error
FEWEST, MOST = 1000, 2**30  # samples
DEFAULT_RANGE = 2**16, 2**21
WORK = 3e10  # samples × steps × (directions + 100) of a run at the defaults, which then takes some seconds
SHRINK = 4  # as many populations again, this much smaller, measure the bias; still smaller ones leave its law 1/size
# The share of the net force that may point out of the known directions: at most the first, and the second over
# √samples, so that its bias falls with the sampling error. That bias is linear, so the small populations leave out
# SHRINK times as much, and measure it with their own.
OUTSIDE = 3e-3, 0.4
# Errors that no scatter shows, as shares of the change since the start: times that share, from the uneven pace at which
# directions are taken up, and, over the number of pairs, from populations too small for the law 1/size.
LEFT_OUT, TOO_SMALL = 0.3, 0.2
DECAYS = 20.0  # the first of these is a delay, which costs an energy that decays to 0 only a share of what is left
APART = 0.25  # the spread of the cosine beyond which populations no longer follow one path
HANDFUL = 16  # of the pairs in a batch, of those that straddle a jump of the slope, or of the directions open to noise
SMALLEST_M0 = 1e-250  # leaves room for the overlap to decay before it underflows

type Populations = Sequence[Mapping[str, FloatArray]]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SampledSolution(Result):
    """An optimizer's run on a single-index model at N = ∞, over the steps 0 to n. `solve_discrete` returns it.

    Attributes
    ----------
    model : SingleIndex
        The law of the data, and the loss.
    optimizer : Optimizer
        The update rule, with the values of any schedule in place of its function.
    m0 : float
        The overlap of the start.
    samples, seed : int
        The number of samples after rounding, and the seed that was given or drawn.
    t : array (n + 1,)
        The sum of the steps so far.
    m, cosine : array (n + 1,)
        The overlap ⟨x, x*⟩, and m/√⟨x, x⟩. They differ only under the soft constraint.
    energy, mu : array (n + 1,)
        H/N and T_t + ⟨x, f⟩, both on the full data.
    C : array (n + 1, n + 1)
        ⟨x_t, x_s⟩.
    multiplier : array (n,)
        λ_t of each update. In a table it is NaN at the last time, which has no update.
    errors : dict of str to array
        What `error` gives. In a table they are ``m_error`` and so on.

    Examples
    --------
    >>> import theory
    >>> model = theory.SingleIndex(2, loss="(h - y)**2/2")
    >>> run = theory.solve_discrete(model, Optimizer(0.1), steps=1, samples=2**12, seed=0)
    >>> round(float(run.energy[0]), 6)  # α (1 − m)
    2.0
    """

    model: SingleIndex
    optimizer: Optimizer
    m0: float
    samples: int
    seed: int
    t: FloatArray
    m: FloatArray
    cosine: FloatArray
    energy: FloatArray
    mu: FloatArray
    C: FloatArray
    multiplier: FloatArray
    errors: Mapping[str, FloatArray]

    def error(self, name: str = "m") -> FloatArray:
        """The standard error of an observable. It covers the sampling, and the bias of a finite population and basis.

        Parameters
        ----------
        name : {"m", "cosine", "energy", "mu", "multiplier", "C"}
            The observable.

        Returns
        -------
        array
            In its shape.

        Raises
        ------
        ValueError
            If there is no such observable.
        """
        return self.errors[checks.choice("name", name, self.errors)]

    def _variables(self) -> dict[str, Variable]:
        series = {"t": self.t} | schedules_of(self.optimizer, self.t.size - 1)
        for name in SERIES:
            series |= {name: getattr(self, name), f"{name}_error": self.error(name)}
        return {name: Variable(("t",), np.append(x, np.nan)[: self.t.size]) for name, x in series.items()} | {
            "s": Variable(("s",), self.t),
            "C": Variable(("t", "s"), self.C, apart=True),
            "C_error": Variable(("t", "s"), self.error("C"), apart=True),
        }

    def _settings(self) -> dict[str, Any]:
        return {name: value for name, value in super()._settings().items() if name != "errors"}

    def __repr__(self) -> str:
        ends = ", ".join(f"{name} = {getattr(self, name)[-1]:.5g} ± {self.error(name)[-1]:.1g}" for name in SERIES[:3])
        return f"<Effective process of {self.model}, with {self.samples} samples; at t = {self.t[-1]:g}: {ends}>"


def memory_needed(steps: int) -> float:
    """In bytes, for C and its error."""
    return 56.0 * steps**2


def solve_sampled(
    model: SingleIndex,
    optimizer: Optimizer,
    *,
    m0: float = 0.0,
    steps: int,
    check_step: bool = True,
    samples: int | None = None,
    seed: int | None = None,
    n_jobs: int = 1,
    store: PathLike | None = None,
    progress: bool = False,
) -> SampledSolution:
    """As `theory.solve_discrete` describes it."""
    optimizer, check_step = checked_optimizer(optimizer), checks.flag("check_step", check_step)
    m0, steps = checks.number("m0", m0, least=-1, most=1), checks.integer("steps", steps, least=1)
    workers, seed = Workers(n_jobs=n_jobs, store=store, progress=progress), checked_seed(seed, store)
    require_memory(f"steps = {steps}", memory_needed(steps), "take fewer and longer steps")
    optimizer = tabulated(optimizer, steps)
    directions = expected_directions(optimizer, steps)
    needed, reason = _pairs_needed(model, optimizer, m0)
    enough = 2 * POPULATIONS * 2 ** max(math.ceil(math.log2(needed)), 0)
    if samples is None:
        usual = 2 ** int(math.log2(np.clip(WORK / (steps * (directions + 100)), *DEFAULT_RANGE)))
        samples = max(usual, min(enough, DEFAULT_RANGE[1]))
    samples = checked_samples(samples)
    populations, pairs = _divided(samples, POPULATIONS if samples >= DEFAULT_RANGE[0] else POPULATIONS // 2)
    if pairs < needed:
        raise ValueError(f"samples = {samples} is too few for {reason}; that takes {checks.shown(enough)}.")
    size = (16.0 * directions + 600) * (pairs + steps) + 32.0 * steps**2
    at_once = require_memory(f"A population for samples = {samples} and steps = {steps}", size, "ask for fewer")
    require_memory(f"steps = {steps}", memory_needed(steps) + 32.0 * populations * steps * directions, "take fewer")
    settings = {"model": model, "optimizer": optimizer, "m0": m0, "steps": steps, "seed": seed}
    outside = min(OUTSIDE[0], OUTSIDE[1] / math.sqrt(2 * pairs * populations))
    kinds = (
        {"pairs": pairs, "outside": outside, "check_step": check_step},
        {"pairs": pairs // SHRINK, "outside": outside * SHRINK, "check_step": False},
    )
    tasks = [settings | kinds[number % 2] | {"number": number} for number in range(2 * populations)]
    results = [outcome.unwrap() for outcome in workers.at_most(at_once).map(_population, tasks, label="Populations")]
    runs, small = results[0::2], results[1::2]
    means: dict[str, Any] = {}
    errors = {}
    with one_thread():
        for name in (*SERIES, "C"):
            means[name], errors[name] = _estimate(name, runs, small, pairs, outside)
    _check_agreement(model, runs, means, errors)
    return SampledSolution(
        model=model,
        optimizer=optimizer,
        m0=m0,
        samples=2 * pairs * populations,
        seed=seed,
        t=optimizer.times(steps),
        **means,
        errors=errors,
    )


def checked_samples(samples: Any) -> int:
    """It may be written as 1e6."""
    whole = int(samples) if isinstance(samples, float) and samples.is_integer() else samples
    return checks.integer("samples", whole, least=FEWEST, most=MOST)


def _divided(samples: int, fewest: int) -> tuple[int, int]:
    """The number of populations, and of the pairs in each. A Sobol sequence is balanced at the powers of 2."""
    pairs = 2 ** ((samples // (2 * fewest)).bit_length() - 1)
    return -(-samples // (2 * pairs)), pairs


def _pairs_needed(model: SingleIndex, optimizer: Optimizer, m0: float) -> tuple[float, str]:
    """The size below which a population would miss an effect altogether, so that no error could show it."""
    loss, needs = functions_of(model), [(1.0, "")]
    if loss.even_in and 0 < abs(m0) < SMALLEST_M0:
        raise ValueError(f"m0 must be 0 or at least {SMALLEST_M0:g} in size, not {m0:g}.")
    if loss.even_in and loss.kinks and m0:
        needs.append((2 * HANDFUL / abs(m0), f"m0 = {m0:g} with a loss whose slope may jump"))
    if is_noisy(optimizer):
        needs.append((HANDFUL * model.alpha, f"alpha = {model.alpha:g} with a temperature or batches"))
    if optimizer.batches:
        needs.append((HANDFUL / optimizer.batches.fraction, f"batches of the fraction {optimizer.batches.fraction:g}"))
    return max(needs)


def _check_agreement(
    model: SingleIndex, runs: Populations, means: Mapping[str, FloatArray], errors: Mapping[str, FloatArray]
) -> None:
    """Beyond these limits the mean over populations says nothing about N = ∞."""
    rise = means["energy"] - max(means["energy"][0], 0)
    if (diverged := thrown(model, rise, errors["energy"])).any():
        raise SolverError(f"The rarest samples diverge at step {diverged.argmax()} for {model}; try a shorter step.")
    if (apart := np.std([run["cosine"] for run in runs], axis=0) > APART).any():
        raise SolverError(
            f"Sampling noise decides the path from step {apart.argmax()} for {model}, as near an unstable state; try "
            "more samples, fewer steps or a larger m0."
        )


def _population(
    model: SingleIndex,
    optimizer: Optimizer,
    m0: float,
    steps: int,
    check_step: bool,
    pairs: int,
    outside: float,
    seed: int,
    number: int,
) -> dict[str, FloatArray]:
    population, rows = Population(model, optimizer, steps, pairs, trial_rng(seed, number), outside), []
    path = np.empty((steps + 1, 2 * steps + 2))
    for t, (x, multiplier) in enumerate(population.descent(m0, check_step)):
        path[t], (h, _) = x, population.predictions(x)
        rows.append((x[0], x @ x, *population.samples.observed(h), multiplier))
    m, length, energy, radial, multipliers = np.array(rows).T
    return {
        "m": m,
        "cosine": cosine_of(m, length),
        "energy": energy,
        "mu": temperatures_of(optimizer, steps) + radial,
        "multiplier": multipliers[1:],
        "path": path[:, path.any(axis=0)],
    }


def _estimate(
    name: str, runs: Populations, small: Populations, pairs: int, outside: float
) -> tuple[FloatArray, FloatArray]:
    """The mean, and its error. The bias goes as 1/size, so the small populations have SHRINK times as much."""
    (mean, noise), (rough, rough_noise) = _mean(name, runs), _mean(name, small)
    gap, gap_noise = abs(rough - mean), np.hypot(noise, rough_noise)
    bias = np.sqrt(np.maximum(gap - gap_noise, 0)) * np.sqrt(gap + gap_noise) / (SHRINK - 1)
    change = abs(mean - mean.flat[0])
    farthest = change if name == "C" else np.maximum.accumulate(change)  # a delay outlasts a return to the start
    delayed = np.minimum(farthest, DECAYS * abs(mean)) if name == "energy" else farthest
    unseen = LEFT_OUT * outside * delayed + TOO_SMALL / pairs * change + RESOLUTION * abs(mean)
    return mean, np.hypot(np.hypot(noise, bias), unseen)


def _mean(name: str, runs: Populations) -> tuple[FloatArray, FloatArray]:
    """With its standard error. It takes one population at a time, so that only a few C are ever held."""
    values = (run["path"] @ run["path"].T if name == "C" else run[name] for run in runs)
    first, count = next(values), len(runs)
    # The square of a small m may underflow.
    unit: Any = 1.0 if name == "C" else np.max([abs(run[name]) for run in runs], axis=0, initial=1e-300)
    total, squares = np.zeros(first.shape), np.zeros(first.shape)
    for value in values:
        total += (offset := (value - first) / unit)
        squares += offset**2
    return first + unit * total / count, unit * np.sqrt(np.maximum(squares - total**2 / count, 0) / count / (count - 1))

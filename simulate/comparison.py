"""The theory that belongs to a set of runs."""

from typing import Any

import numpy as np

from simulate.spiked.runs import Runs, checked_runs
from theory.amp.inference import state_evolution
from theory.descent import solve_discrete
from theory.model import checked_model
from theory.optimizer import cosine_of
from theory.runtime.checks import FloatArray
from theory.runtime.io.files import PathLike
from theory.single_index.model import SingleIndex

SERIES = ("m", "cosine", "energy", "mu")


def prediction(
    runs: Runs, *, samples: int | None = None, n_jobs: int = 1, store: PathLike | None = None, progress: bool = False
) -> dict[str, FloatArray]:
    """The theory of some runs: `theory.solve_discrete` for a descent, and `theory.state_evolution` for AMP.

    It is the limit N → ∞ at a fixed number of steps. A uniform start has m0 = 0 in that limit.

    Parameters
    ----------
    runs : Runs
        A result of `descend` or `amp`.
    samples, n_jobs, store, progress
        For a single-index model, as in `theory.solve_discrete`. Its theory is sampled with the seed of the runs.

    Returns
    -------
    dict of str to array
        In the shapes of ``runs.mean``: m and cosine, and for a descent also energy, mu, C and, but for a single-index
        model, any measured chi. It is empty for a ``start`` of the user's, which may know something of the noise.

    Raises
    ------
    ValueError
        If ``runs`` is no Runs, an argument would be ignored, or the theory would not fit in memory.
    SolverError
        If the descent diverges at N = ∞, or sampling noise decides its path.

    Examples
    --------
    >>> import simulate, theory
    >>> runs = simulate.amp(theory.SpikedMatrixTensor(3, delta2=0.5, deltap=1), N=100, m0=1, steps=1)
    >>> prediction(runs)["m"]  # Q′(1)/(1 + Q′(1))
    array([1.  , 0.75])
    """
    settings = {"samples": samples, "n_jobs": n_jobs, "store": store, "progress": progress}
    if isinstance(checked_runs(runs).model, SingleIndex):
        return sampled_prediction(runs, **settings)[0]
    for name, default in ("samples", None), ("n_jobs", 1), ("store", None), ("progress", False):
        if settings[name] != default:
            raise ValueError(f"{name} is only for a single-index model, whose theory is sampled.")
    return {} if runs.start is not None else _exact_prediction(runs)


def _exact_prediction(runs: Runs) -> dict[str, FloatArray]:
    model, steps, m0 = checked_model(runs.model, field=True), runs.t.size - 1, runs.m0 or 0.0
    if isinstance(runs.algorithm, str):
        evolution = state_evolution(model, m0, steps, runs.algorithm)
        return {"m": evolution.m, "cosine": cosine_of(evolution.m, evolution.q)}
    exact = solve_discrete(model, runs.algorithm, m0=m0, steps=steps, check_step=False)
    values = _observables(runs, exact)
    return values if runs.response_from is None else values | {"chi": exact.chi[:, runs.response_from]}


def sampled_prediction(runs: Any, **settings: Any) -> tuple[dict[str, FloatArray], dict[str, FloatArray]]:
    """For a single-index model: the `prediction`, and the errors of its functions of one time."""
    settings |= {"m0": runs.m0 or 0.0, "steps": runs.t.size - 1, "check_step": False, "seed": runs.seed}
    found = solve_discrete(runs.model, runs.algorithm, **settings)
    return _observables(runs, found), {name: found.error(name) for name in SERIES}


def _observables(runs: Runs, solution: Any) -> dict[str, FloatArray]:
    return {name: getattr(solution, name) for name in SERIES} | {"C": solution.C[np.ix_(runs.kept, runs.kept)]}

"""The theory that belongs to a set of runs."""

import numpy as np

from simulate.spiked.runs import Runs, checked_runs
from theory.amp.inference import state_evolution
from theory.dmft.discrete.solve import solve_discrete
from theory.optimizer import cosine_of
from theory.runtime.checks import FloatArray


def prediction(runs: Runs) -> dict[str, FloatArray]:
    """The theory of some runs: `theory.solve_discrete` for a descent, and `theory.state_evolution` for AMP.

    It is the limit N → ∞ at a fixed number of steps. A uniform start has m0 = 0 in that limit.

    Parameters
    ----------
    runs : Runs
        A result of `descend` or `amp`.

    Returns
    -------
    dict of str to array
        In the shapes of ``runs.mean``: m and cosine, and for a descent also energy, mu, C and any measured chi. It is
        empty for a ``start`` of the user's, which may know something of the noise.

    Raises
    ------
    ValueError
        If ``runs`` is no Runs, or the theory of so many steps would not fit in memory.
    SolverError
        If the descent diverges at N = ∞.

    Examples
    --------
    >>> import simulate, theory
    >>> runs = simulate.amp(theory.SpikedMatrixTensor(3, delta2=0.5, deltap=1), N=100, m0=1, steps=1)
    >>> prediction(runs)["m"]  # Q′(1)/(1 + Q′(1))
    array([1.  , 0.75])
    """
    if checked_runs(runs).start is not None:
        return {}
    steps, m0 = runs.t.size - 1, runs.m0 or 0.0
    if isinstance(runs.algorithm, str):
        evolution = state_evolution(runs.model, m0, steps, runs.algorithm)
        return {"m": evolution.m, "cosine": cosine_of(evolution.m, evolution.q)}
    exact = solve_discrete(runs.model, runs.algorithm, m0=m0, steps=steps, check_step=False)
    values = {name: getattr(exact, name) for name in ("m", "cosine", "energy", "mu")}
    values["C"] = exact.C[np.ix_(runs.kept, runs.kept)]
    return values if runs.response_from is None else values | {"chi": exact.chi[:, runs.response_from]}

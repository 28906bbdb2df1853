"""The theory that belongs to a set of runs."""

import numpy as np

from simulate.spiked.runs import Runs
from theory.amp.inference import state_evolution
from theory.dmft.discrete import solve_discrete
from theory.runtime.checks import FloatArray


def prediction(runs: Runs) -> dict[str, FloatArray]:
    """The values at N = ∞, in the shapes of ``runs.mean``. A uniform start counts as m0 = 0.

    There are none for a ``start`` of the user's, which may know something of the noise.
    """
    if runs.start is not None:
        return {}
    steps, m0 = runs.t.size - 1, runs.m0 or 0.0
    if isinstance(runs.algorithm, str):
        return {"m": state_evolution(runs.model, m0, steps, runs.algorithm).m}
    exact = solve_discrete(runs.model, runs.algorithm, m0=m0, steps=steps, check_step=False)
    values = {"m": exact.m, "energy": exact.energy, "mu": exact.mu, "C": exact.C[np.ix_(runs.kept, runs.kept)]}
    return values if runs.response_from is None else values | {"chi": exact.chi[:, runs.response_from]}
